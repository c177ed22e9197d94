"""Puts what builds found on the user's lines, and merges it with the source lane's findings."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tileglass.core import Build, Finding, Related, Severity, Span, Status
from tileglass.dsls.dsl import Plan
from tileglass.source.anchors import Anchors
from tileglass.source.module import Function
from tileglass.workspace.status import byte_size


def build_findings(
    kernel: Function, plan: Plan, anchors: Anchors, builds: Iterable[Build], source: list[Finding]
) -> list[Finding]:
    """Leaves out what `source`, the source lane's findings for the file, already says."""
    found = [finding.shifted(kernel.node.lineno) for finding in plan.findings]
    for build in builds:
        if build.failure:
            finding = _failure(kernel, anchors, build)
            if not _is_known(finding, build, anchors, source):
                found.append(finding)
        elif build.resources and not build.resources.fits:
            is_certain = not build.specialization.guessed and not plan.is_tuned
            target = build.specialization.target
            needed, limit = byte_size(build.resources.shared_bytes), byte_size(build.resources.shared_limit)
            outcome = "its launch will fail" if is_certain else "this configuration cannot be launched"
            message = (
                f"`{kernel.name}` needs {needed} of shared memory and {target} has {limit}, so {outcome}"
            )
            severity = Severity.ERROR if is_certain else Severity.INFO
            found.append(Finding("out-of-shared-memory", severity, kernel.name_span, message))
    return found


def merged(source: list[Finding], built: Iterable[Finding]) -> list[Finding]:
    """One finding for a fault that several targets or kernels run into."""
    distinct: dict[tuple[str, Span, str], Finding] = {}
    for finding in built:
        distinct.setdefault((finding.code, finding.span, finding.message), finding)
    return [*source, *distinct.values()]


def _failure(kernel: Function, anchors: Anchors, build: Build) -> Finding:
    assert build.failure
    frames = [anchor for location in build.failure.frames if (anchor := anchors.find(location))]
    here = next((frame for frame in reversed(frames) if frame.function.module is kernel.module), None)
    related = tuple(
        Related(
            frame.span,
            f"it fails here, in `{frame.function.name}`" if frame is frames[-1] else "through this call",
            None if frame.function.module is kernel.module else frame.function.module.path,
        )
        for frame in frames
        if frame is not here
    )
    message = re.sub(r"\s*\n\s*", " ", build.reason or "").strip()
    span = here.span if here else kernel.name_span
    match build.status:
        case Status.CRASHED:
            return Finding(
                "compiler-crash", Severity.INFO if build.doubt else Severity.ERROR, span, message, related
            )
        case Status.TIMEOUT:
            return Finding("build-timeout", Severity.INFO, kernel.name_span, message)
        case Status.UNDETERMINED:
            return Finding("build-undetermined", Severity.HINT, span, message, related)
    return Finding("compile-error", Severity.ERROR, span, message, related)


def _is_known(finding: Finding, build: Build, anchors: Anchors, source: list[Finding]) -> bool:
    assert build.failure
    for known in source:
        function = anchors.home.function_at(known.span.line)
        if function is None or not anchors.covers(function):
            continue
        # A write that is not carried makes IR that fails later, at some other line or at none.
        is_aftermath = not build.failure.in_front_end and build.status is not Status.TIMEOUT
        places = (known.span, *(related.span for related in known.related if related.path is None))
        if known.severity is Severity.ERROR and (is_aftermath or any(map(finding.span.shares_line, places))):
            return True
    return False
