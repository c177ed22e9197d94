"""An editor's session: its open documents, and when they are built.

Each kernel has at most one build in hand. A save that changes what it would compile ends that
build and starts another; a save that does not, leaves it. Nothing here makes a request wait.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import Coroutine
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tileglass.builds.builder import Builder, Order
from tileglass.builds.worker_process import Unavailable
from tileglass.core import Build, Depth, Status, UserError
from tileglass.dsls.dsl import Compiler, Traced
from tileglass.ir.layouts import LAYOUT_STAGE
from tileglass.source.module import Module
from tileglass.source.notebooks import imports_of
from tileglass.source.project import Project, project_root
from tileglass.source.text import Text
from tileglass.workspace import trust
from tileglass.workspace.checker import Checker
from tileglass.workspace.document import Document, KernelBuilds, Slot, Version
from tileglass.workspace.orders import Context, context_for, folder_of
from tileglass.workspace.planning import make_plan
from tileglass.workspace.previews import PREVIEW_STAGES
from tileglass.workspace.settings import Settings, project_settings
from tileglass.workspace.status import status_line

Result = TypeVar("Result")
_log = logging.getLogger(__name__)


class Editor(Protocol):
    def findings_changed(self, document: Document) -> None: ...

    def builds_changed(self, document: Document) -> None: ...

    def working(self, what: str) -> AbstractContextManager[None]:
        """Surrounds work that may take long enough to show progress for."""

    def warn(self, message: str) -> None: ...

    async def ask_trust(self, folder: Path) -> bool | None:
        """None if the user gives no answer."""

    async def settings(self, folder: Path | None) -> Settings: ...


class Session:
    def __init__(self, editor: Editor) -> None:
        self.documents: dict[str, Document] = {}
        self.folders: list[Path] = []
        self.builder = Builder()
        self.project = Project(self._opened)
        self._editor = editor
        self._questions: dict[Path, asyncio.Task[bool | None]] = {}
        self._planning: dict[Document, asyncio.Task[None]] = {}
        self._warned: set[str] = set()

    def open(self, uri: str, path: Path | None, text: Text) -> None:
        self.close(uri)
        self.documents[uri] = document = Document(uri, path.resolve() if path else None, self.project)
        self.change(document, text)

    def change(self, document: Document, text: Text) -> None:
        cells = self._cells_beside(document)
        document.text = text
        for each in cells or [document]:
            imports = (
                "".join(imports_of(cell.text.string) for cell in cells if cell is not each) if cells else None
            )
            if each is document or imports != each.cell_imports:
                each.cell_imports = imports
                each.update(each.text)
                if each.version and each.checker is None:
                    self.build(each)
                else:
                    self._editor.findings_changed(each)
        for each in self._dependents(document):
            self._editor.builds_changed(each)

    def _cells_beside(self, document: Document) -> list[Document]:
        """The cells of a notebook have one URI but for the fragment."""
        notebook, is_cell, _ = document.uri.partition("#")
        return [d for uri, d in self.documents.items() if is_cell and uri.startswith(f"{notebook}#")]

    def _dependents(self, changed: Document) -> list[Document]:
        """Itself, and the documents whose kernels use it."""
        return [
            document
            for document in self.documents.values()
            if document is changed
            or any(
                changed.path == source.path for b in document.kernels.values() for source in b.plan.sources
            )
        ]

    def save(self, saved: Document) -> None:
        rebuilt = self._dependents(saved)
        for document in self.documents.values():
            if document in rebuilt:
                self.build(document)
            elif document.version and document.checker:
                # Its findings may rest on a helper in the saved file.
                before = document.findings()
                document.configure(document.checker)
                if document.findings() != before:
                    self._editor.findings_changed(document)

    def ask_again(self, document: Document) -> None:
        """For a user who has changed their mind about a folder."""
        if folder := self.folder(document):
            self._questions[folder] = _start(self._ask(folder))
            self._questions[folder].add_done_callback(lambda _: self.rebuild_all())

    def close(self, uri: str) -> None:
        if document := self.documents.pop(uri, None):
            if task := self._planning.pop(document, None):
                task.cancel()
            self._drop_builds(document)

    def rebuild_all(self) -> None:
        self._warned.clear()
        for document in self.documents.values():
            self.build(document)

    async def shut_down(self) -> None:
        for uri in list(self.documents):
            self.close(uri)
        await self.builder.close()

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._editor.warn(message)

    def build(self, document: Document) -> None:
        if document.version and document.parses:
            if task := self._planning.get(document):
                task.cancel()
            self._planning[document] = _start(self._plan_all(document, document.version))

    def folder(self, document: Document) -> Path | None:
        if document.path is None:
            return None
        around = [folder for folder in self.folders if document.path.is_relative_to(folder)]
        return max(around, key=lambda folder: len(folder.parts)) if around else folder_of(document.path)

    async def settings(self, document: Document) -> Settings:
        """Those that are safe to read without trust; builds go by `context_for`."""
        given = await self._editor.settings(self.folder(document))
        return given.over(project_settings(self._root(document), self.warn))

    def _root(self, document: Document) -> Path | None:
        return (project_root(document.path) if document.path else None) or self.folder(document)

    def _opened(self, path: Path) -> Module | None:
        versions = (d.version for d in self.documents.values() if d.path == path and d.version)
        return next((version.module for version in versions), None)

    def _drop_builds(self, document: Document, keep: frozenset[str] = frozenset()) -> None:
        for key in document.kernels.keys() - keep:
            document.kernels.pop(key).cancel()

    async def _plan_all(self, document: Document, version: Version) -> None:
        document.configure(Checker(self.project, await self.settings(document), self._root(document)))
        self._editor.findings_changed(document)
        if any(traced.dsl.compiler is None for traced in version.traced):
            # The model is all that these kernels have, so it should be ready for the first hover.
            with contextlib.suppress(Unavailable):
                self.builder.model_worker()
        kernels = [(traced, traced.dsl.compiler) for traced in version.entries if traced.dsl.compiler]
        context = await self._consent(document) if kernels else None
        document.context, document.is_untrusted = context, bool(kernels) and context is None
        self._drop_builds(document, frozenset(traced.function.key for traced, _ in kernels if context))
        for traced, compiler in kernels if context else []:
            assert context
            self._plan(document, version, traced, compiler, context)
            await asyncio.sleep(0)
        self._editor.findings_changed(document)
        self._editor.builds_changed(document)

    async def _consent(self, document: Document) -> Context | None:
        folder = self.folder(document)
        settings = await self._editor.settings(folder)
        try:
            # What is not a file has no saves to rebuild on, and no folder to trust.
            trusted = settings.trusted if document.path else False
            if trusted is None and document.path and folder:
                trusted = trust.is_trusted(document.path)
                if trusted is None:
                    document.is_untrusted = True
                    self._editor.builds_changed(document)
                    if folder not in self._questions:
                        self._questions[folder] = _start(self._ask(folder))
                    trusted = await asyncio.shield(self._questions[folder])
            return context_for(document.path, folder, settings, self.warn) if trusted else None
        except UserError as error:
            self.warn(str(error))
            return None

    async def _ask(self, folder: Path) -> bool | None:
        if (answer := await self._editor.ask_trust(folder)) is not None:
            try:
                trust.remember(folder, answer)
            except UserError as error:
                self.warn(str(error))
        return answer

    def _plan(
        self, document: Document, version: Version, traced: Traced, compiler: Compiler, context: Context
    ) -> None:
        key = traced.function.key
        old = document.kernels.get(key)
        is_same = old is not None and old.advance(version) and old.sources_are_current(self.project)
        plan = (
            old.plan
            if old and is_same
            else make_plan(compiler, traced.function, self.project, version.mentions)
        )
        order = context.order(compiler, Depth.GPU, (*PREVIEW_STAGES, LAYOUT_STAGE))
        specializations = [s for t in context.settings.build_targets for s in plan.specializations(t, False)]
        identity = order, plan.slice.modules, plan.obstacle, repr(specializations)
        if old and old.identity == identity and not any(_is_transient(slot) for slot in old.slots):
            document.kernels[key] = replace(old, plan=plan, version=version)
            return
        if old:
            old.cancel()
            builds = old.succeeded_by(plan, version, identity, specializations)
        else:
            builds = KernelBuilds(key, plan, version, identity, list(map(Slot, specializations)))
        document.kernels[key] = builds
        builds.task = _start(self._run(document, builds, order))

    async def _run(self, document: Document, builds: KernelBuilds, order: Order) -> None:
        name = builds.kernel.name

        async def run(slot: Slot) -> None:
            def on_progress(early: Build | None) -> None:
                slot.has_started, slot.build = True, early
                self._editor.builds_changed(document)

            with self._editor.working(f"{name} for {slot.specialization.target}"):
                slot.build = await self.builder.build(builds.plan, slot.specialization, order, on_progress)
            slot.is_done = True
            _log.info("%s: %s (%s)", name, status_line(slot.build), slot.build.reason or order.python)
            if slot.build.status is Status.UNAVAILABLE:
                self.warn(f"Kernels cannot be built: {slot.build.reason}")
            self._editor.findings_changed(document)
            self._editor.builds_changed(document)

        await asyncio.gather(*map(run, builds.slots))


def _is_transient(slot: Slot) -> bool:
    """Whether the same build might end otherwise next time."""
    return slot.build is not None and slot.build.status in (
        Status.CRASHED,
        Status.TIMEOUT,
        Status.UNAVAILABLE,
    )


def _start(work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
    def log_failure(task: asyncio.Task[Result]) -> None:
        if not task.cancelled() and task.exception():
            _log.error("a background task failed", exc_info=task.exception())

    task = asyncio.create_task(work)
    task.add_done_callback(log_failure)
    return task
