"""Finds the files to check."""

from __future__ import annotations

import os
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tileglass.base.immutable import immutable
from tileglass.project.ignore_files import IgnoreFile, kept_by_git, repository_top


def source_files(
    paths: Iterable[Path], suffixes: Container[str], complain: Callable[[str], None]
) -> list[Path]:
    """The named files, and those in the named folders that are not hidden, ignored or in an environment."""
    found: dict[Path, Path] = {}
    for path in paths:
        for file in files_under(path, suffixes, complain) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def files_under(folder: Path, suffixes: Container[str], complain: Callable[[str], None]) -> Iterator[Path]:
    """The project's own files in a folder and below it."""
    return _walk(folder, None, suffixes, complain)


@immutable
class _Rules:
    """What decides which entries of a folder are ignored. In each list the nearest file comes first."""

    kept: set[Path] | None
    """What git keeps. Where git has no say, as in an unpacked archive, `of_git` stands in for it."""
    of_git: tuple[IgnoreFile, ...] = ()
    overrides: tuple[IgnoreFile, ...] = ()
    """The `.ignore` files, which git does not read and which win over it."""

    def inside(self, folder: Path) -> _Rules:
        """The rules for the entries of a folder, with its own ignore files."""
        rules = self
        if os.path.exists(folder / ".git"):
            rules = replace(self, kept=kept_by_git(folder), of_git=())
        elif self.kept is not None and folder not in self.kept:
            rules = replace(self, kept=None, of_git=())  # An `.ignore` file took it back.
        return rules.with_files_of(folder)

    def with_files_of(self, folder: Path) -> _Rules:
        of_git = _read(folder, ".gitignore", ".git/info/exclude") if self.kept is None else ()
        return _Rules(self.kept, (*of_git, *self.of_git), (*_read(folder, ".ignore"), *self.overrides))

    def ignores(self, path: Path, is_folder: bool) -> bool:
        for file in (*self.overrides, *self.of_git):
            if (verdict := file.ignores(path, is_folder)) is not None:
                return verdict
        return self.kept is not None and path not in self.kept


def _read(folder: Path, *names: str) -> tuple[IgnoreFile, ...]:
    return tuple(IgnoreFile(folder, folder / name) for name in names if os.path.isfile(folder / name))


def _rules_of_named(folder: Path) -> _Rules:
    """The rules for a folder that was asked for by name, and so is never ignored as a whole."""
    rules, top = _Rules(kept_by_git(folder)), repository_top(folder) or folder
    for above in reversed(folder.parents):
        if above.is_relative_to(top):
            rules = rules.with_files_of(above)
    of_git, overrides = (
        tuple(file for file in files if not file.ignores_all_of(folder))
        for files in (rules.of_git, rules.overrides)
    )
    return _Rules(rules.kept, of_git, overrides).with_files_of(folder)


def _walk(
    folder: Path, outer: _Rules | None, suffixes: Container[str], complain: Callable[[str], None]
) -> Iterator[Path]:
    real = folder.resolve()
    try:
        rules = outer.inside(real) if outer else _rules_of_named(real)
        paths = sorted(folder.iterdir())
    except OSError as error:
        complain(f"cannot read {error.filename}: {error.strerror}")
        return
    for path in paths:
        if path.name.startswith("."):
            continue
        is_folder = os.path.isdir(path)
        if not (_may_enter(path) if is_folder else path.suffix in suffixes and os.path.isfile(path)):
            continue
        if not rules.ignores(real / path.name, is_folder):
            yield from _walk(path, rules, suffixes, complain) if is_folder else [path]


def _may_enter(folder: Path) -> bool:
    """Whether a folder is the project's own, and so neither a link nor an environment."""
    return not (folder.is_symlink() or any(os.path.exists(folder / m) for m in ("pyvenv.cfg", "conda-meta")))
