"""Edits to the arguments of a call, and to the elements of a list."""

from __future__ import annotations

import ast
import re

from tileglass.base.spans import Edit, Span
from tileglass.syntax.text import Text


def _items(text: Text, container: ast.Call | ast.List) -> dict[ast.AST, Span]:
    """A call's arguments or a list's elements in order, with the parentheses that their nodes leave out."""
    whole = text.span(container)
    items: list[ast.expr | ast.keyword]
    if isinstance(container, ast.List):
        items, opened = [*container.elts], text.after(whole.start, "[")
    else:
        items, opened = [*container.args, *container.keywords], text.after(text.span(container.func), "(")
    closing = Span(whole.end_line, whole.end_column - 1, whole.end_line, whole.end_column - 1)
    spans: dict[ast.AST, Span] = {}
    for item in sorted(items, key=text.span):
        span = text.span(item)
        # Up to the comma there are only parentheses and comments.
        gap = re.sub("#.*", "", text.between(span.end.to(closing))).partition(",")[0]
        if depth := gap.count(")"):
            first = text.after(opened, "(")
            for _ in range(depth):
                span = span.to(text.after(span, ")"))
            span = Span(first.line, first.column - 1, span.end_line, span.end_column)
        spans[item], opened = span, span.end
    return spans


def keyword_name(text: Text, keyword: ast.keyword) -> Span:
    """The span of the `name` in `name=value`."""
    start = text.span(keyword)
    return Span(start.line, start.column, start.line, start.column + len(keyword.arg or ""))


def without_argument(text: Text, call: ast.Call | ast.List, argument: ast.expr | ast.keyword) -> Edit:
    """The edit that takes an argument out of a call or a list, with its comma."""
    items = _items(text, call)
    spans, own = list(items.values()), items[argument]
    position = spans.index(own)
    if position + 1 < len(spans):
        return Edit(own.to(spans[position + 1].start), "")
    return Edit(spans[position - 1].end.to(own) if position else own, "")


def with_argument(text: Text, call: ast.Call | ast.List, position: int | None, argument: str) -> Edit:
    """The edit that puts an argument at a position, or last. It gets its own line if its neighbour has."""
    spans = list(_items(text, call).values())
    if not spans:
        end = text.span(call).end
        return Edit(Span(end.line, end.column - 1, end.line, end.column - 1), argument)
    goes_last = position is None or position >= len(spans)
    neighbour = spans[-1] if goes_last else spans[position or 0]
    indent = text.indent(neighbour.line)
    is_alone = neighbour.column == len(indent) and sum(s.line == neighbour.line for s in spans) == 1
    comma = f",{text.newline}{indent}" if is_alone else ", "
    return Edit(neighbour.end, comma + argument) if goes_last else Edit(neighbour.start, argument + comma)


def with_string(text: Text, literal: ast.expr, value: str) -> Edit:
    """The edit that gives a string literal another value, in the same quotes."""
    quote = "'" if text.of(literal).endswith("'") else '"'
    return Edit(text.span(literal), quote + value + quote)
