"""Converts between the protocol's positions and ours, in whichever encoding the client chose."""

from __future__ import annotations

from lsprotocol import types

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.syntax.text import Text

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@immutable
class Positions:
    """Converts between our spans in a text and the protocol's ranges, in the editor's encoding."""

    text: Text
    encoding: str

    def range(self, span: Span) -> types.Range:
        return types.Range(
            self.position(span.line, span.column), self.position(span.end_line, span.end_column)
        )

    def position(self, line: int, column: int) -> types.Position:
        codec, unit = _CODECS[self.encoding]
        return types.Position(
            line - 1, len(self.text.line(line)[:column].encode(codec, "surrogatepass")) // unit
        )

    def place(self, position: types.Position) -> tuple[int, int]:
        codec, unit = _CODECS[self.encoding]
        before = self.text.line(position.line + 1).encode(codec, "replace")[: position.character * unit]
        return position.line + 1, len(before.decode(codec, "ignore"))

    def span(self, given: types.Range) -> Span:
        return Span(*self.place(given.start), *self.place(given.end))
