"""Checks the source of many files, of which none is to be built, on several cores."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from pathlib import Path

from tileglass.base.collector import collect_only_new_objects
from tileglass.base.errors import UserError
from tileglass.base.immutable import immutable
from tileglass.check.batch.checked_file import CheckedFile
from tileglass.check.batch.reports import FileReport
from tileglass.check.checker import Checkers
from tileglass.check.files import parsed, read_python
from tileglass.config.settings import Settings
from tileglass.project.disk import status_of

_MOST_BYTES_IN_A_BATCH = 1_000_000
"""Neighbours import the same files, so they go to one process. Ctrl-C waits for a batch to end."""
_FEWEST_FILES_FOR_A_PROCESS = 24
_MOST_PROCESSES = 6
"""The cap on processes, each of whose index and trees take up to a gigabyte in the largest projects."""


@immutable
class Checked:
    """A file's report, if it has kernels or faults, and what kept some or all of it from being checked."""

    report: FileReport | None = None
    complaint: str | None = None


def check_sources(paths: list[Path], checkers: Checkers, cores: int) -> list[Checked]:
    """The source lane's results for some Python files, in their order."""
    processes = min(cores, _MOST_PROCESSES, len(paths) // _FEWEST_FILES_FOR_A_PROCESS)
    if processes < 2:
        return [_check(path, checkers) for path in paths]
    pool = ProcessPoolExecutor(processes, initializer=_begin_process)
    try:
        done = pool.map(partial(_check_in_process, checkers.given), _batches(paths, processes))
        return [checked for batch in done for checked in batch]
    except BrokenProcessPool as error:
        raise UserError("a process that was checking files was killed, perhaps for lack of memory") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(paths: list[Path], processes: int) -> Iterator[list[Path]]:
    """Runs of neighbouring files. They get shorter towards the end, so that the processes finish together."""
    sizes = [status[1] if (status := status_of(path)) else 0 for path in paths]
    left, batch, taken = sum(sizes), list[Path](), 0
    for path, size in zip(paths, sizes, strict=True):
        batch.append(path)
        taken += size
        if taken >= min(left // (3 * processes), _MOST_BYTES_IN_A_BATCH):
            yield batch
            left, batch, taken = left - taken, [], 0
    if batch:
        yield batch


def _begin_process() -> None:
    """Leaves Ctrl-C to the parent, and ends this process if the parent is killed, which a pool does not."""

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    collect_only_new_objects()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _check_in_process(given: Settings, paths: list[Path]) -> list[Checked]:
    return [_check(path, _checkers_of_process(given)) for path in paths]


@cache
def _checkers_of_process(given: Settings) -> Checkers:
    return Checkers(given, complain=lambda _: None)


def _check(path: Path, checkers: Checkers) -> Checked:
    try:
        if (read := read_python(path, checkers.project)) is None:
            return Checked()
        file = CheckedFile(path, parsed(path, read.source, checkers.project), checkers.of(path))
    except UserError as error:
        return Checked(complaint=str(error))
    return Checked(file.report() if file.is_worth_reporting else None, read.complaint(file.snapshot))
