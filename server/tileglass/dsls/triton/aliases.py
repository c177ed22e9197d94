"""The names that Triton 3.5 and newer fail to carry through a loop.

To find what a loop carries, they compile its body once on trial, and keep the names whose IR value
has changed. In that pass, a copy of a name that began with the very same value changes nothing.
"""

from __future__ import annotations

from tileglass.core import Edit, Fix
from tileglass.flow.analysis import Flow
from tileglass.flow.graph import Merge, Region, Source, Write, arm_of
from tileglass.flow.values import Stage
from tileglass.source.rewrite import inserted_before


def uncarried(loop: Region) -> dict[str, str]:
    """Each with the name whose changing value it copies."""
    repeats = [merge for merge in loop.merges if merge.repeat and len(merge.inputs) == 2]
    trial = _Trial(loop)
    still = [
        m for m in repeats if trial.identity(m.inputs[1]) is trial.identity(m) and m.value.stage is Stage.RUN
    ]
    copied = {merge.name: _copied(loop, merge) for merge in still}
    changing, found = {merge.name for merge in repeats} - copied.keys(), dict[str, str]()
    while new := {name: min(others & changing) for name, others in copied.items() if others & changing}:
        found |= new
        changing = set(new)
        copied = {name: others for name, others in copied.items() if name not in new}
    return found


class _Trial:
    def __init__(self, loop: Region) -> None:
        self._loop = loop
        self._known: dict[Merge, Source | None] = {}

    def identity(self, source: Source | None) -> Source | None:
        """What made the IR value that a source has in the trial pass."""
        while isinstance(source, Write) and source.copies and source.copies.value.stage is Stage.RUN:
            source = source.copies
        if not isinstance(source, Merge):
            return source
        if source.region is self._loop and source.repeat:
            return self.identity(source.inputs[0])
        if source.region.kind != "if" or not self._loop.holds(source.region.parent):
            return source
        if source not in self._known:
            first, *others = map(self.identity, source.inputs)
            self._known[source] = first if all(other is first for other in others) else source
        return self._known[source]


def _copied(loop: Region, repeat: Merge) -> set[str]:
    found, seen, pending = set(), set(), [repeat.inputs[1]]
    while pending:
        source = pending.pop()
        if source is None or source in seen or not loop.holds(arm_of(source)):
            continue
        seen.add(source)
        if isinstance(source, Write):
            pending.append(source.copies)
        elif source.region is loop:
            found.add(source.name)
        else:
            pending += source.inputs
    return found - {repeat.name}


def own_value_fix(flow: Flow, loop: Region, name: str, other: str) -> Fix | None:
    def distinct(source: Source, spelling: str) -> str:
        return f"{spelling} & {spelling}" if source.value.type == "i1" else f"{spelling} + 0"

    for source in (loop.entry.get(name), loop.entry.get(other)):
        if isinstance(source, Write) and source.copies and source.expression:
            edit = Edit(flow.text.span(source.expression), distinct(source, source.copies.name))
            return Fix(f"Give `{source.name}` a value of its own", (edit,), safe=True)
    before = loop.entry.get(name)
    edits = inserted_before(flow.text, loop.node, f"{name} = {distinct(before, name)}") if before else ()
    return Fix(f"Give `{name}` a value of its own", edits, safe=True) if edits else None
