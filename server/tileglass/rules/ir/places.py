"""Finds the expression in the user's code that an op of the IR was made from.

A compiler locates an op at the start of its expression, or in older releases at its last operand.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace

from tileglass.base.spans import Location
from tileglass.ir.evaluator.protocol import Place
from tileglass.project.slicing.anchors import Anchor, Anchors
from tileglass.syntax import ast_utils

IsWanted = Callable[[ast.expr], bool]

_ACCESSES = ("load", "store", "atomic", "gather", "scatter", "async_", "buffer_")
"""How the names of the functions that touch memory begin."""
_OPERATORS = {
    **dict.fromkeys(("addi", "addf"), ast.Add),
    **dict.fromkeys(("subi", "subf"), ast.Sub),
    **dict.fromkeys(("muli", "mulf"), ast.Mult),
    "divf": ast.Div,
    "shli": ast.LShift,
}


def called_name(node: ast.AST, anchor: Anchor | None = None) -> str:
    """The last part of the name that a call calls, through any alias; empty for what is no call."""
    if not isinstance(node, ast.Call):
        return ""
    if isinstance(node.func, ast.Attribute):
        return node.func.attr
    qualified = anchor and anchor.function.scope.qualified(node.func)
    return qualified.rpartition(".")[2] if qualified else getattr(node.func, "id", "")


def frames(anchors: Anchors, place: Place) -> list[Anchor]:
    """The user's own lines in a chain of calls, the innermost first."""
    return [anchor for frame in place if (anchor := anchors.find(Location(*frame)))]


def as_access(anchor: Anchor) -> Anchor:
    """The load, store or atomic at a place."""
    return _narrowed(anchor, lambda node: called_name(node, anchor).startswith(_ACCESSES))


def as_call(anchor: Anchor) -> Anchor:
    """The call at a place."""
    return _narrowed(anchor, lambda node: isinstance(node, ast.Call))


def as_operation(anchor: Anchor, operator: str) -> Anchor:
    """The arithmetic at a place, given the name of its op."""
    if (kind := _OPERATORS.get(operator)) is None:
        return as_call(anchor)
    return _narrowed(anchor, lambda node: isinstance(node, ast.BinOp) and isinstance(node.op, kind))


def _narrowed(anchor: Anchor, is_wanted: IsWanted) -> Anchor:
    """The innermost wanted expression that the place may stand for, or else the whole statement."""
    start = anchor.node.lineno, anchor.node.col_offset
    wanted = list(filter(is_wanted, _own_expressions(anchor.statement)))
    matches = [
        node for node in wanted if start in ((n.lineno, n.col_offset) for n in (node, _last_operand(node)))
    ]
    if not matches and len(wanted) != 1:
        return replace(anchor, node=anchor.statement)
    return replace(anchor, node=(matches or wanted)[-1])


def _own_expressions(statement: ast.stmt) -> Iterator[ast.expr]:
    """The expressions of a statement, the outer ones first, without those of the statements inside it."""
    for child in ast_utils.children(statement):
        if isinstance(child, ast.expr):
            yield from (node for node in ast_utils.walk(child) if isinstance(node, ast.expr))


def _last_operand(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.BinOp):
        return node.right
    # Keywords are visited before the other arguments.
    return node.args[-1] if isinstance(node, ast.Call) and node.args else node


def assigned_name(anchor: Anchor) -> str | None:
    """The variable that the statement at a place assigns, if it assigns one."""
    match ast_utils.targets(anchor.statement):
        case [ast.Name(name)]:
            return name
    return None
