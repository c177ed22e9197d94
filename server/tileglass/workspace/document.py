"""An open file: its text, the last version of it that parsed, and its kernels' builds."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from tileglass.core import Build, Finding, Span
from tileglass.dsls.registry import may_have_kernels
from tileglass.source import syntax
from tileglass.source.limits import PastLimit, Unparsable
from tileglass.source.module import Module
from tileglass.source.project import Project
from tileglass.source.text import LineMap, Text
from tileglass.workspace.build_findings import build_findings, merged
from tileglass.workspace.checker import Checker
from tileglass.workspace.files import is_ir_file, refusal
from tileglass.workspace.kernel_builds import KernelBuilds
from tileglass.workspace.orders import Context
from tileglass.workspace.source_lane import SourceLane
from tileglass.workspace.version import Version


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
        """On a file of IR, or one that is past a limit."""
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
        self.verdict = []
        try:
            has_kernels = may_have_kernels(text.string + (self.cell_imports or ""))
            module = Module(text, self.path, self.cell_imports) if has_kernels else None
            self.version = Version(module, self.lane) if module else None
        except PastLimit as error:
            self.version, self.verdict = None, [refusal(text, error)]
        except Unparsable:
            pass  # Half-typed: the last good version stands in.

    @property
    def parses(self) -> bool:
        return self.version is not None and self.version.module.text is self.text

    def is_fresh(self, builds: KernelBuilds) -> bool:
        """If so, the builds are moved on to the newest version."""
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
            # Telling whether a build is fresh takes time, and most builds have nothing to say.
            if self._built(builds, done):
                is_fresh, found = self.is_fresh(builds), self._built(builds, done)
                built += found if is_fresh else self._carry_over(builds.version.module, found, exact=False)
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
