"""All that `check` says of a file, as plain data that can be kept on disk."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from tileglass.base.findings import Finding
from tileglass.base.immutable import immutable
from tileglass.check.checker import Checkers
from tileglass.launches.results import Build
from tileglass.syntax.text import Text


@immutable
class KernelReport:
    """One kernel and its builds, of which it has none if only its source was checked."""

    name: str
    line: int
    dsl: str
    builds: list[Build]


@immutable
class FileReport:
    """The findings and the kernels of one file, whose `path` is as the user spelt it.

    A notebook has a report for each `cell`, counted from 1.
    """

    path: Path
    source: str
    findings: list[Finding]
    kernels: list[KernelReport]
    cell: int | None = None

    @property
    def name(self) -> str:
        """What stands before a line number in a place, such as `k.py` or `k.ipynb:cell 3`."""
        return f"{self.path}:cell {self.cell}" if self.cell else str(self.path)

    @property
    def text(self) -> Text:
        return Text(self.source)


def in_own_files(reports: list[FileReport], checkers: Checkers) -> list[FileReport]:
    """Moves each finding to the report of the file that it is in, such as a helper's or a launch's."""
    elsewhere: dict[Path, dict[object, Finding]] = {}
    for finding in (finding for report in reports for finding in report.findings):
        if finding.path:
            key = finding.span.line if finding.is_echo else (finding.span, finding.message)
            elsewhere.setdefault(finding.path, {}).setdefault(key, replace(finding, path=None))
    if not elsewhere:
        return reports
    checked = {report.path.resolve() for report in reports}
    for path in elsewhere.keys() - checked:
        elsewhere[path] = {key: found for key, found in elsewhere[path].items() if not found.is_echo}
    unchecked = (checkers.of(path).project.load(path) for path in sorted(elsewhere.keys() - checked))
    extra = [
        FileReport(as_if_typed(module.path), module.text.string, [], [])
        for module in unchecked
        if module and module.path and elsewhere[module.path]
    ]

    def completed(report: FileReport) -> FileReport:
        own = [finding for finding in report.findings if finding.path is None]
        taken = {finding.span.line for finding in own if finding.is_fault}
        more = [f for f in elsewhere.get(report.path.resolve(), {}).values() if f.span.line not in taken]
        return replace(report, findings=checkers.of(report.path).wanted([*own, *more], report.text))

    return list(map(completed, (*reports, *extra)))


def as_if_typed(path: Path) -> Path:
    """A path as a user would give it: from the working folder, if it is in that."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
