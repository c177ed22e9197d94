"""The DSLs that tileglass knows."""

from __future__ import annotations

from tileglass.dsls.cute.dsl import Cute
from tileglass.dsls.dsl import Dsl, Traced
from tileglass.dsls.flydsl.dsl import FlyDsl
from tileglass.dsls.mlir.dsl import MlirBuilders
from tileglass.dsls.ptodsl.dsl import PtoDsl
from tileglass.dsls.triton.dsl import Triton
from tileglass.source.module import Function, Module

DSLS: tuple[Dsl, ...] = (Triton(), PtoDsl(), Cute(), FlyDsl(), MlirBuilders())
"""A function is the first one's that claims it."""


def may_have_kernels(text: str) -> bool:
    """Spares every other Python file the parser."""
    return any(dsl.keyword in text for dsl in DSLS)


def traced_functions(module: Module) -> list[Traced]:
    found: dict[Function, Traced] = {}
    for dsl in DSLS:
        for traced in dsl.traced(module) if module.names_package(dsl.keyword) else ():
            found.setdefault(traced.function, traced)
    return sorted(found.values(), key=lambda traced: traced.function.node.lineno)
