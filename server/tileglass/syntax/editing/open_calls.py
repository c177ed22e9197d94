"""Finds the call that a cursor is in from tokens alone, since a line that is being typed does not parse."""

from __future__ import annotations

import ast
import contextlib
import keyword
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tileglass.base.immutable import immutable
from tileglass.base.spans import Edit, Span
from tileglass.syntax import ast_utils
from tileglass.syntax.text import Text

_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)


class _Token(NamedTuple):
    string: str
    span: Span


@immutable
class TypedArgument:
    """One argument as far as it has been typed. `span` is None if nothing has been."""

    span: Span | None
    keyword: str | None
    is_starred: bool


@immutable
class OpenCall:
    """The innermost call around a cursor."""

    callee: ast.expr
    arguments: tuple[TypedArgument, ...]
    active: int
    """The index of the argument that the cursor is in."""
    may_start_keyword: bool
    """Whether the cursor is at the start of that argument, or in its first word."""
    statement: Span
    """The statement around the call, as far as it seems to go."""

    def callee_on(self, line: int) -> ast.expr:
        """The callee, placed on a line of the parsed file in which its names are to be looked up."""
        for node in ast_utils.walk(self.callee):
            if isinstance(node, ast.expr):
                node.lineno = node.end_lineno = line
        return self.callee


@dataclass
class _Bracket:
    """An open bracket, by the index of its token, with the indices of the commas directly in it."""

    index: int
    commas: list[int] = field(default_factory=list)
    lambdas: int = 0
    """The lambdas whose parameters are being listed, in which a comma ends no argument."""


def call_at(text: Text, line: int, column: int) -> OpenCall | None:
    """The call whose parentheses a position is in, or None if it is in none, or in a comment or a string."""
    tokens = _statement_around(text, line, column)
    before = [token for token in tokens if (token.span.line, token.span.column) < (line, column)]
    if not before or _is_in_prose(text, before[-1], line, column):
        return None
    open_at_cursor = _open_brackets(before)
    for bracket in reversed(open_at_cursor):
        if tokens[bracket.index].string == "(" and (callee := _callee(text, tokens, bracket.index)):
            active = len(bracket.commas)
            typed = before[max([bracket.index, *bracket.commas]) + 1 :]
            is_in_word = (
                len(typed) == 1 and typed[0].string.isidentifier() and typed[0].span.end_column >= column
            )
            statement = tokens[0].span.to(tokens[-1].span)
            return OpenCall(
                callee, tuple(_arguments(tokens, bracket.index)), active, not typed or is_in_word, statement
            )
    return None


def without_statement(text: Text, statement: Span) -> Text:
    """A text with `pass` in the place of a statement, and all else on the same lines."""
    return Text(text.edited([Edit(statement, "pass" + text.newline * (statement.end_line - statement.line))]))


def _tokens(text: Text, first: int) -> Iterator[_Token]:
    """The tokens from a line on, up to the first thing that is none."""
    # Inside a bracket the tokenizer pays no heed to indentation, and so can start anywhere.
    lines = iter(["(\n", *(text.line(number) + "\n" for number in range(first, text.line_count + 1))])
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(lambda: next(lines, "")):
            if token.start[0] > 1 and token.type not in _LAYOUT and token.string.strip():
                yield _Token(token.string, Span(*token.start, *token.end).shifted(first - 2))


def _statement_around(text: Text, line: int, column: int) -> list[_Token]:
    """The tokens of the statement at a position. An unclosed one ends where the indentation says."""
    starts = (n for n in range(line, 0, -1) if text.line(n).lstrip().startswith(("def ", "class ")))
    tokens: list[_Token] = []
    depth = 0
    for token in _tokens(text, next(starts, 1)):
        is_after = (token.span.line, token.span.column) >= (line, column)
        if tokens and token.span.line > tokens[-1].span.end_line:
            is_outdented = token.span.column <= tokens[0].span.column and token.string not in _CLOSERS
            is_continued = text.line(tokens[-1].span.end_line).endswith("\\")
            if not is_continued and (depth <= 0 or is_outdented):
                if is_after:
                    break
                tokens, depth = [], 0
        tokens.append(token)
        depth += (token.string in _OPENERS) - (token.string in _CLOSERS)
    return tokens


def _is_in_prose(text: Text, last: _Token, line: int, column: int) -> bool:
    if last.span.contains(line, column):
        return last.string.endswith(("'", '"'))
    gap = text.line(line)[last.span.end_column if last.span.end_line == line else 0 : column]
    return any(sign in gap for sign in "#'\"")


def _open_brackets(tokens: list[_Token], start: int = 0) -> list[_Bracket]:
    """The brackets that are open after some tokens. From a `start` on, it stops where that one closes."""
    stack: list[_Bracket] = []
    for index, (string, _) in enumerate(tokens[start:], start):
        if string in _OPENERS:
            stack.append(_Bracket(index))
        elif string in _CLOSERS and start and len(stack) == 1:
            stack[0].commas.append(index)
            return stack
        elif string in _CLOSERS:
            del stack[-1:]
        elif stack and string == "lambda":
            stack[-1].lambdas += 1
        elif stack and string == ":" and stack[-1].lambdas:
            stack[-1].lambdas -= 1
        elif stack and string == "," and not stack[-1].lambdas:
            stack[-1].commas.append(index)
    if start:
        stack[0].commas.append(len(tokens))
    return stack


def _arguments(tokens: list[_Token], opener: int) -> Iterator[TypedArgument]:
    ends = _open_brackets(tokens, opener)[0].commas
    for start, end in zip([opener, *ends], ends, strict=False):
        own = tokens[start + 1 : end]
        is_named = len(own) > 1 and own[1].string == "="
        span = own[0].span.to(own[-1].span) if own else None
        yield TypedArgument(
            span, own[0].string if is_named else None, bool(own) and own[0].string in ("*", "**")
        )


def _callee(text: Text, tokens: list[_Token], opener: int) -> ast.expr | None:
    """The expression that ends before a parenthesis, such as `ops.scale[grid]`."""
    start, depth = opener, 0
    for index in range(opener - 1, -1, -1):
        string, following = tokens[index].string, tokens[index + 1].string
        is_name = string.isidentifier() and not keyword.iskeyword(string)
        if not (depth or string == "." or ((is_name or string in _CLOSERS) and following in (".", "(", "["))):
            break
        depth += (string in _CLOSERS) - (string in _OPENERS)
        start = index
    if start == opener:
        return None
    try:
        return ast.parse(
            f"({text.between(tokens[start].span.to(tokens[opener - 1].span))})", mode="eval"
        ).body
    except (SyntaxError, ValueError, RecursionError):
        return None
