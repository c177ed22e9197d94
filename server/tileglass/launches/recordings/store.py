"""Keeps recordings on disk: one file for each source file that defines launched kernels.

A recording is read through the project like any other file, so whatever is made from it goes stale when it
changes. The text that each of the program's files had is kept too, to tell later what has been edited.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import tempfile
import time
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from platformdirs import user_cache_path

from tileglass.project.files import Project
from tileglass.syntax.module import Module
from tileglass.syntax.text import Text
from tileglass.worker.journal_format import StorageEntry

_FORMAT = 2
_MOST_RUNS = 8
"""How many commands' recordings are kept for one file."""
_SECONDS_TO_KEEP = 90 * 24 * 3600


class StoredLaunch(TypedDict):
    """A launch as the journal has it, with what is known only at the end of the run."""

    order: int
    count: int
    place: tuple[str, int] | None
    grid: list[int] | None
    arguments: dict[str, Any]
    options: dict[str, Any]
    suppliers: dict[str, str]
    storages: dict[str, StorageEntry]
    names: dict[str, str]
    has_assumed_sizes: bool
    may_fail: bool
    compilation: NotRequired[str]
    result: NotRequired[tuple[str, int, list[str]]]
    """The fields of a `StoredResult`."""
    refusal: NotRequired[str]
    configs: NotRequired[list[dict[str, Any]]]
    """For each configuration, the fields that differ. Of `arguments`, it has only those that differ."""
    declared: NotRequired[int]
    declared_at: NotRequired[int | None]


class StoredDefinition(TypedDict):
    """A `DefinitionEntry` that names its function or class by key, and so outlives a move."""

    path: str
    key: str | None
    keeps_decorators: bool
    bindings: dict[str, str]


class StoredCompilation(TypedDict):
    """A `CompilationEntry` whose definitions are kept once for the whole run."""

    kernel: str
    values: dict[str, str]
    definitions: list[int]
    """Positions among the run's definitions, which many compilations share."""
    obstacle: str | None


class StoredKernel(TypedDict):
    """The launches of one kernel in one run."""

    dsl: str
    launches: list[StoredLaunch]


class StoredRun(TypedDict):
    """What one run of a program launched of the kernels of one file."""

    id: str
    command: list[str]
    folder: str
    target: str
    files: dict[str, str]
    """The digest of the text of each file of the program."""
    kernels: dict[str, StoredKernel]
    """By the key of the kernel's function."""
    compilations: dict[str, StoredCompilation]
    definitions: list[StoredDefinition]


class Stored(TypedDict):
    """The recordings of one source file, the newest first."""

    format: int
    runs: list[StoredRun]
    is_being_reported: bool
    """True only in memory, while `tileglass run` reports on its own launches and on no others."""


def folder() -> Path:
    """The folder of the user's cache that holds the recordings."""
    return user_cache_path("tileglass", appauthor=False) / "recordings"


def set_aside_folder() -> Path:
    """The folder for what programs wrote to the files that were then put back."""
    return folder() / "set-aside"


def path_for(source: Path) -> Path:
    """The file that holds the recordings of a source file's kernels."""
    return folder() / f"{hashlib.sha256(os.fsencode(source)).hexdigest()[:32]}.json"


def read(source: Path | None, project: Project) -> Stored:
    """The recordings of a file. One that is missing, damaged or of another format is empty."""
    if source is None or (stamp := project.stamp(path_for(source))) is None:
        return _stored([])
    if stamp not in _parsed:
        text = project.text(path_for(source))
        if len(_parsed) > 64:
            _parsed.clear()
        _parsed[stamp] = _parse(text.string if text else "")
    return _parsed.get(stamp) or _stored([])


_parsed: dict[str, Stored] = {}


def _parse(text: str) -> Stored:
    with contextlib.suppress(ValueError, TypeError, KeyError):
        stored: Stored = json.loads(text)
        if stored["format"] == _FORMAT:
            return stored
    return _stored([])


def _stored(runs: list[StoredRun], is_being_reported: bool = False) -> Stored:
    return {"format": _FORMAT, "runs": runs, "is_being_reported": is_being_reported}


def recorded_keys(module: Module, project: Project, dsl: str) -> set[str]:
    """The keys of those functions of a file that some run has launched as kernels of a DSL."""

    def launched(project: Project) -> set[str]:
        runs = read(module.path, project)["runs"]
        return {key for run in runs for key, kernel in run["kernels"].items() if kernel["dsl"] == dsl}

    # This rests on none of the file's text, so any statement can keep it.
    return (
        project.lasting(module, module.segments[0], (recorded_keys, dsl), launched)
        if module.segments
        else set()
    )


def show_only(source: Path, runs: list[StoredRun], project: Project) -> None:
    """Makes some runs the only recordings of a file that a project sees, whatever is on disk."""
    project.set_open(path_for(source), Text(json.dumps(_stored(runs, is_being_reported=True))))


def save(runs: Mapping[Path, StoredRun], texts: Mapping[str, Text]) -> None:
    """Adds one run's recordings of each file, in place of those of the same command. Raises `OSError`.

    `texts` are those of the program's files and of its results, by their digests.
    """
    (folder() / "texts").mkdir(parents=True, exist_ok=True, mode=0o700)
    for digest, text in texts.items():
        if (kept := folder() / "texts" / digest).exists():
            kept.touch()
        else:
            _write(kept, zlib.compress(text.string.encode(errors="surrogatepass"), 1))
    for source, run in runs.items():
        earlier: list[StoredRun] = []
        with contextlib.suppress(FileNotFoundError):
            earlier = _parse(path_for(source).read_text(errors="replace"))["runs"]
        others = [each for each in earlier if _command_of(each) != _command_of(run)]
        _write(path_for(source), json.dumps(_stored([run, *others][:_MOST_RUNS])).encode())
    _delete_unused((*folder().glob("*.json"), *folder().glob("texts/*"), *set_aside_folder().glob("*")))


def _command_of(run: StoredRun) -> object:
    return run["command"], run["folder"], run["target"]


def _write(path: Path, data: bytes) -> None:
    """Replaces a file at one stroke, since an editor may be reading it."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(data)
    os.replace(file.name, path)


def _delete_unused(paths: Iterable[Path]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _SECONDS_TO_KEEP:
                path.unlink()


def kept_text(digest: str) -> Text | None:
    """The text that a file had in a run, or that of a result; None if it is no longer kept."""
    try:
        return Text(
            zlib.decompress((folder() / "texts" / digest).read_bytes()).decode(errors="surrogatepass")
        )
    except (OSError, UnicodeError, zlib.error):
        return None
