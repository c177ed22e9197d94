"""Finds the tests and the `__main__` block of a file that reach a kernel, which the user may want to run."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.dsls.registry import dsl_functions, may_have_kernels
from tileglass.project.definitions import find_definition
from tileglass.project.files import Project
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module
from tileglass.syntax.scopes import Scope

_MOST_DEFINITIONS = 400
"""How many definitions are followed from one test. A kernel further off than that gets no lens."""


@immutable
class Runnable:
    """A test or a `__main__` block. `test` is pytest's name for it within its file, and empty for a block."""

    test: str
    span: Span
    last_line: int


@immutable
class Runnables:
    """What can be run in one version of a file."""

    module: Module
    found: tuple[Runnable, ...]


def may_have_runnables(text: str) -> bool:
    """Whether a file is worth parsing for them."""
    return "__main__" in text or "def test" in text


def find_runnables(module: Module, project: Project) -> Runnables:
    """The tests and the `__main__` block of a file that reach a kernel."""
    reach, found = _Reach(project), []
    for statement in module.tree.body:
        if ast_utils.is_main_block(statement) and reach.has_kernel(module, module.scope, statement):
            found.append(
                Runnable("", ast_utils.headline(module.text, statement), ast_utils.last_line(statement))
            )
    for function in module.functions.values():
        if (name := _test_name(function)) and reach.has_kernel(
            module, function.outer, function.owner or function.node
        ):
            found.append(Runnable(name, function.name_span, ast_utils.last_line(function.node)))
    return Runnables(module, tuple(found))


def command_for(path: Path, test: str) -> tuple[str, ...]:
    """What follows `python` to run a file's test, or with no test, the file itself."""
    if test:
        return "-m", "pytest", f"{path}::{test}"
    return (str(path),)


def _test_name(function: Function) -> str | None:
    if function.parent or not function.name.startswith("test"):
        return None
    if function.owner is None:
        return function.name
    is_collected = function.owner.name.startswith("Test") or any(
        (ast_utils.dotted(base) or [""])[-1].endswith("TestCase") for base in function.owner.bases
    )
    return f"{function.owner.name}::{function.name}" if is_collected else None


class _Reach:
    """Follows the names in a piece of code from definition to definition, until one is device code."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._device_code: dict[Module, set[ast.AST]] = {}
        self._dead_ends: set[ast.stmt] = set()

    def has_kernel(self, module: Module, scope: Scope, start: ast.stmt) -> bool:
        seen, pending = {start}, [(module, scope, start)]
        for module, scope, statement in pending:
            if not self._device_code_of(module).isdisjoint(ast_utils.walk(statement)):
                return True
            if len(seen) > _MOST_DEFINITIONS:
                return False
            for definition in self._mentioned(module, scope, statement):
                if definition[2] not in seen and definition[2] not in self._dead_ends:
                    seen.add(definition[2])
                    pending.append(definition)
        self._dead_ends |= seen
        return False

    def _device_code_of(self, module: Module) -> set[ast.AST]:
        if module not in self._device_code:
            found = dsl_functions(module, self._project) if may_have_kernels(module.text.string) else []
            self._device_code[module] = {
                each.function.node for each in found if each.dsl.compiler and each.dsl.compiler.replay
            }
        return self._device_code[module]

    def _mentioned(
        self, module: Module, scope: Scope, statement: ast.stmt
    ) -> Iterator[tuple[Module, Scope, ast.stmt]]:
        function = module.function_of.get(statement)
        for parts in dict.fromkeys(_dotted_names(statement)):
            # A parameter may be one of pytest's fixtures, which is defined outside the test.
            inner = function.scope if function and parts[0] not in function.scope.arguments else scope
            if definition := find_definition(self._project, module, inner, parts):
                for binding in definition.bindings:
                    yield definition.module, definition.scope, binding.statement


def _dotted_names(node: ast.AST) -> Iterator[tuple[str, ...]]:
    if isinstance(node, ast.Name | ast.Attribute) and (parts := ast_utils.dotted(node)):
        yield tuple(parts)
    elif isinstance(node, ast.arg):
        yield (node.arg,)
    else:
        for child in ast_utils.children(node):
            yield from _dotted_names(child)
