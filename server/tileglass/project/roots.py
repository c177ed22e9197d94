"""Where a project starts, and where its imports are looked for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

_MARKS = ("pyproject.toml", "setup.py", ".git")


def project_root(path: Path) -> Path | None:
    """The nearest folder above a file that is a Python project or a repository."""
    return next((folder for folder in path.parents if any((folder / mark).exists() for mark in _MARKS)), None)


def search_root(folder: Path) -> tuple[Path, bool]:
    """The folder whose files may use those in `folder`, and whether its subfolders count.

    That is the project, if there is one.
    """
    around = [folder, *folder.parents]
    site = next((above for above in around if above.name.endswith("-packages")), None)
    if site and site != folder:
        return around[around.index(site) - 1], True
    if root := project_root(folder / "file"):
        return root, True
    return root_outside_project(around)


def root_outside_project(around: Sequence[Path]) -> tuple[Path, bool]:
    """The search root for the first of some folders, each of which is in the next: the outermost package.

    A loose file has only its neighbours, since it may well lie in a home folder.
    """
    packages = [above for above in around if (above / "__init__.py").exists()]
    return (packages[-1], True) if packages else (around[0], False)


def import_path(importer: Path, top: str) -> list[Path]:
    """The project's folders in which the top-level package `top` is looked for, in order."""
    folders = [folder.parent for folder in importer.parents if folder.name == top]
    folders.append(importer.parent)
    if above := next((folder for folder in importer.parents if not (folder / "__init__.py").exists()), None):
        folders.append(above)
    if root := project_root(importer):
        folders += [root, root / "src"]
    return folders
