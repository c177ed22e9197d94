"""Specializes arguments with the binder that a launch uses, given stand-ins for tensors."""

from __future__ import annotations

import importlib
from typing import Any

import triton.language as tl
from triton._utils import find_paths_if, get_iterable_path
from triton.compiler import ASTSource
from triton.runtime.jit import create_function_from_signature

from ...protocol import KernelJob


class _Tensor:
    """Aligned and under 2 GiB, as a fresh allocation of a usual size is."""

    def __init__(self, dtype: str) -> None:
        self.dtype = "bool" if dtype == "i1" else dtype

    def data_ptr(self) -> int:
        return 0

    def ptr_range(self) -> int:
        return 0


def _descriptor(dtype: str, block: list[int], is_gluon: bool) -> Any:
    """Made without its constructor, which wants a real tensor."""
    module = "triton.experimental.gluon.nvidia.hopper" if is_gluon else "triton.tools.tensor_descriptor"
    descriptor = object.__new__(importlib.import_module(module).TensorDescriptor)
    vars(descriptor).update(base=_Tensor(dtype), shape=block, strides=block, block_shape=block)
    if is_gluon:
        layouts = importlib.import_module("triton.experimental.gluon.language").NVMMASharedLayout
        descriptor.layout = layouts.get_default_for(
            block, tl.dtype(dtype.replace("i", "int").replace("u", "uint"))
        )
    return descriptor


def _value(given: Any, is_gluon: bool) -> Any:
    match given:
        case list():
            return tuple(_value(item, is_gluon) for item in given)
        case {"array": dtype, "shape": block}:
            return _descriptor(dtype, block, is_gluon)
        case {"pointer": dtype}:
            return _Tensor(dtype)
        case {"dtype": name}:
            return getattr(tl, name)
        case {"scalar": dtype}:
            # Neither 1 nor a multiple of 16, so nothing is assumed about it.
            return 3.0 if "f" in dtype else 3
    return given


def bind(kernel: Any, backend: Any, job: KernelJob) -> tuple[Any, Any]:
    """The source and the options that `JITFunction.run` would compile."""
    if hasattr(backend, "is_within_2gb"):
        # AMD's own test imports torch.
        type(backend).is_within_2gb = staticmethod(lambda _: True)
    binder = create_function_from_signature(kernel.signature, kernel.params, backend)
    arguments = job["arguments"]
    passed = {name: _value(given, _is_gluon(kernel)) for name, given in arguments.items()}
    bound, specialization, _ = binder(
        **passed | {name: tl.constexpr(passed[name]) for name in job["constants"]}
    )
    # A parameter called `num_warps` or `num_stages` is an option as well.
    keywords = {name: value for name, value in arguments.items() if isinstance(value, int)}
    options = backend.parse_options({**keywords, **job["options"], "debug": bool(kernel.debug)})
    kinds = [kind for kind, _ in specialization]
    for position, parameter in enumerate(kernel.params):
        given = arguments[parameter.name]
        if isinstance(given, dict) and "scalar" in given and not parameter.annotation_type:
            kinds[position] = given["scalar"]
    values = list(bound.values())
    constants = {p: get_iterable_path(values, p) for p in find_paths_if(kinds, lambda _, k: k == "constexpr")}
    hints = ["" if kind == "constexpr" else hint for kind, hint in specialization]
    attributes = {
        path: backend.parse_attr(get_iterable_path(hints, path))
        for path in find_paths_if(hints, lambda _, hint: isinstance(hint, str))
    }
    signature = dict(zip(kernel.arg_names, kinds, strict=True))
    return _source_type(kernel)(kernel, signature, constants, attributes), options


def _is_gluon(kernel: Any) -> bool:
    return bool(hasattr(kernel, "is_gluon") and kernel.is_gluon())


def _source_type(kernel: Any) -> Any:
    if _is_gluon(kernel):
        from triton.experimental.gluon._runtime import GluonASTSource

        return GluonASTSource
    return ASTSource
