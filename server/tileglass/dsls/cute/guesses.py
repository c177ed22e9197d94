"""Plausible values for a parameter of a launcher or a constructor, the likeliest first."""

from __future__ import annotations

import ast
import re

from tileglass.core import ArgumentValue, Array, DType, Pointer, Scalar
from tileglass.dsls.cute.host import NUMBERS, STREAM

_POINTEES = ("fp32", "bf16", "fp16", "i32")
_INDEX_NAME = re.compile(
    r"ind(ex|ices)|idx|ids?$|lens?|seqused|offset|target|count|table|semaphore", re.IGNORECASE
)


def candidates(parameter: ast.arg, code: str) -> list[ArgumentValue]:
    """`code` is what uses it. Empty if nothing can be guessed."""
    name, annotation = parameter.arg, ast.unparse(parameter.annotation) if parameter.annotation else ""
    words = set(re.findall(r"\w+", annotation))
    if "stream" in f"{name}{annotation}".lower():
        return [STREAM]
    absent: list[ArgumentValue] = [None] if words & {"Optional", "None"} else []
    return [*absent, *_present(name, words, code)]


def _present(name: str, words: set[str], code: str) -> list[ArgumentValue]:
    if "Numeric" in words or name.endswith("dtype"):
        return [DType("float32"), DType("bfloat16"), DType("float16")]
    if words & {"Tuple", "tuple", "List", "list", "Callable", "dict"}:
        return []
    if "Tensor" in words or (not words and re.match("m[A-Z]", name)):
        dtypes = ("i32", *_POINTEES) if _INDEX_NAME.search(name) else _POINTEES
        ranks = dict.fromkeys((_rank(name, code), 2, 1, 3, 4))
        return [Array(dtype, (None,) * rank) for rank in ranks for dtype in dict.fromkeys(dtypes)]
    if "Pointer" in words:
        return [Pointer(dtype) for dtype in _POINTEES]
    if number := next((NUMBERS[word] for word in sorted(words) if word in NUMBERS), None):
        return [Scalar(number)]
    if "bool" in words:
        return [False, True]
    if "float" in words:
        return [1.0]
    return [128, 64, 1, False] if words & {"int", "Constexpr"} else []


def _rank(name: str, code: str) -> int:
    """As far as subscripts and reads of the shape tell."""
    subscripts = [found.count(",") + 1 for found in re.findall(rf"\b{name}\[([^\[\]()]*)\]", code)]
    axes = [int(axis) + 1 for axis in re.findall(rf"\b{name}(?:\.shape\[|, mode=\[)(\d)", code)]
    return max(subscripts) if subscripts else max([2, *axes])
