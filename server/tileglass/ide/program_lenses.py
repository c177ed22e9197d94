"""The lenses that run a document's tests and its `__main__` block on the pretend GPU."""

from __future__ import annotations

from collections.abc import Iterator

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.ide.document import Document


@immutable
class ProgramLens:
    """A lens that starts or stops a run, or that `is_switch` for running it on each save."""

    span: Span
    test: str
    title: str
    is_switch: bool = False


def program_lenses(document: Document) -> Iterator[ProgramLens]:
    """The lenses above the tests and the `__main__` block of a document."""
    if document.runnables is None:
        return
    for runnable in document.runnables.found:
        if span := document.follow(document.runnables.module, runnable.span):
            is_running = document.running_test == runnable.test
            title = "Running on a pretend GPU… (stop)" if is_running else "Run on a pretend GPU"
            yield ProgramLens(span, runnable.test, title)
            if (is_on := document.runs_on_save.get(runnable.test)) is not None:
                yield ProgramLens(span, runnable.test, f"on each save: {'on' if is_on else 'off'}", True)


def test_at(document: Document, line: int) -> str:
    """The name of the test at a line. Elsewhere it is empty, which stands for the file itself."""
    found = document.runnables.found if document.runnables else ()
    return next((each.test for each in found if each.span.line <= line <= each.last_line), "")
