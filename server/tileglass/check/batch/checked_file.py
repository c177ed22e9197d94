"""Both lanes over one file on disk, for the command line."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from pathlib import Path

from tileglass.base.findings import Finding
from tileglass.builds.builder import Builder
from tileglass.check.batch.reports import FileReport, KernelReport
from tileglass.check.build_findings import merged
from tileglass.check.checker import Checker
from tileglass.check.kernel_builds import KernelBuilds, Watcher
from tileglass.check.planning import plan_builds
from tileglass.check.snapshot import Snapshot
from tileglass.config.context import Context
from tileglass.dsls.dsl import DslFunction
from tileglass.dsls.stages import KEPT_STAGES
from tileglass.launches.launch import Specialization
from tileglass.launches.results import Build, Depth, Status
from tileglass.project.dependencies import Dependencies
from tileglass.syntax.module import Module
from tileglass.syntax.text import Text


class CheckedFile:
    """A file's snapshot, and the builds of those of its kernels that have been planned."""

    def __init__(self, path: Path, module: Module, checker: Checker) -> None:
        self.path = path
        """The path as the user spelt it."""
        self.snapshot = Snapshot(module, checker)
        self.kernels: dict[DslFunction, KernelBuilds] = {}
        self._refused: dict[DslFunction, list[Build]] = {}

    @property
    def text(self) -> Text:
        return self.snapshot.module.text

    @property
    def is_worth_reporting(self) -> bool:
        return bool(self.snapshot.dsl_functions or self.snapshot.findings)

    @property
    def dependencies(self) -> Dependencies:
        records = {self.snapshot.dependencies, *(builds.dependencies for builds in self.kernels.values())}
        return Dependencies(included=records)

    def plan(
        self, kernel: DslFunction, context: Context, depth: Depth, stages: tuple[str, ...] = ()
    ) -> KernelBuilds | None:
        """Plans one kernel's builds; None if its DSL has no compiler that tileglass runs."""
        if (compiler := kernel.dsl.compiler) is None:
            title = kernel.dsl.title
            why = f"tileglass does not run {title}'s compiler; it checks the source and shows the model"
            self.refuse(kernel, context, Status.UNAVAILABLE, why)
            return None
        order, targets = context.order(compiler, depth, stages), context.settings.build_targets
        self.kernels[kernel] = plan_builds(self.snapshot, kernel.function, order, targets)
        return self.kernels[kernel]

    def refuse(self, kernel: DslFunction, context: Context, status: Status, why: str) -> None:
        """Gives a kernel that is not even planned a result for each target."""
        targets = context.settings.build_targets
        self._refused[kernel] = [Build(Specialization((), (), each), status, reason=why) for each in targets]

    async def build(self, builder: Builder, context: Context, depth: Depth, all_configs: bool) -> None:
        """Plans and builds every kernel."""

        async def build_kernel(kernel: DslFunction) -> None:
            # Planning runs just ahead of building, so that the cores are busy from the start.
            async with builder.kernels_in_hand:
                if builds := self.plan(kernel, context, depth, KEPT_STAGES if depth is Depth.GPU else ()):
                    builds.wants_all = all_configs
                    await builds.run(builder, Watcher())

        await asyncio.gather(*map(build_kernel, self.snapshot.entries))

    def builds_of(self, kernel: DslFunction) -> list[Build]:
        """The builds to report. Those made only to learn whether any configuration works are left out."""
        if (builds := self.kernels.get(kernel)) is None:
            return self._refused.get(kernel, [])
        slots = builds.every_slot() if builds.wants_all else builds.slots
        return [slot.build for slot in slots if slot.build]

    def findings(self) -> list[Finding]:
        """The findings of both lanes, some of which may lie in other files."""
        built = (finding for builds in self.kernels.values() for finding in builds.findings())
        return self.snapshot.checker.wanted(merged(self.snapshot.findings, built), self.text)

    def report(self) -> FileReport:
        kernels = [
            KernelReport(
                each.function.name,
                each.function.node.lineno,
                each.dsl.name,
                list(map(_bare, self.builds_of(each))),
            )
            for each in self.snapshot.entries
        ]
        return FileReport(self.path, self.text.string, self.findings(), kernels)


def _bare(build: Build) -> Build:
    """A build without the large parts that no report shows."""
    return replace(build, ir={}, generic_ir=None, costs=None, binary=None, locals=(), evaluable=None)
