"""Triton's own names, and how to tell its kernels from its helpers."""

from __future__ import annotations

import ast
import re
from functools import lru_cache

from tileglass.source import syntax
from tileglass.source.module import Function, Module

_JIT = {"triton.jit", "triton.runtime.jit", "triton.runtime.jit.jit", "triton.experimental.gluon.jit"}
_LANGUAGES = ("triton.language.core.", "triton.language.", "triton.experimental.gluon.language.")

DTYPES = {
    "float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64", "int1": "i1",
    "int8": "i8", "int16": "i16", "int32": "i32", "int64": "i64",
    "uint8": "u8", "uint16": "u16", "uint32": "u32", "uint64": "u64",
    "float8e4nv": "fp8e4nv", "float8e5": "fp8e5", "float8e4b15": "fp8e4b15",
    "float8e4b8": "fp8e4b8", "float8e5b16": "fp8e5b16",
}  # fmt: skip
"""The `tl.` name of each element type, and its name in a signature."""


@lru_cache(maxsize=4096)
def member(name: str | None) -> str | None:
    """`load`, for `triton.language.load`."""
    return next((name.removeprefix(p) for p in _LANGUAGES if name and name.startswith(p)), None)


def is_constexpr(annotation: ast.expr | None) -> bool:
    """By its spelling, as Triton does for annotations that are strings."""
    if isinstance(annotation, ast.Attribute):
        return "constexpr" in annotation.attr
    return annotation is not None and "constexpr" in ast.unparse(annotation)


def jit_decorator(function: Function) -> ast.expr | None:
    return next((decorator for name, decorator in function.decorators if name in _JIT), None)


def entry_kernels(module: Module, jitted: list[Function]) -> set[Function]:
    """The jit functions that are launched or tuned here, or that nothing suggests are helpers."""
    called = set().union(*(syntax.words(f.source) - {f.name} for f in jitted))

    def is_entry(function: Function) -> bool:
        if function.owner:
            return False
        return is_launched(function) or (function.name not in called and not _returns_value(function))

    return set(filter(is_entry, jitted))


def is_launched(function: Function) -> bool:
    """Or tuned, in its own file."""
    if any(name == "triton.autotune" or syntax.keyword(d, "configs") for name, d in function.decorators):
        return True
    return function.name in function.module.remembered(_subscripted)


def _subscripted(module: Module) -> set[str]:
    # Reversed, so that the search starts from the rare bracket and not from every letter.
    return {name[::-1] for name in re.findall(r"\[\s*(\w+)", module.text.string[::-1])}


def _returns_value(function: Function) -> bool:
    return any(isinstance(s, ast.Return) and s.value for s in syntax.statements(function.node.body))
