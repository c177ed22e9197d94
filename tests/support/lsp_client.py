"""A language client that is not built on pygls, talking to a real server process."""

import itertools
import json
import queue
import re
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from tests.support.environments import TILEGLASS

PATIENCE = 90
RUN_ON_PRETEND_GPU = "tileglass.runOnPretendGpu"


class LspClient:
    """`answer` is the title that it picks when the server asks a question."""

    def __init__(
        self,
        root,
        settings,
        encoding="utf-16",
        answer=None,
        configuration=None,
        hover_format="markdown",
        folders=None,
        command=None,
    ):
        self.root = root
        self.encoding = encoding
        self.answer = answer
        self.configuration = configuration
        self.texts, self.versions, self.published, self.received = {}, {}, {}, []
        self._ids = itertools.count(1)
        self._inbox = queue.Queue()
        self._log_folder = tempfile.TemporaryDirectory()
        self.log = Path(self._log_folder.name, "log")
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                command or [TILEGLASS, "serve"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=root,
            )
        threading.Thread(target=self._read, daemon=True).start()
        folders = [root] if folders is None else folders
        refresh = {"refreshSupport": True}
        parameters = {
            "processId": None,
            "rootUri": None,
            "workspaceFolders": [{"uri": folder.as_uri(), "name": folder.name} for folder in folders],
            "initializationOptions": settings,
            "capabilities": {
                "general": {"positionEncodings": [encoding]},
                "workspace": {
                    "codeLens": refresh,
                    "inlayHint": refresh,
                    "configuration": configuration is not None,
                },
                "textDocument": {"hover": {"contentFormat": [hover_format]}},
                "window": {"workDoneProgress": True},
            },
        }
        self.capabilities = self.request("initialize", parameters)["capabilities"]
        self.notify("initialized", {})

    def _read(self):
        while header := self.process.stdout.readline():
            length = int(header.removeprefix(b"Content-Length: "))
            while self.process.stdout.readline().strip():
                pass
            self._inbox.put(json.loads(self.process.stdout.read(length)))
        self._inbox.put(None)

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def _receive(self, deadline):
        message = self._inbox.get(timeout=max(deadline - time.monotonic(), 0))
        assert message, f"the server has gone: {self.log.read_text()[-2000:]}"
        self.received.append(message)
        method, parameters = message.get("method"), message.get("params")
        if method == "textDocument/publishDiagnostics":
            self.published[parameters["uri"]] = parameters
        elif method == "window/showMessageRequest":
            self._send({"id": message["id"], "result": self.answer and {"title": self.answer}})
        elif method == "workspace/configuration":
            scopes = [item.get("scopeUri") for item in parameters["items"]]
            self._send({"id": message["id"], "result": [self.configuration(scope) for scope in scopes]})
        elif method and "id" in message:
            self._send({"id": message["id"], "result": None})
        return message

    def notify(self, method, parameters):
        self._send({"method": method, "params": parameters})

    def request(self, method, parameters):
        number, deadline = next(self._ids), time.monotonic() + PATIENCE
        self._send({"id": number, "method": method, "params": parameters})
        while "method" in (message := self._receive(deadline)) or message["id"] != number:
            pass
        assert "error" not in message, message
        return message.get("result")

    def until(self, condition):
        """Asks again each time that the server says something."""
        deadline = time.monotonic() + PATIENCE
        while True:
            seen = sum("method" in message for message in self.received)
            if result := condition():
                return result
            if seen == sum("method" in message for message in self.received):
                self._receive(deadline)

    def sent(self, method):
        return [message.get("params") for message in self.received if message.get("method") == method]

    def open(self, path, text=None):
        uri = path if isinstance(path, str) else path.as_uri()
        self.texts[uri] = path.read_bytes().decode() if text is None else text
        self.versions[uri] = 1
        document = {"uri": uri, "languageId": "python", "version": 1, "text": self.texts[uri]}
        self.notify("textDocument/didOpen", {"textDocument": document})
        return uri

    def position(self, uri, fragment, inside=0):
        return self.position_at(uri, self.texts[uri].index(fragment) + inside)

    def position_at(self, uri, offset):
        return self._position(self.texts[uri], offset)

    def _position(self, text, offset):
        lines = re.split(r"\r\n|\r|\n", text[:offset])
        units = (
            len(lines[-1].encode("utf-16-le")) // 2 if self.encoding == "utf-16" else len(lines[-1].encode())
        )
        return {"line": len(lines) - 1, "character": units}

    def offset(self, uri, position):
        text = self.texts[uri]
        starts = [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", text))]
        offset = starts[position["line"]]
        while self._position(text, offset) != position:
            offset += 1
            assert offset <= len(text), f"{position} is not in the text"
        return offset

    def text_of(self, uri, span):
        return self.texts[uri][self.offset(uri, span["start"]) : self.offset(uri, span["end"])]

    def apply(self, uri, edits):
        for edit in sorted(edits, key=lambda edit: self.offset(uri, edit["range"]["start"]), reverse=True):
            start, end = (self.offset(uri, edit["range"][side]) for side in ("start", "end"))
            self.texts[uri] = self.texts[uri][:start] + edit["newText"] + self.texts[uri][end:]
            self.versions[uri] += 1
            self.notify(
                "textDocument/didChange",
                {
                    "textDocument": {"uri": uri, "version": self.versions[uri]},
                    "contentChanges": [{"range": edit["range"], "text": edit["newText"]}],
                },
            )

    def replace(self, uri, old, new):
        span = {"start": self.position(uri, old), "end": self.position(uri, old, len(old))}
        self.apply(uri, [{"range": span, "newText": new}])

    def save(self, uri):
        self.notify("textDocument/didSave", {"textDocument": {"uri": uri}})

    def diagnostics(self, uri):
        """The latest for the text as it is now."""
        self.until(lambda: self.published.get(uri, {}).get("version") == self.versions[uri])
        return self.published[uri]["diagnostics"]

    def hover(self, uri, fragment, inside=0):
        found = self.request(
            "textDocument/hover",
            {"textDocument": {"uri": uri}, "position": self.position(uri, fragment, inside)},
        )
        return found and found["contents"]["value"]

    def actions(self, uri, span, **context):
        parameters = {"textDocument": {"uri": uri}, "range": span, "context": {"diagnostics": [], **context}}
        return self.request("textDocument/codeAction", parameters)

    def quick_fix(self, uri, diagnostic):
        (action,) = (action for action in self.actions(uri, diagnostic["range"]) if action.get("isPreferred"))
        self.apply(uri, action["edit"]["changes"][uri])

    def every_lens(self, uri):
        """The lenses of builds and runs."""
        return [
            lens for lens in self.all_lenses(uri) if lens["command"]["command"] != "tileglass.showLaunchSites"
        ]

    def all_lenses(self, uri):
        return self.request("textDocument/codeLens", {"textDocument": {"uri": uri}})

    def lenses(self, uri):
        """Those of the kernels, without those that run a program."""
        return [each for each in self.every_lens(uri) if each["command"]["command"] != RUN_ON_PRETEND_GPU]

    def titles(self, uri):
        return [lens["command"]["title"] for lens in self.lenses(uri)]

    def built(self, uri):
        """The lenses, once no build is waiting or stale."""

        def settled():
            titles = self.titles(uri)
            return not re.search("building|queued|stale|not built", " ".join(titles)) and titles

        return self.until(settled)

    def stop(self):
        if self.process.poll() is None:
            self.request("shutdown", None)
            self.notify("exit", None)
            assert self.process.wait(PATIENCE) == 0
        self.process.stdin.close()
