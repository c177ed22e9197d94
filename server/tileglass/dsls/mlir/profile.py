"""What MLIR's bindings make of Python: every block's body runs once, and nothing is carried."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import lru_cache

from tileglass.base.findings import Fix
from tileglass.dsls.mlir.fixes import result_types, terminator_fix, yield_fix
from tileglass.dsls.mlir.names import dialect_member
from tileglass.dsls.tracing.regions import traced_consequence
from tileglass.flow.analysis import Escape
from tileglass.flow.graph import INDEX, TEST, Arm, Coercion, Read, Region, RegionOp, Role, Write, around
from tileglass.flow.profile import Fault, Flow, Profile, Release
from tileglass.flow.semantics import Resolver
from tileglass.flow.values import COMPILE_TIME, RUN_TIME, UNKNOWN, Stage, Value, container, joined
from tileglass.project.queries.names import Names
from tileglass.syntax import ast_utils

_ROLES: dict[str, Role] = {
    "then_block": "then",
    "else_block": "else",
    "body": "body",
    "before": "test",
    "after": "body",
}
_OP = Value(Stage.UNKNOWN, "op")
_VALUES = container("tuple", [RUN_TIME], False)
_IR_CLASSES = ("InsertionPoint", "Context", "Location", "loc_tracebacks")
_BOUNDS = {"scf.for_": ("start", "stop", "step"), "scf.ForOp": ("lower_bound", "upper_bound", "step")}
_VALUES_OF_OP = ((".results",), (".result",), (".inner_iter_args",), (".induction_variable",))
_YIELDS = ("scf.YieldOp", "scf.yield_", "scf.ConditionOp", "scf.condition")


@lru_cache(maxsize=4096)
def _by_position(values: ast.expr | None) -> dict[str, ast.expr]:
    """The values of a list by their positions, or under "*" if it is not spelt out."""
    if isinstance(values, ast.List | ast.Tuple) and ast_utils.length(values) is not None:
        return {str(position): value for position, value in enumerate(values.elts)}
    return {"*": values} if values and not isinstance(values, ast.Constant) else {}


class BuilderProfile(Profile):
    """The profile of functions that build IR with MLIR's bindings, or with a fork of them."""

    title = "MLIR"

    def __init__(self, names: Names, release: Release | None) -> None:
        super().__init__(names)
        self._else_keyword = "hasElse" if release and (1,) < release < (22,) else "has_else"
        self._operands: set[str] | None = None

    @property
    def as_written(self) -> str:
        return "What this builds"

    def _callee(self, call: ast.Call) -> str | None:
        return dialect_member(self.names.qualified(call.func))

    def call(self, name: str | None, call: ast.Call, values: dict[ast.expr, Value]) -> Value | None:
        if (member := dialect_member(name)) is None:
            return None
        dialect, _, op = member.partition(".")
        if member.lower().startswith(("arith.cmpi", "arith.cmpf")) and "Predicate" not in op:
            return Value(Stage.RUN, "i1")
        is_load = member.lower() in ("memref.load", "memref.loadop")
        makes_value = is_load or dialect in ("arith", "math", "index")
        return RUN_TIME if makes_value and not re.search(r"^_|\.|Attr|Predicate|Flags|is_", op) else _OP

    def attribute(self, owner: Value, name: str) -> Value:
        if owner == _OP or owner.stage is Stage.RUN:
            if name in ("arguments", "results", "results_", "inner_iter_args"):
                return _VALUES
            if name in ("result", "induction_variable"):
                return owner if owner.stage is Stage.RUN else RUN_TIME
        return super().attribute(owner, name)

    def arithmetic(self, operator: ast.operator, left: Value, right: Value) -> Value:
        return joined((left, right))

    def compare(self, operator: ast.cmpop, left: Value, right: Value) -> Value:
        return super().compare(operator, left, right) if joined((left, right)) == COMPILE_TIME else UNKNOWN

    def region_op(self, expression: ast.expr) -> RegionOp | None:
        if not isinstance(call := expression, ast.Call):
            return None
        match self._callee(call):
            case "scf.IfOp" if condition := ast_utils.argument(call, 0, "cond"):
                return RegionOp("if", call, (condition,), is_immediate=True)
            case "scf.ForOp" | "scf.for_" as maker:
                bounds = (ast_utils.argument(call, i, key) for i, key in enumerate(_BOUNDS[maker]))
                carried = _by_position(ast_utils.argument(call, 3, "iter_args"))
                return RegionOp("for", call, tuple(filter(None, bounds)), carried, is_immediate=True)
            case "scf.WhileOp":
                carried = _by_position(ast_utils.argument(call, 1, "inits"))
                return RegionOp("while", call, (), carried, is_immediate=True)
        return None

    def _class_of(self, expression: ast.expr) -> str | None:
        """The class in `ir` that an expression makes an instance of, as `InsertionPoint(b)` does."""
        name = self.names.qualified(expression.func) if isinstance(expression, ast.Call) else None
        return next((part for part in (name or "").split(".") if part in _IR_CLASSES), None)

    def entered(self, expression: ast.expr, defined: Resolver) -> tuple[ast.expr, Role | None] | None:
        point = defined(expression)
        if not (isinstance(point, ast.Call) and self._class_of(point) == "InsertionPoint" and point.args):
            return None
        match defined(point.args[0]):
            case ast.Attribute(owner, "then_block" | "else_block" | "body" as name):
                return owner, _ROLES[name]
            case ast.Subscript(ast.Attribute(region, "blocks")) | ast.Call(
                ast.Attribute(ast.Attribute(region, "blocks"), "append")
            ):
                if isinstance(region, ast.Attribute) and region.attr in _ROLES:
                    return region.value, _ROLES[region.attr]
        return None

    def hoists(self, expression: ast.expr) -> bool:
        return self._class_of(expression) == "InsertionPoint"

    def moves_insertion_point(self, expression: ast.expr) -> bool:
        return self._class_of(expression) not in ("Context", "Location", "loc_tracebacks")

    def emits_elsewhere(self, call: ast.Call, defined: Resolver) -> bool:
        point = ast_utils.keyword(call, "ip")
        if point is not None and not isinstance(point, ast.Constant):
            return True
        if self._callee(call) or self._class_of(call):
            return False
        # A helper that is given an op with regions, a block or an insertion point may well emit into it.
        return any(
            self.region_op(given)
            or self._class_of(given) == "InsertionPoint"
            or getattr(given, "attr", None) in _ROLES
            for given in map(defined, (*call.args, *(keyword.value for keyword in call.keywords)))
        )

    def yielded(self, call: ast.Call) -> tuple[ast.Name | None, dict[str, ast.expr]] | None:
        if (callee := self._callee(call)) not in _YIELDS:
            return None
        if callee in ("scf.ConditionOp", "scf.condition"):
            test = {TEST: call.args[0]} if call.args else {}
            return None, test | _by_position(ast_utils.argument(call, 1, "args"))
        return None, _by_position(ast_utils.argument(call, 0, "results_"))

    def result(self, node: ast.expr) -> tuple[ast.Name, str | None] | None:
        match node:
            case ast.Subscript(
                ast.Attribute(ast.Name() as handle, "results" | "results_" | "inner_iter_args"), key
            ):
                return handle, str(key.value) if isinstance(key, ast.Constant) else None
            case ast.Attribute(ast.Name() as handle, "induction_variable"):
                return handle, INDEX
            case ast.Attribute(ast.Name() as handle, "result" | "results" | "results_" | "inner_iter_args"):
                return handle, None
            case ast.Attribute(ast.Attribute(ast.Name() as handle), "arguments" | "results" | "result"):
                return handle, None
        return None

    def op_name(self, name: str) -> str | None:
        return f"py.{member.replace('.', '_')}" if (member := dialect_member(name)) else None

    def carries(self, flow: Flow, region: Region, write: Write) -> bool:
        """Whether a write is Python's own bookkeeping, which is meant to happen once, while building."""
        if write.access:
            stored = write.target.args[-1:] if isinstance(write.target, ast.Call) else [write.expression]
            values = [flow.value(value) for value in stored if value]
            return not any(part.stage is Stage.RUN for value in values for part in (value, *value.items))
        if write.value.stage is Stage.UNKNOWN and write.value != _OP:
            return write.name not in self._operand_names(flow)
        return write.value.stage is not Stage.RUN

    def _operand_names(self, flow: Flow) -> set[str]:
        """The names that are passed to ops as operands, and so hold IR values."""
        if self._operands is None:
            calls = (
                call for call, (name, _) in flow.graph.calls.items() if _takes_values(dialect_member(name))
            )
            given = (
                each for call in calls for whole in call.args for each in getattr(whole, "elts", [whole])
            )
            self._operands = {each.id for each in given if isinstance(each, ast.Name)}
        return self._operands

    def consequence(self, flow: Flow, escape: Escape) -> str:
        return traced_consequence(flow, escape, "its block argument")

    def repair(self, flow: Flow, escape: Escape) -> Fix | None:
        return None if escape.write.access else yield_fix(flow, escape, self._else_keyword)

    def unyielded(self, flow: Flow, region: Region) -> Iterator[Fault]:
        for arm in region.arms:
            if self._is_alone(flow, arm) and not arm.yields:
                message = (
                    f"this block of `scf.{region.kind}` has no terminator, and the bindings add none, "
                    "so the module does not verify. "
                    f"End it with `scf.{'ConditionOp' if arm.role == 'test' else 'YieldOp'}`"
                )
                yield Fault(arm.node, message, fix=terminator_fix(flow, arm))
            if (count := _result_count(region)) is None:
                continue
            for call, values in arm.yields:
                if "*" not in values and len(values) != count:
                    message = (
                        f"the op has {count} results and this yields {len(values)}, "
                        "so the module does not verify"
                    )
                    yield Fault(call, message, ((region.node, "the op is made here"),))

    def _is_alone(self, flow: Flow, arm: Arm) -> bool:
        """Whether nothing but the ops that are spelt out in an arm can end its block."""
        region = arm.region
        if sum(other.role == arm.role for other in region.arms) > 1:
            return False
        for call, (name, site) in flow.graph.calls.items():
            if ast_utils.keyword(call, "ip") and self.emits_elsewhere(call, flow.defined):
                return False
            is_known = (
                bool(dialect_member(name)) or ".ir." in (name or "") or name in ("range", "len", "print")
            )
            if not is_known and arm in around(site.arm):
                return False
        blocks = [r for r in flow.reads_of(region.handle) if _may_reach_blocks(r)] if region.handle else []
        if any(self._is_block_reused(flow, read) for read in blocks):
            return False
        has_generator = any(
            isinstance(node, ast.Yield) for statement in arm.body for node in ast_utils.walk(statement)
        )
        return len(blocks) <= len(region.arms) and not has_generator

    def _is_block_reused(self, flow: Flow, read: Read) -> bool:
        """Whether a block or its insertion point is given a name that more than one place uses."""
        user: ast.AST = read.node
        while not isinstance(user, ast.stmt):
            user = flow.parents[user]
        writes = (write for write in flow.graph.writes if write.statement is user and write.is_assignment)
        sources = [other.source for other in flow.graph.reads.values()]
        return any(sources.count(write) > 1 for write in writes)

    def coercion(self, coercion: Coercion) -> str | None:
        if coercion.construct in ("if", "while", "conditional expression"):
            return (
                "to Python an IR value is always true, so the test is silently ignored. "
                "Use `scf.IfOp` or `arith.select`"
            )
        return None

    def counts_down(self, region: Region, step: Value) -> bool:
        return False

    def read_back(self, handle: str, region: Region, key: str, is_inside: bool) -> str:
        return f"{handle}.{'inner_iter_args' if is_inside else 'results'}[{key}]"


def _result_count(region: Region) -> int | None:
    """How many values each yield of a region must have, if that is known."""
    assert region.region_op
    if region.kind == "if":
        types = result_types(region.region_op.call)
        return ast_utils.length(types) if types else 0
    carried = region.region_op.carried
    return len(carried) if region.kind == "for" and "*" not in carried else None


def _takes_values(member: str | None) -> bool:
    """Whether an op's arguments are IR values, as opposed to types and constants."""
    return (
        member is not None
        and member.lower().startswith(("arith.", "scf.yield", "func.return", "memref.store"))
        and "constant" not in member.lower()
    )


def _may_reach_blocks(read: Read) -> bool:
    """Whether a read of an op may get at its blocks, and not just at its values."""
    return read.access[:1] not in _VALUES_OF_OP
