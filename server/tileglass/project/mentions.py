"""Which top-level statements of a file a function's builds may depend on."""

from __future__ import annotations

import ast
from collections.abc import Set

from tileglass.syntax import ast_utils
from tileglass.syntax.comments import pin_comments
from tileglass.syntax.module import Function, Module
from tileglass.syntax.segments import Segment

_LEVELS_OF_CALLERS = 3


def footprint(function: Function, others: Set[str]) -> object:
    """The text of a function's pins, of its users, of some `others` among the globals, and of what they need.

    It goes by the words in the text, which is quick enough for every keystroke and errs towards too much.
    It only decides when a result is marked stale: a save plans the builds again whatever it says.
    """
    module = function.module
    named = (statement for statements in module.touching.among(others) for statement in statements)
    needed = _needed(module, {*named, *_callers(module, function.name)})
    return pin_comments(function), [module.source_of(s) for s in sorted(needed, key=ast_utils.first_line)]


def _callers(module: Module, name: str) -> set[ast.stmt]:
    """The statements that mention a name, those that mention them, and so on."""
    found: set[Segment] = set()
    names = {name}
    for _ in range(_LEVELS_OF_CALLERS):
        new = {each for name in names for each in module.segments_naming(name)} - found
        found |= new
        names = {name for segment in new for name in segment.touched}
    return {statement for segment in found for statement in segment.statements}


def _needed(module: Module, start: set[ast.stmt]) -> set[ast.stmt]:
    pending = [*start, *module.touching.get("*", [])]
    found = set(pending)
    while pending:
        for binders in module.touching.among(module.segment_at(pending.pop().lineno).words):
            pending += [statement for statement in binders if statement not in found]
            found.update(binders)
    return found
