"""Finds the functions that CuTe DSL traces."""

from __future__ import annotations

from tileglass.dsls.cute.profile import CuteProfile
from tileglass.dsls.dsl import Compiler, Traced
from tileglass.dsls.outlining import shadowing
from tileglass.dsls.outlining.finding import traced_by
from tileglass.flow.profile import Profile, Release
from tileglass.source.module import Module
from tileglass.source.names import Names


class Cute:
    name = "cute"
    title = "CuTe DSL"
    package = "nvidia_cutlass_dsl"
    keyword = "cutlass"
    rules = (shadowing.RULE,)
    compiler: Compiler | None = None

    def traced(self, module: Module) -> list[Traced]:
        return traced_by(self, module, {"cutlass.cute.kernel": "kernel", "cutlass.cute.jit": "jit"}.get)

    def profile(self, kind: str, names: Names, release: Release | None) -> Profile:
        return CuteProfile(names, kind, release)
