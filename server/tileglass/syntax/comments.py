"""`# tileglass:` comments: pins above a kernel, and `ignore[rule]` on a line."""

from __future__ import annotations

import io
import re
import tokenize

from tileglass.base.immutable import immutable
from tileglass.base.spans import Edit, Span
from tileglass.syntax.module import Function

_DIRECTIVE = re.compile(r"#\s*tileglass:\s*(.*)")
_IGNORE = re.compile(r"#\s*tileglass:\s*ignore\[([^\]]*)\]")


@immutable
class PinComment:
    """The text of one pin, and its line as an `offset` from the function's `def`."""

    offset: int
    text: str


def pin_comments(function: Function) -> tuple[PinComment, ...]:
    """The pins in the comment lines directly above a function and among its decorators."""
    text = function.module.text
    top = function.first_line
    while text.line(top - 1).lstrip().startswith("#"):
        top -= 1
    found = []
    for number in range(top, function.node.lineno):
        line = text.line(number).strip()
        if (directive := _DIRECTIVE.match(line)) and not _IGNORE.match(line):
            found.append(PinComment(number - function.node.lineno, directive[1]))
    return tuple(found)


def pin_above(function: Function, pin: str) -> Edit:
    """The edit that puts a pin above a function and its decorators."""
    text, line = function.module.text, function.first_line
    return Edit(Span(line, 0, line, 0), f"{text.indent(line)}# tileglass: {pin}{text.newline}")


def comment_on(line: str) -> str | None:
    """The comment on a line, which is empty if it has none; None if the line ends inside a string."""
    comment = ""
    try:
        for token in tokenize.generate_tokens(io.StringIO(line.strip()).readline):
            comment = token.string if token.type == tokenize.COMMENT else comment
    except (tokenize.TokenError, SyntaxError) as error:
        # An open bracket is an error too, for a line on its own, but it can take a comment.
        return None if "string" in str(error) else comment
    return comment


def ignored_rules(line: str) -> set[str]:
    """The rules that a line's `ignore[...]` comment names."""
    comment = comment_on(line) if "tileglass" in line else None
    return {rule.strip() for found in _IGNORE.findall(comment or "") for rule in found.split(",")}
