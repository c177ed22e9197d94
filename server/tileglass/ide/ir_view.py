"""A kernel's IR to show beside its source, with the source lines that each line came from."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable, Container, Iterable
from dataclasses import field, replace
from functools import cache

from tileglass.base.errors import UserError
from tileglass.base.immutable import immutable
from tileglass.base.spans import Location
from tileglass.builds.builder import Builder, Request
from tileglass.builds.processes.worker_process import Unavailable
from tileglass.check.kernel_builds import KernelBuilds
from tileglass.check.status import differences, provenance
from tileglass.config.context import Context
from tileglass.dsls.dsl import DslFunction
from tileglass.dsls.stages import PREVIEW_STAGES, STAGES, read_stage
from tileglass.ide.document import Document
from tileglass.ide.hover.model_regions import model_origin
from tileglass.ide.selection import Selection
from tileglass.ir.listings.listing import Listing
from tileglass.ir.listings.mlir_text import read_mlir
from tileglass.ir.listings.renaming import named_as_in
from tileglass.ir.model.lowering import lower
from tileglass.launches.launch import Specialization
from tileglass.launches.results import Build, Depth, Status
from tileglass.launches.targets import TARGETS
from tileglass.project.slicing.anchors import Anchors
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Module
from tileglass.syntax.text import LineMap


@immutable
class View:
    """One stage of a kernel's IR, as an editor shows it.

    `origins` has the source lines of each line of `text`. `stages` and `configs` are the choices.
    """

    selection: Selection
    name: str
    text: str
    syntax: str = "mlir"
    origins: list[list[int]] = field(default_factory=list)
    stages: list[str] = field(default_factory=list)
    configs: list[str] = field(default_factory=list)


def default_stage(stages: Container[str]) -> str:
    """The stage to show if none is asked for, among those at hand."""
    return next((stage for stage in reversed(PREVIEW_STAGES) if stage in stages), PREVIEW_STAGES[0])


def depth_for(stages: Iterable[str]) -> Depth:
    """How far a kernel has to be compiled to have some stages."""
    return Depth.IR if set(stages) <= set(PREVIEW_STAGES) else Depth.GPU


def heading(name: str, stage: str, build: Build) -> str:
    """The comment above a kernel's IR, which says what it was built for."""
    guessed = ", ".join(build.specialization.guessed)
    return f"{STAGES[stage].comment} {name}, {stage}: {provenance(build)}" + (
        f"; guessed {guessed}" if guessed else ""
    )


def kernel_at(document: Document, line: int) -> DslFunction:
    """The kernel at a line, or one that uses the helper there, or else the nearest."""
    snapshot = document.snapshot
    if snapshot is None or not snapshot.dsl_functions:
        raise UserError("this file has no kernel")
    here = snapshot.function_at(document.line_then(snapshot, line) or line)
    if here and not here.is_entry:
        for dsl_function in snapshot.entries:
            builds = document.kernels.get(dsl_function.function.key)
            if builds and builds.snapshot is snapshot and builds.anchors.covers(here.function):
                return dsl_function
    return here or min(
        snapshot.entries or snapshot.dsl_functions, key=lambda t: abs(t.function.node.lineno - line)
    )


async def ir_view(
    document: Document, wanted: Selection, builder: Builder, context: Context | None, previous: bool
) -> View:
    """The IR of a kernel's build, or with `previous`, of the one before.

    A stage that the save did not keep is compiled now. With no `context` to build in, it is the model.
    """
    snapshot = document.snapshot
    dsl_function = (
        next((t for t in snapshot.dsl_functions if t.function.key == wanted.kernel), None)
        if snapshot
        else None
    )
    if dsl_function is None:
        raise UserError(f"this file no longer has a kernel `{wanted.kernel.partition('#')[0]}`")
    builds, compiler = document.kernels.get(wanted.kernel), dsl_function.dsl.compiler
    plan = builds and (builds.earlier if previous else builds.plan)
    if previous and plan is None:
        raise UserError(f"`{dsl_function.function.name}` has no earlier build; change it and save")
    if not (builds and plan and context and compiler):
        return await _model_view(document, dsl_function, wanted, builder)
    target = plan.targets([wanted.target or context.settings.build_targets[0]])[0]
    if target not in (*TARGETS, *plan.targets([])) or wanted.stage not in (None, *STAGES):
        raise UserError(f"the targets are {', '.join(TARGETS)}, and the stages {', '.join(STAGES)}")
    stages = [
        name
        for name in compiler.stages
        if not STAGES[name].vendor or STAGES[name].vendor == TARGETS[target].vendor
    ]
    stage = wanted.stage if wanted.stage in (None, *stages) else stages[-1]
    needed = (stage,) if stage else PREVIEW_STAGES
    request = Request(plan, context.order(compiler, depth_for(needed), needed), lambda: math.inf)
    choices = await (
        builder.choices(request, target) if previous else builds.choices(builder, request, target)
    )
    config = wanted.config if 0 <= wanted.config < len(choices) else 0
    build = None if previous else _at_hand(builds, choices[config], stage or default_stage(stages))
    if build is None:
        build = await builder.build(request, choices[config])
    if not build.ir and build.status in (Status.UNAVAILABLE, Status.UNDETERMINED) and not (stage or previous):
        return await _model_view(document, dsl_function, wanted, builder)
    stage = stage or default_stage(build.ir or stages)
    name, comment = dsl_function.function.name, STAGES[stage].comment
    view = View(
        Selection(wanted.kernel, stage, target, config),
        name,
        "",
        STAGES[stage].syntax,
        [],
        stages,
        differences(choices),
    )
    if stage not in build.ir:
        why = " ".join((build.reason or "its compiler has no such stage").split())
        return replace(view, text=f"{comment} {name} has no {stage} for {target}: {why}")
    listing = read_stage(stage, build.ir[stage])
    if previous:
        now = await ir_view(document, view.selection, builder, context, previous=False)
        text = await asyncio.to_thread(
            named_as_in, now.text, f"{heading(name, stage, build)}\n{listing.text}"
        )
        return replace(view, text=text)
    stale = "" if document.is_fresh(builds) else "; stale, made from an earlier text"
    origins = _origins(listing, _built_lines(builds.anchors), document, builds.snapshot.module)
    return replace(view, text=f"{heading(name, stage, build)}{stale}\n{listing.text}", origins=origins)


def _at_hand(builds: KernelBuilds, specialization: Specialization, stage: str) -> Build | None:
    same = (
        slot.build for slot in builds.every_slot() if slot.specialization.position == specialization.position
    )
    return next((build for build in same if build and stage in build.ir), None)


def _built_lines(anchors: Anchors) -> Callable[[Location], range]:
    def lines(location: Location) -> range:
        anchor = anchors.find(location)
        if anchor is None or anchor.function.module is not anchors.home:
            return range(0)
        span = ast_utils.headline(anchors.home.text, anchor.statement)
        return range(span.line, span.end_line + 1)

    return lines


def _origins(
    listing: Listing, lines_of: Callable[[Location], range], document: Document, module: Module
) -> list[list[int]]:
    """The source lines of the heading and of each line of a listing, in the text as it is now."""
    moves = LineMap(module.text, document.text)

    @cache
    def now(places: tuple[Location, ...]) -> list[int]:
        then = dict.fromkeys(line for place in places for line in lines_of(place))
        return [line + shift for line in then if (shift := moves.shift(line, line)) is not None]

    return [[], *(now(line.places) for line in listing.lines)]


async def _model_view(
    document: Document, dsl_function: DslFunction, wanted: Selection, builder: Builder
) -> View:
    function, stale = dsl_function.function, "" if document.parses else "; stale, made from an earlier text"
    assert document.snapshot
    try:
        version, report = await builder.workers.ask_mlir(
            lower(document.snapshot.flow(dsl_function), meant=False).job
        )
    except Unavailable as error:
        raise UserError(str(error)) from error
    listing = read_mlir(report["ir"]["model"])
    verdict = f"; rejected: {fault['message']}" if (fault := report.get("error")) else ""
    text = f"// {function.name}: {model_origin(version)}{verdict}{stale}\n{listing.text}"
    origins = _origins(listing, lambda place: range(place.line, place.line + 1), document, function.module)
    return View(wanted, function.name, text, origins=origins)
