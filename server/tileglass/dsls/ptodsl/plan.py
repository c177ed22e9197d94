"""Plans the builds of a PTODSL kernel."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tileglass.dsls.plan import Blame, Plan
from tileglass.dsls.tracing.blame import blame_trace
from tileglass.launches.arguments import Argument, Origin
from tileglass.launches.launch import Launch, Specialization
from tileglass.launches.pins import PinNames, read_pins, spell_pin
from tileglass.launches.results import Build
from tileglass.project.files import Project
from tileglass.project.host_code import HostExpression
from tileglass.project.slicing.slicer import slice_kernel
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function


class PtoPlan(Plan):
    """How to build a PTODSL kernel: it is traced with its constexprs alone, for the target that it names."""

    def __init__(self, kernel: Function, project: Project, pin_names: PinNames) -> None:
        self.slice = slice_kernel(kernel, project, ["ptodsl", "ptoas"], lambda f: f.node.decorator_list)
        pinned, self.pin_problems = read_pins(kernel, pin_names)
        self.launches = [(launch,) for launch in pinned or [Launch(Origin.SOURCE)]]
        self.complete_launches()
        self._target = _target_of(kernel, project)

    def targets(self, wanted: Sequence[str]) -> Sequence[str]:
        return [self._target]

    def complete(self, launch: Launch) -> tuple[Sequence[Argument], Sequence[Argument]]:
        return launch.arguments, ()

    def blame(self, build: Build) -> Blame:
        return blame_trace(build, self.slice, (), "")

    def pin(self, specialization: Specialization) -> str:
        return spell_pin({argument.name: argument.value for argument in specialization.arguments})


def _target_of(kernel: Function, project: Project) -> str:
    """The NPU that a kernel's decorator names, by a literal or a constant, or else PTODSL's default."""
    for decorator in kernel.node.decorator_list:
        if given := ast_utils.keyword(decorator, "target"):
            named = HostExpression(given, kernel.module, kernel.outer, project).followed().node
            if isinstance(named, ast.Constant):
                return str(named.value)
    return "a5"
