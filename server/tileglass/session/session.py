"""An editor's session: its open documents, and when each is analysed and built."""

from __future__ import annotations

import asyncio
import contextlib
import time
from functools import partial
from pathlib import Path

from tileglass.base.findings import Finding
from tileglass.base.tasks import start
from tileglass.builds.builder import Builder
from tileglass.builds.processes.import_paths import sites_of
from tileglass.builds.processes.worker_process import Unavailable
from tileglass.check.checker import Checker
from tileglass.check.files import is_ir_file
from tileglass.check.ir_files import verify
from tileglass.check.snapshot import Snapshot
from tileglass.config.context import Context, folder_of
from tileglass.config.settings import Settings, project_settings
from tileglass.dsls.dsl import DslFunction
from tileglass.dsls.registry import new_project
from tileglass.ide.document import Document
from tileglass.ide.programs import Runnables, find_runnables, may_have_runnables
from tileglass.project.disk import Disk
from tileglass.project.roots import project_root
from tileglass.session.analysis import Analysis
from tileglass.session.consent import Consent
from tileglass.session.disk_changes import DiskChanges
from tileglass.session.editor import Editor
from tileglass.session.runs import Runs
from tileglass.session.scheduling import Scheduler
from tileglass.syntax.limits import Unparsable
from tileglass.syntax.notebooks import imports_of
from tileglass.syntax.text import Text

_RUN = "run"
"""Stands for the last run among the sources of a document's findings from others."""
_SECONDS_TO_SETTLE = 0.1
"""The pause in typing after which a file of IR is verified, since that takes a process."""


class Session:
    """All that the server holds for one editor. Its methods return at once, and start the work."""

    def __init__(self, editor: Editor) -> None:
        self.documents: dict[str, Document] = {}
        self.folders: list[Path] = []
        self.builder = Builder(self.warn)
        self.project = new_project().with_haste(True)
        self.analysis = Analysis(self.project.index, self._checker, self._after_reading, self._after_indexing)
        self.scheduler = Scheduler(self.builder, self.analysis, editor, self._tell_result, self.warn)
        self.disk = DiskChanges(self.project, self.analysis, self.documents, self.save, self.build)
        self._editor = editor
        self._consent = Consent(editor, self.warn)
        self.runs = Runs(editor, self._consent_to_run, self._show_run_findings, self._rebuild_all)
        self._planning: dict[Document, asyncio.Task[None]] = {}
        self._due: set[Document] = set()
        """The documents to build as soon as they parse."""
        self._told: dict[Document, tuple[list[Finding], object]] = {}
        self._warned: set[str] = set()

    def open(self, uri: str, path: Path | None, text: Text) -> None:
        self.close(uri)
        self.documents[uri] = document = Document(uri, path.resolve() if path else None, text)
        self._refresh_around(document)
        self._read(document, text)
        self.build(document)
        self.disk.opened()
        start(self._find_runnables(document))
        if document.path in self.runs.findings:
            document.from_others[_RUN] = self.runs.findings[document.path]

    def change(self, document: Document, text: Text) -> None:
        self.runs.forget(document.path)
        self._read(document, text)

    def _read(self, document: Document, text: Text) -> None:
        document.text, document.from_others = text, {}
        self.look_at(document)
        cells = self._cells_beside(document)
        for cell in cells:
            imports = "".join(imports_of(other.text.string) for other in cells if other is not cell)
            if imports != cell.cell_imports:
                cell.cell_imports = imports
                self.analysis.edited(cell)
        self.analysis.edited(document)
        self.analysis.affected(self.documents.values())

    def save(self, saved: Document) -> None:
        saved.saved_text = saved.text
        saved.show_syntax_error()
        self.look_at(saved)
        self._refresh_around(saved)
        self.analysis.affected([saved], configure=True)
        self.analysis.affected(self.documents.values())
        for document in self.documents.values():
            # What a run found may have been mended in any file. An open file's own builds say if it has not.
            document.from_others.pop(_RUN, None)
            if document is saved or self._uses(document, saved):
                self.build(document)
        start(self._find_runnables(saved))
        self.runs.saved(saved, self.documents)

    def close(self, uri: str) -> None:
        if (document := self.documents.pop(uri, None)) is None:
            return
        document.is_closed = True
        self.runs.stop(only_of=document)
        if task := self._planning.pop(document, None):
            task.cancel()
        self._due.discard(document)
        self._told.pop(document, None)
        self.analysis.forget(document)
        self.scheduler.drop(document)
        self._share_findings(document)
        if document.path and document.cell_imports is None:
            self.analysis.run(partial(self.project.set_open, document.path, None))
            self.disk.reported()

    def look_at(self, document: Document) -> None:
        """Takes note that a document is in view, which puts its builds first."""
        document.last_seen = time.monotonic()

    async def document(self, uri: str) -> Document | None:
        """An open document, once the edits so far have been analysed."""
        await self.analysis.settled()
        return self.documents.get(uri)

    async def context(self, document: Document) -> Context | None:
        """How a document may be built at this moment; None without consent. It asks no question."""
        return await self._consent.context(document, self.folder(document), may_ask=False)

    async def planned(self, document: Document) -> None:
        """Waits until a document's kernels have their plans, which those of one just opened do not."""
        while (planning := self._planning.get(document)) and not planning.done():
            await asyncio.wait([planning])

    def ask_again(self, document: Document) -> None:
        """Asks about a document's folder, for a user who has changed their mind."""
        if folder := self.folder(document):
            self._consent.ask(folder).add_done_callback(lambda _: self.reconfigure())

    def reconfigure(self) -> None:
        """Takes in a change to the settings, the folders or trust. No build goes on under the old ones."""
        self._warned.clear()
        self.scheduler.interrupt()
        self.analysis.run(self.project.refresh)
        self.analysis.affected(self.documents.values(), configure=True)
        for document in self.documents.values():
            self.build(document)

    async def shut_down(self) -> None:
        for uri in list(self.documents):
            self.close(uri)
        self.disk.stop()
        await self.runs.close()
        await self.builder.close()

    def warn(self, message: str) -> None:
        """Shows a message, once until the settings change."""
        if message not in self._warned:
            self._warned.add(message)
            self._editor.warn(message)

    def build(self, document: Document) -> None:
        """Plans and builds a document's kernels, or verifies its IR."""
        if document.is_closed:
            return
        if task := self._planning.get(document):
            task.cancel()
        self._due.discard(document)
        work = self._verify(document) if is_ir_file(document.path) else self._plan_all(document)
        self._planning[document] = start(work)

    def folder(self, document: Document) -> Path | None:
        """The folder whose settings and trust apply to a document."""
        if document.path is None:
            return None
        around = [folder for folder in self.folders if document.path.is_relative_to(folder)]
        return max(around, key=lambda folder: len(folder.parts)) if around else folder_of(document.path)

    async def settings(self, document: Document) -> Settings:
        """A document's settings, as far as they are safe to read without trust. Builds go by `context`."""
        given = await self._editor.settings(self.folder(document))
        return given.over(project_settings(self._root(document), self.warn))

    async def _consent_to_run(self, document: Document) -> Context | None:
        return await self._consent.context(document, self.folder(document), may_ask=True)

    async def _find_runnables(self, document: Document) -> None:
        """Finds the tests and the `__main__` block of a file on disk, once it has its diagnostics."""
        text, path = document.text, document.path
        if path is None or document.cell_imports is not None or not may_have_runnables(text.string):
            document.runnables = None
            return
        await self.analysis.indexed()
        if (checker := document.checker) is None:
            return

        def find() -> Runnables:
            python = checker.python("torch")
            project = self.project.with_sites(sites_of(python) if python else [])
            return find_runnables(project.parse(text, path), project)

        with contextlib.suppress(Unparsable):
            before, document.runnables = document.runnables, await self.analysis.run(find)
            if not document.is_closed and (document.runnables.found or (before and before.found)):
                self._editor.builds_changed(document)

    def _show_run_findings(self, path: Path) -> None:
        """Shows what a run found in a file. In one that is open, its own builds come first."""
        found = self.runs.findings.get(path, [])
        if document := next((each for each in self.documents.values() if each.path == path), None):
            document.from_others[_RUN] = found
            self._tell(document, is_edited=False)
        elif text := Disk().text(path):
            self._editor.findings_changed(Document(path.as_uri(), path, text), found)

    def _rebuild_all(self) -> None:
        """Takes in new recordings. The builds that they do not bear on are kept."""
        self.analysis.run(partial(self.project.refresh, listing=False))
        self.analysis.affected(self.documents.values())
        for document in self.documents.values():
            if document.kernels or document.snapshot:
                self.build(document)

    def _refresh_around(self, document: Document) -> None:
        """Looks at the disk again. A project in which the editor watches the files need not be listed."""
        is_watched = self.disk.are_reported and self.folder(document) in self.folders
        self.analysis.run(partial(self.project.refresh, listing=not is_watched))

    def _root(self, document: Document) -> Path | None:
        return (project_root(document.path) if document.path else None) or self.folder(document)

    async def _checker(self, document: Document) -> Checker:
        return Checker(self.project, await self.settings(document), self._root(document))

    def _cells_beside(self, document: Document) -> list[Document]:
        """The open cells of a document's notebook, which have one URI but for the fragment."""
        notebook, is_cell, _ = document.uri.partition("#")
        return [d for uri, d in self.documents.items() if is_cell and uri.startswith(f"{notebook}#")]

    def _uses(self, document: Document, other: Document) -> bool:
        """Whether saving `other` may change a document's builds."""
        if other.path is None:
            return False
        return any(
            b.dependencies.may_involve(other.path, other.text.string) for b in document.kernels.values()
        )

    def _after_reading(self, document: Document, is_edited: bool) -> None:
        if document.snapshot is None:
            self.scheduler.drop(document)
        if is_ir_file(document.path):
            if is_edited:
                self.build(document)
            return
        if document.snapshot and document not in self._told:
            self.analysis.run(self.project.compact)
        self._tell(document, is_edited)
        if is_edited:
            self.disk.notice_reload(document)
        if document in self._due and document.parses:
            self.build(document)

    def _after_indexing(self) -> None:
        self.analysis.affected(self.documents.values())
        for document in self.documents.values():
            self._editor.builds_changed(document)

    def _tell_result(self, document: Document) -> None:
        self._editor.builds_changed(document)
        self._tell(document, is_edited=False)

    def _tell(self, document: Document, is_edited: bool) -> None:
        """Tells the editor of whatever has changed in a document's findings and its builds' freshness."""
        if not is_edited and not document.is_read:
            return  # It is told of when it has been read.
        findings = document.findings()
        states = [(key, document.is_fresh(builds)) for key, builds in document.kernels.items()]
        old_findings, old_states = self._told.get(document, (None, []))
        self._told[document] = findings, states
        if is_edited or findings != old_findings:
            self._editor.findings_changed(document, findings)
        if (is_edited and document.snapshot) or states != old_states:
            self._editor.builds_changed(document)
        self._share_findings(document)

    def _share_findings(self, finder: Document) -> None:
        """Passes on what one document's builds found in the other open ones."""
        by_path = finder.findings_elsewhere()
        for document in self.documents.values():
            found = by_path.get(document.path, [])
            if found != document.from_others.get(finder.uri, []):
                document.from_others[finder.uri] = found
                self._tell(document, is_edited=False)

    async def _verify(self, document: Document) -> None:
        text = document.text
        await asyncio.sleep(_SECONDS_TO_SETTLE)
        found = await verify(text, self.builder, await self.context(document))
        await self.analysis.settled()
        document.ir_findings = found
        self._editor.findings_changed(document, document.findings())

    async def _plan_all(self, document: Document) -> None:
        await self.analysis.indexed()
        if (snapshot := document.snapshot) is None:
            self._due.add(document)
            return
        kernels = _buildable(snapshot)
        context = await self._context_to_build_in(document, snapshot)
        document.is_untrusted = bool(kernels) and context is None
        keys = [kernel.function.key for kernel in kernels] if context else []
        self.scheduler.drop(document, keys)
        fresh = {key for key, builds in document.kernels.items() if document.is_fresh(builds)}
        for key in sorted(keys, key=fresh.__contains__):
            # The project must hold the same text as the snapshot that a plan is made from.
            await self.analysis.settled()
            if not (context and document.snapshot and document.parses):
                self._due.add(document)
                break
            for kernel in _buildable(document.snapshot):
                if kernel.function.key == key:
                    await self.scheduler.update(document, kernel, context)
        self.analysis.affected([document])
        self._editor.builds_changed(document)

    async def _context_to_build_in(self, document: Document, snapshot: Snapshot) -> Context | None:
        checker = snapshot.checker
        packages = {kernel.dsl.compiler.package for kernel in snapshot.entries if kernel.dsl.compiler}
        if await self.analysis.run(lambda: any(map(checker.python, packages))):
            return await self._consent.context(document, self.folder(document), may_ask=True)
        # With no compiler there is nothing to ask about. The model should be ready for the first hover.
        with contextlib.suppress(Unavailable):
            if snapshot.dsl_functions:
                self.builder.workers.mlir()
        return Context(checker.settings, None, is_idle=True)


def _buildable(snapshot: Snapshot) -> list[DslFunction]:
    return [kernel for kernel in snapshot.entries if kernel.dsl.compiler]
