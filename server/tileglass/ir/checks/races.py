"""Finds two programs that touch one element, where the result depends on which of them comes first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from tileglass.base.immutable import immutable
from tileglass.ir.checks.indices import Forms
from tileglass.ir.checks.witnesses import Values, differ, reach
from tileglass.ir.evaluator.lanes import Array
from tileglass.ir.evaluator.machine import evaluate
from tileglass.ir.evaluator.memory import sample_at
from tileglass.ir.evaluator.protocol import Race, Reach
from tileglass.ir.evaluator.sites import Site
from tileglass.ir.evaluator.state import Access, Experiment, Inputs, Trace, first_lane
from tileglass.ir.evaluator.survey import Survey

_MOST_PAIRS = 4


def _positions(access: Access) -> Array:
    """Each lane's byte in its storage, which is the same through whichever parameter it is reached."""
    assert access.tensor
    return access.spread(access.addresses - access.tensor.storage_start)


def _of_program(access: Access, array: Array, program: int) -> Array:
    """The live lanes of one program."""
    return access.spread(array)[program : program + 1][access.spread(access.live)[program : program + 1]]


def _by_storage(trace: Trace, ignored: Collection[Site]) -> list[tuple[list[Access], list[Access]]]:
    """The stores and the loads of each storage that is stored to."""
    found: dict[object, tuple[list[Access], list[Access]]] = defaultdict(lambda: ([], []))
    for access in trace.accesses:
        if access.tensor and access.site.kind in ("store", "load") and access.site not in ignored:
            found[access.tensor.storage][access.site.kind == "load"].append(access)
    return [(stores, loads) for stores, loads in found.values() if stores]


def check_races(survey: Survey, ignored: Collection[Site]) -> list[Race]:
    """The races among the surveyed programs. A kernel whose programs wait for each other has none."""
    trace, kernel = survey.trace, survey.inputs.kernel
    if kernel.synchronizes or len(trace.programs) < 2:
        return []
    pairs: dict[object, tuple[int, int]] = {}
    for number, (stores, loads) in enumerate(_by_storage(trace, ignored)):
        for pair in _overlapping(trace, stores, loads):
            axes = tuple(trace.programs[pair[0]] != trace.programs[pair[1]])
            pairs.setdefault((number, axes), pair)
    found: dict[object, Race] = {}
    for pair in list(dict.fromkeys(pairs.values()))[:_MOST_PAIRS]:
        for sites, race in _races(
            Values(survey.inputs, trace.programs[list(pair)], survey.experiment), ignored
        ):
            # Indices that repeat are often meant: the padding of a batch is sent to a slot that nobody reads.
            if race["form"] == "update" or not any(map(kernel.depends_on_loaded_integer, sites)):
                found.setdefault(sites[0], race)
    return list(found.values())


def _overlapping(trace: Trace, stores: list[Access], loads: list[Access]) -> Iterator[tuple[int, int]]:
    """Some pairs of programs of which one stores to an element that the other stores to or loads."""
    bits = (len(trace.programs) - 1).bit_length()

    def keys(access: Access) -> Array:
        numbers = np.arange(len(trace.programs)).reshape(-1, *(1,) * (len(access.shape) - 1))
        assert access.tensor
        spread = access.spread((access.addresses - access.tensor.storage_start << bits) + numbers)
        return spread.ravel() if access.live.all() else spread[access.spread(access.live)]

    stored = np.sort(np.concatenate([keys(access) for access in stores]))
    neighbours = [(stored[:-1], stored[1:])]
    if loads and stored.size:
        loaded = np.sort(np.concatenate([keys(access) for access in loads]))
        neighbours.append(
            (loaded, stored[np.minimum(np.searchsorted(stored, loaded >> bits << bits), stored.size - 1)])
        )
    for first, second in neighbours:
        differing = first ^ second
        clashes = np.flatnonzero((differing != 0) & (differing >> bits == 0))
        programs = (1 << bits) - 1
        codes = np.unique((first[clashes] & programs) << bits | second[clashes] & programs)
        for code in codes[:64].tolist():
            low, high = sorted((code >> bits, code & programs))
            yield low, high


@immutable
class _Written:
    """The last value that one program stores at each position, and which of `stores` does so."""

    stores: Sequence[Access]
    program: int
    positions: Array
    values: Array
    writers: Array

    @staticmethod
    def by(stores: Sequence[Access], program: int) -> _Written:
        parts = []
        for number, access in enumerate(stores):
            positions = _of_program(access, _positions(access), program)
            values = _of_program(access, access.stored.data if access.stored else np.ones(()), program)
            parts.append((positions, values.astype(np.float64), np.full(len(positions), number)))
        positions, values, writers = (np.concatenate(each)[::-1] for each in zip(*parts, strict=True))
        positions, last = np.unique(positions, return_index=True)
        return _Written(stores, program, positions, values[last], writers[last])

    def writer(self, position: int) -> Access:
        return self.stores[int(self.writers[np.searchsorted(self.positions, position)])]


def _reach_of(trace: Trace, access: Access, program: int, position: int) -> Reach:
    hits = (_positions(access) == position) & access.live
    return reach(trace, access, (program, *first_lane(hits[program])))


def _races(values: Values, ignored: Collection[Site]) -> Iterator[tuple[tuple[Site, Site], Race]]:
    """The races between two programs, each with the site to blame and the other site."""
    trace = values.trace
    for stores, loads in _by_storage(trace, ignored):
        written = [_Written.by(stores, program) for program in (0, 1)]
        yield from _stale_reads(values, loads, written)
        first, second = written
        common, here, there = np.intersect1d(first.positions, second.positions, True, return_indices=True)
        clashes = common[differ(first.values[here], second.values[there]) & np.isfinite(first.values[here])]
        writers = second.writers[np.searchsorted(second.positions, clashes)]
        for position in clashes[np.unique(writers, return_index=True)[1]].tolist():
            mine, theirs = second.writer(position), first.writer(position)
            race: Race = {
                **_reach_of(trace, mine, 1, position),
                "form": "stores",
                "other": _reach_of(trace, theirs, 0, position),
                "axis": None,
            }
            yield (mine.site, theirs.site), race


def _stale_reads(
    values: Values, loads: Sequence[Access], written: Sequence[_Written]
) -> Iterator[tuple[tuple[Site, Site], Race]]:
    """The loads whose result is stored, of an element to which the other program stores something new."""
    trace, tried = values.trace, set()
    order = {access: number for number, access in enumerate(trace.accesses)}
    for load in loads:
        assert load.tensor
        for own, other in (written[::-1], written):
            if load.site in tried or load.site.result is None:
                continue
            read = _of_program(load, _positions(load), own.program)
            common, _, there = np.intersect1d(read, other.positions, return_indices=True)
            dtype = np.dtype(np.float32 if load.site.block.scalar.is_float else np.int64)
            before = sample_at(common + load.tensor.storage_start, dtype, values.experiment.samples)
            common = common[differ(before.astype(np.float64), other.values[there])]
            for store in own.stores:
                if order[store] < order[load]:
                    common = np.setdiff1d(common, _of_program(store, _positions(store), own.program))
            if not common.size:
                continue
            tried.add(load.site)
            if values.store_fed_by(load, common + load.tensor.storage_start):
                yield _stale_read(trace, load, own, other, int(common[0]))


def _stale_read(
    trace: Trace, load: Access, own: _Written, other: _Written, position: int
) -> tuple[tuple[Site, Site], Race]:
    theirs = other.writer(position)
    mine = own.writer(position) if position in own.positions else load
    race: Race = {
        **_reach_of(trace, mine, own.program, position),
        "form": "read" if mine is load else "update",
        "other": _reach_of(trace, theirs, other.program, position),
        "axis": None,
    }
    return (mine.site, theirs.site), race


def check_races_of_any_launch(inputs: Inputs, forms: Forms, experiment: Experiment) -> list[Race]:
    """The races between program 0 and a neighbour, of the two forms that a grid of one block does not excuse.

    A store must have the very same addresses in both, so that made-up strides cannot make them overlap. And
    either it updates what the program loaded, or its index stays put where the kernel's others move.
    """
    kernel = inputs.kernel
    axes = sorted({op.attributes["axis"] for op in kernel.ops if op.name == "tt.get_program_id"})
    axes = [axis for axis in axes if inputs.grid is None or inputs.grid[axis] > 1]
    stores = [
        s for s in kernel.sites.values() if s.kind == "store" and not kernel.depends_on_loaded_integer(s)
    ]
    if kernel.synchronizes or not axes or not stores:
        return []
    programs = np.array([[0, 0, 0], *np.eye(3, dtype=np.int64)[axes]])
    trace = evaluate(inputs, programs, kernel.slice(stores), experiment)
    found: dict[Site, Race] = {}
    for number, axis in enumerate(axes, 1):
        same = {each.site for each in trace.accesses if each.site in stores and _is_same_in(each, number)}
        if not same:
            continue
        ignored = {site for site in kernel.sites.values() if site.kind == "store"} - same
        for sites, race in _races(Values(inputs, programs[[0, number]], experiment), ignored):
            is_plain = race["form"] == "update" or (
                race["form"] == "stores" and _forgets(inputs, forms, sites[0], axis)
            )
            if is_plain and sites[0] is sites[1]:
                found.setdefault(sites[0], {**race, "axis": axis})
    return list(found.values())


def _is_same_in(access: Access, program: int) -> bool:
    addresses, live = access.spread(access.addresses), access.spread(access.live)
    return bool((addresses[0] == addresses[program]).all() and (live[0] & live[program]).any())


def _forgets(inputs: Inputs, forms: Forms, store: Site, axis: int) -> bool:
    """Whether a store bounds a fixed block by a size that elsewhere bounds one moving along an axis."""
    limits = (limit for site in inputs.kernel.sites.values() for limit in forms.limits(site))
    split = {(limit.sizes, limit.block) for limit in limits if limit.sizes and axis in limit.moved_by}
    return any((limit.sizes, limit.block) in split and not limit.moved_by for limit in forms.limits(store))
