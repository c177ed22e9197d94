"""Recognizes the ops of Triton's GPU IR that touch global memory, whatever the vendor and the release."""

from __future__ import annotations

from tileglass.base.immutable import immutable
from tileglass.ir.costs.facts import AccessKind
from tileglass.ir.typed import Operation, Type, Value

_BY_THREADS: dict[str, AccessKind] = {
    "load": "load",
    "buffer_load": "load",
    "buffer_load_to_local": "load",
    "async_copy_global_to_local": "load",
    "store": "store",
    "buffer_store": "store",
    "atomic_rmw": "atomic",
    "atomic_cas": "atomic",
    "buffer_atomic_rmw": "atomic",
    "buffer_atomic_cas": "atomic",
}
_BY_ENGINE: dict[str, tuple[AccessKind, str]] = {
    "async_tma_copy_global_to_local": ("load", "TMA"),
    "async_tma_gather": ("load", "TMA"),
    "async_tma_copy_local_to_global": ("store", "TMA"),
    "async_tma_scatter": ("store", "TMA"),
    "async_tma_reduce": ("atomic", "TMA"),
    "async_tdm_copy_global_to_local": ("load", "TDM"),
    "async_tdm_copy_local_to_global": ("store", "TDM"),
}


@immutable
class Addressing:
    """Where each thread's elements are: at `pointer`, plus `offsets` elements for AMD's buffer ops."""

    pointer: Value
    offsets: Value | None
    mask: Value | None

    @property
    def block(self) -> Type:
        """The type that has the shape and the layout of the access."""
        return (self.offsets or self.pointer).type

    @property
    def spelt(self) -> str:
        """The type of what is moved, such as `f16[64, 32]`."""
        shape = self.block.shape
        return f"{self.pointer.type.scalar.element}{list(shape) if shape else ''}"

    @property
    def element_bytes(self) -> int:
        return pointee_bytes(self.pointer.type)


@immutable
class MemoryOp:
    """An op on global memory. Either the threads address it, or an `engine` copies a whole block."""

    op: Operation
    kind: AccessKind
    addressing: Addressing | None
    engine: str | None

    @property
    def buffer(self) -> Value | None:
        """The shared memory that it copies to or from, if it does so directly."""
        # The smaller one is a barrier.
        return max(filter(is_buffer, self.op.operands), key=lambda value: value.type.size, default=None)


def memory_op(op: Operation) -> MemoryOp | None:
    """What an op does to global memory; None if it does nothing to it."""
    name = op.name.partition(".")[2]
    if name in _BY_ENGINE:
        kind, engine = _BY_ENGINE[name]
        return MemoryOp(op, kind, None, engine)
    first = next((n for n, value in enumerate(op.operands) if value.type.scalar.is_pointer), None)
    if name not in _BY_THREADS or first is None:
        return None
    pointer, *rest = op.operands[first:]
    offsets = rest.pop(0) if name.startswith("buffer_") else None
    mask = next((value for value in rest if value.type.scalar.name == "i1"), None)
    return MemoryOp(op, _BY_THREADS[name], Addressing(pointer, offsets, mask), None)


def is_buffer(value: Value) -> bool:
    """Whether a value is a buffer in shared or tensor memory."""
    return value.type.name.endswith(".memdesc")


def pointee_bytes(pointers: Type) -> int:
    """The size of what a pointer, or each of a block of pointers, points to."""
    pointee = pointers.scalar.element
    return max(((pointee and pointee.bits) or 8) // 8, 1)
