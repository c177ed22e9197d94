"""An open file: its text, the version of it that was last analysed, and its kernels' builds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from pathlib import Path

from tileglass.base.findings import Finding
from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.check.build_findings import merged
from tileglass.check.checker import Checker
from tileglass.check.files import is_ir_file, refusal, syntax_refusal
from tileglass.check.kernel_builds import KernelBuilds, Placement
from tileglass.check.snapshot import Snapshot
from tileglass.check.source_lane import SourceLane
from tileglass.dsls.registry import may_have_kernels, may_launch_kernels
from tileglass.ide.programs import Runnables
from tileglass.project.edits import Change
from tileglass.syntax import ast_utils
from tileglass.syntax.limits import PastLimit, Unparsable
from tileglass.syntax.module import Module
from tileglass.syntax.notebooks import may_define_functions
from tileglass.syntax.text import LineMap, Text


@immutable
class Reading:
    """All that the analysis thread makes of one text of a document."""

    text: Text | None = None
    checker: Checker | None = None
    cell_imports: str | None = None
    snapshot: Snapshot | None = None
    """The version that was last analysed. None if the file has no kernels and no launches."""
    past_limit: Finding | None = None
    syntax_errors: tuple[Finding, ...] = ()
    placements: Mapping[KernelBuilds, Placement] = field(default_factory=dict)


class Document:
    """A file that is open in the editor. Only the event loop changes it."""

    def __init__(self, uri: str, path: Path | None, text: Text) -> None:
        self.uri = uri
        self.path = path
        self.text = text
        self.saved_text = text
        self.cell_imports: str | None = None
        """For a cell of a notebook, the import statements of the other cells."""
        self.kernels: dict[str, KernelBuilds] = {}
        self.from_others: dict[str, list[Finding]] = {}
        """What the builds of other documents found in this one, by their URI."""
        self.ir_findings: list[Finding] = []
        """What the verifier said, if this is a file of IR."""
        self.runnables: Runnables | None = None
        """Its tests and its `__main__` block that reach a kernel, as of the last save."""
        self.running_test: str | None = None
        """The name of the one that is being run."""
        self.runs_on_save: dict[str, bool] = {}
        """For each test or program that only a new run can rebuild, whether it runs on each save."""
        self.chosen_launches: dict[str, int] = {}
        """For each kernel, which of its recorded launches the lens and the IR view show."""
        self.is_untrusted = False
        self.is_closed = False
        self.last_seen = 0.0
        self._reading = Reading()
        self._line_maps: tuple[Text, dict[Text, LineMap]] = text, {}
        self._lane = SourceLane()
        self._shows_syntax_error = True

    @property
    def snapshot(self) -> Snapshot | None:
        return self._reading.snapshot

    @property
    def checker(self) -> Checker | None:
        return self._reading.checker

    @property
    def is_read(self) -> bool:
        """Whether the text as it is now has been analysed."""
        return self._reading.text is self.text

    @property
    def parses(self) -> bool:
        """Whether `snapshot` is of the text as it is now."""
        return self.snapshot is not None and self._is_now(self.snapshot.module)

    def read(self, text: Text, checker: Checker, kernels: Iterable[KernelBuilds]) -> Reading:
        """Analyses a text. This runs on the analysis thread, and takes effect through `accept`."""
        reading = Reading(text, checker, self.cell_imports)
        if self.path and reading.cell_imports is None:
            checker.project.set_open(self.path, text)
        try:
            module = self._module_of(text, checker, reading.cell_imports)
            errors = module.errors if module else []
        except PastLimit as error:
            return replace(reading, past_limit=refusal(text, error) if self._names_dsl(text) else None)
        except Unparsable as error:
            module, errors = None, [error]
        if errors and may_define_functions(text.string) and self._names_dsl(text):
            reading = replace(reading, syntax_errors=tuple(syntax_refusal(text, each) for each in errors))
        if errors and (module is None or self._is_half_typed(module)):
            current, reading = None, replace(reading, snapshot=self.snapshot)
        else:
            current = self._snapshot_of(module, checker) if module else None
            reading = replace(reading, snapshot=current)
        return replace(reading, placements={b: b.placed_in(current, checker.project) for b in kernels})

    def _names_dsl(self, text: Text) -> bool:
        return may_have_kernels(text.string + (self.cell_imports or ""))

    def _module_of(self, text: Text, checker: Checker, cell_imports: str | None) -> Module | None:
        if is_ir_file(self.path):
            return None
        code, project = text.string + (cell_imports or ""), checker.project
        if not (self._names_dsl(text) or may_launch_kernels(code, self.path, project)):
            return None
        if (last := self.snapshot) is None:
            return project.parse(text, self.path, cell_imports)
        is_same = last.module.text.string == text.string and last.module.cell_imports == cell_imports
        if is_same and last.checker is checker and last.holds():
            return last.module
        return project.parse(text, self.path, cell_imports, last.module)

    def _snapshot_of(self, module: Module, checker: Checker) -> Snapshot:
        last = self.snapshot
        if last and last.module is module and last.checker is checker and last.holds():
            return last
        if last:
            checker.project.carry_over(last.module, module)
        return Snapshot(module, checker, self._lane)

    def _is_half_typed(self, module: Module) -> bool:
        """Whether the edits since the last snapshot only break statements, for which that then stands in.

        A save ends that unless a kernel is broken, so that the kernels are built while host code is.
        """
        if (last := self.snapshot) is None:
            return False
        broken = Change(last.module, module).only_breaks
        if module.text.string == self.saved_text.string:
            return any(each.function.segment in broken for each in last.dsl_functions)
        return bool(broken)

    def accept(self, reading: Reading) -> None:
        self._reading = replace(reading, placements={})
        self._shows_syntax_error &= bool(reading.syntax_errors)
        for builds, placement in reading.placements.items():
            builds.placement = placement

    def show_syntax_error(self) -> None:
        """Has the findings say that the text does not parse, if so, and until it does.

        That is done on opening and on saving only, so that it does not flicker while the user types.
        """
        self._shows_syntax_error = True

    def is_fresh(self, builds: KernelBuilds) -> bool:
        """Whether a kernel's builds are true of the project as it is now."""
        return builds.placement.is_current and builds.snapshot is self.snapshot and self.parses

    def line_then(self, snapshot: Snapshot, line: int) -> int | None:
        """The line of an earlier version that is now `line`, if it is unchanged."""
        if self._is_now(snapshot.module):
            return line
        shift = LineMap(self.text, snapshot.module.text).shift(line, line)
        return None if shift is None else line + shift

    def follow(self, module: Module, span: Span) -> Span | None:
        """Where a span of an earlier version is in the text now."""
        return span if self._is_now(module) else self._lines_since(module).follow(span)

    def _lines_since(self, module: Module) -> LineMap:
        """The map from an earlier version to the text now. Each lens asks for it, so it is kept."""
        if self._line_maps[0] is not self.text:
            self._line_maps = self.text, {}
        now, maps = self._line_maps
        if module.text not in maps:
            maps[module.text] = LineMap(module.text, now)
        return maps[module.text]

    def _is_now(self, module: Module) -> bool:
        return module.text.string == self.text.string

    def findings(self) -> list[Finding]:
        """All the findings in this file, in its lines as they are now."""
        reading = self._reading
        if reading.checker is None:
            return []
        unchecked = (reading.past_limit, *(reading.syntax_errors if self._shows_syntax_error else ()))
        source = self.snapshot.findings if self.snapshot else []
        if self.snapshot and not self.parses:
            source = self._carry_over(self.snapshot.module, source, exact=True)
        built: list[Finding] = []
        for builds in self.kernels.values():
            found = [finding for finding in builds.findings() if finding.path is None]
            built += (
                found if self.is_fresh(builds) else self._carry_over(builds.snapshot.module, found, False)
            )
        taken = {finding.span.line for finding in (*source, *built) if finding.is_fault}
        built += [f for found in self.from_others.values() for f in found if f.span.line not in taken]
        every = [*merged(source, built), *self.ir_findings, *filter(None, unchecked)]
        return reading.checker.wanted(every, self.text)

    def findings_elsewhere(self) -> dict[Path | None, list[Finding]]:
        """What this file's fresh builds found in others, such as the file of a helper or of a launch."""
        by_path: dict[Path | None, list[Finding]] = {}
        for builds in filter(self.is_fresh, self.kernels.values()):
            for finding in builds.findings():
                if finding.path:
                    by_path.setdefault(finding.path, []).append(replace(finding, path=None))
        return by_path

    def _carry_over(self, module: Module, findings: list[Finding], exact: bool) -> list[Finding]:
        """Moves findings from an earlier version to the text as it is now, and marks them stale.

        With `exact`, a finding whose function is untouched is not stale.
        """
        if not findings:
            return []
        lines, carried = self._lines_since(module), []
        for finding in findings:
            function = module.function_at(finding.span.line) if exact else None
            shift = lines.shift(function.first_line, ast_utils.last_line(function.node)) if function else None
            if shift is not None:
                carried.append(finding.shifted(shift))
            elif span := lines.follow(finding.span):
                moved = ((r, r.span if r.path else lines.follow(r.span)) for r in finding.related)
                related = tuple(replace(r, span=to) for r, to in moved if to)
                carried.append(replace(finding, span=span, related=related, fixes=(), stale=True))
        return carried
