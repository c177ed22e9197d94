"""The layouts of a build's blocks, as data for an editor to draw. Lines count from 0."""

from __future__ import annotations

from collections.abc import Iterator

from tileglass.base.immutable import immutable
from tileglass.ide.blocks import Blocks, shape_of, types_by_statement
from tileglass.ir.gpu_layouts.linear import Index, linear_layout
from tileglass.ir.gpu_layouts.words import describe_layout
from tileglass.launches.results import Build
from tileglass.project.slicing.anchors import Anchors
from tileglass.syntax import ast_utils

_MOST_ELEMENTS = 1 << 17


@immutable
class BlockLayout:
    """A variable's block, with the bases of its `LinearLayout`."""

    line: int
    label: str
    words: str
    shape: Index
    registers: tuple[Index, ...]
    lanes: tuple[Index, ...]
    warps: tuple[Index, ...]


def block_layouts(build: Build, anchors: Anchors) -> list[BlockLayout]:
    """The blocks in registers that the kernel's file assigns. Tiles of data come before indices and rows."""
    found = list(_assigned(build, anchors))
    return sorted(found, key=lambda block: (len(block.shape) < 2, "*" in block.label, block.line))


def _assigned(build: Build, anchors: Anchors) -> Iterator[BlockLayout]:
    blocks, home = Blocks(build, anchors), anchors.home.tree.body
    for (statement, name, is_write), types in types_by_statement(build, anchors).items():
        is_at_home = ast_utils.statement_at(home, statement.lineno) is statement
        if not (is_write and is_at_home and shape_of(types[-1])):
            continue
        block = blocks.made_by(statement, types[-1], in_registers=True)
        if block and block.size <= _MOST_ELEMENTS and (spread := linear_layout(block.layout, block.shape)):
            label, words = f"{name}: {types[-1]}", describe_layout(block) or ""
            bases = spread.registers, spread.lanes, spread.warps
            yield BlockLayout(statement.lineno - 1, label, words, block.shape, *bases)
