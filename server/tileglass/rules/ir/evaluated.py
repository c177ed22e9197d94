"""What a rule on IR is given, and the words that its messages share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tileglass.base.findings import Finding, Fix, Related, Severity
from tileglass.base.immutable import immutable
from tileglass.ir.evaluator.protocol import Condition, Evaluation, LaunchFacts, Place, Reach, TensorFacts
from tileglass.launches.arguments import Evidence
from tileglass.launches.launch import Launch
from tileglass.launches.results import Build
from tileglass.project.slicing.anchors import Anchor, Anchors
from tileglass.rules.ir import places
from tileglass.rules.rule import Rule

VERBS = {"load": "loads", "store": "stores to", "atomic": "updates", "other": "touches"}


@immutable
class Evaluated:
    """One launch of a kernel, with its build and what the evaluator found in it."""

    anchors: Anchors
    build: Build
    launch: Launch
    facts: LaunchFacts
    evaluation: Evaluation

    def at(self, place: Place, narrow: Callable[[Anchor], Anchor] = places.as_access) -> Anchor | None:
        """The innermost expression of the user's that an op was made from, in whichever file."""
        return next(map(narrow, places.frames(self.anchors, place)), None)

    def in_own_file(self, place: Place) -> Anchor | None:
        """The innermost line of the kernel's own file that leads to an op."""
        frames = map(places.as_access, places.frames(self.anchors, place))
        return next((frame for frame in frames if frame.function.module is self.anchors.home), None)

    def note(self, anchor: Anchor | None, message: str) -> tuple[Related, ...]:
        """A related place for a finding, or nothing if the place is unknown."""
        if anchor is None:
            return ()
        module = anchor.function.module
        return (Related(anchor.span, message, None if module is self.anchors.home else module.path),)

    @property
    def launched_here(self) -> tuple[Related, ...]:
        """The launching call as a related place, or nothing for a pin or a guess."""
        launch = self.launch
        if not launch.is_call or launch.span is None:
            return ()
        if launch.path != self.anchors.home.path:
            return (Related(launch.span, "it is launched here", launch.path),)
        span = self.anchors.follow(launch.span)
        return (Related(span, "it is launched here"),) if span else ()

    def finding(
        self,
        rule: Rule,
        place: Place,
        origin: Anchor | None,
        message: str,
        related: Sequence[Related] = (),
        fix: Fix | None = None,
        severity: Severity | None = None,
        is_of_launch: bool = True,
    ) -> Finding:
        """A finding at `origin`, or if that is in another file, at the call in this one that leads there."""
        home = self.anchors.home
        calls = [places.as_call(each) for each in places.frames(self.anchors, place)[1:]]
        here = next((each for each in (origin, *calls) if each and each.function.module is home), None)
        notes = list(related)
        if origin is not here:
            notes, fix = [*self.note(origin, "it happens here"), *notes], None
        elif calls:
            notes += self.note(calls[-1], "through this call")
        if is_of_launch:
            notes += self.launched_here
        span = here.span if here else self.anchors.kernel.name_span
        notes = [note for note in notes if note.path or note.span != span]
        return self.qualified(rule.finding(span, message, tuple(notes), fix, severity))

    @property
    def configuration(self) -> str:
        """Such as "BLOCK=256" for one of a tuner's later configurations; empty for the first."""
        specialization = self.build.specialization
        tuned = (each for each in specialization.arguments if each.evidence is Evidence.AUTOTUNE)
        return ", ".join(f"{each.name}={each.value}" for each in tuned) if specialization.config else ""

    def qualified(self, finding: Finding) -> Finding:
        """A finding that names its configuration. It is no error, as a tuner skips one that does not fit."""
        if not self.build.specialization.config:
            return finding
        severity = Severity.WARNING if finding.is_fault else finding.severity
        message = f"when the tuner tries {self.configuration}, {finding.message}"
        return replace(finding, severity=severity, message=message)

    def program(self, ids: Sequence[int]) -> str:
        """A program as its ids, such as "program (3, 0)", with as many as the grid has axes."""
        sizes = self.facts["grid"] or [each + 1 for each in ids]
        rank = max((axis + 1 for axis, size in enumerate(sizes) if size > 1), default=1)
        return f"program {tuple(ids[:rank])}"

    def touch(self, reach: Reach) -> str:
        """Such as "program (3,) stores to `out_ptr[4096]`"."""
        return f"{self.program(reach['program'])} {VERBS[reach['kind']]} {element(reach)}"

    def tensor(self, parameter: str) -> str:
        """Such as "`out`, f32[4096, 1000]"."""
        facts = self.facts["tensors"][parameter]
        return f"`{facts.get('name', parameter)}`, {tensor_type(facts)}"

    def premise(self, condition: Condition | None) -> str:
        """The start of a message about sizes that the evaluator chose, such as "if `n` is ..., "."""
        if condition is None:
            return ""
        if condition["size"]:
            return f"if `{condition['size']}` is not a multiple of {condition['block']}, "
        masked = self.at(condition["mask"])
        mask = f"the mask on line {masked.span.line}" if masked else "a mask"
        return f"if {mask} is false for {'a whole block' if condition['is_all_masked'] else 'some lanes'}, "


def element(reach: Reach) -> str:
    """The element that an access reaches, such as "`out_ptr[4096]`" with its backticks."""
    return f"`{reach['parameter']}[{reach['element']}]`"


def tensor_type(facts: TensorFacts) -> str:
    """A tensor's element type and shape, such as `f32[4096, 1000]`."""
    return f"{facts['dtype'].replace('fp', 'f')}[{', '.join(map(str, facts['shape']))}]"


def witnesses(launches: Sequence[Evaluated], key: str) -> Iterator[tuple[Evaluated, Any]]:
    """The witnesses of one kind in all launches. Those that need no condition come first."""
    evaluations: list[tuple[Evaluated, Any]] = [(launch, launch.evaluation) for launch in launches]
    found = [(launch, witness) for launch, evaluation in evaluations for witness in evaluation.get(key, ())]
    yield from sorted(found, key=lambda pair: "condition" in pair[1])
