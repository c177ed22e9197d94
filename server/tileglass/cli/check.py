"""`tileglass check`, which reports on the kernels in files and folders, and applies fixes."""

from __future__ import annotations

import asyncio
import difflib
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from tileglass.base.errors import UserError
from tileglass.base.immutable import immutable
from tileglass.base.tasks import finish_all
from tileglass.base.wording import counted
from tileglass.builds.builder import Builder
from tileglass.check.batch.checked_file import CheckedFile
from tileglass.check.batch.kept_reports import KeptReports
from tileglass.check.batch.notebook_files import cell_reports, read_cells
from tileglass.check.batch.reports import FileReport, in_own_files
from tileglass.check.batch.source_only import check_sources
from tileglass.check.checker import Checker, Checkers
from tileglass.check.files import (
    SUFFIXES,
    is_ir_file,
    is_notebook,
    parsed,
    read_ir,
    read_kernels,
    read_python,
)
from tileglass.check.fixes.applying import fix_all, fix_from_ir
from tileglass.check.fixes.writing import NotWritten, write_fixed
from tileglass.check.ir_files import verify
from tileglass.cli import machine_formats, sarif, text_format
from tileglass.cli.notes import note
from tileglass.cli.progress import file_counter
from tileglass.config import trust
from tileglass.config.context import Context, context_for, folder_of
from tileglass.config.settings import Settings, SettingsError, valid_project_settings
from tileglass.dsls.registry import DSLS, dsl_functions, new_project
from tileglass.launches.results import Depth, Status
from tileglass.project.discovery import source_files
from tileglass.syntax.module import Module

_FORMATS = {
    "json": machine_formats.as_json,
    "github": machine_formats.as_github,
    "sarif": sarif.as_sarif,
}
_MOST_BUILDS_FOR_FIXES = 8


@immutable
class CheckOptions:
    """What the command line of `check` chose."""

    settings: Settings
    depth: Depth
    all_configs: bool
    style: str
    fix: bool
    unsafe_fixes: bool
    diff: bool


def run_check(paths: list[Path], options: CheckOptions) -> int:
    """Checks files and folders, prints the report, and returns the exit status."""
    for folder in filter(Path.is_dir, paths):
        valid_project_settings(folder.resolve(), note)
    run = _Run(options)
    reports = run.all(source_files(paths, SUFFIXES, run.complain))
    render = _FORMATS.get(options.style) or partial(text_format.render, unread=run.unread)
    if not options.diff and (text := render(reports)):
        click.echo(text)
    if options.settings.trusted and (why := why_no_compiler(reports)):
        raise UserError(f"no kernel could be built: {why}")
    return int(bool(run.unread) or any(finding.is_fault for report in reports for finding in report.findings))


def why_no_compiler(reports: list[FileReport]) -> str | None:
    """Why nothing was built, if there were kernels to build and no compiler could serve any of them."""
    compiled = {dsl.name for dsl in DSLS if dsl.compiler}
    builds = [
        b for file in reports for kernel in file.kernels if kernel.dsl in compiled for b in kernel.builds
    ]
    if all(build.status is Status.UNAVAILABLE for build in builds):
        return "; ".join(dict.fromkeys(build.reason or "" for build in builds))
    return None


class _Run:
    """One run of `check` over some files. `unread` counts those that could not be checked."""

    def __init__(self, options: CheckOptions) -> None:
        self._options = options
        self._checkers = Checkers(options.settings, note)
        self._builder = Builder(note)
        self._kept = KeptReports(self._builder, (options.depth, options.all_configs))
        self._contexts: dict[Path, Context | None] = {}
        self._in_hand = asyncio.Semaphore(2 * self._builder.cores)
        self._builds = options.depth is not Depth.NONE and not options.diff
        self.unread = 0

    def all(self, paths: list[Path]) -> list[FileReport]:
        # Mistakes in the settings are told before any work is done, and only by this process.
        for path in paths:
            self._checkers.of(path)
        if self._builds and not self._options.settings.trusted:
            _ask_for_trust(paths)
        reports: dict[Path, list[FileReport]] = {}
        plain = list(filter(self._needs_only_reading, paths))
        for path, checked in zip(
            plain, check_sources(plain, self._checkers, self._builder.cores), strict=True
        ):
            reports[path] = [checked.report] if checked.report else []
            if checked.complaint:
                self.complain(checked.complaint)
        others = [path for path in paths if path not in reports]
        reports.update(zip(others, asyncio.run(self._build_and_fix(others)), strict=True))
        return in_own_files([report for path in paths for report in reports[path]], self._checkers)

    def _needs_only_reading(self, path: Path) -> bool:
        if is_notebook(path) or is_ir_file(path) or self._options.fix or self._options.diff:
            return False
        return not self._builds or self._context(path.resolve()) is None

    async def _build_and_fix(self, paths: list[Path]) -> list[list[FileReport]]:
        async with self._builder:
            with file_counter(len(paths) if self._builds else 0) as advance:
                checks = [asyncio.create_task(self._one(path, advance)) for path in paths]
                await finish_all(checks)
                return [check.result() for check in checks]

    def complain(self, message: str) -> None:
        click.echo(text_format.styled(f"error: {message}"), err=True)
        self.unread += 1

    async def _one(self, path: Path, advance: Callable[[], None]) -> list[FileReport]:
        async with self._in_hand:
            try:
                if is_notebook(path):
                    return self._cell_reports(path)
                return [report] if (report := await self._report(path)) else []
            except SettingsError:
                raise
            except UserError as error:
                self.complain(str(error))
                return []
            finally:
                advance()

    def _cell_reports(self, path: Path) -> list[FileReport]:
        checker = self._checkers.of(path)
        if not (cells := read_cells(path, checker.project, self.complain)):
            return []
        reports = cell_reports(path, cells, checker, self._context(path.resolve()))
        if (self._options.fix or self._options.diff) and any(f.fixes for r in reports for f in r.findings):
            note(f"{path} is not fixed: the fixes for a notebook are applied in an editor")
        return reports

    async def _report(self, path: Path) -> FileReport | None:
        if is_ir_file(path):
            text, checker = read_ir(path), self._checkers.of(path)
            found = await verify(text, self._builder, self._context(path.resolve()))
            return FileReport(path, text.string, checker.wanted(found, text), [])
        if (read := read_python(path, self._checkers.project)) is None:
            return None
        options, checker, context = self._options, self._checkers.of(path), self._context(path.resolve())
        if (
            context
            and not options.fix
            and (kept := self._kept.get(path, read.source, context, checker.project))
        ):
            return kept
        module = _fixed(path, parsed(path, read.source, checker.project), read.encoding, checker, options)
        file = CheckedFile(path, module, checker)
        if complaint := read.complaint(file.snapshot):
            self.complain(complaint)
        if context:
            await file.build(self._builder, context, options.depth, options.all_configs)
        if context and options.fix and not module.errors:
            file = await self._with_ir_fixes(file, read.encoding, context)
        if not file.is_worth_reporting:
            return None
        report = file.report()
        if context and not module.errors:
            self._kept.put(file, report, context)
        return report

    async def _with_ir_fixes(self, file: CheckedFile, encoding: str, context: Context) -> CheckedFile:
        """Applies the fixes that the builds found, and builds again, until there are none."""
        options, checker = self._options, file.snapshot.checker
        for _ in range(_MOST_BUILDS_FOR_FIXES):
            module = file.snapshot.module
            fixed, count = fix_from_ir(module, file.findings(), options.unsafe_fixes)
            if (written := _written(file.path, module, fixed, count, encoding, checker)) is module:
                break
            file = CheckedFile(file.path, written, checker)
            await file.build(self._builder, context, options.depth, options.all_configs)
        return file

    def _context(self, path: Path) -> Context | None:
        """How a file is to be built; None if it may not be."""
        if self._builds and path.parent not in self._contexts:
            settings = self._options.settings
            may_build = settings.trusted or trust.is_trusted(path)
            self._contexts[path.parent] = (
                context_for(path, folder_of(path), settings, note) if may_build else None
            )
        return self._contexts.get(path.parent)


def _fixed(path: Path, module: Module, encoding: str, checker: Checker, options: CheckOptions) -> Module:
    if module.errors or not (options.fix or options.diff):
        return module
    fixed, count = fix_all(module, checker, options.unsafe_fixes)
    if count and options.diff:
        old, new = (list(filter(None, each.text.lines)) for each in (module, fixed))
        lines = difflib.unified_diff(old, new, str(path), str(path))
        unended = "\n\\ No newline at end of file\n"
        click.echo("".join(s if s.endswith(("\n", "\r")) else s + unended for s in lines), nl=False)
        return module
    return _written(path, module, fixed, count, encoding, checker)


def _written(
    path: Path, module: Module, fixed: Module, count: int, encoding: str, checker: Checker
) -> Module:
    """Writes a file with `count` fixes, and gives it as it then is."""
    if count:
        try:
            write_fixed(path, module.text, fixed.text, encoding)
        except NotWritten as why:
            note(f"{path} is not fixed: {why}")
            return module
        checker.project.refresh()
        note(f"applied {counted(count, 'fix', 'fixes')} to {path}")
        return parsed(path, fixed.text.string, checker.project)
    return module


def _ask_for_trust(paths: list[Path]) -> None:
    """Asks about each folder that has something to build, or off a terminal, says that it is not built."""
    settled: set[Path] = set()
    for path in map(Path.resolve, paths):
        folder = folder_of(path)
        if folder in settled or (trusted := trust.is_trusted(path)) or not _has_something_to_build(path):
            continue
        settled.add(folder)
        if trusted is None and sys.stdin.isatty() and sys.stderr.isatty():
            trusted = click.confirm(f"Building runs code from {folder}. Trust this folder?", err=True)
            trust.remember(folder, trusted)
        if not trusted:
            note(
                f"{folder} is not trusted, so only the source was checked; "
                "to build, pass --compile gpu or run `tileglass trust`"
            )


def _has_something_to_build(path: Path) -> bool:
    try:
        read, project = None if is_notebook(path) else read_kernels(path), new_project()
        return bool(
            read
            and any(
                t.is_entry and t.dsl.compiler for t in dsl_functions(parsed(path, read[0], project), project)
            )
        )
    except UserError:
        return False
