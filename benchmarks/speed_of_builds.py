"""The build lane. Each round changes a constant in the kernel, so that no side can answer from a cache."""

import asyncio
import contextlib
import itertools
import os
import runpy
import subprocess
import sys
import time

import psutil

from benchmarks.corpus import TRITON, kernel_files
from benchmarks.speed_of_edits import copy_of_sglang, real_text, typist
from benchmarks.timing import medians, milliseconds
from tests.support.command import run
from tests.support.environments import EXAMPLES
from tests.support.lsp_client import LspClient
from tileglass.builds.builder import Builder
from tileglass.check.kernel_builds import Watcher
from tileglass.cli.places import open_kernels
from tileglass.config.context import Context
from tileglass.config.settings import Settings
from tileglass.dsls.stages import KEPT_STAGES
from tileglass.launches.results import Depth

TRUSTED = {"trusted": True, "targets": ["sm_90"], "python": sys.executable}
KERNEL = """import triton
import triton.language as tl


# tileglass: x_ptr=*fp32, out_ptr=*fp32, n=4096, BLOCK=1024
@triton.jit
def scale(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    cols = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + cols, mask=cols < n)
    tl.store(out_ptr + cols, x * 1000.0, mask=cols < n)
"""
COMPILE = """
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

signature = {"x_ptr": "*fp32", "out_ptr": "*fp32", "n": "i32", "BLOCK": "constexpr"}
hints = {(i,): [["tt.divisibility", 16]] for i in range(3)}
triton.compile(ASTSource(scale, signature, {"BLOCK": 1024}, hints), target=GPUTarget("cuda", 90, 32))
"""


def save(folder):
    client, factors = LspClient(folder, TRUSTED), itertools.count(1000)

    def saved(uri, expected):
        factor = next(factors)
        client.replace(uri, client.texts[uri].partition("x * ")[2].partition(",")[0], f"{factor + 1}.0")
        client.save(uri)
        assert expected in client.built(uri)[0]

    def script(uri):
        (path := folder / f"direct_{next(factors)}.py").write_text(client.texts[uri] + COMPILE)
        return str(path)

    good = client.open(folder / "good.py", KERNEL)
    bad = client.open(folder / "bad.py", KERNEL.replace("tl.store(out_ptr", "tl.store(nowhere"))
    client.built(good), client.built(bad), runpy.run_path(script(good))
    fresh = lambda: subprocess.run([sys.executable, script(bad)], capture_output=True)  # noqa: E731
    yield (
        "Save to compiler error, against a fresh process",
        *medians(11, lambda: saved(bad, "✗"), fresh),
        "ms",
        "0.25",
    )
    # The analyses that follow a status would else run beside the baseline, and the next save.
    ours, _, warm = medians(
        21, lambda: saved(good, "regs"), lambda: time.sleep(0.3), lambda: runpy.run_path(script(good))
    )
    yield (
        "Save to GPU status, against a warm `triton.compile`",
        ours,
        warm,
        "ms",
        f"1.2 plus 40 ms, here {1.2 + 40 / warm:.2f}",
    )
    client.stop()


def requests(folder):
    _, in_sglang = copy_of_sglang(folder)
    client = LspClient(folder, TRUSTED)
    uri = client.open(EXAMPLES / "matmul.py")
    client.built(uri)
    whole = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}
    asks = {
        "Hover": lambda: client.hover(uri, "for k"),
        "Lens": lambda: client.lenses(uri),
        "Hints": lambda: client.request(
            "textDocument/inlayHint", {"textDocument": {"uri": uri}, "range": whole}
        ),
    }
    press = typist(client, client.open(folder / "typed.py", real_text(1_000)))
    client.built((folder / "typed.py").as_uri())
    idle, (idle_keystroke,) = medians(60, *asks.values()), medians(41, press)
    heavy = KERNEL.replace("1024", "65536").replace("x * 1000.0", "tl.sin(tl.cumsum(x)) * NUMBER")
    others = [
        client.open(folder / f"k{n}.py", heavy.replace("NUMBER", str(n + 2))) for n in range(os.cpu_count())
    ]
    client.until(lambda: all("building" in "".join(client.titles(other)) for other in others))
    busy = medians(60, *asks.values())
    client.diagnostics(client.open(in_sglang))
    (busy_keystroke,) = medians(41, press)
    assert all("building" in client.titles(other)[0] for other in others)
    assert "indexed" not in client.log.read_text()
    what = "Keystroke, 1,000 lines, while sglang is indexed and every core builds, against idle"
    yield what, busy_keystroke, idle_keystroke, "ms", "2"
    for name, ours, baseline in zip(asks, busy, idle, strict=True):
        yield f"{name} while every core builds, against idle", ours, baseline, "ms", "3"
    client.stop()


def memory(folder):
    client, factors = LspClient(folder, TRUSTED), itertools.count(1001)

    def mebibytes():
        """Pages that processes share are counted once."""
        time.sleep(2)  # The analyses of the last save end.
        server, total = psutil.Process(client.process.pid), 0
        for each in (server, *server.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                total += each.memory_full_info().pss
        return total / 2**20

    def save(count):
        for _ in range(count):
            client.replace(
                uri, client.texts[uri].partition("x * ")[2].partition(",")[0], f"{next(factors)}.0"
            )
            client.save(uri)
            client.built(uri)
            client.received.clear()
        return mebibytes()

    with_jit = (path for path in kernel_files(TRITON[:2]) if "@triton.jit" in path.read_text())
    files = itertools.islice(
        (path for path in with_jit if open_kernels(path, Settings()).snapshot.entries), 49
    )
    for each in [*map(client.open, files), uri := client.open(folder / "k.py", KERNEL)]:
        client.built(each)
    before = save(200)
    what = "Memory of the server and its workers with 50 files built, after 1,000 more saves, against before"
    yield what, save(1_000), before, "MiB", "flat"
    client.stop()


def direct_scripts(paths):
    """For each launch of a Triton kernel, Python that compiles it with the arguments that `check` settles on.

    That takes whole builds, since guessed sizes are made smaller if the later stages are slow.
    """
    settings = Settings(("sm_90",), sys.executable, trusted=True)
    files = [open_kernels(path, settings) for path in paths]
    kernels = [
        file.plan(kernel, Context(settings, None), Depth.GPU, KEPT_STAGES)
        for file in files
        for kernel in file.snapshot.entries
        if kernel.dsl.name == "triton"
    ]

    async def build():
        async with Builder() as builder:
            await asyncio.gather(*(k.fill(builder, Watcher(), slot) for k in kernels for slot in k.slots))

    asyncio.run(build())
    return [script for k in kernels for build in k.finished() if (script := k.plan.script(build))]


def package(folder):
    files = [path for path in kernel_files(TRITON[:1]) if "@triton.jit" in path.read_text()]
    first, second = (
        milliseconds(lambda: run("check", "--compile", "gpu", "--target", "sm_90", *files)) for _ in range(2)
    )
    scripts = []
    for number, text in enumerate(direct_scripts(files)):
        scripts.append(folder / f"s{number}.py")
        scripts[-1].write_text(text)
    serial = (
        "import contextlib, runpy, sys\nfor s in sys.argv[1:]:\n with contextlib.suppress(Exception): "
        "runpy.run_path(s)"
    )
    baseline = milliseconds(
        lambda: subprocess.run([sys.executable, "-c", serial, *scripts], capture_output=True)
    )
    yield (
        "`check` on liger-kernel, against its compiles one after another",
        first / 1000,
        baseline / 1000,
        "s",
        "0.65",
    )
    yield "A second `check`, against the first", second / 1000, first / 1000, "s", "0.1"


def passes(folder):
    (script := folder / "matmul.py").write_text(direct_scripts([EXAMPLES / "matmul.py"])[0])
    dumping = {
        **os.environ,
        "MLIR_ENABLE_DUMP": "1",
        "MLIR_DUMP_PATH": str(folder / "dump"),
        "TRITON_ALWAYS_COMPILE": "1",
    }
    times = medians(
        7,
        lambda: run("passes", EXAMPLES / "matmul.py", "--target", "sm_90", check=True),
        lambda: subprocess.run([sys.executable, script], env=dumping, check=True, capture_output=True),
    )
    yield "`passes` on a matmul, against a process that compiles it with dumps", *times, "ms", "1.5"
