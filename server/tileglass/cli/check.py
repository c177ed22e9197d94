"""`tileglass check`."""

from __future__ import annotations

import asyncio
import difflib
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import click

from tileglass.builds.builder import Builder
from tileglass.cli import machine_formats, text_format
from tileglass.core import Depth, UserError
from tileglass.source.module import Module
from tileglass.workspace import trust
from tileglass.workspace.batch import Batch, CheckedFile, load
from tileglass.workspace.checker import Checker, Checkers
from tileglass.workspace.files import python_files, write_atomically
from tileglass.workspace.fixing import fix_all
from tileglass.workspace.orders import Context, context_for, folder_of
from tileglass.workspace.settings import Settings

_FORMATS = {
    "text": text_format.render,
    "json": machine_formats.as_json,
    "github": machine_formats.as_github,
    "sarif": machine_formats.as_sarif,
}


@dataclass(frozen=True)
class CheckOptions:
    settings: Settings
    depth: Depth
    all_configs: bool
    style: str
    fix: bool
    unsafe_fixes: bool
    diff: bool


@cache
def note(message: str) -> None:
    """Each is said once."""
    click.echo(f"note: {message}", err=True)


def run_check(paths: list[Path], options: CheckOptions) -> int:
    # Syntax trees stay to the end, and the collector would spend a third of the run going over them.
    gc.set_threshold(200_000, 50)
    files, all_read, checkers = [], True, Checkers(options.settings, note)
    for path in python_files(paths):
        try:
            if loaded := load(path):
                checker = checkers.of(path)
                files.append(CheckedFile(path, _fixed(path, *loaded, checker, options), checker))
        except UserError as error:
            click.echo(f"error: {error}", err=True)
            all_read = False
    if options.depth is not Depth.NONE and not options.diff:
        contexts = _Consent(options.settings).contexts(files)
        asyncio.run(_build(contexts, options))
    results = [(file, file.findings()) for file in files]
    if not options.diff and (report := _FORMATS[options.style](results)):
        click.echo(report)
    return int(not all_read or any(finding.is_fault for _, findings in results for finding in findings))


def _fixed(path: Path, module: Module, encoding: str, checker: Checker, options: CheckOptions) -> Module:
    if not (options.fix or options.diff):
        return module
    fixed, count = fix_all(module, checker, options.unsafe_fixes)
    if count and options.diff:
        lines = difflib.unified_diff(module.text.lines, fixed.text.lines, str(path), str(path))
        unended = "\n\\ No newline at end of file\n"
        click.echo("".join(s if s.endswith(("\n", "\r")) else s + unended for s in lines if s[1:]), nl=False)
        return module
    if count:
        try:
            write_atomically(path, fixed.text.string.encode(encoding))
        except OSError as error:
            raise UserError(f"cannot write {path}: {error.strerror}") from error
        note(f"applied {text_format.counted(count, 'fix', 'fixes')} to {path}")
    return fixed


class _Consent:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def contexts(self, files: list[CheckedFile]) -> dict[CheckedFile, Context]:
        """For the files that may be built."""
        found = {}
        for file in files:
            path = file.path.resolve()
            runs_code = any(kernel.traced.dsl.compiler for kernel in file.kernels)
            if file.kernels and (self._settings.trusted or self._is_trusted(path, ask=runs_code)):
                found[file] = context_for(path, folder_of(path), self._settings, note)
        return found

    def _is_trusted(self, path: Path, ask: bool) -> bool:
        folder, trusted = folder_of(path), trust.is_trusted(path)
        if trusted is None and ask and sys.stdin.isatty() and sys.stderr.isatty():
            trusted = click.confirm(f"Building runs code from {folder}. Trust this folder?", err=True)
            trust.remember(folder, trusted)
        if not trusted and ask:
            note(
                f"{folder} is not trusted, so only the source was checked; "
                "to build, pass --compile gpu or run `tileglass trust`"
            )
        return bool(trusted)


async def _build(contexts: dict[CheckedFile, Context], options: CheckOptions) -> None:
    builder = Builder()
    batch = Batch(builder, options.depth, slice(None) if options.all_configs else None)
    work = [(file, kernel, context) for file, context in contexts.items() for kernel in file.kernels]
    try:
        with _progress(len(work)) as advance:
            await asyncio.gather(*(batch.build(*each, advance) for each in work))
    finally:
        await builder.close()


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    if not (total and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("building kernels", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=total)
        yield lambda: progress.advance(task)
