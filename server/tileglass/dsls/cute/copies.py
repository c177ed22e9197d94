"""Finds a store that an alias does not see, because an earlier region has left a copy of the container."""

from __future__ import annotations

import ast

from tileglass.flow.graph import Region, Write, around
from tileglass.flow.profile import Fault, Flow
from tileglass.syntax.ast_utils import last_line


def store_past_a_copy(flow: Flow, seen: Write) -> Fault | None:
    """The fault of a store that misses a second name. `seen` is the write that Python gives that name."""
    stored = seen.alias_of
    if stored is None or flow.is_lost(seen) or (read := flow.first_need(seen)) is None:
        return None
    for copied, other in ((stored, seen), (seen, stored)):
        if region := _copying_region(flow, copied, other):
            message = (
                f"this store silently does not reach `{seen.name}`: the run-time `{region.kind}` on line "
                f"{region.node.lineno} made `{copied.name}` a copy. Use only one name for it from there on"
            )
            related: tuple[tuple[ast.expr | ast.stmt, str], ...] = (
                (region.node, f"`{copied.name}` is copied here"),
                (read.node, f"`{seen.name}` still has its old elements here"),
            )
            return Fault(stored.target, message, related)
    return None


def _copying_region(flow: Flow, copied: Write, other: Write) -> Region | None:
    """A region before a store that carried its container, while the `other` name already held that."""
    if copied.value.type not in ("list", "dict"):
        return None
    bindings = (write for each in (copied, other) for write in flow.writes_of[each.name] if not write.access)
    last_bound = max(write.statement.lineno for write in bindings)
    for earlier in flow.writes_of[copied.name]:
        if earlier.binder != "assignment" or earlier.alias_of or not earlier.access:
            continue
        for arm in around(earlier.arm):
            region = arm.region
            is_between = last_bound < region.node.lineno and last_line(region.node) < copied.statement.lineno
            # Under a compile-time `if` that the store is outside of, the region may never be traced.
            branches = (outer for outer in around(region.parent) if outer.region.kind == "if")
            is_traced = all(outer.region.is_native or outer in around(copied.arm) for outer in branches)
            if region.is_native and is_between and is_traced:
                return region
    return None
