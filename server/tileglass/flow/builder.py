"""Builds a function's `Graph` in one pass over its statements."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial

from tileglass.flow import python_values
from tileglass.flow.effects import Effects
from tileglass.flow.expressions import Expressions
from tileglass.flow.graph import Binder, Graph, Phi, Region, RegionOp, Role, Write, around
from tileglass.flow.region_ops import Body, RegionOps
from tileglass.flow.semantics import Control, Semantics
from tileglass.flow.sharing import Part
from tileglass.flow.state import OpenLoop, State
from tileglass.flow.values import FUNCTION, MUTABLE, RUN_TIME, UNKNOWN, Stage, Value, container
from tileglass.project.queries.helpers import mutable_globals, own_class
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

_NEGATIONS: dict[type, type[ast.cmpop]] = {
    ast.Gt: ast.LtE,
    ast.GtE: ast.Lt,
    ast.NotEq: ast.Eq,
    ast.IsNot: ast.Is,
    ast.NotIn: ast.In,
}


def build_graph(function: Function, semantics: Semantics, given: Mapping[str, Value]) -> Graph:
    """The regions and SSA values of a function. `given` has what its callers pass for its parameters."""
    builder = _Builder(function, semantics)
    builder.begin(given)
    builder.block(function.node.body)
    return builder.state.graph


class _Builder:
    def __init__(self, function: Function, semantics: Semantics) -> None:
        self.state = State(function.node, semantics)
        self._function = function
        self._graph = self.state.graph
        self._semantics = semantics
        self._effects = Effects(self.state)
        self._expressions = Expressions(self.state, self._effects)
        self._region_ops = RegionOps(self.state, self._run_loop)
        self._loops: list[OpenLoop] = []
        self._assigned: dict[ast.stmt, dict[str, None]] = {}

    def begin(self, given: Mapping[str, Value]) -> None:
        node, semantics = self._function.node, self._semantics
        semantics.begin(self._function)
        for parameter in ast_utils.parameters(node):
            value = semantics.parameter(parameter, given.get(parameter.arg, UNKNOWN))
            if parameter.arg == "self" and semantics.has_objects:
                value = Value(Stage.COMPILE, "object", of_class=semantics.names.ask(own_class, None))
            self._bind(Write(parameter.arg, parameter, node, "parameter", value, None))
        for rest in filter(None, (node.args.vararg, node.args.kwarg)):
            self._bind(Write(rest.arg, rest, node, "parameter", UNKNOWN, None))
        if semantics.has_objects:
            for name, kind in semantics.names.ask(mutable_globals, None):
                self._bind(Write(name, node, node, "other", container(kind, (), False), None))

    def block(self, body: list[ast.stmt]) -> None:
        state = self.state
        for statement in body:
            if state.is_reachable:
                state.statement = statement
                self._statement(statement)

    def _bind(self, write: Write, taken_from: ast_utils.Lvalue | None = None) -> None:
        if self._semantics.has_objects:
            self._effects.bound(write, self._effects.sharing.part_at(taken_from), [])
        self.state.bind(write)

    def _statement(self, node: ast.stmt) -> None:
        state = self.state
        match node:
            case ast.Assign():
                self._assign(node, node.targets, node.value, None)
            case ast.Expr():
                self._expression(node)
            case ast.If():
                self._if(node)
            case ast.AugAssign():
                self._assign(node, [node.target], node.value, None)
            case ast.For() | ast.While():
                self._loop(node)
            case ast.AnnAssign(value=ast.expr() as value):
                self._assign(node, [node.target], value, node.annotation)
            case ast.AnnAssign(target=ast.Name() as target):
                self._bind_targets(target, "other", UNKNOWN)
            case ast.With():
                self._with(node, node.items)
            case ast.Assert():
                # It reports on the trace, and has no part in the kernel.
                first_use = len(self._graph.uses)
                self._expressions.coercion(node.test, "assert", node)
                del self._graph.uses[first_use:]
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                self._exit(node)
            case ast.FunctionDef() | ast.ClassDef():
                is_plain = isinstance(node, ast.FunctionDef)
                self._bind(
                    Write(node.name, node, node, "definition", FUNCTION if is_plain else UNKNOWN, state.arm)
                )
            case ast.Nonlocal() | ast.Global():
                for name in node.names:
                    self._bind(Write(name, node, node, "other", UNKNOWN, None))
            case ast.Try() | ast.Match() | ast.Delete():
                # Too irregular to follow: nothing is claimed about the names that they touch.
                for name in (
                    ast_utils.names_in(node) if isinstance(node, ast.Delete) else self._assigned_in(node)
                ):
                    self._bind(Write(name, node, node, "other", UNKNOWN, state.arm))

    def _expression(self, node: ast.Expr) -> None:
        first_use = len(self._graph.uses)
        self._expressions.value(node.value)
        if isinstance(node.value, ast.Call):
            if self._graph.calls[node.value][0] == "print":
                del self._graph.uses[first_use:]  # Like `assert`.
            else:
                self._callbacks(node, self._semantics.region_op(node.value))

    def _callbacks(self, node: ast.stmt, region_op: RegionOp | None) -> None:
        if region_op and region_op.callbacks:
            region = self._region_ops.open(node, region_op)
            for role, callback in region_op.callbacks.items():
                self._region_ops.branch(
                    region, role, node, callback, partial(self._effects.run_callback, callback)
                )

    def _exit(self, node: ast.Return | ast.Raise | ast.Break | ast.Continue) -> None:
        state = self.state
        if isinstance(node, ast.Return) and node.value:
            self._expressions.value(node.value)
        elif isinstance(node, ast.Break | ast.Continue) and self._loops:
            loop = self._loops[-1]
            (loop.breaks if isinstance(node, ast.Break) else loop.continues).append(state.changes(loop.mark))
        self._graph.exits.append(state.site)
        state.is_reachable = False

    def _assign(
        self, node: ast.stmt, targets: list[ast.expr], expression: ast.expr, annotation: ast.expr | None
    ) -> None:
        graph, state = self._graph, self.state
        first_use, calls = len(graph.uses), len(graph.calls)
        if isinstance(expression, ast.Lambda):
            whole = graph.values[expression] = FUNCTION
        else:
            whole = self._expressions.value(expression)
        given: ast.expr | None = expression
        if isinstance(node, ast.AugAssign):
            old = self._expressions.value(node.target)
            whole, given = self._expressions.arithmetic(node.op, old, whole), None
            place = ast_utils.lvalue_of(node.target)
            is_in_place = self._semantics.has_objects and old.type == "list" and isinstance(node.op, ast.Add)
            if is_in_place and place and place[0] in state.scope:
                self._effects.extend(node, place, whole)
                return
        writes = [
            (self._write(leaf, node, self._semantics.assigned(value, annotation), own), value)
            for target in targets
            for leaf, own, value in _paired(target, given, whole)
        ]
        if self._semantics.has_objects:
            self._note_objects([write for write, _ in writes if write and not write.access], targets, given)
        for write, value in writes:
            if write is None:
                continue
            if write.access:
                self._effects.store(write, value)
            else:
                state.bind(write)
        if len(writes) == 1 and (write := writes[0][0]):
            if not write.access:
                self._note_growth(write)
            if len(graph.calls) == calls:
                self._defer_own_reads(write, first_use)
            elif isinstance(expression, ast.Call):
                self._open_assigned_op(write, node, expression)

    def _open_assigned_op(self, write: Write, node: ast.stmt, call: ast.Call) -> None:
        """Opens the region of an op such as `branch = scf.IfOp(...)`, if the call makes one."""
        if region_op := self._semantics.region_op(call):
            self._callbacks(node, region_op)
            if region_op.is_immediate and not write.access:
                self._watch_handles()
                self._region_ops.open(node, region_op, write)

    def _note_objects(self, writes: list[Write], targets: list[ast.expr], given: ast.expr | None) -> None:
        """Notes which objects an assignment gives its names, before any is bound, as `a, b = b, a` needs."""
        sharing = self._effects.sharing
        made: dict[ast.expr | None, Part | None] = {}
        for write in writes:
            if write.value.type not in (*MUTABLE, "tuple") and write.value is not FUNCTION:
                continue
            if write.expression:
                place = ast_utils.lvalue_of(write.expression)
            else:
                place = _unpacked_from(write.target, targets, given)
            # In `a = b = []`, the second name shares the first one's new object.
            shared = sharing.part_at(place) or made.get(write.expression)
            self._effects.bound(write, shared, sharing.elements_of(write.expression))
            if write.expression:
                made[write.expression] = write.object

    def _note_growth(self, write: Write) -> None:
        """Marks `xs = xs + [x]` and `xs += (x,)` as changing the length, which need not be known."""
        if type(write.expression) is ast.Call:
            return
        match write.statement:
            case ast.AugAssign(left, ast.Add(), right) | ast.Assign(value=ast.BinOp(left, ast.Add(), right)):
                sides = [(left, right), (right, left)]
            case ast.Assign(
                value=ast.Tuple([ast.Starred(left), *rest]) | ast.List([ast.Starred(left), *rest])
            ):
                if any(not isinstance(added, ast.Starred) for added in rest):
                    self._mark_resized(write, left)
                return
            case _:
                return
        for old, added in sides:
            if python_values.has_items(added, self._graph.values):
                self._mark_resized(write, old)

    def _mark_resized(self, write: Write, old: ast.expr) -> None:
        if isinstance(old, ast.Name) and old.id == write.name and (read := self._graph.reads.get(old)):
            write.resizes, write.previous = True, read.source

    def _defer_own_reads(self, write: Write, first_use: int) -> None:
        """Ties a statement's reads of the name that it assigns to that write.

        `count += 1` needs the previous iteration's count only if something needs the new one.
        """
        uses = self._graph.uses
        write.feeds_on = tuple(read for read in uses[first_use:] if read.node.id == write.name)
        for read in write.feeds_on:
            # An op is emitted even if it is dead, and its operand must still be valid.
            entry = read.source
            while isinstance(entry, Phi) and entry.is_loop_header:
                entry = entry.inputs[0]
            del uses[uses.index(read, first_use)]
            if entry and entry.value.stage is Stage.RUN and not write.access:
                uses.append(read if entry is read.source else replace(read, source=entry))

    def _write(self, target: ast.expr, node: ast.stmt, value: Value, given: ast.expr | None) -> Write | None:
        state = self.state
        if isinstance(target, ast.Name):
            read = self._graph.reads.get(given) if isinstance(given, ast.Name) else None
            return Write(
                target.id, target, node, "assignment", value, state.arm, given, read.source if read else None
            )
        place = ast_utils.lvalue_of(target)
        if (
            place
            and place[0] in state.scope
            and (not self._semantics.has_objects or self._effects.is_python_store(place))
        ):
            for key in ast_utils.keys(target):
                self._expressions.value(key)
            if isinstance(target, ast.Subscript) and len(place[1]) == 1:
                self._expressions.note_index(state.scope[place[0]].value, target)
            return Write(place[0], target, node, "assignment", UNKNOWN, state.arm, given, None, place[1])
        if not isinstance(node, ast.AugAssign):
            self._expressions.value(target)  # A store to memory reads the tensor's name.
        return None

    def _bind_targets(
        self, target: ast.expr, binder: Binder, value: Value, items_of: ast.expr | None = None
    ) -> None:
        state, place = self.state, ast_utils.lvalue_of(items_of) if items_of else None
        for leaf, _, part in _paired(target, None, value):
            if isinstance(leaf, ast.Name):
                origin = (place[0], (*place[1], None)) if place and leaf is target else None
                self._bind(Write(leaf.id, leaf, state.statement, binder, part, state.arm), origin)

    def _open(self, node: Control, test: Value) -> Region:
        state = self.state
        stage = self._semantics.stage(node, test, (arm.region for arm in around(state.arm)))
        if isinstance(node, ast.For):
            return state.open(Region("for", node, stage, state.arm, test))
        return state.open(Region("if" if isinstance(node, ast.If) else "while", node, stage, state.arm, test))

    def _if(self, node: ast.If) -> None:
        state, first_read = self.state, len(self.state.reads)
        region = self._open(node, self._expressions.coercion(node.test, "if", node))
        condition, negated = None, False
        if region.stage is not Stage.RUN:
            condition, negated = self._condition(node.test, first_read)
        assumed, ends, arms = state.assumed, [], []
        bodies: tuple[tuple[Role, list[ast.stmt]], ...] = (("then", node.body), ("else", node.orelse))
        for number, (role, body) in enumerate(bodies):
            mark, state.is_reachable = state.mark(), True
            state.assumed = {**assumed, condition: number ^ negated} if condition and body else assumed
            state.enter(region, role, node, body)
            self.block(body)
            arms.append(state.rewind(mark))
            if state.is_reachable:
                ends.append(arms[-1])
        state.arm, state.assumed = region.parent, assumed
        if condition and len(ends) == 2:
            state.conditions[region] = condition
        state.join(region, ends[::-1] if negated else ends, arms)

    def _condition(self, test: ast.expr, first_read: int) -> tuple[Hashable, bool]:
        """A key that a compile-time condition shares with its negation, and which of the two this is."""
        negated, test = False, self._semantics.condition(test)
        while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            test, negated = self._semantics.condition(test.operand), not negated
        if isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in _NEGATIONS:
            test, negated = (
                ast.Compare(test.left, [_NEGATIONS[type(test.ops[0])]()], test.comparators),
                not negated,
            )
        return (ast.dump(test), *(read.source for read in self.state.reads[first_read:])), negated

    def _loop(self, node: ast.For | ast.While) -> None:
        state, expressions = self.state, self._expressions
        if isinstance(node, ast.While):
            # It is staged by its condition, which is read again on each round.
            region = self._open(node, expressions.coercion(node.test, "while", node))
        else:
            iterable = expressions.value(node.iter)
            if region_op := self._semantics.region_op(node.iter):
                self._watch_handles()
                region = self._region_ops.open(node, region_op)
            else:
                region = self._open(node, iterable)

        def body() -> None:
            state.enter(region, "body", node, node.body)
            if isinstance(node, ast.While):
                expressions.value(node.test)
            elif region.region_op:
                self._bind_targets(
                    node.target,
                    "loop",
                    container("tuple", [RUN_TIME], False) if region.region_op.carried else RUN_TIME,
                )
            elif region.stage is Stage.COMPILE:
                self._bind_targets(
                    node.target, "loop", python_values.iterated(node.iter, region.test), node.iter
                )
            else:
                is_run = region.stage is Stage.RUN
                self._bind_targets(
                    node.target, "loop", self._semantics.counter(region) if is_run else UNKNOWN
                )
            self.block(node.body)

        first_exit = len(self._graph.exits)
        self._run_loop(region, node, body)
        exits = self._graph.exits[first_exit:] if node.orelse else []
        self._else_of_loop(node, any(isinstance(each.statement, ast.Break) for each in exits))

    def _else_of_loop(self, node: ast.For | ast.While, may_be_skipped: bool) -> None:
        """Reads a loop's `else`. If a `break` may skip it, nothing is claimed about what it binds."""
        state = self.state
        was_reachable = state.is_reachable
        self.block(node.orelse)
        if may_be_skipped:
            state.is_reachable = was_reachable
            for name in {name: None for inner in node.orelse for name in self._assigned_in(inner)}:
                self._bind(Write(name, node, node, "other", UNKNOWN, state.arm))

    def _run_loop(self, region: Region, node: ast.stmt, body: Body) -> None:
        loop = self.state.begin_loop(region, self._assigned_in(node))
        self._loops.append(loop)
        body()
        self.state.end_loop(self._loops.pop())

    def _watch_handles(self) -> None:
        self._expressions.on_place = self._region_ops.note

    def _with(self, node: ast.With, items: list[ast.withitem]) -> None:
        if not items:
            self.block(node.body)
            return
        item = items[0]
        self._expressions.value(item.context_expr)

        def inside() -> None:
            self._watch_handles()
            self._with(node, items[1:])

        if not self._region_ops.enter(node, item, inside):
            if item.optional_vars:
                self._bind_targets(item.optional_vars, "with", UNKNOWN)
            if self._semantics.moves_insertion_point(self.state.defined(item.context_expr)):
                self._region_ops.elsewhere(node, inside)
            else:
                self._with(node, items[1:])

    def _assigned_in(self, node: ast.stmt) -> dict[str, None]:
        """The names that a statement binds. Remembered for each statement, which keeps nesting linear."""
        if node not in self._assigned:
            if isinstance(node, ast_utils.Definition):
                found = {node.name: None}
            else:
                found = {
                    target.id: None for target in ast_utils.targets(node) if isinstance(target, ast.Name)
                }
                for block in ast_utils.blocks(node):
                    for inner in block:
                        found.update(self._assigned_in(inner))
            self._assigned[node] = found
        return self._assigned[node]


def _unpacked_from(leaf: ast.AST, targets: list[ast.expr], given: ast.expr | None) -> ast_utils.Lvalue | None:
    """The element that a name gets in an assignment such as `top, bottom = rows`."""
    if given and (whole := ast_utils.lvalue_of(given)):
        for target in targets:
            if isinstance(target, ast.Tuple | ast.List) and ast_utils.length(target) and leaf in target.elts:
                return whole[0], (*whole[1], target.elts.index(leaf))
    return None


def _paired(
    target: ast.expr, given: ast.expr | None, value: Value
) -> list[tuple[ast.expr, ast.expr | None, Value]]:
    """Each single target of an assignment, with its own expression if it has one, and its value."""
    if isinstance(target, ast.Starred):
        return _paired(target.value, None, UNKNOWN)
    if not isinstance(target, (ast.Tuple, ast.List)):
        return [(target, given, value)]
    count = ast_utils.length(target)
    is_spelt = count is not None and ast_utils.length(given) == count
    parts = given.elts if is_spelt and isinstance(given, ast.Tuple | ast.List) else [None] * len(target.elts)
    if value.is_sized and len(value.items) == count:
        values = value.items
    else:
        values = (UNKNOWN if value.is_sized else value.element,) * len(parts)
    return [pair for each in zip(target.elts, parts, values, strict=True) for pair in _paired(*each)]
