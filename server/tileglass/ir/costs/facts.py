"""The facts that a build gives about what its lines cost. They are counts, and never times."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import Literal

from tileglass.base.immutable import immutable
from tileglass.ir.listings.listing import Places

AccessKind = Literal["load", "store", "atomic"]
MatrixInstruction = Literal["tcgen05", "wgmma", "mma", "mfma", "wmma", "fma"]


@immutable
class Reason:
    """Why an access is narrow, in the author's terms."""

    text: str
    arguments: tuple[str, ...] = ()
    """The parameters that it blames."""
    is_curable: bool = True
    """False if nothing in the kernel or its launch is likely to change it, as for a gather."""


@immutable
class Pipelining:
    """Whether a load in a loop is issued ahead of the iteration that uses it."""

    by: str | None
    """What does it, such as `cp.async`; None if it is not pipelined."""
    buffers: int | None = None
    why_not: str | None = None
    is_too_narrow: bool = False
    """Whether its width is all that keeps it from being pipelined."""


@immutable
class Access:
    """A load, a store or an atomic on global memory. Whatever is None could not be told."""

    places: Places
    kind: AccessKind
    bytes: int | None
    """What one thread moves with one instruction, the least if its instructions differ."""
    most_bytes: int | None = None
    """What it could move, given how much of the block one thread holds."""
    why_narrow: Reason | None = None
    is_coalesced: bool | None = None
    used_share: float | None = None
    """The most that a warp uses of the memory that it touches."""
    is_in_loop: bool = False
    pipelining: Pipelining | None = None
    block: str = ""
    """The type of what it moves, such as `f16[64, 32]`, which tells the accesses of one line apart."""
    engine: str | None = None
    """The unit that copies the whole block, such as `TMA`, if the threads do not."""

    @property
    def is_narrow(self) -> bool:
        return self.bytes is not None and self.most_bytes is not None and self.bytes < self.most_bytes


@immutable
class Product:
    """A matrix product, and the instruction that it became."""

    places: Places
    instruction: MatrixInstruction
    mnemonic: str | None
    precision: str | None
    """The type in which the instruction takes its inputs, such as `tf32`."""
    why_not_better: str | None = None
    """Why it did not get the GPU's best matrix instruction."""


@immutable
class Conversion:
    """A move of a block from one layout to another, which the compiler added or the kernel asked for."""

    places: Places
    through: Literal["shared memory", "shuffles", "registers"]
    shared_bytes: int
    is_in_loop: bool


@immutable
class SharedPart:
    """Shared memory that one op takes. Padding has no `places`.

    Buffers that are not alive together overlap. Each byte is owned by the largest buffer that covers it,
    so the `owned` bytes of all parts add up to the kernel's total.
    """

    places: Places
    purpose: str
    offset: int
    size: int
    owned: int


@immutable
class Spills:
    """The instructions at one place that move registers to or from the stack, in bytes for one thread."""

    places: Places
    stored: int
    loaded: int
    loop: Places | None
    """The place of the innermost loop that they are in, which is empty if that cannot be told."""


@immutable
class Loop:
    """A loop, with the instructions of its compiled body by kind. Those of inner loops are not counted."""

    places: Places
    instructions: Mapping[str, int] = field(default_factory=dict, hash=False)
    iterations: int = 1
    """How many iterations of the source the compiled body does, which is more than one if it is unrolled."""
    loads: tuple[Access, ...] = ()

    @property
    def is_pipelined(self) -> bool:
        return any(load.pipelining and load.pipelining.by for load in self.loads)


Fact = Access | Product | Conversion | SharedPart | Spills | Loop


@immutable
class Costs:
    """All the facts of one build. `assembly` names the language whose instructions are counted."""

    assembly: str
    facts: tuple[Fact, ...] = ()
