"""Connects the protocol's messages to a session."""

from __future__ import annotations

import logging
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.uris import to_fs_path

from tileglass.base.spans import Edit
from tileglass.lsp import collection
from tileglass.lsp.client import Client
from tileglass.lsp.extensions import answer_extensions
from tileglass.lsp.features import answer_requests
from tileglass.lsp.launches import answer_at_launches
from tileglass.lsp.log import log_to_editor
from tileglass.lsp.positions import Positions
from tileglass.lsp.runs import answer_runs
from tileglass.syntax.text import Text


class _Protocol(LanguageServerProtocol):
    """Passes on the messages about documents, of which pygls would keep a copy of its own.

    It would misplace a change after a form feed. Its handlers are also generators, for each call of which
    it keeps a future for ever.
    """

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: Any) -> None:
        self.fm.features[types.TEXT_DOCUMENT_DID_OPEN](params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: Any) -> None:
        self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE](params)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: Any) -> None:
        self.fm.features[types.TEXT_DOCUMENT_DID_CLOSE](params)


class _Nowhere:
    """An output that drops all that is written to it."""

    def write(self, data: bytes) -> None:
        pass

    def close(self) -> None:
        pass


def _path(uri: str) -> Path | None:
    path = to_fs_path(uri)
    return Path(path) if path and uri != "file://" else None


def create_server() -> LanguageServer:
    """A server with every handler registered, which has not been started."""
    server = LanguageServer("tileglass", version("tileglass"), protocol_cls=_Protocol)
    client = Client(server)
    _follow_workspace(server, client)
    _follow_documents(server, client)
    answer_requests(server, client)
    answer_at_launches(server, client)
    answer_extensions(server, client)
    answer_runs(server, client)
    return server


def _follow_workspace(server: LanguageServer, client: Client) -> None:
    def read_folders() -> None:
        uris = [folder.uri for folder in server.workspace.folders.values()] or [
            server.workspace.root_uri or ""
        ]
        client.session.folders = [path.resolve() for uri in uris if uri and (path := _path(uri))]

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        client.initial_settings = params.initialization_options
        read_folders()

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def change_folders(params: types.DidChangeWorkspaceFoldersParams) -> None:
        read_folders()
        client.session.reconfigure()

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def change_settings(params: types.DidChangeConfigurationParams) -> None:
        client.change_settings(params.settings)

    @server.feature(types.INITIALIZED)
    def initialized(params: types.InitializedParams) -> None:
        log_to_editor(server)
        client.watch_files()
        client.session.runs.watch()
        collection.begin()

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def change_files(params: types.DidChangeWatchedFilesParams) -> None:
        if any(change.uri.endswith("pyproject.toml") for change in params.changes):
            client.session.reconfigure()
        else:
            client.session.disk.reported()

    @server.feature(types.SHUTDOWN)
    async def shut_down(params: None) -> None:
        await client.session.shut_down()

    @server.feature(types.EXIT)
    def leave(params: None) -> None:
        # pygls is about to close its output, and reports a failure to write by writing, without end.
        server.protocol.set_writer(_Nowhere())


def _follow_documents(server: LanguageServer, client: Client) -> None:
    session = client.session

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: types.DidOpenTextDocumentParams) -> None:
        opened = params.text_document
        client.revisions[opened.uri] = opened.version
        session.open(opened.uri, _path(opened.uri), Text(opened.text))

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: types.DidChangeTextDocumentParams) -> None:
        if document := session.documents.get(params.text_document.uri):
            text = document.text
            for change in params.content_changes:
                if isinstance(change, types.TextDocumentContentChangePartial):
                    span = Positions(text, client.encoding).span(change.range)
                    text = text.after_edit(Edit(span, change.text))
                else:
                    text = Text(change.text)
            client.revisions[document.uri] = params.text_document.version
            session.change(document, text)
            collection.after_edit()

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def did_save(params: types.DidSaveTextDocumentParams) -> None:
        if document := session.documents.get(params.text_document.uri):
            session.save(document)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: types.DidCloseTextDocumentParams) -> None:
        session.close(params.text_document.uri)
        client.revisions.pop(params.text_document.uri, None)
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


def serve() -> None:
    """Runs a server on standard input and output until the editor ends it."""
    # A stray print would corrupt the protocol, and a child that inherited the input would eat requests.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    logging.basicConfig(stream=sys.stderr, format="%(asctime)s %(name)s: %(message)s")
    logging.getLogger("tileglass").setLevel(logging.INFO)
    create_server().start_io(requests, replies)
