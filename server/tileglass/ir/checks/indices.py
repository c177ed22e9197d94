"""Reads a kernel's index arithmetic: which ranges make an address, and which sizes bound them in a mask."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import field, replace

from tileglass.base.immutable import immutable
from tileglass.ir.evaluator.kernel import Kernel
from tileglass.ir.evaluator.shapes import SAME_LANES
from tileglass.ir.evaluator.sites import Site, tile_of
from tileglass.ir.typed import Dense, Operation, Value

_SAME_NUMBER = ("arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "tt.splat", *SAME_LANES)
_LESS, _GREATER = (2, 3, 6, 7), (4, 5, 8, 9)
"""The predicates of `arith.cmpi` that order their operands."""


@immutable
class Index:
    """A range plus scalars. Two are equal if their scalars are computed alike. No two bare ranges are."""

    length: int
    offset: Hashable
    maker: Operation = field(compare=False)


@immutable
class Limit:
    """A comparison that keeps the lanes of a block below a scalar, which grows with each of `sizes`."""

    sizes: frozenset[Value]
    block: int
    moved_by: frozenset[int | Value]
    """The axes of the grid and the loop variables with which either side moves."""
    compare: Operation | None = None
    index: Index | None = None
    """What it bounds, if that is a range plus scalars."""


@immutable
class Form:
    """What is known of an integer, a pointer or a mask from how it is computed."""

    symbol: int | None = None
    """A number that scalars share if they are computed alike. A value whose lanes differ has none."""
    index: tuple[int, Index] | None = None
    """The axis and the index, if it is one."""
    terms: frozenset[tuple[int, Index]] = frozenset()
    """The indices that are scaled and summed into it, each with its axis."""
    limits: frozenset[Limit] = frozenset()
    grows_with: frozenset[Value] = frozenset()
    """The integer parameters and loaded scalars that add to it."""
    shrinks_with: frozenset[Value] = frozenset()
    moved_by: frozenset[int | Value] = frozenset()
    block: int = 0
    """The length of the longest range in it."""


class Forms:
    """The form of every value of a kernel."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._symbols: dict[Hashable, int] = {}
        self._forms: dict[Value, Form] = {}
        self.lengths: list[tuple[Value, Value]] = []
        """Pairs of loaded scalars of which the kernel takes `end - start`."""
        for parameter in kernel.parameters:
            self._forms[parameter] = self._source(parameter)
        for op in kernel.ops:
            if op.name == "scf.for":
                self._enter_loop(op)
            elif len(op.results) == 1 and not op.regions:
                self._forms[op.results[0]] = self._form_of(op)

    def __getitem__(self, value: Value) -> Form:
        if value not in self._forms:
            self._forms[value] = Form(None if value.type.shape else self._symbol(value))
        return self._forms[value]

    def limits(self, site: Site) -> list[Limit]:
        """The limits of a site's mask, and those that a block pointer or a descriptor applies by itself."""
        found = list(self[site.mask].limits) if site.mask else []
        if tile_of(site.pointer.type):
            rank = len(site.block.shape)
            for maker in self._window_makers(site):
                for axis in site.checked_axes:
                    starts = [*maker.operands[1 + 2 * rank + axis :][:1], *site.indices[axis : axis + 1]]
                    moved_by = frozenset[int | Value]().union(*(self[start].moved_by for start in starts))
                    if site.pointer.op is not maker:
                        moved_by |= {site.pointer}
                    found.append(
                        Limit(self[maker.operands[1 + axis]].grows_with, site.block.shape[axis], moved_by)
                    )
        return found

    def _window_makers(self, site: Site) -> list[Operation]:
        names = ("tt.make_tensor_ptr", "tt.make_tensor_descriptor")
        makers = (op for name in names for op in self._kernel.made_by(name, site.pointer))
        return [op for op in makers if op.results[0].type == site.pointer.type]

    def _symbol(self, key: Hashable) -> int:
        return self._symbols.setdefault(key, len(self._symbols))

    def _source(self, value: Value) -> Form:
        is_size = value.type.is_integer and value.type.bits != 1
        return Form(self._symbol(value), grows_with=frozenset([value] if is_size else []))

    def _enter_loop(self, loop: Operation) -> None:
        counter, *carried = loop.regions[0][0].arguments
        self._forms[counter] = Form(self._symbol(counter), moved_by=frozenset([counter]))
        for argument, start in zip(carried, loop.operands[3:], strict=True):
            form = self[start]
            index = form.index and (form.index[0], replace(form.index[1], offset=argument))
            self._forms[argument] = replace(
                form,
                symbol=None if form.symbol is None else self._symbol(argument),
                index=index,
                terms=frozenset([index]) if index else form.terms,
                moved_by=form.moved_by | {counter},
            )

    def _form_of(self, op: Operation) -> Form:
        result = op.results[0]
        if op in self._kernel.sites:
            return Form() if result.type.shape else self._source(result)
        if op.name in _SAME_NUMBER:
            return self[op.operands[0]]
        match op.name:
            case "arith.constant":
                given = op.attributes["value"]
                numbers = given.values if isinstance(given, Dense) else (given,)
                return Form(self._symbol(numbers) if len(numbers) == 1 else None)
            case "tt.get_program_id":
                axis = op.attributes["axis"]
                return Form(self._symbol((op.name, axis)), moved_by=frozenset([axis]))
            case "tt.make_range":
                index = 0, Index(result.type.size, op, op)
                return Form(index=index, terms=frozenset([index]), block=result.type.size)
            case "tt.expand_dims":
                axes = range(len(result.type.shape) - 1)
                return _on_axes(
                    self[op.operands[0]], {old: old + (old >= op.attributes["axis"]) for old in axes}
                )
            case "tt.trans":
                return _on_axes(
                    self[op.operands[0]], {old: new for new, old in enumerate(op.attributes["order"])}
                )
            case "arith.cmpi":
                return self._comparison(op)
        return self._arithmetic(op)

    def _arithmetic(self, op: Operation) -> Form:
        operands = [self[operand] for operand in op.operands]
        symbols = [operand.symbol for operand in operands]
        form = Form(
            symbol=None if None in symbols else self._symbol((op.name, *symbols)),
            grows_with=frozenset().union(*(operand.grows_with for operand in operands)),
            shrinks_with=frozenset().union(*(operand.shrinks_with for operand in operands)),
            moved_by=frozenset().union(*(operand.moved_by for operand in operands)),
            block=max((operand.block for operand in operands), default=0),
        )
        if len(operands) != 2:
            return form
        first, second = operands
        if op.name == "arith.andi":
            return replace(form, limits=first.limits | second.limits)
        if op.name in ("arith.divsi", "arith.remsi"):
            return replace(form, grows_with=first.grows_with, shrinks_with=first.shrinks_with)
        if op.name == "arith.subi":
            grows, shrinks = first.grows_with | second.shrinks_with, first.shrinks_with | second.grows_with
            form = replace(form, grows_with=grows, shrinks_with=shrinks)
            is_plain = not (form.block or first.shrinks_with or second.shrinks_with)
            ends = [value for side in operands for value in side.grows_with if value.op]
            if len(first.grows_with) == len(second.grows_with) == 1 and len(ends) == 2 and is_plain:
                self.lengths.append((ends[0], ends[1]))
        if op.name in ("arith.addi", "arith.subi", "arith.muli", "tt.addptr"):
            form = replace(form, terms=first.terms | second.terms)
        if op.name == "arith.addi" and second.index:
            first, second = second, first
        if op.name in ("arith.addi", "arith.subi") and first.index and second.symbol is not None:
            axis, inner = first.index
            earlier = inner.offset if isinstance(inner.offset, frozenset) else frozenset()
            index = axis, Index(inner.length, earlier | {(op.name, second.symbol)}, op)
            form = replace(form, index=index, terms=form.terms | {index})
        return form

    def _comparison(self, op: Operation) -> Form:
        (lanes, bound), predicate = map(self.__getitem__, op.operands), op.attributes["predicate"]
        if predicate in _GREATER:
            lanes, bound = bound, lanes
        if predicate not in (*_LESS, *_GREATER) or not lanes.block or bound.symbol is None:
            return Form()
        sizes, index = bound.grows_with - lanes.grows_with, lanes.index and lanes.index[1]
        return Form(limits=frozenset([Limit(sizes, lanes.block, lanes.moved_by | bound.moved_by, op, index)]))


def _on_axes(form: Form, axes: Mapping[int, int]) -> Form:
    index = form.index and (axes[form.index[0]], form.index[1])
    return replace(form, index=index, terms=frozenset((axes[axis], term) for axis, term in form.terms))
