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


def member(name: str | None) -> str | None:
    """`load`, for `triton.language.load`."""
    return next((name.removeprefix(p) for p in _LANGUAGES if name and name.startswith(p)), None)


def is_constexpr(annotation: ast.expr | None) -> bool:
    """By its spelling, as Triton does for annotations that are strings."""
    return annotation is not None and "constexpr" in ast.unparse(annotation)


def jit_decorator(function: Function) -> ast.expr | None:
    return next((decorator for name, decorator in function.decorators if name in _JIT), None)


def entry_kernels(module: Module, jitted: list[Function]) -> set[Function]:
    """The jit functions that are launched or tuned here, or that nothing suggests are helpers."""
    called = set().union(*(_facts(f.source)[0] - {f.name} for f in jitted))

    def is_entry(function: Function) -> bool:
        if function.is_method:
            return False
        if _is_tuned(function) or re.search(
            rf"{function.name}(?<!\w{function.name})\s*\[", module.text.string
        ):
            return True
        return function.name not in called and not _facts(function.source)[1]

    return set(filter(is_entry, jitted))


def _is_tuned(function: Function) -> bool:
    return any(name == "triton.autotune" or syntax.keyword(d, "configs") for name, d in function.decorators)


@lru_cache(maxsize=4096)
def _facts(source: str) -> tuple[frozenset[str], bool]:
    """The names that a function mentions, and whether it returns a value."""
    tree = ast.parse(f"if 1:\n{source}" if source[0] in " \t" else source)
    returns = any(isinstance(node, ast.Return) and node.value for node in ast.walk(tree))
    return frozenset(syntax.names_in(tree)), returns
