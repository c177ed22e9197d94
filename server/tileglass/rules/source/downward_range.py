"""A loop with a negative step becomes an `scf.for`, which counts only upward."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.base.findings import Fix
from tileglass.flow.graph import Arm, Phi, Region, SsaValue, Write, around, has_ended
from tileglass.flow.profile import Fault, Flow
from tileglass.flow.safety import is_pure
from tileglass.flow.values import Stage
from tileglass.project.queries.helpers import QueryContext
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.rewrite import Rewrite, fresh_name, operand

_MOST_STEPS = 200
_UNSIGNED = ("u8", "u16", "u32", "u64")


def check(flow: Flow) -> Iterator[Fault]:
    for region in flow.graph.regions.values():
        if region.kind != "for" or region.stage is not Stage.RUN:
            continue
        call = region.region_op.call if region.region_op else getattr(region.node, "iter", None)
        if region.region_op:
            step = region.region_op.operands[2] if len(region.region_op.operands) == 3 else None
        else:
            step = ast_utils.argument(call, 2, "step") if isinstance(call, ast.Call) else None
        if step is None or flow.profile.counts_down(region, flow.value(step)):
            continue
        signs = _Signs(flow, region).of(step)
        if -1 in signs:
            is_always = signs == {-1}
            message = (
                f"the step `{ast.unparse(step)}` {'is' if is_always else 'can be'} negative, "
                f"and {flow.profile.title} only makes loops that count upward, "
                "so the body silently never runs. Count up, and work out the index from that"
            )
            if flow.profile.refuses_step(region, step):
                message = f"{flow.profile.title} refuses this negative step. Count up, and work out the index"
            yield Fault(step, message, fix=_count_up(flow, region, step) if is_always else None)


class _Signs:
    """Works out which signs the step of a loop can have. What is not written as negative counts as 1."""

    def __init__(self, flow: Flow, loop: Region) -> None:
        self._flow = flow
        self._loop = loop
        self._steps_left = _MOST_STEPS

    def of(self, node: ast.expr, path: tuple[int, ...] = ()) -> set[int]:
        """The signs of an expression or, with a `path` of indices, of an element of it."""
        flow, self._steps_left = self._flow, self._steps_left - 1
        constant = flow.value(node).constant
        if self._steps_left < 0:
            return set()
        if isinstance(constant, int | float):
            return {-1 if constant < 0 else 1}
        match node:
            case ast.Name(name) if flow.source(node) is None:
                return {-1 if not path and flow.names.ask(_is_negative_global, name) else 1}
            case ast.Name():
                return self._of_value(flow.source(node), path)
            case ast.IfExp(_, chosen, otherwise) if self._is_free(node):
                return self.of(chosen, path) | self.of(otherwise, path)
            case ast.Tuple(items) | ast.List(items) if path and path[0] < (ast_utils.length(node) or 0):
                return self.of(items[path[0]], path[1:])
            case ast.Subscript(whole, ast.Constant(int(index))):
                return self.of(whole, (index, *path))
            case ast.UnaryOp(ast.USub(), size) | ast.BinOp(ast.Constant(0), ast.Sub(), size):
                return {-sign for sign in self.of(size)}
            case ast.BinOp(left, ast.Mult(), right) if not path:
                lefts, rights = self.of(left), self.of(right)
                # Two factors that each vary may well vary together.
                return {a * b for a in lefts for b in rights} if len(lefts) * len(rights) < 4 else {1}
        return {1}

    def _of_value(self, source: SsaValue | None, path: tuple[int, ...], has_choice: bool = False) -> set[int]:
        self._steps_left -= 1
        if self._steps_left < 0:
            return set()
        if (
            isinstance(source, Phi)
            and isinstance(choice := source.region.node, ast.If)
            and self._is_free(choice)
        ):
            # Two conditions that each set the step may cover every case.
            skipped = source.region.entry.get(source.name) if has_choice else None
            inputs = (each for each in source.inputs if each is not skipped)
            return {sign for each in inputs for sign in self._of_value(each, path, has_choice=True)}
        if isinstance(source, Write) and not source.access:
            if source.expression:
                return self.of(source.expression, path)
            match source.statement:
                case ast.Assign([ast.Tuple(names) | ast.List(names) as whole], value):
                    if source.target in names and ast_utils.length(whole):
                        return self.of(value, (names.index(source.target), *path))
        return {1}

    def _is_free(self, choice: ast.If | ast.IfExp) -> bool:
        """Whether either side of a choice of step can reach the loop as it is written.

        Another condition or an exit may rule one out, and a test of order may be what makes `-s` positive.
        """
        tests = (node for node in ast_utils.walk(choice.test) if isinstance(node, ast.Compare))
        is_ordering = any(isinstance(test.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE) for test in tests)
        if is_ordering and self._flow.value(choice.test).stage is not Stage.COMPILE:
            return False
        tested = ast_utils.names_in(choice.test)
        for site in self._flow.graph.exits:
            is_between = choice.lineno < site.statement.lineno < self._loop.node.lineno
            if is_between or any(tested & ast_utils.names_in(test) for test in _tests_around(site.arm)):
                return False
        branches = (arm.node for arm in around(self._loop.parent) if arm.region.kind == "if")
        return all(choice is not branch and choice in ast_utils.walk(branch) for branch in branches)


def _tests_around(arm: Arm | None) -> list[ast.expr]:
    return [outer.node.test for outer in around(arm) if isinstance(outer.node, ast.If)]


def _is_negative_global(context: QueryContext, name: str) -> bool:
    found = context.find((name,))
    match [binding.statement for binding in found.bindings] if found else []:
        case [ast.Assign([ast.Name()], ast.UnaryOp(ast.USub(), ast.Constant()))]:
            return True
    return False


def _count_up(flow: Flow, region: Region, step: ast.expr) -> Fix | None:
    """Counts the distance from the start, and works out the index from that.

    It is safe if the step is a known number, the distance cannot wrap round as an unsigned one does, and the
    index is a new name, which the loop then need not carry. The start is read again on each round.
    """
    text, node = flow.text, region.node
    match node:
        case ast.For(ast.Name(name) as target, ast.Call(args=[start, stop, _])) if not region.region_op:
            pass
        case _:
            return None
    rewrite, changed = Rewrite(text, flow.function.node), {phi.name for phi in region.phis}
    is_steady = is_pure(flow, start) and not changed & ast_utils.names_in(start)
    if not is_steady or not rewrite.stands_alone(node.body):
        return None
    if any(phi in flow.needs for phi in region.phis if phi.name == name):
        return None
    first, done = operand(text, start), fresh_name(flow.function.node, "done")
    constant = flow.value(step).constant
    if isinstance(step, ast.UnaryOp):
        size = text.of(step.operand)
    elif isinstance(constant, int) and is_pure(flow, step):
        size = str(-constant)
    else:
        size = f"0 - {operand(text, step)}"
    is_to_zero = flow.value(stop).constant == 0 and is_pure(flow, stop)
    rewrite.replace(text.span(target), done)
    rewrite.replace(text.span(start), "0")
    rewrite.replace(text.span(stop), first if is_to_zero else f"{first} - {operand(text, stop)}")
    rewrite.replace(text.span(step), size)
    rewrite.after_header(node, [f"{rewrite.indent_of(node.body[0])}{name} = {first} - {done}"])
    before = region.entry.get(name)
    is_signed = not any(flow.value(bound).type in _UNSIGNED for bound in (start, stop))
    is_safe = constant is not None and is_signed and (before is None or has_ended(before))
    return Fix("Count up", rewrite.edits(), safe=is_safe)
