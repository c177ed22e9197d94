"""Parses a file one top-level statement at a time.

After an edit only the statements that changed or moved are parsed again, and a statement that does not parse
costs only itself. The result depends on the text alone, and never on the versions that came before it.
"""

from __future__ import annotations

import ast
import contextlib
import re
import sys
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from tileglass.base.immutable import immutable
from tileglass.syntax import ast_utils, limits
from tileglass.syntax.embedded import with_embedded_code
from tileglass.syntax.limits import Unparsable
from tileglass.syntax.scopes import Binding, BoundNames
from tileglass.syntax.text import Text
from tileglass.syntax.unreadable import unreadable
from tileglass.syntax.words import code_words, offsets_of

_MOST_UNREADABLE = 100
_MOST_PARSED_ALONE = 4
"""How many changed statements are parsed one by one. Each costs time for every line above it."""

_BLANKS = r"(?:[ \t\f]*+(?:\#[^\r\n]*+)?(?:\r\n?|\n|\Z))*+"
_STRING = r"""
    "{3}(?:[^"\\]++|\\.|"(?!""))*+"{3} | '{3}(?:[^'\\]++|\\.|'(?!''))*+'{3}
  | "(?:[^"\\\r\n]++|\\\r\n|\\.)*+"? | '(?:[^'\\\r\n]++|\\\r\n|\\.)*+'?"""
_LINE = rf"""(?:[^"'\#\\\r\n]++ | \#[^\r\n]*+ | \\\r\n | \\.? | {_STRING})*+ (?:\r\n?|\n|\Z)"""
_GOES_ON = rf"{_BLANKS}(?=[ \t)\]}}]|(?:else|elif|except|finally)\b)"
_LINES = rf"{_LINE}(?:{_GOES_ON}{_LINE})*+"
_DEFINES = r"(?=@|(?:async|def|class)\b)"

_FLAGS = re.VERBOSE | re.DOTALL
_STATEMENT = re.compile(rf"{_BLANKS}(?:(?=@){_LINES}{_BLANKS}{_DEFINES})*+{_LINES}", _FLAGS)
"""A statement as its indentation shows it. Brackets are not counted, since a half-typed one is not closed."""
_CONTINUATION = re.compile(_GOES_ON, _FLAGS)
_DEFINITION = re.compile(_BLANKS + _DEFINES, _FLAGS)
_DEFINING_LINE = re.compile(r"(?<![^\r\n])(?:async|def|class)\b")
_LEADING_BLANKS = re.compile(_BLANKS, _FLAGS)
_INDENTED_LINE = re.compile(r"[\r\n][ \t]|\A\S+(?:\t|  )")
_BRACKET = re.compile(rf"\#[^\r\n]*+ | {_STRING} | (?P<opens>[(\[{{]) | (?P<closes>[)\]}}])", _FLAGS)


@immutable(eq=False)
class Segment:
    """The whole lines of one top-level statement, with the comments and blank lines above it.

    It has several `statements` if semicolons join them. With an `error`, it has one that is `Unreadable`.
    """

    source: str
    line: int
    statements: list[ast.stmt]
    error: Unparsable | None = None

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        return BoundNames(self.statements).bindings

    @cached_property
    def touched(self) -> set[str]:
        """The globals that it binds or mutates."""
        return BoundNames(self.statements).touched

    def bound_in(self, function: ast.FunctionDef) -> BoundNames:
        """The names of one of its functions, which are the same in each version that has this segment."""
        return self._bound.get(function) or self._bound.setdefault(function, BoundNames(function.body))

    @cached_property
    def _bound(self) -> dict[ast.FunctionDef, BoundNames]:
        return {}

    @cached_property
    def words(self) -> frozenset[str]:
        return code_words(self.source)

    @cached_property
    def definitions(self) -> dict[ast.stmt | None, list[ast.stmt]]:
        """The definitions directly inside each definition. Those of the top level stand under None."""
        found: dict[ast.stmt | None, list[ast.stmt]] = {}
        pending: list[tuple[ast.stmt | None, list[ast.stmt]]] = [(None, self.statements)]
        for outer, body in pending:
            inner = [each for each in ast_utils.statements(body) if isinstance(each, ast_utils.Definition)]
            found[outer] = [*inner]
            pending += [(each, each.body) for each in inner]
        return found

    def lines_with(self, text: str) -> Iterator[int]:
        """The line of each place at which a text occurs."""
        return self._lines_at(found.start() for found in re.finditer(re.escape(text), self.source))

    def lines_naming(self, word: str) -> Iterator[int]:
        """The line of each place at which a whole word occurs."""
        return self._lines_at(offsets_of(word, self.source))

    def _lines_at(self, offsets: Iterable[int]) -> Iterator[int]:
        line = self.line
        for start, end in pairwise((0, *offsets)):
            line += _line_count(self.source[start:end])
            yield line

    @cached_property
    def line_count(self) -> int:
        return _line_count(self.source)


class _Cut(NamedTuple):
    """A segment whose extent is settled. `twin` is a parsed one with the same source, at any line."""

    source: str
    line: int
    twin: Segment | None = None
    error: Unparsable | None = None


def parse_segments(code: str, earlier: Sequence[Segment] = ()) -> list[Segment]:
    """The segments of some code, with those of an `earlier` version that have neither changed nor moved.

    Raises `Unparsable` for code that is past a limit, or of which too much does not parse.
    """
    if not earlier:
        with contextlib.suppress(SyntaxError):
            return _parse_whole(code)
    segments: list[Segment] = []
    for needs_parsing, cuts in groupby(_rejoined(_cuts(code, earlier)), _needs_parsing):
        if needs_parsing:
            segments += _parse_together(list(cuts))
        else:
            segments += [cut.twin or _stand_in(cut) for cut in cuts]
    return segments


def _needs_parsing(cut: _Cut) -> bool:
    return cut.error is None and not (cut.twin and cut.twin.line == cut.line)


def _parse_whole(code: str) -> list[Segment]:
    body, lines = _parse(code), Text(code).lines
    limits.check_depth(body)
    segments: list[Segment] = []
    start, statements = 1, list[ast.stmt]()
    for statement, following in zip(body, [*body[1:], None], strict=False):
        statements.append(statement)
        end = ast_utils.last_line(statement)
        if not (following and following.lineno == end) and not lines[end - 1].rstrip().endswith("\\"):
            segments.append(Segment("".join(lines[start - 1 : end]), start, statements))
            start, statements = end + 1, []
    if rest := "".join(lines[start - 1 :]):
        segments.append(Segment(rest, start, statements))
    return segments


def _cuts(code: str, earlier: Sequence[Segment]) -> Iterator[_Cut]:
    twins = {segment.source: segment for segment in earlier if segment.error is None}
    expected = _expected_at(earlier, len(code))
    offset, line, errors, tried = 0, 1, [], 0
    while offset < len(code):
        twin = expected.get(offset)
        if twin and _stands_at(twin, code, offset):
            cut = _Cut(twin.source, line, twin)
        else:
            source = code[offset : _end_by_indentation(code, offset)]
            twin = twins.get(source)
            tried += twin is None
            cut = _Cut(source, line, twin) if twin else _new_cut(code, offset, source, line, tried)
        if cut.error:
            errors.append(cut.error)
            if len(errors) > _MOST_UNREADABLE:
                raise errors[0]
        yield cut
        offset += len(cut.source)
        line += cut.twin.line_count if cut.twin else _line_count(cut.source)


def _new_cut(code: str, offset: int, source: str, line: int, tried: int) -> _Cut:
    """A statement that no earlier version has. `tried` counts those so far, itself included."""
    if tried <= _MOST_PARSED_ALONE and (cut := _in_place(source, line)):
        return cut
    return _tried(code, offset, source, line)


def _rejoined(cuts: Iterable[_Cut]) -> list[_Cut]:
    """Makes a definition unreadable too if a slip at the margin may have cut off the rest of its body."""
    joined: list[_Cut] = []
    for cut in cuts:
        if cut.error and joined and _DEFINITION.match(joined[-1].source) and _may_continue_body(cut.source):
            above = joined.pop()
            cut = _Cut(above.source + cut.source, above.line, error=above.error or cut.error)
        joined.append(cut)
    return joined


def _may_continue_body(source: str) -> bool:
    """Whether a statement that does not parse is no definition, and is not set off from the one above."""
    if _DEFINITION.match(source):
        return False
    gap = _line_count(_blanks_above(source))
    return gap == 0 or (gap == 1 and _INDENTED_LINE.search(source.strip()) is not None)


def _expected_at(earlier: Sequence[Segment], length: int) -> dict[int, Segment]:
    """The offsets at which the earlier segments are now, if one edit was made after them or before them."""
    growth = length - sum(len(segment.source) for segment in earlier)
    expected, offset = {}, 0
    for segment in earlier:
        if segment.error is None and segment.statements:
            expected[offset] = expected[offset + growth] = segment
        offset += len(segment.source)
    return expected


def _stands_at(segment: Segment, code: str, offset: int) -> bool:
    end = offset + len(segment.source)
    is_there = code.startswith(segment.source, offset) and segment.source.endswith("\n")
    return is_there and not _CONTINUATION.match(code, end)


def _end_by_indentation(code: str, offset: int) -> int:
    statement = _STATEMENT.match(code, offset)
    assert statement
    return statement.end()


def _in_place(source: str, line: int) -> _Cut | None:
    """A statement parsed for good, at its line; None if it fails."""
    try:
        return _Cut(source, line, next(_parse_together([_Cut(source, line)])))
    except SyntaxError:
        return None


def _tried(code: str, offset: int, source: str, line: int) -> _Cut:
    """Tries a statement with the parser. If it fails, it may go on in brackets with lines at the margin."""
    source = _with_definition(code, offset, source)
    if _parses(source):
        return _Cut(source, line)
    end, depth = offset + len(source), _depth(source)
    while depth > 0 and end < len(code) and not _DEFINITION.match(code, end):
        start, end = end, _end_by_indentation(code, end)
        depth += _depth(code[start:end])
    if depth == 0 and end > offset + len(source) and _parses(code[offset:end]):
        return _Cut(code[offset:end], line)
    return _Cut(source, line, error=_error_in(source, line))


def _with_definition(code: str, offset: int, source: str) -> str:
    """A statement, carried on to its definition if it is a decorator that a line at the margin cut short."""
    if not _DEFINITION.match(source):
        return source
    start, end = offset, offset + len(source)
    while not _DEFINING_LINE.search(code, start, end):
        if end == len(code):
            return source
        start, end = end, _end_by_indentation(code, end)
    return code[offset:end]


def _depth(source: str) -> int:
    """How many more brackets some code opens than it closes."""
    kinds = [token.lastgroup for token in _BRACKET.finditer(source)]
    return kinds.count("opens") - kinds.count("closes")


def _parses(source: str) -> bool:
    try:
        _parse(source)
    except SyntaxError:
        return False
    return True


def _error_in(source: str, line: int) -> Unparsable:
    """The parser's complaint about a statement that is known to fail, in the lines of its file."""
    try:
        _parse(source, line)
    except SyntaxError as error:
        at, python = error.lineno or line + _line_count(_blanks_above(source)), sys.version_info
        return Unparsable(f"line {at}: {error.msg} (read as Python {python.major}.{python.minor})", at)
    raise AssertionError("it parses")


def _parse_together(cuts: list[_Cut]) -> Iterator[Segment]:
    body = deque(_parse("".join(cut.source for cut in cuts), cuts[0].line))
    for cut, end in zip(cuts, [*(cut.line for cut in cuts[1:]), sys.maxsize], strict=True):
        statements = []
        while body and body[0].lineno < end:
            statements.append(body.popleft())
        if cut.twin is None:
            limits.check_depth(statements)
        yield Segment(cut.source, cut.line, statements)


def _stand_in(cut: _Cut) -> Segment:
    blanks = _blanks_above(cut.source)
    statement = unreadable(cut.source[len(blanks) :], cut.line + _line_count(blanks))
    return Segment(cut.source, cut.line, [statement], cut.error)


def _parse(source: str, line: int = 1) -> list[ast.stmt]:
    """The statements of some code that starts on a line. Raises `SyntaxError` or `PastLimit`."""
    # The parser skips blank lines far faster than Python could renumber the nodes.
    text = Text("\n" * (line - 1) + source)
    try:
        with warnings.catch_warnings(action="ignore"):
            return [with_embedded_code(statement, text) for statement in ast.parse(text.string).body]
    except ValueError as error:
        raise SyntaxError(str(error)) from error
    except (RecursionError, MemoryError) as error:
        raise limits.too_deep() from error


def _blanks_above(source: str) -> str:
    blanks = _LEADING_BLANKS.match(source)
    return blanks[0] if blanks else ""


def _line_count(source: str) -> int:
    if "\r" not in source:
        return source.count("\n")
    return source.count("\n") + source.count("\r") - source.count("\r\n")
