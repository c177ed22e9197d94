"""Reads each op that touches global memory into one form, whichever dialect it is of."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Literal

from tileglass.base.immutable import immutable
from tileglass.ir.typed import Operation, Type, Value

Kind = Literal["load", "store", "atomic", "other"]

ATOMICS = dict(enumerate(("and", "or", "xor", "add", "add", "max", "min", "umax", "umin", "xchg"), start=1))
"""The cases of Triton's `RMWOp`."""

_HANDS_ON_POINTERS = ("scf.", "cf.", "tt.call", "tt.return", "tt.ptr_to_int", "tt.print", "ttg.warp_")
_TOUCHES_NO_TENSOR = ("ttng.tensormap_fenceproxy_acquire", "amdg.tdm_prefetch")


@immutable(eq=False)
class Site:
    """A load, a store or an atomic. One of the kind `other` takes a pointer, and may do anything with it."""

    op: Operation
    kind: Kind
    pointer: Value
    """A pointer, a block of pointers, a block pointer or a descriptor."""
    mask: Value | None = None
    filler: Value | None = None
    stored: Value | None = None
    indices: Sequence[Value] = ()
    """A descriptor's coordinates, or the offsets that a buffer op adds to its pointer."""
    update: str = ""
    """What an atomic does: a value of `ATOMICS`, `cas`, `load` or `reduce`."""

    @cached_property
    def result(self) -> Value | None:
        """What it reads into registers. A copy to shared memory has none."""
        results = self.op.results
        return results[0] if results and results[0].type.scalar.bits else None

    @property
    def addressing(self) -> list[Value]:
        """The operands that decide which memory it touches."""
        return [self.pointer, *self.indices, *([self.mask] if self.mask else [])]

    @property
    def may_write(self) -> bool:
        """Whether it may change memory."""
        return self.kind != "load" and self.update != "load"

    @cached_property
    def block(self) -> Type:
        """The type of what it moves: its shape, and its element."""
        if tile := tile_of(self.pointer.type):
            rows = self.indices[0].type.shape if self.indices else ()
            return Type("tensor", (*rows, *tile.shape[len(rows) :]), tile.scalar)
        shape = (self.indices[0] if self.indices else self.pointer).type.shape
        return Type("tensor", shape, self.pointer.type.scalar.element)

    @property
    def checked_axes(self) -> Sequence[int]:
        """The axes on which a block pointer or a descriptor is kept within its tensor's sizes."""
        if is_descriptor(self.pointer.type):
            return range(len(self.block.shape))
        axes: Sequence[int] = self.op.attributes.get("boundaryCheck", ())
        return axes


def is_descriptor(kind: Type) -> bool:
    """Whether a type is that of a tiled tensor descriptor."""
    return kind.name == "tt.tensordesc"


def tile_of(kind: Type) -> Type | None:
    """The block that a block pointer or a descriptor moves; None for any other type."""
    if is_descriptor(kind) and kind.shape:
        return Type("tensor", kind.shape, kind.element)
    if (is_descriptor(kind) or kind.is_pointer) and kind.element and kind.element.shape:
        return kind.element
    return None


def is_address(kind: Type) -> bool:
    """Whether values of a type point into global memory."""
    return kind.scalar.is_pointer or "tensordesc" in kind.name


def width_of(kind: Type) -> int:
    """The bytes that one element takes in memory."""
    return _width_of_scalar(kind.scalar.name)


@cache
def _width_of_scalar(name: str) -> int:
    return max(1, (Type(name).bits or 64) // 8)


def site_of(op: Operation) -> Site | None:
    """The access that an op makes, if it makes one."""
    pointer = next((operand for operand in op.operands if is_address(operand.type)), None)
    if pointer is None or op.name.startswith(_HANDS_ON_POINTERS) or op.name in _TOUCHES_NO_TENSOR:
        return None
    if any(is_address(result.type) for result in op.results):
        return None
    if is_descriptor(pointer.type):
        site = _through_descriptor(op, pointer)
    elif op.name.startswith(("amdg.buffer_", "amdgpu.buffer_")):
        site = _through_buffer(op, pointer)
    else:
        site = _through_pointers(op, pointer)
    return site or Site(op, "other", pointer)


def _through_pointers(op: Operation, pointer: Value) -> Site | None:
    rest = [*op.operands[1:], None, None, None]
    match op.name:
        case "tt.load":
            return Site(op, "load", pointer, mask=rest[0], filler=rest[1])
        case "ttg.async_copy_global_to_local":
            return Site(op, "load", pointer, mask=rest[1])
        case "tt.store":
            return Site(op, "store", pointer, mask=rest[1], stored=rest[0])
        case "tt.atomic_rmw":
            update = ATOMICS[op.attributes["atomic_rmw_op"]]
            return Site(op, "atomic", pointer, mask=rest[1], stored=rest[0], update=update)
        case "tt.atomic_cas":
            return Site(op, "atomic", pointer, filler=rest[0], stored=rest[1], update="cas")
        case "tt.atomic_store":
            return Site(op, "atomic", pointer, mask=rest[1], stored=rest[0], update="xchg")
        case "tt.atomic_load":
            return Site(op, "atomic", pointer, mask=rest[0], update="load")
        case "tt.atomic_poll":
            return Site(op, "atomic", pointer, update="load")
    return None


def _through_descriptor(op: Operation, pointer: Value) -> Site | None:
    rest = [
        operand for operand in op.operands if operand is not pointer and operand.type.name != "ttg.memdesc"
    ]
    mask = rest.pop() if rest and rest[-1].type.name == "i1" else None
    stored = None
    if op.name in ("tt.descriptor_store", "tt.descriptor_reduce", "tt.descriptor_scatter"):
        stored = rest.pop(-1 if op.name.endswith("scatter") else 0)
    tile = tile_of(pointer.type)
    if tile is None or len(rest) != len(tile.shape) or not op.name.startswith(("tt.desc", "ttng.async_tma")):
        return None
    if op.name.endswith(("_load", "_gather", "global_to_local")):
        return Site(op, "load", pointer, mask, indices=rest)
    if op.name.endswith("_reduce"):
        return Site(op, "atomic", pointer, mask, stored=stored, indices=rest, update="reduce")
    return Site(op, "store", pointer, mask, stored=stored, indices=rest)


def _through_buffer(op: Operation, pointer: Value) -> Site | None:
    """AMD's buffer ops have a pointer and then offsets. Their optional operands are told apart by type."""
    offsets, *rest = op.operands[op.operands.index(pointer) + 1 :]
    tensors = [operand for operand in rest if operand.type.shape]
    mask = next((operand for operand in tensors if operand.type.scalar.name == "i1"), None)
    value = next((operand for operand in tensors if operand is not mask), None)
    match op.name.partition(".")[2]:
        case "buffer_load" | "buffer_load_to_local":
            return Site(op, "load", pointer, mask, filler=value, indices=[offsets])
        case "buffer_store":
            return Site(op, "store", pointer, mask, stored=op.operands[0], indices=[offsets])
        case "buffer_atomic_rmw":
            update = ATOMICS[op.attributes["atomic_rmw_op"]]
            return Site(op, "atomic", pointer, mask, stored=value, indices=[offsets], update=update)
    return None
