"""Records a program's launches and keeps them, for the command line and the editor alike."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Callable
from pathlib import Path

from tileglass.base.errors import UserError
from tileglass.base.immutable import immutable
from tileglass.base.platforms import why_no_workers
from tileglass.base.wording import counted, some_of
from tileglass.builds.processes.program import Ending, Program, run_program
from tileglass.check.runs.written_files import WrittenFiles
from tileglass.config.context import Context
from tileglass.dsls.dsl import Replay
from tileglass.dsls.registry import COMPILERS
from tileglass.launches.recordings import store
from tileglass.launches.recordings.collecting import MOST_LAUNCHES_OF_A_BUILD, Collector
from tileglass.launches.recordings.store import StoredRun
from tileglass.project.files import Project
from tileglass.worker.journal_format import Entry

_PYTEST_STATUSES = {1: None, 2: "pytest could not collect its tests", 5: "pytest found no test to run"}


@immutable
class Outcome:
    """What came of one run of a program."""

    target: str
    runs: dict[Path, StoredRun]
    """The recording of each file whose kernels it launched."""
    launch_count: int
    has_launches: bool
    error: str | None
    """Why it did not run to its end; None if it did."""
    stopped_tests: list[str]
    notes: list[str]
    """Whole sentences on what was passed over or could not be checked."""

    @property
    def headline(self) -> str:
        """The sentence that says how much was recorded."""
        kernels = sum(len(run["kernels"]) for run in self.runs.values())
        launches = counted(self.launch_count, "launch", "launches")
        return f"Recorded {launches} of {counted(kernels, 'kernel')} on a pretend {self.target}."


def interpreter_for(context: Context) -> str:
    """The interpreter in which to run a program. Raises `UserError` if none has torch."""
    if why := why_no_workers():
        raise UserError(why)
    # A DSL that compiles inside the program can be run without torch.
    packages = ["torch", *(each.package for each in COMPILERS if each.replay is Replay.PROGRAM)]
    if python := next(filter(None, map(context.python, packages)), None):
        return python
    raise UserError(
        "no interpreter has torch, which the pretend GPU is made of; a build for the CPU will do. "
        "Install it, or name an interpreter with `--python` or the `python` setting"
    )


async def record(
    program: Program,
    project: Project,
    on_output: Callable[[bytes], None],
    on_progress: Callable[[int], None],
    interrupted: asyncio.Event,
    has_input: bool = False,
) -> Outcome:
    """Runs a program on the pretend GPU, and saves what it has launched by the time that it ends.

    `on_progress` gets the number of launches so far. Raises `UserError` if it cannot be run at all.
    """
    collector, written = Collector(project), WrittenFiles()

    def on_entry(entry: Entry) -> None:
        collector.add(entry)
        written.add(entry)
        on_progress(collector.launch_count)

    ending = await run_program(program, on_entry, on_output, written.put_back, interrupted, has_input)
    if collector.unavailable:
        raise UserError(f"{collector.unavailable}; a build for the CPU will do")
    runs = collector.runs(program.command, program.folder, program.target)
    notes = [*_notes(collector), *written.notes()]
    try:
        if runs:
            store.save(runs, collector.texts)
    except OSError as error:
        notes.append(f"The recording could not be kept in {store.folder()}: {error.strerror}.")
    error_text = _error(program, ending, collector)
    return Outcome(
        program.target,
        runs,
        collector.launch_count,
        collector.has_launches,
        error_text,
        collector.stopped_tests,
        notes,
    )


def _error(program: Program, ending: Ending, collector: Collector) -> str | None:
    if ending.stopped or collector.error:
        return ending.stopped or collector.error
    if ending.status < 0:
        return f"it was ended by {signal.Signals(-ending.status).name}"
    if program.command[:2] == ("-m", "pytest") and ending.status in _PYTEST_STATUSES:
        # A test that fails stops only itself.
        return _PYTEST_STATUSES[ending.status]
    return f"it exited with status {ending.status}" if ending.status else None


def _notes(collector: Collector) -> list[str]:
    notes = []
    if excused := len(collector.excused):
        notes.append(
            f"{counted(excused, 'failed check')} of results {'was' if excused == 1 else 'were'} passed over."
        )
    if stopped := collector.stopped_tests:
        notes.append(
            f"{counted(len(stopped), 'test')} stopped early, and may launch more: {some_of(stopped, 1)}."
        )
    if names := [f"`{name}`" for name in sorted(collector.without_source)]:
        notes.append(f"Not checked, for want of a source file: {some_of(names, 4)}.")
    if unfinished := len(collector.unfinished):
        notes.append(f"{counted(unfinished, 'compilation')} ended with the program, unchecked.")
    if collector.left_out:
        notes.append(
            f"{counted(collector.left_out, 'launch', 'launches')} not kept, "
            f"past the {MOST_LAUNCHES_OF_A_BUILD} distinct ones that may share a build."
        )
    return notes
