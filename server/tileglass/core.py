"""The frozen values that all layers share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias


@dataclass(frozen=True, order=True)
class Span:
    """A range of text. Lines count from 1, columns from 0 in code points; the end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int

    def shifted(self, lines: int) -> Span:
        return Span(self.line + lines, self.column, self.end_line + lines, self.end_column)

    def contains(self, line: int, column: int) -> bool:
        return (self.line, self.column) <= (line, column) < (self.end_line, self.end_column)

    def shares_line(self, other: Span) -> bool:
        return self.line <= other.end_line and other.line <= self.end_line

    @property
    def start(self) -> Span:
        return Span(self.line, self.column, self.line, self.column)

    @property
    def end(self) -> Span:
        return Span(self.end_line, self.end_column, self.end_line, self.end_column)

    def to(self, other: Span) -> Span:
        return Span(self.line, self.column, other.end_line, other.end_column)


@dataclass(frozen=True)
class Edit:
    span: Span
    text: str


@dataclass(frozen=True)
class Fix:
    """Safe when the kernel then does what its Python says; unsafe when the fix invents something."""

    title: str
    edits: tuple[Edit, ...]
    safe: bool

    def shifted(self, lines: int) -> Fix:
        return replace(self, edits=tuple(Edit(edit.span.shifted(lines), edit.text) for edit in self.edits))


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"
    HINT = "hint"


@dataclass(frozen=True)
class Related:
    """Another place that explains a finding. `path` is None within the finding's own file.

    One that `is_origin` is where the fault itself lies.
    """

    span: Span
    message: str
    path: Path | None = None
    is_origin: bool = False


@dataclass(frozen=True)
class Finding:
    """`fixes` has the best first. `stale` says that the text has changed since it was found."""

    code: str
    severity: Severity
    span: Span
    message: str
    related: tuple[Related, ...] = ()
    fixes: tuple[Fix, ...] = ()
    stale: bool = False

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


@dataclass(frozen=True)
class Pointer:
    """A tensor argument."""

    dtype: str

    def __repr__(self) -> str:
        return f"*{self.dtype}"


@dataclass(frozen=True)
class Scalar:
    """A run-time number of which only the type is known."""

    dtype: str

    def __repr__(self) -> str:
        return self.dtype


@dataclass(frozen=True)
class DType:
    """An element type passed as a compile-time value. `spelling` is its DSL's, if that is not Triton."""

    name: str
    spelling: str = field(default="", compare=False)

    def __repr__(self) -> str:
        return self.spelling or f"tl.{self.name}"


@dataclass(frozen=True)
class Array:
    """A tensor or a descriptor whose shape is part of its type. None is a size known only at run time.

    It is compact. `order` ranks its axes by stride, from 0 for the contiguous one; None is row-major.
    """

    dtype: str
    shape: tuple[int | None, ...]
    order: tuple[int, ...] | None = None
    alignment: int | None = 16

    def __repr__(self) -> str:
        return f"{self.dtype}[{', '.join('?' if size is None else str(size) for size in self.shape)}]"


ArgumentValue: TypeAlias = (
    "Pointer | Scalar | DType | Array | bool | int | float | str | tuple[ArgumentValue, ...] | None"
)


class Origin(StrEnum):
    PINNED = "pinned"
    SOURCE = "source"
    GUESSED = "guessed"


@dataclass(frozen=True)
class Argument:
    """`evidence` says in a few words where the value came from, such as "launch" or "default"."""

    name: str
    value: ArgumentValue
    origin: Origin
    evidence: str


@dataclass(frozen=True)
class Specialization:
    """What a kernel is compiled for: the unit of work and of caching.

    `config` is its place among a tuner's configurations, and `pin` among the kernel's pins.
    """

    arguments: tuple[Argument, ...]
    options: tuple[Argument, ...]
    target: str
    config: int | None = None
    pin: int = 0

    @property
    def guessed(self) -> tuple[str, ...]:
        return tuple(a.name for a in (*self.arguments, *self.options) if a.origin is Origin.GUESSED)

    @property
    def identity(self) -> object:
        """Equality alone takes 1 for True, and the spelling alone leaves out an array's strides."""
        return self, repr(self)

    def with_guesses(self, values: Mapping[str, ArgumentValue]) -> Specialization:
        arguments = tuple(
            Argument(a.name, values[a.name], Origin.GUESSED, "retry") if a.name in values else a
            for a in self.arguments
        )
        return replace(self, arguments=arguments)


class Depth(StrEnum):
    """How far a kernel is compiled."""

    NONE = "none"
    IR = "ir"
    GPU = "gpu"


class Status(StrEnum):
    OK = "ok"
    ERROR = "error"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    UNDETERMINED = "undetermined"
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True)
class Location:
    """A place in the text that a compiler was given, which is a slice and not the user's file."""

    file: str
    line: int
    column: int | None = None
    end_column: int | None = None


@dataclass(frozen=True)
class Occupancy:
    """The share of a multiprocessor's warps that can be resident, and what keeps it from being more."""

    share: float
    blocks: int
    limit: str


@dataclass(frozen=True)
class Resources:
    """Registers and spills are per thread; shared memory and columns of tensor memory are per block.

    `uses_matrix_units` is None if the kernel has no matrix product. `buffers` are the shared memory
    that the IR names, in bytes by place.
    """

    registers: int
    spill_bytes: int
    shared_bytes: int
    shared_limit: int
    tensor_columns: int = 0
    tensor_limit: int = 0
    occupancy: Occupancy | None = None
    uses_matrix_units: bool | None = None
    buffers: tuple[tuple[Location, int], ...] = ()

    @property
    def fits(self) -> bool:
        return self.shared_bytes <= self.shared_limit and self.tensor_columns <= self.tensor_limit


@dataclass(frozen=True)
class Failure:
    """What a compiler said. `frames` runs from the kernel to the innermost helper.

    `in_front_end` is false for a crash, and for an error from the verifier or a later stage. `notes` say
    what the first frames are, if they are not calls.
    """

    message: str
    frames: tuple[Location, ...] = ()
    in_front_end: bool = False
    in_pass: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Decision:
    """What the compiler made of one `if`, `for` or `while`.

    `outcomes` holds "region", "then", "else" or "unrolled", several if it was compiled several times.
    `yields` pairs each name that leaves the region with its type.
    """

    location: Location
    outcomes: frozenset[str]
    yields: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Local:
    """A variable as the compiler saw it in one statement. It has several types if compiled several times."""

    location: Location
    name: str
    is_write: bool
    types: tuple[str, ...]


@dataclass(frozen=True)
class Build:
    """One specialization's result. `ir` maps the name of a stage to its text.

    `doubt` says why a failure may be of our making and not the kernel's. `typos` are in code that these
    arguments do not reach. `fragility` is how it fails if sizes that happen to be equal are not. A build
    that `is_traced` has decisions only for the regions that it could place, with no names for their results.
    """

    specialization: Specialization
    status: Status
    compiler: str | None = None
    reason: str | None = None
    failure: Failure | None = None
    doubt: str | None = None
    resources: Resources | None = None
    ir: Mapping[str, str] = field(default_factory=dict)
    decisions: tuple[Decision, ...] = ()
    locals: tuple[Local, ...] = ()
    unresolved: Mapping[str, str] = field(default_factory=dict)
    is_traced: bool = False
    typos: tuple[Failure, ...] = ()
    fragility: Failure | None = None

    @property
    def works(self) -> bool:
        return self.status is Status.OK and (self.resources is None or self.resources.fits)


class UserError(Exception):
    """Bad input, with a message that is fit to show as it is."""


def some_of(items: Sequence[str], most: int) -> str:
    """Such as "a, b and 3 more"."""
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if items[most:] else "")
