"""Finds the functions that a DSL with a rewriter traces."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial

from tileglass.dsls.dsl import Dsl, DslFunction
from tileglass.project.files import Project
from tileglass.project.references import Symbol, references_nearby
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module


def rewritten_functions(
    dsl: Dsl, module: Module, project: Project, kind_of_decorator: Callable[[str], str | None]
) -> list[DslFunction]:
    """The decorated functions, of the kind "kernel" or "jit", and the "plain" helpers that they reach."""
    innermost = module.remembered(_innermost_decorators)
    if not any(map(kind_of_decorator, set(innermost.values()))):
        return []
    found: dict[Function, DslFunction] = {}
    for function in module.functions.values():
        if function in innermost and (kind := kind_of_decorator(innermost[function])):
            switch = ast_utils.keyword(function.node.decorator_list[-1], "preprocess")
            if switch is None or isinstance(switch, ast.Constant):
                is_plain = switch is not None and not switch.value
                found[function] = DslFunction(function, dsl, "plain" if is_plain else kind, kind == "kernel")
        elif function.parent and function.parent in found and found[function.parent].kind != "plain":
            found[function] = DslFunction(function, dsl, "jit", False)
    if not found:
        return []
    plain = _plain_helpers(module, project, set(found))
    return [*found.values(), *(DslFunction(function, dsl, "plain", False) for function in plain)]


def _innermost_decorators(module: Module) -> dict[Function, str]:
    """The qualified name of the decorator that is applied first, for each function that has one."""
    found = {}
    for function in module.functions.values():
        decorators = function.node.decorator_list
        if decorators and (name := function.outer.qualified(ast_utils.callee(decorators[-1]))):
            found[function] = name
    return found


def _plain_helpers(module: Module, project: Project, traced: set[Function]) -> Iterator[Function]:
    """The undecorated functions that traced code calls, at any depth.

    One that host code passes on or rebinds is left out, since that may well rewrite it.
    """
    callers: dict[Function, set[str | None]] = {}
    reached: set[str | None] = {function.key for function in traced}
    for function in module.functions.values():
        if function.parent or function.owner or function.decorators:
            continue
        if len(function.outer.bindings[function.name]) == 1:
            uses = project.lasting(module, function.segment, (_uses, function.key), partial(_uses, function))
            if all(is_called or user in reached for user, is_called in uses):
                callers[function] = {user for user, _ in uses}
    while new := [each for each, its in callers.items() if each.key not in reached and its & reached]:
        reached.update(function.key for function in new)
        yield from new


def _uses(function: Function, project: Project) -> list[tuple[str | None, bool]]:
    """The references to a function in its file: the key of each one's function, and whether it is a call."""
    references = references_nearby(project, Symbol.of(function))
    return [(each.function.key if each.function else None, each.is_called) for each in references]
