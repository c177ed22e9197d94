"""Finds the Python that PTODSL's rewrite refuses."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.base.findings import Fix
from tileglass.base.spans import Edit
from tileglass.dsls.ptodsl import PTO, releases
from tileglass.dsls.ptodsl.loops import becomes_while
from tileglass.dsls.ptodsl.profile import PtoProfile, assigned_conditionals
from tileglass.dsls.ptodsl.short_form import short_forms
from tileglass.flow.graph import Write
from tileglass.flow.profile import Fault, Flow
from tileglass.flow.values import Stage
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.rewrite import operand

_HINTS = ("unroll", "unroll_factor")


def one_line_with(flow: Flow) -> Iterator[Fault]:
    return short_forms(flow)


def pto_not_imported(flow: Flow) -> Iterator[Fault]:
    profile = _profile(flow)
    if not profile.rewritten:
        return
    native = [region.node for region in flow.graph.regions.values() if region.is_native]
    rewritten: list[ast.stmt | ast.expr] = [*native, *_short_circuits(flow)]
    may_be_bound = flow.names.owner("pto") or flow.names.owner("*") or "pto" in flow.function.scope.bindings
    if rewritten and not may_be_bound:
        message = f"{profile.title} rewrites this into calls on `pto`, but the module has another name here"
        yield Fault(rewritten[0], f"{message}. Add `from ptodsl import pto`")


def walrus_after_short_circuit(flow: Flow) -> Iterator[Fault]:
    later = (part for node in _short_circuits(flow) for part in node.values[1:])
    for node in dict.fromkeys(inner for part in later for inner in ast_utils.walk(part)):
        if isinstance(node, ast.NamedExpr):
            yield Fault(node, f"{flow.profile.title} refuses `:=` after `and` or `or`. Assign the name first")


def loop_over_sequence(flow: Flow) -> Iterator[Fault]:
    profile = _profile(flow)
    if not profile.rewritten:
        return
    for loop, region in flow.graph.regions.items():
        if not isinstance(loop, ast.For) or region.is_native:
            continue
        if flow.callee(loop.iter) not in (f"{PTO}range", f"{PTO}static_range"):
            ranges = "`range`, `pto.range`" if profile.release >= releases.UNROLL_HINTS else "`range`"
            message = f"{profile.title} loops only over {ranges} and `pto.static_range`"
            yield Fault(loop.iter, f"{message}. Index it in one of those")


def invalid_unroll_hint(flow: Flow) -> Iterator[Fault]:
    profile = _profile(flow)
    if profile.release < releases.UNROLL_HINTS:
        yield from _hints_too_early(flow)
        return
    for loop in flow.graph.regions:
        if isinstance(loop, ast.For) and flow.callee(loop.iter) == f"{PTO}range":
            yield from _hinted_loop(loop, profile)


def number_as_condition(flow: Flow) -> Iterator[Fault]:
    """Finds each compile-time number that is the condition of an `if`, or of what is rewritten into one.

    The fix is safe for a value that is known to be an int or a float: Python takes those for true
    exactly if they are not 0, and the condition is still evaluated once, in the same place. It is unsafe
    for a bare parameter, which a caller may give None.
    """
    if not _profile(flow).rewritten:
        return
    statements = dict.fromkeys(write.statement for write in flow.graph.writes)
    tests = [node.test for node in flow.graph.regions if isinstance(node, ast.If)]
    tests += [node.test for statement in statements for node in assigned_conditionals(statement)]
    for test in tests:
        if flow.value(test).stage is not Stage.COMPILE:
            continue
        if _is_number(flow, test) or _is_arithmetic(test):
            edit = Edit(flow.text.span(test), f"{operand(flow.text, test)} != 0")
            is_safe = _is_number(flow, test) and not _is_number_by_default(flow, test)
            fix = Fix("Compare with 0", (edit,), safe=is_safe)
            message = f"{flow.profile.title} takes any condition but a bool for a run-time value"
            yield Fault(test, f"{message}, and fails on this number. Compare it with 0", fix=fix)


def _profile(flow: Flow) -> PtoProfile:
    assert isinstance(flow.profile, PtoProfile)
    return flow.profile


def _short_circuits(flow: Flow) -> list[ast.BoolOp]:
    """The `and` and `or` expressions that the rewrite turns into calls, whatever their operands are."""
    profile = _profile(flow)
    if not profile.rewritten or profile.release < releases.SHORT_CIRCUITS:
        return []
    return [node for node in flow.graph.operators if isinstance(node, ast.BoolOp)]


def _hints_too_early(flow: Flow) -> Iterator[Fault]:
    title = flow.profile.title
    for call, (name, _) in flow.graph.calls.items():
        if name == f"{PTO}range":
            yield Fault(call.func, f"{title} has no `pto.range`. Use `range`")
        elif name == f"{PTO}for_" and (hint := next((k for k in call.keywords if k.arg in _HINTS), None)):
            yield Fault(hint.value, f"`pto.for_` takes no `{hint.arg}` in {title}")


def _hinted_loop(loop: ast.For, profile: PtoProfile) -> Iterator[Fault]:
    assert isinstance(loop.iter, ast.Call)
    if profile.rewritten is False:
        message = f"{profile.title} does not rewrite this function, so `pto.range` fails in it"
        yield Fault(loop.iter, f"{message}. Use `pto.for_`")
        return
    for given in loop.iter.keywords:
        if given.arg not in _HINTS:
            message = f"`pto.range` takes no keyword but `unroll` and `unroll_factor` in {profile.title}"
            yield Fault(given.value, message)
        elif becomes_while(loop):
            message = f"{profile.title} refuses `{given.arg}` on a loop with `break`, `continue` or `else`"
            yield Fault(given.value, f"{message}. Remove it")


def _is_arithmetic(test: ast.expr) -> bool:
    return isinstance(test, ast.BinOp) and isinstance(
        test.op, ast.Mod | ast.Add | ast.Sub | ast.Mult | ast.FloorDiv
    )


def _is_number(flow: Flow, node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp) and _is_arithmetic(node):
        return _is_number(flow, node.left) and _is_number(flow, node.right)
    return flow.value(node).type in ("int", "float") or _is_number_by_default(flow, node)


def _is_number_by_default(flow: Flow, node: ast.expr) -> bool:
    """Whether an expression reads a `const_expr` parameter whose default is a number."""
    match flow.source(node):
        case Write(target=ast.arg(name, ast.expr() as annotation)):
            default = ast_utils.defaults(flow.function.node).get(name)
            is_number = isinstance(default, ast.Constant) and type(default.value) in (int, float)
            return is_number and flow.names.qualified(annotation) == f"{PTO}const_expr"
    return False
