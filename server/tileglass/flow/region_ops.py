"""Follows the regions that code builds by hand, through `with`, generators and callbacks."""

from __future__ import annotations

import ast
from collections.abc import Callable

from tileglass.flow.graph import Arm, Phi, Region, RegionOp, Result, Role, SsaValue, Write, around
from tileglass.flow.state import State
from tileglass.flow.values import RUN_TIME, UNKNOWN, Stage, Value

Body = Callable[[], None]


class RegionOps:
    """The part of the graph builder that follows regions that are built by hand.

    `run_loop` runs a loop's body, given its region and its statement.
    """

    def __init__(self, state: State, run_loop: Callable[[Region, ast.stmt, Body], None]) -> None:
        self._state = state
        self._semantics = state.semantics
        self._run_loop = run_loop
        self._handles: dict[SsaValue, Region] = {}

    def open(self, node: ast.stmt, region_op: RegionOp, handle: Write | None = None) -> Region:
        """Starts the region that a statement builds. `handle` binds the name by which code refers to it."""
        state = self._state
        region = state.open(Region(region_op.kind, node, Stage.RUN, state.arm, RUN_TIME, region_op, handle))
        if handle:
            self._handles[handle] = region
        return region

    def region_of(self, name: ast.expr) -> Region | None:
        """The region whose handle a name holds, if any."""
        source = self._state.scope.get(name.id) if isinstance(name, ast.Name) else None
        if isinstance(source, Phi) and source.region.handle and source.region.handle.name == source.name:
            return source.region  # `as loop` is bound inside the loop.
        return self._handles.get(source) if source else None

    def enter(self, node: ast.With, item: ast.withitem, body: Body) -> bool:
        """Runs `body` as the region or arm that a `with` enters; False if it enters none."""
        state = self._state
        entered = self._semantics.entered(item.context_expr, state.defined)
        if entered is None:
            return False
        owner, role = entered
        region = self.region_of(owner)
        if region is None:
            made = state.scope.get(owner.id) if isinstance(owner, ast.Name) else None
            handle = made if isinstance(made, Write) and made.expression else None
            maker = handle.expression if handle and handle.expression else owner
            region_op = self._semantics.region_op(maker)
            if region_op is None or node in state.graph.regions:
                return False
            region = self.open(node, region_op, handle)
        elif role is None:
            return False
        if region.kind != "if":
            self._loop(region, role or "body", node, item, body)
        elif role:
            self.branch(region, role, node, item.context_expr, body)
        else:
            self._bind_as(region, node, item)
            body()
        return True

    def _bind_as(self, region: Region, node: ast.With, item: ast.withitem) -> None:
        """Binds the name after `as`: the region's handle, or the counter of a loop that carries nothing."""
        state, target = self._state, item.optional_vars
        if not isinstance(target, ast.Name) or region.region_op is None:
            return
        if region.kind == "for" and not region.region_op.carried:
            state.bind(Write(target.id, target, node, "with", Value(Stage.RUN, "index"), state.arm))
            region.handle = None
        else:
            region.handle = state.bind(Write(target.id, target, node, "with", RUN_TIME, state.arm))
            self._handles[region.handle] = region

    def _loop(self, region: Region, role: Role, node: ast.With, item: ast.withitem, body: Body) -> None:
        state, outer = self._state, self._state.arm

        def inside() -> None:
            state.graph.arms[item.context_expr] = state.enter(region, role, node, node.body)
            self._bind_as(region, node, item)
            body()

        self._run_loop(region, node, inside)
        state.arm = outer

    def branch(self, region: Region, role: Role, node: ast.stmt, entered: ast.expr, body: Body) -> None:
        """Runs one arm of a traced `if`. Each is joined by itself, so the second sees the first's writes."""
        state, outer, mark = self._state, self._state.arm, self._state.mark()
        state.graph.arms[entered] = state.enter(region, role, node, getattr(node, "body", []))
        body()
        state.arm, is_reachable = outer, state.is_reachable
        changes = state.rewind(mark)
        state.join(region, [{}, changes] if is_reachable else [{}], [changes])

    def elsewhere(self, node: ast.With, body: Body) -> None:
        """Runs a body whose ops go to an unknown place, which may be inside or outside any region."""
        state, outer = self._state, self._state.arm
        for name, source in list(state.scope.items()):
            if isinstance(source, Phi) and source.region.region_op and not source.is_loop_header:
                state.bind(Write(name, node, node, "other", UNKNOWN, None))
        state.arm = None
        body()
        state.arm = outer

    def note(self, node: ast.expr) -> None:
        """Records a yield, or a read of a region's value."""
        if isinstance(node, ast.Call) and (yielded := self._semantics.yielded(node)):
            handle, values = yielded
            region = self.region_of(handle) if handle else None
            if arm := next((a for a in around(self._state.arm) if _takes(a, handle, region)), None):
                arm.yields.append((node, values))
        elif (result := self._semantics.result(node)) and (region := self.region_of(result[0])):
            inner = node.func if isinstance(node, ast.Call) else getattr(node, "value", None)
            # `op.results[0]` says more than the `op.results` in it.
            region.results = [known for known in region.results if known.node is not inner]
            region.results.append(Result(node, result[1], region.holds(self._state.arm)))


def _takes(arm: Arm, handle: ast.Name | None, region: Region | None) -> bool:
    """Whether a yield is for an arm: of its handle's region, or with no handle of any traced one."""
    return arm.region is region if handle else arm.region.region_op is not None
