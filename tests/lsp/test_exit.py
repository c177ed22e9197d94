import io

import pytest
from lsprotocol import types
from pygls.io_ import StdoutWriter

from tileglass.lsp.server import create_server


def test_what_is_sent_while_the_server_exits_is_dropped():
    server, failures = create_server(), []
    server.report_server_error = lambda error, _: failures.append(error)
    server.protocol.set_writer(StdoutWriter(io.BytesIO()))
    with pytest.raises(SystemExit):
        server.protocol.handle_message(types.ExitNotification())
    server.window_log_message(types.LogMessageParams(types.MessageType.Info, "late"))
    assert failures == []
