"""A function's control flow as data: its regions, and the writes that each read can see.

It is static single assignment over structured code. A `Phi` stands wherever a name has more than
one possible `Write`: after a branch, at the top of a loop, and after a loop.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from tileglass.base.immutable import immutable
from tileglass.flow.values import UNKNOWN, Stage, Value
from tileglass.project.queries.helpers import Helper
from tileglass.syntax.ast_utils import Access

Kind = Literal["if", "for", "while"]
Role = Literal["then", "else", "body", "test"]
Binder = Literal[
    "parameter", "assignment", "walrus", "loop", "with", "definition", "comprehension", "call", "other"
]
Construct = Literal[
    "if",
    "while",
    "conditional expression",
    "and",
    "or",
    "not",
    "chained comparison",
    "filter",
    "assert",
    "index",
]
INDEX = "<index>"
"""The key under which a loop's handle offers its counter."""
TEST = "<test>"
"""The key under which a `while` that is built by hand yields its condition."""


@immutable
class RegionOp:
    """The op of a region that code builds by hand: its condition or bounds, and what it carries, by key.

    It `is_immediate` if the call emits the op, and not the `with` that enters it. `callbacks` are the
    functions that it runs as its arms.
    """

    kind: Kind
    call: ast.Call
    operands: tuple[ast.expr, ...]
    carried: dict[str, ast.expr] = field(default_factory=dict)
    is_immediate: bool = False
    callbacks: dict[Role, ast.expr] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Region:
    """An `if` or a loop, whether or not it becomes an MLIR region; `stage` says when it is decided.

    `test` is its condition, or what its bounds are. `entry` has what each name that it changes held
    before. A region with a `region_op` is traced: its arms all run, once, in source order. `handle` is
    the name through which the code talks to it, and `results` are the places that do.
    """

    kind: Kind
    node: ast.stmt
    stage: Stage
    parent: Arm | None
    test: Value = UNKNOWN
    region_op: RegionOp | None = None
    handle: Write | None = None
    arms: list[Arm] = field(default_factory=list)
    phis: list[Phi] = field(default_factory=list)
    entry: dict[str, SsaValue | None] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)

    def arm_around(self, arm: Arm | None) -> Arm | None:
        """The arm of this region that is, or contains, `arm`."""
        while arm is not None and arm.region is not self:
            arm = arm.region.parent
        return arm

    def holds(self, arm: Arm | None) -> bool:
        """Whether an arm is inside this region, at any depth."""
        return self.arm_around(arm) is not None

    @property
    def is_native(self) -> bool:
        """Whether it is Python's own control flow, which the DSL makes a region of."""
        return self.stage is Stage.RUN and self.region_op is None


@dataclass(eq=False, slots=True)
class Arm:
    """A branch of an `if`, or the body of a loop.

    `yields` are the calls that hand values to a traced region, each with those values by key.
    """

    region: Region
    role: Role
    node: ast.stmt
    body: list[ast.stmt]
    yields: list[tuple[ast.Call, dict[str, ast.expr]]] = field(default_factory=list)


class Result(NamedTuple):
    """A place that takes a traced region's value by key, inside it or after it. None is any key."""

    node: ast.expr
    key: str | None
    is_inside: bool


def around(arm: Arm | None) -> Iterator[Arm]:
    """An arm and the arms that contain it, from the innermost."""
    while arm is not None:
        yield arm
        arm = arm.region.parent


@dataclass(eq=False, slots=True)
class Read:
    """A read of a local, or of the part of it that `access` leads to. `source` is the value that it sees.

    With a `call`, the name is read by a closure or a method that is called there.
    """

    node: ast.Name
    access: Access
    source: SsaValue | None
    arm: Arm | None
    call: ast.expr | None = None


@immutable
class ViaHelper:
    """The helper that makes a change, and the line of that from its `def`. It may change only a copy."""

    helper: Helper
    line: int
    is_to_copy: bool = False


@dataclass(eq=False, slots=True)
class Write:
    """A binding of a name or, with an `access`, a store into what `previous` bound.

    `expression` is the value as written, if the statement has one for this target alone. `copies` is
    the source of that value, if it is a bare name. `feeds_on` are reads that serve only this write.
    `object` is the write that made a mutable value, with the path from that to this name's part of it.
    A store that is seen through another name than it is spelt with has that spelling's as `alias_of`.
    """

    name: str
    target: ast.expr | ast.arg | ast.stmt
    statement: ast.stmt
    binder: Binder
    value: Value
    arm: Arm | None
    expression: ast.expr | None = None
    copies: SsaValue | None = None
    access: Access = ()
    previous: SsaValue | None = None
    feeds_on: tuple[Read, ...] = ()
    object: tuple[Write, Access] | None = None
    alias_of: Write | None = None
    via_helper: ViaHelper | None = None
    resizes: bool = False

    @property
    def is_assignment(self) -> bool:
        """Whether it is an assignment or a change, and not a parameter, a loop's target or the like."""
        return self.binder in ("assignment", "walrus", "call")


@dataclass(eq=False, slots=True)
class Phi:
    """The merge of the values that a name can have where paths join.

    `inputs` has None where the name is unbound. One that `is_loop_header` stands at the top of a loop.
    `ended` is the region at whose end the DSL dropped the name, if no binding is left.
    """

    name: str
    region: Region
    inputs: list[SsaValue | None]
    value: Value
    is_loop_header: bool = False
    ended: Region | None = None
    object: tuple[Write, Access] | None = None


SsaValue: TypeAlias = Write | Phi


class Site(NamedTuple):
    """A statement, with the arm that it stands in."""

    statement: ast.stmt
    arm: Arm | None


class Coercion(NamedTuple):
    """A run-time value of which Python wants a bool or an index. `whole` is the code that wants it."""

    node: ast.expr
    construct: Construct
    whole: ast.expr | ast.stmt
    site: Site


@dataclass(eq=False, slots=True)
class ClosureCall:
    """A place that calls a closure or hands it on.

    `definition` bound the closure, and `reads` are of the locals that it captures.
    """

    node: ast.expr
    definition: Write
    reads: list[Read]
    arm: Arm | None


@dataclass
class Graph:
    """All that the builder notes about one function."""

    regions: dict[ast.stmt, Region] = field(default_factory=dict)
    arms: dict[ast.expr, Arm] = field(default_factory=dict)
    """The arms of traced regions, by the expression that enters each."""
    writes: list[Write] = field(default_factory=list)
    objects: list[Write] = field(default_factory=list)
    """The writes that bind an instance of a known class."""
    phis: list[Phi] = field(default_factory=list)
    reads: dict[ast.Name, Read] = field(default_factory=dict)
    uses: list[Read] = field(default_factory=list)
    """The reads that have an effect of their own."""
    free: list[tuple[ast.Name, Arm | None]] = field(default_factory=list)
    """The names that are read with no local binding, other than to reach a member or to call them."""
    values: dict[ast.expr, Value] = field(default_factory=dict)
    calls: dict[ast.Call, tuple[str | None, Site]] = field(default_factory=dict)
    """The calls, each with the qualified name of its callee."""
    operators: dict[ast.BoolOp | ast.Compare, Site] = field(default_factory=dict)
    """The uses of `and`, `or`, `is` and `in`."""
    coercions: list[Coercion] = field(default_factory=list)
    exits: list[Site] = field(default_factory=list)
    closure_calls: list[ClosureCall] = field(default_factory=list)


def writes_behind(source: SsaValue | None) -> list[Write | None]:
    """Every write that an SSA value stands for, with None if the name may be unbound."""
    return [write for write in sources_behind([source]) if not isinstance(write, Phi)]


def sources_behind(sources: Iterable[SsaValue | None]) -> list[SsaValue | None]:
    """Some SSA values, and all that reach them through phis."""
    found: dict[SsaValue | None, None] = {}
    pending = list(sources)
    while pending:
        if (current := pending.pop()) not in found:
            found[current] = None
            if isinstance(current, Phi):
                pending += reversed(current.inputs)
    return list(found)


def has_ended(source: SsaValue | None) -> bool:
    """Whether the DSL has dropped a name at the end of a region."""
    return isinstance(source, Phi) and source.ended is not None


def arm_of(source: SsaValue) -> Arm | None:
    """The arm in which an SSA value is made."""
    if isinstance(source, Write):
        return source.arm
    return source.region.arms[0] if source.is_loop_header else source.region.parent


def native_around(arm: Arm | None) -> Arm | None:
    """The innermost arm of Python's own control flow that is a region."""
    return next((outer for outer in around(arm) if outer.region.is_native), None)


def is_certain(arm: Arm | None) -> bool:
    """Whether code in an arm is compiled whatever the compile-time values are."""
    return all(outer.region.stage is Stage.RUN or outer.region.kind == "for" for outer in around(arm))


def is_global(source: SsaValue | None) -> bool:
    """Whether an SSA value is one of the module's own lists, dicts or objects."""
    return source is not None and source.object is not None and source.object[0].binder == "other"
