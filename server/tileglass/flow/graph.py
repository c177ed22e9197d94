"""A function's control flow as data: its regions, and the writes that each read can see.

It is static single assignment over structured code. A `Merge` stands wherever a name has more than
one possible `Write`: after a branch, at the top of a loop, and after a loop.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, TypeAlias


class Stage(Enum):
    COMPILE = "compile time"
    RUN = "run time"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Value:
    """What is known of a value. `type` is an MLIR type at run time, a Python type's name at compile time."""

    stage: Stage
    type: str | None = None


UNKNOWN = Value(Stage.UNKNOWN)
COMPILE_TIME = Value(Stage.COMPILE)
RUN_TIME = Value(Stage.RUN)
CONTAINERS = ("tuple", "list", "dict", "object")
"""The types of compile-time values that can hold run-time ones."""

Kind = Literal["if", "for", "while"]
Role = Literal["then", "else", "body"]
Access = tuple[str | int | None, ...]
"""The attributes and keys that follow a name, such as `.a[0]`. None is a key that is not a literal."""


@dataclass(frozen=True)
class Form:
    """A region spelt as a `with`: its condition or bounds, and the names that it carries by hand."""

    kind: Kind
    call: ast.Call
    operands: tuple[ast.expr, ...]
    carried: dict[str, ast.expr] = field(default_factory=dict)


@dataclass(eq=False)
class Region:
    """An `if` or a loop, whether or not it becomes an MLIR region; `stage` says when it is decided.

    A region with a `form` is traced: its arms all run, once, in source order. `handle` is the name
    through which the code talks to it.
    """

    kind: Kind
    node: ast.stmt
    stage: Stage
    parent: Arm | None
    form: Form | None = None
    handle: Write | None = None
    arms: list[Arm] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)

    def arm_around(self, arm: Arm | None) -> Arm | None:
        """Which of this region's arms is, or contains, `arm`."""
        while arm is not None and arm.region is not self:
            arm = arm.region.parent
        return arm

    def holds(self, arm: Arm | None) -> bool:
        return self.arm_around(arm) is not None


@dataclass(eq=False)
class Arm:
    region: Region
    role: Role
    node: ast.stmt
    body: list[ast.stmt]


@dataclass(eq=False)
class Read:
    node: ast.Name
    access: Access
    source: Source | None
    arm: Arm | None


@dataclass(eq=False)
class Write:
    """A binding of a name or, with an `access`, a store into what `previous` bound.

    `expression` is the value as written, if the statement has one for this target alone. `copies` is
    the source of that value, if it is a bare name. `feeds_on` are reads that serve only this write.
    """

    name: str
    target: ast.expr | ast.arg | ast.stmt
    statement: ast.stmt
    value: Value
    arm: Arm | None
    expression: ast.expr | None = None
    copies: Source | None = None
    access: Access = ()
    previous: Source | None = None
    feeds_on: list[Read] = field(default_factory=list)

    @property
    def is_assignment(self) -> bool:
        return isinstance(self.statement, ast.Assign | ast.AugAssign | ast.AnnAssign)


@dataclass(eq=False)
class Merge:
    """`inputs` has None where the name is unbound. A `repeat` stands at the top of a loop."""

    name: str
    region: Region
    inputs: list[Source | None]
    value: Value
    repeat: bool = False


Source: TypeAlias = Write | Merge


@dataclass
class Graph:
    regions: dict[ast.stmt, Region] = field(default_factory=dict)
    arms: dict[ast.expr, Arm] = field(default_factory=dict)
    """The arms of traced regions, by the expression that enters each."""
    writes: list[Write] = field(default_factory=list)
    reads: dict[ast.Name, Read] = field(default_factory=dict)
    uses: list[Read] = field(default_factory=list)
    """The reads that have an effect of their own."""
    calls: dict[ast.Call, Value] = field(default_factory=dict)


def writes_behind(source: Source | None) -> list[Write | None]:
    """Every write that a source stands for, with None if the name may be unbound."""
    found: dict[Source | None, None] = {}
    pending = [source]
    while pending:
        if (current := pending.pop()) not in found:
            found[current] = None
            if isinstance(current, Merge):
                pending += reversed(current.inputs)
    return [write for write in found if not isinstance(write, Merge)]
