"""What a worker is asked to build."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

from tileglass.base.immutable import immutable
from tileglass.dsls.dsl import Compiler
from tileglass.dsls.plan import Plan
from tileglass.launches.arguments import (
    Argument,
    ArgumentValue,
    Array,
    Constructed,
    DType,
    Evidence,
    Opaque,
    Pointer,
    Scalar,
)
from tileglass.launches.launch import Launch, Specialization
from tileglass.launches.results import Depth
from tileglass.launches.targets import TARGETS
from tileglass.worker.protocol import EVALUABLE, KernelJob, Replay, Role

_AS_RECORDED = (Evidence.RECORDING, Evidence.UNCOMPUTED, Evidence.AUTOTUNE, Evidence.HEURISTIC)

Consent = Callable[[Sequence[Path]], str | None]
"""Given the files that a job would run, the kernel's first, says why it may not run; None if it may."""


@immutable
class Order:
    """The way to build a kernel: with which interpreter, how far, and which stages of IR to keep."""

    python: str | None
    """The interpreter that builds; None if none has the compiler."""
    compiler: Compiler
    depth: Depth
    seconds: float
    stages: tuple[str, ...]
    consent: Consent = field(compare=False)
    is_chosen: bool = False
    """Whether the user named the interpreter."""
    has_named_targets: bool = False
    """Whether the user named the GPUs, as opposed to leaving them to the default."""

    def compiler_variables(self) -> list[tuple[str, str]]:
        """The environment variables that the compiler itself may read."""
        prefixes = ("PYTHONPATH", *self.compiler.environment_prefixes)
        return sorted((name, value) for name, value in os.environ.items() if name.startswith(prefixes))


def kernel_job(plan: Plan, specialization: Specialization, order: Order) -> KernelJob:
    """The job that builds one specialization. Equal jobs share a result, so it names no place."""
    launch = next(iter(specialization.launches), None)
    replay = _replay(plan, specialization)
    # A recorded launch has been through its tuner and its heuristics.
    wrappers = [] if replay else plan.slice.wrappers
    target, has_wrappers = TARGETS.get(specialization.target), bool(wrappers)
    options = [option for option in specialization.options if option.is_known or option.value is not None]
    return {
        "modules": plan.slice.modules,
        "module": plan.slice.module,
        "entry": plan.slice.entry,
        "kernel": plan.slice.kernel.name,
        "wrappers": wrappers,
        "arguments": {each.name: _encoded(each.value, has_wrappers) for each in specialization.arguments},
        "options": {option.name: _encoded(option.value, has_wrappers) for option in options},
        "roles": {each.name: _role(each, launch) for each in (*specialization.arguments, *options)},
        "assumed": list(specialization.guessed) if has_wrappers else [],
        "positional": launch.positional if launch else None,
        "constants": list(plan.constants),
        "replay": replay,
        "open_integers": plan.open_integers(specialization) if EVALUABLE in order.stages else [],
        "last_line": None,
        "config": specialization.config,
        "target": specialization.target,
        "warp_size": target.warp_size if target else 0,
        "shared_limit": target.shared_limit if target else 0,
        "depth": order.depth,
        "stages": list(order.stages),
    }


def _replay(plan: Plan, specialization: Specialization) -> Replay | None:
    if specialization.recording is None or (compilation := specialization.recording.compilation) is None:
        return None
    given = (*specialization.arguments, *specialization.options)
    changed = {argument.name for argument in given if argument.evidence not in _AS_RECORDED}
    replay: Replay = {
        "kernel": compilation.kernel,
        "values": {name: value for name, value in compilation.values.items() if name not in changed},
        "definitions": [],
        "unresolved": plan.slice.unresolved,
    }
    for name, bindings in compilation.definitions:
        found = plan.slice.definitions.get(name) if name else None
        replay["definitions"].append(
            found and {"module": found[0], "step": found[1], "bindings": {**bindings}}
        )
    return replay


def _role(argument: Argument, launch: Launch | None) -> Role:
    if argument.evidence in (Evidence.PIN, Evidence.RETRY, Evidence.VARIANT) and not isinstance(
        argument.value, Opaque
    ):
        return "forced"
    is_passed = launch is not None and argument.name in launch.passes
    return (
        "passed" if is_passed or (argument.evidence is Evidence.LAUNCH and argument.is_known) else "fallback"
    )


def _encoded(value: ArgumentValue, with_shapes: bool = False) -> object:
    match value:
        case Pointer(dtype, shape):
            return {"pointer": dtype, "shape": shape if with_shapes else None}
        case Scalar(dtype):
            return {"scalar": dtype}
        case DType(name):
            return {"dtype": name}
        case Array(dtype, shape, order, alignment, layout):
            geometry = {"shape": shape, "order": order, "alignment": alignment, "layout": _encoded(layout)}
            return {"array": dtype, **geometry}
        case Constructed(constructor, arguments, keywords):
            named = {name: _encoded(each) for name, each in keywords}
            return {"constructor": constructor, "arguments": _encoded(arguments), "keywords": named}
        case Opaque():
            return None
        case tuple():
            return [_encoded(item, with_shapes) for item in value]
    return value


def decoded(given: Any) -> ArgumentValue:
    """The value of an argument that a worker has reported as JSON."""
    match given:
        case list():
            return tuple(map(decoded, given))
        case {"dtype": name, "spelling": spelling}:
            return DType(name, spelling)
        case {"array": dtype, "shape": shape}:
            return Array(dtype, tuple(shape))
        case None | int() | float() | str():
            return given
    return Opaque(given["description"])
