"""What a DSL makes of Python's expressions and control flow, as the graph builder needs to know it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from tileglass.flow.graph import Region, RegionOp, Role
from tileglass.flow.values import BOOL, COMPILE_TIME, CONTAINERS, UNKNOWN, Stage, Value, joined
from tileglass.project.queries.helpers import Helper
from tileglass.project.queries.names import Names
from tileglass.syntax.module import Function

Loop = ast.For | ast.While
Control = ast.If | Loop
Resolver = Callable[[ast.expr], ast.expr]
"""A function that gives the expression that a local was assigned, and any other expression as it is."""


class Semantics:
    """The transfer functions of one DSL, for one function. The defaults are those of plain Python.

    Dotted names are qualified, as in `triton.language.load`.
    """

    has_objects = True
    """Whether lists, dicts, objects and closures are Python's own, which code can change."""
    outlives_branches = True
    """Whether a name that every branch of a native `if` binds for the first time is bound after it."""
    loop_variable: Literal["poison", "ends", "carried"] = "ends"
    """What becomes of a native loop's variable after it. It is "carried" only if it was bound before."""
    leaks_comprehensions = False
    """Whether a comprehension's variable overwrites a local of the same name."""
    checks_types = False
    """Whether a native region refuses a name that changes type, even one that is never read again."""

    def __init__(self, names: Names) -> None:
        self.names = names

    def begin(self, function: Function) -> None:
        """Takes in the function before anything is asked. What lies outside it comes from `names`."""

    def parameter(self, parameter: ast.arg, given: Value) -> Value:
        """The value of a parameter. `given` is what the callers in the file agree on."""
        return given

    def member(self, name: str) -> Value:
        """The value of a name from outside the function."""
        return COMPILE_TIME

    def call(self, name: str | None, call: ast.Call, values: dict[ast.expr, Value]) -> Value | None:
        """The value of a call, or None if the callee is not the DSL's.

        `values` has the arguments, and the object of a method.
        """
        return None

    def attribute(self, owner: Value, name: str) -> Value:
        """The value of an attribute."""
        return COMPILE_TIME if owner == COMPILE_TIME else UNKNOWN

    def subscript(self, owner: Value, index: ast.expr, key: Value) -> Value:
        """The value of a subscript of anything but a Python container."""
        return UNKNOWN

    def arithmetic(self, operator: ast.operator, left: Value, right: Value) -> Value:
        """The result of a binary operator on two values that are not both compile-time."""
        types = {side.type for side in (left, right) if side.stage is not Stage.COMPILE}
        stage = joined((left, right)).stage
        return Value(stage, types.pop() if len(types) == 1 and types.isdisjoint(CONTAINERS) else None)

    def compare(self, operator: ast.cmpop, left: Value, right: Value) -> Value:
        """The result of a comparison other than `is` and `in`."""
        stage = joined((left, right)).stage
        return BOOL if stage is Stage.COMPILE else Value(stage, "i1" if stage is Stage.RUN else None)

    def assigned(self, value: Value, annotation: ast.expr | None) -> Value:
        """The value that a local holds after `value` is assigned to it."""
        return value

    def carried(self, value: Value, region: Region) -> Value:
        """The value that a local holds once it has been through a native region."""
        if value.type in CONTAINERS:
            return value
        return Value(Stage.RUN, value.type if value.stage is Stage.RUN else None)

    def counter(self, region: Region) -> Value:
        """The value of the variable of a run-time loop."""
        return Value(Stage.RUN)

    def stage(self, statement: Control, test: Value, outer: Iterable[Region]) -> Stage:
        """The stage at which a Python `if` or loop is decided. `test` is its condition or its iterable."""
        return Stage.COMPILE

    def region_op(self, expression: ast.expr) -> RegionOp | None:
        """The op of the region that an expression builds, if any."""
        return None

    def entered(self, expression: ast.expr, defined: Resolver) -> tuple[ast.expr, Role | None] | None:
        """The handle or the op that `with expression:` may enter, and which of its arms."""
        return None

    def moves_insertion_point(self, expression: ast.expr) -> bool:
        """Whether `with expression:` may emit its ops somewhere that is not followed."""
        return False

    def yielded(self, call: ast.Call) -> tuple[ast.Name | None, dict[str, ast.expr]] | None:
        """The handle and the values of a call that yields by hand. The innermost region needs no handle."""
        return None

    def result(self, node: ast.expr) -> tuple[ast.Name, str | None] | None:
        """The handle and the key, if an expression may take a value from a region's handle."""
        return None

    def copies_containers(self, helper: Helper, headers: Sequence[tuple[str, str]]) -> bool:
        """Whether a helper's store under these headers goes to a copy of the list that it was given."""
        return False

    def condition(self, test: ast.expr) -> ast.expr:
        """The condition inside a marker such as `const_expr(...)`, and any other test as it is."""
        return test

    def emits_elsewhere(self, call: ast.Call, defined: Resolver) -> bool:
        """Whether a call may put its ops at a place of its own choosing, and not in the enclosing region."""
        return False
