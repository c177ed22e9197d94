"""`# tileglass:` comments: pins above a kernel, and `ignore[rule]` on a line."""

from __future__ import annotations

import io
import re
import tokenize
from dataclasses import dataclass

from tileglass.source.module import Function

_DIRECTIVE = re.compile(r"#\s*tileglass:\s*(.*)")
_IGNORE = re.compile(r"#\s*tileglass:\s*ignore\[([^\]]*)\]")


@dataclass(frozen=True)
class PinComment:
    """`offset` is its line, counted from the `def`."""

    offset: int
    text: str


def pin_comments(function: Function) -> tuple[PinComment, ...]:
    """From the comment lines directly above a function and among its decorators."""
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


def ignored_rules(line: str) -> set[str]:
    if "tileglass" not in line:
        return set()
    try:
        tokens = tokenize.generate_tokens(io.StringIO(line.strip()).readline)
        comment = next((token.string for token in tokens if token.type == tokenize.COMMENT), "")
    except (tokenize.TokenError, SyntaxError):
        return set()
    return {rule.strip() for found in _IGNORE.findall(comment) for rule in found.split(",")}
