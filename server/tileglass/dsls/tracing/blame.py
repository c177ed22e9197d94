"""Tells a traced kernel's faults from those of our slice and our guesses."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tileglass.dsls.plan import Blame
from tileglass.launches.launch import Specialization
from tileglass.launches.results import Build
from tileglass.project.slicing.anchors import Anchors
from tileglass.project.slicing.slices import Slice
from tileglass.syntax import ast_utils


def blame_trace(build: Build, sliced: Slice, retries: Sequence[Specialization], pin: str) -> Blame:
    """Judges a failed build. Tracing runs any Python, so no guess can be ruled out as the cause."""
    assert build.failure
    message, anchors = build.failure.message, Anchors(sliced, sliced.sources[0])
    names = set(re.findall(r"\w+", message))
    for anchor in filter(None, map(anchors.find, build.failure.frames[-1:])):
        on_line = (
            n for n in ast_utils.walk(anchor.statement) if getattr(n, "lineno", 0) == anchor.node.lineno
        )
        names.update(getattr(node, "id", None) or getattr(node, "attr", "") for node in on_line)
    unresolved = {**build.unresolved, **sliced.unresolved}
    if missing := sorted(names & unresolved.keys()):
        return Blame.of_missing(missing[0], unresolved[missing[0]])
    if sliced.is_cause_of(message):
        return Blame("something that it imports could not be worked out")
    if guessed := build.specialization.guessed:
        return Blame.of_guesses(guessed, pin, retries)
    if build.specialization.depends_on_machine:
        return Blame(f"its launch is conditional, and may not happen on {build.specialization.target}")
    return Blame()
