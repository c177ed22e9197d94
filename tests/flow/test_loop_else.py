"""A `break` skips a loop's `else`, so what that binds is not all that a name may hold."""

import pytest

from tests.support.fixtures import findings

pytestmark = pytest.mark.quick

KERNEL = """
import cutlass
import cutlass.cute as cute


@cute.kernel
def kernel(out: cute.Tensor, n: cutlass.Int32):
    for i in cutlass.range_constexpr(4):
        if cutlass.const_expr(i == 2):
            x = cutlass.Float32(0)
            break
    else:
        x = cutlass.Int32(0)
    if n > 0:
        x = cutlass.Float32(1)
    out[0] = x
"""


def test_the_type_that_an_else_gives_counts_only_if_no_break_skips_it():
    assert findings(KERNEL) == []
    assert [found.code for found in findings(KERNEL.replace("break", "pass"))] == ["carried-type-change"]
