"""The fixes for code on MLIR's bindings, where the text around them is unusual."""

import pytest

from tests.support.fixtures import fixed

pytestmark = pytest.mark.quick

IN_PARENTHESES = """from mlir.dialects import arith, scf
from mlir.ir import InsertionPoint


def build(a, b):
    x = arith.addi(a, b)
    op = scf.{}
    with InsertionPoint(op.{}):
        x = arith.muli(x, b)
        scf.YieldOp([{}])
    arith.addi(x, x)
"""


def test_what_is_added_to_a_call_or_a_list_goes_outside_the_parentheses_of_its_last_item():
    branch = fixed(IN_PARENTHESES.format("IfOp((a & b))", "then_block", ""))
    assert "scf.IfOp((a & b), [x.type], has_else=True)" in branch
    loop = fixed(IN_PARENTHESES.format("ForOp(a, b, a, [((a)),])", "body", "(a  # (\n        )"))
    assert "[((a)), x,]" in loop and "# (\n        ), x])" in loop
