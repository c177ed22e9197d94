"""Finds the kernels that `FILE[:LINE]` and `--kernel` name."""

from __future__ import annotations

from pathlib import Path

from tileglass.base.errors import UserError
from tileglass.check.batch.checked_file import CheckedFile
from tileglass.check.checker import Checkers
from tileglass.check.files import is_notebook, parsed, read_python
from tileglass.cli.notes import note
from tileglass.config.settings import Settings
from tileglass.dsls.dsl import DslFunction


def split_place(place: str) -> tuple[Path, int | None]:
    """The file and the line of `FILE[:LINE]`. A file whose name ends like a line is taken whole."""
    file, _, number = place.rpartition(":")
    has_line = bool(file) and number.isdecimal() and not Path(place).exists()
    path = Path(file if has_line else place)
    if not path.is_file():
        raise UserError(f"there is no file {path}")
    if has_line and int(number) == 0:
        raise UserError("lines count from 1")
    return path, int(number) if has_line else None


def open_kernels(path: Path, settings: Settings) -> CheckedFile:
    """Reads and checks the source of a file, which has to have a DSL's function."""
    if is_notebook(path):
        raise UserError(f"{path} is a notebook, whose kernels are not built; move them to a Python file")
    checker = Checkers(settings, note).of(path)
    if (read := read_python(path, checker.project)) is None:
        raise UserError(f"{path} has no kernel")
    file = CheckedFile(path, parsed(path, read.source, checker.project), checker)
    complaint = read.complaint(file.snapshot)
    if not file.snapshot.dsl_functions:
        raise UserError(complaint or f"{path} has no kernel")
    if complaint:
        note(complaint)
    return file


def chosen_kernels(file: CheckedFile, name: str | None, line: int | None) -> list[DslFunction]:
    """The kernel with a name, or else the one at a line, or else all that the file has."""
    at_line, entries = file.snapshot.function_at(line) if line else None, file.snapshot.entries
    if line and at_line is None:
        raise UserError(f"line {line} of {file.path} is not in a kernel")
    if name:
        if named := [kernel for kernel in entries if kernel.function.name == name]:
            return named
        names = ", ".join(kernel.function.name for kernel in entries) or "none"
        raise UserError(f"{file.path} has no entry kernel `{name}`; it has {names}")
    if at_line is None and not entries:
        raise UserError(f"{file.path} has only helpers; give a line to see the model of one")
    return [kernel for kernel in entries if kernel is at_line] or entries
