"""How Triton compiles Python."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tileglass.core import Fix
from tileglass.dsls.triton.fixes import rebuild_fix
from tileglass.dsls.triton.language import is_constexpr, member
from tileglass.flow.analysis import Escape, Flow
from tileglass.flow.expressions import joined
from tileglass.flow.graph import COMPILE_TIME, RUN_TIME, UNKNOWN, Form, Region, Role, Stage, Value, Write
from tileglass.source import syntax
from tileglass.source.names import Names

_STATIC_ATTRIBUTES = {"dtype", "shape", "type", "numel", "element_ty"}
_STATIC_CALLS = {"len", "isinstance", "hasattr", "int", "float", "triton.cdiv", "triton.next_power_of_2"}
_LITERAL_TYPES = {"int": "i32", "float": "f32", "bool": "i1"}


class TritonProfile:
    as_written = "What Triton 3.3 emits (newer versions refuse it)"

    def __init__(self, names: Names, is_entry: bool) -> None:
        self._names = names
        self._is_entry = is_entry

    def parameter(self, parameter: ast.arg) -> Value:
        if is_constexpr(parameter.annotation):
            return COMPILE_TIME
        # A helper's plain parameter is compile-time when its caller passes a constant.
        return RUN_TIME if self._is_entry else UNKNOWN

    def call(self, name: str | None, call: ast.Call, operands: Sequence[Value]) -> Value:
        if name in _STATIC_CALLS or member(name) == "constexpr":
            return COMPILE_TIME
        if member(name) in ("program_id", "num_programs"):
            return Value(Stage.RUN, "i32")
        if member(name) in ("load", "arange", "zeros", "full"):
            return RUN_TIME
        stage = joined(operands).stage
        if stage is Stage.COMPILE and name is None and isinstance(call.func, ast.Attribute):
            return COMPILE_TIME
        # With constant operands, whether a call folds depends on the function and on the version.
        return RUN_TIME if stage is Stage.RUN else UNKNOWN

    def attribute(self, owner: Value, name: str) -> Value:
        if name in _STATIC_ATTRIBUTES:
            return Value(Stage.COMPILE, "dtype" if name in ("dtype", "element_ty") else None)
        # A record's field may be a constexpr.
        return COMPILE_TIME if owner.stage is Stage.COMPILE else UNKNOWN

    def assigned(self, value: Value, annotation: ast.expr | None) -> Value:
        if value.stage is not Stage.COMPILE or is_constexpr(annotation):
            return value
        # A plain local turns a number into a tensor, and keeps None, a dtype or a tuple as it is.
        if value.type in _LITERAL_TYPES:
            return Value(Stage.RUN, _LITERAL_TYPES[value.type])
        return value if value.type else UNKNOWN

    def stage(self, statement: ast.If | ast.For | ast.While, test: Value) -> Stage:
        if isinstance(statement, ast.If):
            return test.stage
        if isinstance(statement, ast.While):
            return Stage.RUN
        iterator = self._names.qualified(syntax.callee(statement.iter))
        if member(iterator) == "static_range":
            return Stage.COMPILE
        return Stage.RUN if "range" in (iterator, member(iterator)) else Stage.UNKNOWN

    def form(self, expression: ast.expr) -> Form | None:
        return None

    def role(self, attribute: str) -> Role | None:
        return None

    def op_name(self, name: str) -> str | None:
        return f"tl.{found}" if (found := member(name)) else None

    def carries(self, region: Region, write: Write) -> bool:
        return not write.access

    def consequence(self, flow: Flow, escape: Escape) -> str:
        if isinstance(escape.write.target, ast.Attribute):
            return "Triton does not support assigning to an attribute, and yields only names that are rebound"
        return "Triton 3.5 and newer refuse it, and older versions crash or silently compute the wrong value"

    def repair(self, flow: Flow, escape: Escape) -> Fix | None:
        return rebuild_fix(flow, escape.write)
