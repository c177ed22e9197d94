"""`tileglass doctor`. It starts an interpreter other than our own only in a trusted folder."""

from __future__ import annotations

import asyncio
import contextlib
import platform
import sys
from collections.abc import AsyncIterator
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path

import click

from tileglass.base.errors import UserError
from tileglass.base.platforms import why_no_workers
from tileglass.base.wording import byte_size
from tileglass.builds.builder import Builder
from tileglass.builds.processes.interpreters import installed_version
from tileglass.builds.processes.worker_process import Unavailable
from tileglass.check.files import parsed, read_kernels
from tileglass.config import trust
from tileglass.config.context import Context, context_for, environment_holder, folder_of
from tileglass.config.settings import Settings, project_settings
from tileglass.dsls.dsl import Dsl
from tileglass.dsls.registry import DSLS, new_project
from tileglass.launches.targets import TARGETS, default_target_warning
from tileglass.project.discovery import source_files

Row = tuple[str, str, str | None]
"""A subject, what was found, and what to do if something is missing."""

_UNUSED = "not installed, and not used here"
_WITHOUT_MLIR = (
    "Hovers show no model, and files of IR are not verified. MLIR has wheels up to Python 3.14, "
    "for Linux with glibc 2.28 and for macOS 14 on Apple silicon."
)


def run_doctor(path: Path, flags: Settings) -> None:
    """Prints a row for each thing that applies to a path, with advice under those that are missing."""

    async def report() -> None:
        async with Builder() as builder:
            async for subject, found, advice in _rows(path.resolve(), flags, builder):
                mark = click.style("!", "yellow") if advice else click.style("✓", "green")
                mark = "-" if found == _UNUSED else mark
                click.echo(f"{mark} {subject:<10} {found}" + (f"\n{'':13}{advice}" if advice else ""))

    asyncio.run(report())


async def _rows(path: Path, flags: Settings, builder: Builder) -> AsyncIterator[Row]:
    inside = path / "kernel.py" if path.is_dir() else path
    folder, complaints = folder_of(inside), list[str]()
    settings = flags.over(project_settings(folder, complaints.append))
    yield "tileglass", f"{version('tileglass')} on Python {platform.python_version()}, {sys.executable}", None
    given = [
        f"{f.name} = {value!r}" for f in fields(settings) if (value := getattr(settings, f.name)) is not None
    ]
    yield "settings", ", ".join(given) or f"defaults; {folder / 'pyproject.toml'} sets none", None
    for complaint in complaints:
        yield "settings", complaint, "Mend or remove it."
    try:
        is_trusted = bool(trust.is_trusted(inside))
        advice = None if is_trusted else "Kernels are not built here until you run `tileglass trust` on it."
        told = folder if bool(trust.is_trusted(folder)) == is_trusted else inside.parent
        yield "trust", f"{told} is {'' if is_trusted else 'not '}trusted", advice
    except UserError as error:
        is_trusted = False
        yield "trust", str(error), "No folder is trusted until then."
    limits = (f"{name} ({byte_size(TARGETS[name].shared_limit)} shared)" for name in settings.build_targets)
    if settings.targets:
        yield "targets", ", ".join(limits), None
    else:
        yield "targets", f"{', '.join(limits)}, the default here", default_target_warning()
    may_run = is_trusted or flags.python is not None
    context = (
        context_for(inside, folder, flags, lambda _: None)
        if is_trusted
        else Context(settings, environment_holder(folder))
    )
    for dsl in DSLS:
        is_missing = dsl.compiler is not None and context.python(dsl.compiler.package) is None
        if is_missing and not _is_used(dsl, path):
            yield dsl.title, _UNUSED, None
        else:
            yield await _dsl_row(dsl, context, may_run, builder)
    try:
        yield "model", f"verified by {await builder.workers.mlir().compiler()}", None
    except Unavailable as error:
        yield "model", str(error), _WITHOUT_MLIR


def _is_used(dsl: Dsl, path: Path) -> bool:
    """Whether a file, or one in a folder, has a function that a DSL compiles."""
    project = new_project()
    for file in source_files([path], (".py",), lambda _: None):
        with contextlib.suppress(UserError):
            read = read_kernels(file)
            # Parsing only the files that name it keeps a large project quick.
            if (
                read
                and dsl.import_name in read[0]
                and dsl.dsl_functions(parsed(file, read[0], project), project)
            ):
                return True
    return False


async def _dsl_row(dsl: Dsl, context: Context, may_run: bool, builder: Builder) -> Row:
    if dsl.compiler is None:
        return dsl.title, "only the source is checked, which needs nothing installed", None
    package = dsl.compiler.package
    if why := why_no_workers():
        return dsl.title, "only the source is checked", f"{why}."
    advice = f"For builds: {dsl.compiler.how_to_get}."
    if (python := context.python(package)) is None:
        return dsl.title, "no interpreter has it, so only the source is checked", advice
    if python != sys.executable and not may_run:
        found = installed_version(python, package, dsl.distribution) or "of unknown version"
        return dsl.title, f"{package} {found} in {python}, which was not started", None
    try:
        return (
            dsl.title,
            f"{await builder.workers.get(python, dsl.compiler.name).compiler()} in {python}",
            None,
        )
    except Unavailable as error:
        return dsl.title, str(error), advice
