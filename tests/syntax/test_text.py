from random import Random

import pytest

from tileglass.base.spans import Edit, Span
from tileglass.syntax.text import Text

pytestmark = pytest.mark.quick


def test_an_edit_gives_the_lines_of_a_text_that_is_split_afresh():
    random, text = Random(0), Text("")
    for _ in range(3000):
        # An editor may name a place past the end of a line, or of the text.
        start, end = sorted((random.randint(1, len(text.lines) + 1), random.randint(0, 3)) for _ in range(2))
        typed = "".join(random.choices(("a", "\r", "\n", "\f"), k=random.randint(0, 6)))
        edit = Edit(Span(*start, *end), typed)
        expected, text = Text(text.edited([edit])), text.after_edit(edit)
        assert [text.whole_lines(line, line) for line in range(1, text.line_count + 1)] == expected.lines
