"""Moves guessed constexprs until a kernel's own `static_assert`s hold."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence

from tileglass.launches.arguments import ArgumentValue
from tileglass.syntax import ast_utils

_SIZES = (128, 64, 32, 16, 256, 512, 1024, 2048, 4096, 8, 4, 2, 1, 0)

Holds = Callable[[ast.expr, Mapping[str, ArgumentValue]], bool]
"""False only if the test surely fails with those values."""


def satisfying(
    tests: Sequence[ast.expr],
    values: Mapping[str, ArgumentValue],
    free: Mapping[str, Sequence[ArgumentValue]],
    holds: Holds,
) -> dict[str, ArgumentValue]:
    """The changes to some guesses under which a kernel's assertions hold.

    `free` has the candidates for each value that may change.
    """
    parts = [part for test in tests for part in _conjuncts(test)]
    changes: dict[str, ArgumentValue] = {}
    for done, test in enumerate(parts, 1):
        now = {**values, **changes}
        if holds(test, now):
            continue
        kept = [part for part in parts[: done - 1] if holds(part, now)]
        constants = [
            n.value
            for n in ast_utils.walk(test)
            if isinstance(n, ast.Constant) and isinstance(n.value, int | str)
        ]
        tries = (
            {name: value}
            for name in sorted(ast_utils.names_in(test) & free.keys())
            for value in (*free[name], *constants, *_SIZES)
            if type(value) is type(now[name])
        )
        changes |= next((c for c in tries if all(holds(part, now | c) for part in (test, *kept))), {})
    return changes


def _conjuncts(test: ast.expr) -> list[ast.expr]:
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        return [part for value in test.values for part in _conjuncts(value)]
    return [test]
