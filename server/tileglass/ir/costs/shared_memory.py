"""Divides a kernel's shared memory among the ops that take it, in parts that add up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from tileglass.base.immutable import immutable
from tileglass.ir.costs.facts import SharedPart
from tileglass.ir.listings.listing import Places

_PURPOSES = {
    "local_alloc": "buffer",
    "convert_layout": "layout conversion",
    "reduce": "reduction",
    "scan": "scan",
    "call": "call",
    "warp_specialize": "warp specialization",
}
_MOST_BARRIER_BYTES = 127


@immutable
class Allocation:
    """The addresses in shared memory that the compiler gave to one op. A `size` of 0 is not known."""

    op: str
    places: Places
    offset: int
    size: int


def shared_parts(allocations: Sequence[Allocation], total: int) -> list[SharedPart]:
    """A part for each allocation, and one for the padding between them, if there is any."""
    allocations = [each if each.size else _up_to_next(each, allocations, total) for each in allocations]
    largest_first = sorted(range(len(allocations)), key=lambda number: -allocations[number].size)
    ranges = [range(each.offset, min(each.offset + each.size, total)) for each in allocations]
    edges = {0, total, *(edge for each in ranges if each for edge in (each.start, each.stop))}
    owned: Counter[int | None] = Counter()
    for start, end in pairwise(sorted(edges)):
        owned[next((number for number in largest_first if start in ranges[number]), None)] += end - start
    parts = [
        SharedPart(each.places, _purpose(each), each.offset, each.size, owned[number])
        for number, each in enumerate(allocations)
    ]
    if owned[None]:
        parts.append(SharedPart((), "padding", 0, owned[None], owned[None]))
    return parts


def _up_to_next(unmeasured: Allocation, allocations: Sequence[Allocation], total: int) -> Allocation:
    end = min((each.offset for each in allocations if each.offset > unmeasured.offset), default=total)
    return replace(unmeasured, size=end - unmeasured.offset)


def _purpose(allocation: Allocation) -> str:
    name = allocation.op.partition(".")[2]
    if name == "local_alloc" and allocation.size <= _MOST_BARRIER_BYTES:
        return "barrier or small buffer"
    return _PURPOSES.get(name, "scratch space")
