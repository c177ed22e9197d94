"""Plausible values for a parameter that nothing else gives, the likeliest first."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from tileglass.dsls.triton.launch.library import dtype_value
from tileglass.dsls.triton.launch.usage import UNROLLED, Usage, Use
from tileglass.launches.arguments import ArgumentValue, Array, DType, Pointer, Scalar
from tileglass.launches.dtypes import DTYPES
from tileglass.launches.source.values import UNKNOWN, Known, Tensor

_FLOAT_NAME = re.compile(
    r"(^|_)(eps|epsilon|scale|scaling|alpha|beta|gamma|lr|p|prob|temperature|softcap|multiplier|smoothing|"
    r"threshold|momentum|decay)\d*(_|$)",
    re.IGNORECASE,
)
_FLAG_NAME = re.compile(r"^(is|has|use|with|do|need|needs|store|return|enable|even)_", re.IGNORECASE)
_POINTER_NAME = re.compile(r"ptrs?$|^ptr|pointer$", re.IGNORECASE)
_POINTEES = ("fp32", "fp16", "i32", "i64", "bf16", "i8", "u8", "fp8e4nv", "u32", "i1")
_HELD = {Use.HOLDS_ADDRESSES: "i64", Use.HOLDS_FLAGS: "i1", Use.HOLDS_FP8: "fp8e4nv", Use.HOLDS_BYTES: "u8"}
RUN_TIME_SIZE = 1024
SMALL_SIZE = 16
"""The least that `tl.dot` takes."""


def block_size(usage: Usage) -> int:
    """The guess for a block size. Tiles multiply their sides, so they get small ones."""
    return 64 if usage.has_tiles else 32 if usage.has_flat_tiles else 1024


def candidates(
    parameter: ast.arg, usage: Usage, choices: Sequence[ArgumentValue], given: Known
) -> list[ArgumentValue]:
    """The values to try for a parameter, the likeliest first.

    `choices` are the constants that the kernel compares it with, and `given` is what a launch passes.
    """
    uses, length = usage.of(parameter.arg), usage.lengths.get(parameter.arg, 2)
    if Use.CALLED in uses:
        return [None]
    if Use.DESCRIPTOR in uses:
        blocks = [(*[1] * (length - 2), *sides[-length:]) for sides in ((64, 64), (1, 64), (128, 128))]
        return [Array(dtype, block) for dtype in ("fp16", "fp32") for block in blocks]
    if Use.SEQUENCE in uses:
        items = given.value if isinstance(given.value, tuple) and given.value else [UNKNOWN] * length
        return [
            (each,) * len(items) for each in _single(parameter, usage, (), isinstance(items[0].value, Tensor))
        ]
    return _single(parameter, usage, choices, isinstance(given.value, Tensor))


def _single(
    parameter: ast.arg, usage: Usage, choices: Sequence[ArgumentValue], is_tensor: bool
) -> list[ArgumentValue]:
    name, uses = parameter.arg, usage.of(parameter.arg) - {Use.TESTED}
    is_pointer = is_tensor or Use.POINTER in uses or (uses <= {Use.INTEGER} and _POINTER_NAME.search(name))
    if is_pointer and name not in usage.constexprs:
        first = "i32" if Use.HOLDS_INTEGERS in uses else "fp16" if usage.has_dot else "fp32"
        first = next((dtype for use, dtype in _HELD.items() if use in uses), first)
        compared = [DTYPES[choice.name] for choice in choices if isinstance(choice, DType)]
        return [Pointer(dtype) for dtype in dict.fromkeys((first, *compared, *_POINTEES))]
    is_float = Use.INTEGER not in uses and (Use.FLOAT in uses or bool(_FLOAT_NAME.search(name)))
    if name in usage.constexprs:
        return _constants(name, uses, block_size(usage), choices, is_float)
    annotation = ast.unparse(parameter.annotation).rpartition(".")[2] if parameter.annotation else ""
    if DTYPES.get(annotation, "").startswith(("fp", "bf")) or annotation == "float":
        return [Scalar(DTYPES.get(annotation, "fp32"))]
    numbers: list[ArgumentValue] = [
        RUN_TIME_SIZE,
        Scalar("fp32"),
        Scalar("i64"),
        Scalar("u64"),
        Pointer("fp32"),
    ]
    if Use.HOLDS_ADDRESSES in uses:
        return [Scalar("i64"), *numbers]
    if Use.UNIT_STRIDE in uses:
        return [1, *numbers]
    if uses == {Use.FLAG}:
        return [True, *numbers]
    return [Scalar("fp32"), *numbers] if is_float else numbers


def has_own_role(name: str, usage: Usage) -> bool:
    """Whether a made-up size from the host code would be a poor value for it."""
    return not usage.of(name).isdisjoint({Use.UNROLLS, Use.STAGES, Use.UNIT_STRIDE})


def _constants(
    name: str, uses: set[Use], size: int, choices: Sequence[ArgumentValue], is_float: bool
) -> list[ArgumentValue]:
    sizes: list[ArgumentValue] = [size, 16, 32, 128]
    if Use.DTYPE in uses:
        return [dtype_value("float32"), dtype_value("float16"), dtype_value("int32")]
    if Use.PRECISION in uses:
        return ["ieee", "tf32"]
    if Use.STAGES in uses or "stages" in name.lower():
        return [2, 1]
    if Use.UNROLLS in uses:
        return [UNROLLED, *sizes]
    if Use.UNIT_STRIDE in uses:
        return [1, *sizes]
    if Use.BLOCK_SIZE in uses:
        return sizes
    if choices and Use.INTEGER not in uses:
        return [*choices, *(() if isinstance(choices[0], str) else sizes)]
    if (Use.FLAG in uses and Use.INTEGER not in uses) or _FLAG_NAME.search(name):
        return [True, False]
    return [1.0, *sizes] if is_float else [*sizes, 1, 1.0, dtype_value("float32")]
