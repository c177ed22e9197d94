"""Finds the loops of assembly. A backward branch alone is no loop: a barrier's wait often jumps back."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from tileglass.base.immutable import immutable
from tileglass.ir.costs.instructions import Instruction

_BRANCH = re.compile(r"bra\b|BRA\b|s_c?branch")
_END = re.compile(r"(ret|exit|EXIT|RET|s_endpgm)\b")
_TARGET = re.compile(r"\$L__BB\w+|\.L_x_\d+|\.LBB\w+")
_CONDITION_OPERAND = re.compile(r"!?U?P\d|~?UR\w+,")


@dataclass(eq=False)
class _Block:
    """A basic block of assembly."""

    instructions: Sequence[Instruction]
    successors: list[_Block] = field(default_factory=list)
    predecessors: list[_Block] = field(default_factory=list)


@immutable
class MachineLoop:
    """A natural loop. `body` has the instructions that are in no loop inside it."""

    body: list[Instruction]
    back_branch: Instruction


def machine_loops(instructions: Sequence[Instruction]) -> list[MachineLoop]:
    """The loops of some assembly, inner ones first."""
    blocks = _blocks(instructions)
    members: dict[_Block, set[_Block]] = {}
    latches: dict[_Block, _Block] = {}
    for latch, header in _retreating_edges(blocks):
        if (inside := _natural_loop(latch, header, blocks[0])) is not None:
            members.setdefault(header, set()).update(inside)
            latches[header] = latch
    loops: list[MachineLoop] = []
    taken: set[_Block] = set()
    for header in sorted(members, key=lambda header: len(members[header])):
        own = members[header] - taken
        taken |= own
        body = [instruction for block in blocks if block in own for instruction in block.instructions]
        loops.append(MachineLoop(body, latches[header].instructions[-1]))
    return loops


def _blocks(instructions: Sequence[Instruction]) -> list[_Block]:
    starts = {0, len(instructions)}
    for number, instruction in enumerate(instructions):
        if instruction.labels:
            starts.add(number)
        if instruction.kind == "branch" or _END.match(instruction.mnemonic):
            starts.add(number + 1)
    blocks = [_Block(instructions[start:end]) for start, end in pairwise(sorted(starts))]
    labelled = {label: block for block in blocks for label in block.instructions[0].labels}
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        last = block.instructions[-1]
        target = _TARGET.search(last.operands) if _BRANCH.match(last.mnemonic) else None
        if target and target[0] in labelled:
            block.successors.append(labelled[target[0]])
        leaves = target or _END.match(last.mnemonic)
        if following and (not leaves or _is_conditional(last)):
            block.successors.append(following)
        for successor in block.successors:
            successor.predecessors.append(block)
    return blocks


def _is_conditional(jump: Instruction) -> bool:
    has_condition = jump.mnemonic.startswith("s_cbranch") or _CONDITION_OPERAND.match(jump.operands)
    return jump.is_predicated or bool(has_condition)


def _retreating_edges(blocks: Sequence[_Block]) -> Iterator[tuple[_Block, _Block]]:
    """The edges that lead back to a block on the path of a depth-first search. Each function is searched."""
    seen: set[_Block] = set()
    for root in blocks:
        if root in seen or (root.predecessors and root is not blocks[0]):
            continue
        seen.add(root)
        path = {root: iter(root.successors)}
        while path:
            block = next(reversed(path))
            successor = next(path[block], None)
            if successor is None:
                del path[block]
            elif successor in path:
                yield block, successor
            elif successor not in seen:
                seen.add(successor)
                path[successor] = iter(successor.successors)


def _natural_loop(latch: _Block, header: _Block, entry: _Block) -> set[_Block] | None:
    """The blocks that reach the latch without the header; None if the header does not dominate the latch."""
    inside, pending = {header}, [latch]
    while pending:
        if (block := pending.pop()) not in inside:
            if block is entry:
                return None
            inside.add(block)
            pending += block.predecessors
    return inside
