"""Chooses which programs of a grid to evaluate, so that a launch costs about the same whatever its size."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from tileglass.base.immutable import immutable
from tileglass.ir.evaluator.lanes import Array, Lanes
from tileglass.ir.evaluator.machine import evaluate
from tileglass.ir.evaluator.state import Access, Experiment, Inputs, Trace

_AFFORDABLE_LANES = 400_000
_AFFORDABLE_STEPS = 2_000
_FEW_PROGRAMS = 16
_SCOUTED_LANES = 1 << 18
"""How many loaded numbers are looked at to choose programs."""


@immutable
class Survey:
    """The addresses that the chosen programs of a launch touch, and how they were evaluated."""

    inputs: Inputs
    trace: Trace
    experiment: Experiment

    @property
    def is_whole(self) -> bool:
        """Whether every iteration of every program was evaluated."""
        grid = self.inputs.grid
        return grid is not None and len(self.trace.programs) == math.prod(grid) and not self.trace.has_gaps


def programs_at(positions: Array, grid: list[int]) -> Array:
    """The ids of some programs, given their positions in the order in which a GPU starts them."""
    return np.stack(np.unravel_index(positions, grid, order="F"), axis=1)


def survey(inputs: Inputs) -> Survey:
    """Evaluates the programs at the edges of the grid, and then more if that is cheap."""
    grid, cut, experiment = inputs.grid or [1, 1, 1], inputs.kernel.addresses, Experiment()
    total = math.prod(grid)
    programs = programs_at(np.arange(total), grid) if total <= _FEW_PROGRAMS else _edges(inputs, grid)
    trace = evaluate(inputs, programs, cut, experiment)
    sampled = sum(math.prod(access.shape[1:]) for access in trace.accesses)
    lanes = sum(math.prod(access.shape[1:]) * access.weight for access in trace.accesses)
    runs_all = lanes > sampled and trace.steps_in_full <= _AFFORDABLE_STEPS
    runs_all = runs_all and lanes * len(programs) <= _AFFORDABLE_LANES
    takes_all = len(programs) < total and max(1, lanes if runs_all else sampled) * total <= _AFFORDABLE_LANES
    takes_all = takes_all and total <= cut.most_programs
    if runs_all:
        experiment = Experiment(iterations=_AFFORDABLE_STEPS)
    if takes_all:
        programs = programs_at(np.arange(total), grid)
    if runs_all or takes_all:
        trace = evaluate(inputs, programs, cut, experiment)
    return Survey(inputs, trace, experiment)


def _edges(inputs: Inputs, grid: list[int]) -> Array:
    """The corners of a grid, the neighbours of its first and last programs, its middle, and its outliers."""
    last = [size - 1 for size in grid]
    chosen = [*itertools.product(*({0, end} for end in last)), tuple(size // 2 for size in grid)]
    for axis, size in enumerate(grid):
        if size > 1:
            chosen.append(tuple(int(each == axis) for each in range(3)))
            chosen.append(tuple(end - (each == axis) for each, end in enumerate(last)))
    positions = np.ravel_multi_index(tuple(np.array(chosen).T), grid, order="F")
    return programs_at(np.unique([*positions, *_outliers(inputs, grid)]), grid)


def _scout(inputs: Inputs, grid: list[int], are_indices: bool) -> Iterator[tuple[Array, Access, Lanes]]:
    """Runs, in many programs, only the loads of known contents: those that decide addresses, or the others.

    For each load it gives the positions of those programs, its last execution, and what that read.
    """
    kernel, total = inputs.kernel, math.prod(grid)
    loads = {
        site: site.result
        for site in kernel.sites.values()
        if site.result and (site.result in kernel.addresses.values) == are_indices
        if any(each.contents for each in inputs.targets(site))
    }
    if not loads:
        return
    cut = kernel.slice(loads, loads.values())
    count = min(cut.most_programs, _SCOUTED_LANES // sum(site.block.size for site in loads) + 1)
    positions = np.arange(total) if total <= count else np.random.default_rng(0).integers(total, size=count)
    trace = evaluate(inputs, programs_at(positions, grid), cut, Experiment())
    for access in {access.site: access for access in trace.accesses}.values():
        if access.site in loads and isinstance(loaded := trace.values.get(loads[access.site]), Lanes):
            yield positions, access, loaded


def _outliers(inputs: Inputs, grid: list[int]) -> list[int]:
    """The positions of the programs that load the least and the greatest of each table of integers.

    Two that load the same index from different places are among them, since those may update one element.
    """
    extremes, twins = [], []
    for positions, load, loaded in _scout(inputs, grid, are_indices=True):
        rows = loaded.data.reshape(len(loaded.data), -1)
        extremes += [positions[rows.max(1).argmax()], positions[rows.min(1).argmin()]]
        if load.site.block.size == 1:
            twins += [positions[row] for row in _twins(load, loaded)]
    return list(dict.fromkeys([*extremes, *twins]))[:_FEW_PROGRAMS]


def _with_extreme_data(inputs: Inputs, grid: list[int]) -> Array:
    """The programs whose data is likeliest to make NaN: a block of zeros or of infinities, or the largest."""
    found = []
    for positions, load, loaded in _scout(inputs, grid, are_indices=False):
        sizes, live = np.broadcast_arrays(np.abs(loaded.data.astype(np.float32)), load.live)
        sizes, live = sizes.reshape(len(sizes), -1), live.reshape(len(live), -1)
        greatest, least = sizes.max(1, where=live, initial=-1), sizes.min(1, where=live, initial=np.inf)
        rows = np.flatnonzero(greatest >= 0)
        if rows.size:
            picks = [greatest[rows].argmin(), least[rows].argmax(), greatest[rows].argmax()]
            found += positions[rows[picks]].tolist()
    return programs_at(np.array(found[: _FEW_PROGRAMS // 2], np.int64), grid)


def _twins(load: Access, loaded: Lanes) -> list[int]:
    """Two programs that load one number from different addresses, by their rows in the trace."""
    addresses, numbers = (load.spread(each).ravel() for each in (load.addresses, loaded.data))
    readers = np.flatnonzero(load.spread(load.live))
    readers = readers[np.unique(addresses[readers], return_index=True)[1]]
    readers = readers[np.argsort(numbers[readers], kind="stable")]
    # The least numbers are the likeliest to stand for padding, which the kernel skips.
    repeats = np.flatnonzero(np.diff(numbers[readers]) == 0)[-1:]
    return [int(readers[each]) for first in repeats for each in (first, first + 1)]


def distinct_programs(found: Survey) -> Array:
    """A few programs whose values are worth computing: those whose masks differ, or whose data stands out."""
    trace = found.trace
    count = len(trace.programs)
    signatures = np.zeros(count, np.int64)
    for access in trace.accesses:
        if len(access.live) == 1:
            continue
        live = access.live.reshape(len(access.live), -1)
        signatures = signatures * 31 + live.any(1) + live.all(1)
    kernel = found.inputs.kernel
    order = np.unique(signatures, return_index=True)[1].tolist()
    # Masks of loads aside, programs differ by what a `where` selects, and by the data that is known.
    if any(op.name in ("arith.select", "scf.if") for op in kernel.whole.ops):
        order = [0, count - 1, *order]
    needed = min(len(set(order)), 3)
    if any(tensor.contents for tensor in found.inputs.tensors.values()):
        order += range(min(count, 4 * _FEW_PROGRAMS))
    cost = sum(value.type.size for value in kernel.whole.values)
    affordable = max(_AFFORDABLE_LANES // max(cost, 1), needed)
    chosen: Array = trace.programs[sorted(list(dict.fromkeys(order))[:affordable])]
    if (grid := found.inputs.grid) and len(chosen) < math.prod(grid):
        extreme = _with_extreme_data(found.inputs, grid)[: max(affordable, 3)]
        chosen = np.array(list(dict.fromkeys(map(tuple, (*chosen.tolist(), *extreme.tolist())))))
    return chosen
