"""Stages expressions, and notes the names that they read."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable

from tileglass.flow.graph import COMPILE_TIME, CONTAINERS, RUN_TIME, UNKNOWN, Access, Graph, Stage, Value
from tileglass.flow.profile import Profile
from tileglass.source import syntax
from tileglass.source.names import Names


def joined(values: Iterable[Value]) -> Value:
    """The stage of something computed from all of `values`."""
    stages = {value.stage for value in values}
    if Stage.RUN in stages:
        return RUN_TIME
    return UNKNOWN if Stage.UNKNOWN in stages else COMPILE_TIME


def either(values: Iterable[Value]) -> Value:
    """What is known of a value that is one of `values`."""
    distinct = set(values)
    if len(distinct) == 1:
        return distinct.pop()
    stages = {value.stage for value in distinct}
    return Value(stages.pop()) if len(stages) == 1 else UNKNOWN


def access_of(expression: ast.expr) -> Access:
    steps: list[str | int | None] = []
    while isinstance(expression, ast.Attribute | ast.Subscript):
        if isinstance(expression, ast.Attribute):
            steps.append(f".{expression.attr}")
        else:
            key = expression.slice.value if isinstance(expression.slice, ast.Constant) else None
            steps.append(key if isinstance(key, int | str) else None)
        expression = expression.value
    return tuple(reversed(steps))


def arithmetic(left: Value, right: Value) -> Value:
    result = joined((left, right))
    if result.stage is Stage.COMPILE:
        return left if left == right and left.type == "int" else result
    types = {v.type for v in (left, right) if v.stage is not Stage.COMPILE}
    return Value(result.stage, types.pop()) if len(types) == 1 else result


class Expressions:
    """`read` gives the value of a local, or None for a name that is not one."""

    def __init__(
        self, profile: Profile, names: Names, graph: Graph, read: Callable[[ast.Name, Access], Value | None]
    ) -> None:
        self._profile = profile
        self._names = names
        self._graph = graph
        self._read = read
        self._hidden: frozenset[str] = frozenset()

    def value(self, node: ast.expr, access: Access = ()) -> Value:
        match node:
            case ast.Name():
                if node.id in self._hidden:
                    return UNKNOWN
                return self._read(node, access) or self._names_outside(node)
            case ast.Constant():
                return Value(Stage.COMPILE, type(node.value).__name__)
            case ast.BinOp():
                return arithmetic(self.value(node.left), self.value(node.right))
            case ast.Attribute():
                return self._profile.attribute(self.value(node.value, access or access_of(node)), node.attr)
            case ast.Subscript():
                owner = self.value(node.value, access or access_of(node))
                self.value(node.slice)
                # A container is a compile-time thing, but what it holds need not be.
                return UNKNOWN if owner.type in CONTAINERS else Value(owner.stage)
            case ast.Call():
                return self._call(node)
            case ast.Compare():
                operands = joined([self.value(node.left), *map(self.value, node.comparators)])
                if all(isinstance(operator, ast.Is | ast.IsNot) for operator in node.ops):
                    operands = COMPILE_TIME
                return Value(operands.stage, {Stage.RUN: "i1", Stage.COMPILE: "bool"}.get(operands.stage))
            case ast.UnaryOp():
                operand = self.value(node.operand)
                return Value(operand.stage) if isinstance(node.op, ast.Not) else operand
            case ast.Tuple() | ast.List() | ast.Dict():
                self._children(node)
                return Value(Stage.COMPILE, type(node).__name__.lower())
            case ast.Lambda():
                self.within({p.arg for p in syntax.parameters(node)}, [node.body])
                return COMPILE_TIME
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                self.value(node.generators[0].iter)
                own = set().union(*(syntax.names_in(generator.target) for generator in node.generators))
                self.within(own, [node])
                return Value(Stage.COMPILE, "list")
            case ast.NamedExpr():
                return self.value(node.value)
        return self._children(node)

    def within(self, own: set[str], nodes: Iterable[ast.AST]) -> None:
        """Notes the reads of an inner scope, as if they happened where it is written."""
        outer, self._hidden = self._hidden, self._hidden | own
        for node in nodes:
            for inner in ast.walk(node):
                if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Load):
                    self.value(inner)
        self._hidden = outer

    def _names_outside(self, node: ast.Name) -> Value:
        return UNKNOWN if self._names.is_captured(node.id) else COMPILE_TIME

    def _children(self, node: ast.expr) -> Value:
        return joined([self.value(c) for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr)])

    def _call(self, node: ast.Call) -> Value:
        name = self._names.qualified(node.func)
        function = self.value(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
        is_method = name is None and isinstance(node.func, ast.Attribute)
        operands = [self.value(operand) for operand in (*node.args, *(k.value for k in node.keywords))]
        value = self._profile.call(name, node, [function, *operands] if is_method else operands)
        self._graph.calls[node] = value
        return value
