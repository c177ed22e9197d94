"""Finds the functions that FlyDSL traces."""

from __future__ import annotations

from tileglass.dsls.dsl import Compiler, Traced
from tileglass.dsls.flydsl.profile import FlyProfile
from tileglass.dsls.outlining import shadowing
from tileglass.dsls.outlining.finding import traced_by
from tileglass.flow.profile import Profile, Release
from tileglass.source.module import Module
from tileglass.source.names import Names


class FlyDsl:
    name = package = keyword = "flydsl"
    title = "FlyDSL"
    rules = (shadowing.RULE,)
    compiler: Compiler | None = None

    def traced(self, module: Module) -> list[Traced]:
        return traced_by(self, module, _decorator)

    def profile(self, kind: str, names: Names, release: Release | None) -> Profile:
        return FlyProfile(names, kind)


def _decorator(name: str) -> str | None:
    last = name.rpartition(".")[2]
    return last if name.startswith("flydsl.") and last in ("kernel", "jit") else None
