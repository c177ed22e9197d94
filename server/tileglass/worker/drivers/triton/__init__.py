"""Compiles a sliced Triton kernel for a named GPU, with no GPU, driver or torch."""

import re

import triton

# Before the imports, which would fail on an older one with no word of why.
if tuple(map(int, re.findall(r"\d+", triton.__version__)[:2])) < (3, 3):
    raise RuntimeError(f"Triton {triton.__version__} is too old; tileglass needs 3.3 or newer")

from .compile import run, warm_up

__all__ = ["run", "warm_up"]
