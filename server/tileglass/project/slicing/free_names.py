"""The names that a piece of code takes from outside itself."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function
from tileglass.syntax.scopes import BoundNames


def globals_read(function: Function) -> set[str]:
    """The globals that the body of a function may read."""
    own = frozenset((*function.scope.arguments, *function.scope.bindings))
    chains = (chain for statement in function.node.body for chain in free_chains(statement, own))
    return {part for chain in chains for part in chain[:2]}


def globals_in(node: ast.AST) -> list[str]:
    """The globals that some code may read. Attributes count: `helpers.exp` is another module's `exp`."""
    return sorted({part for chain in free_chains(node) for part in chain[:2]})


def free_chains(node: ast.AST, bound: frozenset[str] = frozenset()) -> Iterator[list[str]]:
    """The dotted names that a piece of code takes from outside."""
    if isinstance(node, ast.Name | ast.Attribute) and (chain := ast_utils.dotted(node)):
        if chain[0] not in bound and not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
            yield chain
        return
    if isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
        bound = bound.union(*(ast_utils.names_in(generator.target) for generator in node.generators))
    inner = bound
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        inner |= {parameter.arg for parameter in ast_utils.walk(node.args) if isinstance(parameter, ast.arg)}
    if isinstance(node, ast.FunctionDef):
        inner |= BoundNames(node.body).bindings.keys()
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield from free_chains(child, inner if name == "body" else bound)
