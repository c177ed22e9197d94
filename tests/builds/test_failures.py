import asyncio
import sys
import tempfile

import psutil
import pytest

from tests.support.command import check, line_of, only_build, write
from tests.support.environments import EXAMPLES, triton_python
from tileglass.builds.processes import worker_process
from tileglass.builds.processes.workers import Workers

SOURCE = """
    @triton.constexpr_function
    def size():
        exec("import os, sys, time\\n{}")
        return 16

    @triton.jit
    def kernel():
        x = tl.arange(0, size())

    @triton.jit
    def neighbour(p):
        tl.store(p, 1)
"""
HANG = "time.sleep(3600)"


@pytest.mark.parametrize(
    ("mischief", "lens", "message"),
    [
        ("os.abort()", "crashed", "SIGABRT"),
        ("os._exit(3)", "crashed", "status 3"),
        ("while True: os.write(1, b'x' * 65536)", "crashed", "written 256 MiB"),
        ("bytearray(9 << 30)", "crashed", "ran out of memory; a build may take 8 GiB"),
        (HANG, "timeout", "stopped after 5 s"),
    ],
)
def test_a_bad_compiler_costs_one_build_and_the_next_save_works(start, tmp_path, mischief, lens, message):
    client = start({"trusted": True, "timeout": 5})
    uri = client.open(write(tmp_path / "k.py", SOURCE.format(mischief)))
    first, second = client.built(uri)
    assert lens in first and "regs" in second
    (diagnostic,) = client.diagnostics(uri)
    assert message in diagnostic["message"]
    client.replace(uri, mischief, "pass")
    client.save(uri)
    assert all("regs" in title for title in client.built(uri))
    assert client.diagnostics(uri) == []


def test_printing_and_reading_do_not_disturb_the_protocol(start, tmp_path):
    noise = """print(dict(id=0), end=''); os.write(2, bytes([255])); sys.stdin.read()"""
    client = start()
    assert all(
        "regs" in title for title in client.built(client.open(write(tmp_path / "k.py", SOURCE.format(noise))))
    )


def test_a_crash_stands_on_the_line_in_hand(tmp_path):
    path = write(tmp_path / "k.py", SOURCE.format("os.abort()"))
    (found,) = check(path)["diagnostics"]
    assert (found["code"], found["line"]) == ("compiler-crash", line_of(path, "x = "))


def test_a_crash_after_the_front_end_is_traced_to_the_first_line_that_causes_it(tmp_path):
    source = """
        # tileglass: p=*i32, n=i32
        @triton.jit
        def kernel(p, n):
            total = tl.load(p)
            for step in range(n):
                total += step
                packed = tl.inline_asm_elementwise("", "=r,r", [total], tl.int32, True, 3)
                total += packed
            tl.store(p, total)
    """
    path = write(tmp_path / "k.py", source)
    (found,) = check(path)["diagnostics"]
    assert (found["code"], found["line"]) == ("compiler-crash", line_of(path, "packed ="))


def test_a_real_abort_is_a_crash_and_the_fault_is_told_in_the_source_lanes_words():
    report = check(EXAMPLES / "triton_store.py", "--python", triton_python("3.3.1"))
    assert only_build(report)["status"] == "crashed"
    assert [d["code"] for d in report["diagnostics"]] == ["store-not-carried"] * 2


def hang(start, tmp_path):
    """A client whose first kernel is being compiled for ever, and the compiler's worker with its jobs."""
    client = start()
    uri = client.open(write(tmp_path / "k.py", SOURCE.format(HANG)))
    client.until(lambda: "regs" in client.titles(uri)[1])
    (worker,) = (each for each in psutil.Process(client.process.pid).children() if "triton" in each.cmdline())
    return client, uri, [worker, *worker.children(recursive=True)]


def are_gone(processes):
    return all(process.status() == "zombie" for process in psutil.wait_procs(processes, timeout=5)[1])


def test_requests_are_answered_during_a_build_and_a_newer_save_ends_it(start, tmp_path):
    client, uri, (_, *jobs) = hang(start, tmp_path)
    assert "building" in client.titles(uri)[0]
    client.replace(uri, HANG, "pass")
    client.save(uri)
    assert "regs" in client.built(uri)[0]
    assert jobs and are_gone(jobs)


def test_a_killed_worker_is_replaced(start, tmp_path):
    client, uri, (worker, *jobs) = hang(start, tmp_path)
    worker.kill()
    assert "unavailable" in client.built(uri)[0] and are_gone(jobs)
    assert ["worker was ended" in said["message"] for said in client.sent("window/showMessage")] == [True]
    assert client.diagnostics(uri) == []
    client.replace(uri, HANG, "pass")
    client.save(uri)
    assert "regs" in client.built(uri)[0]


@pytest.mark.parametrize("how", ["shutdown", "killed"])
def test_nothing_outlives_the_server(start, tmp_path, tmp_path_factory, monkeypatch, how):
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path_factory.mktemp("scratch")))
    client, _, _ = hang(start, tmp_path)
    processes = psutil.Process(client.process.pid).children(recursive=True)
    client.stop() if how == "shutdown" else client.process.kill()
    client.process.wait()
    assert are_gone(processes)
    assert list(scratch.glob("tileglass-*")) == []


@pytest.mark.parametrize(
    ("script", "says"),
    [("echo broken >&2; exit 1", "broken"), ('exec python3 -I -S "$@"', "No module named 'triton'")],
)
def test_an_interpreter_that_cannot_build_is_unavailable(tmp_path, script, says):
    python = write(tmp_path / "python", f"#!/bin/sh\n{script}\n", header="")
    python.chmod(0o755)
    report = check(EXAMPLES / "matmul.py", "--python", python, statuses=[2])
    assert only_build(report)["status"] == "unavailable" and says in only_build(report)["reason"]
    assert report["diagnostics"] == []


def test_a_missing_interpreter_is_told_once_and_used_when_it_appears(start, tmp_path):
    client = start({"trusted": True, "python": str(python := tmp_path / "python")})
    uri = client.open(write(tmp_path / "k.py", SOURCE.format("pass")))
    assert all("unavailable" in title for title in client.built(uri))
    assert [str(python) in said["message"] for said in client.sent("window/showMessage")] == [True]
    write(python, f'#!/bin/sh\nexec {sys.executable} "$@"\n', header="").chmod(0o755)
    client.save(uri)
    assert client.until(lambda: all("regs" in title for title in client.titles(uri)))


def test_a_triton_that_is_too_old_is_named():
    build = only_build(check(EXAMPLES / "matmul.py", "--python", triton_python("3.1.0"), statuses=[2]))
    assert build["status"] == "unavailable" and "3.1.0 is too old" in build["reason"]


@pytest.mark.parametrize("fate", ["renamed", "deleted"])
def test_a_file_that_goes_during_its_build_costs_only_that_build(start, tmp_path, fate):
    client, uri, (_, *jobs) = hang(start, tmp_path)
    (tmp_path / "k.py").rename(tmp_path / "new.py") if fate == "renamed" else (tmp_path / "k.py").unlink()
    client.save(uri)
    assert "building" in client.titles(uri)[0]
    client.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
    new = client.open(tmp_path / "new.py", client.texts[uri].replace(HANG, "pass"))
    assert all("regs" in title for title in client.built(new)) and are_gone(jobs)


def test_a_burst_of_saves_ends_with_the_last_one_built(start, tmp_path):
    client = start()
    uri = client.open(write(tmp_path / "k.py", "@triton.jit\ndef kernel(p, n):\n    tl.store(p, n + 1000)\n"))
    client.built(uri)
    for number in range(1000, 1200):
        client.replace(uri, str(number), str(number + 1))
        client.save(uri)
    client.built(uri)
    assert "1200" in client.request("tileglass/ir", {"uri": uri, "line": 5})["text"]
    assert client.diagnostics(uri) == [] and client.sent("window/showMessage") == []


def test_a_file_with_no_kernel_starts_no_worker(start, tmp_path):
    client = start()
    for name, source in (("a.py", "print(1)\n"), ("b.py", "import triton\nprint(triton.cdiv(1, 2))\n")):
        uri = client.open(write(tmp_path / name, source, header=""))
        assert client.diagnostics(uri) == []
        client.save(uri)
        assert client.lenses(uri) == []
    assert psutil.Process(client.process.pid).children() == []


def test_an_idle_worker_goes_away_and_another_takes_the_next_job(monkeypatch, tmp_path):
    async def work():
        workers = Workers()
        first = workers.mlir()
        await first.compiler()
        while not first.is_dead:
            await asyncio.sleep(0.01)
        assert (await workers.ask_mlir({"verify": ["module {}"]}))[1]["faults"] == []
        await asyncio.gather(first.close(), workers.close())

    monkeypatch.setattr(worker_process, "IDLE_SECONDS", 0.2)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    asyncio.run(asyncio.wait_for(work(), 60))
    assert list(tmp_path.glob("tileglass-*")) == []
