"""A region rebinds a name that it does not carry, which makes that name a local of its own function."""

from __future__ import annotations

from collections.abc import Iterator

from tileglass.dsls.outlining.profile import OutliningProfile
from tileglass.flow.analysis import Escape, Route
from tileglass.flow.graph import Phi, Region, has_ended, is_certain, writes_behind
from tileglass.flow.profile import Fault, Flow


def check(flow: Flow) -> Iterator[Fault]:
    """Finds the reads in a region that fail because the region rebinds their name."""
    assert isinstance(flow.profile, OutliningProfile)
    for phi in flow.graph.phis:
        region, before = phi.region, phi.region.entry.get(phi.name)
        if not region.is_native or phi.is_loop_header or before is None or has_ended(before):
            continue
        if not flow.profile.in_scope(flow, region, phi.name) and None not in writes_behind(before):
            yield from _read_too_early(flow, region, phi)


def _read_too_early(flow: Flow, region: Region, phi: Phi) -> Iterator[Fault]:
    name = phi.name
    writes = [
        w for w in flow.writes_of[name] if w.binder == "assignment" and not w.access and region.holds(w.arm)
    ]
    for read in flow.graph.reads.values():
        arm = region.arm_around(read.arm) if read.node.id == name and is_certain(read.arm) else None
        write = next((w for w in writes if region.arm_around(w.arm) is arm), None) if arm else None
        if write and any(w and not region.holds(w.arm) for w in writes_behind(read.source)):
            message = (
                f"`{name}` rebound in `{region.kind}` without yield: "
                f"{flow.profile.title} does not carry it, so line {read.node.lineno} fails to find it. "
                f"Put `{name} = {name}` before the `{region.kind}`"
            )
            fix = flow.profile.repair(flow, Escape(write, region, read, Route.AFTER))
            yield Fault(write.target, message, ((read.node, f"`{name}` is read here"),), fix)
            return
