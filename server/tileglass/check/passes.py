"""What each pass did, in the user's lines, and a reproducer for the one that broke."""

from __future__ import annotations

import asyncio
import contextlib
import math
import re
import shlex
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from functools import cache, lru_cache
from itertools import count
from pathlib import Path

from tileglass.base.errors import UserError
from tileglass.base.immutable import immutable
from tileglass.base.spans import Location
from tileglass.builds.builder import Builder, Request
from tileglass.builds.jobs import Order
from tileglass.builds.outcomes import blame_pass
from tileglass.builds.pass_runs import Pass, PassRun, kernel_passes
from tileglass.dsls.plan import Plan
from tileglass.dsls.registry import DSLS
from tileglass.ir.listings.mlir_text import read_mlir
from tileglass.ir.listings.renaming import named_as_in
from tileglass.ir.pass_notes import Lines, notes
from tileglass.ir.typed import UnreadableIr, read_module
from tileglass.launches.launch import Specialization
from tileglass.launches.results import Build, Depth, Status
from tileglass.project.slicing.anchors import Anchors

_NAMES = re.compile(r"[%^#][\w.$-]+(#\d+)?")


@immutable
class KernelPasses:
    """The passes of one build, and the map from their locations to the user's lines."""

    run: PassRun
    build: Build
    lines: Lines


async def passes_of(
    builder: Builder, plan: Plan, anchors: Anchors, wanted: Specialization, order: Order
) -> KernelPasses:
    """Runs a kernel's passes one by one, with the arguments that its build settles on."""
    if not order.compiler.pass_tool:
        titles = " and ".join(dsl.title for dsl in DSLS if dsl.compiler and dsl.compiler.pass_tool)
        raise UserError(f"tileglass shows the passes of {titles} kernels and of `.mlir` files")
    build = await builder.build(
        Request(plan, replace(order, depth=Depth.IR, stages=()), lambda: math.inf), wanted
    )
    if build.status is Status.UNAVAILABLE or (build.status is Status.UNDETERMINED and not build.failure):
        raise UserError(f"`{plan.slice.kernel.name}` is {build.status}: {build.reason}")

    def lines(place: Location) -> int | None:
        anchor = anchors.find(place)
        return anchor.statement.lineno if anchor and anchor.function.module is anchors.home else None

    run = await kernel_passes(builder, plan, build.specialization, order)
    return KernelPasses(await asyncio.to_thread(annotated, run, lines), build, lines)


def annotated(run: PassRun, lines: Lines) -> PassRun:
    """Gives each pass of a run its notes."""
    read = lru_cache(maxsize=2)(read_module)
    for each in run.passes:
        if each.generic:
            # A dialect may print what the reader does not know. The list and the diffs do without notes.
            with contextlib.suppress(UnreadableIr):
                each.notes = notes(read(each.generic[0]), read(each.generic[1]), lines)
        each.generic = None
    if run.culprit and run.failure:
        line = next(filter(None, map(lines, reversed(run.failure.frames))), None)
        run.culprit.notes.append(
            (f"line {line}: " if line else "") + blame_pass(run.culprit.name, run.failure.message)
        )
    return run


def changing(passes: list[Pass], lines: Lines, wanted: Container[int]) -> list[Pass]:
    """The passes that add, drop, move or alter an op of some lines, or that fail."""

    @cache
    def ops(text: str) -> Counter[str]:
        own = (line for line in read_mlir(text).lines if any(lines(place) in wanted for place in line.places))
        return Counter(_NAMES.sub("%", line.text) for line in own)

    return [p for p in passes if p.has_failed or (p.changed and p.after and ops(p.before) != ops(p.after))]


def sides(each: Pass) -> tuple[str, str]:
    """The IR before and after a pass, for a diff. A pass that left none shows no change."""
    after = _shown(each.after or each.before)
    return named_as_in(after, _shown(each.before)), after


def _shown(text: str | None) -> str:
    return read_mlir(text).text + "\n" if text else ""


def reproducer(run: PassRun, script: str | None) -> tuple[str, str]:
    """The suffix and the text of a file that shows a run's failure."""
    if run.failure is None:
        raise UserError("nothing fails, so there is nothing to reproduce")
    said = " ".join(run.failure.message.split())
    if culprit := run.culprit:
        pipeline = culprit.pipeline
        if not pipeline.startswith("builtin.module"):
            pipeline = f"builtin.module({pipeline})"
        header = f"// {run.compiler}: pass `{culprit.name}` {culprit.status}: {said}\n"
        command = f"// RUN: {run.tool} %s --pass-pipeline={shlex.quote(pipeline)}\n"
        return ".mlir", header + command + _shown(culprit.before)
    if script is None:
        raise UserError(f"no pass fails; the IR is invalid from the start: {said}")
    return ".py", f"# {run.compiler}: {said}\n{script}"


def write_new(folder: Path, stem: str, suffix: str, text: str) -> Path:
    """Writes a reproducer to a new file in a folder, never over another, and returns its path."""
    for number in count(1):
        path = folder / f"{stem}_reproducer{number if number > 1 else ''}{suffix}"
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            continue
        except OSError as error:
            raise UserError(f"cannot write {path}: {error.strerror}") from error
        break
    return path
