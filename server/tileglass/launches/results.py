"""What compiling a kernel for one launch gave: its status, its failure or its resources."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from enum import Enum, IntEnum, StrEnum, auto

from tileglass.base.findings import Severity
from tileglass.base.immutable import immutable
from tileglass.base.spans import Location
from tileglass.ir.costs.facts import Costs
from tileglass.ir.evaluator.protocol import Evaluation, LaunchFacts
from tileglass.launches.arguments import Argument
from tileglass.launches.launch import Launch, Specialization
from tileglass.project.dependencies import Dependencies
from tileglass.worker.protocol import BinaryReport


class Depth(StrEnum):
    """How far a kernel is compiled."""

    NONE = "none"
    IR = "ir"
    GPU = "gpu"


class Status(StrEnum):
    """How a build ended."""

    OK = "ok"
    ERROR = "error"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    UNDETERMINED = "undetermined"
    UNAVAILABLE = "unavailable"


class Cost(Enum):
    """Something that a build can take too much of."""

    THREADS = auto()
    MEMORY = auto()
    TIME = auto()


@immutable
class Occupancy:
    """The share of a multiprocessor's warps that can be resident, and what keeps it from being more."""

    share: float
    blocks: int
    limit: str


@immutable
class Resources:
    """What a compiled kernel takes of a GPU, and what the GPU has.

    Registers and spills are per thread; shared memory and columns of tensor memory are per block.

    `uses_matrix_units` is None if the kernel has no matrix product.
    """

    registers: int
    spill_bytes: int
    shared_bytes: int
    shared_limit: int
    tensor_columns: int = 0
    tensor_limit: int = 0
    occupancy: Occupancy | None = None
    uses_matrix_units: bool | None = None
    threads: int = 0
    thread_limit: int = 0

    @property
    def fits(self) -> bool:
        has_memory = self.shared_bytes <= self.shared_limit and self.tensor_columns <= self.tensor_limit
        has_registers = self.occupancy is None or self.occupancy.blocks > 0
        return has_memory and has_registers and self.threads <= self.thread_limit


class Phase(IntEnum):
    """Where in the compiler a build failed, in the order in which a build gets there."""

    LAUNCH = 0
    FRONT_END = 1
    LATE = 2
    """In the verifier, a pass or the assembler. A crash counts as late wherever it happens."""


@immutable
class Failure:
    """What a compiler said when it refused a kernel or died."""

    message: str
    frames: tuple[Location, ...] = ()
    """The places that it is about, from the kernel to the innermost helper."""
    phase: Phase = Phase.LATE
    in_pass: str | None = None
    notes: tuple[str, ...] = ()
    """Labels for the leading `frames`, where those are not call sites."""

    @property
    def is_late(self) -> bool:
        return self.phase is Phase.LATE


@immutable
class LatentFailure:
    """A failure that the kernel's builds do not meet, and that another combination of arguments does."""

    failure: Failure
    combination: str
    """The arguments that bear on it, as a pin would spell them."""
    severity: Severity
    launch: Launch


@immutable
class Configuration:
    """One configuration that a tuner tries, and its place among those that the tuner was given."""

    values: tuple[Argument, ...]
    declared_at: int | None


@immutable
class Tuning:
    """The configurations that a tuner tries for one launch, of the `declared` that it was given."""

    configs: tuple[Configuration, ...]
    declared: int


@immutable
class Decision:
    """What the compiler made of one `if`, `for` or `while`.

    `outcomes` holds "region", "then", "else" or "unrolled", several if it was compiled several times.
    `yields` pairs each name that leaves the region with its type.
    """

    location: Location
    outcomes: frozenset[str]
    yields: tuple[tuple[str, str], ...]


@immutable
class Local:
    """A variable as the compiler saw it in one statement. It has several types if compiled several times."""

    location: Location
    name: str
    is_write: bool
    types: tuple[str, ...]


@immutable
class EvaluableIr:
    """A kernel's IR for the evaluator, and the names of its parameters. It is empty if the export failed."""

    text: str
    parameters: Sequence[str]


@immutable
class EvaluatedLaunch:
    """What the evaluator was told of one of a build's launches, and what it found."""

    facts: LaunchFacts
    evaluation: Evaluation


@immutable
class Build:
    """The result of compiling one specialization."""

    specialization: Specialization
    status: Status
    compiler: str | None = None
    """The compiler's name and version."""
    reason: str | None = None
    """Why the status is not `OK`, in words for the user."""
    failure: Failure | None = None
    doubt: str | None = None
    """Why the failure may be of our making and not the kernel's."""
    is_past_limit: bool = False
    """Whether tileglass stopped the compiler, for the time or the memory that it took."""
    resources: Resources | None = None
    ir: Mapping[str, str] = field(default_factory=dict)
    """The text of each stage that was asked for, by the stage's name."""
    generic_ir: str | None = field(default=None, repr=False)
    """The last stage of MLIR that it reached, in the form that `typed_module` reads."""
    costs: Costs | None = field(default=None, repr=False)
    binary: BinaryReport | None = field(default=None, repr=False)
    """A binary whose machine code would add to the costs. Disassembly is slow, so it comes afterwards."""
    decisions: tuple[Decision, ...] = ()
    locals: tuple[Local, ...] = ()
    has_all_decisions: bool = True
    """False if it has decisions only for the regions that could be placed, and no names for their results."""
    unresolved: Mapping[str, str] = field(default_factory=dict)
    """The globals that are missing from the slice or only assumed, each with the reason."""
    supplied: tuple[Argument, ...] = ()
    """The arguments and options that a tuner or a heuristic gave."""
    tuning: Tuning | None = None
    typos: tuple[Failure, ...] = ()
    """The misspelt names in code that these arguments do not reach."""
    with_unequal_sizes: Failure | None = None
    """How it fails if sizes that merely happen to be equal are not."""
    latent_failures: tuple[LatentFailure, ...] = ()
    variant_decisions: tuple[Decision, ...] | None = None
    """The decisions of the kernel's variants; None until those have been compiled."""
    evaluable: EvaluableIr | None = field(default=None, compare=False, repr=False)
    evaluations: tuple[EvaluatedLaunch, ...] = field(default=(), compare=False, repr=False)
    """One for each launch that shares the build, in the plan's order."""
    later_configurations: tuple[Build, ...] = field(default=(), compare=False, repr=False)
    """Some of the tuner's other configurations, built only as far as their evaluations need."""
    compile_call: str | None = field(default=None, repr=False)
    """Python that repeats the compiler's call, once the slice has been run."""
    dependencies: Dependencies = field(default_factory=Dependencies, compare=False, repr=False)
    """What the slice read of the outside when it ran."""

    @property
    def works(self) -> bool:
        return self.status is Status.OK and (self.resources is None or self.resources.fits)
