"""The status of each kernel in an open document."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tileglass.core import Span
from tileglass.source import syntax
from tileglass.workspace.document import Document
from tileglass.workspace.status import status_line


@dataclass(frozen=True)
class Lens:
    """`span` is the kernel's name and `lines` its length. `target` is None if it has no build."""

    kernel: str
    span: Span
    lines: int
    title: str
    target: str | None = None
    config: int = 0


def lenses(document: Document) -> Iterator[Lens]:
    """One for each build of each kernel."""
    if (version := document.version) is None:
        return
    for traced in version.entries:
        kernel = traced.function
        span = document.follow(version.module, kernel.name_span)
        if traced.dsl.compiler is None or span is None:
            continue
        lines = syntax.last_line(kernel.node) - kernel.node.lineno + 1
        if (builds := document.kernels.get(kernel.key)) is None:
            yield Lens(kernel.key, span, lines, _why_unbuilt(document))
            continue
        stale = "" if document.is_fresh(builds) else " · stale"
        for slot in builds.slots:
            target = slot.specialization.target
            title = (
                status_line(slot.build, slot.before)
                if slot.build and slot.is_done
                else f"{target} {slot.waiting}…"
            )
            yield Lens(kernel.key, span, lines, title + stale, target, builds.config_of(slot))


def _why_unbuilt(document: Document) -> str:
    if document.path is None:
        return "not built: not a file on disk"
    return "not built: untrusted folder" if document.is_untrusted else "not built yet"
