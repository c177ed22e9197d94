"""Runs a test or a script on the pretend GPU when the user asks, and shows what came of it.

The work is done by `tileglass run` in a process of its own. Open files then pick up the new recordings, and
the findings in files that are not open are shown until those are edited or the next run starts.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import signal
import sys
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tileglass.base.errors import UserError
from tileglass.base.findings import Finding, Related, Severity
from tileglass.base.spans import Span
from tileglass.base.tasks import start
from tileglass.base.wording import counted
from tileglass.config.context import Context, folder_of
from tileglass.dsls.dsl import Replay
from tileglass.dsls.registry import DSLS
from tileglass.ide.document import Document
from tileglass.ide.programs import command_for
from tileglass.launches.recordings import store
from tileglass.project.disk import is_on_disk
from tileglass.session.editor import Editor

_COMMAND = (
    sys.executable,
    "-P",
    "-c",
    "from tileglass.cli.entry import start; start()",
    "run",
    "--format",
    "json",
)
_SECONDS_BETWEEN_LOOKS = 2
_OFFER = (
    "a {} kernel can be rebuilt for its recorded launches only by running the program again. "
    "Run it on each save, until this file is closed?"
)

Key = tuple[Document, str]
"""A file and the name of one of its tests, which is empty for the file itself."""


@dataclass
class _Running:
    key: Key
    task: asyncio.Task[None]


class Runs:
    """The one run that is under way, if any, and the programs that the user has had run on each save.

    `consent` gives the context to run a document in. `on_findings` hears of each file whose `findings` have
    changed, and `on_recorded` that the recordings have changed.
    """

    def __init__(
        self,
        editor: Editor,
        consent: Callable[[Document], Awaitable[Context | None]],
        on_findings: Callable[[Path], None],
        on_recorded: Callable[[], None],
    ) -> None:
        self._editor = editor
        self._consent = consent
        self._on_findings = on_findings
        self._on_recorded = on_recorded
        self._running: _Running | None = None
        self._watching: asyncio.Task[None] | None = None
        self._has_offered = False
        self.findings: dict[Path, list[Finding]] = {}
        """What the last run found, by file."""

    def toggle(self, document: Document, test: str) -> None:
        """Starts a run, in place of any other; or stops it, if it is the one under way."""
        was_running = self._running is not None and self._running.key == (document, test)
        self.stop()
        if not was_running:
            self._start((document, test), is_asked_for=True)

    def switch_on_save(self, document: Document, test: str) -> None:
        """Flips the switch of a program that has one."""
        if test in document.runs_on_save:
            document.runs_on_save[test] = not document.runs_on_save[test]
            self._editor.builds_changed(document)

    def saved(self, saved: Document, documents: Mapping[str, Document]) -> None:
        """Runs again the program whose switch is on, if it is in the project of a file that was saved."""
        for document in documents.values():
            for test in (test for test, is_on in document.runs_on_save.items() if is_on):
                if saved.path and document.path and saved.path.is_relative_to(folder_of(document.path)):
                    self.stop()
                    self._start((document, test), is_asked_for=False)
                    return

    def forget(self, path: Path | None) -> None:
        """Drops what the last run found in a file, once that has been edited."""
        if path:
            self.findings.pop(path, None)

    def stop(self, only_of: Document | None = None) -> asyncio.Task[None] | None:
        """Ends the run that is under way, and gives its task, which ends once the process has."""
        running = self._running
        if running is None or only_of not in (None, running.key[0]):
            return None
        running.task.cancel()
        self._set_running(None)
        return running.task

    def watch(self) -> None:
        """Starts to look out for the recordings that runs in a terminal make."""

        def stamp() -> int | None:
            with contextlib.suppress(OSError):
                return store.folder().stat().st_mtime_ns
            return None

        async def look_for_ever(last: int | None) -> None:
            while True:
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                if last != (last := stamp()):
                    self._on_recorded()

        self._watching = start(look_for_ever(stamp()))

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
        if task := self.stop():
            await asyncio.wait([task])

    def _start(self, key: Key, is_asked_for: bool) -> None:
        self._set_running(_Running(key, start(self._run(key, is_asked_for))))

    def _set_running(self, running: _Running | None) -> None:
        if self._running:
            self._running.key[0].running_test = None
            self._editor.builds_changed(self._running.key[0])
        if running:
            running.key[0].running_test = running.key[1]
            self._editor.builds_changed(running.key[0])
        self._running = running

    async def _run(self, key: Key, is_asked_for: bool) -> None:
        document, test = key
        try:
            report, folder = await self._report(document, test)
        except UserError as error:
            self._editor.warn(str(error))
            return
        finally:
            if self._running and self._running.task is asyncio.current_task():
                self._set_running(None)
        before, self.findings = self.findings, _findings(report, folder)
        for path in before.keys() | self.findings.keys():
            self._on_findings(path)
        self._on_recorded()
        has_died = not (report["program"]["finished"] and report["kernels"])
        if is_asked_for or has_died:
            self._editor.tell(_summary(report), _log_path() if has_died and is_asked_for else None)
        launched = (dsl for dsl in DSLS if any(kernel["dsl"] == dsl.name for kernel in report["kernels"]))
        rerun = [dsl.title for dsl in launched if dsl.compiler and dsl.compiler.replay is Replay.PROGRAM]
        if is_asked_for and rerun:
            document.runs_on_save.setdefault(test, False)
            self._editor.builds_changed(document)
            if not self._has_offered:
                self._has_offered = True
                document.runs_on_save[test] = await self._editor.offer(
                    _OFFER.format(rerun[0]), "Run on each save"
                )
                self._editor.builds_changed(document)

    async def _report(self, document: Document, test: str) -> tuple[Any, Path]:
        """The JSON report of a run, and the folder that its paths start from. Raises `UserError`."""
        if document.path is None or not is_on_disk(document.path, document.text):
            raise UserError("save this file first: the program is run as it is on disk")
        if (context := await self._consent(document)) is None:
            raise UserError("this folder is not trusted, so nothing in it is run")
        # On first use, so that the first diagnostics do not wait for it.
        from tileglass.check.runs.recording import interpreter_for

        settings, folder = context.settings, folder_of(document.path)
        options = {
            "--python": [await asyncio.to_thread(interpreter_for, context)],
            "--target": settings.build_targets,
            "--select": settings.select or (),
            "--extend-select": settings.extend_select or (),
            "--ignore": settings.ignore or (),
        }
        words = [word for option, values in options.items() for value in values for word in (option, value)]
        with self._editor.working(f"{test or document.path.name} on a pretend GPU"):
            output = await _output_of([*_COMMAND, *words, *command_for(document.path, test)], folder)
        try:
            return json.loads(output), folder
        except ValueError:
            last_words = _log_path().read_text(errors="replace").strip().rpartition("\n")[2]
            raise UserError(last_words.removeprefix("error: ") or "the run gave no report") from None


def _log_path() -> Path:
    return store.folder().with_name("last-run.log")


async def _output_of(command: list[str], folder: Path) -> bytes:
    """Runs a command with its errors going to the log. If this is cancelled, the command is ended."""
    try:
        _log_path().parent.mkdir(parents=True, exist_ok=True)
        with _log_path().open("wb") as log:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                cwd=folder,
            )
    except OSError as error:
        raise UserError(f"the run could not be started: {error}") from error
    try:
        return (await process.communicate())[0]
    finally:
        if process.returncode is None:
            process.send_signal(signal.SIGTERM)
            await process.wait()


def _findings(report: Any, folder: Path) -> dict[Path, list[Finding]]:
    def place(given: Any) -> tuple[Path, Span]:
        span = Span(given["line"], given["column"] - 1, given["end_line"], given["end_column"] - 1)
        return (folder / given["path"]).resolve(), span

    found: dict[Path, list[Finding]] = {}
    for diagnostic in report["diagnostics"]:
        path, span = place(diagnostic)
        places = ((*place(each), each["message"]) for each in diagnostic["related"])
        related = tuple(
            Related(at, message, None if where == path else where) for where, at, message in places
        )
        finding = Finding(
            diagnostic["code"], Severity(diagnostic["severity"]), span, diagnostic["message"], related
        )
        if finding.is_fault:
            found.setdefault(path, []).append(finding)
    return found


def _summary(report: Any) -> str:
    if not report["kernels"]:
        return " ".join(["the program launched no kernel that could be checked.", *report["notes"][1:-1]])
    faults = sum(each["severity"] in ("error", "warning") for each in report["diagnostics"])
    builds = [build for kernel in report["kernels"] for build in kernel["builds"]]
    unbuilt = sum(build["status"] in ("undetermined", "unavailable") for build in builds)
    verdict = f"{counted(faults, 'fault')} in {counted(len(builds) - unbuilt, 'build')}"
    return " ".join(
        [verdict + (f"; {unbuilt} more could not be made." if unbuilt else "."), *report["notes"]]
    )
