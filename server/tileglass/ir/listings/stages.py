"""The kinds of stage that IR can be shown at. Each compiler names its own."""

from __future__ import annotations

from collections.abc import Callable

from tileglass.base.immutable import immutable
from tileglass.ir.listings.assembly import read_assembly, read_llvm, read_sass
from tileglass.ir.listings.listing import Listing
from tileglass.ir.listings.mlir_text import read_mlir


@immutable
class IrStage:
    """How to read and show one stage. `vendor` is None for a stage that every target has."""

    read: Callable[[str], Listing]
    syntax: str
    comment: str
    vendor: str | None = None
    is_preview: bool = False
    """Whether hovers show it: a region as the front end made it, and what it became."""
    is_kept: bool = False
    """Whether every full build keeps it."""


FRONT_END = IrStage(read_mlir, "mlir", "//", is_preview=True, is_kept=True)
"""A stage of MLIR that needs no GPU to be chosen."""
ON_GPU = IrStage(read_mlir, "mlir", "//", is_kept=True)
"""A stage of MLIR in which values have layouts."""
LLVM = IrStage(read_llvm, "llvm", ";")
ASSEMBLY = {
    "ptx": IrStage(read_assembly, "ptx", "//", "NVIDIA"),
    "sass": IrStage(read_sass, "sass", "//", "NVIDIA"),
    "amdgcn": IrStage(read_assembly, "amdgcn", ";", "AMD"),
}
