"""The proofs that safe fixes rest on. Where one cannot be given, the fix is unsafe."""

from __future__ import annotations

import ast

from tileglass.flow.graph import Read, Region, around, writes_behind
from tileglass.flow.profile import Flow
from tileglass.flow.values import CONTAINERS, MUTABLE, Value
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.occurrences import is_shared_by_declaration, occurrences

_PARTIAL = (ast.Div, ast.FloorDiv, ast.Mod, ast.LShift, ast.RShift, ast.Pow)
"""The operators that are undefined for some right operands."""
_EXACT_IN_BF16 = 256
"""Every integer up to this one is exact in each float type of 16 bits or more."""


def is_pure(flow: Flow, node: ast.expr) -> bool:
    """Whether an expression neither reads nor changes memory or names, so it may be moved or repeated."""
    for inner in ast_utils.walk(node):
        if isinstance(inner, ast.Call | ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await):
            return False
        # In a DSL with blocks a subscript only reshapes; in the others it may load.
        may_be_memory = isinstance(inner, ast.Subscript) and flow.value(inner.value).type not in CONTAINERS
        if may_be_memory and not flow.profile.has_blocks:
            return False
    return True


def can_speculate(flow: Flow, node: ast.expr) -> bool:
    """Whether an expression may be evaluated where the condition that guarded it is false.

    A division by zero is undefined in LLVM, which may then drop the condition altogether.
    """
    for inner in ast_utils.walk(node):
        if isinstance(inner, ast.BinOp) and isinstance(inner.op, _PARTIAL):
            right = flow.value(inner.right).constant
            if not isinstance(right, int | float) or right <= 0:
                return False
    return is_pure(flow, node)


def keeps_numbers(first: Value, second: Value) -> bool:
    """Whether a choice between two values leaves both as they are. Beside a float, an integer is rounded."""
    for one, other in ((first, second), (second, first)):
        is_exact = isinstance(other.constant, int) and abs(other.constant) <= _EXACT_IN_BF16
        if one.number_kind == "f" and other.number_kind != "f" and not is_exact:
            return False
    return True


def is_confined(flow: Flow, region: Region, name: str) -> bool:
    """Whether no value of a name crosses a region's edge, by a read of any kind or through a closure."""
    function = flow.function.node
    for node in occurrences(name, function.body):
        read = flow.graph.reads.get(node)
        if read is None:
            if not any(write.target is node for write in flow.writes_of[name]):
                return False
            continue
        is_inside = region.holds(read.arm)
        if any(bool(write and region.holds(write.arm)) != is_inside for write in writes_behind(read.source)):
            return False
    return not is_shared_by_declaration(function, name)


def may_have_alias(flow: Flow, name: str, depth: int, last: ast.stmt | Region) -> bool:
    """Whether anything else may hold a container, or a part of it, up to its `last` change.

    `depth` is how many keys or attributes lead to what is changed. The container has no alias if the
    function made it, and takes only elements out of it or lends it to a call whose result is dropped.
    """
    for write in flow.writes_of[name]:
        is_fresh = isinstance(write.expression, ast.List | ast.Tuple | ast.Dict | ast.ListComp | ast.BinOp)
        is_made = isinstance(write.expression, ast.Call) and not flow.profile.has_objects
        is_chained = isinstance(write.statement, ast.Assign) and len(write.statement.targets) > 1
        if not write.access and (is_chained or write.binder != "assignment" or not (is_fresh or is_made)):
            return True
    for node in occurrences(name, flow.function.node.body):
        read = flow.graph.reads.get(node)
        is_later = node.lineno > ast_utils.last_line(last.node if isinstance(last, Region) else last)
        if is_later and read and all(arm.role != "body" for arm in around(read.arm)):
            continue
        if read and isinstance(last, Region) and _is_copied_within(flow, read, last):
            continue
        if isinstance(node.ctx, ast.Load) and _is_kept(flow, node, depth):
            return True
    return False


def _is_copied_within(flow: Flow, read: Read, region: Region) -> bool:
    """Whether a read only gives a container, or a part of it, a second name that ends with a region."""
    user = flow.parents[read.node]
    while isinstance(user, ast.Subscript):
        user = flow.parents[user]
    match user:
        case ast.Assign([ast.Name(alias)]) if region.holds(read.arm):
            return region.entry.get(alias) is None or alias == read.node.id
    return False


def _is_kept(flow: Flow, node: ast.expr, depth: int) -> bool:
    """Whether the code around a container may hold on to it, or to a part less than `depth` steps in."""
    match user := flow.parents[node]:
        case ast.Attribute() if getattr(flow.parents[user], "func", None) is user:
            return not flow.profile.has_objects or user.attr not in ast_utils.MUTATING
        case ast.Attribute() | ast.Subscript() if user.value is node:
            return depth > 1 and isinstance(user.ctx, ast.Load) and _is_kept(flow, user, depth - 1)
        case ast.Assign([ast.Tuple() | ast.List()]) | ast.comprehension() | ast.Starred() | ast.BinOp():
            return depth > 1
        case ast.Return():
            return False
        case ast.Call(ast.Name(), arguments, []):
            is_dropped = isinstance(flow.parents[user], ast.Expr)
            has_holder = any(flow.value(given).type in MUTABLE for given in arguments if given is not node)
            return flow.callee(user) != "len" and (has_holder or not is_dropped)
    return True
