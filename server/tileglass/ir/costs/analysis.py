"""Reads the costs of one build. Its GPU IR says what each op is, and its assembly how wide."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tileglass.base.immutable import immutable
from tileglass.ir.costs.access_patterns import AccessPattern, KernelArguments, Parameter
from tileglass.ir.costs.facts import (
    Access,
    AccessKind,
    Conversion,
    Costs,
    Fact,
    Loop,
    Product,
    Reason,
    Spills,
)
from tileglass.ir.costs.instructions import Instruction
from tileglass.ir.costs.machine_code import LoopBodies, MachineCode, by_kind, narrowest
from tileglass.ir.costs.memory_ops import Addressing, MemoryOp, memory_op
from tileglass.ir.costs.pipelining import pipelining
from tileglass.ir.costs.products import is_product, product
from tileglass.ir.costs.shared_memory import Allocation, shared_parts
from tileglass.ir.listings.listing import Places
from tileglass.ir.typed import Operation, Value
from tileglass.ir.typed.ops import LOOPS

_MOST_COPIES = 3


@immutable
class Compiled:
    """What a compiler left of one build."""

    module: Operation
    """The final GPU IR."""
    stage: str
    assembly: str
    arguments: Sequence[tuple[str, int | None]]
    """The name and the value of each argument of the IR's function."""
    constants: Mapping[str, int]
    stages: int | None
    """The `num_stages` of the launch."""
    allocations: Sequence[Allocation]
    shared_bytes: int
    has_spills: bool


def analyse(compiled: Compiled) -> Costs:
    """The facts of a build. On NVIDIA they lack the spills, which `spills_in_sass` gives."""
    analysis = _Analysis(compiled)
    accesses = list(analysis.accesses())
    shared = shared_parts(compiled.allocations, compiled.shared_bytes) if compiled.allocations else []
    facts: tuple[Fact, ...] = (
        *(access for access, _ in accesses),
        *analysis.products(),
        *analysis.conversions(),
        *analysis.loops(accesses),
        *shared,
        *(analysis.code.spills() if compiled.has_spills else ()),
    )
    return Costs(compiled.stage.upper(), facts)


def spills_in_sass(module: Operation, sass: str) -> tuple[Spills, ...]:
    """The spills in a build's SASS, placed in the loops of its GPU IR."""
    return tuple(MachineCode("sass", sass, _loop_bodies(module)).spills())


def _loop_bodies(module: Operation) -> LoopBodies:
    bodies: dict[Places, set[Places]] = {}
    for op in module.walk():
        if op.name in LOOPS:
            bodies.setdefault(op.places, set())
        elif loops := op.loops:
            bodies[loops[0].places].add(op.places)
    return bodies


class _Analysis:
    """The facts of one build, by kind."""

    def __init__(self, compiled: Compiled) -> None:
        module = compiled.module
        self._compiled = compiled
        self._ops = [op for op in module.walk() if op.places]
        self._memory_ops = list(filter(None, map(memory_op, self._ops)))
        self._target: str = module.attributes["ttg.target"]
        self._warps: int = module.attributes["ttg.num-warps"]
        self._threads = (
            self._warps * module.attributes["ttg.threads-per-warp"] * module.attributes["ttg.num-ctas"]
        )
        self._arguments = KernelArguments(self._parameters(), compiled.constants)
        self.code = MachineCode(compiled.stage, compiled.assembly, _loop_bodies(module))

    def _parameters(self) -> dict[Value, Parameter]:
        kernel = self._compiled.module.entry
        return {
            value: Parameter(
                name, number, kernel.argument_attributes(value.index).get("tt.divisibility", 1) > 1
            )
            for value, (name, number) in zip(
                kernel.regions[0][0].arguments, self._compiled.arguments, strict=False
            )
        }

    def accesses(self) -> Iterator[tuple[Access, MemoryOp]]:
        """Each load and store of the source, with the copy of its op that is deepest in loops."""
        copies: dict[tuple[Places, AccessKind], list[MemoryOp]] = {}
        for found in self._memory_ops:
            copies.setdefault((found.op.places, found.kind), []).append(found)
        for ops in copies.values():
            main = max(ops, key=lambda each: len(each.op.loops))
            access = self._access(main, ops)
            if main.kind == "load" and access.is_in_loop:
                earlier = [each.op for each in ops[: ops.index(main)]]
                is_nvidia = self._target.startswith("cuda")
                verdict = pipelining(main, earlier, access.bytes, self._compiled.stages, is_nvidia)
                access = replace(access, pipelining=verdict)
            yield access, main

    def _access(self, found: MemoryOp, copies: Sequence[MemoryOp]) -> Access:
        op, addressing = found.op, found.addressing
        access = Access(op.places, found.kind, None, is_in_loop=bool(op.loops), engine=found.engine)
        if addressing is None:
            return access
        pattern = AccessPattern(addressing, self._arguments, self._threads)
        width = self._width(found) if addressing.block.shape else addressing.element_bytes
        is_coalesced, share = pattern.coalescing()
        access = replace(
            access, bytes=width, block=addressing.spelt, is_coalesced=is_coalesced, used_share=share
        )
        # How wide an atomic can be depends on its operation and its type.
        if found.kind != "atomic":
            access = replace(access, most_bytes=pattern.most_bytes)
        why = None
        if width and access.is_narrow:
            why = pattern.why_narrow(width) or self._why_copy_is_narrow(found, copies, width)
        if why is None and is_coalesced is False:
            why = pattern.why_uncoalesced()
        return replace(access, why_narrow=why)

    def _why_copy_is_narrow(self, main: MemoryOp, copies: Sequence[MemoryOp], width: int) -> Reason | None:
        """Looks at the other copies that unrolling has made of an access, since only some may be narrow."""
        others = [each for each in copies if each is not main and each.op.block is main.op.block]
        for addressing in filter(None, (each.addressing for each in others[:_MOST_COPIES])):
            if why := AccessPattern(addressing, self._arguments, self._threads).why_narrow(width):
                return why
        return None

    def _width(self, found: MemoryOp) -> int | None:
        places = found.op.places
        instructions = [each for each in self.code.at(places) if each.access_kind == found.kind]
        peers = [
            each for each in self._memory_ops if (each.kind, each.op.places[0]) == (found.kind, places[0])
        ]
        is_shared = any(peer.op.places != places for peer in peers)
        is_ambiguous = is_shared and any(len(each.places) < len(places) for each in instructions)
        if is_ambiguous and len({each.bytes for each in instructions}) > 1:
            widths = self._widths_in_order(peers, instructions)
            return min((width for op, width in widths.items() if op.places == places), default=None)
        return narrowest(instructions)

    def _widths_in_order(
        self, ops: Sequence[MemoryOp], instructions: Sequence[Instruction]
    ) -> dict[Operation, int]:
        """Shares instructions out among the calls of a helper, for assembly that does not tell them apart.

        NVIDIA's accesses are inline assembly, which keeps its order. Nothing is said unless each op in turn
        finds instructions of one width that move just what a thread holds.
        """
        if self._compiled.stage != "ptx":
            return {}
        widths, remaining = {}, [each.bytes or 0 for each in instructions]
        for found in ops:
            if found.addressing is None or not remaining or not remaining[0]:
                return {}
            width = widths[found.op] = remaining[0]
            count = self._bytes_held(found.addressing) // width
            if remaining[:count] != [width] * count:
                return {}
            del remaining[:count]
        return {} if remaining else widths

    def _bytes_held(self, addressing: Addressing) -> int:
        """The bytes of an access that fall to one thread."""
        return max(addressing.block.size // self._threads, 1) * addressing.element_bytes

    def products(self) -> Iterator[Product]:
        for op in {op.places: op for op in self._ops if is_product(op)}.values():
            yield product(op, self.code.at(op.places), self._target, self._warps)

    def conversions(self) -> Iterator[Conversion]:
        scratch: dict[Places, list[int]] = {}
        for allocation in self._compiled.allocations:
            if allocation.op.endswith(".convert_layout"):
                scratch.setdefault(allocation.places, []).append(allocation.size)
        if self._compiled.shared_bytes and not self._compiled.allocations:
            return  # Which of them go through shared memory is not known.
        others = Counter(op.places for op in self._ops if op.name == "tt.reduce" or is_product(op))
        for op in self._ops:
            if not op.name.endswith(".convert_layout"):
                continue
            if sizes := scratch.get(op.places):
                yield Conversion(op.places, "shared memory", sizes.pop(0), bool(op.loops))
            elif op.places not in others:
                # Reductions and products shuffle too, so on their lines a shuffle proves nothing.
                shuffles = any(instruction.kind == "shuffle" for instruction in self.code.at(op.places))
                yield Conversion(op.places, "shuffles" if shuffles else "registers", 0, bool(op.loops))

    def loops(self, accesses: Sequence[tuple[Access, MemoryOp]]) -> Iterator[Loop]:
        for places in dict.fromkeys(op.places for op in self._ops if op.name in LOOPS):
            own = [(access, found) for access, found in accesses if access.is_in_loop]
            own = [(access, found) for access, found in own if found.op.loops[0].places == places]
            loads = tuple(access for access, _ in own if access.kind == "load")
            iterations = min((self._repeats(places, *each) for each in own), default=1)
            yield Loop(places, by_kind(self.code.body_of(places)), iterations, loads)

    def _repeats(self, loop: Places, access: Access, found: MemoryOp) -> int:
        """How often the compiled body of a loop does an access, which shows how far it was unrolled."""
        if found.addressing is None or found.op.block is None:
            return 1
        body = set(map(id, self.code.body_of(loop)))
        own = (
            each
            for each in self.code.at(access.places)
            if id(each) in body and each.access_kind == access.kind
        )
        held = self._bytes_held(found.addressing)
        copies = sum(op.places == access.places and op.name == found.op.name for op in found.op.block.ops)
        return max(sum(each.bytes or 0 for each in own) // (held * copies), 1)
