"""The size of a block is not a constexpr, or not a power of two."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from tileglass.dsls.triton.fixes import declare_constexpr
from tileglass.dsls.triton.forks import fork_module
from tileglass.dsls.triton.language import member
from tileglass.dsls.triton.profile import TritonProfile
from tileglass.dsls.triton.rules.sizes import DEEPEST, at_each_launch
from tileglass.flow.graph import Write, is_certain
from tileglass.flow.profile import Fault, Flow
from tileglass.flow.values import Stage
from tileglass.rules.source.faults import Found
from tileglass.syntax import ast_utils


def check(flow: Flow) -> Iterator[Found]:
    reported = set()
    for call, (name, site) in flow.graph.calls.items():
        function = member(name)
        if function not in ("arange", "zeros", "full", "static_range"):
            continue
        sizes = _sizes(function, call)
        if late := next((size for size in sizes if flow.value(size).stage is Stage.RUN), None):
            yield _not_constant(flow, function, late)
        elif function != "static_range" and is_certain(site.arm):
            start = sizes.pop(0) if function == "arange" and len(sizes) == 2 else None
            for end in sizes:
                if (found := _not_a_power(flow, start, end)) and ast.dump(end) not in reported:
                    reported.add(ast.dump(end))
                    if not flow.names.ask(fork_module, None):
                        yield found


def _sizes(function: str, call: ast.Call) -> list[ast.expr]:
    if function in ("zeros", "full"):
        return list(getattr(ast_utils.argument(call, 0, "shape"), "elts", []))
    return list(filter(None, (ast_utils.argument(call, 0, "start"), ast_utils.argument(call, 1, "end"))))


def _odd_factor(flow: Flow, node: ast.expr, depth: int = DEEPEST) -> int | None:
    match flow.defined(node):
        case ast.BinOp(left, ast.Mult(), right) if depth:
            return _odd_factor(flow, left, depth - 1) or _odd_factor(flow, right, depth - 1)
        case ast.Constant(int(number)) if number.bit_count() > 1:
            return number
    return None


def _not_constant(flow: Flow, function: str, size: ast.expr) -> Fault:
    message = f"`{ast.unparse(size)}` is a run-time value, and `{function}` needs a constexpr"
    sources = (flow.source(node) for node in ast_utils.walk(size) if isinstance(node, ast.Name))
    write = next((s for s in sources if isinstance(s, Write) and s.value.stage is Stage.RUN), None)
    if write is None:
        return Fault(size, message)
    is_constant = write.expression is not None and flow.value(write.expression).stage is Stage.COMPILE
    fix = declare_constexpr(flow, write)
    advice = f". A plain local is a tensor, so annotate `{write.name}`" if is_constant else ""
    return Fault(
        size, message + advice, ((write.target, f"`{write.name}` becomes a run-time value here"),), fix
    )


def _not_a_power(flow: Flow, start: ast.expr | None, end: ast.expr) -> Found | None:
    needs = f"and {flow.profile.title} needs a power of two"
    is_from_zero = start is None or flow.value(start).constant == 0
    if is_from_zero and isinstance(flow.defined(end), ast.BinOp) and (factor := _odd_factor(flow, end)):
        return Fault(end, f"this size is a multiple of {factor}, {needs}. Round it up, and mask the rest")
    is_launched = isinstance(flow.profile, TritonProfile) and flow.profile.is_launched
    for bounds, parameter, passed in at_each_launch(flow, [start, end] if start else [end], is_launched):
        count = bounds[-1] - (bounds[0] if start else 0)
        if count <= 0 or count.bit_count() != 1:
            fault = Fault(
                end, f"this block would have {count} elements, {needs}. Round the size up, and mask the rest"
            )
            if passed is None:
                return fault
            return fault, replace(passed.place, message=f"`{parameter}` is {passed.number} here")
    return None
