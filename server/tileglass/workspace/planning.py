"""Plans a kernel's builds, so that a fault of ours in doing so costs only that kernel."""

from __future__ import annotations

import logging
from collections.abc import Sequence

from tileglass.core import Build, Finding, Specialization
from tileglass.dsls.dsl import Blame, Compiler, Plan
from tileglass.source.mentions import Mentions
from tileglass.source.module import Function
from tileglass.source.project import Project
from tileglass.source.slices import Slice

_log = logging.getLogger(__name__)


def make_plan(compiler: Compiler, kernel: Function, project: Project, mentions: Mentions) -> Plan:
    try:
        return compiler.plan(kernel, project, mentions)
    except Exception as error:
        _log.exception("could not plan %s", kernel.name)
        return _NoPlan(
            kernel, f"tileglass failed to read it ({type(error).__name__}); the log has the details"
        )


class _NoPlan:
    findings: Sequence[Finding] = ()
    is_tuned = False

    def __init__(self, kernel: Function, obstacle: str) -> None:
        self.obstacle = obstacle
        self.sources = (kernel.module,)
        self.slice = Slice({}, "", kernel.name, {}, {}, self.sources)

    def specializations(self, target: str, all_configs: bool) -> list[Specialization]:
        return [Specialization((), (), target)]

    def blame(self, build: Build) -> Blame:
        return Blame(self.obstacle)

    def pin(self, specialization: Specialization) -> str:
        return ""
