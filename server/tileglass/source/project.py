"""Finds and parses the files that a module imports."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

from tileglass.source.module import Module, Unparsable
from tileglass.source.text import Text, read_source


class Project:
    """`opened` gives the editor's version of a file, which takes precedence over the disk's."""

    def __init__(self, opened: Callable[[Path], Module | None] = lambda _: None) -> None:
        self._opened = opened
        self._parsed: dict[Path, tuple[tuple[int, int], Module | None]] = {}

    def load(self, path: Path) -> Module | None:
        """A file, or a folder as a package without `__init__.py`. None if it cannot be read."""
        if module := self._opened(path):
            return module
        try:
            status = path.stat()
        except OSError:
            return None
        stamp = (status.st_mtime_ns, status.st_size)
        if path not in self._parsed or self._parsed[path][0] != stamp:
            self._parsed[path] = stamp, _parse(path)
        return self._parsed[path][1]

    def find(self, importer: Module, name: str) -> tuple[Module, list[str]] | None:
        """The top package of a dotted name, and the parts that remain. Leading dots are relative."""
        if importer.path is None:
            return None
        parts = name.lstrip(".").split(".")
        if level := len(name) - len(name.lstrip(".")):
            folders = importer.path.parents
            package = self._package(folders[level - 1]) if level <= len(folders) else None
            return (package, parts) if package else None
        if parts[0] in sys.stdlib_module_names:
            return None
        for folder in _search_path(importer.path, parts[0]):
            if module := self._child(folder, parts[0]):
                return module, parts[1:]
        return None

    def submodule(self, package: Module, name: str) -> Module | None:
        if package.path is None:
            return None
        if package.path.name == "__init__.py":
            return self._child(package.path.parent, name)
        return self._child(package.path, name) if package.path.is_dir() else None

    def _child(self, folder: Path, name: str) -> Module | None:
        return (
            self.load(folder / name / "__init__.py")
            or self.load(folder / f"{name}.py")
            or self._package(folder / name)
        )

    def _package(self, folder: Path) -> Module | None:
        return self.load(folder / "__init__.py") or (self.load(folder) if folder.is_dir() else None)


def project_root(path: Path) -> Path | None:
    """The nearest folder above a file that is a Python project or a repository."""
    marks = ("pyproject.toml", "setup.py", ".git")
    return next((folder for folder in path.parents if any((folder / m).exists() for m in marks)), None)


def _search_path(importer: Path, top: str) -> list[Path]:
    folders = [folder.parent for folder in importer.parents if folder.name == top]
    folders.append(importer.parent)
    if above := next((folder for folder in importer.parents if not (folder / "__init__.py").exists()), None):
        folders.append(above)
    if root := project_root(importer):
        folders += [root, root / "src"]
    return folders


def _parse(path: Path) -> Module | None:
    try:
        return Module(Text("" if path.is_dir() else read_source(path)[0]), path)
    except (OSError, SyntaxError, UnicodeError, Unparsable):
        return None
