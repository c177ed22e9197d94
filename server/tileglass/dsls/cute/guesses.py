"""Plausible values for a parameter of a launcher or a constructor, the likeliest first."""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tileglass.dsls.cute.dtypes import CUTLASS_DTYPES
from tileglass.dsls.cute.host import STREAM, dtype_value
from tileglass.launches.arguments import Argument, ArgumentValue, Array, DType, Evidence, Pointer, Scalar
from tileglass.launches.launch import Specialization
from tileglass.syntax import ast_utils

_POINTEES = ("fp32", "bf16", "fp16", "i32")
_INDEX_NAME = re.compile(
    r"ind(ex|ices)|idx|ids?$|lens?|seqused|offset|target|count|table|semaphore", re.IGNORECASE
)
_SUM_NAME = re.compile(r"acc|lse|sum|rstd|mean|loss|scale", re.IGNORECASE)
"""The names of sums, which stay wide when the other tensors are narrow."""
_SIZE = 128


def candidates(parameter: ast.arg, known_ranks: Mapping[str, int]) -> list[ArgumentValue]:
    """The values to try for a parameter, which are none if nothing can be guessed."""
    name, words = parameter.arg, _names_in(parameter.annotation) if parameter.annotation else set()
    if any(word.lower().endswith("stream") for word in words or [name]):
        return [STREAM]
    absent: list[ArgumentValue] = [None] if words & {"Optional", "None"} else []
    return [*absent, *_present(name, words, known_ranks.get(name, 2))]


def _names_in(annotation: ast.AST) -> set[str]:
    """The names in an annotation, the parts of dotted ones and `None` among them."""
    names = set()
    for node in ast_utils.walk(annotation):
        match node:
            case ast.Name(name) | ast.Attribute(_, name):
                names.add(name)
            case ast.Constant(None):
                names.add("None")
            case ast.Constant(str(quoted)):
                with contextlib.suppress(SyntaxError, ValueError, RecursionError):
                    names |= _names_in(ast.parse(quoted, mode="eval"))
    return names


def _present(name: str, words: set[str], likeliest_rank: int) -> list[ArgumentValue]:
    """The values other than None to try for a parameter, by its name and the `words` of its annotation."""
    if "Numeric" in words or name.endswith("dtype"):
        return [dtype_value(short) for short in ("fp32", "bf16", "fp16")]
    if words & {"Tuple", "tuple", "List", "list", "Callable", "dict"}:
        return []
    if "Tensor" in words or (not words and re.match("m[A-Z]", name)):
        dtypes = ("i32", *_POINTEES) if _INDEX_NAME.search(name) else _POINTEES
        tried = dict.fromkeys((likeliest_rank, 2, 1, 3, 4))
        return [Array(dtype, (None,) * rank) for rank in tried for dtype in dict.fromkeys(dtypes)]
    if "Pointer" in words:
        return [Pointer(dtype) for dtype in _POINTEES]
    if number := next((CUTLASS_DTYPES[word] for word in sorted(words) if word in CUTLASS_DTYPES), None):
        return [Scalar(number)]
    if "bool" in words:
        return [False, True]
    if "float" in words:
        return [1.0]
    return [128, 64, 1, False] if words & {"int", "Constexpr"} else []


def ranks(code: ast.AST) -> dict[str, int]:
    """The rank of the tensor behind each name, as far as subscripts and reads of its modes tell."""
    indexed: dict[str, int] = {}
    at_least: dict[str, int] = {}

    def note_modes(name: str, modes: list[ast.expr]) -> None:
        numbers = (mode.value for mode in modes if isinstance(mode, ast.Constant))
        at_least[name] = max([at_least.get(name, 2), *(n + 1 for n in numbers if type(n) is int and n < 10)])

    for node in ast_utils.walk(code):
        match node:
            case ast.Subscript(ast.Name(name), index):
                rank = len(index.elts) if isinstance(index, ast.Tuple) else 1
                indexed[name] = max(indexed.get(name, 1), rank)
            case ast.Subscript(ast.Attribute(ast.Name(name), "shape"), mode):
                note_modes(name, [mode])
            case ast.Call(args=[*_, ast.Name(name) | ast.Attribute(ast.Name(name), "layout")]):
                if isinstance(modes := ast_utils.keyword(node, "mode"), ast.List):
                    note_modes(name, modes.elts)
    return at_least | indexed


def retries(failed: Specialization, choices: Mapping[str, list[ArgumentValue]]) -> Iterator[Specialization]:
    """The guesses to try next. Tensors tend to share a rank and a dtype, so all change together."""
    guessed = {
        a.name: a.value for a in failed.arguments if a.evidence in (Evidence.ANNOTATION, Evidence.RETRY)
    }
    tensors = {name: value for name, value in guessed.items() if isinstance(value, Array)}
    for dtype in ("bf16", "fp32"):
        changes = {
            name: replace(tensor, dtype=dtype)
            for name, tensor in tensors.items()
            if "f" in tensor.dtype and tensor.dtype != dtype and not _SUM_NAME.search(name)
        }
        constructed = tuple(_with_dtype(option, dtype) for option in failed.options)
        if changes:
            yield replace(failed.with_guesses(changes), options=constructed)
    static = {n: replace(t, shape=(_SIZE,) * len(t.shape)) for n, t in tensors.items() if None in t.shape}
    present = {n: choices[n][1] for n, value in guessed.items() if value is None and choices[n][1:]}
    ranked = (
        {n: replace(t, shape=t.shape[:1] * rank) for n, t in tensors.items() if len(t.shape) != rank}
        for rank in (1, 2, 3, 4)
    )
    variants: list[Mapping[str, ArgumentValue]] = [static, present, *ranked]
    yield from (failed.with_guesses(variant) for variant in variants if variant)


def _with_dtype(option: Argument, dtype: str) -> Argument:
    """A constructor's argument with another dtype, if it is a guessed one that is not for a sum."""
    is_guessed_dtype = option.evidence is Evidence.ANNOTATION and isinstance(option.value, DType)
    if is_guessed_dtype and not _SUM_NAME.search(option.name):
        return replace(option, value=dtype_value(dtype))
    return option
