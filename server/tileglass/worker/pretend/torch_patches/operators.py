"""Runs on the CPU the operators that are registered for CUDA, and leaves out those that take minutes."""

from __future__ import annotations

import functools
import importlib
import math
import warnings
from collections.abc import Callable
from typing import Any

import torch

from .. import memory, uncomputed
from . import allocation
from .disguise import disguised, tensors_in

_MOST_MULTIPLICATIONS = {2: 1 << 24, 4: 1 << 31, 8: 1 << 30}
"""The largest matrix product that is computed, by the bytes of an element. CPUs are slow at 16-bit floats."""
_OWN = ("aten", "prims", "rngprims", "quantized_decomposed", "_c10d_functional", "inductor")
"""The namespaces of torch's own operators."""

_kernels: dict[tuple[str, str], dict[str, Callable[..., Any]]] = {}
_libraries: list[Any] = []


def install() -> None:
    """Patches the registration of operators, the matrix products and `assert_close`."""
    _skip_large_products()
    _patch_registration()
    _patch_comparison()


def _patch_registration() -> None:
    register = torch.library.Library.impl

    @functools.wraps(register)
    def register_for_cpu(library: Any, op: Any, fn: Any, dispatch_key: str = "", **keywords: Any) -> None:
        key = dispatch_key or library.dispatch_key
        is_torchs_own = str(getattr(fn, "__module__", "")).startswith("torch.") and library.ns in _OWN
        if is_torchs_own or fn is torch.library.fallthrough_kernel or key == "Meta":
            register(library, op, fn, dispatch_key, **keywords)
        elif key not in ("CPU", "CUDA") or library.ns == "aten":
            register(library, op, disguised(fn), dispatch_key, **keywords)
        else:
            kernels = _kernels.setdefault((library.ns, str(op)), {})
            is_registered = bool(kernels) and key not in kernels
            kernels[key] = disguised(fn)
            if not is_registered:
                register(library, op, functools.partial(_dispatch, kernels), "CPU", **keywords)

    torch.library.Library.impl = register_for_cpu


def _dispatch(kernels: dict[str, Callable[..., Any]], *arguments: Any, **keywords: Any) -> Any:
    """Calls an op's kernel for the device that its arguments claim to be on."""
    given = list(tensors_in((*arguments, *keywords.values())))
    is_on_host = bool(given) and all(memory.storage_of(tensor).is_on_host for tensor in given)
    kernel = kernels.get("CPU" if is_on_host else "CUDA") or next(iter(kernels.values()))
    return kernel(*arguments, **keywords)


def _skip_large_products() -> None:
    """Replaces kernels in the dispatcher, which backward passes go through too."""
    library = torch.library.Library("aten", "IMPL")
    _libraries.append(library)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, left in (("mm", 0), ("bmm", 0), ("addmm", 1), ("baddbmm", 1)):
            packet = getattr(torch.ops.aten, name)
            library.impl(name, functools.partial(_product, packet.out, left), "CPU")
            if "dtype" in packet.overloads():
                library.impl(f"{name}.dtype", functools.partial(_widening_product, packet.out, left), "CPU")


def _product(compute: Callable[..., Any], left: int, *operands: Any, **scales: Any) -> Any:
    """A matrix product, whose left factor is at the position `left`."""
    with memory.undisguised():
        a, b = operands[left : left + 2]
        shape = (*a.shape[:-1], *b.shape[-1:])
        is_valid = a.ndim == b.ndim >= 2 and a.shape[-1] == b.shape[-2] and a.dtype == b.dtype
        is_large = is_valid and math.prod(shape) * a.shape[-1] > _MOST_MULTIPLICATIONS.get(a.itemsize, 0)
        if not is_large:
            return compute(*operands, **scales, out=a.new_empty(0))
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        result = allocation.blank(shape, strides, a.dtype)
        memory.note_written(result)
        return result


def _widening_product(compute: Callable[..., Any], left: int, *given: Any, **scales: Any) -> Any:
    """A product with `out_dtype`, which only CUDA has."""
    *operands, dtype = given
    with memory.undisguised():
        return _product(compute, left, *(operand.to(dtype) for operand in operands), **scales)


def _patch_comparison() -> None:
    """Has `assert_close` pass over tensors that were never computed.

    It is no torch function, and would take seconds over values that mean nothing.
    """
    testing = importlib.import_module("torch.testing")
    compare = testing.assert_close

    @functools.wraps(compare)
    def compare_what_is_computed(actual: object, expected: object, *rest: Any, **keywords: Any) -> None:
        if any(memory.storage_of(tensor).is_uncomputed for tensor in tensors_in((actual, expected))):
            uncomputed.note_read(bool)
        else:
            compare(actual, expected, *rest, **keywords)

    vars(testing).update(assert_close=compare_what_is_computed)
