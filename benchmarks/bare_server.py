"""The least that a pygls server can be: it answers each opened file with no diagnostics."""

from lsprotocol import types
from pygls.lsp.server import LanguageServer

server = LanguageServer("bare", "0")


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def did_open(params):
    opened = params.text_document
    server.text_document_publish_diagnostics(
        types.PublishDiagnosticsParams(opened.uri, [], version=opened.version)
    )


server.start_io()
