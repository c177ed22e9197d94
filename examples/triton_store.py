"""Triton 3.3 aborts on this and newer ones refuse it. After the quick fix, hover on the `if`."""

import triton
import triton.language as tl


@triton.jit
def pick(out, cond):
    values = (100, 101)
    if cond > 0.0:
        values[1] = values[1] + 42
    else:
        values[1] = values[1] + 43
    tl.store(out, values[1])
