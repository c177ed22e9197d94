"""Triton compiles the only argument of `range` twice, and with it whatever that does."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.base.findings import Fix
from tileglass.base.spans import Edit
from tileglass.dsls.triton.language import member
from tileglass.dsls.triton.side_effects import calls_atomic_helper
from tileglass.flow.profile import Fault, Flow
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.rewrite import fresh_name, inserted_before, operand


def check(flow: Flow) -> Iterator[Fault]:
    for node in flow.graph.regions:
        match node:
            case ast.For(iter=ast.Call(args=[bound]) as loop) if flow.callee(loop) == "range":
                if any(
                    _is_atomic(flow, inner) for inner in ast_utils.walk(bound) if isinstance(inner, ast.Call)
                ):
                    message = (
                        f"{flow.profile.title} evaluates the only argument of `range` twice, "
                        "so its atomic silently happens twice. Assign the bound to a name first"
                    )
                    yield Fault(bound, message, fix=_name_it(flow, node, bound))


def _is_atomic(flow: Flow, call: ast.Call) -> bool:
    return (member(flow.callee(call)) or "").startswith("atomic_") or calls_atomic_helper(flow, call)


def _name_it(flow: Flow, loop: ast.stmt, bound: ast.expr) -> Fix | None:
    """Assigns the bound to a fresh name. It is safe because Python too evaluates it once, just there."""
    name = fresh_name(flow.function.node, "bound")
    value = flow.text.of(bound) if bound.lineno == bound.end_lineno else operand(flow.text, bound)
    edits = inserted_before(flow.text, loop, f"{name} = {value}")
    return Fix("Name the bound", (*edits, Edit(flow.text.span(bound), name)), safe=True) if edits else None
