"""The names that a module or a function binds, and what they stand for through imports and aliases."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path

from tileglass.base.immutable import immutable
from tileglass.syntax import ast_utils

_IMPORTS = (ast.Import, ast.ImportFrom)
FOLLOWING = ContextVar("following", default=frozenset[tuple[Path | None, str]]())
"""The imports that are being followed into other files, each with the file that has it."""


@immutable(slots=True)
class Binding:
    """A statement that binds a name; for an import, also the part of it that does."""

    statement: ast.stmt
    alias: ast.alias | None = None

    @property
    def aliased(self) -> list[str] | None:
        """The dotted name of which an assignment makes an alias."""
        match self.statement:
            case ast.Assign([ast.Name()], value):
                return ast_utils.dotted(value)
        return None

    @property
    def imported(self) -> str | None:
        """The dotted name that an import binds, with leading dots if it is relative."""
        if self.alias is None:
            return None
        if isinstance(self.statement, ast.ImportFrom):
            package = f"{self.statement.module}." if self.statement.module else ""
            return "." * self.statement.level + package + self.alias.name
        return self.alias.name if self.alias.asname else self.alias.name.partition(".")[0]


class BoundNames:
    """The names that some statements bind or mutate, apart from the bodies of their definitions."""

    def __init__(self, body: list[ast.stmt]) -> None:
        self.body = body

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        """The statements that bind each name, in source order. Star imports stand under "*"."""
        found: dict[str, list[Binding]] = {}
        for statement in ast_utils.statements(self.body):
            if targets := ast_utils.targets(statement):
                for target in targets:
                    if type(target) is ast.Name:
                        found.setdefault(target.id, []).append(Binding(statement))
            elif isinstance(statement, _IMPORTS):
                for alias in statement.names:
                    name = alias.asname or alias.name.partition(".")[0]
                    found.setdefault(name, []).append(Binding(statement, alias))
            elif isinstance(statement, ast_utils.Definition):
                found.setdefault(statement.name, []).append(Binding(statement))
        return found

    @cached_property
    def changes(self) -> dict[str, list[ast.stmt]]:
        """The simple statements that bind or mutate each name."""
        found: dict[str, list[ast.stmt]] = {}
        for statement in ast_utils.statements(self.body):
            if not ast_utils.blocks(statement):
                for name in ast_utils.changed_by(statement):
                    found.setdefault(name, []).append(statement)
        return found

    @property
    def touched(self) -> set[str]:
        return self.bindings.keys() | self.changes.keys()


class Scope:
    """The names of a module or a function, inside the scopes around it."""

    def __init__(self, names: BoundNames, parent: Scope | None = None, arguments: set[str] | None = None):
        self.library_name: Callable[[str], str] = parent.library_name if parent else str
        self._names = names
        self.parent = parent
        self.arguments = arguments or set()
        self._resolved: dict[tuple[str, ...], str] = {}

    @property
    def body(self) -> list[ast.stmt]:
        return self._names.body

    @property
    def bindings(self) -> Mapping[str, list[Binding]]:
        return self._bindings

    @cached_property
    def _bindings(self) -> dict[str, list[Binding]]:
        return self._names.bindings

    @property
    def changes(self) -> Mapping[str, list[ast.stmt]]:
        return self._names.changes

    @property
    def touched(self) -> set[str]:
        return self.bindings.keys() | self.changes.keys()

    def forget(self) -> None:
        """Frees its tables of names. They are made again if they are needed."""
        for holder, table in ((self, "_bindings"), (self._names, "bindings"), (self._names, "changes")):
            vars(holder).pop(table, None)

    def owner(self, name: str) -> Scope | None:
        """The innermost scope, from this one outwards, that binds a name."""
        if name in self._bindings or name in self.arguments:
            return self
        return self.parent.owner(name) if self.parent else None

    def qualified(self, expression: ast.expr) -> str | None:
        parts = ast_utils.dotted(expression)
        return self.resolve(tuple(parts)) if parts else None

    def resolve(self, parts: tuple[str, ...], seen: set[str] | None = None) -> str | None:
        """What a dotted name is through imports and aliases: `tl.load` is `triton.language.load`.

        A name bound nowhere, such as a builtin, stands for itself. Any other value gives None.
        """
        owner = self.owner(parts[0])
        if owner is None:
            return self._from_stars(".".join(parts))
        if seen is None and parts in owner._resolved:
            return owner._resolved[parts]
        # Each name's aliases are followed once, since a name can have many and each of those many again.
        is_first, seen = seen is None, seen or set()
        is_new = parts[0] not in seen
        seen.add(parts[0])
        for binding in owner._bindings.get(parts[0], []):
            if origin := binding.imported:
                name = self.library_name(".".join([origin, *parts[1:]]))
                # While an import is being followed in a circle, its answer is not yet the last word.
                if is_first and not FOLLOWING.get():
                    owner._resolved[parts] = name
                return name
            if is_new and (alias := binding.aliased) and (origin := owner.resolve(tuple(alias), seen)):
                return ".".join([origin, *parts[1:]])
        return None

    def _from_stars(self, name: str) -> str:
        """The DSL's name for what a star import may pass on; otherwise the name itself."""
        top = self.owner("*")
        if top and not hasattr(builtins, name.partition(".")[0]):
            for binding in top._bindings["*"]:
                imported = (binding.imported or "").removesuffix("*") + name
                if (library := self.library_name(imported)) != imported:
                    return library
        return name
