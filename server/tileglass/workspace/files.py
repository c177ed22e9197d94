"""Finding and writing files."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from tileglass.core import UserError
from tileglass.dsls.registry import may_have_kernels
from tileglass.source.module import Module, Unparsable
from tileglass.source.text import Text, read_source

IR_SUFFIXES = (".mlir", ".ttir", ".ttgir")
_IGNORE_FILES = (".ignore", ".gitignore", ".git/info/exclude")
Ignores = list[tuple[Path, GitIgnoreSpec]]
"""Each with its folder, the one that takes precedence first."""


def source_files(paths: Iterable[Path]) -> list[Path]:
    """Files as named; in folders, all but hidden folders, environments and what ignore files list."""
    found: dict[Path, Path] = {}
    for path in paths:
        for file in _walk(path, _inherited(path.resolve())) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _ignores_in(folder: Path) -> Ignores:
    listings = (path for name in _IGNORE_FILES if (path := folder / name).is_file())
    return [
        (folder, GitIgnoreSpec.from_lines(path.read_text(errors="replace").splitlines())) for path in listings
    ]


def _inherited(folder: Path) -> Ignores:
    """From above, within a repository. A folder that is asked for by name is never ignored as a whole."""
    top = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)
    found = [each for above in folder.parents if above.is_relative_to(top) for each in _ignores_in(above)]
    return [
        (base, spec) for base, spec in found if not spec.match_file(f"{folder.relative_to(base).as_posix()}/")
    ]


def _walk(folder: Path, ignores: Ignores) -> Iterator[Path]:
    real = folder.resolve()
    ignores = [*_ignores_in(real), *ignores]
    for path in sorted(folder.iterdir()):
        is_folder = path.is_dir()
        names = (
            (spec, (real / path.name).relative_to(base).as_posix() + "/" * is_folder)
            for base, spec in ignores
        )
        verdicts = (spec.check_file(name).include for spec, name in names)
        if path.name.startswith(".") or next((verdict for verdict in verdicts if verdict is not None), False):
            continue
        if not is_folder:
            if path.suffix in (".py", *IR_SUFFIXES) and path.is_file():
                yield path
        elif not (path.is_symlink() or (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()):
            yield from _walk(path, ignores)


def write_atomically(path: Path, data: bytes) -> None:
    """Through a link, and keeping the file's permissions."""
    real = path.resolve()
    handle, name = tempfile.mkstemp(dir=real.parent, prefix=f".{real.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
        if real.exists():
            shutil.copymode(real, name)
        os.replace(name, real)
    finally:
        Path(name).unlink(missing_ok=True)


def is_ir_file(path: Path | None) -> bool:
    return path is not None and path.suffix in IR_SUFFIXES


def read_ir(path: Path) -> Text:
    try:
        return Text(path.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise UserError(f"cannot check {path}: {error}") from error


def read_kernels(path: Path) -> tuple[str, str] | None:
    """A file's text and encoding; None if it mentions no DSL."""
    try:
        if not may_have_kernels(path.read_bytes().decode("latin-1")):
            return None
        return read_source(path)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except (SyntaxError, UnicodeError) as error:
        raise UserError(f"cannot check {path}: {error}") from error


def parsed(path: Path, source: str) -> Module:
    try:
        return Module(Text(source), path.resolve())
    except Unparsable as error:
        raise UserError(f"cannot check {path}: {error}") from error
