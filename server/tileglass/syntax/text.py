"""A file's text, and the one place that turns `ast` positions into spans."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from array import array
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate, compress, count
from operator import ne
from pathlib import Path

from tileglass.base.spans import Edit, Span

Node = ast.expr | ast.stmt | ast.arg | ast.keyword
BOM = "\ufeff"


def read_source(path: Path) -> tuple[str, str]:
    """A Python file's text with its line endings kept, and the encoding to write it back in."""
    data = path.read_bytes()
    encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    return data.decode(encoding), encoding


def _split(string: str) -> list[str]:
    lines = io.StringIO(string, newline="").readlines()
    return lines if lines and not lines[-1].endswith(("\n", "\r")) else [*lines, ""]


class Text:
    """The text of a file, with the means to find places in it and to edit it."""

    def __init__(self, string: str) -> None:
        self.string = string

    @cached_property
    def lines(self) -> list[str]:
        """The lines with their endings. Unlike in `str.splitlines`, a form feed or U+2028 ends no line."""
        return _split(self.string)

    @cached_property
    def _starts(self) -> array[int]:
        """The offset of each line, and of the end. These take a twentieth of the memory of `lines`."""
        return array("I", accumulate(map(len, _split(self.string)), initial=0))

    @property
    def line_count(self) -> int:
        return len(self._starts) - 1

    def whole_lines(self, first: int, last: int) -> str:
        """Some lines with their endings, counted from 1."""
        return self.string[self._starts[first - 1] : self._starts[last]]

    @cached_property
    def newline(self) -> str:
        found = re.search(r"\r\n?|\n", self.string)
        return found.group() if found else "\n"

    def line(self, number: int) -> str:
        """One line without its ending, counted from 1. It is empty past the end of the text."""
        return self.whole_lines(number, number).rstrip("\r\n") if 0 < number < len(self._starts) else ""

    def indent(self, number: int) -> str:
        line = self.line(number)
        return line[: len(line) - len(line.lstrip())]

    def line_span(self, number: int) -> Span:
        return Span(number, len(self.indent(number)), number, len(self.line(number)))

    def offset(self, line: int, column: int) -> int:
        if line > self.line_count:
            return len(self.string)
        return self._starts[line - 1] + min(column, len(self.line(line)))

    def span(self, node: Node) -> Span:
        assert node.end_lineno is not None and node.end_col_offset is not None
        start = self._column(node.lineno, node.col_offset)
        return Span(node.lineno, start, node.end_lineno, self._column(node.end_lineno, node.end_col_offset))

    def _column(self, number: int, utf8_offset: int) -> int:
        if self.string.isascii() or (line := self.line(number)).isascii():
            return utf8_offset
        mark = len(BOM.encode()) if number == 1 and line.startswith(BOM) else 0
        return len(line.encode()[: utf8_offset + mark].decode())

    def between(self, span: Span) -> str:
        return self.string[self.offset(span.line, span.column) : self.offset(span.end_line, span.end_column)]

    def of(self, node: Node) -> str:
        return self.between(self.span(node))

    def after(self, span: Span, token: str) -> Span:
        """The end of the first `token` that follows `span`, comments aside."""
        line, column = span.end_line, span.end_column
        while (found := self.whole_lines(line, line)[column:].partition("#")[0].find(token)) < 0:
            line, column = line + 1, 0
        column += found + len(token)
        return Span(line, column, line, column)

    def edited(self, edits: Iterable[Edit]) -> str:
        """The text after some edits, which must not overlap. Insertions at one place keep their order."""
        pieces, done = [], 0
        for edit in sorted(edits, key=lambda edit: edit.span):
            pieces += [self.string[done : self.offset(edit.span.line, edit.span.column)], edit.text]
            done = self.offset(edit.span.end_line, edit.span.end_column)
        return "".join([*pieces, self.string[done:]])

    def after_edit(self, edit: Edit) -> Text:
        """The text after one edit. Only the lines round that are split again."""
        text, starts, count = Text(self.edited([edit])), self._starts, self.line_count
        growth = len(text.string) - len(self.string)
        # The line above counts, since its `\\r` may come to stand before a `\\n`.
        first, last = max(min(edit.span.line, count) - 2, 0), min(edit.span.end_line, count)
        near = _split(text.string[starts[first] : starts[last] + growth])
        middle = list(accumulate(map(len, near), initial=starts[first]))
        text._starts = starts[:first] + array("I", middle if last == count else middle[:-2])
        if last < count:
            text._starts.fromlist([start + growth for start in starts[last:]])
        return text

    def edits_to(self, other: Text) -> list[Edit]:
        """The edits that make this text into another.

        They replace whole lines, so that an editor's cursor and marks stay put elsewhere.
        """
        end = self.line_span(len(self.lines)).end

        def start_of(index: int) -> Span:
            return Span(index + 1, 0, index + 1, 0) if index < len(self.lines) else end

        blocks = SequenceMatcher(None, self.lines, other.lines).get_opcodes()
        changed = (block[1:] for block in blocks if block[0] != "equal")
        return [Edit(start_of(i).to(start_of(j)), "".join(other.lines[k:m])) for i, j, k, m in changed]


class LineMap:
    """Where the lines of one text are in another."""

    def __init__(self, old: Text, new: Text) -> None:
        self._new = new
        if old.string == new.string:
            self._blocks = [(True, 0, old.line_count, 0, old.line_count)]
            return
        a, b = old.lines, new.lines
        limit = min(len(a), len(b))
        head = next(compress(count(), map(ne, a, b)), limit)
        tail = min(next(compress(count(), map(ne, reversed(a), reversed(b))), limit), limit - head)
        middle = SequenceMatcher(None, a[head : len(a) - tail], b[head : len(b) - tail]).get_opcodes()
        self._blocks = [
            (True, 0, head, 0, head),
            *((tag == "equal", i + head, j + head, k + head, m + head) for tag, i, j, k, m in middle),
            (True, len(a) - tail, len(a), len(b) - tail, len(b)),
        ]

    def shift(self, first: int, last: int) -> int | None:
        """How far a run of lines has moved, or None if any of it has changed."""
        return next(
            (to - start for same, start, end, to, _ in self._blocks if same and start < first <= last <= end),
            None,
        )

    def follow(self, span: Span) -> Span | None:
        """Where a span is now: on the same words, else on the line that replaced them, else None."""
        if (shift := self.shift(span.line, span.end_line)) is not None:
            return span.shifted(shift)
        for _, start, end, to, to_end in self._blocks:
            if start < span.line <= end and to < to_end:
                return self._new.line_span(min(to + span.line - start, to_end))
        return None
