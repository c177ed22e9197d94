"""Lowers a function to a model: real `scf` ops around opaque ones.

As written, the model does what the DSL does, so a write that is not carried leaks out of its region.
As meant, every write that is needed outside is yielded.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from tileglass.base.immutable import immutable
from tileglass.flow.graph import TEST, Arm, Region, RegionOp, Role
from tileglass.flow.profile import Flow
from tileglass.flow.values import CONTAINERS, UNKNOWN, Stage
from tileglass.ir.model.ops import OPAQUE, Operand, OpWriter, Ssa, Static, natural_type, quoted
from tileglass.ir.model.values import Handle, Places, Values, belongs_to, label, type_of
from tileglass.syntax import ast_utils
from tileglass.worker.protocol import ModelBlock, ModelJob


@immutable
class Model:
    """The ops of a model, and the name and type of each result that each region `yields`."""

    job: ModelJob
    yields: dict[Region, list[tuple[str, str]]]


def lower(flow: Flow, meant: bool, focus: Region | None = None) -> Model:
    """The model of a function, as it is written or as it is `meant`.

    Of a compile-time `if` it takes the arm that holds `focus`, or else the first.
    """
    lowering = _Lowering(flow, meant, focus)
    return Model({"function": lowering.function()["ops"][0]}, lowering.yields)


@dataclass
class _Branching:
    """An `if` whose arms are being lowered. `shares` says that each arm goes on from the one before."""

    condition: Ssa
    before: Places
    shares: bool
    handle: Handle = field(default_factory=Handle)
    arms: dict[Role, tuple[ModelBlock, Places, Places]] = field(default_factory=dict)
    """Each arm so far: its block, the places at its end, and what it has yielded by hand."""


class _Lowering:
    """Turns the flow of one function into the ops of its model."""

    def __init__(self, flow: Flow, meant: bool, focus: Region | None) -> None:
        self._flow = flow
        self._meant = meant
        self._focus = focus
        self._writer = OpWriter()
        self._values = Values(flow, self._writer, meant)
        self._branchings: dict[Region, _Branching] = {}
        self.yields: dict[Region, list[tuple[str, str]]] = {}

    def function(self) -> ModelBlock:
        writer, node = self._writer, self._flow.function.node
        given = {p.arg: self._flow.profile.parameter(p, UNKNOWN) for p in ast_utils.parameters(node)}
        arguments = [
            (type_of(self._flow, v) or OPAQUE, name)
            for name, v in given.items()
            if v.stage is not Stage.COMPILE
        ]
        top, _ = writer.block()
        body, values = writer.block(arguments)
        self._values.places = {name: value for (_, name), value in zip(arguments, values, strict=True)}
        writer.line = node.lineno
        with writer.inside(body):
            self._block(node.body)
            writer.line = node.lineno
            writer.op("func.return")
        with writer.inside(top):
            signature = f"({', '.join(kind for kind, _ in arguments)}) -> ()"
            writer.op("func.func", regions=[body], sym_name=quoted(node.name), function_type=signature)
        return top

    def _block(self, body: list[ast.stmt]) -> None:
        for statement in body:
            self._writer.line = statement.lineno
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        values, region = self._values, self._flow.graph.regions.get(node)
        match node:
            case ast.Assign(value=given) if (
                region_op := self._flow.profile.region_op(given)
            ) and not region_op.callbacks:
                pass  # The region is made where it is entered.
            case ast.Assign([first, *others], given):
                values.assign(first, given)
                for other in others:
                    values.assign(other, first)
            case ast.AnnAssign(target, annotation, ast.expr() as given):
                values.assign(target, given, annotation)
            case ast.AugAssign(target, operator, given):
                values.assign(target, ast.BinOp(target, operator, given))
            case ast.Expr(ast.Call() as call):
                values.call(call, None)
            case ast.Return() | ast.Break() | ast.Continue():
                returned = [values.value(node.value)] if isinstance(node, ast.Return) and node.value else []
                self._writer.op(
                    f"py.{type(node).__name__.lower()}", [self._writer.typed(v) for v in returned]
                )
            case ast.With():
                self._with(node, node.items, region)
            case ast.If() if region:
                self._native_if(region, node)
            case ast.For() if region and region.region_op:
                self._for(region, _bounds(region.region_op.operands), node.target, region.region_op.carried)
            case ast.For() | ast.While() if region:
                self._native_loop(region, node)

    def _is_region(self, region: Region) -> bool:
        """Whether control flow becomes an op. If its stage is unknown, only the one in focus does."""
        return region.stage is Stage.RUN or (region.stage is Stage.UNKNOWN and region is self._focus)

    def _native_if(self, region: Region, node: ast.If) -> None:
        if not self._is_region(region):
            around = region.arm_around(self._focus.parent) if self._focus else None
            self._block((around or region.arms[0]).body)
            return
        condition = self._condition(node.test)
        self._preload(region)
        self._branchings[region] = _Branching(condition, dict(self._values.places), shares=False)
        for arm in region.arms:
            if arm.body:
                self._arm(arm, [])
        self._finish_if(region)

    def _condition(self, test: ast.expr) -> Ssa:
        return self._writer.typed(self._values.value(test), "i1")

    def _with(self, node: ast.With, items: list[ast.withitem], region: Region | None) -> None:
        if not items:
            self._block(node.body)
        elif arm := self._flow.graph.arms.get(items[0].context_expr):
            self._traced_arm(arm, items)
        elif region and region.region_op and region.kind == "if" and region not in self._branchings:
            self._begin_traced_if(region)
            self._with(node, items[1:], None)
            self._finish_if(region)
        elif self._flow.profile.hoists(items[0].context_expr):
            with self._writer.hoisted():
                self._with(node, items[1:], None)
        else:
            self._with(node, items[1:], None)

    def _traced_arm(self, arm: Arm, items: list[ast.withitem]) -> None:
        region, region_op = arm.region, arm.region.region_op
        assert region_op
        if region.kind == "if":
            if region not in self._branchings:
                self._begin_traced_if(region)
            self._arm(arm, items[1:])
            if region_op.is_immediate and arm is region.arms[-1]:
                self._finish_if(region)
        elif region.kind == "while":
            if arm is region.arms[-1]:
                self._traced_while(region, region_op)
        elif arm is region.arms[0]:
            index = items[0].optional_vars if not region_op.carried else None
            self._for(region, _bounds(region_op.operands), index, region_op.carried)

    def _begin_traced_if(self, region: Region) -> None:
        assert region.region_op
        condition = self._condition(region.region_op.operands[0])
        self._preload(region)
        branching = _Branching(condition, dict(self._values.places), shares=not self._meant)
        self._branchings[region] = branching
        if region.handle:
            self._values.handles[region.handle.name] = branching.handle

    @contextmanager
    def _inside(self, block: ModelBlock, handle: Handle) -> Iterator[None]:
        outer, self._values.innermost = self._values.innermost, handle
        with self._writer.inside(block):
            yield
        self._values.innermost = outer

    def _arm(self, arm: Arm, rest: list[ast.withitem]) -> None:
        if (branching := self._branchings.get(arm.region)) is None:
            return
        # Code may enter a block again, and goes on where it left off.
        block, places, yielded = self._arm_so_far(branching, arm.role)
        if not branching.shares:
            self._values.places = dict(places)
        branching.handle.yielded = yielded
        with self._inside(block, branching.handle):
            if isinstance(arm.node, ast.With):
                self._with(arm.node, rest, None)
            else:
                self._block(arm.body)
        branching.arms[arm.role] = block, dict(self._values.places), branching.handle.yielded

    def _arm_so_far(self, branching: _Branching, role: Role) -> tuple[ModelBlock, Places, Places]:
        return branching.arms.get(role) or (self._writer.block()[0], branching.before, {})

    def _finish_if(self, region: Region) -> None:
        """Ends both arms with their yields, and appends the `scf.if` around them."""
        writer, branching = self._writer, self._branchings[region]
        arms = self._arm_so_far(branching, "then"), self._arm_so_far(branching, "else")
        (then, then_places, then_yields), (otherwise, else_places, else_yields) = arms
        by_hand = [key for key in then_yields if key in else_yields]
        changed = [] if branching.shares else self._needed(region, [*then_places.keys() & else_places.keys()])
        changed = [p for p in changed if any(a[1][p] != branching.before.get(p) for a in arms)]
        pairs = [(then_yields[key], else_yields[key]) for key in by_hand]
        pairs += [(then_places[place], else_places[place]) for place in changed]
        kinds = [_common_type(pair) for pair in pairs]
        writer.line = region.node.lineno
        for side, block in enumerate((then, otherwise)):
            with writer.inside(block):
                writer.op(
                    "scf.yield", [writer.typed(pair[side], k) for pair, k in zip(pairs, kinds, strict=True)]
                )
        names = [*by_hand, *changed]
        has_else = bool(names) or "else" in branching.arms
        declared = [(kind, label(name)) for kind, name in zip(kinds, names, strict=True)]
        results = writer.op(
            "scf.if", [branching.condition], declared, [then, otherwise if has_else else None]
        )
        self.yields[region] = list(zip(names, kinds, strict=True))
        branching.handle.members = dict(zip(by_hand, results, strict=False))
        if not branching.shares:
            self._values.places = branching.before | dict(zip(changed, results[len(by_hand) :], strict=True))

    def _needed(self, region: Region, places: list[str]) -> list[str]:
        """Those of some places that a region has to yield."""
        names = {phi.name for phi in region.phis if phi in self._flow.needs and not phi.ended}
        if region.is_native and not self._meant:
            names -= {e.write.name for e in self._flow.escapes_from(region) if not e.write.access}
        return sorted(place for place in places if label(place) in names)

    def _preload(self, region: Region) -> None:
        """Gives each place that the region stores into a value to start from."""
        for write in self._flow.graph.writes:
            is_python = write.value.type in CONTAINERS or self._flow.is_lost(write)
            if write.access and is_python and region.holds(write.arm) and isinstance(write.target, ast.expr):
                place = ast.unparse(write.target)
                if any(belongs_to(known, write.name) for known in self._values.places):
                    self._values.places[place] = self._values.value(write.target, write.name)

    def _native_loop(self, region: Region, node: ast.For | ast.While) -> None:
        if not self._is_region(region):
            self._block(node.body)
        elif isinstance(node, ast.While):
            self._while(region, node)
        else:
            bounds = node.iter.args[:3] if isinstance(node.iter, ast.Call) else []
            self._for(region, _bounds(bounds or [node.iter]), node.target, {})

    def _carried(self, region: Region) -> dict[str, Ssa]:
        """The initial value of each place that a loop carries without being told to."""
        self._preload(region)
        places = self._values.places
        if region.region_op and not self._meant:
            return {}
        writes = [w for w in self._flow.graph.writes if region.holds(w.arm) and w.is_assignment]
        written = {
            ast.unparse(w.target) for w in writes if self._meant or not (w.access and self._flow.is_lost(w))
        }
        changed = [place for place in places if any(belongs_to(place, target) for target in written)]
        return {
            place: self._writer.typed(places[place], name=label(place))
            for place in self._needed(region, changed)
        }

    def _for(
        self, region: Region, bounds: list[ast.expr], index: ast.expr | None, by_hand: dict[str, ast.expr]
    ) -> None:
        writer, values = self._writer, self._values
        limits = [writer.typed(values.value(bound), "index") for bound in bounds]
        initial = {key: writer.typed(values.value(given)) for key, given in by_hand.items()}
        carried = self._carried(region)
        names, starts = [*initial, *carried], [*initial.values(), *carried.values()]
        declared = [(start.type, label(name)) for name, start in zip(names, starts, strict=True)]
        index_name = index.id if isinstance(index, ast.Name) else ""
        body, (counter, *inside) = writer.block([("index", index_name), *declared])
        handle = Handle(dict(zip(initial, inside, strict=False)), index=counter)
        if region.handle:
            values.handles[region.handle.name] = handle
        before = dict(values.places)
        values.places |= {**dict(zip(carried, inside[len(initial) :], strict=True)), index_name: counter}
        # `scf.for_` hands out its values as a tuple: the counter, the arguments and the results.
        given = [ast.unparse(part) for part in index.elts] if isinstance(index, ast.Tuple) and initial else []
        if len(given) > 1:
            values.places |= {given[0]: counter, **_spread(given[1], inside[: len(initial)])}
        with self._inside(body, handle):
            for arm in region.arms:
                self._block(arm.body)
            ends = [handle.yielded.get(key, start) for key, start in initial.items()] + self._ends(carried)
            writer.op("scf.yield", [writer.typed(end, s.type) for end, s in zip(ends, starts, strict=True)])
        writer.line = region.node.lineno
        results = writer.op("scf.for", [*limits, *starts], declared, [body])
        self.yields[region] = [(name, start.type) for name, start in zip(names, starts, strict=True)]
        handle.members = dict(zip(initial, results, strict=False))
        if self._meant or not region.region_op:
            values.places = before | dict(zip(carried, results[len(initial) :], strict=True))
        if len(given) > 2:
            values.places |= _spread(given[2], results[: len(initial)])

    def _traced_while(self, region: Region, region_op: RegionOp) -> None:
        writer, values = self._writer, self._values
        initial = {key: writer.typed(values.value(given)) for key, given in region_op.carried.items()}
        carried, before = self._carried(region), dict(values.places)
        names, starts = [*initial, *carried], [*initial.values(), *carried.values()]
        declared, handle, blocks = [(start.type, "") for start in starts], Handle(), []
        if region.handle:
            values.handles[region.handle.name] = handle
        for role in ("test", "body"):
            block, arguments = writer.block(declared)
            handle.members, handle.yielded = dict(zip(initial, arguments, strict=False)), {}
            values.places |= dict(zip(carried, arguments[len(initial) :], strict=True))
            with self._inside(block, handle):
                for arm in region.arms:
                    if arm.role == role:
                        values.places |= _block_arguments(arm, arguments[: len(initial)])
                        self._block(arm.body)
                ends = [handle.yielded.get(key, handle.members[key]) for key in initial] + self._ends(carried)
                typed = [writer.typed(end, start.type) for end, start in zip(ends, starts, strict=True)]
                if role == "test":
                    test = writer.typed(handle.yielded.get(TEST, Static("?")), "i1")
                    writer.op("scf.condition", [test, *typed])
                else:
                    writer.op("scf.yield", typed)
            blocks.append(block)
        writer.line = region.node.lineno
        results = writer.op("scf.while", starts, declared, blocks)
        handle.members = dict(zip(initial, results, strict=False))
        self.yields[region] = [(name, start.type) for name, start in zip(names, starts, strict=True)]
        if self._meant:
            values.places = before | dict(zip(carried, results[len(initial) :], strict=True))

    def _ends(self, carried: dict[str, Ssa]) -> list[Operand]:
        return [self._values.places.get(place, Static(place)) for place in carried]

    def _while(self, region: Region, node: ast.While) -> None:
        writer, values = self._writer, self._values
        carried = self._carried(region)
        declared = [(start.type, label(place)) for place, start in carried.items()]
        before = dict(values.places)
        (test, tested), (body, inside) = writer.block(declared), writer.block(declared)
        values.places = before | dict(zip(carried, tested, strict=True))
        with writer.inside(test):
            writer.op("scf.condition", [self._condition(node.test), *tested])
        values.places = before | dict(zip(carried, inside, strict=True))
        with writer.inside(body):
            self._block(node.body)
            ends = zip(self._ends(carried), carried.values(), strict=True)
            writer.op("scf.yield", [writer.typed(end, start.type) for end, start in ends])
        results = writer.op("scf.while", list(carried.values()), declared, [test, body])
        self.yields[region] = [(place, start.type) for place, start in carried.items()]
        values.places = before | dict(zip(carried, results, strict=True))


def _bounds(given: Sequence[ast.expr]) -> list[ast.expr]:
    """The start, the stop and the step of a loop, from arguments like those of `range`."""
    if len(given) > 1:
        return [*given, ast.Constant(1)][:3]
    return [ast.Constant(0), given[0] if given else ast.Constant(...), ast.Constant(1)]


def _spread(name: str, values: Sequence[Ssa]) -> Places:
    """The places of a name that holds one value, or a tuple of several."""
    if len(values) == 1:
        return {name: values[0]}
    return {f"{name}[{i}]": value for i, value in enumerate(values)}


def _block_arguments(arm: Arm, values: Sequence[Ssa]) -> Places:
    """The arguments of the block that `with InsertionPoint(block):` enters, by their spelling."""
    match arm.node:
        case ast.With([ast.withitem(ast.Call(args=[block]))]):
            return {f"{ast.unparse(block)}.arguments[{i}]": value for i, value in enumerate(values)}
    return {}


def _common_type(pair: tuple[Operand, Operand]) -> str:
    """The type of a result of an `if`, given what its two arms yield."""
    if kinds := [side.type for side in pair if isinstance(side, Ssa)]:
        return next((kind for kind in kinds if kind != OPAQUE), OPAQUE)
    natural = {natural_type(side) for side in pair if isinstance(side, Static)}
    return next(kind for kind in (OPAQUE, "f32", "i32") if kind in natural)
