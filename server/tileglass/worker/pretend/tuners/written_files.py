"""Keeps a copy of each file before the program first changes it, so that tileglass can put it back.

Nothing is diverted, and so the program and its children read what they wrote. Python's audit events tell
of the writes, whichever function makes them. Native code raises none, and needs a patch of its own.
"""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...journal_format import MOST_BYTES_PUT_BACK, WrittenEntry
from .. import journal

_WRITES = os.O_WRONLY | os.O_RDWR
_MOST_COPIED_BYTES = 16 * MOST_BYTES_PUT_BACK
_NO_FOLDER = -1
"""What an audit event has in place of a `dir_fd` that was not given."""

_originals: dict[str, WrittenEntry] = {}
"""Each file that this process may have changed, as it was before."""
_looked_for: set[str] = set()
_copied_bytes = 0


def install() -> None:
    """Starts to watch the files that this process changes."""
    sys.addaudithook(_on_event)
    for owner, name in ((os.path, "exists"), (os.path, "isfile"), (Path, "exists"), (Path, "is_file")):
        setattr(owner, name, _noting(getattr(owner, name)))


def _noting(test: Callable[..., bool]) -> Callable[..., bool]:
    """A test of whether a file is there, which notes the files that are not. No audit event tells of that."""

    @functools.wraps(test)
    def noting(path: Any, *arguments: Any, **keywords: Any) -> bool:
        if not (is_there := test(path, *arguments, **keywords)):
            _note_lookup(path)
        return is_there

    return noting


def _note_lookup(file: object) -> None:
    if isinstance(file, str | bytes | os.PathLike):
        with contextlib.suppress(OSError, ValueError):
            _looked_for.add(os.path.abspath(os.fsdecode(file)))


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename", "os.remove", "sqlite3.connect"):
        return
    if (event == "open" and arguments[2] & _WRITES) or (event == "os.remove" and arguments[1] == _NO_FOLDER):
        note_write(arguments[0])
    elif event == "open":
        _note_lookup(arguments[0])
    elif event == "os.rename" and arguments[2:] == (_NO_FOLDER, _NO_FOLDER):
        _note_rename(*map(os.fsdecode, arguments[:2]))
    elif event == "sqlite3.connect":
        name = os.fsdecode(arguments[0])
        database = name.removeprefix("file:").partition("?")[0] if name.startswith("file:") else name
        note_database(database, ("", "-wal", "-shm", "-journal"))


def _note_rename(source: str, target: str) -> None:
    """Notes both names of a rename, and for a folder, the new name of each file that was written in it."""
    note_write(source)
    note_write(target)
    if os.path.isdir(source):
        folder = os.path.realpath(source) + os.sep
        for path in [each for each in _originals if each.startswith(folder)]:
            note_write(os.path.join(target, path.removeprefix(folder)))


def note_database(name: str, suffixes: tuple[str, ...]) -> None:
    """Notes the files in which native code may keep a database."""
    for suffix in suffixes:
        _note_lookup(name + suffix)
        note_write(name + suffix)


def note_write(file: object) -> None:
    """Notes that a file is about to change, if `file` is the name of one."""
    if not isinstance(file, str | bytes | os.PathLike):
        return
    # An error here would pass for the program's own, and its write will raise a better one.
    with contextlib.suppress(OSError, ValueError):
        path = os.path.realpath(os.fsdecode(file))
        if path.startswith(journal.setup()["folder"] + os.sep) or f"{os.sep}__pycache__{os.sep}" in path:
            return
        if path not in _originals:
            _originals[path] = _original(path, os.path.abspath(os.fsdecode(file)) in _looked_for)
        journal.write({"written": _originals[path]})


def _original(path: str, was_looked_for: bool) -> WrittenEntry:
    """What a file is now, with a copy in the run's folder unless it is large or no ordinary file."""
    global _copied_bytes
    if not os.path.lexists(path):
        return {"path": path, "is_new": True, "copy": None, "was_looked_for": was_looked_for}
    status, copy = os.stat(path), None
    is_affordable = status.st_size <= min(MOST_BYTES_PUT_BACK, _MOST_COPIED_BYTES - _copied_bytes)
    if stat.S_ISREG(status.st_mode) and is_affordable:
        _copied_bytes += status.st_size
        copy = shutil.copy2(path, os.path.join(journal.setup()["folder"], f"original-{journal.new_id()}"))
    return {"path": path, "is_new": False, "copy": copy, "was_looked_for": was_looked_for}
