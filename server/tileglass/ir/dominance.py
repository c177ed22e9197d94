"""Puts MLIR's complaints about a value that is used outside its region in plain words."""

from __future__ import annotations

import re
from typing import NamedTuple

_VALUE = r"%[\w.$-]+"
_OP = re.compile(r'(?:%[^=]*=\s*)?"?(\w+\.[\w.]+)')


class Escaped(NamedTuple):
    """Lines count from 1."""

    value: str
    definition: int
    region: str
    header: int


def escaped_value(lines: list[str], line: int, column: int) -> Escaped | None:
    """For a use at a place: the value, if it is made in a region that has closed by then."""
    used = re.match(_VALUE, lines[line - 1][column:])
    if used is None:
        return None
    defines = re.compile(rf"^[^=]*{re.escape(used[0])}(?![\w.$-])[^=]*=|{re.escape(used[0])}\s*[:=]")
    made = next((n for n in range(line - 1, 0, -1) if defines.search(_code(lines[n - 1]))), None)
    if made is None:
        return None
    # A block's argument is declared on the line that opens its region.
    is_argument = _code(lines[made - 1]).rstrip().endswith("{") and not lines[made - 1].lstrip().startswith(
        used[0]
    )
    header = made if is_argument else _opener(lines, made)
    op = _OP.match(lines[header - 1].strip()) if header else None
    return (
        Escaped(used[0], made, op[1], header)
        if op and header and op[1] not in ("func.func", "tt.func")
        else None
    )


def _code(line: str) -> str:
    return line.partition("//")[0]


def _opener(lines: list[str], line: int) -> int | None:
    """The line of the op whose region holds a line. `} else {` leads on to its `if`."""
    depth = 0
    for number in range(line - 1, 0, -1):
        code = _code(lines[number - 1])
        depth += code.count("}") - code.count("{")
        if depth < 0:
            return number
    return None
