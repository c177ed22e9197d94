"""The names of MLIR's Python bindings, under whichever package ships them."""

from __future__ import annotations

import re


def dialect_member(name: str | None) -> str | None:
    """The dialect and op in a qualified name, as in `scf.IfOp` for `cutlass._mlir.dialects.scf.IfOp`."""
    found = re.search(r"mlir\w*\.dialects\.(.+)", name or "")
    return found[1] if found else None
