"""What the server and a worker say to each other: one JSON object a line.

To the worker:    {"id": 1, "job": {...}, "seconds": 120}   or   {"id": 1, "cancel": true}
                  or {"spare": true}, which has it fork a child ahead of the next job
From the worker:  {"compiler": "triton 3.9.0"} or {"unavailable": "why"}, once; then for each job
                  {"id": 1, "pid": 123}, {"id": 1, "report": {...}} any number of times,
                  and {"id": 1, "end": {...}} last.
"""

from __future__ import annotations

import base64
import zlib
from collections.abc import Iterable
from typing import Any, Literal, TypedDict

DISASSEMBLER = "TILEGLASS_NVDISASM"
"""The variable that names `nvdisasm`, for a compiler that brings none."""
MOST_MEMORY_BYTES = 8 << 30
MOST_OUTPUT_BYTES = 256 << 20
PASSES = "passes"
"""The stage that asks for the IR before every pass."""
EVALUABLE = "evaluable"
"""The stage that asks for the IR in the form that the evaluator reads."""
SLICE_FOLDER = "/slice/"
"""Where the files of a slice seem to lie. No such folder exists."""

TORCH_STAND_IN = "tileglass_torch"
"""What a slice imports in place of torch."""

Position = tuple[str, int, "int | None", "int | None"]
"""A slice's file name, a line from 1, and columns from 0 to start and end at, if known."""


class Step(TypedDict, total=False):
    """One statement of a sliced module.

    It is `code` to run, which binds `names`; or an `if`, with a `test` that is None when it cannot
    be run; or else a `try`, where `otherwise` is the handler. `uses` has the globals that the code
    or the test reads. `computed` says that the code calls functions of the project's own. `doubt` says
    why its names may have other values when the whole file is run.
    """

    code: str
    file: str
    names: list[str]
    uses: list[str]
    computed: bool
    doubt: str
    test: str | None
    body: list[Step]
    otherwise: list[Step]


Role = Literal["passed", "fallback", "forced"]
"""How a value enters a launch: as the host code passes it, only if nothing else gives one, or over all."""


class ReplayedDefinition(TypedDict):
    """A function or a class that a recorded launch used. `bindings` has a pickle for each free name."""

    module: str
    step: Step
    bindings: dict[str, str]


class Replay(TypedDict):
    """A recorded launch: the pickles of its kernel and of its arguments, and the definitions in them."""

    kernel: str
    values: dict[str, str]
    definitions: list[ReplayedDefinition | None]
    unresolved: dict[str, str]
    """The globals that the slice lacks, each with the reason."""


class KernelJob(TypedDict):
    """The job of building one kernel for one launch and one target.

    Arguments are JSON values, lists for tuples, or the objects that `builds/jobs.py` encodes.
    """

    modules: dict[str, list[Step]]
    module: str
    entry: str
    """What to compile: the kernel, or a function or `Class.method` that launches it."""
    kernel: str
    wrappers: list[str]
    """The globals that hold the decorators between the launch and the kernel, the outermost first."""
    arguments: dict[str, Any]
    options: dict[str, Any]
    roles: dict[str, Role]
    assumed: list[str]
    """The arguments that are not known, so that what a wrapper makes of them is not either."""
    positional: int | None
    """How many arguments are passed by position, if that is known."""
    constants: list[str]
    """The arguments that the launch marks as compile-time."""
    replay: Replay | None
    open_integers: list[str]
    """The compile-time integers that are to be run-time arguments in the IR for the evaluator."""
    last_line: int | None
    """The line after which the kernel is to be cut off, where its `def` is line 1; None for all of it."""
    config: int
    target: str
    warp_size: int
    shared_limit: int
    depth: str
    stages: list[str]


class SuppliedReport(TypedDict):
    """A value that something between the launch and the kernel gave to an argument or an option."""

    value: Any
    by: Literal["autotune", "heuristic", "hook"]
    is_known: bool


class ConfigReport(TypedDict):
    """One configuration that a tuner tries, and its place among those that it was given."""

    values: dict[str, Any]
    declared_at: int | None


class TuningReport(TypedDict):
    """The configurations that a tuner tries, of the `declared` that it was given."""

    configs: list[ConfigReport]
    declared: int
    is_known: bool


class LaunchReport(TypedDict, total=False):
    """What the DSL's own launcher made of a launch."""

    supplied: dict[str, SuppliedReport]
    tuning: TuningReport


class ModelOp(TypedDict):
    """An op of the model. Values are numbers, and each result is a number, a type and a name."""

    name: str
    line: int
    operands: list[int]
    results: list[tuple[int, str, str]]
    attributes: dict[str, str]
    regions: list[ModelBlock | None]


class ModelBlock(TypedDict):
    """A block of the model.

    Siblings are filled in `order`, since a faulty one may use what another defines.
    """

    order: int
    arguments: list[tuple[int, str, str]]
    ops: list[ModelOp]


class ModelJob(TypedDict):
    """The job of building and verifying the model of one function."""

    function: ModelOp


class ErrorReport(TypedDict):
    """An error of a compiler's, with the places that it is about, the innermost last."""

    message: str
    frames: list[Position]
    in_front_end: bool
    in_launcher: bool
    notes: list[str]
    """Labels for the leading `frames`, where those are not call sites."""


def error_report(
    message: str,
    frames: Iterable[Position] = (),
    in_front_end: bool = False,
    notes: Iterable[str] = (),
    in_launcher: bool = False,
) -> ErrorReport:
    """The report of an error, which by default arose after the front end."""
    return ErrorReport(
        message=message,
        frames=list(frames),
        in_front_end=in_front_end,
        in_launcher=in_launcher,
        notes=list(notes),
    )


class DecisionReport(TypedDict):
    """What the compiler made of the `if` or the loop at `place`, and the names and types that it yields."""

    place: Position
    outcomes: list[str]
    yields: list[tuple[str, str]]


class ValueReport(TypedDict):
    """A local that the statement at `place` reads or writes, with each type that it had there."""

    place: Position
    name: str
    is_write: bool
    types: list[str]


class ResourceReport(TypedDict):
    """What a compiled kernel takes of a GPU."""

    registers: int
    spill_bytes: int
    shared_bytes: int
    tensor_columns: int
    warps: int
    uses_matrix_units: bool | None


class TracedKernel(TypedDict, total=False):
    """A kernel that a compilation inside a running program launches. `place` is its file and first line."""

    place: tuple[str, int]
    name: str
    grid: list[int]
    resources: ResourceReport


class AllocationReport(TypedDict):
    """The shared memory that the compiler gave to one op. A `size` of 0 is one that could not be measured."""

    op: str
    frames: list[tuple[str, int, int]]
    offset: int
    size: int


class CodeReport(TypedDict):
    """What the costs of a build are read from, beside its generic IR."""

    stage: str
    assembly: str
    parameters: list[str]
    """The arguments that the compiled function takes."""
    stages: int | None
    """The `num_stages` that it was compiled with."""
    allocations: list[AllocationReport]


class BinaryReport(TypedDict):
    """A binary to disassemble later, as `packed` gives it, and the kernel's symbols in it."""

    cubin: str
    symbols: list[str]


def packed(data: bytes) -> str:
    """Bytes as a short text, for JSON."""
    return base64.b64encode(zlib.compress(data, 1)).decode()


def unpacked(text: str) -> bytes:
    """The bytes that `packed` made a text of."""
    return zlib.decompress(base64.b64decode(text))


class StepReport(TypedDict, total=False):
    """A pass that is about to run.

    `ir` is what it is given, if that differs from what the pass before was. A last step with no `name`
    has the final IR. `generic` is the same IR in MLIR's generic form.
    """

    name: str
    pipeline: str
    ir: str
    generic: str


class Report(TypedDict, total=False):
    """Part of a job's result. `ir` and `steps` add to those so far; other keys replace earlier ones.

    `is_invalid` says that the front end's IR does not verify, so that no pass is to blame.
    """

    unresolved: dict[str, str]
    environment_variables: list[str]
    reads_outside: bool
    launch: LaunchReport
    compile_call: str
    is_unobserved: bool
    ir: dict[str, str]
    decisions: list[DecisionReport]
    values: list[ValueReport]
    generic_ir: str | None
    resources: ResourceReport
    kernels: list[TracedKernel]
    code: CodeReport
    binary: BinaryReport
    typos: list[ErrorReport]
    error: ErrorReport
    unsupported: str
    steps: list[StepReport]
    faults: list[ErrorReport]
    evaluable: tuple[str, list[str]]
    evaluations: list[Any]
    written: str | None
    is_traced: bool
    is_invalid: bool
    front_end: bool
    complete: bool


class End(TypedDict):
    """How a job's process ended.

    `output` is the start and the end of what it printed, and `place` the last line that it began.
    """

    how: Literal["exited", "killed", "timeout", "lost"]
    detail: str
    output: str
    place: Position | None
