"""The right side of a run-time `and` or `or` touches memory that the left side was meant to guard."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import islice

from tileglass.base.findings import Fix
from tileglass.flow.graph import Site
from tileglass.flow.profile import Fault, Flow
from tileglass.flow.values import Stage
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.rewrite import Rewrite

_DEEPEST = 4


def check(flow: Flow) -> Iterator[Fault]:
    for node, site in flow.graph.operators.items():
        if isinstance(node, ast.BoolOp):
            yield from islice(_faults(flow, node, site), 1)


def _faults(flow: Flow, node: ast.BoolOp, site: Site) -> Iterator[Fault]:
    word = "and" if isinstance(node.op, ast.And) else "or"
    for position, right in enumerate(node.values):
        guards = [left for left in node.values[:position] if flow.value(left).stage is Stage.RUN]
        if not guards:
            continue
        for inner in _unconditional(right):
            if (access := flow.profile.access(flow, inner)) is None:
                continue
            address, is_write = access
            guard = next((g for g in guards if is_write or _bounds(flow, g, address, word == "and")), None)
            if guard:
                outcome = "memory is changed" if is_write else "this may read out of bounds"
                message = (
                    f"`{word}` does not short-circuit on a run-time value in {flow.profile.title}, "
                    f"so {outcome} even when `{ast.unparse(guard)}` "
                    f"is {'false' if word == 'and' else 'true'}. Use an `if`"
                )
                yield Fault(
                    inner, message, ((guard, "this guards nothing"),), _nest(flow, node, position, site)
                )


def _unconditional(node: ast.expr) -> Iterator[ast.expr]:
    yield node
    if isinstance(node, ast.IfExp):
        yield from _unconditional(node.test)
        return
    for child in ast_utils.children(node):
        if isinstance(child, ast.expr):
            yield from _unconditional(child)


def _bounds(flow: Flow, guard: ast.expr, address: ast.expr, holds: bool, depth: int = 0) -> bool:
    """Whether a guard, when it `holds` or else when it fails, keeps an index in an address within a limit."""
    guard, terms = flow.defined(guard), list(_terms(flow, address))
    match guard:
        case _ if depth > _DEEPEST:
            return False
        case ast.UnaryOp(ast.Not(), inner):
            return _bounds(flow, inner, address, not holds, depth + 1)
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as joint, right):
            is_each_needed = isinstance(joint, ast.BitAnd) == holds
            return is_each_needed and any(_bounds(flow, g, address, holds, depth + 1) for g in (left, right))
        case ast.Compare(first, operators, others):
            links = zip([first, *others], operators, others, strict=False)
            return any(_limits(flow, terms, *link, holds) for link in links)
    return False


def _limits(
    flow: Flow, terms: list[ast.expr], left: ast.expr, operator: ast.cmpop, right: ast.expr, holds: bool
) -> bool:
    if isinstance(operator, ast.Eq | ast.NotEq):
        differ = isinstance(operator, ast.NotEq) == holds
        return differ and (_is_edge(flow, terms, left, right) or _is_edge(flow, terms, right, left))
    if not isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        return False
    low, high = (left, right) if isinstance(operator, ast.Lt | ast.LtE) == holds else (right, left)
    is_strict = isinstance(operator, ast.Lt | ast.Gt) == holds
    if (least := _literal(flow, low)) is None:
        # Under a literal limit, a few lanes are picked from a buffer that may well be longer.
        return _is_among(low, terms) and _literal(flow, high) is None
    if least + is_strict == 0:
        return _is_among(high, terms)
    return _is_stepped(terms, high, ast.Sub)


def _is_edge(flow: Flow, terms: list[ast.expr], index: ast.expr, edge: ast.expr) -> bool:
    """Whether the one value that a guard rules out for an index is where the address leaves its buffer."""
    match _literal(flow, edge), flow.defined(edge), index:
        case 0, _, _:
            return _is_stepped(terms, index, ast.Sub)
        case -1, _, _:
            return _is_among(index, terms)
        case None, ast.BinOp(_, ast.Sub(), gap), _ if _literal(flow, gap):
            return _is_stepped(terms, index, ast.Add)
        case None, _, ast.BinOp(_, ast.Add(), gap) if _literal(flow, gap):
            return _is_among(index, terms)
    return False


def _literal(flow: Flow, node: ast.expr) -> int | None:
    """The integer that an expression spells, bare or in a number type such as `Int32(0)`."""
    if isinstance(node, ast.Call) and len(node.args) == 1 and flow.value(node).number_kind:
        node = node.args[0]
    constant = flow.value(node).constant if isinstance(node, ast.Constant | ast.UnaryOp) else None
    return constant if isinstance(constant, int) else None


def _is_among(index: ast.expr, terms: list[ast.expr]) -> bool:
    return ast.dump(index) in map(ast.dump, terms)


def _is_stepped(terms: list[ast.expr], index: ast.expr, direction: type[ast.Add | ast.Sub]) -> bool:
    """Whether an address takes a neighbour of an index, as `i - 1` does."""
    steps = (term for term in terms if isinstance(term, ast.BinOp) and isinstance(term.op, direction))
    return _is_among(index, [step.left for step in steps])


def _terms(flow: Flow, address: ast.expr) -> Iterator[ast.expr]:
    """The parts of an address that it grows with."""
    yield address
    parts: list[ast.expr] = []
    match address:
        case ast.BinOp(left, ast.Add() | ast.Mult(), right):
            parts = [left, right]
        case ast.BinOp(left, ast.Sub()):
            parts = [left]
        case ast.Tuple(elements):
            parts = elements
        case ast.Name() if isinstance(defined := flow.defined(address), ast.BinOp):
            if isinstance(defined.op, ast.Add):
                yield from (defined, defined.left, defined.right)
            elif isinstance(defined.op, ast.Sub):
                yield defined
    match address:
        case ast.BinOp(ast.BinOp(_, ast.Add(), index), ast.Add() | ast.Sub() as direction, offset):
            yield ast.BinOp(index, direction, offset)  # `p + i - 1` is parsed as `(p + i) - 1`.
    for part in parts:
        yield from _terms(flow, part)


def _nest(flow: Flow, node: ast.BoolOp, position: int, site: Site) -> Fix | None:
    """Turns `if a and b:` into two nested tests.

    It is safe because Python defines `and` that way, and there is no `else` to repeat.
    """
    statement, text = site.statement, flow.text
    if not (isinstance(statement, ast.If) and statement.test is node and isinstance(node.op, ast.And)):
        return None
    rewrite = Rewrite(text, flow.function.node)
    if statement.orelse or not rewrite.stands_alone(statement.body):
        return None
    outer, inner = (_conjunction(flow, part) for part in (node.values[:position], node.values[position:]))
    header = text.after(text.span(node), ":").line
    rewrite.replace(text.span(node), outer)
    rewrite.after_line(header, [f"{text.indent(statement.body[0].lineno)}if {inner}:"])
    rewrite.deepen(header + 1, ast_utils.last_line(statement))
    return Fix("Nest the conditions", rewrite.edits(), safe=True)


def _conjunction(flow: Flow, operands: list[ast.expr]) -> str:
    def spelt(node: ast.expr) -> str:
        is_loose = isinstance(node, ast.BoolOp | ast.IfExp | ast.NamedExpr) or node.lineno != node.end_lineno
        return f"({flow.text.of(node)})" if is_loose else flow.text.of(node)

    return " and ".join(map(spelt, operands))
