"""Stages expressions, and notes the names that they read."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, ClassVar

from tileglass.flow import python_values
from tileglass.flow.effects import Effects
from tileglass.flow.graph import Coercion, Construct, Write
from tileglass.flow.state import State
from tileglass.flow.values import (
    BOOL,
    COMPILE_TIME,
    CONTAINERS,
    FUNCTION,
    UNKNOWN,
    Stage,
    Value,
    container,
    either,
    joined,
    literal,
)
from tileglass.syntax import ast_utils
from tileglass.syntax.ast_utils import Access

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Expressions:
    """The part of the graph builder that works out the value of each expression.

    `on_place` is told of each attribute, subscript and call, once a traced region needs that.
    """

    def __init__(self, state: State, effects: Effects) -> None:
        self._state = state
        self._effects = effects
        self._semantics = state.semantics
        self._names = state.semantics.names
        self._graph = state.graph
        self._values = state.graph.values
        self._scope = state.scope
        self._private: dict[str, Value] = {}
        self.on_place: Callable[[ast.expr], None] | None = None

    def value(self, node: ast.expr) -> Value:
        """Works out the value of an expression, and notes it and its reads in the graph."""
        self._values[node] = value = self._BY_TYPE.get(type(node), Expressions._other)(self, node)
        return value

    def coercion(self, node: ast.expr, construct: Construct, whole: ast.expr | ast.stmt) -> Value:
        """Works out a value of which Python takes the truth, and notes that if it is a run-time one."""
        value = self.value(node)
        if value.stage is Stage.RUN:
            self._graph.coercions.append(Coercion(node, construct, whole, self._state.site))
        return value

    def arithmetic(self, operator: ast.operator, left: Value, right: Value) -> Value:
        """The result of a binary operator."""
        if left.type in CONTAINERS or right.type in CONTAINERS:
            return python_values.combined(operator, left, right)
        if left.stage is Stage.COMPILE and right.stage is Stage.COMPILE:
            return python_values.folded(operator, left, right)
        return self._semantics.arithmetic(operator, left, right)

    def _name(self, node: ast.Name, access: Access = ()) -> Value:
        name = node.id
        if name in self._private:
            return self._private[name]
        if name not in self._scope:
            self._graph.free.append((node, self._state.arm))
            return self._outside(node, name)
        source = self._state.read(node, access).source
        if source is None:
            return UNKNOWN
        if source.value.type == "function":
            self._effects.mention_closure(node, source)
        return source.value

    def _outside(self, node: ast.expr, name: str) -> Value:
        if self._names.owner(name) == "function":
            return UNKNOWN
        return self._semantics.member(self._names.qualified(node) or "")

    def _is_local(self, name: str) -> bool:
        return name in self._scope or name in self._private

    def _place(self, node: ast.expr, access: Access | None = None) -> Value:
        """The value of an attribute or a subscript. `access` is that of the whole chain that it is in."""
        if access is None:
            place = ast_utils.lvalue_of(node)
            access = place[1] if place else ()
            if (
                place
                and not self._is_local(place[0])
                and all(type(s) is str and s[:1] == "." for s in access)
            ):
                return self._outside(node, place[0])
        assert isinstance(node, (ast.Attribute, ast.Subscript))
        owner = self.owner(node.value, access)
        if self.on_place:
            self.on_place(node)
        if isinstance(node, ast.Attribute):
            return self._semantics.attribute(owner, node.attr)
        key = self.value(node.slice)
        if owner.type in CONTAINERS:
            self.note_index(owner, node)
            return python_values.item(owner, node.slice, key)
        return self._semantics.subscript(owner, node.slice, key)

    def note_index(self, owner: Value, node: ast.Subscript) -> None:
        """Notes a run-time index into a Python list or tuple."""
        if owner.type in ("list", "tuple") and self._values[node.slice].stage is Stage.RUN:
            self._graph.coercions.append(Coercion(node.slice, "index", node, self._state.site))

    def owner(self, node: ast.expr, access: Access) -> Value:
        """The value in front of an attribute or a key, of which only `access` is read."""
        if type(node) is ast.Name:
            value = self._name(node, access)
        elif isinstance(node, (ast.Attribute, ast.Subscript)):
            value = self._place(node, access)
        else:
            return self.value(node)
        self._values[node] = value
        return value

    def _constant(self, node: ast.Constant) -> Value:
        return literal(node.value)

    def _binary(self, node: ast.BinOp) -> Value:
        # Generated code has sums of thousands of terms, which would exhaust the stack.
        chain = [node]
        while type(chain[-1].left) is ast.BinOp:
            chain.append(chain[-1].left)
        value = self.value(chain[-1].left)
        for link in reversed(chain):
            self._values[link] = value = self.arithmetic(link.op, value, self.value(link.right))
        return value

    def _unary(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            operand = self.coercion(node.operand, "not", node)
            if operand.stage is Stage.RUN:
                return Value(Stage.RUN, "i1", operand.shape)
            return BOOL if operand.stage is Stage.COMPILE else UNKNOWN
        operand = self.value(node.operand)
        if isinstance(node.op, ast.USub) and isinstance(operand.constant, int | float):
            return operand._replace(constant=-operand.constant)
        return python_values.NUMBER if operand == COMPILE_TIME else operand._replace(constant=None)

    def _compare(self, node: ast.Compare) -> Value:
        left, results = self.value(node.left), []
        for operator, other in zip(node.ops, node.comparators, strict=True):
            right = self.value(other)
            if isinstance(operator, ast.Is | ast.IsNot):
                self._graph.operators[node] = self._state.site
                results.append(BOOL)
            elif isinstance(operator, ast.In | ast.NotIn):
                self._graph.operators[node] = self._state.site
                results.append(BOOL if joined((left, *right.items)).stage is Stage.COMPILE else UNKNOWN)
            else:
                results.append(self._semantics.compare(operator, left, right))
            left = right
        if any(result.stage is Stage.RUN for result in results[:-1]):
            self._graph.coercions.append(Coercion(node, "chained comparison", node, self._state.site))
        return results[-1] if len(results) == 1 else python_values.short_circuit(results)

    def _boolean(self, node: ast.BoolOp) -> Value:
        self._graph.operators[node] = self._state.site
        construct: Construct = "and" if isinstance(node.op, ast.And) else "or"
        values = [self.coercion(operand, construct, node) for operand in node.values[:-1]]
        return python_values.short_circuit([*values, self.value(node.values[-1])])

    def _conditional(self, node: ast.IfExp) -> Value:
        test = self.coercion(node.test, "conditional expression", node)
        sides = self.value(node.body), self.value(node.orelse)
        if test.stage is Stage.RUN and not any(side.type in CONTAINERS for side in sides):
            return Value(Stage.RUN)
        if test.stage is not Stage.COMPILE and sides[0].stage is Stage.COMPILE:
            return UNKNOWN
        return either(sides)

    def _sequence(self, node: ast.Tuple | ast.List) -> Value:
        items = [self.value(element) for element in node.elts]
        kind = "tuple" if isinstance(node, ast.Tuple) else "list"
        return container(kind, (), False) if ast_utils.length(node) is None else container(kind, items, True)

    def _dict(self, node: ast.Dict) -> Value:
        for key in filter(None, node.keys):
            self.value(key)
        return container("dict", [self.value(item) for item in node.values], False)

    def _lambda(self, node: ast.Lambda) -> Value:
        self._effects.read_captured(node, node)
        return FUNCTION

    def _comprehension(self, node: Comprehension) -> Value:
        outer = self._private
        for generator in node.generators:
            element = python_values.iterated(generator.iter, self.value(generator.iter))
            is_single = isinstance(generator.target, ast.Name)
            own = dict.fromkeys(ast_utils.names_in(generator.target), element if is_single else UNKNOWN)
            self._private = self._private | own
            for test in generator.ifs:
                self.coercion(test, "filter", node)
        if isinstance(node, ast.DictComp):
            self.value(node.key)
        item = self.value(node.value if isinstance(node, ast.DictComp) else node.elt)
        self._private = outer
        if self._semantics.leaks_comprehensions:
            for generator in node.generators:
                self._leak(generator.target)
        kind = {ast.ListComp: "list", ast.DictComp: "dict"}.get(type(node))
        return container(kind, [item], False) if kind else UNKNOWN

    def _leak(self, target: ast.expr) -> None:
        state = self._state
        for leaf in ast_utils.leaves(target):
            if isinstance(leaf, ast.Name) and leaf.id in self._scope and leaf.id not in self._private:
                hidden = self._scope[leaf.id]
                state.bind(
                    Write(
                        leaf.id, leaf, state.statement, "comprehension", UNKNOWN, state.arm, previous=hidden
                    )
                )

    def _walrus(self, node: ast.NamedExpr) -> Value:
        state, value = self._state, self._semantics.assigned(self.value(node.value), None)
        state.bind(
            Write(node.target.id, node.target, state.statement, "walrus", value, state.arm, node.value)
        )
        return value

    def _call(self, node: ast.Call) -> Value:
        function, name, first_use = node.func, None, len(self._graph.uses)
        parts = ast_utils.dotted(function)
        if parts and not self._is_local(parts[0]):
            name = self._names.qualified(function)
        elif isinstance(function, ast.Attribute):
            place = ast_utils.lvalue_of(function.value)
            # A method of `self` reads only the attributes that it names, which `Effects` follows.
            is_own = parts is not None and parts[0] == "self" and len(parts) == 2
            self.owner(function.value, (f".{function.attr}",) if is_own else place[1] if place else ())
        else:
            self.value(function)
            name = self._names.qualified(function)
        for given in node.args:
            self.value(given)
        for keyword in node.keywords:
            self.value(keyword.value)
        self._graph.calls[node] = name, self._state.site
        if self._semantics.emits_elsewhere(node, self._state.defined):
            # Its operands may be valid where it goes, and its result valid here.
            handles = {region.handle for region in self._graph.regions.values() if region.handle}
            self._graph.uses[first_use:] = [r for r in self._graph.uses[first_use:] if r.source in handles]
            return UNKNOWN
        if self.on_place:
            self.on_place(node)
        value = self._semantics.call(name, node, self._values)
        if value is None:
            value = python_values.called(name, node, self._values, self._names)
            if self._semantics.has_objects:
                self._effects.call(node, name)
        return value

    def _other(self, node: ast.expr) -> Value:
        parts = joined([self.value(c) for c in ast_utils.children(node) if isinstance(c, ast.expr)])
        return parts if isinstance(node, ast.Slice) else UNKNOWN

    _BY_TYPE: ClassVar[dict[type, Callable[[Expressions, Any], Value]]] = {
        ast.Name: _name,
        ast.Attribute: _place,
        ast.Subscript: _place,
        ast.Constant: _constant,
        ast.BinOp: _binary,
        ast.UnaryOp: _unary,
        ast.Compare: _compare,
        ast.BoolOp: _boolean,
        ast.IfExp: _conditional,
        ast.Tuple: _sequence,
        ast.List: _sequence,
        ast.Dict: _dict,
        ast.Lambda: _lambda,
        ast.ListComp: _comprehension,
        ast.SetComp: _comprehension,
        ast.DictComp: _comprehension,
        ast.GeneratorExp: _comprehension,
        ast.NamedExpr: _walrus,
        ast.Call: _call,
    }
