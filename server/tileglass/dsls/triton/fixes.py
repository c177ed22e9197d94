"""Declares constexprs, and turns stores into a container into assignments of a rebuilt one."""

from __future__ import annotations

import ast

from tileglass.base.findings import Fix
from tileglass.base.immutable import immutable
from tileglass.base.spans import Edit, Span
from tileglass.flow.graph import SsaValue, Write, around, native_around, writes_behind
from tileglass.flow.profile import Flow
from tileglass.flow.safety import is_pure, may_have_alias
from tileglass.flow.values import Stage
from tileglass.project.queries.records import record_fields
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.rewrite import NoFix, needs_parentheses, operator_of

_HOLE = "\0"


@immutable
class _Layout:
    """How to spell a container anew. `members` is None for a sequence of unknown length."""

    opening: str
    closing: str
    members: tuple[str, ...] | None


def declare_constexpr(flow: Flow, write: Write) -> Fix | None:
    """Annotates a local that is computed from constants, or a plain parameter, as a constexpr.

    It is safe for a local that is bound once, outside run-time regions, and never used as only a tensor can
    be: it then holds the same number. What callers pass for a parameter is not known.
    """
    is_constant = write.expression is not None and flow.value(write.expression).stage is Stage.COMPILE
    is_alone = isinstance(write.statement, ast.Assign) and write.statement.targets == [write.target]
    is_bare = is_alone and write.statement.col_offset == write.target.col_offset
    is_plain_parameter = isinstance(write.target, ast.arg) and not write.target.annotation
    is_once = len(flow.writes_of[write.name]) == 1 and all(arm.role != "body" for arm in around(write.arm))
    annotation = flow.names.spelling("triton.language.constexpr")
    if not (annotation and is_once and ((is_constant and is_bare) or is_plain_parameter)):
        return None
    edit = Edit(flow.text.span(write.target).end, f": {annotation}")
    users = ((node, flow.parents[node]) for node in flow.graph.reads if node.id == write.name)
    is_tensor = any(isinstance(u, ast.Attribute | ast.Subscript) and u.value is node for node, u in users)
    is_safe = is_constant and not is_tensor and native_around(write.arm) is None
    return Fix(f"Annotate `{write.name}` as `{annotation}`", (edit,), safe=is_safe)


def rebuild_fix(flow: Flow, store: Write) -> Fix | None:
    """Turns every store into a name's container into an assignment, since newer Tritons refuse them all.

    It is safe if nothing else holds the container, which would keep the old one, and if the stored values
    are still evaluated once each and in their order.
    """
    writes = [write for write in flow.writes_of[store.name] if write.access]
    stores: dict[ast.stmt, list[Write]] = {}
    for write in writes:
        stores.setdefault(write.statement, []).append(write)
    edits: list[Edit] = []
    for statement, own in stores.items():
        try:
            if any(_may_replace_part(other, write) for write in own for other in writes):
                raise NoFix
            edits += _rewrite(flow, statement, own)
        except NoFix:
            if statement is store.statement:
                return None
    is_shared = may_have_alias(flow, store.name, max(len(w.access) for w in writes), writes[-1].statement)
    is_safe = not is_shared and all(_keeps_order(flow, own) for own in stores.values())
    return Fix(f"Rebuild `{store.name}` instead of storing into it", tuple(edits), safe=is_safe)


def _may_replace_part(other: Write, write: Write) -> bool:
    """Whether `other` may swap the inner container that `write` stores into for one of another length."""
    steps = zip(other.access, write.access, strict=False)
    return len(other.access) < len(write.access) and all(a == b or None in (a, b) for a, b in steps)


def _keeps_order(flow: Flow, writes: list[Write]) -> bool:
    """Whether one statement's values do the same when they are evaluated in the order of their places."""
    values = [write.expression for write in writes if write.expression]
    if any(isinstance(inner, ast.NamedExpr) for value in values for inner in ast_utils.walk(value)):
        return False
    active = [write for write in writes if write.expression and not is_pure(flow, write.expression)]
    places = [write.access for write in active if all(isinstance(step, int) for step in write.access)]
    is_each_once = len({write.expression for write in active}) == len(active)
    return len(active) < 2 or (is_each_once and len(places) == len(active) and places == sorted(places))


def _rewrite(flow: Flow, statement: ast.stmt, writes: list[Write]) -> list[Edit]:
    text, name = flow.text, writes[0].name
    if not isinstance(statement, ast.Assign | ast.AugAssign) or len(ast_utils.targets(statement)) != len(
        writes
    ):
        raise NoFix
    made = _constructions(writes[0].previous)
    whole = text.span(statement)
    target = statement.target if isinstance(statement, ast.AugAssign) else statement.targets[-1]
    if target is not writes[0].target:
        if not all(write.expression for write in writes):
            raise NoFix
        changes = [(_steps(w.target), _as_element(flow, w.expression)) for w in writes if w.expression]
        return [Edit(whole, f"{name} = {_rebuilt(flow, name, made, changes)}")]
    before, after = _rebuilt(flow, name, made, [(_steps(target), _HOLE)]).split(_HOLE)
    if isinstance(statement, ast.AugAssign):
        before += f"{text.of(target)} {operator_of(statement)} "
    if needs_parentheses(statement):
        before, after = f"{before}(", f"){after}"
    sign = text.after(text.span(target), "=")
    rest = text.line(sign.line)[sign.column :]
    gap = len(rest) - len(rest.lstrip())
    head = Span(whole.line, whole.column, sign.line, sign.column + gap)
    return [Edit(head, f"{name} = {before}"), Edit(whole.end, after)]


def _as_element(flow: Flow, value: ast.expr) -> str:
    is_bare = isinstance(value, ast.Tuple) and value.elts and value.elts[0].col_offset == value.col_offset
    return f"({flow.text.of(value)})" if is_bare else flow.text.of(value)


def _steps(target: ast.AST) -> list[ast.Attribute | ast.Subscript]:
    return [*_steps(target.value), target] if isinstance(target, ast.Attribute | ast.Subscript) else []


def _constructions(source: SsaValue | None) -> list[ast.expr]:
    """The expressions that can have made the container, looking through stores and copies."""
    found, seen, pending = [], set(), [source]
    while pending:
        for write in writes_behind(pending.pop()):
            if write is None or write in seen:
                continue
            seen.add(write)
            if write.access or write.copies:
                pending.append(write.previous or write.copies)
            elif write.expression:
                found.append(write.expression)
            else:
                raise NoFix
    return found


def _rebuilt(
    flow: Flow, old: str, made: list[ast.expr], changes: list[tuple[list[ast.Attribute | ast.Subscript], str]]
) -> str:
    if any(not steps for steps, _ in changes):
        if len(changes) > 1:
            raise NoFix
        return changes[0][1]
    layout = _layout(flow, made)
    positions = [_position(steps[0], layout) for steps, _ in changes]
    if layout.members is None or None in positions:
        return _spliced(flow, old, layout, changes)
    parts = []
    for position, member in enumerate(layout.members):
        inner = [
            (steps[1:], new) for (steps, new), p in zip(changes, positions, strict=True) if p == position
        ]
        nested = [_element(each, position, member) for each in made] if any(s for s, _ in inner) else []
        parts.append(_rebuilt(flow, old + member, nested, inner) if inner else old + member)
    comma = "," if len(parts) == 1 and layout.opening == "(" else ""
    return f"{layout.opening}{', '.join(parts)}{comma}{layout.closing}"


def _layout(flow: Flow, made: list[ast.expr]) -> _Layout:
    layouts = {_layout_of(flow, expression) for expression in made}
    if len(layouts) == 1:
        return layouts.pop()
    if layouts and all(layout.opening in "([" for layout in layouts):
        return _Layout("(", ")", None)
    raise NoFix


def _layout_of(flow: Flow, made: ast.expr) -> _Layout:
    match made:
        case ast.Tuple(elements) | ast.List(elements):
            starred = any(isinstance(element, ast.Starred) for element in elements)
            members = None if starred else tuple(f"[{i}]" for i in range(len(elements)))
            return _Layout("(", ")", members) if isinstance(made, ast.Tuple) else _Layout("[", "]", members)
        case ast.ListComp():
            return _Layout("[", "]", None)
        case ast.BinOp(left, ast.Add() | ast.Mult(), right):
            literal = left if isinstance(left, ast.Tuple | ast.List | ast.BinOp) else right
            inner = _layout_of(flow, literal)
            return _Layout(inner.opening, inner.closing, None)
        case ast.Call(ast.Name(name)) if fields := flow.names.ask(record_fields, name):
            return _Layout(f"{name}(", ")", tuple(f".{field}" for field in fields))
    raise NoFix


def _position(step: ast.Attribute | ast.Subscript, layout: _Layout) -> int | None:
    members = layout.members or ()
    if isinstance(step, ast.Attribute):
        if f".{step.attr}" not in members:
            raise NoFix
        return members.index(f".{step.attr}")
    if (index := _literal(step.slice)) is None or layout.members is None:
        return None
    if not -len(members) <= index < len(members):
        raise NoFix
    return index % len(members)


def _literal(index: ast.expr) -> int | None:
    match index:
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
            return -number
    return None


def _element(made: ast.expr, position: int, member: str) -> ast.expr:
    elements = made.elts if isinstance(made, ast.Tuple | ast.List) else getattr(made, "args", [])
    found = elements[position] if position < len(elements) else ast_utils.keyword(made, member[1:])
    if found is None:
        raise NoFix
    return found


def _spliced(
    flow: Flow, old: str, layout: _Layout, changes: list[tuple[list[ast.Attribute | ast.Subscript], str]]
) -> str:
    """The code `old[:i] + (new,) + old[i + 1:]`, for an index that is known only to the compiler."""
    match changes:
        case [([ast.Subscript(slice=index)], new)] if layout.opening in "([":
            pass
        case _:
            raise NoFix
    middle = f"({new},)" if layout.opening == "(" else f"[{new}]"
    if (number := _literal(index)) is not None:
        head, tail = (f"{old}[:{number}] + " if number else ""), f" + {old}[{number + 1}:]"
        return head + middle + (tail if number != -1 else "")
    if not _counts_up_from_zero(flow, index):
        raise NoFix
    return f"{old}[:{flow.text.of(index)}] + {middle} + {old}[{flow.text.of(index)} + 1:]"


def _counts_up_from_zero(flow: Flow, index: ast.expr) -> bool:
    """Whether an index is an unrolled loop's variable that is never negative, as a slice needs."""
    read = flow.graph.reads.get(index) if isinstance(index, ast.Name) else None
    match read.source if read else None:
        case Write(statement=ast.For(iter=ast.Call(args=bounds)) as loop):
            start = {1: 0, 2: _literal(bounds[0])}.get(len(bounds)) if bounds else None
            return start is not None and start >= 0 and flow.graph.regions[loop].stage is Stage.COMPILE
    return False
