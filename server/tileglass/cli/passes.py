"""`tileglass passes`, which lists what each pass of a compiler did to a kernel or a file of IR."""

from __future__ import annotations

import asyncio
import contextlib
import difflib
import json
from pathlib import Path

import click

from tileglass.base.errors import UserError
from tileglass.base.immutable import immutable
from tileglass.base.spans import Location
from tileglass.builds.builder import Builder, Request
from tileglass.builds.pass_runs import Pass, PassRun, pipeline_passes
from tileglass.builds.processes.worker_process import Unavailable
from tileglass.check.files import is_ir_file, read_ir, read_kernels
from tileglass.check.ir_files import compiler_of, ir_finding, mlir_python
from tileglass.check.passes import annotated, changing, passes_of, reproducer, sides, write_new
from tileglass.cli.notes import note
from tileglass.cli.places import chosen_kernels, open_kernels, split_place
from tileglass.cli.text_format import render_finding, styled
from tileglass.config.context import Context, context_for, folder_of
from tileglass.config.settings import Settings, valid_project_settings
from tileglass.dsls.registry import DSLS
from tileglass.ir.listings.mlir_tokens import spellings_of
from tileglass.ir.pass_notes import Lines
from tileglass.launches.results import Depth


@immutable
class PassOptions:
    """What the command line of `passes` chose."""

    settings: Settings
    kernel: str | None
    config: int
    pipeline: str | None
    style: str
    diff: int | None
    writes_reproducer: bool


@immutable
class _Subject:
    """The passes of a kernel or a file. `line` narrows the list, and `script` reproduces a failure."""

    name: str
    run: PassRun
    lines: Lines
    line: int | None
    script: str | None = None


def run_passes(place: str, options: PassOptions) -> int:
    """Prints the list of passes, or the diff of one, and returns the exit status."""
    path, line = split_place(place)
    if is_ir_file(path) != (options.pipeline is not None):
        raise UserError("an IR file needs --pipeline, and a kernel has its compiler's own")

    valid_project_settings(folder_of(path.resolve()), note)

    async def work() -> _Subject:
        context = context_for(path.resolve(), folder_of(path.resolve()), options.settings, note)
        async with Builder(note) as builder:
            return await (_of_ir if is_ir_file(path) else _of_kernel)(path, line, options, context, builder)

    subject = asyncio.run(work())
    run = subject.run
    listed = changing(run.passes, subject.lines, {subject.line}) if subject.line else run.passes
    if options.diff:
        _print_diff(run.passes, options.diff)
    elif options.style == "json":
        rows = [each.as_row() for each in listed]
        click.echo(json.dumps({"compiler": run.compiler, "passes": rows}, indent=1))
    elif run.passes:
        _print_list(subject, listed)
    if run.failure and not run.culprit:
        click.echo(styled(f"error: {' '.join(run.failure.message.split())}"), err=True)
    if options.writes_reproducer:
        note(f"wrote {write_new(Path(), subject.name, *reproducer(run, subject.script))}")
    elif run.culprit or run.has_crashed:
        note("--reproducer writes a file to attach to a bug report")
    return int(run.failure is not None)


async def _of_ir(
    path: Path, line: int | None, options: PassOptions, context: Context, builder: Builder
) -> _Subject:
    def lines(place: Location) -> int | None:
        return place.line if place.file == "-" else None

    text, python = read_ir(path), options.settings.python or mlir_python(context)
    if (compiler := compiler_of(text)) and "custom" in spellings_of(compiler.function_op or "", text.string):
        raise UserError(f"MLIR's own passes cannot read this dialect; run `{compiler.pass_tool}` on it")
    run = await pipeline_passes(
        builder, text.string, options.pipeline or "", python, context.settings.seconds
    )
    if run.failure and not run.passes:
        click.echo(render_finding(path, text, ir_finding(text, run.failure)), err=True)
    return _Subject(path.stem, annotated(run, lines), lines, line)


async def _of_kernel(
    path: Path, line: int | None, options: PassOptions, context: Context, builder: Builder
) -> _Subject:
    await _start_compilers(path, context, builder)
    file = open_kernels(path, options.settings)
    kernels = chosen_kernels(file, options.kernel, line)
    if len(kernels) != 1:
        raise UserError(f"choose one with --kernel: {', '.join(k.function.name for k in kernels)}")
    dsl_function = kernels[0]
    if (builds := file.plan(dsl_function, context, Depth.GPU)) is None:
        raise UserError(f"tileglass does not run {dsl_function.dsl.title}'s compiler")
    plan = builds.plan
    chosen = builds.slots[0].specialization
    if options.config > 1:
        choices = await builder.choices(Request(plan, builds.order), chosen.target)
        if options.config > len(choices):
            raise UserError(f"there is no configuration {options.config}; there are {len(choices)}")
        chosen = choices[options.config - 1]
    found = await passes_of(builder, plan, builds.anchors, chosen, builds.order)
    statement = file.snapshot.module.statement_at(line) if line else None
    first = statement.lineno if statement and statement is not dsl_function.function.node else None
    return _Subject(dsl_function.function.name, found.run, found.lines, first, plan.script(found.build))


async def _start_compilers(path: Path, context: Context, builder: Builder) -> None:
    """Starts the compilers that a file is likely to need, so that they load while it is analysed."""
    source, _ = read_kernels(path) or ("", "")
    for dsl in DSLS:
        compiler = dsl.compiler
        is_likely = compiler and compiler.pass_tool and dsl.import_name in source
        if compiler and is_likely and (python := context.python(compiler.package)):
            with contextlib.suppress(Unavailable):
                builder.workers.get(python, compiler.name, compiler.package)
    await asyncio.sleep(0)  # A worker's task starts its process in its first step.


def _print_list(subject: _Subject, listed: list[Pass]) -> None:
    every = subject.run.passes
    click.echo(styled(f"{subject.name}: {subject.run.compiler}", bold=True))
    for each in listed:
        mark, colour = ("✗", "red") if each.has_failed else ("●", "green") if each.changed else (" ", None)
        status = f"  {each.status}" if each.has_failed else ""
        click.echo(styled(f"{each.number + 1:3} {mark} {each.name}{status}", colour))
        click.echo("".join(styled(f"        {said}") + "\n" for said in each.notes), nl=False)
    scope = f"the ops of line {subject.line}" if subject.line else "the IR"
    click.echo(
        f"{sum(each.changed for each in listed)} of {len(every)} passes changed {scope} (●). "
        "--diff N shows how."
    )


def _print_diff(passes: list[Pass], number: int) -> None:
    if number > len(passes):
        raise UserError(f"there are {len(passes)} passes")
    each = passes[number - 1]
    before, after = map(str.splitlines, sides(each))
    lines = list(
        difflib.unified_diff(before, after, f"before {each.name}", f"after {each.name}", lineterm="")
    )
    for line in [f"// {said}" for said in each.notes] + (lines or [f"// {each.name} changes nothing"]):
        click.echo(styled(line, {"+": "green", "-": "red"}.get(line[:1])))
