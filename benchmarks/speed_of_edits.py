"""The source lane in the real server. Each part yields what, ours, the baseline, a unit and the target."""

import ast
import gc
import itertools
import re
import resource
import shutil
import statistics
import sys
from pathlib import Path

import psutil

from benchmarks.corpus import CUTE, TRITON, kernel_files
from benchmarks.timing import medians
from tests.support.command import run
from tests.support.environments import EXAMPLES, unpacked
from tests.support.fixtures import findings, triton
from tests.support.lsp_client import LspClient
from tileglass.dsls.registry import new_project
from tileglass.project.dependencies import Search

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


def typist(client, uri, keys="123456789"):
    """Types over a digit in a kernel in the middle of the file, and waits for the diagnostics."""
    text, typed = client.texts[uri], itertools.cycle(keys)
    spots = [found.end() for found in re.finditer(r"tl\.program_id\((?=\d)", text)]
    start = client.position(uri, text[: spots[len(spots) // 2]], spots[len(spots) // 2])
    last = "0"

    def press():
        nonlocal last
        end = {**start, "character": start["character"] + 1}
        if last.endswith("\n"):
            end = {"line": start["line"] + 1, "character": 0}
        client.versions[uri] += 1
        document, last = {"uri": uri, "version": client.versions[uri]}, next(typed)
        change = {"range": {"start": start, "end": end}, "text": last}
        client.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})
        client.diagnostics(uri)
        client.received.clear()

    return press


def keystroke(folder):
    for lines, target in ((1_000, "2"), (10_000, "1")):
        for what, keys, goal in (
            (f"Keystroke to diagnostics, {lines:,} lines, against `ruff server`", "123456789", target),
            ("The same for a key that adds or removes a line", ("0\n", "1"), "none"),
            ("The same for a key that leaves a syntax error", "$?", "none"),
        ):
            clients = [LspClient(folder, UNBUILT), LspClient(folder, {}, command=RUFF)]
            presses = [typist(each, each.open(folder / "k.py", real_text(lines)), keys) for each in clients]
            for client in clients:
                client.diagnostics((folder / "k.py").as_uri())
            yield what, *medians(41, *presses), "ms", goal
            for client in clients:
                client.stop()


def copy_of_sglang(folder):
    """A project of its own with sglang's Python in it, and one of its files of kernels."""
    package, root = unpacked(TRITON[3]), folder / "project"
    for path in package.rglob("*.py"):
        (copy := root / path.relative_to(package)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    (root / "pyproject.toml").touch()
    first = next(path for path in kernel_files(TRITON[3:]) if "@triton.jit" in path.read_text())
    return root, root / first.relative_to(package)


def indexing(folder):
    root, opened = copy_of_sglang(folder)
    files = sorted(root.rglob("*.py"))
    ours, parse = medians(
        3,
        lambda: new_project().search(Search(root, ("triton",))),
        lambda: all(ast.parse(path.read_bytes()) for path in files),
    )
    yield (
        f"Indexing sglang's {len(files):,} files, against `ast.parse`",
        ours / 1000,
        parse / 1000,
        "s",
        "1.5",
    )
    clients = []

    def first_diagnostics(path):
        clients.append(client := LspClient(path.parent, UNBUILT))
        client.diagnostics(client.open(path, opened.read_text()))
        client.process.kill()

    times = medians(7, lambda: first_diagnostics(opened), lambda: first_diagnostics(folder / "k.py"))
    yield "Start to first diagnostics in sglang, against the same file alone", *times, "ms", "none"


def sources(_):
    files, used = kernel_files(TRITON + CUTE), []

    def check():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run("check", "--compile", "none", *files)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        used.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)

    times = medians(5, check, lambda: all(ast.parse(path.read_bytes()) for path in files))
    ours, parse = (each / 1000 for each in times)
    yield "Source checks over the six packages, against `ast.parse`", ours, parse, "s", "4"
    yield "The same in the time of all cores together", statistics.median(used), parse, "s", "none"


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
        (path for path in files if "program_id(0" in path.read_text()), key=lambda p: p.stat().st_size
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
