"""Turns a layout of Triton's GPU IR into a linear layout, which says what each thread holds."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence

from tileglass.base.immutable import immutable
from tileglass.ir.gpu_layouts.matrix_tiles import (
    MATRIX_LAYOUTS,
    Level,
    Step,
    accumulator_steps,
    operand_steps,
)
from tileglass.ir.typed import DialectAttribute

Index = tuple[int, ...]
"""The position of one element in a block."""


@immutable
class LinearLayout:
    """A block's elements by register, lane and warp.

    Each bit of a register's, a lane's or a warp's number has a basis, and the element that is held there is
    the XOR of the bases of all bits that are set. A basis of zeros means that threads hold copies.
    """

    shape: Index
    registers: tuple[Index, ...]
    lanes: tuple[Index, ...]
    warps: tuple[Index, ...]

    def span(self, bases: Iterable[Index]) -> list[Index]:
        """The element for each number that the bits of some bases can make, in order."""
        elements = [(0,) * len(self.shape)]
        for basis in bases:
            elements += [tuple(map(operator.xor, element, basis)) for element in elements]
        return elements

    @property
    def held(self) -> int:
        """The number of distinct elements that one thread holds."""
        return 1 << sum(map(any, self.registers))

    def run_along(self, axis: int) -> int:
        """The number of neighbouring elements along an axis that one thread holds."""
        run = 1
        while _along(axis, run, len(self.shape)) in self.registers:
            run *= 2
        return run


def linear_layout(layout: DialectAttribute | None, shape: Index) -> LinearLayout | None:
    """The layout of a block of some shape. None if it is not in registers, or its kind is not read."""
    if layout is None:
        return None
    given = layout.parameters
    if layout.kind == "slice":
        return _sliced(given["parent"], given["dim"], shape)
    if layout.kind == "linear":
        bases = (tuple(_inside(basis, shape) for basis in given[n]) for n in ("register", "lane", "warp"))
        return LinearLayout(shape, *bases)
    if layout.kind == "blocked":
        sizes: dict[Level, str] = {
            "register": "sizePerThread",
            "lane": "threadsPerWarp",
            "warp": "warpsPerCTA",
        }
        order = given["order"]
        return _from_steps(
            [(level, a, given[name][a]) for level, name in sizes.items() for a in order], order, shape
        )
    steps, order = None, list(reversed(range(len(shape))))
    if layout.kind in MATRIX_LAYOUTS:
        steps = accumulator_steps(layout, len(shape))
    elif layout.kind == "dot_op":
        steps = operand_steps(layout, len(shape))
        if given["opIdx"] == 1:
            # Tiles repeat first along the axis that is summed over.
            order[:2] = reversed(order[:2])
    return _from_steps(steps, order, shape) if steps else None


def _from_steps(steps: Sequence[Step], order: Sequence[int], shape: Index) -> LinearLayout:
    """The layout that some steps make, repeated over further registers until it covers the shape."""
    bases: dict[Level, list[Index]] = {"register": [], "lane": [], "warp": []}
    covered = [1] * len(shape)

    def spread(level: Level, axis: int | None, count: int) -> None:
        for _ in range(count.bit_length() - 1):
            if axis is None:
                bases[level].append((0,) * len(shape))
            else:
                bases[level].append(_inside(_along(axis, covered[axis], len(shape)), shape))
                covered[axis] *= 2

    for step in steps:
        spread(*step)
    for axis in order:
        spread("register", axis, shape[axis] // covered[axis])
    return LinearLayout(shape, tuple(bases["register"]), tuple(bases["lane"]), tuple(bases["warp"]))


def _sliced(parent: DialectAttribute, axis: int, shape: Index) -> LinearLayout | None:
    whole = linear_layout(parent, (*shape[:axis], 1, *shape[axis:]))
    if whole is None:
        return None

    def without_axis(bases: Iterable[Index]) -> tuple[Index, ...]:
        return tuple((*basis[:axis], *basis[axis + 1 :]) for basis in bases)

    registers = without_axis(filter(any, whole.registers))
    return LinearLayout(shape, registers, without_axis(whole.lanes), without_axis(whole.warps))


def _along(axis: int, distance: int, rank: int) -> Index:
    return tuple(distance if each == axis % rank else 0 for each in range(rank))


def _inside(basis: Index, shape: Index) -> Index:
    """A basis that leads out of a small block leads to a copy instead."""
    return tuple(step if step < side else 0 for step, side in zip(basis, shape, strict=True))
