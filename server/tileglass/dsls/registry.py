"""The DSLs that tileglass knows."""

from __future__ import annotations

from tileglass.dsls.dsl import Dsl, Traced
from tileglass.dsls.ptodsl.dsl import PtoDsl
from tileglass.dsls.triton.dsl import Triton
from tileglass.flow.analysis import Flow
from tileglass.source.module import Module
from tileglass.source.names import Names

DSLS: tuple[Dsl, ...] = (Triton(), PtoDsl())


def may_have_kernels(text: str) -> bool:
    """Spares every other Python file the parser."""
    return any(dsl.name in text for dsl in DSLS)


def traced_functions(module: Module) -> list[Traced]:
    found = [traced for dsl in DSLS if module.names_package(dsl.name) for traced in dsl.traced(module)]
    return sorted(found, key=lambda traced: traced.function.node.lineno)


def analyse(traced: Traced) -> Flow:
    names = Names(traced.function)
    return Flow(traced.function, traced.dsl.profile(traced.kind, names), names)
