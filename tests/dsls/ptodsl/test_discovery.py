"""Which undecorated functions are checked as PTODSL's."""

import pytest

from tests.support.fixtures import findings

pytestmark = pytest.mark.quick

HELPER = """from ptodsl import pto

def helper(n):
    {}
    if pto.get_block_idx() > 0:
        pass
"""


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("with pto.if_(n) as br, br.then_: pass", 1),
        ("with pto.while_(lambda s: s.k < n, k=0): pass", 1),
        ("from ptodsl.pto import for_ as loop; made = loop(0, n, step=1)", 1),
        ("pass  # pto.if_(n) would do", 0),
        ("print('pto.for_(0, n)')", 0),
        ("builder.if_(n)", 0),
    ],
)
def test_a_helper_counts_only_if_it_calls_a_form(line, count):
    assert len(findings(HELPER.format(line))) == count


@pytest.mark.parametrize(
    "wrapped",
    [lambda text: text + "kernel = pto.jit()(helper)\n", lambda text: text.replace("def ", "@ours\ndef ")],
    ids=["passed on", "decorated"],
)
def test_a_helper_that_something_else_wraps_may_be_rewritten(wrapped):
    assert findings(wrapped(HELPER.format("with pto.if_(n) as br, br.then_: pass"))) == []


def test_pto_may_come_from_a_star_import():
    source = "from ptodsl.pto import jit, i32\n{}\n@jit()\ndef kernel(n: i32):\n    if n > 0:\n        pass\n"
    assert [finding.code for finding in findings(source.format(""))] == ["pto-not-imported"]
    assert findings(source.format("from ptodsl import *")) == []
