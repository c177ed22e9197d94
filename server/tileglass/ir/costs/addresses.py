"""Works out the addresses of a few elements of an access, from the integer arithmetic that leads to it.

`ir/evaluator/` runs a whole launch forwards, before the GPU matters. This goes backwards from one op of the
final GPU IR, for numbers that no launch had, and is cheap enough to run many times for each access.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from itertools import repeat
from math import prod

from tileglass.base.immutable import immutable
from tileglass.ir.costs.memory_ops import Addressing, pointee_bytes
from tileglass.ir.gpu_layouts.linear import Index
from tileglass.ir.typed import Block, Dense, Operation, Value

Numbers = int | tuple[int, ...]
"""A value at each of the chosen elements, or one number if it is the same for all."""
Coordinates = tuple[Numbers, ...]
"""Where the chosen elements lie in a block, along each of its axes."""

_UNCHANGED = frozenset(
    [
        "arith.extsi",
        "arith.extui",
        "arith.trunci",
        "arith.index_cast",
        "tt.bitcast",
        "tt.int_to_ptr",
        "tt.ptr_to_int",
        "ttg.convert_layout",
        "builtin.unrealized_conversion_cast",
    ]
)
_MOVES = _UNCHANGED | {
    f"tt.{name}" for name in ("splat", "expand_dims", "broadcast", "reshape", "trans", "split")
}
_ARITHMETIC: dict[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "shli": lambda a, b: a << (b & 63),
    "select": lambda condition, a, b: a if condition else b,
    **dict.fromkeys(("divsi", "divui"), lambda a, b: a // b if b else 0),
    **dict.fromkeys(("remsi", "remui"), lambda a, b: a % b if b else 0),
    **dict.fromkeys(("shrsi", "shrui"), lambda a, b: a >> (b & 63)),
    **dict.fromkeys(("minsi", "minui"), min),
    **dict.fromkeys(("maxsi", "maxui"), max),
}
_ORDERINGS = (operator.lt, operator.le, operator.gt, operator.ge)
_PREDICATES = (operator.eq, operator.ne, *_ORDERINGS, *_ORDERINGS)
_MANY_PROGRAMS = 1 << 20


@immutable
class Scenario:
    """Numbers for all that the IR leaves open.

    Data, such as a loaded index, is `data` at a block's first element and grows by as much with each next.
    """

    arguments: Mapping[Value, int] = field(hash=False)
    data: int = 1
    program: int = 0
    iteration: int = 0
    trusts_hints: bool = False
    """Whether a value that the kernel says is a multiple of something is rounded to one."""


class Probe:
    """The integers and pointers at some `elements` of an access, in one scenario."""

    def __init__(self, scenario: Scenario, elements: Sequence[Index]) -> None:
        self._scenario = scenario
        self._count = len(elements)
        self._coordinates: Coordinates = tuple(zip(*elements, strict=True))
        self._known: dict[tuple[Value, Coordinates, int], Numbers] = {}

    def addresses(self, addressing: Addressing) -> Sequence[int]:
        """The address in bytes of each element."""
        found = self._numbers(addressing.pointer, self._coordinates)
        if addressing.offsets is None:
            return found
        offsets = self._numbers(addressing.offsets, self._coordinates)
        return [base + addressing.element_bytes * each for base, each in zip(found, offsets, strict=True)]

    def margins(self, mask: Value) -> Iterator[tuple[Value, list[int]]]:
        """Each comparison of integers that a mask is made of, with its left side less its right."""
        pending = [(mask, self._coordinates)]
        while pending:
            value, at = pending.pop()
            if (op := value.op) is None:
                continue
            if op.name == "arith.cmpi":
                left, right = (self._numbers(operand, at) for operand in op.operands)
                yield value, list(map(operator.sub, left, right))
            elif op.name in ("arith.andi", "arith.ori", "arith.xori"):
                pending += [(operand, at) for operand in op.operands]
            elif _only_moves(op):
                pending.append((op.operands[0], _moved_from(value, op, at)))

    def _numbers(self, value: Value, at: Coordinates) -> Sequence[int]:
        found = self._value(value, at if value.type.shape else (), self._scenario.iteration)
        return [found] * self._count if isinstance(found, int) else found

    def _value(self, value: Value, at: Coordinates, iteration: int) -> Numbers:
        key = value, at, iteration
        if key not in self._known:
            if isinstance(value.owner, Block):
                found = self._argument(value, value.owner, at, iteration)
            else:
                found = self._result(value, value.owner, at, iteration)
                if self._scenario.trusts_hints and (hint := value.owner.attributes.get("tt.divisibility")):
                    multiple = max(hint.values) if isinstance(hint, Dense) else hint
                    found = _each(lambda number: number - number % int(multiple), found)
            self._known[key] = found
        return self._known[key]

    def _argument(self, value: Value, block: Block, at: Coordinates, iteration: int) -> Numbers:
        if value in self._scenario.arguments:
            return self._scenario.arguments[value]
        owner = block.parent
        if owner.name == "scf.for" and value.index == 0:
            start, _, step = (self._value(bound, (), 0) for bound in owner.operands[:3])
            return _each(lambda first, stride: first + iteration * stride, start, step)
        if owner.name == "scf.for" and iteration:
            return self._value(block.ops[-1].operands[value.index - 1], at, iteration - 1)
        source = first_source(value)
        return self._value(source, at, iteration) if source else self._data(value, at)

    def _result(self, value: Value, op: Operation, at: Coordinates, iteration: int) -> Numbers:
        if op.name == "arith.constant":
            constant = op.attributes["value"]
            first, *others = constant.values if isinstance(constant, Dense) else (constant,)
            return self._data(value, at) if others or isinstance(first, float) else int(first)
        if op.name == "tt.make_range":
            return _each(operator.add, op.attributes["start"], at[0])
        if op.name == "tt.get_program_id":
            return self._scenario.program
        if op.name == "tt.get_num_programs":
            return _MANY_PROGRAMS + 1
        if op.name == "tt.join":
            pair = (self._value(operand, at[:-1], iteration) for operand in op.operands)
            return _each(lambda side, *both: both[side], at[-1], *pair)
        if _only_moves(op):
            return self._value(op.operands[0], _moved_from(value, op, at), iteration)
        if function := _function_of(op):
            operands = (self._value(each, at if each.type.shape else (), iteration) for each in op.operands)
            return _each(function, *operands)
        source = first_source(value)
        return self._value(source, at, iteration) if source else self._data(value, at)

    def _data(self, value: Value, at: Coordinates) -> Numbers:
        step = self._scenario.data * (pointee_bytes(value.type) if value.type.scalar.is_pointer else 1)
        return _each(lambda number: (number + 1) * step, _position(value.type.shape, at))


def _each(function: Callable[..., int], *operands: Numbers) -> Numbers:
    if all(isinstance(operand, int) for operand in operands):
        return function(*operands)
    return tuple(map(function, *(repeat(each) if isinstance(each, int) else each for each in operands)))


def _position(shape: Index, at: Coordinates) -> Numbers:
    """The number of each element, counted row by row."""
    position: Numbers = 0
    for side, coordinate in zip(shape, at, strict=True):
        position = _each(lambda outer, size, inner: outer * size + inner, position, side, coordinate)
    return position


def _function_of(op: Operation) -> Callable[..., int] | None:
    """What an op does to each element, if it is arithmetic on integers or pointers."""
    if op.name == "tt.addptr":
        size = pointee_bytes(op.operands[0].type)
        return lambda pointer, offset: pointer + size * offset
    if op.name == "arith.cmpi":
        compare: Callable[..., int] = _PREDICATES[op.attributes["predicate"]]
        return compare
    return _ARITHMETIC.get(op.name.removeprefix("arith."))


def _only_moves(op: Operation) -> bool:
    """Whether each element of an op's result is a known element of its one operand."""
    return op.name in _MOVES and "allow_reorder" not in op.attributes


def _moved_from(value: Value, op: Operation, at: Coordinates) -> Coordinates:
    """Where some elements of a value were in the operand of the op that moved them."""
    before = op.operands[0].type.shape
    match op.name:
        case "tt.splat":
            return ()
        case "tt.expand_dims":
            return (*at[: op.attributes["axis"]], *at[op.attributes["axis"] + 1 :])
        case "tt.broadcast":
            return tuple(each if side > 1 else 0 for each, side in zip(at, before, strict=True))
        case "tt.reshape":
            position = _position(value.type.shape, at)
            return tuple(
                _each(
                    lambda number, step, side: number // step % side, position, prod(before[axis + 1 :]), side
                )
                for axis, side in enumerate(before)
            )
        case "tt.trans":
            return tuple(at[op.attributes["order"].index(axis)] for axis in range(len(at)))
        case "tt.split":
            return (*at, value.index)
    return at


def first_source(value: Value) -> Value | None:
    """What a region's argument or result is in a loop's first iteration, or in an `if`'s first arm."""
    owner = value.owner
    if isinstance(owner, Operation):
        if owner.name == "scf.for":
            return owner.operands[3 + value.index]
        if owner.name in ("scf.if", "scf.while"):
            return owner.regions[0][0].ops[-1].operands[value.index + (owner.name == "scf.while")]
        return None
    op = owner.parent
    if op.name == "scf.for":
        return op.operands[value.index + 2 if value.index else 0]
    if op.name == "scf.while":
        return (
            op.operands[value.index] if owner is op.regions[0][0] else first_source(op.results[value.index])
        )
    if op.name.endswith("warp_specialize.partitions") and op.parent:
        return (op.operands or op.parent.operands)[value.index]
    return None


def leading_to(*values: Value | None) -> Iterator[Value]:
    """Some values and all that they are computed from, as far back as the arguments and the data."""
    pending, seen = [value for value in values if value], set[Value]()
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        yield value
        owner = value.owner
        if source := first_source(value):
            pending.append(source)
        if isinstance(owner, Block) and owner.parent.name == "scf.for":
            pending.append(
                owner.ops[-1].operands[value.index - 1] if value.index else owner.parent.operands[2]
            )
        elif isinstance(owner, Operation) and not is_data(value):
            pending += () if owner.regions else owner.operands


def is_data(value: Value) -> bool:
    """Whether a value is the result of an op that is not evaluated, such as a load."""
    op = value.op
    if op is None or op.name.startswith(("tt.get_", "tt.make_range", "arith.constant")):
        return False
    return not (_only_moves(op) or op.name == "tt.join" or _function_of(op) or first_source(value))


def is_loaded(value: Value) -> bool:
    """Whether a value is read from memory, as opposed to computed in a way that is not followed."""
    return value.op is not None and ("load" in value.op.name or "atomic" in value.op.name)
