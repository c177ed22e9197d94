"""`tileglass ir`, which prints a kernel's IR, or the model where there is no compiler."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

import click

from tileglass.base.errors import UserError
from tileglass.builds.builder import Builder, Request
from tileglass.builds.processes.worker_process import Unavailable
from tileglass.check.batch.checked_file import CheckedFile
from tileglass.check.kernel_builds import Slot, Watcher
from tileglass.cli.notes import note
from tileglass.cli.places import chosen_kernels, open_kernels, split_place
from tileglass.cli.text_format import render_finding
from tileglass.config.context import Context, context_for, folder_of
from tileglass.config.settings import Settings
from tileglass.dsls.dsl import DslFunction
from tileglass.dsls.stages import PREVIEW_STAGES, STAGES, read_stage
from tileglass.ide.hover.built_regions import built_preview, from_lines
from tileglass.ide.hover.model_regions import model_lines, model_preview
from tileglass.ide.hover.preview import region_at
from tileglass.ide.ir_view import default_stage, depth_for, heading
from tileglass.ir.listings.excerpts import excerpt, select
from tileglass.launches.results import Build, Status
from tileglass.launches.targets import TARGETS
from tileglass.project.slicing.anchors import Anchors
from tileglass.syntax import ast_utils


def run_ir(place: str, name: str | None, stage: str | None, config: int, settings: Settings) -> int:
    """Prints the IR of the kernels at a place, and returns the exit status."""
    path, line = split_place(place)
    file = open_kernels(path, settings)
    context = context_for(path.resolve(), folder_of(path.resolve()), settings, note)
    for target in context.settings.build_targets:
        if stage and STAGES[stage].vendor not in (None, TARGETS[target].vendor):
            raise UserError(
                f"{target} has no stage `{stage}`; choose an {STAGES[stage].vendor} GPU with --target"
            )
    at_line = file.snapshot.function_at(line) if line else None
    kernels = chosen_kernels(file, name, line)
    for dsl in {kernel.dsl for kernel in kernels}:
        if stage and dsl.compiler and stage not in dsl.compiler.stages:
            raise UserError(f"{dsl.title} has no stage `{stage}`; it has {', '.join(dsl.compiler.stages)}")
    if at_line and line and ast_utils.statement_at(at_line.function.node.body, line) is None:
        line = None
    return asyncio.run(_Printer(file, stage, config, line, at_line).run(kernels, context))


@dataclass
class _Printer:
    """Builds the chosen kernels, and prints one stage of them or of one line."""

    file: CheckedFile
    stage: str | None
    config: int
    line: int | None
    at_line: DslFunction | None

    async def run(self, kernels: list[DslFunction], context: Context) -> int:
        async with Builder(note) as builder:
            await asyncio.gather(*(self._build(kernel, context, builder) for kernel in kernels))
            if kernels and not any(map(self.file.builds_of, kernels)):
                raise UserError(f"there is no configuration {self.config}")
            kernels = [kernel for kernel in kernels if self._reaches_line(kernel)]
            printed = [kernel for kernel in kernels if self._print_builds(kernel)]
            unbuilt = [self.at_line] if self.at_line else [k for k in kernels if k not in printed]
            if self.stage is None and not (self.at_line and printed):
                for dsl_function in unbuilt:
                    self._say_if_unavailable(dsl_function, context)
                    await self._print_model(dsl_function, builder)
        return self._report_failures(kernels, context) or int(self.stage is not None and not printed)

    async def _build(self, kernel: DslFunction, context: Context, builder: Builder) -> None:
        """Builds the chosen configuration for each target."""
        stages = (self.stage,) if self.stage else PREVIEW_STAGES
        if (builds := self.file.plan(kernel, context, depth_for(stages), stages)) is None:
            return
        request, slots = Request(builds.plan, builds.order), []
        for target in builds.plan.targets(context.settings.build_targets):
            choices = await builder.choices(request, target) if self.config > 1 else None
            slots += (choices or builds.plan.specializations(target))[self.config - 1 : self.config]
        builds.slots = list(map(Slot, slots))
        await asyncio.gather(*(builds.fill(builder, Watcher(), slot) for slot in builds.slots))

    def _reaches_line(self, kernel: DslFunction) -> bool:
        if self.at_line is None or kernel is self.at_line:
            return True
        return kernel in self.file.kernels and self.file.kernels[kernel].anchors.covers(self.at_line.function)

    def _print_builds(self, kernel: DslFunction) -> bool:
        built = [build for build in self.file.builds_of(kernel) if build.ir]
        for build in built:
            self._print_build(kernel.function.name, build, self.file.kernels[kernel].anchors)
        return bool(built)

    def _print_build(self, name: str, build: Build, anchors: Anchors) -> None:
        stage = self.stage or default_stage(build.ir)
        if stage not in build.ir:
            note(f"`{name}` has no stage `{stage}`")
            return
        comment, listing = STAGES[stage].comment, read_stage(stage, build.ir[stage])
        if self.line is None or self.at_line is None:
            click.echo(f"{heading(name, stage, build)}\n{listing.text}")
            return
        flow = self.file.snapshot.flow(self.at_line)
        found = region_at(flow, self.line, None)
        if found and self.stage is None and (preview := built_preview(flow, found[0], build, anchors, None)):
            click.echo(preview.as_text())
            return
        statement = ast_utils.statement_at(self.at_line.function.node.body, self.line)
        assert statement
        ops = select(listing, from_lines(anchors, statement))
        click.echo(heading(name, stage, build))
        click.echo(excerpt(listing, ops) or f"{comment} line {self.line} leaves nothing at this stage")

    def _say_if_unavailable(self, kernel: DslFunction, context: Context) -> None:
        """Says why the model stands in for a compiler, where that is not reported as a failure."""
        for build in self.file.builds_of(kernel):
            if build.status is Status.UNAVAILABLE and not context.settings.python:
                note(f"`{kernel.function.name}` is not built: {build.reason}")

    async def _print_model(self, dsl_function: DslFunction, builder: Builder) -> None:
        try:
            await builder.workers.mlir().compiler()
        except Unavailable as error:
            raise UserError(f"there is no model to show in place of IR: {error}") from error
        flow = self.file.snapshot.flow(dsl_function)
        found = region_at(flow, self.line, None) if self.line else None
        if self.line and not found:
            click.echo((await model_lines(flow, self.line, builder)).as_text())
        else:
            click.echo((await model_preview(flow, found[0] if found else None, builder, None)).as_text())

    def _report_failures(self, kernels: list[DslFunction], context: Context) -> int:
        failed = [
            (kernel, build)
            for kernel in kernels
            for build in self.file.builds_of(kernel)
            if build.status is not Status.OK
            and (build.status is not Status.UNAVAILABLE or self.stage or context.settings.python)
        ]
        others = [kernel.function for kernel in self.file.snapshot.entries if kernel not in kernels]
        if failed:
            for finding in self.file.findings():
                if finding.path is None and not any(other.covers(finding.span.line) for other in others):
                    click.echo(render_finding(self.file.path, self.file.text, finding), err=True)
        for kernel, build in failed:
            if build.failure is None:
                note(f"`{kernel.function.name}` is {build.status}: {build.reason}")
        return int(bool(failed))
