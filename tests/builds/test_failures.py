import psutil
import pytest

from tests.support.command import check, line_of, only_build, write
from tests.support.environments import EXAMPLES, triton_python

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


def test_a_real_abort_is_a_crash_and_the_fault_is_told_in_the_source_lanes_words():
    report = check(EXAMPLES / "triton_store.py", "--python", triton_python("3.3.1"))
    assert only_build(report)["status"] == "crashed"
    assert [d["code"] for d in report["diagnostics"]] == ["store-not-carried"] * 2


def hang(start, tmp_path):
    """A client whose first kernel is being compiled for ever, and the server's descendants."""
    client = start()
    uri = client.open(write(tmp_path / "k.py", SOURCE.format(HANG)))
    client.until(lambda: "regs" in client.titles(uri)[1])
    return client, uri, psutil.Process(client.process.pid).children(recursive=True)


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
    client, _, processes = hang(start, tmp_path)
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
    report = check(EXAMPLES / "matmul.py", "--python", python)
    assert only_build(report)["status"] == "unavailable" and says in only_build(report)["reason"]
    assert report["diagnostics"] == []
