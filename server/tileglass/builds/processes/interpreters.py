"""Chooses the interpreter that builds, by looking at files alone."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.metadata
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from tileglass.builds.processes.import_paths import package_folder, sites_of


def find_interpreter(package: str, project: Path | None, editors_choice: str | None = None) -> str | None:
    """The first interpreter that has a package; None if none has.

    The order is the editor's choice, the active environment, the project's `.venv`, and our own.
    """
    prefixes = [*_active_environments(), *([project / ".venv"] if project else [])]
    for python in filter(None, (editors_choice, *(str(prefix / "bin" / "python") for prefix in prefixes))):
        # By the package and not its metadata: other distributions, such as pytorch-triton, bring it too.
        if os.path.exists(python) and package_folder(python, package):
            return python
    return own_interpreter(package)


def _active_environments() -> Iterator[Path]:
    if os.environ.get("PRE_COMMIT"):
        # pre-commit sets VIRTUAL_ENV to the hook's own environment. The user's is still on PATH, behind it.
        prefixes = (Path(entry).parent for entry in os.get_exec_path() if os.path.isabs(entry))
        for prefix in prefixes:
            if os.path.isfile(prefix / "pyvenv.cfg") and prefix.resolve() != Path(sys.prefix).resolve():
                yield prefix
                break
    elif virtual := os.environ.get("VIRTUAL_ENV"):
        yield Path(virtual)
    if conda := os.environ.get("CONDA_PREFIX"):
        yield Path(conda)


def interpreter_path(given: str, base: Path) -> str:
    """The absolute path of the interpreter that a name or a path means in the folder `base`.

    Links are kept: a virtual environment's `python` is a link that must not be followed.
    """
    on_path = shutil.which(given) if os.sep not in given else None
    path = Path(os.path.abspath(on_path or base / os.path.expanduser(given)))
    # A shim chooses by the working folder, and a worker's is not the project's.
    if path.parent.name == "shims" and os.path.isdir(path.parent.parent / "versions"):
        return _behind_pyenv_shim(path, base) or str(path)
    return str(path)


def _behind_pyenv_shim(shim: Path, folder: Path) -> str | None:
    """The interpreter that pyenv would start in a folder."""
    versions = shim.parent.parent / "versions"
    for wanted in _pyenv_choices(shim.parent.parent, folder):
        # A project's `.python-version` chooses among installed versions, and must not lead out of them.
        if os.path.isabs(wanted) or ".." in wanted:
            continue
        releases = [
            name for name in os.listdir(versions) if re.fullmatch(rf"{re.escape(wanted)}(\.\d+)+", name)
        ]
        releases.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)], reverse=True)
        for name in (wanted, *releases):
            if os.path.isfile(python := versions / name / "bin" / shim.name):
                return str(python)
    others = (entry for entry in os.get_exec_path() if os.path.isabs(entry) and Path(entry) != shim.parent)
    return shutil.which(shim.name, path=os.pathsep.join(others))


def _pyenv_choices(root: Path, folder: Path) -> list[str]:
    if chosen := os.environ.get("PYENV_VERSION"):
        return chosen.split(":")
    for listing in (*(above / ".python-version" for above in (folder, *folder.parents)), root / "version"):
        with contextlib.suppress(OSError):
            if listing.is_file():
                lines = map(str.split, listing.read_text(errors="replace").splitlines())
                return [words[0] for words in lines if words and not words[0].startswith("#")]
    return []


def installed_version(python: str, package: str, distribution: str | None = None) -> str | None:
    """A package's version, from the metadata that an interpreter would find. The interpreter is not run."""
    # Site by site, since a distribution of another name may bring the package and hide a later one.
    for site in sites_of(python):
        named = importlib.metadata.distributions(name=distribution or package, path=[str(site)])
        others = importlib.metadata.distributions(path=[str(site)])
        bringing = (found for found in others if package in (found.read_text("top_level.txt") or "").split())
        if found := next(chain(named, bringing), None):
            return found.version
    return None


def fingerprint(python: str, package: str) -> str | None:
    """A digest that changes with any file of a package, or None if the interpreter lacks the package."""
    folder = package_folder(python, package)
    return folder_fingerprint(folder) if folder else None


def folder_fingerprint(top: Path) -> str:
    """A digest of the names, sizes and times of the files under a folder."""
    stamps = []
    for folder, inner, files in os.walk(top):
        inner[:] = sorted(set(inner) - {"__pycache__", "include"})
        for name in sorted(files):
            with contextlib.suppress(OSError):
                status = os.stat(f"{folder}/{name}")
                stamps.append((folder, name, status.st_size, status.st_mtime_ns))
    return hashlib.sha256(repr(stamps).encode()).hexdigest()


def own_interpreter(package: str) -> str | None:
    """The interpreter that runs tileglass, if it has the package."""
    return sys.executable if importlib.util.find_spec(package) else None


def is_own(python: str) -> bool:
    """Whether an interpreter is ours, under any of the names that it has in its folder."""
    return Path(python).parent == Path(sys.executable).parent
