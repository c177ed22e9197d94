"""`tileglass run`: runs the program, and decides the exit status. `run_report` has what comes between."""

from __future__ import annotations

import asyncio
import importlib
import signal
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tileglass.base.errors import UserError
from tileglass.base.immutable import immutable
from tileglass.builds.processes.program import Program
from tileglass.check.runs.recording import Outcome, interpreter_for, record
from tileglass.cli.notes import note
from tileglass.cli.progress import StatusLine, status_line
from tileglass.config.context import Context, context_for, folder_of
from tileglass.config.settings import Settings, valid_project_settings
from tileglass.dsls.registry import new_project
from tileglass.launches.results import Depth

if TYPE_CHECKING:
    from tileglass.check.batch.reports import FileReport

_INTERRUPTED = 130


@immutable
class RunOptions:
    """What the command line of `run` chose."""

    settings: Settings
    depth: Depth
    all_configs: bool
    style: str
    seconds: float
    memory_bytes: int | None


def run_and_check(command: tuple[str, ...], options: RunOptions) -> int:
    """Runs a program once for each target, reports on what it launched, and returns the exit status."""
    anchor = (Path("-m") if command[0] == "-m" else Path(command[0])).resolve()
    valid_project_settings(anchor.parent, note)
    context = context_for(anchor, folder_of(anchor), options.settings, note)
    python = interpreter_for(context)
    run = _Run(command, options, replace(context, settings=replace(context.settings, python=python)))
    try:
        reports = asyncio.run(run.all())
    except KeyboardInterrupt:
        return _INTERRUPTED
    from tileglass.cli.check import why_no_compiler
    from tileglass.cli.run_report import print_report
    from tileglass.cli.text_format import styled

    errors = [outcome.error for outcome in run.outcomes if outcome.error]
    has_launches = any(outcome.has_launches for outcome in run.outcomes)
    if has_launches or options.style != "text":
        print_report(reports, run.outcomes, options.style, errors[0] if errors else None)
    if run.interrupted.is_set():
        return _INTERRUPTED
    if not has_launches:
        reasons = [*errors, *(test for outcome in run.outcomes for test in outcome.stopped_tests)]
        why = f": {styled(reasons[0])}" if reasons else ""
        raise UserError(f"the program ended before its first launch{why}")
    if why_not := why_no_compiler(reports):
        raise UserError(f"no kernel could be built: {why_not}")
    return int(any(finding.is_fault for report in reports for finding in report.findings))


class _Run:
    """One `tileglass run`. The first Ctrl-C ends the program, and one after that ends the report too."""

    def __init__(self, command: tuple[str, ...], options: RunOptions, context: Context) -> None:
        self._command = command
        self._options = options
        self._context = context
        self.outcomes: list[Outcome] = []
        self.interrupted = asyncio.Event()

    async def all(self) -> list[FileReport]:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        for ending in (signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(ending, task.cancel)
        loop.add_signal_handler(signal.SIGINT, self.interrupted.set)
        try:
            with status_line() as status:
                # The rest of tileglass is loaded while the program loads torch.
                loading = loop.run_in_executor(None, importlib.import_module, "tileglass.cli.run_report")
                for target in self._context.settings.build_targets:
                    if not self.interrupted.is_set():
                        self.outcomes.append(await self._record(target, status))
                loop.add_signal_handler(signal.SIGINT, task.cancel)
                await loading
                from tileglass.cli.run_report import check_outcomes

                given = replace(self._options.settings, python=self._context.settings.python)
                options = self._options
                return await check_outcomes(self.outcomes, given, options.depth, options.all_configs, status)
        except asyncio.CancelledError:
            sys.exit(_INTERRUPTED)

    async def _record(self, target: str, status: StatusLine) -> Outcome:
        options, settings = self._options, self._context.settings
        assert settings.python
        program = Program(
            *(settings.python, self._command, Path.cwd(), target, options.depth, settings.seconds),
            options.seconds,
            options.memory_bytes,
        )

        def show(count: int) -> None:
            status.show(f"running on a pretend {target}; launches so far: {count}")

        show(0)
        return await record(program, new_project(), status.write, show, self.interrupted, has_input=True)
