"""Imports a compiler once, then forks a child for each job.

A child has its own process group, scratch folder, output file and channel, so whatever a compiler
prints, leaves behind or dies of stays with that job. The worker stays single-threaded, which is what
makes forking safe, and exits with all its children when its input closes.

On request it forks one spare child ahead of the next job. That has run only the driver's own warm-up.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import selectors
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import IO, Any

from .channel import last_place
from .child import DONE, WARM, live
from .protocol import SLICE_FOLDER, End

_OUTPUT_EXCERPT_BYTES = 16_000
_PIPE_BYTES = 1 << 16
"""As much as a pipe holds."""


@dataclass
class _Child:
    """The worker's end of a child, with a pipe each way. `id` is that of its job, once it has one."""

    pid: int
    requests: int
    reports: int
    folder: Path
    id: int | None = None
    deadline: float = 0
    pending: bytes = b""
    is_warm: bool = False
    timed_out: bool = False
    has_ended: bool = False

    def kill(self) -> None:
        # Until it has a job it is in the worker's own group, and so is killed with the worker.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            (os.kill if self.id is None else os.killpg)(self.pid, signal.SIGKILL)


def serve(driver_name: str) -> None:
    """Loads a driver, and runs the jobs on standard input until that closes. It never returns."""
    requests, replies = os.dup(0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    scratch = Path.cwd()
    tempfile.tempdir = str(scratch)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        try:
            driver, compiler = _load(driver_name)
            _send(replies, {"compiler": compiler})
        except Exception as error:
            traceback.print_exc()
            _send(replies, {"unavailable": f"{type(error).__name__}: {error}"})
        else:
            _Loop(driver, requests, replies, scratch).run()
    except BrokenPipeError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _load(name: str) -> tuple[ModuleType, str]:
    """A driver that has been warmed up, and the name of its compiler."""
    # All that is made here stays. To go over it would slow the start, and copy its pages in each child.
    gc.disable()
    # A whole name is that of a driver which needs tileglass itself, and so our own interpreter.
    driver = importlib.import_module(name if "." in name else f".drivers.{name}", __package__)
    compiler = driver.warm_up()
    gc.freeze()
    gc.enable()
    return driver, compiler


def _send(replies: IO[bytes], message: dict[str, Any]) -> None:
    replies.write(json.dumps(message).encode() + b"\n")
    replies.flush()


class _Loop:
    """Hands jobs to children, passes on their reports, and ends those that take too long."""

    def __init__(self, driver: ModuleType, requests: int, replies: IO[bytes], scratch: Path) -> None:
        self._driver = driver
        self._requests = requests
        self._replies = replies
        self._scratch = scratch
        self._children: dict[int, _Child] = {}
        """The children that have a job, by process id. A job's own id is free again once it has ended."""
        self._spare: _Child | None = None
        self._selector = selectors.DefaultSelector()
        self._selector.register(requests, selectors.EVENT_READ)

    def run(self) -> None:
        pending = b""
        try:
            while True:
                for key, _ in self._selector.select(self._kill_overdue()):
                    if key.data:
                        self._relay(key.data)
                        continue
                    if not (data := os.read(self._requests, _PIPE_BYTES)):
                        return
                    *lines, pending = (pending + data).split(b"\n")
                    for line in lines:
                        self._obey(line)
        finally:
            for child in filter(None, (*self._children.values(), self._spare)):
                child.kill()
                os.waitpid(child.pid, 0)

    def _kill_overdue(self) -> float | None:
        """Kills the jobs that are past their time, and returns the seconds until the next deadline."""
        now = time.monotonic()
        for child in self._children.values():
            if child.deadline <= now and not child.timed_out:
                child.timed_out = True
                child.kill()
        return min((c.deadline - now for c in self._children.values() if not c.timed_out), default=None)

    def _obey(self, line: bytes) -> None:
        request = json.loads(line)
        if request.get("spare"):
            self._spare = self._spare or self._fork(is_spare=True)
        elif request.get("cancel"):
            for child in self._children.values():
                if child.id == request["id"]:
                    child.kill()
        else:
            self._start_job(request["id"], request["seconds"], line)

    def _start_job(self, number: int, seconds: float, request: bytes) -> None:
        if self._spare and self._spare.is_warm:
            child, self._spare = self._spare, None
        else:
            child = self._fork(is_spare=False)
        child.id, child.deadline = number, time.monotonic() + seconds
        self._children[child.pid] = child
        # If it has died meanwhile, the end of its reports will say so.
        with contextlib.suppress(OSError), open(child.requests, "wb") as pipe:
            os.setpgid(child.pid, child.pid)
            _send(self._replies, {"id": number, "pid": child.pid})
            pipe.write(request + b"\n")

    def _fork(self, is_spare: bool) -> _Child:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        (read_requests, write_requests), (read_reports, write_reports) = os.pipe(), os.pipe()
        if (pid := os.fork()) == 0:
            inherited = [write_requests, read_reports, self._requests, self._replies.fileno()]
            if self._spare:
                inherited += [self._spare.requests, self._spare.reports]
            live(self._driver, folder, read_requests, write_reports, inherited, is_spare)
        os.close(read_requests)
        os.close(write_reports)
        child = _Child(pid, write_requests, read_reports, folder)
        self._selector.register(read_reports, selectors.EVENT_READ, child)
        return child

    def _relay(self, child: _Child) -> None:
        if not (data := os.read(child.reports, _PIPE_BYTES)):
            self._reap(child)
            return
        *lines, child.pending = (child.pending + data).split(b"\n")
        for line in lines:
            if child.id is None:
                child.is_warm = line == WARM
            elif line == DONE:
                self._tell_end(child, 0)
            else:
                self._replies.write(b'{"id": %d, "report": %s}\n' % (child.id, line))
        self._replies.flush()

    def _reap(self, child: _Child) -> None:
        self._selector.unregister(child.reports)
        os.close(child.reports)
        # The pipe closes when the child exits, so this kills only what it left running.
        child.kill()
        _, status = os.waitpid(child.pid, 0)
        if child.id is None:
            os.close(child.requests)
            self._spare = None
        else:
            del self._children[child.pid]
            if not child.has_ended:
                self._tell_end(child, os.waitstatus_to_exitcode(status))
        shutil.rmtree(child.folder, ignore_errors=True)

    def _tell_end(self, child: _Child, code: int) -> None:
        child.has_ended = True
        child.kill()
        _send(
            self._replies, {"id": child.id, "end": end_of(child.folder, code, child.timed_out, _is_in_slice)}
        )


def _is_in_slice(file: str) -> bool:
    return file.startswith(SLICE_FOLDER)


def end_of(folder: Path, code: int, has_timed_out: bool, is_users: Callable[[str], bool]) -> End:
    """How a job ended, from its folder and its exit code. `is_users` tells the files of the user's code."""
    output, place = _excerpt(folder / "output"), last_place(folder, is_users)
    if has_timed_out:
        return {"how": "timeout", "detail": "", "output": output, "place": place}
    if code < 0:
        return {"how": "killed", "detail": signal.Signals(-code).name, "output": output, "place": place}
    return {"how": "exited", "detail": f"status {code}", "output": output, "place": place}


def _excerpt(path: Path) -> str:
    """The start and the end of a job's output, where the cause of a crash is, without a dump between."""
    try:
        with path.open("rb") as file:
            start = file.read(_OUTPUT_EXCERPT_BYTES)
            file.seek(max(len(start), path.stat().st_size - _OUTPUT_EXCERPT_BYTES))
            return (start + file.read()).decode(errors="replace")
    except OSError:
        return ""
