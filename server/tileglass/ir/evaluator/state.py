"""What one evaluation is given, what it keeps while it runs, and the trace that it leaves."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tileglass.base.immutable import immutable
from tileglass.ir.evaluator.budget import Budget
from tileglass.ir.evaluator.kernel import Kernel, Slice
from tileglass.ir.evaluator.lanes import FALSE, Array, Lanes, Slot, dtype_of, opaque, uniform
from tileglass.ir.evaluator.memory import Contents, Samples, Tensor
from tileglass.ir.evaluator.protocol import LaunchFacts
from tileglass.ir.evaluator.sites import Site, is_address, tile_of, width_of
from tileglass.ir.typed import Block, Operation, Type, Value

FREE_LANES = 1024
"""A result with no more lanes than this is paid for with its op."""
SAMPLED_ITERATIONS = 4
"""How many iterations of a long loop are run: half of them at its start, and half at its end."""


class Inputs:
    """The arguments of one launch, bound to a kernel's parameters.

    With `chosen`, unknown integers take values of the evaluator's own: parameters by their value, and scalar
    loads by their result. A load that is not among them gives 0.
    """

    def __init__(
        self, kernel: Kernel, launch: LaunchFacts, budget: Budget, chosen: Mapping[Value, float] | None = None
    ) -> None:
        self.budget = budget
        self.kernel = kernel
        self.launch = launch
        self.grid = launch["grid"]
        self.chosen = chosen
        self.tensors: dict[Value, Tensor] = {}
        for parameter, name in kernel.parameters.items():
            if is_address(parameter.type):
                self.tensors[parameter] = Tensor(name, len(self.tensors), launch["tensors"].get(name))
        self._targets = {s: [self.tensors[base] for base in kernel.bases(s)] for s in kernel.sites.values()}
        written = {t.storage for site in kernel.sites.values() if site.may_write for t in self.targets(site)}
        for tensor in self.tensors.values():
            # Programs run in no order, so what any of them may change is unknown to all.
            if tensor.facts and "contents" in tensor.facts and tensor.storage not in written:
                tensor.contents = Contents.decode(tensor.facts["contents"])

    def targets(self, site: Site) -> list[Tensor]:
        """The tensors into which a site may point."""
        return self._targets[site]

    def sites_on(self, tensor: Tensor) -> list[Site]:
        """The sites that may point into a tensor's storage."""
        sites = self.kernel.sites.values()
        return [site for site in sites if any(each.storage == tensor.storage for each in self.targets(site))]

    def arguments(self, is_widened: bool) -> list[Slot]:
        """A value for each of the kernel's parameters."""
        parameters = list(self.kernel.parameters)
        values = [self._argument(parameter, is_widened) for parameter in parameters]
        bound: list[Slot] = list(values)
        for position, parameter in enumerate(parameters):
            if tile := tile_of(parameter.type):
                # A descriptor's sizes and strides are the parameters that follow it.
                rank = len(tile.shape)
                origin = [uniform(0, np.dtype(np.int64))] * rank
                bound[position] = (*values[position : position + 1 + 2 * rank], *origin)
        return bound

    def _argument(self, parameter: Value, is_widened: bool) -> Lanes:
        if parameter in self.tensors:
            return uniform(self.tensors[parameter].start, np.dtype(np.int64))
        dtype = dtype_of(parameter.type, is_widened)
        number = self.launch["numbers"].get(self.kernel.parameters[parameter])
        if number is None and self.chosen:
            number = self.chosen.get(parameter)
        if number is None:
            return uniform(0.5 if dtype.kind == "f" else 1, dtype, known=FALSE)
        return uniform(number, dtype)


@immutable
class Experiment:
    """How to evaluate. A suspicion is confirmed by changing one thing here, and comparing what is stored."""

    iterations: float = SAMPLED_ITERATIONS
    """The most iterations of a loop that are run. The larger half of them is at its start."""
    most_steps: int = 40_000
    samples: Samples = Samples.POSITIVE
    is_widened: bool = False
    """Whether 32-bit integers are computed in 64 bits, so that nothing wraps."""
    neutralized: Operation | None = None
    """A reduction whose padding is replaced by its neutral element."""
    healed: Operation | None = None
    """An op that gives 1 where it would make NaN."""
    poisoned: tuple[Site, Array] | None = None
    """A load that finds other contents at some addresses."""
    empties_masks: bool = False
    """Whether a load's mask that depends on unknown data is all false in a loop's first iteration."""
    writes_memory: bool = False
    """Whether stores change the tensors' contents, which takes one program at a time."""


@dataclass(eq=False)
class Access:
    """One execution of a site, in all the programs at once.

    `live` has the lanes that surely touch a known address. `is_decided` says that no other lane may.
    """

    site: Site
    tensor: Tensor | None
    addresses: Array
    live: Array
    is_decided: bool
    is_mask_known: bool
    shape: tuple[int, ...]
    """The number of programs, and then the shape of the block."""
    running: int
    """How many of the programs run it."""
    stored: Lanes | None
    iteration: tuple[int, ...]
    """For each loop around it, how many iterations were run before this one."""
    weight: float
    """How many executions it stands for, given the iterations that were skipped."""
    follows_gap: bool
    """Whether anything that ran before it was left out."""
    barriers: int
    """How many barriers came before it."""

    @cached_property
    def width(self) -> int:
        """The bytes that one lane touches."""
        return width_of(self.site.block)

    def spread(self, array: Array) -> Array:
        """An array over some of its axes, as one over all its programs and lanes."""
        return np.broadcast_to(array, self.shape)

    @cached_property
    def live_count(self) -> int:
        """How many lanes surely touch memory, over all the programs."""
        return int(np.count_nonzero(self.live)) * (math.prod(self.shape) // self.live.size)

    @cached_property
    def extent(self) -> tuple[int, int] | None:
        """The lowest and the highest address that it surely touches."""
        if not self.live_count:
            return None
        addresses = self.addresses
        if not self.live.all():
            addresses, live = np.broadcast_arrays(addresses, self.live)
            addresses = addresses[live]
        return int(addresses.min()), int(addresses.max())


@immutable
class PaddedReduction:
    """A reduction in which `lanes` of the `length` along its axis are padding that is not neutral."""

    kind: str
    operand: Value
    program: int
    lanes: int
    length: int
    value: float | None


@immutable
class Mishap:
    """One lane in which an op wrapped or made NaN. An operand is None if it is not known."""

    program: int
    operands: list[Any]
    result: Any


@dataclass
class Trace:
    """What an evaluation saw. `programs` has a row of three ids for each program."""

    programs: Array
    accesses: list[Access] = field(default_factory=list)
    padded: dict[Operation, PaddedReduction] = field(default_factory=dict)
    nans: dict[Operation, Mishap] = field(default_factory=dict)
    wraps: dict[Operation, Mishap] = field(default_factory=dict)
    values: dict[Value, Slot] = field(default_factory=dict)
    """What each value held last."""
    has_gaps: bool = False
    """Whether iterations were skipped, or the evaluation was cut short."""
    breaks_assumption: bool = False
    """Whether something that the kernel assumes or asserts is surely false."""
    steps: int = 0
    steps_in_full: float = 0
    """About how many ops would have run if no iteration had been skipped."""


class State:
    """An evaluation in progress.

    `active` says for each program whether it may be running, and `certain` whether it surely is.
    """

    def __init__(self, inputs: Inputs, programs: Array, cut: Slice, experiment: Experiment) -> None:
        self.inputs = inputs
        self.kernel = inputs.kernel
        self.slice = cut
        self.experiment = experiment
        self.trace = Trace(programs)
        self.values = self.trace.values
        self.active: Array = np.ones(len(programs), bool)
        self.certain: Array = self.active
        self.iteration: tuple[int, ...] = ()
        self.weight = 1.0
        self.barriers = 0
        self.visited: set[Block] = set()
        self._bytes_held = 0

    def assign(self, value: Value, held: Slot) -> None:
        """Gives a value what an op has computed, and pays for that."""
        if isinstance(held, Lanes) and held.data.size > FREE_LANES:
            self.pay_for(held.data, is_kept=value not in self.values)
        self.values[value] = held

    def pay_for(self, array: Array, is_kept: bool) -> None:
        """Pays for a result. One that only replaces its op's last result takes no more memory."""
        self._bytes_held += array.nbytes * is_kept
        self.inputs.budget.spend(0, array.nbytes, self._bytes_held)

    def dtype(self, kind: Type) -> np.dtype[Any]:
        """The numpy type in which this evaluation holds an IR type."""
        return dtype_of(kind, self.experiment.is_widened)

    def opaque(self, kind: Type) -> Slot:
        """A value of some type of which nothing is known."""
        if tile := tile_of(kind):
            return (opaque(Type("i64")),) * (1 + 3 * len(tile.shape))
        return opaque(kind, self.experiment.is_widened)

    def lanes(self, value: Value) -> Lanes:
        """What a value holds, which is unknown if it was not computed."""
        held = self.values.get(value)
        return held if isinstance(held, Lanes) else opaque(value.type, self.experiment.is_widened)


def first_lane(flags: Array) -> tuple[int, ...]:
    """The program and the lane of the first flag that is set."""
    return tuple(map(int, np.unravel_index(int(np.argmax(flags)), flags.shape)))


def item_at(array: Array, lane: tuple[int, ...]) -> Any:
    """One lane of an array, some of whose axes may have length 1."""
    return array[tuple(min(index, size - 1) for index, size in zip(lane, array.shape, strict=False))].item()
