"""What to say about a place in an open document, from the results that are at hand."""

from __future__ import annotations

import ast
import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.builds.builder import Builder
from tileglass.check.kernel_builds import KernelBuilds, Slot
from tileglass.check.snapshot import Snapshot
from tileglass.check.status import provenance
from tileglass.flow.profile import Flow
from tileglass.flow.values import Stage
from tileglass.ide.document import Document
from tileglass.ide.hover.build_tables import build_tables
from tileglass.ide.hover.built_regions import built_preview
from tileglass.ide.hover.costs import cost_preview
from tileglass.ide.hover.evaluations import describe_access
from tileglass.ide.hover.model_regions import model_preview
from tileglass.ide.hover.preview import Preview, region_at
from tileglass.ide.hover.variables import describe_variable, variable_at
from tileglass.ide.launch_list import shown_slots
from tileglass.launches.results import Build
from tileglass.project.slicing.anchors import Anchors
from tileglass.syntax import ast_utils

_HOVER_LINES = 10


@immutable
class _Place:
    """The cursor in some version of the file. `shift` leads from that version's lines to today's."""

    flow: Flow
    line: int
    column: int
    shift: int


def _place(document: Document, line: int, column: int, snapshot: Snapshot | None) -> _Place | None:
    then = document.line_then(snapshot, line) if snapshot else None
    dsl_function = snapshot.function_at(then) if snapshot and then else None
    return (
        _Place(snapshot.flow(dsl_function), then, column, line - then)
        if snapshot and dsl_function and then
        else None
    )


async def hover_at(
    document: Document, line: int, column: int, builder: Builder
) -> tuple[Preview, Span] | None:
    """The hover for the kernel name, region, variable or statement at a position, and its span.

    It comes from a fresh build if there is one, else from a stale one, marked so, else from the model.
    """
    # Each place costs an analysis of the function, and most builds share a snapshot.
    place_in = cache(partial(_place, document, line, column))
    if (now := place_in(document.snapshot)) is None:
        return None
    kernel = now.flow.function
    if kernel.name_span.contains(now.line, column):
        builds = document.kernels.get(kernel.key)
        chosen = document.chosen_launches.get(kernel.key, 0)
        tables = _marked(build_tables(builds, chosen), document.is_fresh(builds)) if builds else None
        return (tables, kernel.name_span.shifted(now.shift)) if tables else None
    access = _of_access(document, place_in)
    region = region_at(now.flow, now.line, column)
    if region is None and variable_at(now.flow, now.line, column) is None and _statement_at(now) is None:
        return None
    # A fault that is there now matters more than what an earlier text compiled to.
    is_faulty = region and region[0].stage is Stage.RUN and any(now.flow.escapes_from(region[0]))
    for builds in sorted(document.kernels.values(), key=lambda builds: not document.is_fresh(builds)):
        is_fresh = document.is_fresh(builds)
        if is_fresh or not is_faulty:
            place = place_in(builds.snapshot)
            if place and (found := await _from_builds(place, builds, shown_slots(document, builds))):
                parts = [*found[0].parts, *(access[0].parts if access else ())]
                return _marked(replace(found[0], parts=parts), is_fresh), (access or found)[1]
    if region is None:
        return access
    is_current = document.parses
    preview = await model_preview(now.flow, region[0], builder, _HOVER_LINES)
    return _marked(preview, is_current), region[1].shifted(now.shift)


def _of_access(
    document: Document, place_in: Callable[[Snapshot], _Place | None]
) -> tuple[Preview, Span] | None:
    """What the evaluator says of the load, the store or the atomic whose name is at a position."""
    for builds in sorted(document.kernels.values(), key=lambda builds: not document.is_fresh(builds)):
        place = place_in(builds.snapshot)
        if place and (found := describe_access(builds, place.flow.function, place.line, place.column)):
            preview = Preview([*found[0]], provenance(builds.finished()[0]))
            return _marked(preview, document.is_fresh(builds)), found[1].shifted(place.shift)
    return None


def _statement_at(place: _Place) -> ast.stmt | None:
    """The simple statement, or the header of a compound one, that the cursor is in."""
    statement = ast_utils.statement_at(place.flow.function.node.body, place.line)
    if statement and ast_utils.headline(place.flow.text, statement).contains(place.line, place.column):
        return statement
    return None


async def _from_builds(place: _Place, builds: KernelBuilds, shown: list[Slot]) -> tuple[Preview, Span] | None:
    if not builds.anchors.covers(place.flow.function):
        return None
    statement = _statement_at(place)
    is_variable = variable_at(place.flow, place.line, place.column) is not None
    costs = cost_preview(builds, shown, statement) if statement and not is_variable else None
    if is_variable or region_at(place.flow, place.line, place.column):
        anchors = builds.anchors
        for build in [slot.build for slot in (*shown, *builds.slots) if slot.build]:
            # The first hover on a build reads its IR, which would hold up typing.
            if found := await asyncio.to_thread(_from_build, place, build, anchors):
                preview, span = found
                if costs:
                    preview = replace(preview, parts=[*preview.parts[:1], *costs.parts, *preview.parts[1:]])
                return preview, span.shifted(place.shift)
    if costs and statement:
        return costs, ast_utils.headline(place.flow.text, statement).shifted(place.shift)
    return None


def _from_build(place: _Place, build: Build, anchors: Anchors) -> tuple[Preview, Span] | None:
    """What one build says of a region or a variable. In a header, a variable's type goes above the region."""
    region = region_at(place.flow, place.line, place.column)
    preview = built_preview(place.flow, region[0], build, anchors, _HOVER_LINES) if region else None
    variable = variable_at(place.flow, place.line, place.column)
    if variable and (described := describe_variable(place.flow, variable, build, anchors)):
        preview = preview or Preview([], provenance(build))
        return replace(preview, parts=[*described, *preview.parts]), place.flow.text.span(variable)
    return (preview, region[1]) if preview and region else None


def _marked(preview: Preview, is_fresh: bool) -> Preview:
    return (
        preview
        if is_fresh
        else replace(preview, origin=f"{preview.origin}; stale, made from an earlier text")
    )
