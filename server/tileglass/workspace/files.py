"""Finding and writing files."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec


def python_files(paths: Iterable[Path]) -> list[Path]:
    """Files as named; in folders, all but hidden folders, environments and what `.gitignore` lists."""
    found: dict[Path, Path] = {}
    for path in paths:
        for file in _walk(path, []) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _walk(folder: Path, ignores: list[tuple[Path, GitIgnoreSpec]]) -> Iterator[Path]:
    if (listing := folder / ".gitignore").is_file():
        ignores = [
            (folder, GitIgnoreSpec.from_lines(listing.read_text(errors="replace").splitlines())),
            *ignores,
        ]
    for path in sorted(folder.iterdir()):
        is_folder = path.is_dir()
        names = ((spec, path.relative_to(base).as_posix() + "/" * is_folder) for base, spec in ignores)
        verdicts = (spec.check_file(name).include for spec, name in names)
        if path.name.startswith(".") or next((verdict for verdict in verdicts if verdict is not None), False):
            continue
        if not is_folder:
            if path.suffix == ".py" and path.is_file():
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
