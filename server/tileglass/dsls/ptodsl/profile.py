"""How PTODSL traces Python."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tileglass.core import Fix
from tileglass.dsls.ptodsl.fixes import yield_fix
from tileglass.flow.analysis import Escape, Flow, Route
from tileglass.flow.expressions import joined
from tileglass.flow.graph import (
    COMPILE_TIME,
    CONTAINERS,
    RUN_TIME,
    UNKNOWN,
    Form,
    Region,
    Role,
    Stage,
    Value,
    Write,
)
from tileglass.source import syntax
from tileglass.source.names import Names

PTO = "ptodsl.pto."
_SCALAR = "ptodsl.scalar."
_TYPES = {
    **{f"{prefix}{bits}": f"i{bits}" for prefix in ("i", "int") for bits in (1, 8, 16, 32, 64)},
    **{f"{prefix}{bits}": f"f{bits}" for prefix in ("f", "float") for bits in (16, 32)},
    "bf16": "bf16",
    "index": "index",
}
_COMPILE_TIME_CALLS = {"const_expr", "static_range", "bytewidth", "elements_per_vreg", "ptr"}
_CONTAINER_MAKERS = {"list": "list", "dict": "dict", "types.SimpleNamespace": "object"}
_ROLES: dict[str, Role] = {"then_": "then", "else_": "else"}


class PtoProfile:
    """`rewritten` says whether PTODSL turns the function's own `if` and loops into regions."""

    as_written = "What PTODSL will emit"

    def __init__(self, names: Names, rewritten: bool | None) -> None:
        self._names = names
        self._rewritten = rewritten

    def _member(self, expression: ast.expr | None) -> str | None:
        name = self._names.qualified(expression) if expression else None
        return name.removeprefix(PTO) if name and name.startswith(PTO) else None

    def parameter(self, parameter: ast.arg) -> Value:
        member = self._member(syntax.callee(parameter.annotation)) if parameter.annotation else None
        if member is None:
            return UNKNOWN
        return COMPILE_TIME if member == "const_expr" else Value(Stage.RUN, _TYPES.get(member))

    def call(self, name: str | None, call: ast.Call, operands: Sequence[Value]) -> Value:
        if name == f"{PTO}const":
            dtype = syntax.keyword(call, "dtype")
            return Value(Stage.RUN, _TYPES.get(self._member(dtype) or "") if dtype else "index")
        if name == f"{_SCALAR}index_cast" and len(call.args) == 2:
            return Value(Stage.RUN, _TYPES.get(self._member(call.args[0]) or ""))
        if name and name.startswith((PTO, _SCALAR)):
            last = name.rpartition(".")[2]
            is_static = last in _COMPILE_TIME_CALLS or last.endswith("_type") or last[0].isupper()
            return COMPILE_TIME if is_static else RUN_TIME
        if name in _CONTAINER_MAKERS:
            return Value(Stage.COMPILE, _CONTAINER_MAKERS[name])
        if name in ("len", "int", "float", "min", "max", "abs", "range"):
            return joined(operands)
        is_handle_read = isinstance(call.func, ast.Attribute) and call.func.attr in ("get", "final")
        return RUN_TIME if is_handle_read and operands and operands[0].stage is Stage.RUN else UNKNOWN

    def attribute(self, owner: Value, name: str) -> Value:
        if name in ("shape", "dtype", "type"):
            return COMPILE_TIME
        return UNKNOWN if owner.type else owner

    def assigned(self, value: Value, annotation: ast.expr | None) -> Value:
        return value

    def stage(self, statement: ast.If | ast.For | ast.While, test: Value) -> Stage:
        if not self._rewritten:
            return Stage.UNKNOWN if self._rewritten is None else Stage.COMPILE
        if isinstance(statement, ast.If):
            return test.stage
        if isinstance(statement, ast.For):
            return (
                Stage.RUN
                if self._names.qualified(syntax.callee(statement.iter)) == "range"
                else Stage.COMPILE
            )
        return Stage.RUN

    def form(self, expression: ast.expr) -> Form | None:
        match expression:
            case ast.Call(ast.Attribute(ast.Call() as loop, "carry"), [], keywords):
                plain = self.form(loop)
                if plain and plain.kind == "for" and all(given.arg for given in keywords):
                    return Form(
                        "for", expression, plain.operands, {k.arg: k.value for k in keywords if k.arg}
                    )
            case ast.Call(function, arguments, keywords):
                member = self._member(function)
                operands = (*arguments, *(given.value for given in keywords))
                if member == "if_" and len(operands) == 1:
                    return Form("if", expression, operands)
                if member == "for_" and len(operands) == 3:
                    return Form("for", expression, operands)
        return None

    def role(self, attribute: str) -> Role | None:
        return _ROLES.get(attribute)

    def op_name(self, name: str) -> str | None:
        if name == f"{PTO}const":
            return "arith.constant"
        return name.removeprefix("ptodsl.") if name.startswith((PTO, _SCALAR)) else None

    def carries(self, region: Region, write: Write) -> bool:
        if not write.access:
            return region.form is None
        # A store into anything but a Python container may be a write to a tile's memory.
        if write.value.type not in CONTAINERS or None in write.access:
            return True
        is_slot = len(write.access) == 1 and isinstance(write.access[0], int)
        return is_slot and region.form is None

    def consequence(self, flow: Flow, escape: Escape) -> str:
        is_branch = escape.region.kind == "if"
        if escape.route is Route.NEXT_ITERATION:
            form, handle, name = escape.region.form, escape.region.handle, escape.write.name
            if form and handle and name in form.carried:
                return f"the body reads the initial value and not `{handle.name}.{name}`, in every iteration"
            return "the body is traced once, so every iteration starts again from the initial value"
        if escape.write.access:
            return "it happens once, while tracing, whichever way the region goes at run time"
        if flow.made_in(escape.region, escape.write):
            return (
                f"the new value exists only inside the {'branch' if is_branch else 'loop'}, "
                "so compiling fails with a dominance error"
            )
        if escape.route is Route.SIBLING:
            return "both branches are traced in turn, so the other one silently sees the new value"
        if not is_branch:
            return "the assignment silently takes effect even if the loop never runs"
        if escape.write.value.stage is Stage.UNKNOWN and not escape.write.copies:
            return "the assignment takes effect whatever the condition, or fails with a dominance error"
        return "the condition is silently ignored, and the value assigned last is always used"

    def repair(self, flow: Flow, escape: Escape) -> Fix | None:
        return None if escape.write.access else yield_fix(flow, escape)
