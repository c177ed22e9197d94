"""Finds the functions that FlyDSL traces."""

from __future__ import annotations

from collections.abc import Mapping

from tileglass.dsls import outlining
from tileglass.dsls.dsl import Compiler, DslFunction
from tileglass.dsls.editing import Editing
from tileglass.dsls.outlining.functions import rewritten_functions
from tileglass.flow.profile import Profile, Release
from tileglass.project.files import Project
from tileglass.project.queries.names import Names
from tileglass.syntax.module import Module


class FlyDsl:
    """FlyDSL as the rest of tileglass sees it: its functions and its profile. It is not built."""

    name = package = distribution = import_name = "flydsl"
    usual_names: Mapping[str, str] = {}
    title = "FlyDSL"
    rules = outlining.RULES
    compiler: Compiler | None = None
    editing: Editing | None = None

    def dsl_functions(self, module: Module, project: Project) -> list[DslFunction]:
        return rewritten_functions(self, module, project, _kind_of_decorator)

    def profile(self, kind: str, names: Names, release: Release | None) -> Profile:
        from tileglass.dsls.flydsl.profile import FlyProfile

        return FlyProfile(names, kind)


def _kind_of_decorator(name: str) -> str | None:
    last = name.rpartition(".")[2]
    return last if name.startswith("flydsl.") and last in ("kernel", "jit") else None
