"""What the checks share: parts of witnesses, and the experiment that shows whether a suspicion matters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from tileglass.base.immutable import immutable
from tileglass.ir.evaluator.lanes import Array
from tileglass.ir.evaluator.machine import evaluate
from tileglass.ir.evaluator.memory import Samples
from tileglass.ir.evaluator.protocol import Place, Reach
from tileglass.ir.evaluator.state import Access, Experiment, Inputs, Trace, first_lane, item_at
from tileglass.ir.typed import Operation

_TOLERANCE = 1e-4


def place_of(op: Operation) -> Place:
    """The lines that an op was made from, the innermost first."""
    return [(frame.file, frame.line, frame.column) for frame in op.places]


def reach(trace: Trace, access: Access, lane: tuple[int, ...]) -> Reach:
    """What one lane of an access touches."""
    assert access.tensor
    return {
        "at": place_of(access.site.op),
        "program": trace.programs[lane[0]].tolist(),
        "kind": access.site.kind,
        "parameter": access.tensor.parameter,
        "element": access.tensor.element_at(item_at(access.addresses, lane), access.width),
    }


def spelt(number: float | None) -> str:
    """A lane's value for a message; `x` if it is not known."""
    return "x" if number is None else f"{number:g}"


def counterparts(first: Trace, second: Trace) -> Iterator[tuple[Access, Access]]:
    """The executions of a site that two evaluations of the same programs have in common."""
    others = {(each.site, each.tensor, each.iteration): each for each in second.accesses}
    for access in first.accesses:
        if other := others.get((access.site, access.tensor, access.iteration)):
            yield access, other


def differ(first: Array, second: Array) -> Array:
    """Where two results differ by more than rounding explains. `second` must be finite there."""
    if first.dtype.kind != "f" or second.dtype.kind != "f" or not second.size:
        return np.asarray(first != second)
    is_finite = np.isfinite(second)
    scale = np.abs(second, where=is_finite, out=np.zeros(second.shape, second.dtype))
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(is_finite & ~(np.abs(first - second) <= _TOLERANCE * (scale + 0.1 * scale.mean())))


@immutable
class Values:
    """All that some programs compute, with samples in place of the data that is not known."""

    inputs: Inputs
    programs: Array
    experiment: Experiment

    @cached_property
    def trace(self) -> Trace:
        """The evaluation itself, which is made on first use."""
        return evaluate(self.inputs, self.programs, self.inputs.kernel.whole, self.experiment)

    def under(self, experiment: Experiment) -> Values:
        """The same programs under another experiment."""
        return Values(self.inputs, self.programs, experiment)

    def with_samples(self, samples: Samples) -> Values:
        """The same programs with other made-up data."""
        return (
            self
            if samples is self.experiment.samples
            else self.under(replace(self.experiment, samples=samples))
        )

    def changed_store(self, experiment: Experiment) -> tuple[Access, tuple[int, ...]] | None:
        """The first lane that is stored with another value under an experiment."""
        for access, other in counterparts(self.trace, self.under(experiment).trace):
            if access.stored and other.stored:
                stored = access.live & other.live
                changed = stored & differ(access.stored.data, np.where(stored, other.stored.data, 0))
                if changed.any():
                    return access, first_lane(changed)
        return None

    def store_fed_by(self, load: Access, addresses: Array) -> Access | None:
        """A store whose value changes if a load finds something else at some addresses."""
        changed = self.changed_store(replace(self.experiment, poisoned=(load.site, addresses)))
        return changed[0] if changed else None
