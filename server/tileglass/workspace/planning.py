"""Plans a kernel's builds, so that a fault of ours in doing so costs only that kernel."""

from __future__ import annotations

import logging

from tileglass.builds.interpreters import sites_of
from tileglass.builds.jobs import Order
from tileglass.core import Specialization
from tileglass.dsls.dsl import Plan
from tileglass.source.mentions import Mentions
from tileglass.source.module import Function
from tileglass.source.project import Project
from tileglass.source.slices import Slice

_log = logging.getLogger(__name__)


def make_plan(order: Order, kernel: Function, project: Project, mentions: Mentions) -> Plan:
    try:
        return order.compiler.plan(
            kernel, project.view(sites_of(order.python) if order.python else []), mentions
        )
    except Exception as error:
        _log.exception("could not plan %s", kernel.name)
        return _NoPlan(
            kernel, f"tileglass failed to read it ({type(error).__name__}); the log has the details"
        )


class _NoPlan(Plan):
    def __init__(self, kernel: Function, why: str) -> None:
        self._why = why
        self.sources = (kernel.module,)
        self.slice = Slice({}, "", kernel.name, kernel, {}, {}, self.sources)

    def specializations(self, target: str, all_configs: bool) -> list[Specialization]:
        return [Specialization((), (), target)]

    def obstacle(self, specialization: Specialization) -> str:
        return self._why
