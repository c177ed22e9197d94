import re

import pytest

from tests.support.fixtures import findings, fixed
from tileglass.rules.catalogue import RULES
from tileglass.rules.explanations import explanation


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.code)
def test_the_fix_turns_the_wrong_example_into_the_right_one(rule):
    wrong, right = re.findall(r"```python\n(.*?)```", explanation(rule.code), re.DOTALL)
    assert [finding.code for finding in findings(wrong)] == [rule.code]
    assert fixed(wrong) == right
