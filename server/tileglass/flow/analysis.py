"""Finds the writes that a DSL does not carry out of a run-time region, and that a read needs."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cached_property
from typing import Any, Generic, TypeVar

from tileglass.base.immutable import immutable
from tileglass.flow.builder import build_graph
from tileglass.flow.graph import Phi, Read, Region, SsaValue, Write, arm_of, around, writes_behind
from tileglass.flow.semantics import Semantics
from tileglass.flow.values import UNKNOWN, Stage, Value
from tileglass.syntax import ast_utils
from tileglass.syntax.ast_utils import Access
from tileglass.syntax.module import Function
from tileglass.syntax.reads import Remembering

Needs = dict[SsaValue, dict[Access, Read]]


class Route(Enum):
    """The way by which a write gets to the read that needs it."""

    AFTER = "after"
    SIBLING = "sibling"
    NEXT_ITERATION = "next iteration"


@immutable
class Escape:
    """A write that `region`, the innermost to fail it, does not carry to `read`."""

    write: Write
    region: Region
    read: Read
    route: Route


class RegionSemantics(Semantics):
    """A DSL's semantics, with the one question that can be answered only from the finished graph."""

    def carries(self, flow: Dataflow[Any], region: Region, write: Write) -> bool:
        """Whether a write in a run-time region keeps its Python meaning outside it."""
        return True


SomeProfile = TypeVar("SomeProfile", bound=RegionSemantics)


class Dataflow(Remembering, Generic[SomeProfile]):
    """The dataflow of one function, and the questions that rules ask of it.

    `given` has the values that its callers pass for its parameters.
    """

    def __init__(self, function: Function, profile: SomeProfile, given: Mapping[str, Value]) -> None:
        self.function = function
        self.text = function.module.text
        self.profile = profile
        self.names = profile.names
        self.graph = build_graph(function, profile, given)

    def value(self, node: ast.expr) -> Value:
        """What is known of the value of an expression."""
        return self.graph.values.get(node, UNKNOWN)

    def source(self, node: ast.expr | None) -> SsaValue | None:
        """The SSA value that an expression reads, if it is a local's bare name."""
        read = self.graph.reads.get(node) if isinstance(node, ast.Name) else None
        return read.source if read else None

    @cached_property
    def writes_of(self) -> dict[str, list[Write]]:
        """The writes to each name, in source order."""
        found: dict[str, list[Write]] = {}
        for write in self.graph.writes:
            found.setdefault(write.name, []).append(write)
        return found

    def defined(self, node: ast.expr) -> ast.expr:
        """The expression that a local was last assigned, through copies; any other as it is."""
        while isinstance(source := self.source(node), Write) and source.expression and not source.access:
            node = source.expression
        return node

    def callee(self, node: ast.expr | None) -> str | None:
        """The qualified name of what a call calls."""
        known = self.graph.calls.get(node) if isinstance(node, ast.Call) else None
        return known[0] if known else None

    def is_handed_on(self, region: Region) -> bool:
        """Whether other code may read a region's values through its handle."""
        bare = (read for read in self.reads_of(region.handle) if not read.access) if region.handle else ()
        return any(not isinstance(self.parents.get(read.node), ast.withitem | ast.Attribute) for read in bare)

    def reads_of(self, source: SsaValue) -> list[Read]:
        """The reads of an SSA value that have an effect."""
        return [read for read in self.graph.uses if read.source is source]

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """The parent of each syntax node. It costs a walk, so it is for what is about to be reported."""
        nodes = ast_utils.walk(self.function.node)
        return {child: node for node in nodes for child in ast_utils.children(node)}

    def first_need(self, source: SsaValue) -> Read | None:
        """The first read that surely needs a value."""
        return next(iter(self.sure_needs.get(source, {}).values()), None)

    @cached_property
    def _lost(self) -> set[str]:
        """The names that have a lost write. Most functions have none, and are spared the search for reads."""
        return {w.name for w in self.graph.writes if w.arm and w.is_assignment and self.is_lost(w)}

    @cached_property
    def needs(self) -> Needs:
        """The values that some read may need, each with the first read of each part of it."""
        return self._needs(is_sure=False)

    @cached_property
    def sure_needs(self) -> Needs:
        """The needs that remain if compile-time conditions that bind one name cover every case.

        Whether `S <= 4` and `S > 4`, or `MODE == 0` and `MODE == 1`, leave a case open is up to the host.
        """
        return self._needs(is_sure=True)

    def _needs(self, is_sure: bool) -> Needs:
        needs: Needs = {}
        seen: set[tuple[SsaValue, Access, bool]] = set()
        for use in self.graph.uses:
            pending = [(use.source, use, False)]
            while pending:
                source, read, has_choice = pending.pop()
                if source is None or (source, read.access, has_choice) in seen:
                    continue
                seen.add((source, read.access, has_choice))
                needs.setdefault(source, {}).setdefault(read.access, read)
                if isinstance(source, Phi):
                    is_choice = (
                        is_sure and source.region.kind == "if" and source.region.stage is not Stage.RUN
                    )
                    skipped = source.region.entry.get(source.name) if is_choice and has_choice else None
                    pending += [(each, read, is_choice) for each in source.inputs if each is not skipped]
                    continue
                if _overlap(source.access, read.access):
                    pending += [(fed.source, fed, False) for fed in source.feeds_on]
                if not _replaces(source.access, read.access):
                    pending.append((source.previous, read, False))
        return needs

    @cached_property
    def escapes(self) -> list[Escape]:
        """The lost writes that a read needs, once each and in source order."""
        found: dict[Write, Escape] = {}
        # Inner regions were opened later, and get the first say.
        for region in reversed(self.graph.regions.values()):
            if region.stage is Stage.RUN and self._lost:
                for escape in self.escapes_from(region):
                    found.setdefault(escape.write, escape)
        return [found[write] for write in self.graph.writes if write in found]

    def escapes_from(self, region: Region) -> Iterator[Escape]:
        """The escapes from one region, including writes that an inner region already fails to carry."""
        suspects = (phi for phi in region.phis if phi.name in self._lost and not phi.ended)
        for phi in sorted(suspects, key=lambda phi: phi.is_loop_header):
            if _continues_block(phi):
                continue
            for read in self.sure_needs.get(phi, {}).values():
                for write in _writes_within(region, phi, read.access):
                    if not write.is_assignment or self.profile.carries(self, region, write):
                        continue
                    if not phi.is_loop_header and _is_same_block(region, write, read):
                        continue
                    if write.via_helper and _names_other_fields(write.access, read.access):
                        continue
                    if write.access or not self._is_harmless(region, phi):
                        yield Escape(write, region, read, _route(region, phi, read))

    def carried(self, region: Region) -> list[str]:
        """The names that a run-time region yields for itself, and that something needs."""
        needed = {phi.name for phi in region.phis if phi in self.needs and not phi.ended}
        inside = (write for write in self.graph.writes if write.is_assignment and region.holds(write.arm))
        return list(
            dict.fromkeys(
                w.name for w in inside if w.name in needed and self.profile.carries(self, region, w)
            )
        )

    def is_lost(self, write: Write) -> bool:
        """Whether some run-time region around a write fails to carry it, needed or not."""
        for arm in around(write.arm):
            if arm.region.stage is Stage.RUN and not self.profile.carries(self, arm.region, write):
                return True
        return False

    def made_in(self, region: Region, write: Write) -> bool:
        """Whether a write's value is an IR value that the region itself defines."""
        origin = _origin(write)
        # In a traced region nothing is merged: a loop's body sees the initial value, and later code the last.
        while (
            isinstance(origin, Phi)
            and origin.region.region_op
            and (seen := origin.inputs[0 if origin.is_loop_header else -1])
        ):
            origin = _origin(seen)
        return origin.value.stage is Stage.RUN and region.holds(arm_of(origin))

    def _is_harmless(self, region: Region, phi: Phi) -> bool:
        """Whether the name has one value wherever it is bound at all, and that value is valid outside."""
        writes = [write for write in writes_behind(phi) if write]
        if any(self.made_in(region, write) for write in writes if region.holds(write.arm)):
            return False
        return len(set(map(self._identity, _origins(phi)))) == 1

    def _identity(self, origin: SsaValue) -> object:
        if isinstance(origin, Write) and origin.expression and origin.value.stage is Stage.COMPILE:
            reads = (
                self.graph.reads.get(n) for n in ast_utils.walk(origin.expression) if isinstance(n, ast.Name)
            )
            return ast.dump(origin.expression), *(read.source for read in reads if read)
        return origin


def _origin(origin: SsaValue) -> SsaValue:
    while isinstance(origin, Write) and origin.copies:
        origin = origin.copies
    return origin


def _origins(phi: Phi) -> Iterator[Write]:
    """The writes that made the values that a phi can have, through copies and other phis."""
    pending: list[SsaValue | None] = [phi]
    seen = set()
    while pending:
        if (source := pending.pop()) is None or source in seen:
            continue
        seen.add(source)
        if isinstance(source, Phi):
            pending += source.inputs
        elif source.copies:
            pending.append(source.copies)
        else:
            yield source


def _is_same_block(region: Region, write: Write, read: Read) -> bool:
    """Whether a write and a read are in one block of a region, which the code enters twice."""
    first, second = region.arm_around(write.arm), region.arm_around(read.arm)
    return bool(region.region_op and first and second and first is not second and first.role == second.role)


def _continues_block(phi: Phi) -> bool:
    """Whether a phi stands where code enters a loop's body again, and so goes on in the same iteration."""
    before = phi.inputs[0]
    return phi.is_loop_header and isinstance(before, Phi) and before.region is phi.region


def _writes_within(region: Region, phi: Phi, access: Access) -> Iterator[Write]:
    pending, seen = list(phi.inputs), set()
    while pending:
        source = pending.pop()
        if source is None or source in seen:
            continue
        seen.add(source)
        if isinstance(source, Phi):
            if not (source.region is region and source.is_loop_header) and (
                source.region is region or region.holds(source.region.parent)
            ):
                pending += source.inputs
        elif region.holds(source.arm):
            if _overlap(source.access, access):
                yield source
            if not _replaces(source.access, access):
                pending.append(source.previous)


def _overlap(written: Access, read: Access) -> bool:
    return all(a is None or b is None or a == b for a, b in zip(written, read, strict=False))


def _names_other_fields(written: Access, read: Access) -> bool:
    """Whether a store goes to a field that a read of the whole object does not name.

    A helper often sets a field for its own use, so to pass the object on is not yet to read that.
    """
    return any(str(step).startswith(".") for step in written[len(read) :])


def _replaces(written: Access, read: Access) -> bool:
    return None not in written and written == read[: len(written)]


def _route(region: Region, phi: Phi, read: Read) -> Route:
    if phi.is_loop_header:
        return Route.NEXT_ITERATION
    arm = region.arm_around(read.arm)
    return Route.SIBLING if region.region_op and arm and arm is not region.arms[0] else Route.AFTER
