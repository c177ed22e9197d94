"""The life of a worker's child, which waits for one job, runs it under limits and exits."""

from __future__ import annotations

import contextlib
import json
import os
import resource
import signal
import sys
import tempfile
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from . import outside
from .channel import Channel
from .protocol import MOST_MEMORY_BYTES, MOST_OUTPUT_BYTES

WARM = b"warm"
"""The line by which a spare child says that it is ready for a job."""
DONE = b"done"
"""The last line of a job that has run to its end."""


def live(
    driver: ModuleType, folder: Path, requests: int, reports: int, inherited: Iterable[int], is_spare: bool
) -> NoReturn:
    """Runs the one job that comes through the pipe `requests`, and exits. `inherited` are closed first."""
    status = 1
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for descriptor in inherited:
            os.close(descriptor)
        os.nice(5)
        if is_spare:
            # A fork faults in each page that it touches, which takes a fifth of a small build.
            driver.warm_up()
            os.write(reports, WARM + b"\n")
        with open(requests, "rb") as pipe:
            request = pipe.readline()
        if request:
            _confine(folder)
            _run_job(driver, json.loads(request)["job"], Channel(reports, folder))
            status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
            if status == 0:
                # To free a compiler's memory takes a tenth of a small build, and nobody need wait for it.
                os.write(reports, DONE + b"\n")
        os._exit(status)


def _confine(folder: Path) -> None:
    """Moves this process and its output into its own folder, and limits its memory and its files."""
    os.chdir(folder)
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
    output = os.open(folder / "output", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    _limit(resource.RLIMIT_DATA, MOST_MEMORY_BYTES)
    _limit(resource.RLIMIT_FSIZE, MOST_OUTPUT_BYTES)
    _limit(resource.RLIMIT_CORE, 0)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def _limit(kind: int, most: int) -> None:
    _, hard = resource.getrlimit(kind)
    # macOS refuses a data limit.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(kind, (most if hard == resource.RLIM_INFINITY else min(most, hard), hard))


def _run_job(driver: ModuleType, job: dict[str, Any], channel: Channel) -> None:
    """Runs one job. A driver reports the compiler's errors itself, so one that escapes it is ours."""
    try:
        if "modules" in job:
            outside.watch(channel.send)
        driver.run(job, channel)
    except MemoryError:
        raise
    except Exception as error:
        traceback.print_exc()
        why = f"tileglass failed to drive this compiler ({type(error).__name__}: {error})"
        channel.send({"unsupported": why})
