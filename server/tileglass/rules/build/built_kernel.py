"""What the rules on builds are given: one kernel's finished builds, with what its plan says of each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tileglass.base.findings import Finding, Related
from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.launches.results import Build, Cost
from tileglass.project.slicing.anchors import Anchors
from tileglass.rules.rule import Rule


class Known(NamedTuple):
    """A finding of the source lane, with its rule. A build that fails because of it adds nothing."""

    finding: Finding
    rule: Rule


@immutable(eq=False)
class Outcome:
    """One finished build, with what its plan and the launch rules say of it."""

    build: Build
    launched_at: tuple[Related, ...]
    """The call that its known arguments come from, if there is one."""
    launch_faults: Sequence[Known]
    """The errors that the launch rules find in that call, or in the kernel's decorators."""
    config_span: Span | None
    """Where its configuration is written, if that is in the kernel's own file."""
    is_skipped_by_tuner: bool
    guessed_costs: frozenset[Cost]
    """The costs that a guessed argument may decide."""
    label: str | None
    """What tells it from its target's other builds, if it has failed and there are any."""
    pin: str
    """The pin that asks for this build, if one may settle it."""


@immutable
class BuiltKernel:
    """One kernel's builds. `anchors` maps the compiler's places to the file as it is now."""

    anchors: Anchors
    outcomes: Sequence[Outcome]
    is_tuned: bool
    hopeless: Sequence[Sequence[Outcome]]
    """For each launch and target whose configurations the tuner would all skip, their builds."""
    budgets: Mapping[str, int | None]
    """The settings `max_registers`, `max_spill_bytes` and `max_shared_bytes`."""
    source: Sequence[Known]
    """What the source lane has found in the kernel's file."""
    has_unreadable_pin: bool
