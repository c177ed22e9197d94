"""The stand-in for a statement that does not parse, which has only its words to go by."""

from __future__ import annotations

import ast
import keyword
import re
from typing import Any

from tileglass.syntax import ast_utils
from tileglass.syntax.text import Text
from tileglass.syntax.words import code_words

_DEFINITION = re.compile(r"@|(?:async[ \t]+)?(?:def|class)\b")
_AT_MARGIN = re.compile(r"(?<![^\r\n])\w[^\r\n]*")
_GLOBAL = re.compile(r"\bglobal\b([\w, \t]*+)")
_BINDING = re.compile(
    rf"""\b(?:def|class|type|as)[ \t]++(\w+)
      | \bimport\b([ \t]*+\([^)]*+|.*)
      | \bfor\b([\w, \t()]*+)
      | ^[ \t(]*+([\w, \t]++)(?:[.\[:)][^=\r\n]*+)?[-+*/|&]?=(?!=)
      | ^[ \t]*+(\w++)(?:[.\[][^(\r\n]*)?\.(?:{"|".join(sorted(ast_utils.MUTATING))})\b""",
    re.MULTILINE | re.VERBOSE,
)
_DOTTED_NAME = re.compile(r"[^\W\d]\w*+(?:\.[^\W\d]\w*+){0,8}")
_QUOTED_WORD = re.compile(r"""["'](\w++)["']""")
_LOAD = ast.Load()

_Place = dict[str, Any]


class Unreadable(ast.With):
    """A statement that does not parse, in the form `with (what it mentions) as (what it may bind): pass`.

    So those names have unknown values, and whoever looks for the uses of a name finds one of an unknown kind.
    """


def unreadable(source: str, line: int) -> Unreadable:
    """The stand-in for the source of a statement that starts on a line."""
    at: _Place = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    mentions: list[ast.expr] = [ast.Constant(each, **at) for each in (source, *_QUOTED_WORD.findall(source))]
    mentions += [_dotted_name(each, at) for each in dict.fromkeys(_DOTTED_NAME.findall(source))]
    targets: list[ast.expr] = [ast.Name(name, ast.Store(), **at) for name in sorted(_may_bind(source))]
    item = ast.withitem(ast.Tuple(mentions, _LOAD, **at), ast.Tuple(targets, ast.Store(), **at))
    statement = Unreadable([item], [ast.Pass(**at)], **at)
    statement.end_lineno = line + Text(source.rstrip()).line_count - 1
    return statement


def _may_bind(source: str) -> set[str]:
    """The globals that a statement may bind or mutate."""
    declared = _GLOBAL.findall(source)
    if _DEFINITION.match(source):
        # Its body binds only locals, but a string that is left open may take in the statements below it.
        source = "\n".join(_AT_MARGIN.findall(source))
    bound = (" ".join(found) for found in _BINDING.findall(source))
    return set(code_words(" ".join([*declared, *bound]))).difference(keyword.kwlist)


def _dotted_name(spelt: str, at: _Place) -> ast.expr:
    first, *attributes = spelt.split(".")
    node: ast.expr = ast.Name(first, _LOAD, **at)
    for attribute in attributes:
        node = ast.Attribute(node, attribute, _LOAD, **at)
    return node
