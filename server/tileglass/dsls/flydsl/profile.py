"""How FlyDSL traces Python. It picks a branch while tracing if the test is a Python value."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from tileglass.dsls.outlining.profile import INDEX, OutliningProfile, called_name
from tileglass.dsls.outlining.scopes import ScopeRules
from tileglass.flow.graph import Phi, Region, Site, Write, around
from tileglass.flow.profile import Fault, Flow
from tileglass.flow.semantics import Control
from tileglass.flow.values import Stage, Value
from tileglass.project.queries.names import Names
from tileglass.syntax import ast_utils

_INDICES = {"thread_idx", "block_idx"}


def _opens(statement: ast.stmt, region: Region | None) -> bool:
    return isinstance(statement, ast.For) or bool(region and region.is_native)


def _may_be_picked(region: Region) -> bool:
    """Whether a region is an `if` whose test may be a Python value, so that only one arm is traced."""
    return region.kind == "if" and region.test.stage is not Stage.RUN


def _is_shortcut(flow: Flow, region: Region, exit_: ast.Return) -> bool:
    """Whether a `return` serves a constant or a cached value, so that to fall through may do no harm."""
    if not isinstance(region.node, ast.If) or not _may_be_picked(region):
        return False
    test = region.node.test
    if any(
        flow.callee(inner) == "isinstance" for inner in ast_utils.walk(test) if isinstance(inner, ast.Call)
    ):
        return True
    match test:
        case ast.Compare(_, [ast.Is() | ast.IsNot() | ast.In() | ast.NotIn()]) | ast.Name() | ast.NamedExpr():
            return bool(exit_.value and ast_utils.names_in(exit_.value) & ast_utils.names_in(test))
    return False


class FlyProfile(OutliningProfile):
    """What FlyDSL does with each construct of Python."""

    title = "FlyDSL 0.4"
    package = "flydsl."
    user_module = "flydsl.expr"
    type_tests = OutliningProfile.type_tests | {"is_static"}

    def __init__(self, names: Names, kind: str) -> None:
        rules = ScopeRules(unpacks_deeply=True, opens=_opens, binds_python_loop_targets=True)
        super().__init__(names, kind, rules)

    def member(self, name: str) -> Value:
        return INDEX if self.own(name.rpartition(".")[0]) in _INDICES else super().member(name)

    def stage(self, statement: Control, test: Value, outer: Iterable[Region]) -> Stage:
        # With `init`, the loop carries what it is told to, through `yield`.
        if isinstance(statement, ast.For) and (
            ast_utils.keyword(statement.iter, "init") or called_name(statement.iter) == "for_"
        ):
            return Stage.UNKNOWN
        return super().stage(statement, test, outer)

    def carries(self, flow: Flow, region: Region, write: Write) -> bool:
        return (bool(write.access) and _may_be_picked(region)) or super().carries(flow, region, write)

    def checks_type(self, flow: Flow, phi: Phi) -> bool:
        return not _may_be_picked(phi.region) and super().checks_type(flow, phi)

    def python_values(self, flow: Flow, region: Region) -> Iterator[Fault]:
        yield from super().python_values(flow, region)
        for phi in region.phis:
            before = region.entry.get(phi.name)
            made = before.value.of_class if before and not phi.is_loop_header else None
            if not (made and made.is_dataclass):
                continue
            if any(name.startswith("__") and "value" in name for name, _ in made.methods):
                continue  # It tells the DSL how to take it apart.
            if self.checks_type(flow, phi) and (node := self.touched(flow, region).get(phi.name)):
                message = (
                    f"{self.title} cannot carry the dataclass `{made.name}` "
                    f"through a run-time `{region.kind}`"
                )
                yield Fault(node, f"{message}. Keep its fields in locals, or in a list")

    def exit(self, flow: Flow, site: Site) -> str | None:
        node = site.statement
        for arm in around(site.arm):
            if arm.region.is_native and isinstance(node, ast.Return):
                if _is_shortcut(flow, arm.region, node):
                    return None
                return (
                    f"leaves only the run-time `{arm.region.kind}` in {self.title}, "
                    "so what follows silently runs regardless. Put the rest under the opposite condition"
                )
            if arm.region.is_native and isinstance(node, ast.Break | ast.Continue):
                is_constant = arm.region.test.stage is Stage.COMPILE
                advice = "Wrap the condition in `const_expr`" if is_constant else "Use a flag"
                return f"cannot leave a run-time `{arm.region.kind}` in {self.title}. {advice}"
            if isinstance(node, ast.Raise):
                is_traced = arm.region.is_native and arm.region.test.stage is Stage.RUN
                return "is raised while tracing, whatever the condition. Remove it" if is_traced else None
            if arm.role == "body" and not isinstance(node, ast.Return):
                return None
        return None

    def loop_else(self, region: Region) -> str | None:
        return f"is silently dropped by {self.title}" if region.is_native and region.kind == "for" else None

    def counts_down(self, region: Region, step: Value) -> bool:
        return False
