"""What tileglass tells a user about a place in a file."""

from __future__ import annotations

from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from tileglass.base.immutable import immutable
from tileglass.base.spans import Edit, Span


@immutable
class Fix:
    """Edits that mend a finding.

    It is safe if the kernel then does what its Python says, and nothing is invented.
    """

    title: str
    edits: tuple[Edit, ...]
    safe: bool

    def shifted(self, lines: int) -> Fix:
        return replace(self, edits=tuple(Edit(edit.span.shifted(lines), edit.text) for edit in self.edits))


class Severity(StrEnum):
    """How much a finding matters. Errors and warnings are faults, and fail a check."""

    ERROR = "error"
    WARNING = "warning"
    INFO = "info"
    HINT = "hint"


@immutable
class Related:
    """Another place that explains a finding. `path` is None within the finding's own file."""

    span: Span
    message: str
    path: Path | None = None


@immutable
class Finding:
    """One thing that a rule has to say about a place: a diagnostic, in the protocol's word."""

    code: str
    severity: Severity
    span: Span
    message: str
    related: tuple[Related, ...] = ()
    fixes: tuple[Fix, ...] = ()
    """The ways to mend it, the best first."""
    stale: bool = False
    """Whether the text has changed since it was found."""
    path: Path | None = None
    """The file that it is in, if that is not the one whose check found it."""
    is_echo: bool = False
    """Whether it repeats a finding of another file, and so is shown only if its own file is checked too."""

    @property
    def is_fault(self) -> bool:
        return self.severity in (Severity.ERROR, Severity.WARNING)

    def shifted(self, lines: int) -> Finding:
        if not lines:
            return self
        return replace(
            self,
            span=self.span.shifted(lines),
            related=tuple(r if r.path else replace(r, span=r.span.shifted(lines)) for r in self.related),
            fixes=tuple(fix.shifted(lines) for fix in self.fixes),
        )
