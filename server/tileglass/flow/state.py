"""What each name holds at the point that the builder has reached."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from tileglass.flow.graph import Arm, Graph, Phi, Read, Region, Role, Site, SsaValue, Write, has_ended
from tileglass.flow.semantics import Semantics
from tileglass.flow.values import CONTAINERS, UNKNOWN, Stage, Value, either
from tileglass.syntax.ast_utils import Access

Changes = dict[str, SsaValue]
"""What a stretch of code leaves in the names that it binds."""


@dataclass
class OpenLoop:
    """A loop whose body the builder is in.

    `start` has the lengths that the lists of reads, writes and phis had when it began.
    """

    region: Region
    mark: int
    start: tuple[int, int, int]
    header_phis: list[Phi]
    breaks: list[Changes]
    continues: list[Changes]


class State:
    """The SSA value of each name, and the builder's position.

    Branches are undone from a log rather than copied, which keeps long functions linear.
    """

    def __init__(self, function: ast.FunctionDef, semantics: Semantics) -> None:
        self.graph = Graph()
        self.semantics = semantics
        self.scope: dict[str, SsaValue] = {}
        self.statement: ast.stmt = function
        self.arm: Arm | None = None
        self.is_reachable = True
        self.assumed: dict[Hashable, int] = {}
        self.conditions: dict[Region, Hashable] = {}
        self.reads: list[Read] = []
        self._undo: list[tuple[str, SsaValue | None]] = []

    @property
    def site(self) -> Site:
        """The statement and the arm that the builder is in."""
        return Site(self.statement, self.arm)

    def source(self, name: str) -> SsaValue | None:
        """The SSA value that a name has here. Under `if FLAG:`, that is what an earlier `if FLAG:` wrote."""
        source = self.scope.get(name)
        while type(source) is Phi and self.conditions.get(source.region) in self.assumed:
            source = source.inputs[self.assumed[self.conditions[source.region]]]
        return source

    def defined(self, node: ast.expr) -> ast.expr:
        """The expression that a local was last assigned, and any other expression as it is."""
        source = self.scope.get(node.id) if isinstance(node, ast.Name) else None
        return source.expression if isinstance(source, Write) and source.expression else node

    def read(self, node: ast.Name, access: Access, call: ast.expr | None = None) -> Read:
        """Notes a read of a local."""
        source = self.source(node.id) if self.assumed else self.scope[node.id]
        read = Read(node, access, source, self.arm, call)
        self.reads.append(read)
        self.graph.uses.append(read)
        if call is None:
            self.graph.reads[node] = read
        return read

    def bind(self, write: Write) -> Write:
        """Notes a write, and makes it its name's value."""
        self.graph.writes.append(write)
        self._set(write.name, write)
        return write

    def _set(self, name: str, source: SsaValue) -> None:
        self._undo.append((name, self.scope.get(name)))
        self.scope[name] = source

    def open(self, region: Region) -> Region:
        """Adds a region to the graph."""
        self.graph.regions[region.node] = region
        return region

    def enter(self, region: Region, role: Role, node: ast.stmt, body: list[ast.stmt]) -> Arm:
        """Moves the builder into a new arm of a region."""
        self.arm = Arm(region, role, node, body)
        region.arms.append(self.arm)
        return self.arm

    def mark(self) -> int:
        """The position in the log, for `changes` and `rewind`."""
        return len(self._undo)

    def changes(self, mark: int) -> Changes:
        """The values of the names that were bound since a mark."""
        return {name: self.scope[name] for name, _ in self._undo[mark:]}

    def rewind(self, mark: int) -> Changes:
        """Undoes the bindings since a mark, and gives them."""
        changes = self.changes(mark)
        for name, source in reversed(self._undo[mark:]):
            if source is None:
                del self.scope[name]
            else:
                self.scope[name] = source
        del self._undo[mark:]
        return changes

    def join(self, region: Region, ends: Sequence[Changes], arms: Sequence[Changes]) -> None:
        """Makes the phis after a region.

        `ends` are the paths that get past it, and `arms` all that it compiles.
        """
        self.is_reachable = bool(ends)
        is_native = region.is_native
        for name in dict.fromkeys(name for changes in (*ends, *arms) for name in changes):
            before = self.scope.get(name)
            region.entry.setdefault(name, before)
            inputs = [end.get(name, before) for end in ends]
            if not inputs or (inputs[0] is before and inputs.count(before) == len(inputs)):
                continue
            if len(inputs) == 1 and inputs[0] and region.stage is not Stage.RUN:
                self._set(name, inputs[0])
                continue
            phi = self._merge(region, name, inputs, before)
            if is_native:
                phi.ended = self._end_of(region, name, before, [arm.get(name) for arm in arms])
            elif all(source is None or has_ended(source) for source in inputs):
                phi.ended = next(s.ended for s in inputs if isinstance(s, Phi))
            if phi.ended:
                phi.value = UNKNOWN

    def _end_of(
        self, region: Region, name: str, before: SsaValue | None, arms: list[SsaValue | None]
    ) -> Region | None:
        """The region at which a name ends, given what a native region's arms leave in it."""
        inner = next((source.ended for source in arms if isinstance(source, Phi) and source.ended), None)
        is_bound = before is not None and not (
            isinstance(before, Phi) and before.ended and not self._is_poison(before.ended, name)
        )
        if counts_with(region, name) and not (is_bound and self.semantics.loop_variable == "carried"):
            return region
        if is_bound:
            return None if has_ended(before) else inner
        is_common = region.kind == "if" and self.semantics.outlives_branches and None not in arms
        return inner or (None if is_common else region)

    def _is_poison(self, region: Region, name: str) -> bool:
        return self.semantics.loop_variable == "poison" and counts_with(region, name)

    def _merge(
        self, region: Region, name: str, inputs: list[SsaValue | None], before: SsaValue | None
    ) -> Phi:
        bound = [source for source in inputs if source and not has_ended(source)]
        value = either([source.value for source in bound])
        if region.is_native and bound:
            # In a kernel that compiles, the type that went in is the one that comes out.
            keeps_type = before in bound and before is not None and self.semantics.checks_types
            value = self.semantics.carried(before.value if before and keeps_type else value, region)
            if before and before.value.type in ("NoneType", "dtype") and bound == [before]:
                value = before.value
        phi = Phi(name, region, inputs, value)
        if bound and bound[0].object and all(source.object == bound[0].object for source in bound):
            phi.object = bound[0].object
        self._set(name, phi)
        region.phis.append(phi)
        self.graph.phis.append(phi)
        return phi

    def begin_loop(self, region: Region, changed: Iterable[str]) -> OpenLoop:
        """Makes the phis at the top of a loop.

        `changed` may lack names that only a helper or a walrus changes.
        """
        start = len(self.reads), len(self.graph.writes), len(self.graph.phis)
        loop = OpenLoop(region, self.mark(), start, [], [], [])
        bound = (name for name in changed if name in self.scope)
        loop.header_phis = [
            self._header_phi(region, n) for n in bound if region.is_native or not has_ended(self.scope[n])
        ]
        return loop

    def _header_phi(self, region: Region, name: str) -> Phi:
        before = self.scope[name]
        phi = self._merge(region, name, [before], before)
        phi.is_loop_header = True
        if region.is_native:
            if isinstance(before, Phi) and before.ended and not self._is_poison(before.ended, name):
                phi.ended = before.ended
        else:
            phi.value = _after_any_rounds(phi.value)
        return phi

    def end_loop(self, loop: OpenLoop) -> None:
        """Closes the phis at the top of a loop, and makes those after it."""
        region, is_reachable = loop.region, self.is_reachable
        last = self.rewind(loop.mark)
        ends = [*([last] if is_reachable else []), *loop.continues]
        known = {phi.name for phi in loop.header_phis}
        for name in [name for name in last if name not in known and name in self.scope]:
            loop.header_phis.append(self._late_header_phi(loop, name))
        for phi in loop.header_phis:
            phi.inputs += [end.get(phi.name, phi) for end in ends]
        self.arm = region.parent
        self.join(region, [{}, *ends, *loop.breaks], [last])

    def _late_header_phi(self, loop: OpenLoop, name: str) -> Phi:
        """Makes a loop-header phi that was not foreseen, and points the body's reads of the name at it."""
        graph, (reads, writes, phis) = self.graph, loop.start
        before, inner, mark = self.scope[name], graph.phis[phis:], self.mark()
        header_phi = self._header_phi(loop.region, name)
        self.rewind(mark)
        for read in self.reads[reads:]:
            if read.source is before:
                read.source = header_phi
        for write in graph.writes[writes:]:
            if write.previous is before:
                write.previous = header_phi
        for phi in inner:
            if phi.name == name:
                phi.inputs = [header_phi if source is before else source for source in phi.inputs]
        return header_phi


def counts_with(region: Region, name: str) -> bool:
    """Whether a name is the variable of a `for`."""
    node = region.node
    return isinstance(node, ast.For) and isinstance(node.target, ast.Name) and node.target.id == name


def _after_any_rounds(value: Value) -> Value:
    """What is known of a name in an unrolled or traced loop, which seldom changes the kind of thing in it."""
    if value.type in CONTAINERS:
        return value._replace(is_sized=False)
    return Value(Stage.RUN) if value.stage is Stage.RUN else UNKNOWN
