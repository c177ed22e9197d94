"""The labelled kernels in `tests/cases/`."""

import re

from tests.support.environments import ROOT


def cases(dsl="*"):
    """Each kernel's source, by DSL and name."""
    return {
        f"{path.stem}/{name}": source
        for path in sorted((ROOT / "tests/cases").glob(f"{dsl}.md"))
        for name, source in re.findall(r"## (\w+)\n\n```python\n(.*?)```", path.read_text(), re.DOTALL)
    }


def expected(source):
    marks = (re.search(r"# finds: (.*)", line) for line in source.split("\n"))
    return [(line, code) for line, mark in enumerate(marks, 1) if mark for code in mark[1].split(", ")]
