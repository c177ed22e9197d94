"""What the optimizer made of a region, in sentences for a hover."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from tileglass.base.wording import some_of
from tileglass.flow.graph import Phi, Region, SsaValue, Write
from tileglass.flow.profile import Flow
from tileglass.ir.pass_notes import SAME_TARGET, has_one_target
from tileglass.ir.typed import Operation, typed_module
from tileglass.launches.results import Build, Decision
from tileglass.project.slicing.anchors import Anchors
from tileglass.syntax import ast_utils

_MOST_NAMES = 3


def branch_notes(
    region: Region, decision: Decision, op_name: str, build: Build, anchors: Anchors
) -> Iterator[str]:
    """What is worth knowing about an `if` that became the op `op_name`."""
    if op_name == "cf.cond_br":
        branches = (
            op for op in _ops(build) if op.name == op_name and _statements(op, anchors)[:1] == [region.node]
        )
        if any(map(has_one_target, branches)):
            yield f"Here {SAME_TARGET}."
    elif isinstance(region.node, ast.If) and not region.node.orelse:
        outcome = "yields the old values" if decision.yields else "is empty"
        yield f"There is no `else`, so the else region {outcome}."


def loop_notes(flow: Flow, region: Region, build: Build, anchors: Anchors) -> Iterator[str]:
    """Which lines of a loop's body were hoisted, and which could not be."""
    body = set(ast_utils.statements(region.arms[0].body))
    inside: set[int] = set()
    outside: set[int] = set()
    for op in _ops(build):
        if op.name != "arith.constant":
            is_inside = any(_statements(loop, anchors)[:1] == [region.node] for loop in op.loops)
            (inside if is_inside else outside).update(s.lineno for s in _statements(op, anchors) if s in body)
    if not inside or not (hoisted := outside - inside):
        return
    yield f"{_lines(hoisted)} {'were' if len(hoisted) > 1 else 'was'} hoisted out of the loop."
    lines, names = _needing_carried(flow, region)
    if staying := lines & inside:
        stay, use = ("stay", "they use") if len(staying) > 1 else ("stays", "it uses")
        carried = some_of([f"`{name}`" for name in names], _MOST_NAMES)
        yield f"{_lines(staying)} {stay} in the loop, because {use} {carried} from the iteration before."


def _ops(build: Build) -> Iterable[Operation]:
    return typed_module(build.generic_ir).walk() if build.generic_ir else ()


def _statements(op: Operation, anchors: Anchors) -> list[ast.stmt]:
    return [anchor.statement for place in op.places if (anchor := anchors.find(place))]


def _needing_carried(flow: Flow, loop: Region) -> tuple[set[int], list[str]]:
    """The lines of a loop's body that depend on a carried value, and the carried variables that they read."""
    carried: set[SsaValue | None] = {phi for phi in loop.phis if phi.is_loop_header}
    tainted = set(carried)
    writes: dict[ast.stmt, list[Write]] = {}
    for write in flow.graph.writes:
        writes.setdefault(write.statement, []).append(write)
    lines, names = set(), dict[str, None]()
    for statement in ast_utils.statements(loop.arms[0].body):
        own = (part for part in ast_utils.children(statement) if not isinstance(part, ast.stmt))
        for name in (node for part in own for node in ast_utils.walk(part) if isinstance(node, ast.Name)):
            source = flow.source(name)
            sources = {source, *(source.inputs if isinstance(source, Phi) else ())}
            if sources & carried:
                names[name.id] = None
            if sources & tainted:
                lines.add(statement.lineno)
                tainted.update(writes.get(statement, ()))
    return lines, list(names)


def _lines(numbers: Iterable[int]) -> str:
    ordered = sorted(numbers)
    return f"Line{'s' if ordered[1:] else ''} {', '.join(map(str, ordered))}"
