"""Prefers, for a constexpr that chooses between branches, the guess under which most code is compiled."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence

from tileglass.dsls.triton.language import member
from tileglass.launches.arguments import ArgumentValue
from tileglass.launches.source.evaluator import Evaluator
from tileglass.launches.source.values import UNKNOWN, Known
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

_MODES = (1, 2, 3, 4, 0)
_DEEPEST_CALL = 3
_WEIGHT_OF_A_DOT = 20
_LEAST_SHARE = 0.25
_REFUSED = -10_000


class Coverage:
    """Estimates how much of a kernel is compiled, in calls. `helpers` are its slice's functions by name."""

    def __init__(self, kernel: Function, helpers: Mapping[str, Function], evaluator: Evaluator) -> None:
        self._kernel = kernel
        self._helpers = helpers
        self._evaluator = evaluator

    def ranked(
        self, name: str, candidates: Sequence[ArgumentValue], values: Mapping[str, ArgumentValue]
    ) -> list[ArgumentValue]:
        """The plausible values for `name`, the one that compiles the most first.

        Those under which most of the kernel is gone are left out. They would cure any failure, and give
        the figures of an empty kernel.
        """
        integers = dict.fromkeys(each for each in (values[name], *candidates, *_MODES) if type(each) is int)
        amounts = {value: self._of_kernel({**values, name: value}) for value in integers}
        most = max(amounts.values())
        if all(amount == most for amount in amounts.values()):
            return [values[name], *(each for each in candidates if repr(each) != repr(values[name]))]
        worthy = (value for value, amount in amounts.items() if amount >= min(most, most * _LEAST_SHARE))
        return [*sorted(worthy, key=lambda value: -amounts[value])]

    def _of_kernel(self, values: Mapping[str, ArgumentValue]) -> int:
        return self._of_function(self._kernel, as_known(values), depth=0)

    def _of_function(self, function: Function, given: Mapping[str, Known], depth: int) -> int:
        names = dict.fromkeys((*function.scope.arguments, *function.scope.bindings), UNKNOWN) | dict(given)
        return self._of_block(function, function.node.body, names, depth)

    def _of_block(self, function: Function, body: list[ast.stmt], names: dict[str, Known], depth: int) -> int:
        total = 0
        for statement in body:
            blocks = ast_utils.blocks(statement)
            match statement:
                case ast.If(test) if (decided := self._value(function, test, names)).certain:
                    blocks = [statement.body if decided.value else statement.orelse]
                case ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    names[name] = self._value(function, value, names)
                case ast.Raise():
                    total += _REFUSED
            if not blocks:
                calls = (node for node in ast_utils.walk(statement) if isinstance(node, ast.Call))
                total += sum(self._of_call(function, call, names, depth) for call in calls)
            total += sum(self._of_block(function, block, names, depth) for block in blocks)
        return total

    def _of_call(self, function: Function, call: ast.Call, names: dict[str, Known], depth: int) -> int:
        builtin = member(function.scope.qualified(call.func))
        if builtin == "static_assert" and call.args:
            holds = self._value(function, call.args[0], names)
            return _REFUSED if holds.certain and not holds.value else 0
        helper = None if builtin else self._helpers.get((ast_utils.dotted(call.func) or [""])[-1])
        if helper is None or depth >= _DEEPEST_CALL:
            return _WEIGHT_OF_A_DOT if builtin in ("dot", "dot_scaled") else 1
        parameters = (parameter.arg for parameter in ast_utils.parameters(helper.node))
        given = dict(zip(parameters, ast_utils.positional(call), strict=False))
        given |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
        values = {name: self._value(function, node, names) for name, node in given.items()}
        return 1 + self._of_function(helper, values, depth + 1)

    def _value(self, function: Function, node: ast.expr, names: Mapping[str, Known]) -> Known:
        return self._evaluator.evaluate_with(function.module, node, names)


def as_known(values: Mapping[str, ArgumentValue]) -> dict[str, Known]:
    """Arguments as the evaluator's values. Only constants have one."""
    return {n: Known(v) if isinstance(v, int | float | str | None) else UNKNOWN for n, v in values.items()}
