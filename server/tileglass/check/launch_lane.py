"""The part of the source lane that is about a whole file: its launches, decorators and pins."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, takewhile
from operator import attrgetter

from tileglass.base.findings import Finding
from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.check.checker import Checker
from tileglass.dsls.dsl import Compiler, Dsl, DslFunction
from tileglass.dsls.registry import DSLS
from tileglass.flow.profile import Release
from tileglass.launches.pins import read_pins
from tileglass.project.files import Project
from tileglass.project.host_code import Excerpt
from tileglass.rules.file import INVALID_PIN
from tileglass.rules.launch.host_file import HostFile, check_launches
from tileglass.rules.rule import Input
from tileglass.syntax.comments import pin_comments
from tileglass.syntax.module import Function, Module
from tileglass.syntax.segments import Segment

_WITHOUT_CALLS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


@immutable
class _Result:
    """The findings in one excerpt, with the checker that made them and the versions that it was asked for."""

    findings: list[Finding]
    checker: Checker
    releases: dict[Dsl, Release | None]

    def holds_for(self, checker: Checker) -> bool:
        if self.checker is checker:
            return True
        has_settings = self.checker.settings == checker.settings
        return has_settings and all(checker.release(dsl) == then for dsl, then in self.releases.items())


def host_file(excerpt: Excerpt, checker: Checker, dsl: Dsl) -> HostFile:
    """A part of a file as one DSL's launch rules see it under some settings."""
    return HostFile(excerpt, checker.project, partial(checker.release, dsl), checker.settings.targets or ())


def launch_findings(module: Module, checker: Checker, project: Project) -> list[Finding]:
    """The findings of the launch rules that are on, for a file that need not have any kernel."""
    enabled, targets = checker.settings.enabled_rules, checker.settings.targets or ()
    rules = {dsl: [r for r in dsl.rules if r.input is Input.LAUNCH and r.code in enabled] for dsl in DSLS}

    def check(segment: Segment, outermost: Function | None, project: Project) -> _Result:
        result, excerpt = _Result([], checker, {}), _excerpt(module, segment, outermost)

        def release(dsl: Dsl) -> Release | None:
            return result.releases.setdefault(dsl, checker.release(dsl))

        for dsl in filter(rules.get, rules):
            file = HostFile(excerpt, project, partial(release, dsl), targets)
            result.findings.extend(check_launches(file, rules[dsl]))
        return result

    def is_current(result: _Result) -> bool:
        return result.holds_for(checker)

    found: dict[tuple[str, Span], Finding] = {}
    for segment in module.segments:
        for part in _parts(module, segment):
            key, work = (_Result, part and part.key), partial(check, segment, part)
            result = project.lasting(module, segment, key, work, is_current, _has_findings)
            # One dict of arguments, or one decorator, may serve several launches.
            for finding in result.findings:
                found.setdefault((finding.code, finding.span), finding)
    return list(found.values())


def _parts(module: Module, segment: Segment) -> Iterator[Function | None]:
    """The parts of a statement that are judged apart: None for its own code, and each outermost function."""
    for statement in segment.statements:
        if not isinstance(statement, _WITHOUT_CALLS):
            yield None
            break
    for function in module.functions_in(segment):
        if function.parent is None:
            yield function


def _excerpt(module: Module, segment: Segment, outermost: Function | None) -> Excerpt:
    if outermost is None:
        return Excerpt(module, segment.statements)
    functions = module.functions_in(segment)
    following = islice(functions, functions.index(outermost) + 1, None)
    return Excerpt(module, (), [outermost, *takewhile(attrgetter("parent"), following)])


def _has_findings(result: _Result) -> bool:
    return bool(result.findings)


def pin_findings(functions: Iterable[DslFunction], project: Project) -> Iterator[Finding]:
    """A finding for each pin of a kernel that cannot be read."""
    for each in functions:
        function = each.function
        if each.is_entry and each.dsl.compiler and "tileglass" in function.segment.source:
            work = partial(_unreadable_pins, function, each.dsl.compiler)
            key = _unreadable_pins, function.key
            yield from project.lasting(function.module, function.segment, key, work, has_lines=bool)


def _unreadable_pins(kernel: Function, compiler: Compiler, project: Project) -> list[Finding]:
    if not pin_comments(kernel):
        return []
    _, problems = read_pins(kernel, compiler.pin_names(kernel, project))
    return [INVALID_PIN.finding(span, message) for span, message in problems]
