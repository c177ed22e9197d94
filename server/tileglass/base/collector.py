"""How often Python's garbage collector runs in a command and in the processes that it starts."""

from __future__ import annotations

import gc


def collect_only_new_objects() -> None:
    """Has the collector go over objects once, while they are in the processor's cache, and seldom again.

    Imports and syntax trees are many small objects that stay, on which it would else spend half the time.
    """
    gc.set_threshold(10_000, 500)
