"""The source lane in the real server. Each part yields what, ours, the baseline, a unit and the target."""

import ast
import gc
import itertools
import re
import sys
from pathlib import Path

import psutil

from benchmarks.corpus import TRITON, kernel_files
from benchmarks.timing import medians
from tests.support.environments import EXAMPLES
from tests.support.fixtures import findings, triton
from tests.support.lsp_client import LspClient

BARE = [sys.executable, str(Path(__file__).with_name("bare_server.py"))]
RUFF = [str(Path(sys.executable).with_name("ruff")), "server"]
UNBUILT = {"trusted": False}


def real_text(lines):
    """Whole real files, one after another, up to about that many lines."""
    text = ""
    for path in kernel_files(TRITON[1:2]):
        source = path.read_text()
        if "__future__" not in source and (text + source).count("\n") <= lines:
            text += source
    return text


def typist(client, uri):
    """Types a digit into a kernel in the middle of the file, and waits for the diagnostics."""
    text, digits = client.texts[uri], itertools.cycle("123456789")
    spots = [found.end() for found in re.finditer(r"tl\.program_id\(", text)]
    start = client.position(uri, text[: spots[len(spots) // 2]], spots[len(spots) // 2])
    span = {"start": start, "end": {**start, "character": start["character"] + 1}}

    def press():
        client.versions[uri] += 1
        document = {"uri": uri, "version": client.versions[uri]}
        change = {"range": span, "text": next(digits)}
        client.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})
        client.diagnostics(uri)
        client.received.clear()

    return press


def keystroke(folder):
    for lines in (1_000, 10_000):
        text, clients = real_text(lines), [LspClient(folder, UNBUILT), LspClient(folder, {}, command=RUFF)]
        presses = [typist(client, client.open(folder / "k.py", text)) for client in clients]
        ours, ruff, parse = medians(41, *presses, lambda text=text: ast.parse(text))
        yield f"Keystroke to diagnostics, {lines:,} lines, against `ast.parse`", ours, parse, "ms", "2.5"
        yield "The same, against `ruff server`", ours, ruff, "ms", "none"
        for client in clients:
            client.stop()


def start(folder):
    clients = []

    def first_diagnostics(**options):
        clients.append(client := LspClient(folder, UNBUILT, **options))
        client.diagnostics(client.open(folder / "k.py", (EXAMPLES / "triton_store.py").read_text()))

    ours, bare = medians(21, first_diagnostics, lambda: first_diagnostics(command=BARE))
    for client in clients:
        client.stop()
    yield "Start to first diagnostics, against a bare pygls server", ours, bare, "ms", "1.3"


def memory(folder):
    def megabytes(client):
        return psutil.Process(client.process.pid).memory_info().rss / 2**20

    files, clients = (
        kernel_files(TRITON[1:2])[:50],
        [LspClient(folder, UNBUILT), LspClient(folder, {}, command=BARE)],
    )
    for client, path in itertools.product(clients, files):
        client.diagnostics(client.open(path))
    yield "Memory with 50 files open, against a bare pygls server", *map(megabytes, clients), "MiB", "2.5"
    smallest = min(
        (path for path in files if "program_id(" in path.read_text()), key=lambda p: p.stat().st_size
    )
    press = typist(clients[0], smallest.as_uri())
    medians(1_000, press)
    before = megabytes(clients[0])
    medians(10_000, press)
    yield "Memory after 10,000 more edits, against after 1,000", megabytes(clients[0]), before, "MiB", "flat"
    for client in clients:
        client.stop()


def growth(_):
    def long(count):
        return triton(
            "x = n\n" + "for i in range(n):\n    if i > x:\n        x = x + tl.load(out + i)\n" * count
        )

    def deep(count):
        levels = (
            f"{' ' * i}for i{i} in range(n):\n{' ' * (i + 1)}x = x + tl.load(out + i{i})\n"
            for i in range(count)
        )
        return triton("x = n\n" + "".join(levels))

    # As in the product, where the collector runs seldom.
    usual = gc.get_threshold()
    gc.set_threshold(500_000)
    for what, make, small in (("length", long, 200), ("nesting", deep, 10)):
        times = medians(
            9, *(lambda source=source: findings(source) for source in (make(8 * small), make(small)))
        )
        yield f"Analysis of a kernel of 8 times the {what}", *times, "ms", "8"
    gc.set_threshold(*usual)
