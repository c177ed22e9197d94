"""Decides whether yielding a name from an explicit region is sure to keep the meaning of its Python."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tileglass.flow.graph import Region, writes_behind
from tileglass.flow.profile import Flow
from tileglass.flow.values import Stage, Value
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.occurrences import is_shared_by_declaration


def can_be_yielded(values: Sequence[Value]) -> bool:
    """Whether values that meet in one result all stay what they are.

    They must be run-time values, which no alias can change, or numbers that take the type of one.
    Beside an `i1`, PTODSL silently narrows any integer to whether it is zero.
    """
    typed = [value for value in values if value.stage is Stage.RUN]
    numbers = [value for value in values if value.stage is Stage.COMPILE and value.type in ("int", "float")]
    if not typed or len(typed) + len(numbers) < len(values):
        return False
    types = {value.type for value in values}
    return len({value.type for value in typed} - {None}) < 2 and ("i1" not in types or types == {"i1"})


def is_safe_to_yield(flow: Flow, region: Region, name: str) -> bool:
    """Whether a yield at the end of each arm is sure to hand on the name's value, and to be reached."""
    writes = [write for phi in region.phis if phi.name == name for write in writes_behind(phi) if write]
    return (
        can_be_yielded([write.value for write in writes])
        and not is_shared_by_declaration(flow.function.node, name)
        and not any(_hides_write(flow, statement, name) for statement in _inside(region))
    )


def _inside(region: Region) -> list[ast.stmt]:
    return [statement for arm in region.arms for statement in ast_utils.statements(arm.body)]


def _hides_write(flow: Flow, statement: ast.stmt, name: str) -> bool:
    """Whether a statement may skip the yield, or make the value in a scope such as `pto.vecscope`."""
    if isinstance(statement, ast.Return | ast.Break | ast.Continue):
        return True
    if not isinstance(statement, ast.With) or statement in flow.graph.regions:
        return False
    if all(item.context_expr in flow.graph.arms for item in statement.items):
        return False
    return any(name in ast_utils.changed_by(inner) for inner in ast_utils.statements(statement.body))


def captures(scope: ast.AST, name: str) -> bool:
    """Whether a function or lambda inside `scope` mentions a name."""
    closures = (
        n for n in ast_utils.walk(scope) if n is not scope and isinstance(n, ast.FunctionDef | ast.Lambda)
    )
    return any(name in ast_utils.names_in(closure) for closure in closures)
