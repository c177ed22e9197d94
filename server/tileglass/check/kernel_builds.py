"""The builds of one kernel, and the order in which they are made, for the editor and the command line alike.

Each distinct launch is built for each target, in its tuner's first configuration. What only explores
comes after: later configurations, sizes that differ, and other flags.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tileglass.base.findings import Finding
from tileglass.base.immutable import immutable
from tileglass.builds.builder import Builder, Request
from tileglass.builds.evaluations import evaluated, with_later_configurations
from tileglass.builds.jobs import Order
from tileglass.check.build_findings import build_findings
from tileglass.check.cost_findings import cost_findings
from tileglass.check.snapshot import Snapshot
from tileglass.dsls.plan import Plan
from tileglass.launches.launch import Specialization, Variant
from tileglass.launches.results import Build, Cost, Resources, Status
from tileglass.project.dependencies import Dependencies
from tileglass.project.files import Project
from tileglass.project.slicing.anchors import Anchors
from tileglass.syntax.module import Function
from tileglass.worker.protocol import EVALUABLE

_log = logging.getLogger(__name__)
_LATER = -1e12
"""Added to the urgency of what only explores, which puts it after all that a user waits for."""


@dataclass(eq=False)
class Slot:
    """The state of one build: queued, building or done, with its result so far."""

    specialization: Specialization
    earlier: Mapping[int, Resources] = field(default_factory=dict)
    """For each configuration of its launch, the figures of the last earlier build that had any."""
    build: Build | None = None
    """The result, which has only the early stages until the slot `is_done`."""
    has_started: bool = False
    is_done: bool = False
    is_skipped: bool = False
    """Whether the tuner passes over this configuration, as it does one that does not fit."""
    configurations: int = 1
    """How many configurations the tuner tries for this launch. Only the first build can tell."""
    others: dict[int, Slot] = field(default_factory=dict)
    """The later configurations that have been queued, by number."""

    @property
    def waiting(self) -> str:
        return "building" if self.has_started else "queued"

    @property
    def before(self) -> Resources | None:
        """The figures to compare its own with."""
        return self.earlier.get(self.specialization.config)

    @property
    def usable(self) -> Slot:
        """The first of its launch's configurations that the tuner may pick; else itself.

        If that one spills, the first finished configuration that works without spilling is preferred.
        """
        slots = (self, *(other for _, other in sorted(self.others.items())))
        first = next((slot for slot in slots if not slot.is_skipped), self)
        if first.spill_bytes:
            sound = (slot for slot in slots if slot.is_done and slot.build and slot.build.works)
            return next((slot for slot in sound if not slot.spill_bytes), first)
        return first

    @property
    def spill_bytes(self) -> int:
        return self.build.resources.spill_bytes if self.build and self.build.resources else 0

    @property
    def concern(self) -> tuple[bool, bool, int]:
        """A key by which the slot that most needs the user's eye is the greatest."""
        if not (self.build and self.is_done):
            return False, True, 0
        return not self.build.works, False, self.spill_bytes


@immutable
class Placement:
    """The version of the kernel's file in whose lines its builds are shown."""

    snapshot: Snapshot
    anchors: Anchors
    is_current: bool = True
    """Whether all that the builds depend on is unchanged."""


def _are_true_of(findings: list[Finding], old: Snapshot, new: Snapshot) -> bool:
    """Whether the findings of builds that are fresh in two versions of a file are the same in both."""
    if old is new:
        return True
    if old.checker is not new.checker or [f.code for f in old.findings] != [f.code for f in new.findings]:
        return False
    if findings and old.module.text.line_count != new.module.text.line_count:
        return False
    spans = [finding.span for finding in findings if finding.path is None]
    spans += [each.span for finding in findings for each in finding.related if each.path is None]
    return all(old.module.segment_at(span.line) is new.module.segment_at(span.line) for span in spans)


async def _at_once(work: Callable[[], Any]) -> Any:
    return work()


@immutable
class Watcher:
    """Whoever waits for a kernel's builds. The defaults suit one who needs only the end."""

    urgency: Callable[[], float] = lambda: 0
    on_progress: Callable[[], None] = lambda: None
    on_result: Callable[[Build], None] = lambda _: None
    working: Callable[[str], AbstractContextManager[None]] = lambda _: nullcontext()
    analyse: Callable[[Callable[[], Any]], Awaitable[Any]] = _at_once
    """Runs work that reads the project."""
    shows_costs: bool = False
    """Whether the costs of every line are wanted, and not only those that make a finding."""


@dataclass(eq=False)
class KernelBuilds:
    """One kernel's plan, with a slot for each distinct launch and target."""

    key: str
    """The kernel's key among the functions of its file."""
    plan: Plan
    order: Order
    dependencies: Dependencies
    placement: Placement
    slots: list[Slot]
    wants_all: bool = False
    """Whether every configuration is built, and not just as many as it takes to find one that works."""
    earlier: Plan | None = None
    """The last different plan that compiled, to compare with."""
    _found: tuple[Snapshot, list[Finding]] | None = None

    @property
    def snapshot(self) -> Snapshot:
        return self.placement.snapshot

    @property
    def anchors(self) -> Anchors:
        return self.placement.anchors

    @property
    def kernel(self) -> Function:
        return self.snapshot.module.functions[self.key]

    def every_slot(self) -> Iterator[Slot]:
        """Each launch's slot, followed by those of its later configurations."""
        for slot in self.slots:
            yield slot
            yield from (other for _, other in sorted(slot.others.items()))

    def finished(self) -> list[Build]:
        return [slot.build for slot in self.every_slot() if slot.is_done and slot.build]

    def headlines(self, launches: list[Slot]) -> list[Slot]:
        """A slot for each target, the worst first: the worst of `launches`, in a usable configuration."""
        by_target: dict[str, list[Slot]] = {}
        for slot in launches:
            by_target.setdefault(slot.specialization.target, []).append(slot.usable)
        worst = [max(slots, key=lambda slot: slot.concern) for slots in by_target.values()]
        # The order stays put while builds come in, unless one has something to say.
        return sorted(worst, key=lambda slot: (not slot.concern[0], not slot.concern[2]))

    def config_of(self, slot: Slot) -> int:
        """A slot's place among all the configurations of all its target's launches."""
        wanted = slot.specialization
        peers = (each for each in self.slots if each.specialization.target == wanted.target)
        return wanted.config + sum(s.configurations for s in peers if s.specialization.number < wanted.number)

    def build_at(self, target: str | None, config: int) -> Build | None:
        """What there is so far of one build, which is numbered as `config_of` does."""
        slots = (slot for slot in self.every_slot() if slot.specialization.target == target)
        return next((slot.build for slot in slots if self.config_of(slot) == config), None)

    def findings(self) -> list[Finding]:
        """What the finished builds found, in the lines of `snapshot`."""
        if self._found and _are_true_of(self._found[1], self._found[0], self.snapshot):
            found = self._found[1]
        else:
            found = build_findings(self.plan, self.anchors, self.finished(), self.snapshot)
            usable = (slot.usable for slot in self.slots)
            working = [slot.build for slot in usable if slot.is_done and slot.build and slot.build.works]
            found += cost_findings(self.plan, self.anchors, working)
        self._found = self.snapshot, found
        return found

    def placed_in(self, snapshot: Snapshot | None, project: Project) -> Placement:
        """The placement in the newest version if the builds are true of it; else the old one, stale."""
        if snapshot is None or not self.dependencies.hold(project):
            return replace(self.placement, is_current=False)
        if snapshot is self.snapshot and self.placement.is_current:
            return self.placement
        return Placement(snapshot, Anchors(self.plan.slice, snapshot.module))

    async def choices(self, builder: Builder, request: Request, target: str) -> list[Specialization]:
        """Every configuration of every launch for a target, from the builds at hand if they can tell."""
        slots = [slot for slot in self.slots if slot.specialization.target == target]
        if slots and all(slot.is_done for slot in slots):
            return [each for slot in slots if slot.build for each in self.plan.configurations(slot.build)]
        return await builder.choices(request, target)

    async def run(self, builder: Builder, watcher: Watcher) -> None:
        """Makes all the builds."""
        await asyncio.gather(*(self._build_launch(builder, watcher, slot) for slot in self.slots))
        await self._explore(builder, watcher)

    async def run_all_configurations(self, builder: Builder, watcher: Watcher) -> None:
        """Adds the configurations that have not been built. Launches that are still in hand add their own."""
        self.wants_all = True
        done = (slot for slot in self.slots if slot.is_done)
        await asyncio.gather(*(self._build_configurations(builder, watcher, slot) for slot in done))

    async def fill(self, builder: Builder, watcher: Watcher, slot: Slot, is_urgent: bool = True) -> Build:
        """Makes the build of one slot, and tells the watcher as it goes."""

        def on_progress(early: Build | None) -> None:
            slot.has_started, slot.build = True, early
            watcher.on_progress()

        request = replace(self._request(watcher, is_urgent), on_progress=on_progress)
        with watcher.working(f"{self.kernel.name} for {slot.specialization.target}"):
            build = await builder.build(request, slot.specialization)
        slot.is_skipped = self.plan.tuner_skips(build)
        slot.configurations = len(self.plan.configurations(build))
        self._finish(watcher, slot, build)
        return build

    def _request(self, watcher: Watcher, is_urgent: bool) -> Request:
        if is_urgent:
            order = replace(self.order, stages=(*self.order.stages, EVALUABLE))
            return Request(self.plan, order, watcher.urgency)
        return Request(self.plan, self.order, lambda: watcher.urgency() + _LATER)

    def _finish(self, watcher: Watcher, slot: Slot, build: Build) -> None:
        slot.build, slot.is_done, self._found = build, True, None
        self.dependencies.included.add(build.dependencies)
        watcher.on_result(build)

    async def _build_launch(self, builder: Builder, watcher: Watcher, slot: Slot) -> None:
        """Builds one launch, and then evaluates it and its later configurations."""
        build = await self.fill(builder, watcher, slot)
        if build.evaluable:
            await asyncio.sleep(0)  # The watcher shows the build before the evaluator takes the core.
            build = await evaluated(builder, self._request(watcher, is_urgent=True), build)
            self._finish(watcher, slot, build)
        await self._build_configurations(builder, watcher, slot)
        await self._add_machine_code(builder, watcher, slot)
        if slot.build and slot.configurations > 1 and (build.evaluable or slot.is_skipped):
            request = self._request(watcher, is_urgent=False)
            build = await with_later_configurations(builder, request, slot.build, self.wants_all)
            self._finish(watcher, slot, build)

    async def _explore(self, builder: Builder, watcher: Watcher) -> None:
        """Compiles the first launch that works under other sizes and other flags."""
        target = self.slots[0].specialization.target
        built = {s: s.build for s in self.slots if s.build and s.build.status is Status.OK}
        if not (slots := [slot for slot in built if slot.specialization.target == target]):
            return
        request = self._request(watcher, is_urgent=False)
        build = await builder.with_distinct_sizes(request, built[slots[0]])
        variants = await watcher.analyse(partial(self._variants, [built[s].specialization for s in slots]))
        self._finish(watcher, slots[0], await builder.with_variants(request, build, variants))

    def _variants(self, built: list[Specialization]) -> list[Variant]:
        try:
            return self.plan.variants(built)
        except Exception:
            _log.exception("could not choose the variants of %s", self.key)
            return []

    async def _add_machine_code(self, builder: Builder, watcher: Watcher, slot: Slot) -> None:
        """Completes a slot's costs from its binary, if anyone would see what that adds."""
        build = slot.build
        if not (build and build.binary and build.resources and build.works):
            return
        is_sure = not self.plan.guesses_behind(build.specialization, Cost.MEMORY)
        if watcher.shows_costs or (build.resources.spill_bytes and is_sure):
            request = self._request(watcher, is_urgent=False)
            self._finish(watcher, slot, await builder.with_machine_code(request, build))

    async def find_usable_configuration(self, builder: Builder, watcher: Watcher, first: Slot) -> None:
        """Builds a launch's configurations in turn, for as long as the tuner would skip them."""
        last, slots = first, self._new_slots(first)
        while not self.wants_all and last.is_skipped and (slot := next(slots, None)):
            watcher.on_progress()
            last = slot
            await self.fill(builder, watcher, slot, is_urgent=False)

    async def _build_configurations(self, builder: Builder, watcher: Watcher, first: Slot) -> None:
        await self.find_usable_configuration(builder, watcher, first)
        if self.wants_all:
            rest = [self.fill(builder, watcher, slot, is_urgent=False) for slot in self._new_slots(first)]
            watcher.on_progress()
            await asyncio.gather(*rest)
        await asyncio.gather(
            *(self._add_machine_code(builder, watcher, slot) for slot in first.others.values())
        )

    def _new_slots(self, first: Slot) -> Iterator[Slot]:
        """Queues the later configurations of a launch that have no slot yet, one at a time."""
        assert first.build
        for each in self.plan.configurations(first.build)[1:]:
            if each.config not in first.others:
                yield first.others.setdefault(each.config, Slot(each, first.earlier))
