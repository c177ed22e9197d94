"""Makes `scf.IfOp`, `scf.ForOp` and `scf.for_` yield a name, and reads it back."""

from __future__ import annotations

import ast

from tileglass.base.findings import Fix
from tileglass.flow.analysis import Escape, Route
from tileglass.flow.graph import Arm, Region, has_ended, writes_behind
from tileglass.flow.profile import Flow
from tileglass.flow.values import Stage
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.rewrite import NoFix, Rewrite, fresh_name


def terminator_fix(flow: Flow, arm: Arm) -> Fix | None:
    """Ends a block with an empty yield. It is safe because an op with no results can have no other."""
    region_op, rewrite = arm.region.region_op, Rewrite(flow.text, flow.function.node)
    assert region_op
    types = result_types(region_op.call) if region_op.kind == "if" else None
    has_results = region_op.carried or (types is not None and ast_utils.length(types) != 0)
    maker = _yield_op(flow, arm.region)
    if has_results or region_op.kind == "while" or maker is None or not rewrite.stands_alone(arm.body):
        return None
    rewrite.after(arm.node, [f"{rewrite.indent_of(arm.body[0])}{maker}([])"], rank=0)
    return Fix("End the block with `scf.YieldOp`", rewrite.edits(), safe=True)


def result_types(call: ast.Call) -> ast.expr | None:
    """The list of the types of its results that an `scf.IfOp` is given."""
    return ast_utils.argument(call, 1, "results_")


def _yield_op(flow: Flow, region: Region) -> str | None:
    """The function's spelling of the `YieldOp` that belongs with a region's op."""
    assert region.region_op
    maker = flow.names.qualified(region.region_op.call.func) or ""
    return flow.names.spelling(f"{maker.rpartition('.')[0]}.YieldOp")


def yield_fix(flow: Flow, escape: Escape, else_keyword: str) -> Fix | None:
    """Makes a region yield a name, and binds the name to the result.

    It is safe if the name only ever holds IR values, since each read then gets what Python's own control
    flow would give it, and if no other code is given the op and counts its results.
    """
    region, name = escape.region, escape.write.name
    mender = _Mender(flow, region, name)
    try:
        if not all(mender.rewrite.stands_alone(arm.body) for arm in region.arms) or region.kind == "while":
            raise NoFix
        if region.kind == "if":
            mender.mend_if(else_keyword)
        else:
            mender.mend_for()
    except NoFix:
        return None
    title = f"Yield `{name}` from the `if`" if region.kind == "if" else f"Carry `{name}` through the loop"
    values = [write.value for write in writes_behind(region.entry.get(name)) if write]
    values += [write.value for write in flow.writes_of[name] if region.holds(write.arm)]
    is_safe = all(value.stage is not Stage.COMPILE for value in values) and not flow.is_handed_on(region)
    return Fix(title, mender.rewrite.edits(), safe=is_safe)


class _Mender:
    """Makes one region yield one name. Its methods raise `NoFix` on code that they cannot rewrite."""

    def __init__(self, flow: Flow, region: Region, name: str) -> None:
        assert region.region_op
        self._flow, self._text, self._region, self._name = flow, flow.text, region, name
        self._call = region.region_op.call
        self._routes = {e.route for e in flow.escapes_from(region) if e.write.name == name}
        self.rewrite = Rewrite(flow.text, flow.function.node)

    def _yielded(self, arm: Arm) -> ast.List:
        """The list in the call that ends an arm."""
        match arm.yields, arm.body[-1]:
            case [(ast.Call(args=[ast.List() as values]) as call, _)], ast.Expr(last) if last is call:
                if ast_utils.length(values) is not None:
                    return values
        raise NoFix

    def _position(self) -> int | None:
        """The position at which every arm yields the name already, if any."""
        found = [[getattr(e, "id", None) for e in self._yielded(arm).elts] for arm in self._region.arms]
        return next(
            (i for i, names in enumerate(zip(*found, strict=False)) if set(names) == {self._name}), None
        )

    def _append(self, values: ast.expr | None, text: str) -> None:
        if not isinstance(values, ast.List):
            raise NoFix
        self.rewrite.add_item(values, text)

    def _require_bound(self) -> None:
        """Requires the name to be bound before the op is made, which may be well before its blocks."""
        # `op.result` and unpacking rely on the number of values, which is about to change.
        if any(result.key is None for result in self._region.results):
            raise NoFix
        before = self._region.entry.get(self._name)
        writes = writes_behind(before)
        if has_ended(before) or not all(w and w.statement.lineno < self._call.lineno for w in writes):
            raise NoFix

    def _handle(self) -> str:
        """The name of the op, which the region must not rebind."""
        handle = self._region.handle
        if handle is None or any(
            w is not handle and self._region.holds(w.arm) for w in self._flow.writes_of[handle.name]
        ):
            raise NoFix
        return handle.name

    def _read_back(self, position: int) -> None:
        last = self._region.arms[-1].node
        line = f"{self.rewrite.indent_of(last)}{self._name} = {self._handle()}.results[{position}]"
        self.rewrite.after(last, [line], rank=2)

    def mend_if(self, else_keyword: str) -> None:
        region, name, rewrite = self._region, self._name, self.rewrite
        first, *others = region.arms
        if len({arm.role for arm in region.arms}) != len(region.arms) or first.role != "then":
            raise NoFix
        position = self._position() if others else None
        old = fresh_name(self._flow.function.node, f"old_{name}")
        is_written = any(region.arm_around(w.arm) is first for w in self._flow.writes_of[name])
        if is_written and (position is None or Route.SIBLING in self._routes):
            self._require_bound()
            rewrite.before(region.node, [f"{rewrite.indent_of(region.node)}{old} = {name}"])
            for arm in others:
                rewrite.after_header(arm.node, [f"{rewrite.indent_of(arm.body[0])}{name} = {old}"])
        if self._routes == {Route.SIBLING}:
            if not is_written:
                raise NoFix
            return
        if position is None:
            self._require_bound()
            position = len(self._yielded(first).elts)
            if (types := result_types(self._call)) is None:
                keyword = "results_=" if self._call.keywords else ""
                self.rewrite.add_item(self._call, f"{keyword}[{name}.type]")
            else:
                self._append(types, f"{name}.type")
            for arm in region.arms:
                self._append(self._yielded(arm), name)
            if not others:
                self._add_else(first, old, position, else_keyword)
        self._read_back(position)

    def _add_else(self, first: Arm, old: str, position: int, keyword: str) -> None:
        assert isinstance(first.node, ast.With)
        if position or any(k.arg in ("has_else", "hasElse") for k in self._call.keywords):
            raise NoFix
        self.rewrite.add_item(self._call, f"{keyword}=True")
        maker = _yield_op(self._flow, self._region)
        match first.node.items:
            case [ast.withitem(ast.Call(point, [ast.Attribute(op, "then_block")]))] if maker:
                entering = f"{self._text.of(point)}({self._text.of(op)}.else_block)"
            case _:
                raise NoFix
        lines = [
            f"{self.rewrite.indent_of(first.node)}with {entering}:",
            f"{self.rewrite.indent_of(first.body[0])}{maker}([{old}])",
        ]
        self.rewrite.after(first.node, lines, rank=1)

    def mend_for(self) -> None:
        region, name, rewrite = self._region, self._name, self.rewrite
        assert region.region_op
        if len(region.arms) != 1 or "*" in region.region_op.carried:
            raise NoFix
        body, position = region.arms[0], self._position()
        is_new = position is None
        if position is None:
            self._require_bound()
            position = len(region.region_op.carried)
            self._append(self._yielded(body), name)
            if given := ast_utils.argument(self._call, 3, "iter_args"):
                self._append(given, name)
            else:
                self.rewrite.add_item(self._call, f"iter_args=[{name}]")
        if isinstance(region.node, ast.For):
            self._mend_generator(region.node, is_new)
            return
        if Route.NEXT_ITERATION in self._routes or is_new:
            if not is_new and getattr(region.region_op.carried.get(str(position)), "id", None) != name:
                raise NoFix
            line = f"{rewrite.indent_of(body.body[0])}{name} = {self._handle()}.inner_iter_args[{position}]"
            rewrite.after_header(body.node, [line])
        if Route.AFTER in self._routes:
            self._read_back(position)

    def _mend_generator(self, node: ast.For, is_new: bool) -> None:
        """Mends a loop over `scf.for_`, which with one value gives a counter, an argument and a result."""
        assert self._region.region_op
        name, rewrite = self._name, self.rewrite
        match node.target:
            case ast.Name() if is_new and not self._region.region_op.carried:
                result = fresh_name(self._flow.function.node, f"last_{name}")
                rewrite.replace(self._text.span(node.target).end, f", {name}, {result}")
            case ast.Tuple([_, _, ast.Name(result)]) if (
                len(self._region.region_op.carried) == 1 and not is_new
            ):
                if Route.NEXT_ITERATION in self._routes or result == "_":
                    raise NoFix
            case _:
                raise NoFix
        rewrite.after(node, [f"{rewrite.indent_of(node)}{name} = {result}"], rank=2)
