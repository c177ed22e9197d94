"""Which functions are checked as CuTe DSL's, and what their loops give them."""

import pytest

from tests.support.fixtures import findings

pytestmark = pytest.mark.quick

PLAIN_HELPER = """
import cutlass.cute as cute

def helper(x):
    if cute.arch.lane_idx() == 0:
        x[0] = 1

@cute.kernel
def kernel(x: cute.Tensor):
    helper(x)
"""
OVER_ITEMS = """
import cutlass
import cutlass.cute as cute

@cute.kernel
def kernel(x: cute.Tensor, n: cutlass.Int32):
    for bound in {}(3):
        scale = cutlass.Float32(n)
        if n > 0:
            scale = bound
        x[0] = scale
"""


@pytest.mark.parametrize("form", ["{}", "k = async_compile.cutedsl('k', r'''{}''')\n"])
def test_a_plain_helper_is_checked_in_a_generated_string_too(form):
    assert [finding.code for finding in findings(form.format(PLAIN_HELPER))] == ["run-time-condition"]


def test_only_a_range_is_known_to_give_integers():
    assert [each.code for each in findings(OVER_ITEMS.format("cutlass.range_constexpr"))] == [
        "carried-type-change"
    ]
    assert findings(OVER_ITEMS.format("clamping_ranges")) == []
