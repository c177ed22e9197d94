"""Finds and splits `with pto.if_(c) as br, br.then_:`, which fails inside rewritten control flow."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.base.findings import Fix
from tileglass.flow.graph import Region, around
from tileglass.flow.profile import Fault, Flow
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.rewrite import Rewrite


def short_forms(flow: Flow) -> Iterator[Fault]:
    """Finds each `with` that opens both an `if` and its branch where PTODSL fails on that."""
    for node, region in flow.graph.regions.items():
        is_short = region.region_op and region.kind == "if" and region.arms and region.arms[0].node is node
        if not (is_short and region.handle):
            continue
        name = region.handle.name
        outer = [arm.region for arm in around(region.parent) if arm.region.is_native]
        if outer and outer[-1].entry.get(name) is None:
            message = (
                f"in a run-time `{outer[0].kind}`, "
                f"{flow.profile.title} takes `{name}` for a name that it has to carry, "
                "and fails since it is not bound yet. Use two nested `with` statements"
            )
            yield Fault(node, message, fix=_split(flow, region))


def _split(flow: Flow, region: Region) -> Fix | None:
    """Nests the two items. It is safe, since Python defines `with a, b:` as just that nesting."""
    rewrite = Rewrite(flow.text, flow.function.node)
    if not expand(rewrite, flow, region):
        return None
    return Fix("Use two nested `with` statements", rewrite.edits(), safe=True)


def expand(rewrite: Rewrite, flow: Flow, region: Region, handle: str | None = None) -> bool:
    """Splits the short form, if it can be. `handle` is its new name, if it gets one."""
    node, text = region.node, flow.text
    assert isinstance(node, ast.With)
    if len(node.items) != 2 or len(region.arms) != 1 or not (named := node.items[0].optional_vars):
        return False
    entered = text.span(node.items[1].context_expr)
    dropped = text.span(named).end.to(entered)
    # Only a comma may go: not a comment, nor one of a pair of parentheses.
    is_bare = text.between(text.span(named).end.to(entered.start)).replace("\\", "").strip() == ","
    if not is_bare or entered.line != entered.end_line or node.items[1].optional_vars:
        return False
    if not rewrite.stands_alone(node.body):
        return False
    rewrite.replace(dropped, "")
    header = text.after(entered, ":").line
    line = f"{rewrite.indent_of(node)}{rewrite.unit}with {handle or text.of(named)}.{region.arms[0].role}_:"
    rewrite.after_line(header, [line])
    rewrite.deepen(header + 1, ast_utils.last_line(node))
    return True
