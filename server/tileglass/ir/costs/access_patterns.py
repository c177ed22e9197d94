"""Judges the addresses of one access: whether a warp's are close together, and why it is narrow.

A reason is never a guess at what the compiler could prove. It is a set of values that the build allows, for
which a wide instruction would be misaligned or would be cut by the mask.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from tileglass.base.immutable import immutable
from tileglass.ir.costs.addresses import Probe, Scenario, is_data, is_loaded, leading_to
from tileglass.ir.costs.facts import Reason
from tileglass.ir.costs.memory_ops import Addressing, pointee_bytes
from tileglass.ir.gpu_layouts.linear import Index, linear_layout
from tileglass.ir.typed import Dense, Value

WIDEST_BYTES = 16
_SECTOR_BYTES = 32
_MARKED_MULTIPLE = 16
"""A launch tells the compiler of an integer only whether it is a multiple of this."""
_FAR = 4112
"""A stand-in for an unknown stride or index, which is aligned and far from 1."""
_CLAMPS = ("arith.minsi", "arith.minui", "arith.maxsi", "arith.maxui", "arith.select")
_MOMENTS = ((0, 0), (1, 1), (40_507, 0), (611_957, 1), (7_368_811, 1))
"""Programs and iterations to try. Large ids survive the divisions that split an id into batch and head."""


@immutable
class Parameter:
    """A run-time argument of the kernel. `value` is None for a pointer, and if only its type is known."""

    name: str
    value: int | None
    is_marked: bool
    """Whether the compiler was told that it is a multiple of 16."""


@immutable
class KernelArguments:
    """The run-time arguments by their values in the IR, and the compile-time integers by name."""

    parameters: Mapping[Value, Parameter]
    constants: Mapping[str, int]


class AccessPattern:
    """The addresses of one load or store of a block, which `threads` threads share."""

    def __init__(self, addressing: Addressing, arguments: KernelArguments, threads: int) -> None:
        self._addressing = addressing
        self._constants = arguments.constants
        self._threads = threads
        self._size = addressing.element_bytes
        self._shape = addressing.block.shape
        self._layout = linear_layout(addressing.block.layout, self._shape)
        self._inputs = list(leading_to(addressing.pointer, addressing.offsets))
        self._mask_inputs = list(leading_to(addressing.mask))
        used = {*self._inputs, *self._mask_inputs}
        self._parameters = {value: each for value, each in arguments.parameters.items() if value in used}
        self._has_data = any(map(is_data, self._inputs))

    @property
    def most_bytes(self) -> int:
        """The widest instruction that one thread's part of the block could fill."""
        held = max(self._addressing.block.size // self._threads, 1)
        row = max(self._shape, default=1) if self._axis is None else self._shape[self._axis]
        return min(WIDEST_BYTES, self._size * min(held, row))

    def coalescing(self) -> tuple[bool | None, float | None]:
        """Whether a warp needs most of the sectors that it touches, and the share of them that it uses.

        A warp's requests are taken together, since the cache serves one what another has fetched.
        """
        if not self._shape:
            return True, None
        if self._layout is None:
            return None, None
        run = [basis for basis in self._layout.registers if 0 < max(basis) * self._size < _SECTOR_BYTES]
        elements = self._layout.span([*run[:4], *self._layout.lanes])
        is_open = self._has_data or any(map(self._is_unknown, self._inputs))
        outcomes = []
        stand_ins = (1, _FAR) if is_open else (_FAR,)
        for unknown in stand_ins:
            addresses = Probe(self._launched(unknown), elements).addresses(self._addressing)
            used, sectors = _sectors(addresses, self._size)
            needed = -(-used // _SECTOR_BYTES)
            outcomes.append((sectors < 2 * needed, used / (sectors * _SECTOR_BYTES)))
        is_coalesced, share = max(outcomes)
        return (is_coalesced, share) if min(outcomes)[0] == is_coalesced else (None, None)

    def why_narrow(self, width: int) -> Reason | None:
        """Why its instructions move only `width` bytes."""
        if self._axis is None:
            return self._why_scattered()
        reasons = list(self._why_misaligned())
        blamed = {reason.arguments for reason in reasons if reason.arguments}
        reasons += [reason for reason in self._why_masked() if reason.arguments not in blamed]
        if not any(reason.arguments for reason in reasons) and self._is_clamped():
            return Reason(
                "its index is clamped, which hides that the elements are adjacent; a mask would not"
            )
        if reasons:
            names = dict.fromkeys(name for reason in reasons for name in reason.arguments)
            texts = dict.fromkeys(reason.text for reason in reasons)
            return Reason("; ".join(texts), tuple(names), any(reason.is_curable for reason in reasons))
        if wrapped := self._why_wrapped():
            return wrapped
        if self._layout and self._layout.run_along(self._axis) * self._size <= width:
            layout = self._addressing.block.layout
            if layout and layout.kind != "blocked":
                return Reason("the layout of the matrix product gives a thread no longer run", (), False)
        return None

    def why_uncoalesced(self) -> Reason | None:
        """Why a warp's elements are far apart."""
        if self._axis is None:
            return self._why_scattered()
        row = self._shape[self._axis] * self._size
        if row < _SECTOR_BYTES and len(self._shape) > 1:
            return Reason(
                f"each row of the block is {row} bytes, and memory comes in sectors of {_SECTOR_BYTES}"
            )
        return None

    # Scenarios

    def _is_unknown(self, value: Value) -> bool:
        parameter = self._parameters.get(value)
        return parameter is not None and parameter.value is None and not value.type.is_pointer

    def _launched(self, unknown: int) -> Scenario:
        """The launch's own numbers, and `unknown` for whatever it leaves open."""
        numbers = {}
        for value, parameter in self._parameters.items():
            if value.type.is_pointer:
                numbers[value] = (value.index + 1) << 48
            else:
                numbers[value] = unknown if parameter.value is None else parameter.value
        return Scenario(numbers, data=unknown)

    @cached_property
    def _as_compiled(self) -> Scenario:
        """The launch as the compiler sees it. An argument that it knows to be 1 is no argument any more."""
        launched = self._launched(_FAR)
        return replace(
            launched, arguments={v: _FAR if n in (0, 1) else n for v, n in launched.arguments.items()}
        )

    @cached_property
    def _all_aligned(self) -> Scenario:
        rounded = {
            value: number + -number % _MARKED_MULTIPLE
            for value, number in self._as_compiled.arguments.items()
        }
        return Scenario(rounded, data=_FAR, trusts_hints=True)

    def _with_one_odd(self) -> Iterator[tuple[Value, Scenario]]:
        """For each argument that the compiler cannot take as aligned, the launch with only that one off."""
        aligned = self._all_aligned
        for value, parameter in self._parameters.items():
            if not parameter.is_marked:
                step = pointee_bytes(value.type) if value.type.is_pointer else 1
                yield (
                    value,
                    replace(aligned, arguments={**aligned.arguments, value: aligned.arguments[value] + step}),
                )

    # The axis along which elements are adjacent

    def _steps(self, scenario: Scenario) -> dict[int, int]:
        """The bytes from the first element to the next, along each axis that has a next."""
        axes = [axis for axis, side in enumerate(self._shape) if side > 1]
        first, *others = Probe(scenario, self._corner(axes)).addresses(self._addressing)
        return {axis: other - first for axis, other in zip(axes, others, strict=True)}

    def _corner(self, axes: Iterable[int]) -> list[Index]:
        """The first element, and its neighbour along each of some axes."""
        return [tuple(int(each == axis) for each in range(len(self._shape))) for axis in (None, *axes)]

    @cached_property
    def _axis(self) -> int | None:
        steps = self._steps(self._as_compiled)
        return max((axis for axis, step in steps.items() if step == self._size), default=None)

    def _why_scattered(self) -> Reason | None:
        compiled = self._as_compiled
        strides = []
        for value, parameter in self._parameters.items():
            as_one = self._steps(replace(compiled, arguments={**compiled.arguments, value: 1}))
            if axes := [axis for axis, step in as_one.items() if step == self._size]:
                strides.append((abs(parameter.value or _FAR), -max(axes), parameter))
        if strides:
            return _stride_reason(min(strides, key=lambda stride: stride[:2])[2])
        steps = self._steps(compiled)
        if self._has_data and steps != self._steps(replace(compiled, data=1)):
            if not any(map(is_loaded, self._inputs)):
                return None
            return Reason(
                "its addresses come from data, so the compiler cannot know them to be adjacent", (), False
            )
        step = min(steps.values(), key=abs, default=0)
        if any(map(self._is_unknown, self._inputs)) or step == 0:
            return None
        if step == -self._size:
            return Reason("its addresses run backwards", (), False)
        names = self._constants_among(self._inputs, [abs(step) // self._size])
        because = f"`{names[0]}` is {self._constants[names[0]]}, so " if len(names) == 1 else ""
        return Reason(f"{because}neighbouring elements are {abs(step)} bytes apart", names if because else ())

    # Alignment

    @cached_property
    def _starts(self) -> list[Index]:
        """The first element, and others at which a wide instruction would start: 1, 2, 4 or more steps on."""
        starts = self._corner([])
        for axis, side in enumerate(self._shape):
            distance = self.most_bytes // self._size if axis == self._axis else 1
            while distance < side:
                starts.append(tuple(distance * (each == axis) for each in range(len(self._shape))))
                distance *= 2
        return starts

    def _is_misaligned(self, scenario: Scenario, moments: Sequence[tuple[int, int]] = _MOMENTS) -> bool:
        probes = _probes(scenario, self._starts, moments)
        return any(start % self.most_bytes for each in probes for start in each.addresses(self._addressing))

    def _why_misaligned(self) -> Iterator[Reason]:
        if self._is_misaligned(self._all_aligned):
            is_at_once = self._is_misaligned(self._all_aligned, _MOMENTS[:1])
            cause = "a constant offset or stride" if is_at_once else "the step between programs or iterations"
            yield self._constant_reason(self._inputs, "") or Reason(
                f"{cause} is not a multiple of {self.most_bytes} bytes"
            )
            return
        for value, scenario in self._with_one_odd():
            if value in self._inputs and self._is_misaligned(scenario):
                parameter = self._parameters[value]
                yield Reason(_unmarked(parameter, value), (parameter.name,))
        if any(map(is_loaded, self._inputs)) and self._is_misaligned(
            replace(self._all_aligned, data=_FAR + 1)
        ):
            yield Reason(
                "its address has an offset that is loaded from memory; if that is always a multiple of "
                f"{self.most_bytes // self._size}, `tl.multiple_of` can say so"
            )

    def _why_wrapped(self) -> Reason | None:
        """Blames the `n` of `index % n`, at which a run of adjacent elements may end."""
        for op in (value.op for value in self._inputs if value.type.shape):
            if op and op.name in ("arith.remsi", "arith.remui") and self._runs_along_axis(op.operands[0]):
                for value in leading_to(op.operands[1]):
                    if (parameter := self._parameters.get(value)) and not parameter.is_marked:
                        return Reason(
                            f"its index wraps round, and {_unmarked(parameter, value)}", (parameter.name,)
                        )
        return None

    def _is_clamped(self) -> bool:
        """Whether the index of adjacent elements goes through `tl.minimum`, `tl.maximum` or `tl.where`."""
        ops = (value.op for value in self._inputs if value.op and value.type.shape)
        return any(
            op.name in _CLAMPS and op.operands[0].type.shape and self._runs_along_axis(op.results[0])
            for op in ops
        )

    def _runs_along_axis(self, index: Value) -> bool:
        """Whether an index lies along the axis of adjacent elements, as its shape or its layout shows."""
        shape, layout = index.type.shape, index.type.layout
        if len(shape) == len(self._shape):
            return self._axis is not None and shape[self._axis] > 1
        is_slice = layout is not None and layout.kind == "slice" and len(self._shape) == 2
        return bool(layout and is_slice and layout.parameters["dim"] != self._axis)

    # The mask

    def _cutting(self, scenario: Scenario) -> set[Value]:
        """The comparisons of the mask whose bound can fall inside the elements of one wide instruction."""
        found: set[Value] = set()
        if self._addressing.mask is None or self._axis is None:
            return found
        run, neighbour = self.most_bytes // self._size, self._corner([self._axis])[1]
        for probe in _probes(scenario, [neighbour, *self._starts], _MOMENTS):
            for comparison, (second, *starts) in probe.margins(self._addressing.mask):
                if second != starts[0] and any(margin % run for margin in starts):
                    found.add(comparison)
        return found

    def _why_masked(self) -> Iterator[Reason]:
        if comparisons := self._cutting(self._all_aligned):
            yield self._constant_reason(list(leading_to(*comparisons)), "in the mask, ") or Reason(
                "its mask can end between any two elements", (), False
            )
            return
        for value, scenario in self._with_one_odd():
            if value in self._mask_inputs and self._cutting(scenario):
                parameter = self._parameters[value]
                yield Reason(f"in the mask, {_unmarked(parameter, value)}", (parameter.name,))
        if any(map(is_loaded, self._mask_inputs)) and self._cutting(
            replace(self._all_aligned, data=_FAR + 1)
        ):
            yield Reason("its mask depends on data, so it may end at any element", (), False)

    # Compile-time arguments, which the IR has only as numbers

    def _constants_among(self, inputs: Sequence[Value], numbers: Iterable[int]) -> tuple[str, ...]:
        wanted = set(numbers).intersection(map(_constant, inputs))
        return tuple(name for name, number in self._constants.items() if number in wanted)

    def _constant_reason(self, inputs: Sequence[Value], prefix: str) -> Reason | None:
        run = self.most_bytes // self._size
        names = self._constants_among(inputs, (n for n in self._constants.values() if n > run and n % run))
        said = [f"{prefix}`{name}` is {self._constants[name]}, not a multiple of {run}" for name in names]
        return Reason("; ".join(said), names) if names else None


def _probes(
    scenario: Scenario, elements: Sequence[Index], moments: Iterable[tuple[int, int]]
) -> Iterator[Probe]:
    for program, iteration in moments:
        yield Probe(replace(scenario, program=program, iteration=iteration), elements)


def _constant(value: Value) -> object:
    constant = value.op.attributes.get("value") if value.op and value.op.name == "arith.constant" else None
    return constant.values[0] if isinstance(constant, Dense) else constant


def _stride_reason(parameter: Parameter) -> Reason:
    name = parameter.name
    if parameter.value is None:
        return Reason(f"`{name}` is not known to be 1, so neighbouring elements may not be adjacent", (name,))
    if parameter.value == 1:
        return Reason(f"`{name}` is 1, but the kernel is not specialized on it", (name,))
    return Reason(f"`{name}` is {parameter.value}, so neighbouring elements are not adjacent", (name,))


def _unmarked(parameter: Parameter, value: Value) -> str:
    """Says why the compiler does not take an argument to be aligned."""
    if value.type.is_pointer:
        return f"`{parameter.name}` is not known to be aligned to {_MARKED_MULTIPLE} bytes"
    if parameter.value is None:
        return f"`{parameter.name}` is not known to be a multiple of {_MARKED_MULTIPLE}"
    if parameter.value % _MARKED_MULTIPLE:
        return f"`{parameter.name}` is {parameter.value}, not a multiple of {_MARKED_MULTIPLE}"
    return f"`{parameter.name}` is {parameter.value}, but the kernel is not specialized on it"


def _sectors(addresses: Iterable[int], size: int) -> tuple[int, int]:
    """The distinct bytes of some elements, and the sectors that they take. Misalignment is not counted."""
    ordered = sorted(set(addresses))
    runs = [size]
    for before, address in pairwise(ordered):
        if address == before + size:
            runs[-1] += size
        else:
            runs.append(size)
    touched = len({address // _SECTOR_BYTES for address in ordered})
    return len(ordered) * size, min(touched, sum(-(-run // _SECTOR_BYTES) for run in runs))
