"""A barrier for the whole block stands in a branch or a round of a loop that only some threads reach."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import IntEnum

from tileglass.base.findings import Fix
from tileglass.base.spans import Edit, Span
from tileglass.dsls.cute.calls import block_of, launches_of
from tileglass.flow.graph import Arm, Write, around
from tileglass.flow.profile import Fault, Flow
from tileglass.flow.values import Stage
from tileglass.project.host_code import HostExpression, enclosing_statements
from tileglass.project.queries.helpers import QueryContext, find_helper, function_of, own_class
from tileglass.project.references import Symbol, may_hide_uses, references_to
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.rewrite import inserted_before

_ARCH = "cutlass.cute.arch."
_WARP_SIZE = 32


class _Varies(IntEnum):
    """How finely a value is known to differ among the threads of a block."""

    UNKNOWN = 0
    BY_WARP = 1
    BY_THREAD = 2


def check(flow: Flow) -> Iterator[Fault]:
    calls = flow.graph.calls.items()
    barriers = [(call, site) for call, (name, site) in calls if _waits_for_block(flow, name, call, site.arm)]
    for call, site in barriers:
        if elected := _election_around(flow, call):
            yield _fault(call, elected, None)
            continue
        for arm in around(site.arm):
            header = arm.region.node
            if isinstance(header, ast.For) and arm.region.is_native and _is_uneven(flow, header):
                yield _fault(call, header, None)
                break
            if not (isinstance(header, ast.If) and arm.region.is_native and _splits_block(flow, header.test)):
                continue
            # Specialized warps may meet at barriers of their own, in branches of their own.
            elsewhere = (other.arm for _, other in barriers if arm not in around(other.arm))
            if not any(_is_under_thread_test(flow, other) for other in elsewhere):
                is_barrier_itself = _is_block_wide(flow.callee(call), call)
                fix = _move_out(flow, site.statement, header) if is_barrier_itself else None
                yield _fault(call, header, fix)
            break


def _fault(call: ast.Call, header: ast.stmt, fix: Fix | None) -> Fault:
    message = (
        "this waits at a barrier for the whole block, and only some threads get here. "
        "The kernel hangs, or goes on without the others' writes"
    )
    return Fault(call, message, ((header, "only some threads enter here"),), fix)


def _waits_for_block(flow: Flow, name: str | None, call: ast.Call, arm: Arm | None) -> bool:
    """Whether a call is a barrier for the whole block, or goes from a branch to a helper that has one."""
    if _is_block_wide(name, call):
        return True
    parts = ast_utils.dotted(call.func)
    if arm is None or parts is None or (name or "").startswith("cutlass."):
        return False
    return flow.names.ask(_helper_always_waits, tuple(parts))


def _helper_always_waits(context: QueryContext, parts: tuple[str, ...]) -> bool:
    """Whether the helper of a dotted name has a barrier for the whole block that nothing skips."""
    if len(parts) == 2 and parts[0] == "self":
        owner = own_class(context, None)
        found = owner.method(parts[1]) if owner else None
    else:
        found = find_helper(context, (None, parts))
    if (helper := function_of(context, found) if found else None) is None:
        return False
    for statement in helper.node.body:
        match statement:
            case ast.Expr(ast.Call(callee) as call) if _is_block_wide(helper.scope.qualified(callee), call):
                return True
        if any(isinstance(each, ast.Return) for each in ast_utils.statements([statement])):
            break
    return False


def _is_block_wide(name: str | None, call: ast.Call) -> bool:
    if name == f"{_ARCH}barrier":
        return all(keyword.arg == "barrier_id" for keyword in call.keywords)
    return name == f"{_ARCH}sync_threads"


def _election_around(flow: Flow, call: ast.Call) -> ast.With | None:
    for statement in enclosing_statements(flow.function.node.body, call.lineno):
        if (
            isinstance(statement, ast.With)
            and flow.callee(statement.items[0].context_expr) == f"{_ARCH}elect_one"
        ):
            return statement
    return None


def _is_under_thread_test(flow: Flow, arm: Arm | None) -> bool:
    headers = (outer.region.node for outer in around(arm))
    tests = (node for header in headers if isinstance(header, ast.If) for node in ast_utils.walk(header.test))
    return any(isinstance(node, ast.Name | ast.Call) and _variation(flow, node) for node in tests)


def _splits_block(flow: Flow, test: ast.expr) -> bool:
    """Whether some threads of a block pass a test and others do not."""
    match flow.defined(test):
        case ast.BoolOp(ast.And(), parts):
            return any(_splits_block(flow, part) for part in parts)
        case ast.Compare(left, [operator], [right]):
            varying, bound = (left, right) if _variation(flow, left) else (right, left)
            variation = _variation(flow, varying)
            if not variation or _variation(flow, bound):
                return False
            blocks = flow.names.ask(_threads_along_x, None)
            if blocks is None or set(blocks) == {1}:
                return False
            is_one_warp = bool(blocks) and all(size and size <= _WARP_SIZE for size in blocks)
            if variation is _Varies.BY_WARP and is_one_warp:
                return False
            if isinstance(operator, ast.Eq | ast.NotEq):
                return True
            if _is_id(flow, varying, "thread_idx") and isinstance(limit := flow.value(bound).constant, int):
                return any(size and 0 < limit < size - 1 for size in blocks)
            return variation is _Varies.BY_THREAD and _is_size_of_data(flow, bound)
    return False


def _is_uneven(flow: Flow, loop: ast.For) -> bool:
    """Whether a loop runs from a thread's own index to the data's size, so that some stop early."""
    match loop.iter:
        case ast.Call(_, [start, stop, *_]) if flow.callee(loop.iter) in ("range", "cutlass.range"):
            return _variation(flow, start) is _Varies.BY_THREAD and _is_size_of_data(flow, stop)
    return False


def _is_size_of_data(flow: Flow, node: ast.expr) -> bool:
    match flow.defined(node):
        case ast.Subscript(ast.Attribute(_, "shape")):
            return True
        case ast.Name() as name:
            source = flow.source(name)
            return (
                isinstance(source, Write) and source.binder == "parameter" and source.value.stage is Stage.RUN
            )
    return False


def _is_id(flow: Flow, node: ast.expr, function: str) -> bool:
    """Whether an expression is the x of one of the triples that `cute.arch` gives."""
    node = flow.defined(node)
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant) and node.slice.value == 0:
        return flow.callee(flow.defined(node.value)) == _ARCH + function
    match flow.source(node):
        case Write(target=target, statement=ast.Assign([ast.Tuple([first, *_])], value)):
            return first is target and flow.callee(value) == _ARCH + function
    return False


def _variation(flow: Flow, node: ast.expr, depth: int = 0) -> _Varies:
    """Between which threads of a block an expression is known to differ."""
    node = flow.defined(node)
    if _is_id(flow, node, "thread_idx") or flow.callee(node) == f"{_ARCH}lane_idx":
        return _Varies.BY_THREAD
    if flow.callee(node) == f"{_ARCH}warp_idx":
        return _Varies.BY_WARP
    if depth > 8:
        return _Varies.UNKNOWN
    match node:
        case ast.Call(_, [inner]) if flow.callee(node) == f"{_ARCH}make_warp_uniform":
            return min(_variation(flow, inner, depth + 1), _Varies.BY_WARP)
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult(), right):
            sides = [_variation(flow, side, depth + 1) for side in (left, right)]
            return _Varies.UNKNOWN if all(sides) else max(sides)
        case ast.BinOp(left, ast.Mod(), right) if flow.value(right).constant not in (None, 1):
            return _variation(flow, left, depth + 1)
        case ast.BinOp(left, ast.FloorDiv(), right) if flow.value(right).constant == _WARP_SIZE:
            return _Varies.BY_WARP if _is_id(flow, left, "thread_idx") else _Varies.UNKNOWN
    return _Varies.UNKNOWN


def _threads_along_x(context: QueryContext, _: None) -> tuple[int | None, ...] | None:
    """The first size of the block of each launch of the function; None if its launches may all be unread."""
    function, project = context
    launches = launches_of(function, project)
    if not launches and may_hide_uses(project, references_to(project, Symbol.of(function))):
        return None
    blocks = (block_of(HostExpression(call, at.module, at.scope, context.project)) for at, call in launches)
    return tuple(block[0] if block else None for block in blocks)


def _move_out(flow: Flow, barrier: ast.stmt, header: ast.If) -> Fix | None:
    """Moves a barrier that opens the branch in front of it. It is unsafe, as it changes who waits."""
    text, body = flow.text, header.body
    if barrier is not body[0] or len(body) < 2 or not header.lineno < barrier.lineno < body[1].lineno:
        return None
    if barrier.lineno != ast_utils.last_line(barrier):
        return None
    before = inserted_before(text, header, text.line(barrier.lineno).strip())
    removal = Edit(Span(barrier.lineno, 0, barrier.lineno + 1, 0), "")
    return Fix("Move the barrier before the `if`", (*before, removal), safe=False) if before else None
