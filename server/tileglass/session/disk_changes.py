"""Follows files that change on disk behind the editor's back, as after a `git checkout` or a formatter."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

from tileglass.base.tasks import start
from tileglass.ide.document import Document
from tileglass.project.disk import is_on_disk
from tileglass.project.files import Project
from tileglass.session.analysis import Analysis

_SECONDS_TO_GATHER = 0.1
"""A checkout changes many files, and the editor reports them in bursts."""
_SECONDS_BETWEEN_LOOKS = 2


class DiskChanges:
    """Looks at the disk when the editor reports a change, or now and then if the editor cannot.

    `on_saved` hears of an open document whose text has come to be on disk, with no word of a save.
    `on_outdated` hears of one whose builds depend on another file that has changed, not by unsaved edits.
    """

    def __init__(
        self,
        project: Project,
        analysis: Analysis,
        documents: Mapping[str, Document],
        on_saved: Callable[[Document], None],
        on_outdated: Callable[[Document], None],
    ) -> None:
        self._project = project
        self._analysis = analysis
        self._documents = documents
        self._on_saved = on_saved
        self._on_outdated = on_outdated
        self._gathering: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self.are_reported = True
        """Whether the editor reports changes, so that the project need not be listed again on each save."""

    def reported(self) -> None:
        """Takes note that some files have changed."""
        if self._gathering:
            self._gathering.cancel()
        loop = asyncio.get_running_loop()
        self._gathering = loop.call_later(_SECONDS_TO_GATHER, lambda: self._keep(start(self._look(True))))

    def opened(self) -> None:
        """Takes note that a file was opened. It may have been unknown, or differ from what is on disk."""
        self._keep(start(self._find_outdated()))

    def poll(self) -> None:
        """Starts to look at the files that results depend on, for an editor that watches none."""

        async def look_for_ever() -> None:
            while True:
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                await self._look(listing=False)

        self.are_reported = False
        self._keep(start(look_for_ever()))

    def stop(self) -> None:
        for work in (*self._tasks, self._gathering):
            if work:
                work.cancel()

    def notice_reload(self, document: Document) -> None:
        """Takes an edit for a save if it brings the text into line with a file that has changed on disk."""
        if document.path is None or document.cell_imports is not None:
            return
        if document.text.string != document.saved_text.string and is_on_disk(document.path, document.text):
            self._on_saved(document)

    def _keep(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _look(self, listing: bool) -> None:
        await self._analysis.run(partial(self._project.refresh, listing))
        self._analysis.affected(self._documents.values())
        await self._analysis.indexed()
        for document in list(self._documents.values()):
            self.notice_reload(document)
        await self._find_outdated()

    async def _find_outdated(self) -> None:
        await self._analysis.indexed()
        documents = list(self._documents.values())
        unsaved = [each.path for each in documents if each.text.string != each.saved_text.string]
        for document in documents:
            stale = [b.dependencies for b in document.kernels.values() if not b.placement.is_current]
            for dependencies in stale:
                holds = partial(dependencies.hold_apart_from, self._project, document.path, *unsaved)
                if not await self._analysis.run(holds):
                    self._on_outdated(document)
                    break
