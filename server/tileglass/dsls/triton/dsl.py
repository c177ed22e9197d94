"""Finds Triton's kernels."""

from __future__ import annotations

from tileglass.dsls.dsl import Compiler, Plan, Traced
from tileglass.dsls.triton.language import entry_kernels, jit_decorator
from tileglass.dsls.triton.plan import TritonPlan
from tileglass.dsls.triton.profile import TritonProfile
from tileglass.flow.profile import Profile
from tileglass.source.mentions import Mentions
from tileglass.source.module import Function, Module
from tileglass.source.names import Names
from tileglass.source.project import Project


class Triton:
    name = "triton"
    title = "Triton"
    package = "triton"

    @property
    def compiler(self) -> Compiler:
        return self

    def traced(self, module: Module) -> list[Traced]:
        jitted = [function for function in module.functions.values() if jit_decorator(function)]
        entries = entry_kernels(module, jitted)
        return [Traced(f, self, "entry" if f in entries else "helper", f in entries) for f in jitted]

    def profile(self, kind: str, names: Names) -> Profile:
        return TritonProfile(names, is_entry=kind == "entry")

    def plan(self, kernel: Function, project: Project, mentions: Mentions) -> Plan:
        return TritonPlan(kernel, project, mentions)
