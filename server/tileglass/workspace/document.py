"""An open file: its text, the last version of it that parsed, and its kernels' builds."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tileglass.builds.jobs import Order
from tileglass.core import Build, Finding, Resources, Span, Specialization
from tileglass.dsls.dsl import Plan, Traced
from tileglass.dsls.registry import may_have_kernels, traced_functions
from tileglass.flow.analysis import Flow
from tileglass.source import syntax
from tileglass.source.anchors import Anchors
from tileglass.source.comments import pin_comments
from tileglass.source.mentions import Mentions
from tileglass.source.module import Function, Module, Unparsable
from tileglass.source.project import Project
from tileglass.source.text import LineMap, Text
from tileglass.workspace.build_findings import build_findings, merged
from tileglass.workspace.checker import Checker
from tileglass.workspace.files import is_ir_file
from tileglass.workspace.orders import Context
from tileglass.workspace.source_lane import Analysed, SourceLane


class Version:
    """One text of a file that parsed, with the source lane's findings for it."""

    def __init__(self, module: Module, lane: SourceLane) -> None:
        self.module = module
        self.traced = traced_functions(module)
        self._lane = lane
        self._footprints: dict[Function, object] = {}

    @cached_property
    def _analysed(self) -> Analysed:
        return self._lane.run(self.traced)

    @property
    def findings(self) -> list[Finding]:
        return self._analysed.findings

    def flow(self, traced: Traced) -> Flow:
        return self._analysed.flow(traced)

    def analyse_again(self, lane: SourceLane) -> None:
        """After a change to the settings, or to another file."""
        self._lane = lane
        vars(self).pop("_analysed", None)

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.module)

    @property
    def entries(self) -> list[Traced]:
        return [traced for traced in self.traced if traced.is_entry]

    def traced_at(self, line: int) -> Traced | None:
        return next((traced for traced in reversed(self.traced) if traced.function.covers(line)), None)

    def footprint(self, kernel: Function) -> object:
        """Equal in two versions if nothing that the kernel's builds depend on differs."""
        if kernel not in self._footprints:
            self._footprints[kernel] = self.mentions.footprint(kernel), pin_comments(kernel)
        return self._footprints[kernel]


@dataclass
class Slot:
    """One build of a kernel. `build` may hold just the early stages until it `is_done`.

    `before` has the figures of the last earlier build that had any.
    """

    specialization: Specialization
    before: Resources | None = None
    build: Build | None = None
    has_started: bool = False
    is_done: bool = False

    @property
    def waiting(self) -> str:
        return "building" if self.has_started else "queued"


@dataclass
class KernelBuilds:
    """`version` is the newest that the plan is known to be true of. `identity` tells equal work.

    `earlier` is the last different plan that compiled, to compare with. `others` are the tuner's later
    configurations that have been built, which are all of them if it `wants_all`.
    """

    key: str
    plan: Plan
    version: Version
    order: Order
    identity: object
    slots: list[Slot]
    earlier: Plan | None = None
    others: list[Slot] = field(default_factory=list)
    wants_all: bool = False
    tasks: list[asyncio.Task[object]] = field(default_factory=list)
    anchors: Anchors = field(init=False)

    def __post_init__(self) -> None:
        self.anchors = Anchors(self.plan.slice, self.version.module)

    @property
    def kernel(self) -> Function:
        return self.version.module.functions[self.key]

    def config_of(self, slot: Slot) -> int:
        """Its place among its target's configurations, which are listed pin by pin."""
        return slot.specialization.pin * max(len(self.plan.configs), 1)

    def advance(self, version: Version) -> bool:
        """Moves on to a newer version if the plan is still true of it."""
        kernel = version.module.functions.get(self.key)
        if (
            version is not self.version
            and kernel
            and version.footprint(kernel) == self.version.footprint(self.kernel)
        ):
            self.version, self.anchors = version, Anchors(self.plan.slice, version.module)
        return version is self.version

    def sources_are_current(self, project: Project) -> bool:
        others = (m for m in self.plan.sources if m is not self.plan.slice.sources[0] and m.path)
        return all(
            m.path and (now := project.load(m.path)) and now.text.string == m.text.string for m in others
        )

    def succeeded_by(
        self, plan: Plan, version: Version, order: Order, identity: object, wanted: list[Specialization]
    ) -> KernelBuilds:
        figures: dict[str, list[Resources | None]] = {}
        for slot in self.slots:
            latest = slot.build.resources if slot.build and slot.is_done else None
            figures.setdefault(slot.specialization.target, []).append(latest or slot.before)
        slots = [Slot(s, (figures.get(s.target) or [None]).pop(0)) for s in wanted]
        has_compiled = any(slot.build and slot.build.ir for slot in self.slots)
        earlier = self.plan if has_compiled and plan is not self.plan else self.earlier
        return KernelBuilds(self.key, plan, version, order, identity, slots, earlier)

    def cancel(self) -> None:
        for task in self.tasks:
            task.cancel()


class Document:
    """`version` is None if the file has no kernels, or has never parsed."""

    def __init__(self, uri: str, path: Path | None, project: Project) -> None:
        self.uri = uri
        self.path = path
        self.text = Text("")
        self.version: Version | None = None
        self.kernels: dict[str, KernelBuilds] = {}
        self.is_untrusted = False
        self.cell_imports: str | None = None
        self.context: Context | None = None
        self.checker: Checker | None = None
        self.from_callers: dict[str, list[Finding]] = {}
        """The errors that other documents' kernels meet in this one's helpers, by their URI."""
        self.last_seen = 0.0
        self.verdict: list[Finding] = []
        """On a file of IR."""
        self.lane = SourceLane(project)
        self._project = project

    def configure(self, checker: Checker) -> None:
        """Until then it has no findings, since the settings may rule them out."""
        self.checker, self.lane.releases = checker, checker.release
        if self.version:
            self.version.analyse_again(self.lane)

    def update(self, text: Text) -> None:
        self.text = text
        if is_ir_file(self.path):
            return
        try:
            has_kernels = may_have_kernels(text.string + (self.cell_imports or ""))
            module = Module(text, self.path, self.cell_imports) if has_kernels else None
            self.version = Version(module, self.lane) if module else None
        except Unparsable:
            pass  # Half-typed: the last good version stands in.

    @property
    def parses(self) -> bool:
        return self.version is not None and self.version.module.text is self.text

    def is_fresh(self, builds: KernelBuilds) -> bool:
        is_same = self.version is not None and builds.advance(self.version)
        return is_same and self.parses and builds.sources_are_current(self._project)

    def line_then(self, version: Version, line: int) -> int | None:
        """The line of an earlier version that is now `line`, if it is unchanged."""
        if version.module.text is self.text:
            return line
        shift = LineMap(self.text, version.module.text).shift(line, line)
        return None if shift is None else line + shift

    def follow(self, module: Module, span: Span) -> Span | None:
        """Where a span of an earlier version is in the text now."""
        return span if module.text is self.text else LineMap(module.text, self.text).follow(span)

    def findings(self) -> list[Finding]:
        if self.version is None or self.checker is None:
            return self.verdict
        built: list[Finding] = []
        for builds in self.kernels.values():
            done = [slot.build for slot in (*builds.slots, *builds.others) if slot.is_done and slot.build]
            found = self._built(builds, done)
            if found and not self.is_fresh(builds):
                built += self._carry_over(builds.version.module, found, exact=False)
            elif found:
                built += self._built(builds, done)  # It may have moved on to this version.
        built += [
            finding for findings in self.from_callers.values() for finding in findings if not finding.stale
        ]
        source = self.version.findings
        if not self.parses:
            source = self._carry_over(self.version.module, source, exact=True)
        return self.checker.wanted(merged(source, built), self.text)

    def _built(self, builds: KernelBuilds, done: list[Build]) -> list[Finding]:
        assert self.checker
        source = self.checker.wanted(builds.version.findings, builds.version.module.text)
        return build_findings(builds.kernel, builds.plan, builds.anchors, done, source, self.checker.settings)

    def _carry_over(self, module: Module, findings: list[Finding], exact: bool) -> list[Finding]:
        """`exact` says that a finding still holds if its function is untouched."""
        if not findings:
            return []
        lines, carried = LineMap(module.text, self.text), []
        for finding in findings:
            function = module.function_at(finding.span.line) if exact else None
            shift = lines.shift(function.first_line, syntax.last_line(function.node)) if function else None
            if shift is not None:
                carried.append(finding.shifted(shift))
            elif span := lines.follow(finding.span):
                moved = ((r, r.span if r.path else lines.follow(r.span)) for r in finding.related)
                related = tuple(replace(r, span=to) for r, to in moved if to)
                carried.append(replace(finding, span=span, related=related, fixes=(), stale=True))
        return carried
