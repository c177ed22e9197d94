"""Finds the host code from which a kernel can be reached, and reads the launches that it makes."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tileglass.launches.source.evaluator import Evaluator
from tileglass.launches.source.values import HostCall
from tileglass.project.files import Project
from tileglass.project.references import Reference, Symbol, references_to
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module

_LEVELS_OF_CALLERS = 3
_MOST_STARTS = 48

Start = tuple[Module, Function | ast.stmt]
"""Where a reading of host code starts: a top-level function, a method, or a top-level statement."""
CallGraph = dict[Start, list[Start] | None]
"""Some code, each piece with its callers. None stands for callers that were not looked for."""


def host_calls(evaluator: Evaluator, graph: CallGraph) -> list[HostCall]:
    """The possible launches of all the code in a call graph, the nearest to the kernel first."""
    evaluator.leading = functions_of(graph)
    return [call for start in graph for call in evaluator.calls_from(*start)]


def functions_of(graph: CallGraph) -> set[ast.AST]:
    """The syntax of the functions in a call graph."""
    return {start.node for _, start in graph if isinstance(start, Function)}


def call_graph(project: Project, references: Iterable[Reference]) -> CallGraph:
    """All the code around some references, and as many of its callers as a bounded search finds."""
    found: CallGraph = dict.fromkeys(map(_start_around, references))
    newest = list(found)
    for _ in range(_LEVELS_OF_CALLERS - 1):
        callers: dict[Start, None] = {}
        for module, start in newest:
            if isinstance(start, Function) and len(found) + len(callers) < _MOST_STARTS:
                found[module, start] = own = list(map(_start_around, _callers_of(project, start)))
                callers.update(dict.fromkeys(own))
        newest = [start for start in callers if start not in found][: max(_MOST_STARTS - len(found), 0)]
        found.update(dict.fromkeys(newest))
    return found


def _callers_of(project: Project, function: Function) -> list[Reference]:
    """The references to a function, or to a static method through its class. Other methods have none."""
    if function.owner is None:
        return references_to(project, Symbol.of(function))
    if function.takes_self:
        return []
    to_class = references_to(project, Symbol(function.module, function.owner.name, function.owner))
    # Autograd calls `forward` for `apply`.
    names = (function.name, "apply") if function.name == "forward" else (function.name,)
    return [each for each in to_class if getattr(each.ancestors[0], "attr", None) in names]


def _start_around(reference: Reference) -> Start:
    module, function = reference.module, reference.function
    if function is None:
        # Semicolons may put several statements on its line.
        place = reference.node.lineno, reference.node.col_offset
        covering = list(ast_utils.statements_covering(module.tree.body, reference.node.lineno))
        return module, next((s for s in reversed(covering) if (s.lineno, s.col_offset) <= place), covering[0])
    while function.parent:
        function = function.parent
    return module, function
