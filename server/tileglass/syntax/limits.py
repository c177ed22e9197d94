"""How large and how deep an input may be. Real packages reach 0.3 MB and 24 levels."""

from __future__ import annotations

import ast
import sys

from tileglass.base.errors import UserError
from tileglass.syntax import ast_utils
from tileglass.syntax.text import Text

MOST_SOURCE_CHARACTERS = 4_000_000
MOST_IR_CHARACTERS = 64_000_000
MOST_LEVELS = 200
_FRAMES_FOR_A_LEVEL = 25
_LEVELS = (ast.stmt, ast.expr)
_PLACED = (*_LEVELS, ast.arg, ast.keyword)

# The analyses recurse over the syntax.
sys.setrecursionlimit(max(sys.getrecursionlimit(), MOST_LEVELS * _FRAMES_FOR_A_LEVEL))


class Unparsable(UserError):
    """A text that gives no syntax tree, with the line at which parsing stopped."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


class PastLimit(Unparsable):
    """A text that is too large or too deeply nested to be checked."""


def check_size(text: Text, most: int) -> None:
    """Raises `PastLimit` if a text has more than `most` characters."""
    if len(text.string) > most:
        raise PastLimit(f"it has {len(text.string):,} characters, and the limit is {most:,}")


def too_deep(line: int | None = None) -> PastLimit:
    """The error for syntax that is nested too deeply."""
    subject = f"line {line}" if line else "its syntax"
    return PastLimit(
        f"{subject} is nested more than {MOST_LEVELS} levels deep, which is the limit", line or 1
    )


def check_depth(body: list[ast.stmt]) -> None:
    """Raises `PastLimit` if some statements are nested too deeply."""
    pending: list[tuple[ast.AST, int, int]] = [(each, 1, each.lineno) for each in body]
    while pending:
        node, depth, line = pending.pop()
        if depth > MOST_LEVELS:
            raise too_deep(line)
        for child in ast_utils.children(node):
            if not isinstance(child, _PLACED):
                pending.append((child, depth, line))
            # A level takes at least a character, which spares nearly every line the walk.
            elif child.lineno != child.end_lineno or depth + (child.end_col_offset or 0) >= MOST_LEVELS:
                pending.append((child, depth + isinstance(child, _LEVELS), child.lineno))
