"""The stages, types and shapes of Triton's expressions, as far as the source tells."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tileglass.dsls.triton.language import member
from tileglass.flow.values import (
    BOOL,
    COMPILE_TIME,
    RUN_TIME,
    SOME_BLOCK,
    UNKNOWN,
    Shape,
    Stage,
    Value,
    broadcast,
    joined,
)
from tileglass.launches.dtypes import DTYPES
from tileglass.syntax import ast_utils

SCALAR = Value(Stage.RUN, None, ())
DTYPE = Value(Stage.COMPILE, "dtype")
TYPES = {name: short.replace("fp", "f") for name, short in DTYPES.items() if "fp8" not in short}
_FLOAT_FUNCTIONS = {"exp", "exp2", "log", "log2", "sqrt", "sqrt_rn", "rsqrt", "sin", "cos", "erf", "sigmoid"}
_SAME_TYPE = {"abs", "floor", "ceil", "multiple_of", "max_contiguous", "max_constancy"}
_ELEMENTWISE = {"where", "maximum", "minimum", "fma", "clamp"}
_REDUCTIONS = {"sum", "max", "min", "argmax", "argmin", "xor_sum"}
_MAKE_BLOCKS = {"trans", "permute", "cumsum", "join"}


def outside(name: str) -> Value:
    """The value of a qualified name from outside the function."""
    return (
        Value(Stage.COMPILE, "dtype", None, TYPES.get(known))
        if (known := member(name)) in DTYPES
        else COMPILE_TIME
    )


def assigned(value: Value, is_constant: bool = False) -> Value:
    """The value of a local after an assignment. A plain one turns a number into a tensor."""
    if value.stage is Stage.UNKNOWN and value.number_kind and not is_constant:
        return value._replace(stage=Stage.RUN)
    if value.stage is not Stage.COMPILE or is_constant:
        return value
    match value.type, value.constant:
        case "int", number:
            return Value(
                Stage.RUN, "i32" if isinstance(number, int) and abs(number) < 2**31 else "i?", (), number
            )
        case "float", number:
            is_single = isinstance(number, float) and (number == 0 or 1e-37 < abs(number) < 1e38)
            return Value(Stage.RUN, "f32" if is_single else "f?", (), number)
        case "bool", _:
            return Value(Stage.RUN, "i1", ())
        case "number", _:
            return SCALAR
        case "tuple" | "list", _:
            return value._replace(items=tuple(map(_as_item, value.items)))
    return value if value.type in ("NoneType", "dtype") else UNKNOWN


def _as_item(value: Value) -> Value:
    """The value of an item of an assigned tuple. Whether that keeps a constant as it is depends on the
    version.
    """
    return (
        assigned(value)._replace(stage=Stage.UNKNOWN)
        if value.number_kind and value.stage is Stage.COMPILE
        else assigned(value)
    )


def shape_of(value: Value) -> Shape | None:
    """The shape that a value has as an operand, where a constant is a scalar."""
    return () if value.stage is Stage.COMPILE else value.shape


def arithmetic(operator: ast.operator | None, left: Value, right: Value) -> Value:
    """The result of a binary operator on values that are not both compile-time."""
    stage = Stage.RUN if Stage.RUN in (left.stage, right.stage) else Stage.UNKNOWN
    return Value(stage, _promoted(operator, left, right), broadcast(shape_of(left), shape_of(right)))


def _promoted(operator: ast.operator | None, left: Value, right: Value) -> str | None:
    kinds = left.number_kind, right.number_kind
    if isinstance(operator, ast.Div) or (isinstance(operator, ast.Mod) and "f" in kinds):
        # Neither is done in 16 bits, and `/` makes floats of integers.
        return "f?" if None in kinds or {left.type, right.type} & {"f?", "f64"} else "f32"
    if None in kinds:
        return "f?" if "f" in kinds else None
    kind = "f" if "f" in kinds else "i"
    if (
        kind == "i"
        and "i1" in (left.type, right.type)
        and isinstance(operator, ast.BitAnd | ast.BitOr | ast.BitXor)
    ):
        return "i1" if left.type == right.type else None
    # A Python number takes the type of a tensor of its own kind.
    types = {v.type for v in (left, right) if v.stage is not Stage.COMPILE and v.number_kind == kind}
    is_plain = not isinstance(operator, ast.Mod) and not ("i1" in types and left.type != right.type)
    if len(types) == 1 and is_plain and (types != {"bf16"} or "i" not in kinds):
        return types.pop()
    if types in ({"f32", "f16"}, {"f32", "bf16"}):
        return "f32"
    return "i64" if types == {"i32", "i64"} else f"{kind}?"


def attribute(owner: Value, name: str) -> Value:
    """The value of an attribute, such as `x.dtype`."""
    if name in ("dtype", "element_ty"):
        return DTYPE._replace(constant=owner.type if owner.type in TYPES.values() else None)
    if name == "shape":
        return Value(Stage.COMPILE, "shape")
    if name in ("type", "numel"):
        return COMPILE_TIME
    # A record's field may be a constexpr.
    return COMPILE_TIME if owner.stage is Stage.COMPILE else UNKNOWN


def subscript(owner: Value, index: ast.expr) -> Value:
    """The value of a subscript, such as `x[:, None]`."""
    if owner.type == "shape":
        return COMPILE_TIME if isinstance(index, ast.Slice) else Value(Stage.COMPILE, "int")
    parts = index.elts if isinstance(index, ast.Tuple) else [index]
    is_new = [isinstance(part, ast.Constant) and part.value is None for part in parts]
    if not any(is_new) or owner.stage is Stage.COMPILE:
        return COMPILE_TIME if owner.stage is Stage.COMPILE else UNKNOWN
    old = list(owner.shape or ())
    if owner.shape in (None, SOME_BLOCK) or len(old) != is_new.count(False):
        return Value(Stage.RUN, owner.type, SOME_BLOCK if False in is_new else None)
    return Value(Stage.RUN, owner.type, tuple("1" if new else old.pop(0) for new in is_new))


def call(name: str | None, node: ast.Call, values: dict[ast.expr, Value]) -> Value:
    """The value of a call, given its callee's qualified name and the values of its arguments."""
    function = member(name)
    operands = [values[given] for given in node.args]
    if name is None and isinstance(node.func, ast.Attribute):
        owner = values.get(node.func.value, UNKNOWN)
        if owner.stage is Stage.COMPILE:
            return BOOL if node.func.attr.startswith("is_") else UNKNOWN
        if node.func.attr == "to" or owner.shape:
            return _builtin(node.func.attr, node, [owner, *operands], values)
    if function == "constexpr":
        return operands[0] if operands and operands[0].stage is Stage.COMPILE else COMPILE_TIME
    if function:
        return _builtin(function.removeprefix("math."), node, operands, values)
    if name in ("isinstance", "hasattr"):
        return BOOL
    if name in ("len", "triton.cdiv", "triton.next_power_of_2"):
        return Value(Stage.COMPILE, "int") if name == "len" or joined(operands) == COMPILE_TIME else UNKNOWN
    if name in ("int", "float"):
        return Value(Stage.COMPILE, name)
    if name in ("min", "max") and joined(operands) == RUN_TIME:
        return _builtin("minimum", node, operands, values)
    # A jit function may return a tuple, a constant or nothing, whatever it is given.
    return UNKNOWN


def _builtin(name: str, node: ast.Call, operands: Sequence[Value], values: dict[ast.expr, Value]) -> Value:
    def given(position: int, keyword: str) -> Value | None:
        if position < len(operands):
            return operands[position]
        found = ast_utils.keyword(node, keyword)
        return values[found] if found else None

    def dtype(position: int) -> str | None:
        found = given(position, "dtype")
        return found.constant if found and found.type == "dtype" and isinstance(found.constant, str) else None

    first = operands[0] if operands else UNKNOWN
    match name:
        case "program_id" | "num_programs":
            return Value(Stage.RUN, "i32", ())
        case "load" | "atomic_add" | "atomic_max" | "atomic_min" | "atomic_xchg" | "atomic_cas":
            mask = given(1 if name == "load" else 2, "mask") if first.shape and name != "atomic_cas" else None
            return Value(Stage.RUN, None, broadcast(first.shape, shape_of(mask)) if mask else first.shape)
        case "to" | "cast":
            return Value(Stage.RUN, dtype(1), shape_of(first))
        case "arange":
            start, end = ast_utils.argument(node, 0, "start"), ast_utils.argument(node, 1, "end")
            bounds = [values[bound] for bound in (start, end) if bound]
            is_whole = end and bounds[0].constant == 0
            return Value(
                Stage.RUN, "i32", (_dimension(end, values) if end and is_whole else _length(bounds),)
            )
        case "zeros" | "full":
            return Value(
                Stage.RUN, dtype(1 + (name == "full")), _shape(ast_utils.argument(node, 0, "shape"), values)
            )
        case "dot":
            return _product(first, given(1, "other") or UNKNOWN, given(2, "acc"), node)
        case "zeros_like":
            return Value(Stage.RUN, first.type, first.shape)
        case _ if name in _REDUCTIONS:
            return _reduced(name, first, given(1, "axis"), node, len(operands))
        case _ if name in _ELEMENTWISE and len(operands) >= 2 + (name == "where"):
            shape: Shape | None = ()
            for each in operands:
                shape = broadcast(shape, shape_of(each))
            chosen = operands[1:] if name == "where" else operands
            kinds = {None if each.type in ("i1", "bool") else each.number_kind for each in chosen}
            return Value(Stage.RUN, "f?" if "f" in kinds else "i?" if kinds == {"i"} else None, shape)
        case _ if name in _FLOAT_FUNCTIONS:
            return Value(Stage.RUN, "f?", shape_of(first))
        case _ if name in _SAME_TYPE and first.stage is Stage.RUN:
            return Value(Stage.RUN, first.type, first.shape)
        case _ if name in _MAKE_BLOCKS:
            return Value(Stage.RUN, None, SOME_BLOCK)
        case "cdiv" if joined(operands) == RUN_TIME and len(operands) == 2:
            return arithmetic(ast.FloorDiv(), *operands)
    return UNKNOWN


def _product(left: Value, right: Value, total: Value | None, node: ast.Call) -> Value:
    rows, columns = (side.shape if side.shape and len(side.shape) == 2 else None for side in (left, right))
    shape = (rows[0] if rows else "?", columns[1] if columns else "?") if rows or columns else SOME_BLOCK
    if total or ast_utils.keyword(node, "out_dtype"):
        return Value(Stage.RUN, total.type if total and total.stage is Stage.RUN else None, shape)
    return Value(Stage.RUN, "f32" if {left.type, right.type} & {"f16", "bf16", "f32"} else None, shape)


def _reduced(name: str, block: Value, axis: Value | None, node: ast.Call, positional: int) -> Value:
    if positional > 2 or any(keyword.arg != "axis" for keyword in node.keywords):
        return UNKNOWN
    kind = None
    if name in ("argmax", "argmin"):
        kind = "i32"
    elif block.number_kind and block.type != "i1":
        kind = f"{block.number_kind}?"
    if axis is None or axis.type == "NoneType":
        return Value(Stage.RUN, kind, ())
    shape = block.shape
    if not shape or shape == SOME_BLOCK or not isinstance(axis.constant, int):
        return Value(Stage.RUN, kind)
    return Value(Stage.RUN, kind, tuple(d for i, d in enumerate(shape) if i != axis.constant % len(shape)))


def _dimension(node: ast.expr, values: dict[ast.expr, Value]) -> str:
    if isinstance(constant := values[node].constant, int):
        return str(constant)
    return node.id if isinstance(node, ast.Name) else "?"


def _length(bounds: Sequence[Value]) -> str:
    match [bound.constant for bound in bounds[:2]]:
        case [int(start), int(end)]:
            return str(end - start)
    return "?"


def _shape(node: ast.expr | None, values: dict[ast.expr, Value]) -> Shape | None:
    if isinstance(node, ast.Tuple | ast.List) and ast_utils.length(node) is not None:
        return tuple(_dimension(element, values) for element in node.elts)
    return None
