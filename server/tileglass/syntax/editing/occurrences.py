"""Finds where one variable is named, as opposed to others of its name in nested scopes."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from tileglass.syntax import ast_utils

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | _Comprehension


def occurrences(name: str, within: Iterable[ast.AST]) -> list[ast.Name]:
    """The nodes that name a local, without those in lambdas, defs and comprehensions that bind their own."""
    found, pending = [], list(within)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and node.id == name:
            found.append(node)
        elif isinstance(node, _Scope) and name in _own_names(node):
            pending += _evaluated_outside(node)
        else:
            pending += ast_utils.children(node)
    return found


def _own_names(scope: _Scope) -> set[str]:
    if isinstance(scope, _Comprehension):
        return {name for generator in scope.generators for name in ast_utils.names_in(generator.target)}
    own = {node.arg for node in ast_utils.children(scope.args) if isinstance(node, ast.arg)}
    shared = set()
    for statement in ast_utils.statements([] if isinstance(scope, ast.Lambda) else scope.body):
        own |= {target.id for target in ast_utils.targets(statement) if isinstance(target, ast.Name)}
        if isinstance(statement, ast.Nonlocal):
            shared |= set(statement.names)
        elif not ast_utils.blocks(statement) or isinstance(statement, ast_utils.Definition):
            own.update(_declared_by(statement))
    return own - shared


def _evaluated_outside(scope: _Scope) -> list[ast.expr]:
    if isinstance(scope, _Comprehension):
        return [scope.generators[0].iter]
    defaults = [*scope.args.defaults, *filter(None, scope.args.kw_defaults)]
    return [*defaults, *getattr(scope, "decorator_list", [])]


def _declared_by(node: ast.AST) -> Iterator[str]:
    """The names that a node binds or declares without an `ast.Name`."""
    match node:
        case ast.arg(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
            yield name
        case ast.MatchMapping(rest=str(name)):
            yield name
        case ast.Global(names) | ast.Nonlocal(names):
            yield from names
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            yield from (alias.asname or alias.name.partition(".")[0] for alias in aliases)


def identifiers(function: ast.FunctionDef) -> set[str]:
    """Every variable that a function names in any way, in its nested scopes too."""
    return ast_utils.names_in(function) | {
        name for node in ast_utils.walk(function) for name in _declared_by(node)
    }


def is_shared_by_declaration(function: ast.FunctionDef, name: str) -> bool:
    """Whether a `global` or `nonlocal` anywhere in a function lists a name."""
    return any(
        isinstance(node, ast.Global | ast.Nonlocal) and name in node.names
        for node in ast_utils.walk(function)
    )
