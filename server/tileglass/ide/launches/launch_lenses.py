"""The lens above a kernel that leads to its launches."""

from __future__ import annotations

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.base.wording import counted
from tileglass.ide.document import Document
from tileglass.syntax.module import Module


@immutable
class LaunchLens:
    """One kernel's lens. Each of `places` has its module, or None for the document itself.

    It stands on the first decorator, so that running the lens of the `def` line still opens the IR.
    """

    span: Span
    places: list[tuple[Module | None, Span]]

    @property
    def title(self) -> str:
        return counted(len(self.places), "launch site")


def launch_lenses(document: Document) -> list[LaunchLens]:
    """A lens for each kernel that the project launches, in the document's lines as they are now."""
    if (snapshot := document.snapshot) is None:
        return []
    found = []
    for kernel in snapshot.entries:
        editing = kernel.dsl.editing
        line = document.follow(snapshot.module, snapshot.module.text.line_span(kernel.function.first_line))
        if editing is None or line is None:
            continue
        places: list[tuple[Module | None, Span]] = []
        for module, span in editing.launch_places(kernel.function, snapshot.checker.project):
            if module is not snapshot.module:
                places.append((module, span))
            elif moved := document.follow(module, span):
                places.append((None, moved))
        if places:
            found.append(LaunchLens(line, places))
    return found
