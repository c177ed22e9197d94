"""When the garbage collector runs in a server. Each edit leaves a syntax tree behind, with cycles in it."""

from __future__ import annotations

import asyncio
import gc
import itertools

_EDITS_BETWEEN_FULL_COLLECTIONS = 500
_edits = itertools.count(1)


def begin() -> None:
    """Has old objects collected too, once the first diagnostics are out."""
    asyncio.get_running_loop().call_later(0.1, gc.set_threshold, 30_000, 10, 2)


def after_edit() -> None:
    """Collects in full now and then. CPython would let old garbage grow to a quarter of all that is kept."""
    if next(_edits) % _EDITS_BETWEEN_FULL_COLLECTIONS == 0:
        asyncio.get_running_loop().call_soon(gc.collect)
