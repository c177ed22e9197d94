"""One stage of IR as lines without location clutter, each with the places that it came from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from tileglass.base.immutable import immutable
from tileglass.base.spans import Location

Places = tuple[Location, ...]
"""A chain of calls, innermost first: a line of an inlined helper, then the call to it."""


@immutable
class Line:
    """One printed line, and the places that it came from."""

    text: str
    places: Places = ()


@dataclass
class Op:
    """An operation or instruction, which spans `lines[first : last + 1]`."""

    name: str
    first: int
    last: int
    places: Places = ()
    children: list[Op] = field(default_factory=list)


@immutable
class Listing:
    """A stage's lines, and the outline of the ops that they make up."""

    lines: list[Line]
    ops: list[Op]

    def walk(self, ops: list[Op] | None = None) -> Iterator[Op]:
        """Some ops, by default all, each followed by those inside it."""
        if ops is None:
            ops = self.ops
        for op in ops:
            yield op
            yield from self.walk(op.children)

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)
