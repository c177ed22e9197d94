"""Works out where an interpreter finds its packages, from its files alone, since it may not be trusted.

This follows CPython's `site` module, with Debian's additions to it.
"""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

_VERSIONED_NAME = re.compile(r"python3\.\d+t?")
_FINDER_IMPORT = re.compile(r"import (__editable___\w+_finder)\b")


def sites_of(python: str) -> list[Path]:
    """The folders that an interpreter imports packages from, in order, without its standard library."""
    # A worker runs in a folder of its own, where a relative entry finds nothing.
    folders = [
        Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if os.path.isabs(entry)
    ]
    editable: list[Path] = []
    for site in filter(os.path.isdir, _site_folders(Path(python))):
        folders.append(site)
        for line in _pth_lines(site):
            if finder := _FINDER_IMPORT.match(line):
                editable += _editable_folders(site / f"{finder[1]}.py")
            elif not line.startswith(("#", "import ", "import\t")):
                folders.append(Path(os.path.normpath(site / line)))
    return [folder for folder in dict.fromkeys([*folders, *editable]) if os.path.isdir(folder)]


def package_folder(python: str, package: str) -> Path | None:
    """The folder of a top-level package. As in Python, one with `__init__.py` wins over one without."""
    folders = [folder for site in sites_of(python) if os.path.isdir(folder := site / package)]
    for folder in folders:
        if os.path.isfile(folder / "__init__.py"):
            return folder
    # An uninstalled package may leave folders behind, with no source in them.
    return next((folder for folder in folders if any(folder.rglob("*.py"))), None)


def _site_folders(python: Path) -> Iterator[Path]:
    """The folders that `site` considers: the environment's, the user's and the installation's."""
    real = Path(os.path.realpath(python))
    environment = python.parent.parent
    # CPython follows no link to find this file, so a link to an environment's `python` is outside it.
    config = _venv_config(environment / "pyvenv.cfg")
    installation = real.parent.parent
    if config is not None and real.parent == Path(os.path.realpath(python.parent)) and "home" in config:
        installation = Path(config["home"]).parent
    library = _library_name(real, installation if config is None else environment, config or {})
    if config is not None:
        yield from _sites_under(environment, library)
        if config.get("include-system-site-packages", "true").lower() != "true":
            return
    if not os.environ.get("PYTHONNOUSERSITE"):
        user_base = os.environ.get("PYTHONUSERBASE") or os.path.expanduser("~/.local")
        yield Path(user_base, "lib", library, "site-packages")
    if installation == Path("/usr") and not os.path.isdir("/usr/lib/python3/dist-packages"):
        yield from _sites_under(Path("/usr/local"), library)  # Where Fedora's pip installs.
    yield from _sites_under(installation, library)


def _sites_under(prefix: Path, library: str) -> Iterator[Path]:
    if not os.path.islink(prefix / "lib64"):
        yield prefix / "lib64" / library / "site-packages"
    yield prefix / "lib" / library / "site-packages"
    yield prefix / "local/lib" / library / "dist-packages"
    yield prefix / "lib/python3/dist-packages"
    yield prefix / "lib" / library / "dist-packages"


def _venv_config(path: Path) -> dict[str, str] | None:
    """The entries of a `pyvenv.cfg`, or None if there is none."""
    if not os.path.isfile(path):
        return None
    entries = (line.partition("=") for line in _read(path).splitlines())
    return {key.strip().lower(): value.strip() for key, _, value in entries}


def _library_name(real: Path, prefix: Path, config: dict[str, str]) -> str:
    """The name of the interpreter's folder under `lib`, such as `python3.12`."""
    present = sorted(path.name for path in prefix.glob("lib/python3.*") if not path.is_symlink())
    version = ".".join((config.get("version_info") or config.get("version") or "").split(".")[:2])
    for name in (real.name, f"python{version}", f"python{version}t"):
        if _VERSIONED_NAME.fullmatch(name) and name in present:
            return name
    return present[-1] if present else f"python3.{sys.version_info.minor}"


def _pth_lines(site: Path) -> Iterator[str]:
    for listing in sorted(site.glob("[!.]*.pth")):
        yield from filter(None, map(str.rstrip, _read(listing).splitlines()))


def _editable_folders(finder: Path) -> list[Path]:
    """The folders of the packages that an import hook of setuptools maps, as for a checkout of Triton."""
    try:
        statements = ast.parse(_read(finder)).body
    except (SyntaxError, ValueError, RecursionError):
        return []
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name("MAPPING")], ast.Dict(names, places)) | ast.AnnAssign(
                ast.Name("MAPPING"), _, ast.Dict(names, places)
            ):
                return [
                    Path(str(place.value)).parent
                    for name, place in zip(names, places, strict=True)
                    if isinstance(name, ast.Constant)
                    and isinstance(place, ast.Constant)
                    and Path(str(place.value)).name == name.value
                ]
    return []


def _read(path: Path) -> str:
    """A file's text, which is empty if it cannot be read: Python passes over such a file too."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return ""
