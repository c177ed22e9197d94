"""`tileglass ir`."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from pathlib import Path

import click

from tileglass.builds.builder import Builder
from tileglass.builds.targets import TARGETS
from tileglass.cli.check import note
from tileglass.cli.text_format import render_finding
from tileglass.core import Build, Depth, Status, UserError
from tileglass.dsls.dsl import Traced
from tileglass.ir.excerpts import excerpt, select
from tileglass.ir.stages import STAGES, read_stage
from tileglass.source import syntax
from tileglass.source.anchors import Anchors
from tileglass.workspace import previews
from tileglass.workspace.batch import Batch, CheckedFile, KernelResult
from tileglass.workspace.checker import Checkers
from tileglass.workspace.files import parsed, read_kernels
from tileglass.workspace.ir_view import default_stage, heading
from tileglass.workspace.orders import Context, context_for, folder_of
from tileglass.workspace.settings import Settings


def run_ir(place: str, name: str | None, stage: str | None, config: int, settings: Settings) -> int:
    path, line = _split(place)
    loaded = read_kernels(path)
    file = CheckedFile(path, parsed(path, loaded[0]), Checkers(settings, note).of(path)) if loaded else None
    if file is None or not file.version.traced:
        raise UserError(f"{path} has no kernel")
    context = context_for(path.resolve(), folder_of(path.resolve()), settings, note)
    for target in context.settings.build_targets:
        if stage and STAGES[stage].vendor not in (None, TARGETS[target].vendor):
            raise UserError(
                f"{target} has no stage `{stage}`; choose an {STAGES[stage].vendor} GPU with --target"
            )
    at_line = file.version.traced_at(line) if line else None
    if line and at_line is None:
        raise UserError(f"line {line} of {path} is not in a kernel")
    kernels = _chosen(file, name, at_line)
    if at_line and line and syntax.statement_at(at_line.function.node.body, line) is None:
        line = None
    return asyncio.run(_Printer(file, stage, config, line, at_line).run(kernels, context))


def _split(place: str) -> tuple[Path, int | None]:
    file, _, number = place.rpartition(":")
    has_line = bool(file) and number.isdecimal() and not Path(place).exists()
    path = Path(file if has_line else place)
    if not path.is_file():
        raise UserError(f"there is no file {path}")
    if has_line and int(number) == 0:
        raise UserError("lines count from 1")
    return path, int(number) if has_line else None


def _chosen(file: CheckedFile, name: str | None, at_line: Traced | None) -> list[KernelResult]:
    if name:
        if named := [kernel for kernel in file.kernels if kernel.traced.function.name == name]:
            return named
        names = ", ".join(kernel.traced.function.name for kernel in file.kernels) or "none"
        raise UserError(f"{file.path} has no entry kernel `{name}`; it has {names}")
    if at_line is None and not file.kernels:
        raise UserError(f"{file.path} has only helpers; give a line to see the model of one")
    return [kernel for kernel in file.kernels if kernel.traced is at_line] or file.kernels


@dataclass
class _Printer:
    file: CheckedFile
    stage: str | None
    config: int
    line: int | None
    at_line: Traced | None

    async def run(self, kernels: list[KernelResult], context: Context) -> int:
        builder = Builder(note)
        stages = (self.stage,) if self.stage else previews.PREVIEW_STAGES
        batch = Batch(
            builder,
            Depth.IR if set(stages) <= set(previews.PREVIEW_STAGES) else Depth.GPU,
            slice(self.config - 1, self.config),
            stages,
        )
        try:
            await asyncio.gather(*(batch.build(self.file, kernel, context) for kernel in kernels))
            if not any(kernel.builds for kernel in kernels) and kernels:
                raise UserError(f"there is no configuration {self.config}")
            kernels = [kernel for kernel in kernels if self._reaches_line(kernel)]
            printed = [kernel for kernel in kernels if self._print_builds(kernel)]
            unbuilt = [self.at_line] if self.at_line else [k.traced for k in kernels if k not in printed]
            if self.stage is None and not (self.at_line and printed):
                for traced in unbuilt:
                    await self._print_model(traced, builder)
        finally:
            await builder.close()
        return self._report_failures(kernels) or int(self.stage is not None and not printed)

    def _reaches_line(self, kernel: KernelResult) -> bool:
        if self.at_line is None or kernel.traced is self.at_line:
            return True
        return kernel.plan is not None and self.file.anchors(kernel.plan).covers(self.at_line.function)

    def _print_builds(self, kernel: KernelResult) -> bool:
        built = [build for build in kernel.builds if build.ir]
        for build in built:
            assert kernel.plan
            self._print_build(kernel.traced.function.name, build, self.file.anchors(kernel.plan))
        return bool(built)

    def _print_build(self, name: str, build: Build, anchors: Anchors) -> None:
        stage = self.stage or default_stage(build)
        if stage not in build.ir:
            note(f"`{name}` has no stage `{stage}`")
            return
        comment, listing = STAGES[stage].comment, read_stage(stage, build.ir[stage])
        if self.line is None or self.at_line is None:
            click.echo(f"{heading(name, stage, build)}\n{listing.text}")
            return
        found = previews.region_at(self.file.version.flow(self.at_line), self.line, None)
        if (
            found
            and self.stage is None
            and (preview := previews.built_preview(found[0], build, anchors, None))
        ):
            click.echo(preview.as_text())
            return
        statement = syntax.statement_at(self.at_line.function.node.body, self.line)
        assert statement
        ops = select(listing, previews.from_lines(anchors, statement))
        click.echo(heading(name, stage, build))
        click.echo(excerpt(listing, ops) or f"{comment} line {self.line} leaves nothing at this stage")

    async def _print_model(self, traced: Traced, builder: Builder) -> None:
        flow = self.file.version.flow(traced)
        found = previews.region_at(flow, self.line, None) if self.line else None
        if self.line and not found:
            click.echo((await previews.model_lines(flow, self.line, builder)).as_text())
        else:
            click.echo(
                (await previews.model_preview(flow, found[0] if found else None, builder, None)).as_text()
            )

    def _report_failures(self, kernels: list[KernelResult]) -> int:
        failed = [
            (kernel, build)
            for kernel in kernels
            for build in kernel.builds
            if build.status is not Status.OK and (kernel.plan or self.stage)
        ]
        if failed:
            for finding in self.file.findings():
                click.echo(render_finding(self.file.path, self.file.text, finding), err=True)
        for kernel, build in failed:
            if build.failure is None:
                note(f"`{kernel.traced.function.name}` is {build.status}: {build.reason}")
        return int(bool(failed))
