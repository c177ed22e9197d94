"""States how PTODSL traces Python, for the analysis and the shared rules."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from tileglass.base.findings import Fix
from tileglass.dsls.ptodsl import PTO, releases
from tileglass.dsls.ptodsl.fixes import yield_fix
from tileglass.dsls.ptodsl.liveness import live_after
from tileglass.dsls.ptodsl.loops import becomes_while
from tileglass.dsls.ptodsl.yields import missing_yields
from tileglass.dsls.tracing.regions import traced_consequence
from tileglass.flow.analysis import Escape
from tileglass.flow.graph import (
    INDEX,
    Coercion,
    Phi,
    Region,
    RegionOp,
    Role,
    Site,
    Write,
    around,
    writes_behind,
)
from tileglass.flow.profile import Fault, Flow, Profile, Release
from tileglass.flow.semantics import Control, Resolver
from tileglass.flow.values import COMPILE_TIME, RUN_TIME, UNKNOWN, Stage, Value
from tileglass.project.queries.names import Names
from tileglass.syntax import ast_utils

_SCALAR = "ptodsl.scalar."
_TYPES = {
    **{f"{prefix}{bits}": f"i{bits}" for prefix in ("i", "int") for bits in (1, 8, 16, 32, 64)},
    **{f"{prefix}{bits}": f"f{bits}" for prefix in ("f", "float") for bits in (16, 32)},
    "bf16": "bf16",
    "index": "index",
}
_COMPILE_TIME_CALLS = {
    "const_expr",
    "static_range",
    "bytewidth",
    "elements_per_vreg",
    "ptr",
    "gm_ptr",
    "get_op_attr",
}
_METADATA = {
    "byte_size", "config", "element_count", "element_type", "memory_space", "offsets", "physical_shape",
    "size", "sizes", "static_valid_shape", "strides",
}  # fmt: skip
"""The attributes of tiles, views and vectors that hold Python values. A handle may have such a key too."""
_ROLES: dict[str, Role] = {"then_": "then", "else_": "else"}


class PtoProfile(Profile):
    """PTODSL's rules for one function, in one release of PTOAS.

    `rewritten` says whether PTODSL turns the function's own `if` and loops into regions; None is unknown.
    """

    def __init__(self, names: Names, rewritten: bool | None, release: Release | None) -> None:
        super().__init__(names)
        self.rewritten = rewritten
        self.release = min(release or releases.NEWEST, releases.NEWEST)
        self.title = f"PTODSL {self.release[0]}.{self.release[1]}"
        self._scalars = "pto" if self.release >= releases.SCALARS_IN_PTO else "scalar"
        self._live: dict[ast.stmt, frozenset[str]] | None = None

    def _member(self, expression: ast.expr | None) -> str | None:
        """The name in `pto` that an expression stands for, if any."""
        name = self.names.qualified(expression) if expression else None
        return name.removeprefix(PTO) if name and name.startswith(PTO) else None

    def parameter(self, parameter: ast.arg, given: Value) -> Value:
        member = self._member(ast_utils.callee(parameter.annotation)) if parameter.annotation else None
        if member is None:
            return given
        return COMPILE_TIME if member == "const_expr" else Value(Stage.RUN, _TYPES.get(member))

    def call(self, name: str | None, call: ast.Call, values: dict[ast.expr, Value]) -> Value | None:
        if name == f"{PTO}const":
            dtype = ast_utils.keyword(call, "dtype")
            return self._of_type(dtype) if dtype else Value(Stage.RUN, "index")
        if name == f"{_SCALAR}index_cast" and len(call.args) == 2:
            return self._of_type(call.args[0])
        if name in (f"{PTO}cast", f"{PTO}bitcast", f"{_SCALAR}cast"):
            return self._of_type(ast_utils.argument(call, 1, "dtype"))
        if name == f"{PTO}Vec" and ast_utils.keyword(call, "init"):
            return RUN_TIME
        if self._member(call.func) in _TYPES:
            return self._of_type(call.func)
        if name and name.startswith((PTO, _SCALAR)):
            last = name.rpartition(".")[2]
            is_static = last in _COMPILE_TIME_CALLS or last.endswith("_type") or last[0].isupper()
            return COMPILE_TIME if is_static else RUN_TIME
        match call.func:
            case ast.Attribute(owner, "get" | "final") if values.get(owner) == RUN_TIME:
                return RUN_TIME
        return None

    def _of_type(self, dtype: ast.expr | None) -> Value:
        return Value(Stage.RUN, _TYPES.get(self._member(dtype) or ""))

    def attribute(self, owner: Value, name: str) -> Value:
        if name in ("shape", "dtype", "type"):
            return COMPILE_TIME
        return UNKNOWN if owner.type or (name in _METADATA and owner.stage is Stage.RUN) else owner

    def arithmetic(self, operator: ast.operator, left: Value, right: Value) -> Value:
        value = super().arithmetic(operator, left, right)
        return value._replace(type="index") if {left.type, right.type} == {"i32", "index"} else value

    def counter(self, region: Region) -> Value:
        return Value(Stage.RUN, "index")

    def zero(self, flow: Flow, write: Write) -> str | None:
        pto = self.names.spelling(PTO[:-1])
        is_typed = pto and write.value.stage is Stage.RUN and write.value.type in _TYPES
        return f"{pto}.const(0, dtype={pto}.{write.value.type})" if is_typed else None

    def stage(self, statement: Control, test: Value, outer: Iterable[Region]) -> Stage:
        if not self.rewritten:
            return Stage.UNKNOWN if self.rewritten is None else Stage.COMPILE
        if isinstance(statement, ast.If):
            return test.stage
        if isinstance(statement, ast.For):
            iterated = self.names.qualified(ast_utils.callee(statement.iter))
            return Stage.RUN if iterated in ("range", f"{PTO}range") else Stage.COMPILE
        return Stage.RUN

    def region_op(self, expression: ast.expr) -> RegionOp | None:
        match expression:
            case ast.Call(ast.Attribute(ast.Call() as loop, "carry"), [], keywords):
                plain = self.region_op(loop)
                if plain and plain.kind == "for" and all(given.arg for given in keywords):
                    return RegionOp(
                        "for", expression, plain.operands, {k.arg: k.value for k in keywords if k.arg}
                    )
            case ast.Call(function):
                return self._plain_form(self._member(function), expression)
        return None

    def _plain_form(self, member: str | None, call: ast.Call) -> RegionOp | None:
        if member == "if_" and (condition := ast_utils.argument(call, 0, "cond")):
            return RegionOp("if", call, (condition,))
        if member == "for_":
            start, stop = ast_utils.argument(call, 0, "start"), ast_utils.argument(call, 1, "stop")
            if start and stop and (step := ast_utils.argument(call, 2, "step")):
                return RegionOp("for", call, (start, stop, step))
        if member == "while_" and len(call.args) == 1 and all(given.arg for given in call.keywords):
            return RegionOp("while", call, (call.args[0],), {k.arg: k.value for k in call.keywords if k.arg})
        return None

    def entered(self, expression: ast.expr, defined: Resolver) -> tuple[ast.expr, Role | None] | None:
        if isinstance(expression, ast.Attribute):
            return (expression.value, _ROLES[expression.attr]) if expression.attr in _ROLES else None
        return expression, None

    def yielded(self, call: ast.Call) -> tuple[ast.Name | None, dict[str, ast.expr]] | None:
        match call.func:
            case ast.Attribute(ast.Name() as handle, "assign" | "update"):
                return handle, {given.arg or "*": given.value for given in call.keywords}
        return (None, {}) if self._member(call.func) == "yield_" else None

    def result(self, node: ast.expr) -> tuple[ast.Name, str | None] | None:
        match node:
            case ast.Call(ast.Attribute(ast.Name() as handle, "get" | "final"), [key]):
                return handle, str(key.value) if isinstance(key, ast.Constant) else None
            case ast.Attribute(ast.Name() as handle, name) if name not in _ROLES:
                return handle, INDEX if name == "iv" else name
        return None

    def op_name(self, name: str) -> str | None:
        if name == f"{PTO}const":
            return "arith.constant"
        return name.removeprefix("ptodsl.") if name.startswith((PTO, _SCALAR)) else None

    def carries(self, flow: Flow, region: Region, write: Write) -> bool:
        if write.access:
            # Whether a key is a compile-time int, which the rewrite follows, is seldom known.
            if None in write.access and write.binder != "call" and not write.alias_of:
                return True
            is_slot = len(write.access) == 1 and isinstance(write.access[0], int) and write.binder != "call"
            return is_slot and region.region_op is None and not write.alias_of
        if region.region_op or write.binder == "call":
            return False
        self._live = self._live or live_after(flow.function.node)
        is_live = write.name in self._live[region.node]
        if region.kind != "if":
            return not (is_live and _is_overwritten(flow, region, write.name))
        return is_live or _has_exits(region)

    def consequence(self, flow: Flow, escape: Escape) -> str:
        region, write = escape.region, escape.write
        if region.region_op or write.access or write.binder == "call":
            handle = region.handle.name if region.handle else ""
            return traced_consequence(flow, escape, f"`{handle}.{write.name}`")
        if region.kind == "if":
            reason = "only a closure reads it" if escape.read.call else "a loop stores it later"
            return (
                f"{self.title} takes it for unused, since {reason}, and does not merge it: "
                f"the assignment is silently unconditional, or makes invalid IR. Use `{self._scalars}.select`"
            )
        explicit = "pto.for_(...).carry" if region.kind == "for" else "pto.while_"
        refusal = f"{self.title} refuses a name that each iteration overwrites and later code reads"
        return f"{refusal}. Use `{explicit}`"

    def repair(self, flow: Flow, escape: Escape) -> Fix | None:
        return yield_fix(flow, escape) if escape.region.region_op and not escape.write.access else None

    def checks_type(self, flow: Flow, phi: Phi) -> bool:
        # A literal takes the type of the other side.
        is_typed = all(source and source.value.stage is Stage.RUN for source in phi.inputs)
        values = [source.value for source in phi.inputs if source]
        # In an `if`, an integer that meets an `i1` is tested against zero.
        is_predicate = any(v.type == "i1" for v in values) and all(v.number_kind != "f" for v in values)
        return is_typed and phi in flow.needs and not (is_predicate and phi.region.kind == "if")

    def python_values(self, flow: Flow, region: Region) -> Iterator[Fault]:
        for phi in region.phis:
            writes = [w for w in phi.inputs if isinstance(w, Write) and w.value.stage is Stage.COMPILE]
            literals = [w for w in writes if isinstance(w.expression, ast.Constant) and not w.access]
            inside = [w for w in literals if region.holds(w.arm)]
            is_untyped = len(literals) == len(phi.inputs) if region.kind == "if" else phi.is_loop_header
            is_none = region.kind == "if" and any(w.value.type == "NoneType" for w in literals)
            if ((is_untyped and inside) or is_none) and phi in flow.needs and not phi.ended:
                write = (inside or literals)[0]
                message = (
                    f"`{phi.name}` is a Python constant here, "
                    f"and {self.title} needs a typed value to carry it through a run-time `{region.kind}`. "
                    "Use `pto.const(..., dtype=...)`"
                )
                yield Fault(write.target, message, ((region.node, "the compiler points here"),))

    def exit(self, flow: Flow, site: Site) -> str | None:
        assert site.arm
        if isinstance(site.statement, ast.Return):
            return self._return(flow, [arm.region for arm in around(site.arm)])
        if isinstance(site.statement, ast.Raise) and site.arm.region.stage is Stage.RUN:
            return "is raised while tracing, whatever the condition. Remove it, or test a compile-time value"
        return None

    def _return(self, flow: Flow, outer: list[Region]) -> str | None:
        """What becomes of a `return` inside the regions `outer`."""
        if not any(region.stage is Stage.RUN for region in outer):
            return None
        native = [region.node for region in outer if region.is_native]
        decorators = [self._member(ast_utils.callee(each)) for each in flow.function.node.decorator_list]
        if any(map(becomes_while, native)) or (native and "func" in decorators):
            return f"is refused here by {self.title}. Keep the result in a local, and return at the end"
        return (
            "ends the trace whatever the condition, so the rest of the kernel silently vanishes. "
            "Put the rest under an `if`"
        )

    def unyielded(self, flow: Flow, region: Region) -> Iterator[Fault]:
        return missing_yields(flow, region)

    def coercion(self, coercion: Coercion) -> str | None:
        refusal = f"Python wants a bool for it now, which {self.title} refuses"
        unrewritten = f"{self.title} does not rewrite this function, so Python's"
        match coercion.construct:
            case "and" | "or" if self.release < releases.SHORT_CIRCUITS:
                return f"{refusal}. Use `&`, `|` and comparisons"
            case "and" | "or" if self.rewritten is False:
                return f"{unrewritten} `{coercion.construct}` fails on it. Use `&`, `|` and comparisons"
            case "if" | "while" if self.rewritten is False:
                return f"{unrewritten} `{coercion.construct}` fails on it. Use `pto.{coercion.construct}_`"
            case "conditional expression" if self.rewritten is False:
                return f"{unrewritten} conditional expression fails on it. Use `{self._scalars}.select`"
            case "conditional expression" if coercion.whole not in assigned_conditionals(
                coercion.site.statement
            ):
                return f"{refusal}. Assign the conditional expression to a name of its own"
            case "not":
                return f"{refusal}. Use the opposite comparison"
            case "chained comparison":
                return f"{refusal}. Join single comparisons with `&`"
            case "assert" | "filter":
                return refusal
        return None

    def needs_constant(self, name: str) -> str | None:
        if name in (f"{PTO}const_expr", f"{PTO}static_range"):
            return f"`{name.removeprefix(PTO)}` needs a Python value. Use a plain `if` or `range`"
        if name in ("min", "max"):
            return f"the builtin `{name}` needs Python values. Use `{self._scalars}.{name}`"
        return None

    def counts_down(self, region: Region, step: Value) -> bool:
        # An `scf.while` tests the step's sign. Older releases fail to do so for a Python number.
        is_tested = step.stage is not Stage.COMPILE or self.release >= releases.SHORT_CIRCUITS
        return becomes_while(region.node) and is_tested

    def refuses_step(self, region: Region, step: ast.expr) -> bool:
        is_literal = isinstance(step, ast.UnaryOp) and isinstance(step.operand, ast.Constant)
        is_checked = region.is_native and is_literal and self.release >= releases.UNROLL_HINTS
        return is_checked or becomes_while(region.node)

    def read_back(self, handle: str, region: Region, key: str, is_inside: bool) -> str:
        if region.kind != "if" and not is_inside:
            return f'{handle}.final("{key}")'
        return f'{handle}.get("{key}")' if key.startswith("_") and region.kind == "if" else f"{handle}.{key}"


def assigned_conditionals(statement: ast.stmt) -> list[ast.IfExp]:
    """The conditional expressions that PTODSL turns into an `if`: those that give plain names their value."""
    match statement:
        case ast.Assign(targets, value) if all(isinstance(target, ast.Name) for target in targets):
            pending = [value]
        case ast.AnnAssign(ast.Name(), _, ast.expr() as value):
            pending = [value]
        case _:
            return []
    found = []
    while pending:
        if isinstance(node := pending.pop(), ast.IfExp):
            found.append(node)
            pending += [node.body, node.orelse]
    return found


def _has_exits(region: Region) -> bool:
    """Whether a loop around a region has `break` or `continue`, whose rewrite is not followed."""
    loops = (arm.region.node for arm in around(region.parent) if arm.role == "body")
    return any(isinstance(s, ast.Break | ast.Continue) for s in ast_utils.statements([region.node, *loops]))


def _is_overwritten(flow: Flow, loop: Region, name: str) -> bool:
    """Whether each iteration assigns a name before it reads it."""
    header_phi = next((phi for phi in loop.phis if phi.is_loop_header and phi.name == name), None)
    if header_phi is None or len(header_phi.inputs) != 2:
        return False
    is_always = all(write and loop.holds(write.arm) for write in writes_behind(header_phi.inputs[1]))
    reads = (r for r in flow.graph.reads.values() if r.node.id == name and loop.holds(r.arm))
    return (
        is_always
        and not _has_exits(loop)
        and not (loop.kind == "for" and becomes_while(loop.node))
        and all(w and loop.holds(w.arm) for r in reads for w in writes_behind(r.source))
    )
