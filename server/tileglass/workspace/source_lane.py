"""The source lane for one file, which analyses a function again only if an edit touches it."""

from __future__ import annotations

import ast
import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from tileglass.core import Finding
from tileglass.dsls.dsl import Dsl, Traced
from tileglass.flow.analysis import Flow
from tileglass.flow.profile import Release
from tileglass.flow.values import UNKNOWN, Value, either
from tileglass.rules.catalogue import RULES, check_all
from tileglass.source import syntax
from tileglass.source.helpers import Home
from tileglass.source.module import Function
from tileglass.source.names import Answers, Names, still_hold
from tileglass.source.project import Project

Releases = Callable[[Dsl], Release | None]
"""The user's version of a DSL, if it is known."""
_TYPE_TESTS = frozenset({"isinstance", "hasattr", "is_static", "is_dynamic_expression"})
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Call:
    callee: str
    arguments: tuple[Value, ...]
    keywords: Mapping[str | None, Value]


@dataclass(frozen=True)
class _Result:
    given: Mapping[str, Value]
    answers: Answers
    first_line: int
    findings: list[Finding]
    calls: list[_Call]


@dataclass(frozen=True)
class Analysed:
    """A file's findings, and the means to look at one function again."""

    findings: list[Finding]
    flow: Callable[[Traced], Flow]


class SourceLane:
    """`analysed` names the functions that the last run had to analyse."""

    def __init__(self, project: Project, releases: Releases = lambda _: None) -> None:
        self.releases = releases
        self.analysed: list[str] = []
        self._project = project
        self._results: dict[tuple[Dsl, Release | None, str, str], _Result] = {}

    def run(self, functions: list[Traced]) -> Analysed:
        earlier, self._results, self.analysed = self._results, {}, []
        releases = {dsl: self.releases(dsl) for dsl in {traced.dsl for traced in functions}}
        calls: dict[str, list[_Call]] = {}
        givens: dict[Traced, Mapping[str, Value]] = {}
        found: list[Finding] = []

        def flow(traced: Traced) -> Flow:
            names = Names(Home(traced.function, self._project))
            profile = traced.dsl.profile(traced.kind, names, releases[traced.dsl])
            return Flow(traced.function, profile, givens[traced])

        for traced in _callers_first(functions):
            function = traced.function
            is_reached = not traced.is_entry and function.parent is None and function.owner is None
            givens[traced] = _given(function, calls.get(function.name, [])) if is_reached else {}
            key = traced.dsl, releases[traced.dsl], traced.kind, function.source
            result = earlier.get(key)
            if result is None or not self._holds(result, function, givens[traced]):
                result = _analyse(traced, flow, givens[traced])
                self.analysed.append(function.name)
            self._results[key] = result
            found += result.findings
            for call in result.calls:
                calls.setdefault(call.callee, []).append(call)
        return Analysed(found, flow)

    def _holds(self, result: _Result, function: Function, given: Mapping[str, Value]) -> bool:
        # A finding may have places outside its function, which need not have moved with it.
        has_moved = bool(result.findings) and result.first_line != function.first_line
        return (
            not has_moved
            and result.given == given
            and still_hold(result.answers, Home(function, self._project))
        )


def _callers_first(functions: list[Traced]) -> list[Traced]:
    by_name = {traced.function.name: traced for traced in functions if not traced.is_entry}
    order: dict[Traced, None] = {}
    seen: set[Traced] = set()
    pending = [(traced, False) for traced in functions]
    while pending and by_name:
        traced, is_done = pending.pop()
        if is_done:
            order[traced] = None
        elif traced not in seen:
            seen.add(traced)
            callees = sorted(by_name.keys() & syntax.words(traced.function.source))
            pending += [(traced, True), *((by_name[name], False) for name in callees)]
    return list(reversed(order)) or functions


def _given(function: Function, calls: list[_Call]) -> dict[str, Value]:
    def passed(call: _Call, position: int, name: str) -> Value:
        return (
            call.arguments[position] if position < len(call.arguments) else call.keywords.get(name, UNKNOWN)
        )

    # A function that asks what it was given has paths that some values never take.
    is_uniform = calls and _TYPE_TESTS.isdisjoint(syntax.words(function.source))
    names = [parameter.arg for parameter in syntax.parameters(function.node)] if is_uniform else []
    return {
        name: either(passed(call, position, name) for call in calls) for position, name in enumerate(names)
    }


def _analyse(traced: Traced, make_flow: Callable[[Traced], Flow], given: Mapping[str, Value]) -> _Result:
    first_line = traced.function.first_line
    try:
        flow = make_flow(traced)
    except Exception:
        _log.exception("could not analyse %s", traced.function.name)
        return _Result(given, {}, first_line, [], [])
    findings = check_all(flow, (*RULES, *traced.dsl.rules))
    return _Result(given, flow.names.answers, first_line, findings, list(_calls(flow)))


def _calls(flow: Flow) -> Iterator[_Call]:
    for call, (name, _) in flow.graph.calls.items():
        if name is None and isinstance(call.func, ast.Name) and flow.source(call.func) is None:
            arguments = tuple(map(flow.value, syntax.positional(call)))
            yield _Call(call.func.id, arguments, {k.arg: flow.value(k.value) for k in call.keywords})
