"""A kernel's IR with what can be said of it before it runs: its accesses, and what each value depends on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field
from functools import cached_property
from typing import Any

from tileglass.base.immutable import immutable
from tileglass.ir.evaluator.sites import Site, is_address, site_of
from tileglass.ir.typed import Block, Operation, Value, read_module

BARRIERS = ("gpu.barrier", "ttg.barrier", "ttg.local_barrier")
ASSUMPTIONS = ("llvm.intr.assume", "tt.assert")
_MOST_LANES_OF_A_VALUE = 1 << 21
_PURE_FOR_INTEGERS = ("arith.", "tt.addptr", "tt.make_range", "tt.get_")
_ONLY_PLACE_LANES = ("arith.constant", "tt.splat", "tt.expand_dims", "tt.broadcast")

Step = tuple[Operation, Any]
"""An op, and the handler that evaluates it."""


@immutable(eq=False)
class Slice:
    """The ops that an evaluation runs, and the values that it needs of them."""

    ops: set[Operation]
    values: set[Value]
    tracks_padding: bool = False
    steps: dict[Block, tuple[list[Step], list[Step]]] = field(default_factory=dict)
    """For each block that has run, the steps of its first run and those of its later ones."""

    @cached_property
    def most_programs(self) -> int:
        """How many programs can be evaluated at once, given its widest block."""
        return max(1, _MOST_LANES_OF_A_VALUE // max((value.type.size for value in self.values), default=1))


class Kernel:
    """The IR of one build. `names` has the name of each argument of its entry function."""

    def __init__(self, text: str, names: Sequence[str]) -> None:
        self.functions = read_module(text).functions
        self.entry = next(
            f for f in self.functions.values() if f.attributes.get("sym_visibility") != "private"
        )
        self.parameters = dict(zip(self.entry.regions[0][0].arguments, names, strict=True))
        self.ops = [op for function in self.functions.values() for op in function.walk()]
        self.sites = {op: site for op in self.ops if (site := site_of(op))}
        self._calls: dict[Operation, list[Operation]] = defaultdict(list)
        for op in self.ops:
            if op.name == "tt.call":
                self._calls[self.callee(op)].append(op)
        self._inputs: dict[Value, list[Value]] = {}
        self._ancestries: dict[Value, set[Value]] = {}
        self._bases: dict[Site, list[Value]] = {}

    def callee(self, call: Operation) -> Operation:
        """The function that a `tt.call` calls."""
        return self.functions[call.attributes["callee"].name]

    @cached_property
    def addresses(self) -> Slice:
        """The slice that decides which memory is touched. It leaves out nearly all arithmetic on floats."""
        return self.slice(self.sites.values())

    @cached_property
    def whole(self) -> Slice:
        """The slice that also computes what is stored, and follows padding."""
        stored = [site.stored for site in self.sites.values() if site.stored]
        found = self.slice(self.sites.values(), stored)
        return Slice(found.ops, found.values, tracks_padding=True)

    @cached_property
    def invariant_ops(self) -> set[Operation]:
        """The ops that give the same result each time that one program runs them, as in a loop.

        Arithmetic on floats is left out, since it may make a NaN in the programs that are running.
        """
        ops: set[Operation] = set()
        values = set(self.parameters)
        for op in self.ops:
            if len(op.results) == 1 and not op.regions and values.issuperset(op.operands):
                is_pure = op.name.startswith(_PURE_FOR_INTEGERS) and not op.results[0].type.scalar.is_float
                if is_pure or op.name in _ONLY_PLACE_LANES:
                    ops.add(op)
                    values.add(op.results[0])
        return ops

    @cached_property
    def synchronizes(self) -> bool:
        """Whether programs or their warps may wait for each other, through a lock, a flag or a counter."""
        for site in self.sites.values():
            is_signal = site.kind == "atomic" and (site.update in ("cas", "xchg", "load") or _is_read(site))
            if is_signal or site.kind == "other" or site.op.attributes.get("isVolatile"):
                return True
        if any(op.name == "ttg.warp_specialize" for op in self.ops):
            return True
        return any(op.name == "tt.elementwise_inline_asm" and not op.attributes["pure"] for op in self.ops)

    def slice(self, sites: Iterable[Site], values: Iterable[Value] = ()) -> Slice:
        """What must run to address some sites and to compute some values."""
        found = Slice(set(), set())
        pending_values = list(values)
        pending_ops = [op for op in self.ops if op.name in (*BARRIERS, *ASSUMPTIONS, "cf.cond_br")]
        pending_values += [operand for op in pending_ops for operand in op.operands]
        for site in sites:
            pending_ops.append(site.op)
            pending_values += site.addressing
        while pending_values or pending_ops:
            if pending_ops:
                op = pending_ops.pop()
                if op not in found.ops:
                    found.ops.add(op)
                    pending_values += _deciders(op)
                    pending_ops += [*self._calls.get(op, ()), *([op.parent] if op.parent else [])]
            elif (value := pending_values.pop()) not in found.values:
                found.values.add(value)
                pending_values += self.inputs(value)
                pending_ops.append(value.owner.parent if isinstance(value.owner, Block) else value.owner)
        return found

    def inputs(self, value: Value) -> list[Value]:
        """The values from which one is made, with the conditions and bounds that choose among them."""
        if value not in self._inputs:
            owner = value.owner
            if isinstance(owner, Block):
                self._inputs[value] = self._inputs_of_argument(owner, value.index)
            else:
                self._inputs[value] = self._inputs_of_result(owner, value.index)
        return self._inputs[value]

    def ancestry(self, *values: Value) -> set[Value]:
        """Some values, and all that they depend on."""
        if len(values) != 1:
            return set().union(*map(self.ancestry, values))
        if values[0] not in self._ancestries:
            self._ancestries[values[0]] = _closure(values, self.inputs)
        return self._ancestries[values[0]]

    def descendants(self, sources: Iterable[Value]) -> set[Value]:
        """Some values, and all that depend on them."""
        return _closure(sources, lambda value: self._dependents.get(value, ()))

    @cached_property
    def _dependents(self) -> dict[Value, list[Value]]:
        found: dict[Value, list[Value]] = defaultdict(list)
        for op in (*self.functions.values(), *self.ops):
            arguments = (each for region in op.regions for block in region for each in block.arguments)
            for value in (*op.results, *arguments):
                for source in self.inputs(value):
                    found[source].append(value)
        return found

    @cached_property
    def from_float_tests(self) -> set[Value]:
        """The values that depend on a comparison of floats. If one is unknown, its sample can be followed."""
        tests = [op.results[0] for op in self.ops if op.name == "arith.cmpf"]
        return self.descendants(tests) if tests else set()

    def made_by(self, name: str, *values: Value) -> list[Operation]:
        """The ops of one name on which some values depend, in the order in which they are printed."""
        ancestry = self.ancestry(*values)
        return [op for op in self.ops if op.name == name and not ancestry.isdisjoint(op.results)]

    def controls(self, op: Operation) -> list[Value]:
        """The conditions and bounds that decide whether an op runs, and how often."""
        found: list[Value] = []
        for inner in (op, *op.ancestors()):
            if inner is not op:
                found += _deciders(inner)
            found += _branch_conditions(inner.block)
            found += [value for call in self._calls.get(inner, ()) for value in self.controls(call)]
        return found

    def bases(self, site: Site) -> list[Value]:
        """The parameters into which a site may point. It has none if its pointer was read from a table."""

        def pointers_in(value: Value) -> list[Value]:
            if value.op and value.op.name == "tt.int_to_ptr":
                return [op.operands[0] for op in self.made_by("tt.ptr_to_int", value.op.operands[0])]
            return [each for each in self.inputs(value) if is_address(each.type)]

        if site not in self._bases:
            reached = _closure([site.pointer], pointers_in)
            self._bases[site] = [parameter for parameter in self.parameters if parameter in reached]
        return self._bases[site]

    def may_stray(self, site: Site) -> bool:
        """Whether a site's pointer may be made from an integer, and so point outside all its bases."""
        return self._makes_pointers and bool(self.made_by("tt.int_to_ptr", site.pointer))

    @cached_property
    def _makes_pointers(self) -> bool:
        return any(op.name == "tt.int_to_ptr" for op in self.ops)

    def depends_on_loaded_integer(self, site: Site) -> bool:
        """Whether an integer from memory has a say in which addresses a site touches."""
        ancestry = self.ancestry(*site.addressing, *self.controls(site.op))
        return any(value.op in self.sites for value in ancestry)

    def _inputs_of_result(self, op: Operation, index: int) -> list[Value]:
        match op.name:
            case "scf.if":
                return [op.operands[0], *(region[0].ops[-1].operands[index] for region in op.regions)]
            case "scf.for":
                return [op.regions[0][0].arguments[index + 1]]
            case "scf.while":
                return [op.regions[1][0].arguments[index]]
            case "ttg.warp_specialize":
                return [op.regions[0][-1].ops[-1].operands[index]]
            case "tt.call":
                returns = [each for each in self.callee(op).children if each.name == "tt.return"]
                return [
                    v for each in returns for v in (each.operands[index], *_branch_conditions(each.block))
                ]
        if not op.regions:
            return op.operands
        inside = set(op.walk())
        captured = (v for inner in op.walk() for v in inner.operands if v.op and v.op not in inside)
        return [*op.operands, *captured]

    def _inputs_of_argument(self, block: Block, index: int) -> list[Value]:
        op = block.parent
        if op.name == "scf.for":
            carried = [op.operands[index + 2], block.ops[-1].operands[index - 1]] if index else []
            return [*op.operands[:3], *carried]
        if op.name == "scf.while":
            test, body = (region[0].ops[-1] for region in op.regions)
            if block is op.regions[0][0]:
                return [op.operands[index], body.operands[index]]
            return [test.operands[0], test.operands[index + 1]]
        if op.name == "ttg.warp_specialize.partitions":
            return [captures(op)[index]]
        if op.name == "tt.func" and block is op.regions[0][0]:
            return [call.operands[index] for call in self._calls.get(op, ())]
        passed = [
            arguments[index]
            for branch in op.children
            for target, arguments in edges(branch)
            if target is block
        ]
        return [*passed, *_branch_conditions(block)]


def edges(branch: Operation) -> list[tuple[Block, list[Value]]]:
    """The blocks to which an op may jump, each with the values that it passes."""
    if branch.name == "cf.cond_br":
        return list(zip(branch.successors, branch.operand_groups[1:], strict=True))
    return [(target, branch.operands) for target in branch.successors]


def captures(partitions: Operation) -> list[Value]:
    """What the partitions of a warp specialization are passed. Older versions put it on their parent."""
    return partitions.operands or (partitions.parent.operands if partitions.parent else [])


def _is_read(site: Site) -> bool:
    return site.result is not None and bool(site.result.users)


def _deciders(op: Operation) -> list[Value]:
    match op.name:
        case "scf.if":
            return op.operands[:1]
        case "scf.for":
            return op.operands[:3]
        case "scf.while":
            return op.regions[0][0].ops[-1].operands[:1]
    return []


def _branch_conditions(block: Block | None) -> list[Value]:
    """The conditions of the jumps, such as early returns, that may lead to a block."""
    if block is None or block.parent.name != "tt.func" or block is block.parent.regions[0][0]:
        return []
    jumps = (each.ops[-1] for each in block.parent.regions[0] if each is not block)
    return [jump.operands[0] for jump in jumps if jump.name == "cf.cond_br"]


def _closure(start: Iterable[Value], step: Callable[[Value], Iterable[Value]]) -> set[Value]:
    found, pending = set(), list(start)
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += step(value)
    return found
