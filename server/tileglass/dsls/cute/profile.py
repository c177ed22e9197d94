"""How CuTe DSL traces Python."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from tileglass.dsls.cute.copies import store_past_a_copy
from tileglass.dsls.outlining.profile import INDEX, TENSOR, OutliningProfile, called_name
from tileglass.dsls.outlining.scopes import ScopeRules
from tileglass.flow.graph import ClosureCall, Region, RegionOp, Role, Site, SsaValue, Write, around, is_global
from tileglass.flow.profile import Fault, Flow, Release
from tileglass.flow.semantics import Control
from tileglass.flow.values import UNKNOWN, Stage, Value, container
from tileglass.project.queries.helpers import Class
from tileglass.project.queries.names import Names
from tileglass.syntax import ast_utils

NEWEST = (4, 9)
_TRIPLES = {"thread_idx", "block_idx", "block_dim", "grid_dim", "cluster_idx", "block_in_cluster_idx"}
_TENSOR_MAKERS = {"make_tensor", "make_rmem_tensor", "make_fragment", "make_fragment_like", "local_tile"}
_PIPELINE_STATE = Value(
    Stage.COMPILE, "object", of_class=Class("PipelineState", mutators=frozenset({"advance", "reset_count"}))
)
_EXITS = (ast.Break, ast.Continue)


class CuteProfile(OutliningProfile):
    """The profile of one release of CuTe DSL."""

    package = "cutlass."
    user_module = "cutlass"
    type_tests = OutliningProfile.type_tests | {"is_static", "is_dynamic_expression"}

    def __init__(self, names: Names, kind: str, release: Release | None) -> None:
        self._release = min(release or NEWEST, NEWEST)
        self.title = f"CuTe DSL {self._release[0]}.{self._release[1]}"
        rules = ScopeRules(unpacks_deeply=False, opens=self._opens, binds_python_loop_targets=False)
        super().__init__(names, kind, rules)

    def _opens(self, statement: ast.stmt, region: Region | None) -> bool:
        is_loop = isinstance(statement, ast.For) and called_name(statement.iter) != "range_constexpr"
        return (is_loop and self._release >= (4, 9)) or bool(region and region.is_native)

    def call(self, name: str | None, call: ast.Call, values: dict[ast.expr, Value]) -> Value | None:
        own = self.own(name)
        if own in _TRIPLES:
            return container("tuple", [INDEX] * 3, True)
        if own in ("lane_idx", "warp_idx"):
            return INDEX
        if own in _TENSOR_MAKERS:
            return TENSOR if self.kind == "kernel" else UNKNOWN
        if own in ("make_pipeline_state", "PipelineState"):
            return _PIPELINE_STATE
        return super().call(name, call, values)

    def zero(self, flow: Flow, write: Write) -> str | None:
        match write.expression:
            case ast.Subscript(ast.Name(name) as tensor) if flow.value(tensor) == TENSOR:
                return f"{name}.element_type(0)" if name in flow.function.scope.arguments else None
        return super().zero(flow, write)

    def stage(self, statement: Control, test: Value, outer: Iterable[Region]) -> Stage:
        stage = super().stage(statement, test, outer)
        if stage is Stage.RUN and isinstance(statement, ast.If):
            loop = next((region for region in outer if region.kind != "if"), None)
            if loop and loop.stage is not Stage.RUN and _leaves(statement, loop):
                return Stage.COMPILE
        return stage

    def region_op(self, expression: ast.expr) -> RegionOp | None:
        if not isinstance(expression, ast.Call):
            return None
        if self.own(self.names.qualified(expression.func)) != "if_generate":
            return None
        condition = ast_utils.argument(expression, 0, "cond")
        roles: tuple[Role, Role] = ("then", "else")
        given = {role: ast_utils.argument(expression, i, f"{role}_body") for i, role in enumerate(roles, 1)}
        callbacks = {role: callback for role, callback in given.items() if callback}
        return RegionOp("if", expression, (condition,), callbacks=callbacks) if condition else None

    def python_values(self, flow: Flow, region: Region) -> Iterable[Fault]:
        yield from super().python_values(flow, region)
        yield from self._plain_objects(flow, region)

    def _plain_objects(self, flow: Flow, region: Region) -> Iterator[Fault]:
        """Finds the objects from outside a region that it would have to carry, and that have no IR values."""
        for write in flow.graph.objects:
            made = write.value.of_class
            if not (made and made.is_plain) or made.method("__extract_mlir_values__"):
                continue
            if region.holds(write.arm) or sum(not w.access for w in flow.writes_of[write.name]) > 1:
                continue
            node = self.touched(flow, region).get(write.name)
            outer = (
                a.region
                for a in around(region.parent)
                if a.region.is_native and not a.region.holds(write.arm)
            )
            if node and not any(outer) and write.statement.lineno < region.node.lineno:
                message = (
                    f"this makes the run-time `{region.kind}` carry `{write.name}`, "
                    f"and {self.title} cannot carry a plain `{made.name}`. "
                    f"Use a local name, or make `{made.name}` a dataclass"
                )
                yield Fault(node, message, ((region.node, "the compiler points here"),))

    def refuses_store(self, flow: Flow, write: Write) -> Fault | None:
        return store_past_a_copy(flow, write)

    def exit(self, flow: Flow, site: Site) -> str | None:
        for arm in around(site.arm):
            if arm.region.is_native:
                if isinstance(site.statement, ast.Raise) and arm is not site.arm:
                    return None
                if arm.region.kind == "if" and arm.region.test.stage is Stage.COMPILE:
                    advice = "Wrap the condition in `const_expr`"
                elif isinstance(site.statement, ast.Break):
                    advice = "Use a flag"
                else:
                    advice = "Put the rest under the opposite condition"
                return f"cannot leave a run-time `{arm.region.kind}` in {self.title}. {advice}"
            if arm.role == "body" and isinstance(site.statement, _EXITS):
                return None
        return None

    def loop_else(self, region: Region) -> str | None:
        return f"is refused by {self.title}" if region.is_native else None

    def closure(self, flow: Flow, call: ClosureCall) -> str | None:
        user = flow.parents.get(call.node)
        is_called = isinstance(user, ast.Call) and user.func is call.node
        if call.definition.binder != "definition" or not is_called:
            return None
        for read in call.reads:
            if read.source and _is_data(read.source) and not is_global(read.source):
                return (
                    f"`{call.definition.name}` captures `{read.node.id}`, "
                    f"and {self.title} refuses to call such a function in a run-time region. "
                    "Pass what it captures as arguments"
                )
        return None


def _is_data(source: SsaValue) -> bool:
    """Whether a value is surely no module and no function, which a closure may capture."""
    return source.value.stage is Stage.RUN or source.value.type not in (None, "function")


def _leaves(statement: ast.If, loop: Region) -> bool:
    """Whether an `if` may leave a Python loop, in which case it is not rewritten."""
    is_plain = isinstance(loop.node, ast.For) and called_name(loop.node.iter) != "range_constexpr"
    exits = (*_EXITS, ast.Return, ast.Raise) if is_plain else _EXITS
    return any(isinstance(inner, exits) for inner in ast_utils.statements([statement]))
