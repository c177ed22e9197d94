"""Finds the functions that a rewriter traces."""

from __future__ import annotations

import ast
from collections.abc import Callable

from tileglass.dsls.dsl import Dsl, Traced
from tileglass.source import syntax
from tileglass.source.module import Function, Module


def traced_by(dsl: Dsl, module: Module, decorator_of: Callable[[str], str | None]) -> list[Traced]:
    """Their kind is "kernel" or "jit" if they are rewritten, and "plain" for helpers that those call."""
    found: dict[Function | None, Traced] = {}
    for function in module.functions.values():
        name, decorator = function.decorators[-1] if function.decorators else (None, None)
        if decorator and (kind := decorator_of(name or "")):
            switch = syntax.keyword(decorator, "preprocess")
            if switch is None or isinstance(switch, ast.Constant):
                is_plain = switch is not None and not switch.value
                found[function] = Traced(function, dsl, "plain" if is_plain else kind, kind == "kernel")
        elif function.parent in found and found[function.parent].kind != "plain":
            found[function] = Traced(function, dsl, "jit", False)
    plain = [f for f in module.functions.values() if not (f.parent or f.owner or f.decorators)]
    called = set().union(*(syntax.words(traced.function.source) for traced in found.values() if plain))
    return [*found.values(), *(Traced(f, dsl, "plain", False) for f in plain if f.name in called)]
