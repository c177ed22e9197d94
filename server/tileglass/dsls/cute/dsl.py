"""Presents CuTe DSL to the other layers, and finds the functions that it traces."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tileglass.base.platforms import how_to_install
from tileglass.dsls import outlining
from tileglass.dsls.cute.dtypes import CUTLASS_DTYPES
from tileglass.dsls.cute.rules import RULES
from tileglass.dsls.dsl import Compiler, DslFunction, Replay
from tileglass.dsls.editing import Editing
from tileglass.dsls.outlining.functions import rewritten_functions
from tileglass.dsls.plan import Plan
from tileglass.flow.profile import Profile, Release
from tileglass.ir.listings.stages import ASSEMBLY, FRONT_END, IrStage
from tileglass.launches.dtypes import DTYPES
from tileglass.launches.pins import PinNames
from tileglass.launches.recordings.store import recorded_keys
from tileglass.project.files import Project
from tileglass.project.queries.names import Names
from tileglass.syntax.module import Function, Module


class Cute:
    """CuTe DSL as the rest of tileglass sees it: its functions, its profile and its compiler."""

    name = "cute"
    title = "CuTe DSL"
    package = distribution = "nvidia_cutlass_dsl"
    import_name = "cutlass"
    usual_names: Mapping[str, str] = {"cute": "cutlass.cute", "cutlass": "cutlass"}
    rules = (*outlining.RULES, *RULES)
    environment_prefixes: tuple[str, ...] = ("CUTE_", "CUDA_", "MLIR", "LLVM")
    pass_tool: str | None = None
    function_op: str | None = None
    ir_suffixes: tuple[str, ...] = ()
    replay: Replay | None = Replay.PROGRAM
    stages: Mapping[str, IrStage] = {"source": FRONT_END, "ptx": ASSEMBLY["ptx"], "sass": ASSEMBLY["sass"]}
    how_to_get = how_to_install("nvidia-cutlass-dsl")
    pin_values: tuple[str, ...] = (
        *("fp16[?, 128]", "bf16[?, 128]", "fp32[?]", "*fp16", "*bf16", "*fp32", "i32", "fp32"),
        *("cutlass.Float16", "cutlass.BFloat16", "cutlass.Float32", "True", "False", "None"),
    )

    @property
    def compiler(self) -> Compiler:
        return self

    def plan(self, kernel: Function, project: Project) -> Plan:
        # On first use, so that the first diagnostics do not wait for it.
        from tileglass.dsls.cute.plan import CutePlan

        return CutePlan(kernel, project, self.pin_names(kernel, project))

    def pin_names(self, kernel: Function, project: Project) -> PinNames:
        from tileglass.dsls.cute.calls import constructor_of, own_parameters
        from tileglass.dsls.cute.host import dtype_value, launcher_of

        callee = launcher_of(kernel) or kernel
        functions = callee, constructor_of(callee, project)
        parameters, options = ([each.arg for each in own_parameters(function)] for function in functions)
        return PinNames(
            parameters,
            options,
            {name: dtype_value(short) for name, short in (DTYPES | CUTLASS_DTYPES).items()},
        )

    @property
    def editing(self) -> Editing:
        from tileglass.dsls.cute.editing import CuteEditing

        return CuteEditing()

    def dsl_functions(self, module: Module, project: Project) -> list[DslFunction]:
        kinds = {"cutlass.cute.kernel": "kernel", "cutlass.cute.jit": "jit"}
        found = rewritten_functions(self, module, project, kinds.get)
        # A launcher that failed in a run before it reached a kernel is reported as if it were one.
        recorded = recorded_keys(module, project, self.name) if found else set()
        return [replace(each, is_entry=True) if each.function.key in recorded else each for each in found]

    def profile(self, kind: str, names: Names, release: Release | None) -> Profile:
        from tileglass.dsls.cute.profile import CuteProfile

        return CuteProfile(names, kind, release)
