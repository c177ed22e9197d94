"""Places in a text, and edits to it."""

from __future__ import annotations

from functools import total_ordering

from tileglass.base.immutable import immutable


@total_ordering
@immutable(slots=True)
class Span:
    """A range of text. Lines count from 1, columns from 0 in code points; the end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int

    def __lt__(self, other: Span) -> bool:
        own = self.line, self.column, self.end_line, self.end_column
        return own < (other.line, other.column, other.end_line, other.end_column)

    def shifted(self, lines: int) -> Span:
        return Span(self.line + lines, self.column, self.end_line + lines, self.end_column)

    def contains(self, line: int, column: int) -> bool:
        return (self.line, self.column) <= (line, column) < (self.end_line, self.end_column)

    def shares_line(self, other: Span) -> bool:
        return self.line <= other.end_line and other.line <= self.end_line

    @property
    def start(self) -> Span:
        return Span(self.line, self.column, self.line, self.column)

    @property
    def end(self) -> Span:
        return Span(self.end_line, self.end_column, self.end_line, self.end_column)

    def to(self, other: Span) -> Span:
        return Span(self.line, self.column, other.end_line, other.end_column)


@immutable
class Edit:
    """The replacement of a span by a text."""

    span: Span
    text: str


@immutable
class Location:
    """A place in the text that a compiler was given, which is a slice and not the user's file."""

    file: str
    line: int
    column: int | None = None
    end_column: int | None = None
