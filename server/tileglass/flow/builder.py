"""Builds a function's `Graph` in one pass over its statements."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field, replace

from tileglass.flow.expressions import Expressions, access_of, arithmetic, either
from tileglass.flow.graph import (
    COMPILE_TIME,
    CONTAINERS,
    RUN_TIME,
    UNKNOWN,
    Access,
    Arm,
    Form,
    Graph,
    Merge,
    Read,
    Region,
    Role,
    Source,
    Stage,
    Value,
    Write,
)
from tileglass.flow.profile import Profile
from tileglass.source import syntax
from tileglass.source.names import Names

Scope = dict[str, Source]


def build_graph(function: ast.FunctionDef, profile: Profile, names: Names) -> Graph:
    builder = _Builder(profile, names)
    for parameter in syntax.parameters(function):
        builder.bind(Write(parameter.arg, parameter, function, profile.parameter(parameter), None))
    builder.block(function.body)
    return builder.graph


@dataclass
class _Jumps:
    breaks: list[Scope] = field(default_factory=list)
    continues: list[Scope] = field(default_factory=list)


class _Builder:
    def __init__(self, profile: Profile, names: Names) -> None:
        self.graph = Graph()
        self._profile = profile
        self._names = names
        self._expressions = Expressions(profile, names, self.graph, self._read)
        self._scope: Scope = {}
        self._reachable = True
        self._arm: Arm | None = None
        self._loops: list[_Jumps] = []
        self._handles: dict[Source, Region] = {}
        self._assigned: dict[ast.stmt, set[str]] = {}
        self._assumed: dict[str, int] = {}
        self._conditions: dict[Region, str] = {}

    def block(self, body: list[ast.stmt]) -> None:
        for statement in body:
            if self._reachable:
                self._statement(statement)

    def bind(self, write: Write) -> Write:
        self.graph.writes.append(write)
        self._scope[write.name] = write
        return write

    def _read(self, node: ast.Name, access: Access) -> Value | None:
        if (source := self._scope.get(node.id)) is None:
            return None
        # Under `if FLAG:`, only what an earlier `if FLAG:` wrote can be seen.
        while isinstance(source, Merge) and self._conditions.get(source.region) in self._assumed:
            source = source.inputs[self._assumed[self._conditions[source.region]]]
        self.graph.reads[node] = read = Read(node, access, source, self._arm)
        self.graph.uses.append(read)
        return source.value if source else UNKNOWN

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign():
                self._assign(node, node.targets, node.value, None)
            case ast.AnnAssign(value=ast.expr() as value):
                self._assign(node, [node.target], value, node.annotation)
            case ast.AugAssign():
                self._assign(node, [node.target], node.value, None)
            case ast.If():
                self._if(node)
            case ast.For() | ast.While():
                self._loop(node)
            case ast.With():
                self._with(node, node.items)
            case ast.Expr(ast.Call(func=function)) if self._names.qualified(function) == "print":
                pass  # It reports on the trace, and has no part in the kernel.
            case ast.Assert():
                pass  # Likewise.
            case ast.Expr() | ast.Return():
                if node.value:
                    self._expressions.value(node.value)
                self._reachable = isinstance(node, ast.Expr)
            case ast.Raise():
                self._reachable = False
            case ast.Break() | ast.Continue() if self._loops:
                jumps = self._loops[-1]
                (jumps.breaks if isinstance(node, ast.Break) else jumps.continues).append(dict(self._scope))
                self._reachable = False
            case ast.FunctionDef():
                own = {p.arg for p in syntax.parameters(node)} | self._assigned_in(node.body)
                self._expressions.within(own, node.body)
                self.bind(Write(node.name, node, node, COMPILE_TIME, self._arm))
            case ast.Try() | ast.Match() | ast.Delete():
                # Too irregular to follow: nothing is claimed about the names that they touch.
                touched = syntax.names_in(node) if isinstance(node, ast.Delete) else self._assigned_in([node])
                for name in touched:
                    self.bind(Write(name, node, node, UNKNOWN, self._arm))

    def _assign(
        self, node: ast.stmt, targets: list[ast.expr], expression: ast.expr, annotation: ast.expr | None
    ) -> None:
        first_use = len(self.graph.uses)
        pairs = [pair for target in targets for pair in _paired(target, expression)]
        values = {given: self._expressions.value(given) for given in dict.fromkeys(g for _, g, _ in pairs)}
        writes = []
        for target, given, is_whole in pairs:
            value = values[given] if is_whole else UNKNOWN
            if isinstance(node, ast.AugAssign):
                value = arithmetic(self._expressions.value(target), value)
            own = given if is_whole and not isinstance(node, ast.AugAssign) else None
            if write := self._write(target, node, self._profile.assigned(value, annotation), own):
                writes.append(write)
        for write in writes:
            write.previous = self._scope[write.name] if write.access else None
            self.bind(write)
        if len(writes) == 1 and not any(isinstance(n, ast.Call) for n in ast.walk(expression)):
            self._defer_own_reads(writes[0], first_use)

    def _defer_own_reads(self, write: Write, first_use: int) -> None:
        """`count += 1` needs the previous iteration's count only if something needs the new one."""
        reads, self.graph.uses[first_use:] = self.graph.uses[first_use:], []
        for read in reads:
            if read.node.id != write.name:
                self.graph.uses.append(read)
                continue
            write.feeds_on.append(read)
            # An op is emitted even if it is dead, and its operand must still be valid.
            entry = read.source
            while isinstance(entry, Merge) and entry.repeat:
                entry = entry.inputs[0]
            if entry and entry.value.stage is Stage.RUN and not write.access:
                self.graph.uses.append(replace(read, source=entry))

    def _write(self, target: ast.expr, node: ast.stmt, value: Value, given: ast.expr | None) -> Write | None:
        if isinstance(target, ast.Name):
            read = self.graph.reads.get(given) if isinstance(given, ast.Name) else None
            return Write(target.id, target, node, value, self._arm, given, read.source if read else None)
        inner = target
        while isinstance(inner, ast.Attribute | ast.Subscript):
            if isinstance(inner, ast.Subscript):
                self._expressions.value(inner.slice)
            inner = inner.value
        if not isinstance(inner, ast.Name) or (previous := self._scope.get(inner.id)) is None:
            return None
        return Write(
            inner.id, target, node, previous.value, self._arm, given, None, access_of(target), previous
        )

    def _bind_targets(self, target: ast.expr, node: ast.stmt, value: Value) -> None:
        for name in syntax.names_in(target):
            self.bind(
                Write(name, target, node, value if isinstance(target, ast.Name) else UNKNOWN, self._arm)
            )

    def _open(self, region: Region) -> Region:
        self.graph.regions[region.node] = region
        return region

    def _enter(self, region: Region, role: Role, node: ast.stmt, body: list[ast.stmt]) -> Arm:
        self._arm = Arm(region, role, node, body)
        region.arms.append(self._arm)
        return self._arm

    def _if(self, node: ast.If) -> None:
        stage = self._profile.stage(node, self._expressions.value(node.test))
        region = self._open(Region("if", node, stage, self._arm))
        condition, negated = self._condition(node.test) if stage is not Stage.RUN else (None, False)
        before, assumed, ends = self._scope, self._assumed, []
        arms: list[tuple[Role, list[ast.stmt]]] = [("then", node.body), ("else", node.orelse)]
        for number, (role, body) in enumerate(arms):
            self._scope, self._reachable = dict(before), True
            self._assumed = {**assumed, condition: number ^ negated} if condition else assumed
            self._enter(region, role, node, body)
            self.block(body)
            if self._reachable:
                ends.append(self._scope)
        self._arm, self._assumed = region.parent, assumed
        if condition and len(ends) == 2:
            self._conditions[region] = condition
        self._join(region, ends[::-1] if negated else ends, self._assigned_in([node]))

    def _condition(self, test: ast.expr) -> tuple[str, bool]:
        """A key that is the same for the same compile-time condition, and whether this is its negation."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            key, negated = self._condition(test.operand)
            return key, not negated
        sources = [id(self._scope.get(name)) for name in sorted(syntax.names_in(test))]
        return f"{ast.dump(test)}{sources}", False

    def _join(self, region: Region, ends: list[Scope], changed: set[str]) -> None:
        self._reachable = bool(ends)
        if not ends:
            return
        self._scope = dict(ends[0])
        for name in sorted(changed):
            inputs = [end.get(name) for end in ends]
            # A write that leaves a run-time region needs a merge even if it is the only one.
            is_new = isinstance(inputs[0], Write) and region.holds(inputs[0].arm)
            if len(set(inputs)) > 1 or (is_new and region.stage is Stage.RUN):
                self._merge(region, name, inputs)

    def _merge(self, region: Region, name: str, inputs: list[Source | None], repeat: bool = False) -> Merge:
        values = [source.value for source in inputs if source]
        value = either(values)
        if region.stage is Stage.RUN and not region.form and value.type not in CONTAINERS:
            types = {v.type for v in values if v.stage is not Stage.COMPILE}
            value = Value(Stage.RUN, types.pop() if len(types) == 1 else None)
        elif repeat and value.stage is Stage.COMPILE and value.type not in CONTAINERS:
            value = UNKNOWN
        self._scope[name] = merge = Merge(name, region, inputs, value, repeat)
        region.merges.append(merge)
        return merge

    def _loop(self, node: ast.For | ast.While) -> None:
        is_for = isinstance(node, ast.For)
        # A `while` is staged by its condition, which is read again on each round.
        test = self._expressions.value(node.iter if isinstance(node, ast.For) else node.test)
        region = self._open(
            Region("for" if is_for else "while", node, self._profile.stage(node, test), self._arm)
        )
        repeats = self._begin_loop(region, node.body)
        if isinstance(node, ast.For):
            counts = region.stage is not Stage.COMPILE or isinstance(node.iter, ast.Call)
            self._bind_targets(node.target, node, Value(region.stage) if counts else UNKNOWN)
        else:
            self._expressions.value(node.test)
        self._loops.append(_Jumps())
        self.block(node.body)
        self._end_loop(region, repeats, self._loops.pop())
        self.block(node.orelse)

    def _begin_loop(self, region: Region, body: list[ast.stmt]) -> tuple[Scope, list[Merge]]:
        before = dict(self._scope)
        changed = sorted(self._assigned_in([region.node]))
        repeats = [
            self._merge(region, name, [before[name]], repeat=True) for name in changed if name in before
        ]
        self._enter(region, "body", region.node, body)
        return before, repeats

    def _end_loop(self, region: Region, start: tuple[Scope, list[Merge]], jumps: _Jumps) -> None:
        before, repeats = start
        ends = [*([self._scope] if self._reachable else []), *jumps.continues]
        for merge in repeats:
            merge.inputs += [end.get(merge.name) for end in ends]
        self._arm = region.parent
        self._join(region, [before, *ends, *jumps.breaks], self._assigned_in([region.node]))

    def _with(self, node: ast.With, items: list[ast.withitem]) -> None:
        if not items:
            self.block(node.body)
            return
        item, rest = items[0], items[1:]
        entered = item.context_expr
        self._expressions.value(entered)
        if (opened := self._form(entered)) and node not in self.graph.regions:
            self._traced(node, item, rest, *opened)
        elif arm := self._arm_of(entered):
            self._traced_arm(node, entered, rest, *arm)
        else:
            if item.optional_vars:
                self._bind_targets(item.optional_vars, node, UNKNOWN)
            self._with(node, rest)

    def _form(self, entered: ast.expr) -> tuple[Form, Write | None] | None:
        made = self._scope.get(entered.id) if isinstance(entered, ast.Name) else None
        if isinstance(made, Write) and made.expression:
            return (form, made) if (form := self._profile.form(made.expression)) else None
        return (form, None) if (form := self._profile.form(entered)) else None

    def _arm_of(self, entered: ast.expr) -> tuple[Region, Role] | None:
        match entered:
            case ast.Attribute(ast.Name(name), attribute) if name in self._scope:
                region, role = self._handles.get(self._scope[name]), self._profile.role(attribute)
                return (region, role) if region and role else None
        return None

    def _traced(
        self, node: ast.With, item: ast.withitem, rest: list[ast.withitem], form: Form, made: Write | None
    ) -> None:
        region = self._open(Region(form.kind, node, Stage.RUN, self._arm, form, made))
        names_index = form.kind == "for" and not form.carried
        start = None if form.kind == "if" else self._begin_loop(region, node.body)
        if isinstance(item.optional_vars, ast.Name):
            value = Value(Stage.RUN, "index") if names_index else RUN_TIME
            write = self.bind(Write(item.optional_vars.id, item.optional_vars, node, value, self._arm))
            region.handle = None if names_index else write
        if region.handle:
            self._handles[region.handle] = region
        self._with(node, rest)
        if start:
            self._end_loop(region, start, _Jumps())

    def _traced_arm(
        self, node: ast.With, entered: ast.expr, rest: list[ast.withitem], region: Region, role: Role
    ) -> None:
        """Each arm is an `if` of its own, so that the second reads what leaves the first."""
        before, outer = dict(self._scope), self._arm
        self.graph.arms[entered] = self._enter(region, role, node, node.body)
        self._with(node, rest)
        self._arm = outer
        self._join(
            region, [before, *([self._scope] if self._reachable else [])], self._assigned_in(node.body)
        )

    def _assigned_in(self, body: list[ast.stmt]) -> set[str]:
        """Stores count as well. Remembered for each statement, which keeps nesting linear."""
        found: set[str] = set()
        for node in body:
            if node not in self._assigned:
                if isinstance(node, syntax.Definition):
                    self._assigned[node] = {node.name}
                else:
                    own = {r.id for r in map(syntax.root, syntax.targets(node)) if isinstance(r, ast.Name)}
                    self._assigned[node] = own.union(*map(self._assigned_in, syntax.blocks(node)))
            found |= self._assigned[node]
        return found


def _paired(target: ast.expr, given: ast.expr) -> list[tuple[ast.expr, ast.expr, bool]]:
    """Each single target with its expression, and whether it gets all of that expression."""
    if isinstance(target, ast.Starred):
        return [(leaf, given, False) for leaf, _, _ in _paired(target.value, given)]
    if not isinstance(target, ast.Tuple | ast.List):
        return [(target, given, True)]
    parts = given.elts if isinstance(given, ast.Tuple | ast.List) else []
    if len(parts) == len(target.elts) and not any(isinstance(e, ast.Starred) for e in (*parts, *target.elts)):
        return [pair for both in zip(target.elts, parts, strict=True) for pair in _paired(*both)]
    return [(leaf, given, False) for element in target.elts for leaf, _, _ in _paired(element, given)]
