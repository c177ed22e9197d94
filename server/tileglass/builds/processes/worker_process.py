"""The server's end of one worker process."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import json
import logging
import os
import shutil
import signal
import tempfile
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tileglass.base.immutable import immutable
from tileglass.dsls.registry import own_disassembler
from tileglass.worker import protocol
from tileglass.worker.protocol import End, Report

_LAUNCH = Path(protocol.__file__).with_name("launch.py")
IDLE_SECONDS = 600
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""The environment that keeps numpy from starting threads, which would not survive a worker's forks."""
_LONGEST_LINE = 1 << 29
_log = logging.getLogger(__name__)


def worker_command(python: str, driver: str) -> list[str]:
    """The command line that starts a worker with a driver in an interpreter."""
    return [python, str(_LAUNCH), driver]


class Unavailable(Exception):
    """The worker could not start. The message says why."""


@dataclass
class _Job:
    on_report: Callable[[Report], None]
    end: asyncio.Future[End]
    pid: int | None = None
    report: Report = field(default_factory=Report)

    def add(self, new: Report) -> None:
        stages = {**self.report.get("ir", {}), **new.get("ir", {})}
        steps = [*self.report.get("steps", []), *new.get("steps", [])]
        self.report.update({**new, "ir": stages, "steps": steps})
        self.on_report(self.report)


@immutable
class Answer:
    """All that a worker said about one job. `compiler` is the compiler's name and version."""

    compiler: str
    report: Report
    end: End


class WorkerProcess:
    """The server's end of one worker, which holds one compiler in one interpreter and forks for each job."""

    def __init__(self, python: str, driver: str, seconds_to_start: float) -> None:
        self._python = python
        self._process: asyncio.subprocess.Process | None = None
        self._jobs: dict[int, _Job] = {}
        self._ids = itertools.count()
        self._last_words: deque[str] = deque(maxlen=1)
        self._ready: asyncio.Future[str | Unavailable] = asyncio.get_running_loop().create_future()
        self._is_stopping = False
        self._idle: asyncio.TimerHandle | None = None
        self._life = asyncio.create_task(self._live(driver, seconds_to_start))

    @property
    def is_dead(self) -> bool:
        return self._is_stopping or self._life.done()

    async def compiler(self) -> str:
        """The compiler's name and version, once the worker is ready for jobs."""
        outcome = await asyncio.shield(self._ready)
        if isinstance(outcome, Unavailable):
            raise Unavailable(*outcome.args)
        return outcome

    async def run(
        self, job: Mapping[str, object], seconds: float, on_report: Callable[[Report], None] = lambda _: None
    ) -> Answer:
        """Runs one job, which cancelling this kills. `on_report` gets all that has been reported so far."""
        compiler = await self.compiler()
        if self.is_dead:
            return Answer(compiler, {}, _lost())
        number = next(self._ids)
        self._jobs[number] = entry = _Job(on_report, asyncio.get_running_loop().create_future())
        self._watch_idleness()
        self._send({"id": number, "job": job, "seconds": seconds})
        try:
            return Answer(compiler, entry.report, await entry.end)
        except asyncio.CancelledError:
            self._send({"id": number, "cancel": True})
            raise

    def expect_job(self) -> None:
        """Has an idle worker warm up a spare child, which makes the next job quicker."""
        if self._ready.done() and not self._jobs:
            self._send({"spare": True})

    def stop(self) -> None:
        # To cancel it while it clears up would leave its folder behind.
        if not self._is_stopping:
            self._is_stopping = True
            self._life.cancel()

    async def close(self) -> None:
        self.stop()
        await asyncio.wait([self._life])

    def _watch_idleness(self) -> None:
        if self._idle:
            self._idle.cancel()
        self._idle = None if self._jobs else asyncio.get_running_loop().call_later(IDLE_SECONDS, self.stop)

    def _send(self, message: dict[str, object]) -> None:
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(message).encode() + b"\n")

    async def _live(self, driver: str, seconds_to_start: float) -> None:
        # Its own folder as the working directory keeps a project's files off its import path.
        scratch = tempfile.mkdtemp(prefix="tileglass-")
        why = "it was stopped"
        try:
            pipe = asyncio.subprocess.PIPE
            self._process = process = await asyncio.create_subprocess_exec(
                *worker_command(self._python, driver),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=scratch,
                env={**os.environ, **ONE_THREAD, protocol.DISASSEMBLER: own_disassembler()},
                limit=_LONGEST_LINE,
                start_new_session=True,
            )
            assert process.stdout and process.stderr
            log = asyncio.create_task(self._keep_log(process.stderr))
            async with asyncio.timeout(seconds_to_start) as starting:
                async for line in process.stdout:
                    self._receive(line)
                    if self._ready.done():
                        starting.reschedule(None)
            await asyncio.wait([log], timeout=1)
            why = "".join(self._last_words) or "it exited without a word"
        except TimeoutError:
            why = f"it was not ready after {seconds_to_start:g} s"
        except OSError as error:
            why = error.strerror or str(error)
        finally:
            self._is_stopping = True
            await self._stop()
            shutil.rmtree(scratch, ignore_errors=True)
            if not self._ready.done():
                self._ready.set_result(Unavailable(f"cannot start {self._python}: {why}"))
            for job in self._jobs.values():
                if not job.end.done():
                    job.end.set_result(_lost())

    async def _stop(self) -> None:
        if self._process is None:
            return
        assert self._process.stdin
        self._process.stdin.close()
        alive = [self._process.pid] if self._process.returncode is None else []
        for group in (*alive, *(job.pid for job in self._jobs.values() if job.pid)):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), 2)

    async def _keep_log(self, stream: asyncio.StreamReader) -> None:
        async for raw in stream:
            if line := raw.decode(errors="replace").strip():
                self._last_words.append(line)
                _log.info("worker: %s", line)

    def _receive(self, line: bytes) -> None:
        try:
            message: dict[str, Any] = dict(json.loads(line))
        except (ValueError, TypeError):
            # An interpreter's start-up files may print before the worker takes over its output.
            _log.info("worker: %r", line)
            return
        if "compiler" in message:
            self._ready.set_result(message["compiler"])
            self._watch_idleness()
        elif "unavailable" in message:
            self._ready.set_result(
                Unavailable(f"{self._python} cannot load the compiler: {message['unavailable']}")
            )
        elif job := self._jobs.get(message.get("id", -1)):
            job.pid = message.get("pid", job.pid)
            if "report" in message and not job.end.done():
                job.add(message["report"])
            elif "end" in message:
                del self._jobs[message["id"]]
                self._watch_idleness()
                if not job.end.done():
                    job.end.set_result(message["end"])


def _lost() -> End:
    return {"how": "lost", "detail": "its worker was ended", "output": "", "place": None}
