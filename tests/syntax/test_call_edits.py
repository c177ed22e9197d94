import ast

import pytest

from tileglass.syntax.editing.call_edits import with_argument, without_argument
from tileglass.syntax.text import Text

pytestmark = pytest.mark.quick


def call_in(source):
    return Text(source), ast.parse(source).body[0].value


@pytest.mark.parametrize(
    ("source", "position", "expected"),
    [
        ("f()", None, "f(new)"),
        ("f(a, (b & c))", None, "f(a, (b & c), new)"),
        ("f(a, ((b)),)", None, "f(a, ((b)), new,)"),
        ("f(a, k=(b))", None, "f(a, k=(b), new)"),
        ("(f)((a), ((b)))", 0, "(f)(new, (a), ((b)))"),
        ("f((a), ((b)))", 1, "f((a), new, ((b)))"),
        ("f((a  # one, )\n   ))", None, "f((a  # one, )\n   ), new)"),
        ("f(\n    (a),\n)", None, "f(\n    (a),\n    new,\n)"),
        ("[a, (b)]", None, "[a, (b), new]"),
        ("f('é', ('#)'))", None, "f('é', ('#)'), new)"),
    ],
)
def test_an_argument_is_added_outside_its_neighbours_parentheses(source, position, expected):
    text, call = call_in(source)
    assert text.edited([with_argument(text, call, position, "new")]) == expected


@pytest.mark.parametrize(
    ("source", "position", "expected"),
    [
        ("f((a), (b))", 0, "f((b))"),
        ("f((a), (b))", 1, "f((a))"),
        ("f(a, ((b)), (c, d))", 1, "f(a, (c, d))"),
        ("f((a))", 0, "f()"),
    ],
)
def test_an_argument_is_removed_with_its_parentheses(source, position, expected):
    text, call = call_in(source)
    assert text.edited([without_argument(text, call, call.args[position])]) == expected
