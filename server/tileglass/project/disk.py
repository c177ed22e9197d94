"""The texts of a project's files, from the editor if they are open there, and otherwise from disk."""

from __future__ import annotations

import hashlib
import os
import stat
from pathlib import Path

from tileglass.project.dependencies import FOLDER, Stamp
from tileglass.syntax.text import BOM, Text, read_source

FileStatus = tuple[int, int, int, int]
"""A file's inode, size and times. The time of its last change catches a tool that restores `mtime`."""


class Disk:
    """A view of the files that stays the same from one `refresh` to the next."""

    def __init__(self) -> None:
        self.opened: dict[Path, Text] = {}
        self._stamps: dict[Path, Stamp] = {}
        self._digests: dict[Path, tuple[FileStatus, Stamp]] = {}

    def refresh(self) -> None:
        """Looks at the disk again for each file that is next asked for."""
        self._stamps = {}

    def has_changed(self) -> bool:
        """Whether any file that was asked for since the last `refresh` now holds something else."""
        closed = (each for each in list(self._stamps.items()) if each[0] not in self.opened)
        return any(self._stamp_on_disk(path) != stamp for path, stamp in closed)

    def set_open(self, path: Path, text: Text | None) -> None:
        """Makes an editor's text stand for a file; None hands the file back to the disk."""
        if text is None:
            self.opened.pop(path, None)
        else:
            self.opened[path] = text
        self._stamps.pop(path, None)

    def stamp(self, path: Path) -> Stamp:
        stamps = self._stamps
        if path not in stamps:
            stamps[path] = digest(text) if (text := self.opened.get(path)) else self._stamp_on_disk(path)
        return stamps[path]

    def holds(self, path: Path, text: Text) -> bool:
        """Whether a text is the one that stands for a file."""
        return self.opened.get(path) is text or digest(text) == self.stamp(path)

    def text(self, path: Path) -> Text | None:
        """The text of a file, which is empty for a folder; None if it cannot be read."""
        if text := self.opened.get(path):
            return text
        try:
            return Text("" if path.is_dir() else read_source(path)[0])
        except (OSError, SyntaxError, UnicodeError):
            return None

    def _stamp_on_disk(self, path: Path) -> Stamp:
        status = status_of(path)
        if status is None:
            return FOLDER if path.is_dir() else None
        if path not in self._digests or self._digests[path][0] != status:
            text = self.text(path)
            self._digests[path] = status, digest(text) if text else None
        return self._digests[path][1]


def status_of(path: Path | str) -> FileStatus | None:
    """The status of a regular file; None for anything else."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    if not stat.S_ISREG(found.st_mode):
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def is_on_disk(path: Path, text: Text) -> bool:
    """Whether a file holds a text."""
    stored = Disk().text(path)
    return stored is not None and stored.string.removeprefix(BOM) == text.string.removeprefix(BOM)


def digest(text: Text) -> str:
    """A hash of a text, which a byte-order mark does not change."""
    return hashlib.sha1(text.string.removeprefix(BOM).encode(errors="surrogatepass")).hexdigest()
