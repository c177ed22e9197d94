"""All that the server tells or asks the editor on its own account."""

from __future__ import annotations

import asyncio
import contextlib
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from tileglass.base.findings import Finding
from tileglass.config.settings import Settings, read_settings
from tileglass.ide.document import Document
from tileglass.ide.lenses import lenses
from tileglass.ide.program_lenses import program_lenses
from tileglass.lsp.actions import Actions
from tileglass.lsp.diagnostics import Diagnostics
from tileglass.lsp.progress import Progress
from tileglass.session.session import Session

_TRUST, _DISTRUST = "Trust", "Don't build"
_SECONDS_FOR_SETTINGS = 2
_SECONDS_BETWEEN_REFRESHES = 0.05
"""A refresh has the editor ask for the lenses and hints of every file in view, so several go as one."""
_LONGEST_NOTICE = 1000


def _notice(message: str) -> str:
    """A message that is safe to show. It may quote a user's file, and VS Code links `[text](target)`."""
    return "tileglass: " + message.replace("](", "] (")[:_LONGEST_NOTICE]


class Client:
    """The editor at the other end of the protocol. `revisions` has its number for each document's text."""

    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self.session = Session(self)
        self.revisions: dict[str, int] = {}
        self.initial_settings: object = None
        self._pushed_settings: object = None
        self._pulled_settings: dict[Path | None, object] = {}
        self._changed: set[Document] = set()
        self._refreshing: asyncio.TimerHandle | None = None
        self._progress = Progress(server)

    @property
    def encoding(self) -> str:
        encoding = self._server.workspace.position_encoding or types.PositionEncodingKind.Utf16
        return types.PositionEncodingKind(encoding).value

    @property
    def _abilities(self) -> types.WorkspaceClientCapabilities:
        return self._server.client_capabilities.workspace or types.WorkspaceClientCapabilities()

    def diagnostics(self, document: Document) -> Diagnostics:
        return Diagnostics(document, self.encoding, self.session.project)

    def actions(self, document: Document) -> Actions:
        return Actions(document, self.encoding, self.diagnostics(document), self.session.analysis)

    def findings_changed(self, document: Document, findings: list[Finding]) -> None:
        found = list(map(self.diagnostics(document).convert, findings))
        self._server.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(document.uri, found, version=self.revisions.get(document.uri))
        )

    def builds_changed(self, document: Document) -> None:
        """Tells the editor soon, so that changes which come together are told together."""
        if not self._changed:
            asyncio.get_running_loop().call_soon(self._tell_changes)
        self._changed.add(document)

    def _tell_changes(self) -> None:
        changed, self._changed = self._changed, set()
        # One that has been edited meanwhile is told of again when it has been read.
        for document in (document for document in changed if document.is_read):
            statuses = [
                {
                    "line": lens.span.line - 1,
                    "lines": lens.lines,
                    "title": lens.title,
                    "brief": lens.brief,
                    "target": lens.target,
                }
                for lens in lenses(document)
            ]
            programs = [
                {"line": lens.span.line - 1, "title": lens.title} for lens in program_lenses(document)
            ]
            status = {"uri": document.uri, "kernels": statuses, "programs": programs}
            self._server.protocol.notify("tileglass/status", status)
        if self._refreshing is None:
            self._refreshing = asyncio.get_running_loop().call_later(
                _SECONDS_BETWEEN_REFRESHES, self._refresh
            )

    def _refresh(self) -> None:
        self._refreshing = None
        if self._abilities.code_lens and self._abilities.code_lens.refresh_support:
            self._server.workspace_code_lens_refresh(None)
        if self._abilities.inlay_hint and self._abilities.inlay_hint.refresh_support:
            self._server.workspace_inlay_hint_refresh(None)

    def working(self, what: str) -> contextlib.AbstractContextManager[None]:
        return self._progress.working(what)

    def watch_files(self) -> None:
        """Has the editor report the files that change on disk, or if it cannot, has the session look."""
        watching = self._abilities.did_change_watched_files
        if not (watching and watching.dynamic_registration):
            self.session.disk.poll()
            return
        watchers = [types.FileSystemWatcher(pattern) for pattern in ("**/pyproject.toml", "**/*.py")]
        options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
        registration = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        self._server.client_register_capability(types.RegistrationParams([registration]))

    def warn(self, message: str) -> None:
        self._server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, _notice(message)))

    def show_file(self, path: Path) -> None:
        self._server.window_show_message(
            types.ShowMessageParams(types.MessageType.Info, _notice(f"wrote {path}"))
        )
        self._open(path)

    def _open(self, path: Path) -> None:
        window = self._server.client_capabilities.window
        if window and window.show_document and window.show_document.support:
            self._server.window_show_document(types.ShowDocumentParams(path.as_uri()))

    def tell(self, message: str, log: Path | None) -> None:
        self._server.window_show_message(types.ShowMessageParams(types.MessageType.Info, _notice(message)))
        if log:
            self._open(log)

    async def ask_trust(self, folder: Path) -> bool | None:
        question = f"building kernels runs code from {folder}. Do you trust this folder?"
        return await self._ask(question, _TRUST, _DISTRUST)

    async def offer(self, question: str, yes: str) -> bool:
        return bool(await self._ask(question, yes, "No"))

    async def _ask(self, question: str, yes: str, no: str) -> bool | None:
        answers = [types.MessageActionItem(yes), types.MessageActionItem(no)]
        asking = types.ShowMessageRequestParams(types.MessageType.Info, _notice(question), answers)
        try:
            answer = await self._server.window_show_message_request_async(asking)
        except JsonRpcException:
            return None
        return answer.title == yes if answer else None

    def change_settings(self, pushed: object) -> None:
        self._pushed_settings = pushed.get("tileglass") if isinstance(pushed, dict) else None
        self._pulled_settings.clear()
        self.session.reconfigure()

    async def settings(self, folder: Path | None) -> Settings:
        if self._abilities.configuration and folder not in self._pulled_settings:
            item = types.ConfigurationItem(scope_uri=folder.as_uri() if folder else None, section="tileglass")
            answer = None
            with contextlib.suppress(JsonRpcException, TimeoutError):
                asking = self._server.workspace_configuration_async(types.ConfigurationParams([item]))
                answer = await asyncio.wait_for(asking, _SECONDS_FOR_SETTINGS)
            self._pulled_settings[folder] = answer[0] if answer else None
        initial = self.initial_settings
        settings = Settings()
        for table in (
            initial.get("tileglass", initial) if isinstance(initial, dict) else initial,
            self._pushed_settings,
            self._pulled_settings.get(folder),
        ):
            settings = read_settings(table, "editor settings", folder, self.session.warn).over(settings)
        return settings
