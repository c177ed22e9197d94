"""Finds the places that refer to a definition, by resolved name, in one file or in the whole project."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from tileglass.base.immutable import immutable
from tileglass.project.definitions import find_definition
from tileglass.project.dependencies import Search
from tileglass.project.files import Project
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module
from tileglass.syntax.scopes import Scope
from tileglass.syntax.unreadable import Unreadable


@immutable
class Symbol:
    """A name as one statement binds it. `owner` is the class that the statement is directly in, if any."""

    module: Module
    name: str
    statement: ast.stmt
    owner: ast.ClassDef | None = None
    is_local: bool = False
    """Whether a function binds it, so that no other file can name it."""

    @staticmethod
    def of(function: Function) -> Symbol:
        is_local = function.outer is not function.module.scope
        return Symbol(function.module, function.name, function.node, function.owner, is_local)


@immutable
class Reference:
    """An expression that stands for a symbol, such as `scale`, `ops.scale` or `self.scale`."""

    module: Module
    node: ast.expr
    ancestors: tuple[ast.AST, ...]
    """The nodes around it, from its parent out to its statement."""
    function: Function | None
    """The innermost function whose body it is in."""

    @property
    def scope(self) -> Scope:
        return self.function.scope if self.function else self.module.scope

    @property
    def is_called(self) -> bool:
        return isinstance(parent := self.ancestors[0], ast.Call) and parent.func is self.node

    @property
    def is_unreadable(self) -> bool:
        """Whether its statement does not parse, so that it may be a use of any kind."""
        return isinstance(self.ancestors[-1], Unreadable)


def references_to(project: Project, symbol: Symbol) -> list[Reference]:
    """The references to a symbol in the whole project, those in its own file first."""
    return [*references_nearby(project, symbol), *_references_elsewhere(project, symbol)]


def may_hide_uses(project: Project, references: Iterable[Reference]) -> bool:
    """Whether a symbol may have other uses than its references show, so that a lack of one proves nothing."""
    return project.may_have_unseen_files() or any(reference.is_unreadable for reference in references)


def references_nearby(project: Project, symbol: Symbol) -> list[Reference]:
    """The references to a symbol in its own file, in source order."""
    return list(_references_in(project, symbol.module, {symbol.name}, symbol))


def _references_elsewhere(project: Project, symbol: Symbol) -> list[Reference]:
    """The references to a symbol in the project's other files, through any imports and re-exports."""
    home = symbol.module.path
    if home is None or symbol.is_local:
        return []
    exported = symbol.owner.name if symbol.owner else symbol.name
    spellings, modules = {symbol.name}, dict[Module, None]()
    exports = [(home, exported), *((package, exported) for package in _star_packages(project, home))]
    for exporter, name in exports:
        for path in _possible_importers(project, home.parent, exporter, name):
            if path == home or (module := project.load(path)) is None:
                continue
            modules[module] = None
            for imported in _imported_as(module, name):
                spellings.add(imported)
                if imported in module.scope.bindings and (path, imported) not in exports:
                    exports.append((path, imported))
    return [found for module in modules for found in _references_in(project, module, spellings, symbol)]


def _possible_importers(project: Project, start: Path, exporter: Path, name: str) -> set[Path]:
    """The files that have a name in them, and that of the module which has it to give."""
    if exporter.name != "__init__.py":
        return set(project.search(Search(start, (name, exporter.stem))))
    # Within a package, `from . import name` spells no module.
    inside = (path for path in project.search(Search(start, (name,))) if exporter.parent in path.parents)
    return {*inside, *project.search(Search(start, (name, exporter.parent.name)))}


def _star_packages(project: Project, path: Path) -> Iterator[Path]:
    """The packages around a file that pass its names on through `import *`, and so never spell them."""
    for folder in path.parents:
        module = project.load(folder / "__init__.py")
        if module is None:
            return
        stem = path.parent.name if path.name == "__init__.py" else path.stem
        if any(stem in (star.imported or "").split(".") for star in module.scope.bindings.get("*", [])):
            yield (path := folder / "__init__.py")


def _imported_as(module: Module, name: str) -> set[str]:
    """The names that a module's `from m import name` statements bind, at any depth."""
    statements = (s for line in module.lines_naming(name) for s in _statements_at(module, line))
    imports = (statement for statement in statements if isinstance(statement, ast.ImportFrom))
    return {alias.asname or name for each in imports for alias in each.names if alias.name == name}


def _references_in(
    project: Project, module: Module, spellings: set[str], symbol: Symbol
) -> Iterator[Reference]:
    lines = sorted(line for name in spellings for line in module.lines_naming(name))
    if module is symbol.module and isinstance(symbol.statement, ast.FunctionDef):
        # Its own `def` is no reference, and is long to walk.
        with contextlib.suppress(ValueError):
            lines.remove(symbol.statement.lineno)
    for statement in dict.fromkeys(s for line in lines for s in _statements_at(module, line)):
        for node, ancestors in _names(statement, spellings):
            function = module.function_at(node.lineno)
            if function and function.node is statement:
                function = function.parent  # A decorator or a default is read outside the function.
            reference = Reference(module, node, ancestors, function)
            if _refers_to(project, reference, symbol):
                yield reference


def _statements_at(module: Module, line: int) -> Iterator[ast.stmt]:
    return _statements_on(module.segment_at(line).statements, line)


def _statements_on(body: list[ast.stmt], line: int) -> Iterator[ast.stmt]:
    """The statements whose own text, apart from their blocks, may be on a line."""
    for statement in ast_utils.statements_covering(body, line):
        blocks = ast_utils.blocks(statement)
        inner = [found for block in blocks for found in _statements_on(block, line)]
        if not inner or line <= blocks[0][0].lineno:
            yield statement
        yield from inner


def _names(statement: ast.stmt, spellings: set[str]) -> Iterator[tuple[ast.expr, tuple[ast.AST, ...]]]:
    """The names and attributes with one of `spellings` that a statement itself reads."""
    pending: list[tuple[ast.AST, tuple[ast.AST, ...]]] = [(statement, ())]
    while pending:
        node, ancestors = pending.pop()
        if type(node) is ast.Name:
            if node.id in spellings and type(node.ctx) is ast.Load:
                yield node, ancestors
        elif type(node) is ast.Attribute:
            if node.attr in spellings and type(node.ctx) is ast.Load:
                yield node, ancestors
            pending.append((node.value, (node, *ancestors)))
        elif type(node) is not ast.Constant:
            around = (node, *ancestors)
            children = [
                (child, around) for child in ast_utils.children(node) if not isinstance(child, ast.stmt)
            ]
            pending += reversed(children)


def _refers_to(project: Project, reference: Reference, symbol: Symbol) -> bool:
    parts = ast_utils.dotted(reference.node)
    if parts is None or any(_binds(outer, parts[0]) for outer in reference.ancestors):
        return False
    if symbol.owner and len(parts) == 2 and _names_own_class(reference, parts[0], symbol.owner):
        return True
    found = find_definition(project, reference.module, reference.scope, tuple(parts))
    if found is None or found.module.path != symbol.module.path:
        return False
    # By line, since the project may hold another parse of the same text.
    line, rest = (symbol.owner.lineno, (symbol.name,)) if symbol.owner else (symbol.statement.lineno, ())
    is_named = symbol.owner is not None or found.name == symbol.name
    return is_named and found.rest == rest and any(b.statement.lineno == line for b in found.bindings)


def _names_own_class(reference: Reference, name: str, owner: ast.ClassDef) -> bool:
    """Whether a name is the `self` or `cls` of a method of `owner`."""
    method = reference.function
    while method and method.owner is not owner:
        method = method.parent
    return method is not None and [p.arg for p in ast_utils.parameters(method.node)][:1] == [name]


def _binds(node: ast.AST, name: str) -> bool:
    """Whether a lambda or a comprehension has a variable of its own by this name."""
    if isinstance(node, ast.Lambda):
        return any(parameter.arg == name for parameter in ast_utils.parameters(node))
    return any(name in ast_utils.names_in(each.target) for each in getattr(node, "generators", ()))
