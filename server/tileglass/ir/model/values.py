"""Lowers expressions and assignments for the model."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from tileglass.flow.graph import INDEX
from tileglass.flow.profile import Flow
from tileglass.flow.values import CONTAINERS, Stage, Value, literal
from tileglass.ir.model.ops import Operand, OpWriter, Ssa, Static, quoted
from tileglass.syntax import ast_utils

_SCALAR_TYPES = {"i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "index"}
Places = dict[str, Operand]
"""Values by their spelling. A tuple has one for each element: `values[0]`, `values[1]`."""


@dataclass(eq=False)
class Handle:
    """What a traced region's handle offers by name, and what its current arm has yielded by hand."""

    members: Places = field(default_factory=dict)
    yielded: Places = field(default_factory=dict)
    index: Ssa | None = None


def type_of(flow: Flow, value: Value) -> str | None:
    """The model's type for a value, if it is a scalar. A DSL with blocks says which of its values are."""
    is_scalar = value.shape == () or (value.shape is None and not flow.profile.has_blocks)
    return value.type if is_scalar and value.type in _SCALAR_TYPES else None


def belongs_to(place: str, name: str) -> bool:
    """Whether a place is a name, or a part of what the name holds."""
    return place == name or place.startswith((f"{name}[", f"{name}."))


class Values:
    """The model's value for each place, and the lowering of the expressions that use them.

    `leaked` holds stores that no region carries: they outlast the arm that made them.
    """

    def __init__(self, flow: Flow, writer: OpWriter, meant: bool) -> None:
        self._flow = flow
        self._writer = writer
        self._meant = meant
        self._stores = {write.target: write for write in flow.graph.writes if write.access}
        self.places: Places = {}
        self.leaked: Places = {}
        self.handles: dict[str, Handle] = {}
        self.innermost = Handle()

    def value(self, node: ast.expr, name: str = "") -> Operand:
        """Lowers an expression. `name` is for its result."""
        writer = self._writer
        spelling = ast.unparse(node)
        if found := self.leaked.get(spelling) or self.places.get(spelling):
            return found
        if (result := self._flow.profile.result(node)) and (handle := self.handles.get(result[0].id)):
            member = handle.index if result[1] == INDEX else handle.members.get(result[1] or "0")
            return member or Static(spelling)
        match node:
            case ast.Attribute(owner, "result"):
                return self.value(owner, name)
            case ast.Constant(int() | float() as number):
                return Static(spelling, number)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return Static(spelling, -number)
            case ast.Call():
                return self.call(node, name) or Static(spelling)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                sides = self.value(left), self.value(right)
                if any(isinstance(side, Ssa) for side in sides):
                    return writer.binary(operator, *sides, name)
                return Static(spelling)
        if isinstance(node, ast.Name):
            held = (self.places | self.leaked).items()
            op, parts = "py.tuple", [value for place, value in held if belongs_to(place, node.id)]
        else:
            op = f"py.{type(node).__name__.lower()}"
            parts = [self.value(child) for child in ast_utils.children(node) if isinstance(child, ast.expr)]
        if not any(isinstance(part, Ssa) for part in parts):
            return Static(spelling)
        return writer.opaque(op, parts, None, name)

    def call(self, node: ast.Call, name: str | None) -> Operand | None:
        """Lowers a call. With no `name`, the result is not used."""
        writer = self._writer
        if self._flow.profile.emits_elsewhere(node, self._flow.defined):
            return None
        if yielded := self._flow.profile.yielded(node):
            handle = self.handles.get(yielded[0].id) if yielded[0] else self.innermost
            if handle:
                handle.yielded |= {key: self.value(given) for key, given in yielded[1].items()}
                return None
        known = self._flow.graph.values.get(node)
        qualified = self._flow.names.qualified(node.func)
        op = self._flow.profile.op_name(qualified) if qualified else None
        receiver = [node.func.value] if isinstance(node.func, ast.Attribute) and not qualified else []
        operands = [self.value(given) for given in (*receiver, *node.args, *(k.value for k in node.keywords))]
        if known is None or (known.stage is Stage.COMPILE and known.type not in CONTAINERS):
            return None
        kind = type_of(self._flow, known)
        if op == "arith.constant" and operands:
            return writer.typed(operands[0], kind, name or "")
        callee = node.func.attr if isinstance(node.func, ast.Attribute) else ast.unparse(node.func)
        attributes = {} if op else {"callee": quoted(callee)}
        values = [writer.typed(o) for o in operands if isinstance(o, Ssa) or o.number is not None]
        if name is None:
            writer.op(op or "py.call", values, (), (), **attributes)
            return None
        return writer.opaque(op or "py.call", values, kind, name, **attributes)

    def assign(self, target: ast.expr, given: ast.expr, annotation: ast.expr | None = None) -> None:
        """Lowers an assignment."""
        for leaf, parts in self._evaluate(target, given, annotation):
            self._bind(leaf, parts)

    def _evaluate(
        self, target: ast.expr, given: ast.expr, annotation: ast.expr | None
    ) -> list[tuple[ast.expr, Places]]:
        """Each single target of an assignment with its new places. None is bound yet, as a swap needs."""
        if not isinstance(target, ast.Tuple | ast.List):
            return [(target, self._parts(ast.unparse(target), given, annotation))]
        if isinstance(given, ast.Tuple | ast.List) and len(given.elts) == len(target.elts):
            return [
                found
                for t, g in zip(target.elts, given.elts, strict=True)
                for found in self._evaluate(t, g, None)
            ]
        if (result := self._flow.profile.result(given)) and (handle := self.handles.get(result[0].id)):
            members = zip(target.elts, handle.members.values(), strict=False)
            return [(leaf, {ast.unparse(leaf): member}) for leaf, member in members]
        whole = self.value(given)
        names = sorted(ast_utils.names_in(target))
        return [(ast.Name(n), {n: self._writer.opaque("py.unpack", [whole], None, n)}) for n in names]

    def _parts(self, place: str, given: ast.expr, annotation: ast.expr | None) -> Places:
        """Lowers what is assigned to a place. A tuple that is spelt out gives a place for each element."""
        if isinstance(given, ast.Tuple | ast.List) and given.elts:
            inner = (
                self._parts(f"{place}[{i}]", element, annotation) for i, element in enumerate(given.elts)
            )
            return {key: value for parts in inner for key, value in parts.items()}
        name = label(place)
        value = self.value(given, name)
        if isinstance(value, Static) and value.number is not None:
            held = self._flow.profile.assigned(literal(value.number), annotation)
            if held.stage is Stage.RUN:
                value = self._writer.typed(value, type_of(self._flow, held), name)
        return {place: value}

    def _bind(self, target: ast.expr, parts: Places) -> None:
        spelling = ast.unparse(target)
        store = self._stores.get(target)
        if store and self._flow.is_lost(store) and not self._meant:
            self.leaked |= parts
            return
        if store and store.value.type not in CONTAINERS and not self._flow.is_lost(store):
            owner = self.value(ast_utils.root(target))
            self._writer.op("py.store", [self._writer.typed(value) for value in (owner, *parts.values())])
            return
        self.handles.pop(spelling, None)
        self.leaked = _without(self.leaked, spelling)
        self.places = _without(self.places, spelling) | parts


def _without(places: Places, name: str) -> Places:
    return {place: value for place, value in places.items() if not belongs_to(place, name)}


def label(place: str) -> str:
    """The name of a place's value in the IR."""
    return "" if place[:1].isdigit() else place.partition("[")[0].partition(".")[0]
