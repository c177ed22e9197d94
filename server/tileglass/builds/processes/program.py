"""Runs the user's own program on the pretend GPU, within limits, and passes on its journal as it grows."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

import psutil

from tileglass.base.errors import UserError
from tileglass.base.immutable import immutable
from tileglass.builds.processes.worker_process import ONE_THREAD, worker_command
from tileglass.dsls.registry import own_disassembler
from tileglass.ir.evaluator.protocol import DRIVER
from tileglass.launches.devices import pretend_gpu
from tileglass.launches.results import Depth
from tileglass.worker import journal_format, protocol
from tileglass.worker.journal_format import Entry, Setup

USUAL_SECONDS = 600
_STARTUP = Path(journal_format.__file__).parent / "pretend" / "startup"
_START = """import sys
if "tileglass_worker" not in sys.modules:
    sys.exit("tileglass needs Python 3.10 or newer, started with no option that hides PYTHONPATH")
from tileglass_worker.pretend.program import main
main()"""
_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_BETWEEN_LISTINGS = 2
"""Finding a program's children takes a look at every process of the machine."""
_SECONDS_TO_END = 2


@immutable
class Program:
    """A program to run: `command` is what would follow `python` on a command line in `folder`."""

    python: str
    command: tuple[str, ...]
    folder: Path
    target: str
    depth: Depth
    seconds_for_a_build: float
    seconds: float = USUAL_SECONDS
    memory_bytes: int | None = None
    """The memory at which it is stopped; None for half of the machine's."""


@immutable
class Ending:
    """How a program's process ended. `stopped` says why, if it did not end by itself."""

    status: int
    stopped: str | None = None


async def run_program(
    program: Program,
    on_entry: Callable[[Entry], None],
    on_output: Callable[[bytes], None],
    on_end: Callable[[], None],
    interrupted: asyncio.Event,
    has_input: bool,
) -> Ending:
    """Runs a program to its end, or until it passes a limit or `interrupted` is set.

    Whatever it has started is ended with it. `on_end` is called after that, even if the run is cancelled,
    while the files that the journal names are still there. Raises `UserError` if it cannot be started.
    """
    with tempfile.TemporaryDirectory(prefix="tileglass-", ignore_cleanup_errors=True) as folder:
        read_end, write_end = os.pipe()
        with open(Path(folder, "journal"), "w+b") as journal, open(read_end, "rb", buffering=0) as output:
            try:
                process = await asyncio.create_subprocess_exec(
                    *(program.python, "-c", _START, *program.command),
                    stdin=None if has_input else asyncio.subprocess.DEVNULL,
                    stdout=write_end,
                    stderr=write_end,
                    cwd=program.folder,
                    env=_environment(program, folder),
                    start_new_session=True,
                )
            except OSError as error:
                raise UserError(f"cannot start {program.python}: {error.strerror}") from error
            finally:
                os.close(write_end)
            os.set_blocking(read_end, False)

            def relay() -> None:
                while data := output.read(1 << 16):
                    on_output(data)
                if data is not None:
                    asyncio.get_running_loop().remove_reader(read_end)

            asyncio.get_running_loop().add_reader(read_end, relay)
            try:
                stopped = await _watch(program, process, interrupted, lambda: _read(journal, on_entry))
            finally:
                try:
                    await _end(process)
                    relay()
                finally:
                    asyncio.get_running_loop().remove_reader(read_end)
                    _read(journal, on_entry)
                    on_end()
            return Ending(process.returncode or 0, stopped)


def _environment(program: Program, folder: str) -> dict[str, str]:
    setup: Setup = {
        "gpu": pretend_gpu(program.target),
        "folder": os.path.realpath(folder),
        "depth": program.depth,
        "seconds_for_a_build": program.seconds_for_a_build,
        "evaluator": worker_command(sys.executable, DRIVER),
        "evaluator_environment": {"PYTHONPATH": os.environ.get("PYTHONPATH", ""), **ONE_THREAD},
    }
    return {
        **os.environ,
        journal_format.SETUP: json.dumps(setup),
        protocol.DISASSEMBLER: own_disassembler(),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(_STARTUP), os.environ.get("PYTHONPATH")))),
        "PYTHONUNBUFFERED": "1",
    }


async def _watch(
    program: Program,
    process: asyncio.subprocess.Process,
    interrupted: asyncio.Event,
    read: Callable[[], None],
) -> str | None:
    """Waits for a program's end. If it has to be stopped, gives the reason."""
    deadline = time.monotonic() + program.seconds
    most_bytes = program.memory_bytes or psutil.virtual_memory().total // 2
    family, listed = _family(process.pid), time.monotonic()
    while process.returncode is None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), _SECONDS_BETWEEN_LOOKS)
        read()
        if process.returncode is not None:
            break
        if interrupted.is_set():
            return "it was interrupted"
        if time.monotonic() > deadline:
            return f"it was stopped after {program.seconds:g} s; --time-limit allows more"
        if time.monotonic() - listed > _SECONDS_BETWEEN_LISTINGS:
            family, listed = _family(process.pid), time.monotonic()
        if _largest_bytes(family) > most_bytes:
            return f"it was stopped at {most_bytes / 2**30:.3g} GiB of memory; --memory-limit allows more"
    return None


def _family(pid: int) -> list[psutil.Process]:
    try:
        return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    except psutil.Error:
        return []


def _largest_bytes(family: list[psutil.Process]) -> int:
    """The memory of the largest of a program's processes. A sum would count again what a fork shares."""
    sizes = [0]
    for member in family:
        with contextlib.suppress(psutil.Error):
            sizes.append(member.memory_info().rss)
    return max(sizes)


async def _end(process: asyncio.subprocess.Process) -> None:
    """Ends a program and all that it started. One that still runs first gets the time to clean up."""
    family = _family(process.pid) if process.returncode is None else []
    try:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError, TimeoutError):
                os.killpg(process.pid, signal.SIGINT)
                await asyncio.wait_for(process.wait(), _SECONDS_TO_END)
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.kill()
    await process.wait()


def _read(journal: IO[bytes], on_entry: Callable[[Entry], None]) -> None:
    """Passes on the whole lines that are new."""
    while line := journal.readline():
        if not line.endswith(b"\n"):
            journal.seek(-len(line), os.SEEK_CUR)
            return
        on_entry(json.loads(line))
