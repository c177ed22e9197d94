"""Answers about a place in an open document, from the results that are at hand."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tileglass.builds.builder import Builder
from tileglass.core import Span
from tileglass.dsls.registry import analyse
from tileglass.flow.graph import Region, Stage
from tileglass.source.module import Function
from tileglass.source.text import LineMap
from tileglass.workspace.document import Document, KernelBuilds, Version
from tileglass.workspace.previews import Preview, built_preview, model_preview, region_at
from tileglass.workspace.status import status_line

_HOVER_LINES = 24


def statuses(document: Document) -> Iterator[tuple[Span, str]]:
    """A line for each build of each kernel, at the kernel's name."""
    if (version := document.version) is None:
        return
    for traced in version.entries:
        builds = document.kernels.get(traced.function.key)
        span = document.follow(version.module, traced.function.name_span)
        if traced.dsl.compiler is None or span is None:
            continue
        if builds is None:
            yield span, "not built: untrusted folder" if document.is_untrusted else "not built yet"
            continue
        stale = "" if document.is_fresh(builds) else " · stale"
        for slot in builds.slots:
            is_done = slot.build is not None and slot.is_done
            line = (
                status_line(slot.build)
                if slot.build and is_done
                else f"{slot.specialization.target} building…"
            )
            yield span, line + stale


def _line_in(document: Document, version: Version, line: int) -> int | None:
    """The line of an earlier version that is now `line`, if it is unchanged."""
    if version.module.text is document.text:
        return line
    shift = LineMap(document.text, version.module.text).shift(line, line)
    return None if shift is None else line + shift


def _region_in(
    document: Document, version: Version, line: int, column: int
) -> tuple[Function, Region] | None:
    then = _line_in(document, version, line)
    traced = version.traced_at(then) if then else None
    found = region_at(analyse(traced), then, column) if traced and then else None
    return (traced.function, found[0]) if traced and found else None


async def preview_at(
    document: Document, line: int, column: int, builder: Builder
) -> tuple[Preview, Span] | None:
    """A fresh build's if there is one, else a stale build's, marked so, else the model's."""
    version = document.version
    then = _line_in(document, version, line) if version else None
    traced = version.traced_at(then) if version and then else None
    if traced is None or then is None:
        return None
    flow = analyse(traced)
    if (found := region_at(flow, then, column)) is None:
        return None
    region, span = found[0], found[1].shifted(line - then)
    # A fault that is there now matters more than what an earlier text compiled to.
    is_faulty = region.stage is Stage.RUN and any(flow.escapes_from(region))
    for builds in sorted(document.kernels.values(), key=lambda builds: not document.is_fresh(builds)):
        is_fresh = document.is_fresh(builds)
        if (is_fresh or not is_faulty) and (preview := _from_builds(document, builds, line, column)):
            return (preview if is_fresh else _stale(preview)), span
    is_current = document.parses
    preview = await model_preview(flow, region, builder, _HOVER_LINES)
    return (preview if is_current else _stale(preview)), span


def _from_builds(document: Document, builds: KernelBuilds, line: int, column: int) -> Preview | None:
    found = _region_in(document, builds.version, line, column)
    if found is None or not builds.anchors.covers(found[0]):
        return None
    made = (built_preview(found[1], s.build, builds.anchors, _HOVER_LINES) for s in builds.slots if s.build)
    return next((preview for preview in made if preview), None)


def _stale(preview: Preview) -> Preview:
    return replace(preview, origin=f"{preview.origin}; stale, made from an earlier text")
