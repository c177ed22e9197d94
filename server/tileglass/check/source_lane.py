"""The source lane for one file, which analyses a function again only if an edit touches it."""

from __future__ import annotations

import ast
import logging
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from tileglass.base.findings import Finding
from tileglass.base.immutable import immutable
from tileglass.check.fixes.guard import guarded
from tileglass.dsls.dsl import Dsl, DslFunction
from tileglass.flow.profile import Flow, Release
from tileglass.flow.values import UNKNOWN, Value, either
from tileglass.project.files import Project
from tileglass.project.queries.helpers import QueryContext
from tileglass.project.queries.names import Answers, Names, still_hold
from tileglass.rules.source import RULES
from tileglass.rules.source.faults import check_all
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

Releases = Callable[[Dsl], Release | None]
"""The user's version of a DSL, if it is known."""
_log = logging.getLogger(__name__)


@immutable
class _Call:
    """A call of another function of the file, with what is known of its arguments."""

    callee: str
    arguments: tuple[Value, ...]
    keywords: Mapping[str | None, Value]


@immutable
class _Result:
    """What the analysis of one function found, and all that it rests on."""

    given: Mapping[str, Value]
    answers: Answers
    first_line: int
    findings: list[Finding]
    calls: list[_Call]

    def was_given(self, given: Mapping[str, Value]) -> bool:
        return self.given == given


@immutable
class Analysed:
    """A file's findings, and the means to look at one function again."""

    findings: list[Finding]
    flow: Callable[[DslFunction], Flow]


class SourceLane:
    """Runs the source rules on one file, and keeps each function's result for the next run.

    `analysed` names the functions that the last run had to analyse.
    """

    def __init__(self) -> None:
        self.analysed: list[str] = []
        self._results: dict[tuple[Dsl, Release | None, str, str], _Result] = {}

    def run(self, functions: list[DslFunction], project: Project, release_of: Releases) -> Analysed:
        """The findings of a file's functions. Callers go first, so that a helper knows what it is passed."""
        earlier, self._results, self.analysed = self._results, {}, []
        releases = {dsl: release_of(dsl) for dsl in {dsl_function.dsl for dsl_function in functions}}
        calls: dict[str, list[_Call]] = {}
        givens: dict[DslFunction, Mapping[str, Value]] = {}
        found: list[Finding] = []

        def flow(dsl_function: DslFunction, project: Project = project) -> Flow:
            names = Names(QueryContext(dsl_function.function, project))
            profile = dsl_function.dsl.profile(dsl_function.kind, names, releases[dsl_function.dsl])
            function, given = dsl_function.function, givens[dsl_function]
            # A function that asks what it was given has paths that some values never take.
            if given and not profile.type_tests.isdisjoint(function.remembered(_called_words)):
                given = {}
            return Flow(function, profile, given)

        def result_of(dsl_function: DslFunction, last: _Result | None, project: Project) -> _Result:
            """The result for a function that an edit may bear on: the last, if its answers are the same."""
            if last and _holds(last, dsl_function.function, givens[dsl_function], project):
                return last
            self.analysed.append(dsl_function.function.name)
            return _analyse(dsl_function, partial(flow, project=project), givens[dsl_function])

        for dsl_function in _callers_first(functions):
            function = dsl_function.function
            is_reached = not dsl_function.is_entry and function.parent is None and function.owner is None
            given = givens[dsl_function] = (
                _given(function, calls.get(function.name, [])) if is_reached else {}
            )
            manner = dsl_function.dsl, releases[dsl_function.dsl], dsl_function.kind
            text = function.segment.source if function.is_top_level else function.source
            result = self._results[*manner, text] = project.lasting(
                function.module,
                function.segment,
                (dsl_function.dsl.name, *manner[1:], function.key),
                partial(result_of, dsl_function, earlier.get((*manner, text))),
                is_current=partial(_Result.was_given, given=given),
                has_lines=lambda result: bool(result.findings),
            )
            found += result.findings
            for call in result.calls:
                calls.setdefault(call.callee, []).append(call)
        return Analysed(found, flow)


def _holds(result: _Result, function: Function, given: Mapping[str, Value], project: Project) -> bool:
    """Whether an earlier result is true of a function with the same text."""
    # A finding may have places outside its function, which need not have moved with it.
    has_moved = bool(result.findings) and result.first_line != function.first_line
    if has_moved or result.given != given:
        return False
    return still_hold(result.answers, QueryContext(function, project))


def _callers_first(functions: list[DslFunction]) -> list[DslFunction]:
    by_name = {
        dsl_function.function.name: dsl_function for dsl_function in functions if not dsl_function.is_entry
    }
    order: dict[DslFunction, None] = {}
    seen: set[DslFunction] = set()
    pending = [(dsl_function, False) for dsl_function in functions]
    while pending and by_name:
        dsl_function, is_done = pending.pop()
        if is_done:
            order[dsl_function] = None
        elif dsl_function not in seen:
            seen.add(dsl_function)
            callees = sorted(by_name.keys() & dsl_function.function.words)
            pending += [(dsl_function, True), *((by_name[name], False) for name in callees)]
    return list(reversed(order)) or functions


def _called_words(function: Function) -> set[str]:
    """The last word of the name of each function that a function calls."""
    callees = (
        ast_utils.dotted(node.func) for node in ast_utils.walk(function.node) if isinstance(node, ast.Call)
    )
    return {parts[-1] for parts in callees if parts}


def _given(function: Function, calls: list[_Call]) -> dict[str, Value]:
    def passed(call: _Call, position: int, name: str) -> Value:
        return (
            call.arguments[position] if position < len(call.arguments) else call.keywords.get(name, UNKNOWN)
        )

    names = [parameter.arg for parameter in ast_utils.parameters(function.node)] if calls else []
    return {
        name: either(passed(call, position, name) for call in calls) for position, name in enumerate(names)
    }


def _analyse(
    dsl_function: DslFunction, make_flow: Callable[[DslFunction], Flow], given: Mapping[str, Value]
) -> _Result:
    first_line = dsl_function.function.first_line
    try:
        flow = make_flow(dsl_function)
    except Exception:
        _log.exception("could not analyse %s", dsl_function.function.name)
        return _Result(given, {}, first_line, [], [])
    findings = [guarded(found, flow.function) for found in check_all(flow, (*RULES, *dsl_function.dsl.rules))]
    return _Result(given, flow.names.answers, first_line, findings, list(_calls(flow)))


def _calls(flow: Flow) -> Iterator[_Call]:
    for call, (name, _) in flow.graph.calls.items():
        if name is None and isinstance(call.func, ast.Name) and flow.source(call.func) is None:
            arguments = tuple(map(flow.value, ast_utils.positional(call)))
            yield _Call(call.func.id, arguments, {k.arg: flow.value(k.value) for k in call.keywords})
