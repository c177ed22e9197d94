"""All that the analysis needs to know about a DSL."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from tileglass.core import Fix
from tileglass.flow.graph import Form, Region, Role, Stage, Value, Write

if TYPE_CHECKING:
    from tileglass.flow.analysis import Escape, Flow


class Profile(Protocol):
    """One DSL's rules, for one function. Dotted names are qualified: `triton.language.load`."""

    @property
    def as_written(self) -> str:
        """The caption for a model of faulty code as the DSL would compile it."""

    def parameter(self, parameter: ast.arg) -> Value: ...

    def call(self, name: str | None, call: ast.Call, operands: Sequence[Value]) -> Value:
        """`operands` starts with the object, when the call is to a method of a local."""

    def attribute(self, owner: Value, name: str) -> Value: ...

    def assigned(self, value: Value, annotation: ast.expr | None) -> Value:
        """What a local holds after `value` is assigned to it."""

    def stage(self, statement: ast.If | ast.For | ast.While, test: Value) -> Stage:
        """When a Python `if` or loop is decided, given its condition or iterable."""

    def form(self, expression: ast.expr) -> Form | None:
        """The region that `with expression:` opens, if any."""

    def role(self, attribute: str) -> Role | None:
        """The arm that `with handle.attribute:` enters, if any."""

    def op_name(self, name: str) -> str | None:
        """What the model calls the op that a function emits; None if the function is not the DSL's."""

    def carries(self, region: Region, write: Write) -> bool:
        """Whether a write in a run-time region keeps its Python meaning outside it."""

    def consequence(self, flow: Flow, escape: Escape) -> str:
        """What becomes of a write that is not carried, in plain words."""

    def repair(self, flow: Flow, escape: Escape) -> Fix | None: ...
