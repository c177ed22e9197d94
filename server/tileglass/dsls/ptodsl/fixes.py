"""Rewrites `pto.if_`, `pto.for_` and `pto.while_` so that they yield what their bodies assign.

The explicit forms are used, never a native `if`: they work in undecorated helpers, under any import
alias, and where the rewrite's liveness analysis would miss the name.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tileglass.base.findings import Fix
from tileglass.dsls.ptodsl.fix_safety import captures, is_safe_to_yield
from tileglass.dsls.ptodsl.short_form import expand
from tileglass.flow.analysis import Escape, Route
from tileglass.flow.graph import Arm, Phi, Region, SsaValue, Write, sources_behind, writes_behind
from tileglass.flow.profile import Flow
from tileglass.flow.values import Stage
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.occurrences import identifiers
from tileglass.syntax.editing.rewrite import NoFix, Rewrite, unused_name

_HANDLE_MEMBERS = {"get", "assign", "then_", "else_", "iv", "update", "final", "condition"}


def yield_fix(flow: Flow, escape: Escape) -> Fix | None:
    """Mends the whole nest of regions around a write, since mending one moves the fault outward.

    No expression is moved, repeated or dropped, so side effects keep their order, a division stays
    under its guard, and comments stay on their lines. What is added only copies names, to and from
    handles and unused locals. So it is safe, unless it has to choose a type or `is_safe_to_yield`
    cannot vouch for a name.
    """
    outermost, arm = escape.region, escape.region.parent
    while arm:
        if arm.region.region_op and any(flow.escapes_from(arm.region)):
            outermost = arm.region
        arm = arm.region.parent
    mender = _Mender(flow)
    try:
        for region in flow.graph.regions.values():
            if region.region_op and (region is outermost or outermost.holds(region.parent)):
                mender.mend(region)
    except NoFix:
        return None
    names = ", ".join(f"`{name}`" for name in mender.names)
    title = (
        f"Yield {names} from the `if`" if escape.region.kind == "if" else f"Carry {names} through the loop"
    )
    if mender.chosen_types:
        title += f", as {' and '.join(sorted(mender.chosen_types))}"
    return Fix(title, mender.rewrite.edits(), safe=mender.is_safe and not mender.chosen_types)


@dataclass
class _Site:
    """A region being mended, with the name of its handle from now on."""

    region: Region
    node: ast.With
    handle: str


class _Mender:
    """Collects the edits of one fix, region by region from the outside in."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._text = flow.text
        self._taken = identifiers(flow.function.node)
        self.rewrite = Rewrite(flow.text, flow.function.node)
        self.names: dict[str, None] = {}
        self.chosen_types: set[str] = set()
        self.is_safe = True

    def mend(self, region: Region) -> None:
        escapes = [escape for escape in self._flow.escapes_from(region) if not escape.write.access]
        if not escapes:
            return
        node = region.node
        assert isinstance(node, ast.With)
        if not all(self.rewrite.stands_alone(arm.body) for arm in region.arms):
            raise NoFix
        in_order = sorted(escapes, key=lambda escape: self._text.span(escape.write.target))
        names = list(dict.fromkeys(escape.write.name for escape in in_order))
        self.names.update(dict.fromkeys(names))
        self.is_safe &= all(is_safe_to_yield(self._flow, region, name) for name in names)
        if region.kind == "if":
            self._mend_if(_Site(region, node, self._handle(region)), names, escapes)
        else:
            self._mend_loop(region, node, names)

    def _fresh(self, name: str) -> str:
        fresh = unused_name(name, self._taken)
        self._taken.add(fresh)
        return fresh

    def _handle(self, region: Region) -> str:
        """The name of a region's handle, which gets a new one if a nested `as br` reuses it."""
        handle = region.handle
        if handle is None:
            raise NoFix
        if not any(
            w.name == handle.name and w is not handle and region.holds(w.arm) for w in self._flow.graph.writes
        ):
            return handle.name
        reads = [read for read in self._flow.graph.reads.values() if handle in writes_behind(read.source)]
        if captures(self._flow.function.node, handle.name) or any(r.source is not handle for r in reads):
            raise NoFix
        fresh = self._fresh(f"outer_{handle.name}")
        for node in (handle.target, *(read.node for read in reads)):
            self.rewrite.replace(self._text.span(node), fresh)
        return fresh

    def _call(self, site: _Site, arm: Arm, method: str) -> ast.Call | None:
        """Finds the arm's own `handle.method(...)`, which has to be one of its outermost statements."""
        for statement in ast_utils.statements(arm.body):
            match statement:
                case ast.Expr(ast.Call(ast.Attribute(ast.Name() as owner, name)) as call) if name == method:
                    read = self._flow.graph.reads.get(owner)
                    if read and read.source is site.region.handle:
                        is_named = call.keywords and all(given.arg for given in call.keywords)
                        if statement not in arm.body or call.args or not is_named:
                            raise NoFix
                        return call
        return None

    def _writes(self, arm: Arm, name: str) -> list[Write]:
        graph = self._flow.graph
        return [w for w in graph.writes if w.name == name and arm.region.arm_around(w.arm) is arm]

    def _before(self, region: Region, name: str) -> SsaValue | None:
        """What the name holds on entry, if it is surely bound."""
        source = next(phi for phi in region.phis if phi.name == name).inputs[0]
        return source if _is_bound(source, set()) else None

    def _key(self, name: str, calls: list[ast.Call | None], taken: set[str]) -> tuple[str, bool]:
        """The keyword that yields a name, and whether the calls have it already."""
        given = [ast_utils.keyword(call, name) if call else None for call in calls]
        if all(isinstance(value, ast.Name) and value.id == name for value in given):
            return name, True
        key = name
        while key in taken or key in _HANDLE_MEMBERS or key.startswith("_"):
            key = f"new_{key}"
        return key, False

    def _typed(self, values: list[SsaValue], expression: str) -> str:
        """Gives `expression`, wrapped in `pto.const` if nothing else gives the yielded value a type."""
        found = [w.value for source in values for w in writes_behind(source) if w]
        types = {value.type for value in found if value.stage is Stage.RUN and value.type}
        literals = {value.type for value in found if value.stage is Stage.COMPILE}
        if len(types) > 1 or not literals <= {"int", "float", None}:
            raise NoFix
        if any(value.stage is not Stage.COMPILE for value in found):
            if "float" in literals and any(not name.startswith(("f", "bf")) for name in types):
                raise NoFix
            return expression
        return self._constant(expression, "f32" if "float" in literals else "i32")

    def _constant(self, expression: str, dtype: str) -> str:
        if (pto := self._flow.names.spelling("ptodsl.pto")) is None:
            raise NoFix
        self.chosen_types.add(f"`{dtype}`")
        return f"{pto}.const({expression}, dtype={pto}.{dtype})"

    def _mend_if(self, site: _Site, names: list[str], escapes: list[Escape]) -> None:
        region, node, rewrite = site.region, site.node, self.rewrite
        first = region.arms[0]
        second = region.arms[1] if len(region.arms) == 2 else None
        is_short = first.node is node
        if is_short:
            # The short form leaves no room for a second arm.
            if not expand(rewrite, self._flow, region, site.handle):
                raise NoFix
        elif [arm.node for arm in region.arms] != node.body or len(node.items) > 1:
            raise NoFix
        outer = rewrite.indent_of(node)
        middle = outer + rewrite.unit if is_short else rewrite.indent_of(first.node)
        calls = [self._call(site, arm, "assign") if arm else None for arm in (first, second)]
        if second and (calls[0] is None) != (calls[1] is None):
            raise NoFix
        taken = {given.arg or "" for call in calls if call for given in call.keywords}
        direct = self._direct(site, names) if not any(calls) else {}
        yields: tuple[list[str], list[str]] = ([], [])
        results = []
        for name in names:
            last = [phi for phi in region.phis if phi.name == name][-1]
            leaks = any(e.write.name == name and e.route is Route.SIBLING for e in escapes)
            is_needed = self._is_needed_after(last)
            old = self._keep_old(site, name, leaks, is_needed, second, first in direct)
            if not is_needed:
                continue
            key, is_yielded = self._key(name, calls, taken)
            results.append(f"{outer}{name} = {site.handle}.{key}")
            self._check_order(region.arms, calls, name)
            if is_yielded:
                continue
            values = [direct.get(first, name), direct.get(second, old) if second else old]
            yields[0].append(f"{key}={self._typed([last], values[0])}")
            yields[1].append(f"{key}={values[1]}")
        if results:
            rewrite.after(node, results, rank=3)
        if not yields[0]:
            return
        if calls[0] and not second:
            raise NoFix
        for arm, call, keywords in zip(region.arms, calls, yields, strict=False):
            self._yield(site, arm, call, "assign", keywords, arm in direct)
        if not second:
            other = "else_" if first.role == "then" else "then_"
            lines = [
                f"with {site.handle}.{other}:",
                f"{rewrite.unit}{site.handle}.assign({', '.join(yields[1])})",
            ]
            rewrite.after(node, [middle + line for line in lines], rank=2)

    def _is_needed_after(self, last: Phi) -> bool:
        """Whether anything but the other arm of the same `if` sees what the arms leave."""
        graph = self._flow.graph
        reads = [*graph.reads.values(), *graph.uses]  # What a closure reads is only among the uses.
        outside = [read.source for read in reads if not last.region.holds(read.arm)]
        header_phis = [
            source for source in self._flow.needs if isinstance(source, Phi) and source.is_loop_header
        ]
        return last in sources_behind(
            [*outside, *(m for m in header_phis if m.region.holds(last.region.parent))]
        )

    def _direct(self, site: _Site, names: list[str]) -> dict[Arm, str]:
        """The arms that end in the one assignment to yield, which can then become the yield itself."""
        if len(names) != 1:
            return {}
        found = {}
        for arm in site.region.arms:
            last = arm.body[-1]
            if (
                [w.statement for w in self._writes(arm, names[0])] == [last]
                and len(ast_utils.targets(last)) == 1
                and (value := self.rewrite.assigned_value(last))
            ):
                found[arm] = value
        return found

    def _keep_old(
        self, site: _Site, name: str, leaks: bool, is_needed: bool, second: Arm | None, is_direct: bool
    ) -> str:
        """Lets the second arm see the value from before the `if`. Gives what that arm should yield."""
        region, first = site.region, site.region.arms[0]
        before = self._before(region, name)
        always = [bool(arm) and self._always_writes(region, arm, name) for arm in (first, second)]
        if before is None and (leaks or not all(always)):
            raise NoFix
        if not self._writes(first, name) or (is_direct and is_needed) or (always[1] and not leaks):
            return name
        old = self._fresh(f"old_{name.lstrip('_')}")
        self.rewrite.before(site.node, [f"{self.rewrite.indent_of(site.node)}{old} = {name}"])
        if second is None:
            return old
        restore = f"{self.rewrite.indent_of(second.body[0])}{name} = {old}"
        self.rewrite.after_header(second.node, [restore])
        return name

    def _always_writes(self, region: Region, arm: Arm | None, name: str) -> bool:
        """Whether every path through an arm assigns the name."""
        assert arm
        phis = [phi for phi in region.phis if phi.name == name]
        written = [a for a in region.arms if self._writes(a, name)]
        if arm not in written or len(phis) != len(written):
            return False
        return _is_bound(phis[written.index(arm)].inputs[-1], set(), inside=arm)

    def _check_order(self, arms: list[Arm], calls: list[ast.Call | None], name: str) -> None:
        """Gives up if an arm assigns the name after the call that would yield it."""
        for arm, call in zip(arms, calls, strict=False):
            if call and any(write.statement.lineno > call.lineno for write in self._writes(arm, name)):
                raise NoFix

    def _yield(
        self, site: _Site, arm: Arm, call: ast.Call | None, method: str, keywords: list[str], replaces: bool
    ) -> None:
        """Yields in the arm's own call, or else in a new one, which follows or `replaces` its last line."""
        listed = ", ".join(keywords)
        if call:
            self.rewrite.add_item(call, listed)
        elif replaces:
            self.rewrite.replace(self._text.span(arm.body[-1]), f"{site.handle}.{method}({listed})")
        else:
            line = f"{self.rewrite.indent_of(arm.body[0])}{site.handle}.{method}({listed})"
            self.rewrite.after(arm.node, [line], rank=1)

    def _mend_loop(self, region: Region, node: ast.With, names: list[str]) -> None:
        region_op, body, rewrite = region.region_op, region.arms[0], self.rewrite
        assert region_op
        if len(node.items) > 1:
            raise NoFix
        item = node.items[0]
        if item.optional_vars and not ast_utils.names_in(item.optional_vars).isdisjoint(names):
            raise NoFix
        if region.kind == "while" and not (
            region_op.carried and _tests_only_state(region_op.operands[0], names)
        ):
            raise NoFix
        outer, inner = rewrite.indent_of(node), rewrite.indent_of(node.body[0])
        site = _Site(region, node, self._handle(region) if region_op.carried else self._fresh("loop"))
        call = self._call(site, body, "update") if region_op.carried else None
        if region_op.carried and call is None:
            raise NoFix
        opening, initial, updates, results = [], [], [], []
        for name in names:
            # The initial value is read where the loop is made, which may be before the `with`.
            before = self._before(region, name)
            if before is None or not self._is_current(region_op.call, node, before):
                raise NoFix
            self._check_order([body], [call], name)
            key, is_carried = self._key(name, [region_op.call, call], set(region_op.carried))
            opening.append(f"{inner}{name} = {site.handle}.{key}")
            if self._flow.needs.get([phi for phi in region.phis if phi.name == name][-1]):
                results.append(f'{outer}{name} = {site.handle}.final("{key}")')
            if not is_carried:
                written = self._writes(body, name)
                if any(w.value.stage is Stage.COMPILE and w.expression for w in written):
                    raise NoFix
                self._typed([before, *written], name)
                initial.append(f"{key}={self._typed([before], name)}")
                updates.append(f"{key}={name}")
        if region_op.carried and initial:
            rewrite.add_item(region_op.call, ", ".join(initial))
        elif initial:
            self._start_carrying(site, item, initial, opening, inner)
        rewrite.after_header(node, opening)
        if updates:
            self._yield(site, body, call, "update", updates, replaces=False)
        rewrite.after(node, results, rank=3)

    def _is_current(self, made: ast.Call, node: ast.With, before: SsaValue) -> bool:
        """Whether a name still holds, on entering a loop, what it held where the loop was made."""
        lines = [write.statement.lineno for write in writes_behind(before) if write]
        return not any(made.lineno <= line < node.lineno for line in lines)

    def _start_carrying(
        self, site: _Site, item: ast.withitem, initial: list[str], opening: list[str], indent: str
    ) -> None:
        """Adds `.carry` to a loop, whose `as` then names the handle and no longer the counter."""
        if not isinstance(item.context_expr, ast.Call):
            raise NoFix
        carry = f".carry({', '.join(initial)})"
        end = self._text.span(item.context_expr).end
        if item.optional_vars:
            opening.insert(0, f"{indent}{self._text.of(item.optional_vars)} = {site.handle}.iv")
            self.rewrite.replace(end, carry)
            self.rewrite.replace(self._text.span(item.optional_vars), site.handle)
        else:
            self.rewrite.replace(end, f"{carry} as {site.handle}")


def _tests_only_state(condition: ast.expr, names: list[str]) -> bool:
    """Whether the condition of `pto.while_`, which is traced before the body, cannot read the names."""
    if not isinstance(condition, ast.Lambda) or any(
        isinstance(n, ast.Call) for n in ast_utils.walk(condition)
    ):
        return False
    return ast_utils.names_in(condition).isdisjoint(names)


def _is_bound(source: SsaValue | None, seen: set[SsaValue], inside: Arm | None = None) -> bool:
    """Whether every path binds the name, and does so within `inside` if that is given."""
    if source is None:
        return False
    if isinstance(source, Write):
        return inside is None or inside.region.arm_around(source.arm) is inside
    if source in seen:
        return True
    seen.add(source)
    inputs = source.inputs
    earlier = inputs[0]
    # The two arms of a traced `if` are merged one after the other; together they cover every path.
    if (
        source.region.region_op
        and isinstance(earlier, Phi)
        and earlier.region is source.region
        and not earlier.is_loop_header
    ):
        inputs = [earlier.inputs[-1], inputs[-1]]
    return all(_is_bound(each, seen, inside) for each in inputs)
