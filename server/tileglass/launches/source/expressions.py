"""The half of the evaluator that gives values to expressions."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from tileglass.launches.source.library import Library, apply
from tileglass.launches.source.values import (
    UNKNOWN,
    Closure,
    Known,
    Shape,
    Spread,
    Symbol,
    Tensor,
    is_unknown,
    mutable,
    one_of,
)
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Module
from tileglass.syntax.operators import OPERATORS

_HEAVIEST_VALUE = 20_000
_PARTS_A_STEP = 16


@dataclass
class Frame:
    """The state of one function, or of a module's top level, while it is read."""

    module: Module
    names: dict[str, Known]
    statement: ast.stmt | None = None
    """At the top level, the statement in hand. It sees only what earlier ones have bound."""
    returned: list[Known] = field(default_factory=list)
    from_machine: set[str] = field(default_factory=set)
    """The names whose values may differ from one machine to another."""
    depends_on_machine: bool = False
    """Whether the code in hand may be reached on some machines only."""


class ExpressionReader(ABC):
    """Evaluates expressions within a number of steps. Past that, every value is unknown."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._steps = 0
        self._machine_reads = 0
        self._changed: set[object] = set()

    @abstractmethod
    def _global(self, frame: Frame, name: str) -> Known: ...

    @abstractmethod
    def _attribute(self, owner: Known, name: str) -> Known: ...

    @abstractmethod
    def _call_site(self, frame: Frame, call: ast.Call) -> Known: ...

    @abstractmethod
    def _bind(self, frame: Frame, target: ast.expr, known: Known) -> None: ...

    def _value(self, frame: Frame, node: ast.expr) -> Known:
        self._steps -= 1
        if self._steps < 0:
            return UNKNOWN
        known = self._expression(frame, node)
        self._steps -= known.weight // _PARTS_A_STEP
        if known.weight > _HEAVIEST_VALUE:
            self._escape(known)
            return UNKNOWN
        return known.doubted(known.identity not in self._changed)

    def _escape(self, known: Known) -> None:
        """Notes that code which is not followed may change the lists and dicts in a value."""
        seen, pending = set[int](), [known]
        while pending:
            if id(current := pending.pop()) not in seen:
                seen.add(id(current))
                if current.identity is not None:
                    self._changed.add(current.identity)
                pending += current.parts()

    def _expression(self, frame: Frame, node: ast.expr) -> Known:
        match node:
            case ast.Constant(constant):
                return Known(constant) if isinstance(constant, int | float | str | None) else UNKNOWN
            case ast.Name(name):
                self._machine_reads += name in frame.from_machine
                return frame.names.get(name) or self._noting_machine(self._global(frame, name))
            case ast.Attribute(owner, name):
                holder = self._value(frame, owner)
                known = self._attribute(holder, name)
                return self._noting_machine(known) if isinstance(holder.value, Symbol | Module) else known
            case ast.Tuple(elements) | ast.List(elements) | ast.Set(elements):
                items = self._spread(frame, elements)
                if any(isinstance(item.value, Spread) for item in items):
                    return Known(Shape(), certain=False)
                is_ordered = not isinstance(node, ast.Set)
                return Known(items) if isinstance(node, ast.Tuple) else mutable(items).doubted(is_ordered)
            case ast.Dict():
                return self._table(frame, node)
            case ast.BinOp(left, operator, right):
                return self._operate(operator, self._value(frame, left), self._value(frame, right))
            case ast.UnaryOp(ast.Not(), operand):
                return apply(OPERATORS[ast.Not], [truth(self._value(frame, operand))])
            case ast.UnaryOp(operator, operand):
                return apply(OPERATORS[type(operator)], [self._value(frame, operand)])
            case ast.Compare(left, operators, comparators):
                sides = [self._value(frame, side) for side in (left, *comparators)]
                return apply(lambda *parts: all(parts), list(map(self._compare, operators, sides, sides[1:])))
            case ast.BoolOp():
                return self._short_circuit(frame, node)
            case ast.IfExp(test, body, orelse):
                decided = truth(self._value(frame, test))
                arms = (body, orelse) if decided.value else (orelse, body)
                return one_of([self._value(frame, arm) for arm in (arms[:1] if decided.certain else arms)])
            case ast.NamedExpr(target, given):
                known = self._value(frame, given)
                self._bind(frame, target, known.doubted())  # It may be skipped by an `and` or an `or`.
                return known
            case ast.Subscript(owner, index):
                return self._item(frame, self._value(frame, owner), index)
            case ast.Lambda():
                return Known(Closure(node, frame.module, frame.names))
            case ast.ListComp(element, generators) | ast.GeneratorExp(element, generators):
                return self._comprehension(replace(frame, names=dict(frame.names)), element, generators)
            case ast.Call():
                return self._call_site(frame, node)
        for part in ast_utils.children(node):
            if isinstance(part, ast.expr):
                self._escape(self._value(frame, part))
        return UNKNOWN

    def _noting_machine(self, known: Known) -> Known:
        """Counts a read of something from outside the function that may tell one machine from another."""
        if isinstance(known.value, Symbol):
            self._machine_reads += self._library.may_describe_machine(known.value.name)
        else:
            self._machine_reads += not known.certain
        return known

    def _operate(self, operator: ast.operator, left: Known, right: Known) -> Known:
        if isinstance(left.value, tuple) and isinstance(right.value, tuple) and isinstance(operator, ast.Add):
            return mutable(left.value + right.value, left.certain and right.certain)
        if type(operator) not in OPERATORS:
            return UNKNOWN
        return apply(OPERATORS[type(operator)], [left, right])

    def _compare(self, operator: ast.cmpop, left: Known, right: Known) -> Known:
        if isinstance(operator, ast.Is | ast.IsNot) and right.value is None:
            is_sure = left.certain and right.certain and not isinstance(left.value, Symbol)
            return Known((left.value is None) == isinstance(operator, ast.Is), is_sure)
        left, right = self._library.canonical(left), self._library.canonical(right)
        # Any other value of a library's, such as a device's name, may equal anything.
        symbols = [
            k.value for side in (left, right) for k in (side, *side.parts()) if type(k.value) is Symbol
        ]
        is_sure = all(self._library.is_dtype(symbol) for symbol in symbols)
        return apply(OPERATORS[type(operator)], [left, right]).doubted(is_sure)

    def _short_circuit(self, frame: Frame, node: ast.BoolOp) -> Known:
        certain = True
        for operand in node.values:
            known = self._value(frame, operand)
            if operand is node.values[-1]:
                break
            decided = truth(known)
            certain = certain and decided.certain
            if decided.value == isinstance(node.op, ast.Or):
                break
        return known.doubted(certain)

    def _table(self, frame: Frame, node: ast.Dict) -> Known:
        table: dict[object, Known] = {}
        certain = True
        for key, given in zip(node.keys, node.values, strict=True):
            known = self._value(frame, given)
            name = self._value(frame, key) if key else known
            certain = certain and name.certain
            if key is None and isinstance(known.value, dict):
                table.update(known.value)
            elif key and isinstance(name.value, int | str | Symbol):
                table[name.value] = known
            else:
                return UNKNOWN
        return mutable(table).doubted(certain)

    def _item(self, frame: Frame, owner: Known, index: ast.expr) -> Known:
        if isinstance(tensor := owner.value, Tensor):
            is_offset = tensor.may_be_offset or not _starts_at_zero(index)
            return Known(Tensor(tensor.dtype, may_be_offset=is_offset), owner.certain)
        if isinstance(index, ast.Slice):
            return owner if isinstance(owner.value, Shape) else self._slice(frame, owner, index)
        key = self._value(frame, index)
        if isinstance(owner.value, Shape):
            return Known(1, False) if owner.value.of_strides and key.value == -1 else self._library.size
        if isinstance(owner.value, dict) and owner.value and is_unknown(key):
            first: Known = next(iter(owner.value.values()))
            return first.doubted()
        try:
            found: Known = owner.value[key.value] if isinstance(owner.value, tuple | dict) else UNKNOWN
        except (LookupError, TypeError):
            return UNKNOWN
        return found.doubted(key.certain and owner.certain)

    def _slice(self, frame: Frame, owner: Known, index: ast.Slice) -> Known:
        bounds = [self._value(frame, b) if b else Known(None) for b in (index.lower, index.upper, index.step)]
        part = apply(slice, bounds)
        try:
            items = owner.value[part.value] if isinstance(owner.value, tuple) else None
        except (TypeError, ValueError):
            return UNKNOWN
        return UNKNOWN if items is None else mutable(items).doubted(part.certain and owner.certain)

    def _comprehension(self, frame: Frame, element: ast.expr, generators: list[ast.comprehension]) -> Known:
        doubts: list[Known] = []

        def items_from(remaining: list[ast.comprehension]) -> Iterator[Known]:
            if not remaining:
                yield self._value(frame, element)
                return
            items = self._value(frame, remaining[0].iter)
            if not isinstance(items.value, tuple):
                raise LookupError
            for item in items.value:
                if self._steps < 0:
                    raise LookupError
                self._bind(frame, remaining[0].target, item)
                tests = [truth(self._value(frame, test)) for test in remaining[0].ifs]
                doubts.extend(known for known in (items, *tests) if not known.certain)
                if all(test.value for test in tests):
                    yield from items_from(remaining[1:])

        try:
            return mutable(tuple(items_from(generators))).doubted(not doubts)
        except LookupError:
            return UNKNOWN

    def _spread(self, frame: Frame, elements: Iterable[ast.expr]) -> tuple[Known, ...]:
        """The values of some elements, with a `Spread` for each `*items` whose length is not certain."""
        items: list[Known] = []
        for element in elements:
            known = self._value(frame, element.value if isinstance(element, ast.Starred) else element)
            if not isinstance(element, ast.Starred):
                items.append(known)
            elif isinstance(known.value, tuple) and known.certain:
                items += known.value
            else:
                items.append(Known(Spread(known), certain=False))
        return tuple(items)


def truth(known: Known) -> Known:
    """A value as a condition. One that cannot be told is taken for true, and is not certain."""
    if isinstance(known.value, tuple | dict | int | float | str) or known.value is None:
        return Known(bool(known.value), known.certain)
    return Known(True, certain=False)


def _starts_at_zero(index: ast.expr) -> bool:
    """Whether a tensor that is indexed like this starts at the same address."""
    match index:
        case ast.Tuple(parts):
            return all(map(_starts_at_zero, parts))
        case ast.Slice(lower):
            return lower is None or _starts_at_zero(lower)
        case ast.Constant(constant):
            return constant in (0, None, ...)
    return False
