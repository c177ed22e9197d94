"""Inlay hints: what a region yields, the type of a block where it appears, and what costs too much."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.base.wording import some_of
from tileglass.check.cost_findings import excesses, placed_costs
from tileglass.check.kernel_builds import KernelBuilds
from tileglass.check.snapshot import Snapshot
from tileglass.check.status import APPROXIMATELY, provenance
from tileglass.config.settings import Settings
from tileglass.flow.profile import Flow
from tileglass.flow.values import Stage
from tileglass.ide.blocks import shape_of, types_by_statement
from tileglass.ide.document import Document
from tileglass.ide.launch_list import shown_slots
from tileglass.launches.results import Build
from tileglass.project.slicing.anchors import Anchors
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

_MOST_NAMES = 5


@immutable
class Hint:
    """A label that is shown after `place`. `origin` is its tooltip."""

    place: Span
    label: str
    origin: str
    is_type: bool


def hints(document: Document, within: Span, settings: Settings) -> list[Hint]:
    """The hints in a range, from fresh builds or the model. A hint has no room to say that it is stale."""
    if document.snapshot is None or not document.parses:
        return []
    fresh = [builds for builds in document.kernels.values() if document.is_fresh(builds)]
    # These come first, so that on a loop's header they stand before what it carries.
    found = [] if settings.cost_hints is False else list(_costs(document, fresh, document.snapshot))
    for dsl_function in document.snapshot.dsl_functions:
        function = dsl_function.function
        if not document.text.span(function.node).shares_line(within):
            continue
        compiled = (
            (slot.build, builds.anchors)
            for builds in fresh
            for slot in builds.slots
            if slot.build
            and "source" in slot.build.ir
            and slot.build.has_all_decisions
            and builds.anchors.covers(function)
        )
        built = next(compiled, None)
        if settings.yield_hints is not False:
            found += (
                _built_yields(function, *built)
                if built
                else _modelled_yields(document.snapshot.flow(dsl_function))
            )
        if settings.type_hints is not False and built:
            found += _types(function, *built)
    return sorted((hint for hint in found if hint.place.shares_line(within)), key=lambda hint: hint.place)


def _yields(function: Function, node: ast.stmt, names: list[str], origin: str) -> Hint:
    text = function.module.text
    listed = some_of(names, _MOST_NAMES)
    verb = "yields" if isinstance(node, ast.If) else "carries"
    return Hint(text.after(ast_utils.headline(text, node), ":"), f"{verb} {listed}", origin, is_type=False)


def _built_yields(function: Function, build: Build, anchors: Anchors) -> Iterator[Hint]:
    for decision in build.decisions:
        anchor = anchors.find(decision.location)
        if decision.yields and anchor and anchor.function is function:
            yield _yields(
                function, anchor.statement, [name for name, _ in decision.yields], provenance(build)
            )


def _modelled_yields(flow: Flow) -> Iterator[Hint]:
    for region in flow.graph.regions.values():
        if region.stage is Stage.RUN and (names := flow.carried(region)):
            yield _yields(flow.function, region.node, names, "model")


def _types(function: Function, build: Build, anchors: Anchors) -> Iterator[Hint]:
    seen, shown = types_by_statement(build, anchors), dict[str, str]()
    for statement in ast_utils.statements(function.node.body):
        if not isinstance(statement, ast.Assign):
            continue
        for target in ast_utils.targets(statement):
            match target, seen.get((statement, getattr(target, "id", ""), True)):
                case ast.Name(name), [kind] if shape_of(kind) and shown.get(name) != kind:
                    shown[name] = kind
                    yield Hint(
                        function.module.text.span(target).end, f": {kind}", provenance(build), is_type=True
                    )


def _costs(document: Document, kernels: list[KernelBuilds], snapshot: Snapshot) -> Iterator[Hint]:
    """One hint for each statement that costs too much. It names the targets unless all of them agree."""
    text = snapshot.module.text
    labels: dict[ast.stmt, dict[str, None]] = {}
    reasons: dict[ast.stmt, dict[str, None]] = {}
    for builds in kernels:
        shown = [slot.build for slot in shown_slots(document, builds) if slot.build and slot.build.works]
        targets: dict[tuple[ast.stmt, str], list[str]] = {}
        for build in shown:
            placed, target = placed_costs(builds.plan, builds.anchors, build), build.specialization.target
            sign = f"{APPROXIMATELY} " if build.specialization.guessed else ""
            for rule, excess in excesses(placed):
                finding = rule.finding(placed.span(excess.statement), excess.message)
                if excess.label and snapshot.checker.wanted([finding], text):
                    targets.setdefault((excess.statement, sign + excess.label), []).append(target)
                    reasons.setdefault(excess.statement, {})[f"On {target}, {excess.message}."] = None
        for (statement, label), where in targets.items():
            scope = "" if len(where) == len(shown) else f" on {', '.join(where)}"
            labels.setdefault(statement, {})[label + scope] = None
    for statement, said in labels.items():
        end = text.line_span(statement.lineno).end
        yield Hint(end, f"⚠ {'; '.join(said)}", "\n".join(reasons[statement]).replace("`", ""), is_type=False)
