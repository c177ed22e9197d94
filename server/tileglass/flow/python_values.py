"""What Python itself does with constants and containers, in any DSL."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tileglass.flow.values import (
    BOOL,
    COMPILE_TIME,
    CONTAINERS,
    UNKNOWN,
    Stage,
    Value,
    broadcast,
    container,
    joined,
    literal,
)
from tileglass.project.queries.helpers import find_class
from tileglass.project.queries.names import Names
from tileglass.syntax import ast_utils
from tileglass.syntax.operators import fold

INT = Value(Stage.COMPILE, "int")
NUMBER = Value(Stage.COMPILE, "number")
_MOST_ITEMS = 64
_RANGES = ("range", "static_range", "range_constexpr", "range_dynamic")
"""The last words of the functions that count, in Python and in the DSLs."""
_RESULTS = {
    "len": INT,
    "isinstance": BOOL,
    "hasattr": BOOL,
    "dict": container("dict", (), False),
    "iter": container("iterator", (), False),
    "types.SimpleNamespace": container("object", (), False),
}
"""What some functions give, whatever their arguments are."""


def folded(operator: ast.operator, left: Value, right: Value) -> Value:
    """The result of a binary operator on two compile-time values that are not containers."""
    if isinstance(left.constant, int | float) and isinstance(right.constant, int | float):
        result = fold(operator, left.constant, right.constant)
        return NUMBER if result is None else literal(result)
    if isinstance(operator, ast.Div) or "float" in (left.type, right.type):
        return Value(Stage.COMPILE, "float")
    if left.type == right.type == "int" and not isinstance(operator, ast.Pow):
        return INT
    # Tuples and strings can be added and repeated.
    if isinstance(operator, ast.Add | ast.Mult | ast.Mod) and not (left.number_kind and right.number_kind):
        return COMPILE_TIME
    return NUMBER


def combined(operator: ast.operator, left: Value, right: Value) -> Value:
    """The result of a binary operator on two values, one of which is a container."""
    first, other = (left, right) if left.type in CONTAINERS else (right, left)
    if first.type not in ("tuple", "list"):
        return UNKNOWN
    if isinstance(operator, ast.Add):
        items = (*left.items, *right.items)
        is_sized = left.is_sized and right.is_sized and len(items) <= _MOST_ITEMS
        return container(first.type, items if is_sized else (), is_sized)
    return container(first.type, first.items, False) if other.stage is not Stage.RUN else UNKNOWN


def has_items(node: ast.expr, values: dict[ast.expr, Value]) -> bool:
    """Whether an expression is surely a list or a tuple that is not empty."""
    value = values.get(node, UNKNOWN)
    return value.type in ("list", "tuple") and value.is_sized and bool(value.items)


def item(owner: Value, index: ast.expr, key: Value) -> Value:
    """The value of a subscript of a container."""
    if isinstance(index, ast.Slice):
        return owner._replace(is_sized=False)
    count = len(owner.items)
    if owner.is_sized and isinstance(key.constant, int) and -count <= key.constant < count:
        return owner.items[key.constant]
    return owner.element


def short_circuit(values: Sequence[Value]) -> Value:
    """The value of `and` or `or`. A compile-time operand may settle it, whatever the others are."""
    stages = {value.stage for value in values}
    if stages == {Stage.RUN}:
        shape = values[0].shape
        for value in values[1:]:
            shape = broadcast(shape, value.shape)
        return Value(Stage.RUN, "i1" if all(value.type == "i1" for value in values) else None, shape)
    if stages == {Stage.COMPILE} and not any(value.type in CONTAINERS for value in values):
        return BOOL if all(value.type == "bool" for value in values) else COMPILE_TIME
    # It is a run-time value unless a flag settles it, and the code has to compile in both cases.
    is_flagged = Stage.UNKNOWN not in stages and all(v.type == "i1" for v in values if v.stage is Stage.RUN)
    return Value(Stage.RUN, "i1") if is_flagged and Stage.RUN in stages else UNKNOWN


def iterated(iterable: ast.expr, value: Value) -> Value:
    """The value of the variable of a Python loop."""
    if isinstance(iterable, ast.Call) and (ast_utils.dotted(iterable.func) or [""])[-1] in _RANGES:
        return INT
    return value.element if value.type in ("tuple", "list") else UNKNOWN


def called(name: str | None, call: ast.Call, values: dict[ast.expr, Value], names: Names) -> Value:
    """The value of a call of a builtin or of a class; unknown for any other call."""
    if name in _RESULTS:
        return _RESULTS[name]
    operands = [values[given] for given in call.args]
    if name in ("list", "tuple"):
        model = operands[0] if operands else container(name, (), True)
        return model._replace(type=name) if model.type in ("list", "tuple") else container(name, (), False)
    if name in ("int", "float", "bool") and joined(operands) == COMPILE_TIME:
        return Value(Stage.COMPILE, name)
    if name in ("min", "max", "abs", "range"):
        return joined(operands)
    parts = ast_utils.dotted(call.func)
    if parts and parts[-1].lstrip("_")[:1].isupper() and (made := names.ask(find_class, tuple(parts))):
        return Value(Stage.COMPILE, "object", of_class=made)
    return UNKNOWN
