"""Starts, keeps and ends the builds of an open document's kernels.

A save that changes what a kernel would compile ends its builds and starts others; a save that does not,
leaves them. The file that was last in view goes first.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import partial

from tileglass.base.errors import UserError
from tileglass.base.tasks import start
from tileglass.builds.builder import Builder
from tileglass.check.kernel_builds import KernelBuilds, Watcher
from tileglass.check.planning import plan_builds
from tileglass.check.snapshot import Snapshot
from tileglass.check.status import status_line
from tileglass.config import all_configurations
from tileglass.config.context import Context
from tileglass.dsls.dsl import DslFunction
from tileglass.dsls.stages import KEPT_STAGES
from tileglass.ide.document import Document
from tileglass.launches.results import Build, Depth, Resources, Status
from tileglass.session.analysis import Analysis
from tileglass.session.editor import Editor

_log = logging.getLogger(__name__)


@dataclass
class _Running:
    """The tasks that make one kernel's builds, and all of their settings that is not in the plan."""

    setup: object
    tasks: list[asyncio.Task[None]]


class Scheduler:
    """The builds in hand for all open documents. `on_result` hears of each document that has a new result."""

    def __init__(
        self,
        builder: Builder,
        analysis: Analysis,
        editor: Editor,
        on_result: Callable[[Document], None],
        warn: Callable[[str], None],
    ) -> None:
        self._builder = builder
        self._analysis = analysis
        self._editor = editor
        self._on_result = on_result
        self._warn = warn
        self._running: dict[KernelBuilds, _Running] = {}

    async def update(self, document: Document, kernel: DslFunction, context: Context) -> None:
        """Brings the builds of one kernel of the document's snapshot up to date."""
        assert document.snapshot
        old = document.kernels.get(kernel.function.key)
        old_setup = self._running[old].setup if old else None
        plan = partial(self._plan, document.snapshot, kernel, context, old, old_setup)
        new, setup = await self._analysis.run(plan)
        if new is None:
            return
        if old and setup == old_setup and _is_same_work(old, new):
            new.dependencies.included.update(build.dependencies for build in old.finished())
            old.plan, old.order, old.placement = new.plan, new.order, new.placement
            old.dependencies = new.dependencies
            return
        if old:
            _inherit(new, old)
            self._stop(old)
        elif document.path:
            new.wants_all = all_configurations.is_wanted(document.path, new.key)
        document.kernels[new.key] = new
        self._running[new] = _Running(setup, [start(self._build(document, new))])

    def build_all(self, document: Document, builds: KernelBuilds, is_wanted: bool = True) -> None:
        """Has every configuration of a kernel built, or no longer. The choice outlasts saves and restarts."""
        builds.wants_all = is_wanted
        if is_wanted:
            work = builds.run_all_configurations(self._builder, self._watcher(document, builds))
            self._running[builds].tasks.append(start(work))
        self._editor.builds_changed(document)
        if document.path:
            try:
                all_configurations.remember(document.path, builds.key, is_wanted)
            except UserError as error:
                self._warn(str(error))

    def drop(self, document: Document, keep: Container[str] = ()) -> None:
        """Ends and forgets the builds of a document's kernels, but for those whose keys are in `keep`."""
        for key in [key for key in document.kernels if key not in keep]:
            self._stop(document.kernels.pop(key))

    def interrupt(self) -> None:
        """Ends every build in hand, and keeps the finished ones. The next update starts the rest again."""
        for running in self._running.values():
            for task in running.tasks:
                if task.cancel():
                    running.setup = None

    async def _build(self, document: Document, builds: KernelBuilds) -> None:
        await builds.run(self._builder, self._watcher(document, builds))
        self._builder.expect_build(builds.plan, builds.order)

    def _stop(self, builds: KernelBuilds) -> None:
        for task in self._running.pop(builds).tasks:
            task.cancel()

    def _plan(
        self,
        snapshot: Snapshot,
        kernel: DslFunction,
        context: Context,
        old: KernelBuilds | None,
        old_setup: object,
    ) -> tuple[KernelBuilds | None, object]:
        """A new plan, or None if the old one would only be made again. This runs on the analysis thread."""
        assert kernel.dsl.compiler
        order = context.order(kernel.dsl.compiler, Depth.GPU, KEPT_STAGES)
        targets = context.settings.build_targets
        setup = order, targets, context.settings.trusted, self._builder.compiler_identity(order)
        if old and setup == old_setup and old.dependencies.can_be_reused(snapshot.checker.project):
            return None, setup
        return plan_builds(snapshot, kernel.function, order, targets), setup

    def _watcher(self, document: Document, builds: KernelBuilds) -> Watcher:
        def on_result(build: Build) -> None:
            python = builds.order.python
            _log.info("%s: %s (%s)", builds.kernel.name, status_line(build), build.reason or python)
            if build.status is Status.UNAVAILABLE and python:
                self._warn(f"Kernels cannot be built: {build.reason}")
            self._on_result(document)

        on_progress = partial(self._editor.builds_changed, document)
        return Watcher(
            lambda: document.last_seen,
            on_progress,
            on_result,
            self._editor.working,
            self._analysis.run,
            shows_costs=True,
        )


def _is_same_work(old: KernelBuilds, new: KernelBuilds) -> bool:
    """Whether two plans compile the same, with results that would not differ if they were made again."""

    def work(builds: KernelBuilds) -> object:
        wanted = [slot.specialization.identity for slot in builds.slots]
        return builds.plan.slice.modules, [fault for _, fault in builds.plan.pin_problems], wanted

    return work(old) == work(new) and all(build.dependencies.is_complete for build in old.finished())


def _inherit(new: KernelBuilds, old: KernelBuilds) -> None:
    """Passes on what the user compares with, and what they have asked for."""
    figures: dict[tuple[str, int], dict[int, Resources]] = {}
    for first in old.slots:
        known = figures[first.specialization.target, first.specialization.number] = dict(first.earlier)
        for slot in (first, *first.others.values()):
            if slot.build and slot.is_done and slot.build.resources:
                known[slot.specialization.config] = slot.build.resources
    for first in new.slots:
        first.earlier = figures.get((first.specialization.target, first.specialization.number), {})
    has_compiled = any(slot.build and slot.build.ir for slot in old.slots)
    is_changed = old.plan.slice.modules != new.plan.slice.modules or not _is_same_work(old, new)
    new.earlier = old.plan if has_compiled and is_changed else old.earlier
    new.wants_all = old.wants_all
