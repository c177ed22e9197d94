"""An access has no bound on an index that the kernel's other accesses bound."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tileglass.base.findings import Finding
from tileglass.project.slicing.anchors import Anchor
from tileglass.rules.ir import MISSING_MASK, places
from tileglass.rules.ir.evaluated import Evaluated, witnesses
from tileglass.rules.ir.mask_fixes import borrow_mask, mask_of
from tileglass.syntax import ast_utils


def check(launches: Sequence[Evaluated]) -> Iterator[Finding]:
    for launch, witness in witnesses(launches, "missing_masks"):
        access, sibling = launch.at(witness["at"]), launch.at(witness["sibling"])
        if access is None or _is_fast_path(access, witness["is_masked"]):
            continue
        index = launch.at(witness["index"], places.as_call)
        name = index and places.assigned_name(index)
        lanes = f"the last lanes of `{name}`" if name else "its last lanes"
        through = f" through `{witness['parameter']}`" if witness["parameter"] else ""
        message = (
            f"{launch.premise(witness['condition'])}this {witness['kind']}{through} does not mask {lanes}"
        )
        related = launch.note(sibling, "they are masked here")
        fix = borrow_mask(access, sibling)
        yield launch.finding(MISSING_MASK, witness["at"], access, message, related, fix, is_of_launch=False)


def _is_fast_path(access: Anchor, is_masked: bool) -> bool:
    """Whether a compile-time test chose this access over a masked one, as in `if EVEN: ... else: ...`."""
    if mask_of(access) and not is_masked:
        return True
    line, name = access.node.lineno, places.called_name(access.node, access)
    other_arms: list[ast.AST] = [
        node for node in ast_utils.walk(access.statement) if isinstance(node, ast.IfExp)
    ]
    for statement in ast_utils.statements_covering(access.function.node.body, line):
        if isinstance(statement, ast.If):
            is_in_body = line <= ast_utils.last_line(statement.body[-1])
            other_arms += statement.orelse if is_in_body else statement.body
    calls = (node for arm in other_arms for node in ast_utils.walk(arm) if isinstance(node, ast.Call))
    rivals = (call for call in calls if call is not access.node and places.called_name(call, access) == name)
    return any(mask_of(replace(access, node=call)) for call in rivals)
