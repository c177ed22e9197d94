"""Plans a kernel's builds. It reads the project and runs none of it."""

from __future__ import annotations

import logging

from tileglass.builds.jobs import Order
from tileglass.builds.outcomes import our_failure
from tileglass.builds.processes.import_paths import package_folder, sites_of
from tileglass.check.kernel_builds import KernelBuilds, Placement, Slot
from tileglass.check.snapshot import Snapshot
from tileglass.dsls.plan import Plan
from tileglass.launches.launch import Specialization
from tileglass.project.dependencies import Dependencies
from tileglass.project.slicing.anchors import Anchors
from tileglass.project.slicing.slices import Slice
from tileglass.syntax.module import Function
from tileglass.syntax.reads import recorded

_log = logging.getLogger(__name__)


def plan_builds(snapshot: Snapshot, kernel: Function, order: Order, targets: tuple[str, ...]) -> KernelBuilds:
    """A kernel's builds, none of them started. A fault of ours in planning costs only this kernel."""
    dependencies = Dependencies()
    project = snapshot.checker.project.with_haste(False).recording(dependencies)
    try:
        with_sites = project.with_sites(sites_of(order.python) if order.python else [])
        plan, read = recorded(order.compiler.plan, kernel, with_sites)
    except Exception as error:
        _log.exception("could not plan %s", kernel.name)
        plan, read, dependencies.is_complete = _NoPlan(kernel, our_failure(error)), (), False
    project.depend_on_part(kernel, read)
    if plan.framework and order.python and (folder := package_folder(order.python, plan.framework.folder)):
        for path in folder.glob("*.py"):
            project.stamp(path)
    slots = [Slot(each) for target in plan.targets(targets) for each in plan.specializations(target)]
    placement = Placement(snapshot, Anchors(plan.slice, snapshot.module))
    return KernelBuilds(kernel.key, plan, order, dependencies, placement, slots)


class _NoPlan(Plan):
    """The plan of a kernel that could not be planned. Its one build says why."""

    def __init__(self, kernel: Function, why: str) -> None:
        self._why = why
        self.slice = Slice({}, "", kernel.name, kernel, {}, {}, (kernel.module,))
        self.launches = [()]

    def specializations(self, target: str) -> list[Specialization]:
        return [Specialization((), (), target)]

    def obstacle(self, specialization: Specialization) -> str:
        return self._why
