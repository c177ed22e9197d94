"""Whether a call of a jit function changes memory for certain."""

from __future__ import annotations

import ast

from tileglass.dsls.triton.language import member
from tileglass.flow.profile import Flow
from tileglass.project.queries.helpers import QueryContext, find_helper, function_of
from tileglass.syntax import ast_utils


def calls_atomic_helper(flow: Flow, node: ast.expr) -> bool:
    """Whether an expression calls a jit function that always runs an atomic with no mask."""
    parts = ast_utils.dotted(node.func) if isinstance(node, ast.Call) else None
    return parts is not None and not member(flow.callee(node)) and flow.names.ask(_has_atomic, tuple(parts))


def _has_atomic(context: QueryContext, parts: tuple[str, ...]) -> bool:
    helper = find_helper(context, (None, parts))
    if (function := function_of(context, helper) if helper else None) is None:
        return False
    simple = (statement for statement in function.node.body if not ast_utils.blocks(statement))
    calls = (node for statement in simple for node in ast_utils.walk(statement) if isinstance(node, ast.Call))
    return any(
        (member(function.scope.qualified(call.func)) or "").startswith("atomic_")
        and not ast_utils.argument(call, 2, "mask")
        for call in calls
    )
