"""The short status above each kernel of an open document: one lens for each target, and then the actions."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.check.kernel_builds import KernelBuilds, Slot
from tileglass.check.status import short_status
from tileglass.dsls.dsl import DslFunction
from tileglass.ide.document import Document
from tileglass.ide.launch_list import choices, shown_slots
from tileglass.launches.results import Status
from tileglass.syntax import ast_utils


class Action(Enum):
    """What a click on a lens does."""

    SHOW_IR = auto()
    SHOW_REPORT = auto()
    BUILD_ALL = auto()
    CHOOSE_LAUNCH = auto()


@immutable
class Lens:
    """One lens. `span` is the kernel's name and `lines` its length. `target` is None if it shows no build."""

    kernel: str
    span: Span
    lines: int
    title: str
    target: str | None = None
    config: int = 0
    action: Action = Action.SHOW_IR

    @property
    def brief(self) -> str:
        """The title's verdict and first figure, for a status bar."""
        parts = self.title.split(" · ")
        return " · ".join(parts[: 2 if parts[0] == "stale" else 1])


def lenses(document: Document) -> Iterator[Lens]:
    """The lenses of every kernel. Of a kernel's targets, those on which something is wrong come first."""
    if (snapshot := document.snapshot) is None:
        return
    for dsl_function in snapshot.entries:
        kernel = dsl_function.function
        span = document.follow(snapshot.module, kernel.name_span)
        if dsl_function.dsl.compiler is None or span is None:
            continue
        place = kernel.key, span, ast_utils.last_line(kernel.node) - kernel.node.lineno + 1
        if (builds := document.kernels.get(kernel.key)) is None:
            yield Lens(*place, _why_unbuilt(document))
            continue
        stale, headlines = "" if document.is_fresh(builds) else "stale · ", shown_slots(document, builds)
        for slot in headlines:
            title = stale + _title(dsl_function, builds, slot, is_alone=len(headlines) == 1)
            yield Lens(*place, title, slot.specialization.target, builds.config_of(slot))
        if len(recorded := choices(builds)) > 1:
            title = _choice(recorded, document.chosen_launches.get(kernel.key, 0))
            yield Lens(*place, title, action=Action.CHOOSE_LAUNCH)
        for title, action in _actions(builds, is_alone=len(headlines) == 1):
            yield Lens(*place, title, action=action)


def _title(kernel: DslFunction, builds: KernelBuilds, slot: Slot, is_alone: bool) -> str:
    target = slot.specialization.target
    if not (slot.build and slot.is_done):
        return f"{target} {slot.waiting}…"
    if slot.is_skipped and 1 + len(slot.others) < slot.configurations:
        return f"{target} queued…"  # The next configuration is about to be tried.
    if slot.build.status is Status.UNAVAILABLE and builds.order.python is None:
        return f"{target} ? {kernel.dsl.title} is not installed"
    parts = [short_status(slot.build, slot.before, has_room=is_alone)]
    if is_alone and slot.specialization.config:
        parts.append(f"configuration {slot.specialization.config + 1}")
    if any(launch.recording and launch.recording.is_old for launch in slot.specialization.launches):
        parts.append("old recording")
    return " · ".join(parts)


def _choice(slots: list[Slot], chosen: int) -> str:
    failing = sum(bool(slot.build and slot.build.failure) for slot in slots)
    title = f"launch {chosen + 1 if chosen < len(slots) else 1} of {len(slots)}"
    return title + (f", {failing} failing" if failing else "")


def _actions(builds: KernelBuilds, is_alone: bool) -> Iterator[tuple[str, Action]]:
    count, slots = max(slot.configurations for slot in builds.slots), list(builds.every_slot())
    if count > 1 and builds.wants_all:
        waiting = sum(not slot.is_done for slot in slots)
        unusable = len({slot.specialization.config for slot in slots if slot.build and not slot.build.works})
        state = f"{waiting} to build…" if waiting else f"{unusable} unusable" if unusable else "all fit"
        yield f"{count} configurations, {state}" if is_alone else f"report: {state}", Action.SHOW_REPORT
        return
    if count > 1:
        yield f"build all {count}" + (" configurations" if is_alone else ""), Action.BUILD_ALL
    # With one build there is nothing to compare, and the hover on the kernel's name has its figures.
    if (count > 1 or len(slots) > 1) and any(slot.build and slot.build.resources for slot in slots):
        launches = len({slot.specialization.number for slot in slots})
        yield (
            f"report on {launches} launches" if launches > 1 and not choices(builds) else "report",
            Action.SHOW_REPORT,
        )


def _why_unbuilt(document: Document) -> str:
    if document.path is None:
        return "not built: not a file on disk"
    return "not built: untrusted folder" if document.is_untrusted else "not built yet"
