"""Finds the file that an import names, in the project or among the installed packages."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from functools import lru_cache
from pathlib import Path

from tileglass.base.immutable import immutable
from tileglass.project.dependencies import FOLDER, Stamp
from tileglass.project.roots import import_path
from tileglass.syntax.module import Module


@immutable
class Libraries:
    """The packages of the DSLs, at which the following of an import ends."""

    packages: frozenset[str] = frozenset()
    usual_names: Mapping[str, str] = field(default_factory=dict)
    """What a name such as `tl` stands for when it is imported from a package that is not at hand."""


class ImportFinder(ABC):
    """The following of imports, over whatever `stamp` and `load` say of the files."""

    def __init__(self, libraries: Libraries) -> None:
        self._libraries = libraries
        self._sites: Sequence[Path] = ()
        self._import_paths: dict[tuple[Path, str], list[Path]] = {}

    @abstractmethod
    def stamp(self, path: Path) -> Stamp:
        """What a path holds now."""

    @abstractmethod
    def load(self, path: Path) -> Module | None:
        """A file, or a folder as a package without `__init__.py`. None if it cannot be read."""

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
        key, sites = (_parent(importer.path), parts[0]), []
        if (folders_to_try := self._import_paths.get(key)) is None:
            folders_to_try = self._import_paths[key] = import_path(importer.path, parts[0])
        for folder in folders_to_try:
            if folder.name.endswith("-packages") and not importer.path.is_relative_to(folder / parts[0]):
                sites.append(folder)
            elif module := self._child(folder, parts[0]):
                return module, parts[1:]
        return next(filter(None, (self._installed(site, parts) for site in (*sites, *self._sites))), None)

    def submodule(self, package: Module, name: str) -> Module | None:
        """The module of this name directly inside a package."""
        if package.path is None:
            return None
        if package.path.name == "__init__.py":
            return self._child(_parent(package.path), name)
        return self._child(package.path, name) if self.stamp(package.path) == FOLDER else None

    def innermost(self, module: Module, parts: Sequence[str]) -> tuple[Module, tuple[str, ...]]:
        """Descends from a package through the parts that name submodules, all but the last."""
        while len(parts) > 1 and (inner := self.submodule(module, parts[0])):
            module, parts = inner, parts[1:]
        return module, tuple(parts)

    def _library_name(self, importer: Module, name: str) -> str:
        """The DSL's own name for an imported one: `compat.tl.load` may be `triton.language.load`."""
        if self._is_library(name) or name.partition(".")[0] in sys.stdlib_module_names:
            return name
        if (found := self.find(importer, name)) is None:
            usual = (self._libraries.usual_names.get(part) for part in name.split(".")[1:])
            position, library = next(((i, each) for i, each in enumerate(usual, 2) if each), (0, None))
            return ".".join([library, *name.split(".")[position:]]) if library else name
        home, rest = self.innermost(*found)
        passed_on = home.scope.resolve(rest) if rest else None
        is_bound = bool(rest) and (rest[0] in home.scope.bindings or "*" in home.scope.bindings)
        return passed_on if passed_on and is_bound and self._is_library(passed_on) else name

    def _is_library(self, name: str) -> bool:
        return name.partition(".")[0] in self._libraries.packages

    def _installed(self, site: Path, parts: list[str]) -> tuple[Module, list[str]] | None:
        """Finds an installed module only if it is written for a DSL, or passes on a name from one that is."""
        count = next((n for n in range(len(parts), 0, -1) if self._exists(site.joinpath(*parts[:n]))), 0)
        module = self._child(site.joinpath(*parts[: count - 1]), parts[count - 1]) if count else None
        if module is None:
            return None
        if any(map(self._is_library, _imported_names(module, self._libraries.usual_names))):
            return module, parts[count:]
        origins = [b.imported for name in parts[count:][:1] for b in module.scope.bindings.get(name, [])]
        relative = origins[0] if len(origins) == 1 and origins[0] else ""
        package = parts[:count] if module.path and module.path.name == "__init__.py" else parts[: count - 1]
        if relative.startswith(".") and not relative.startswith(".."):
            defined_at = package + relative[1:].split(".")
            return self._installed(site, defined_at) if defined_at != parts else None
        return None

    def _exists(self, stem: Path) -> bool:
        return self.stamp(stem) == FOLDER or self.stamp(stem.with_name(f"{stem.name}.py")) is not None

    def _child(self, folder: Path, name: str) -> Module | None:
        inner = _joined(folder, name)
        return (
            self.load(_joined(inner, "__init__.py"))
            or self.load(_joined(folder, f"{name}.py"))
            or self._package(inner)
        )

    def _package(self, folder: Path) -> Module | None:
        if module := self.load(_joined(folder, "__init__.py")):
            return module
        return self.load(folder) if self.stamp(folder) == FOLDER else None


@lru_cache(maxsize=8192)
def _joined(folder: Path, name: str) -> Path:
    """A path that is made once, since to make and to hash one costs more than to look it up."""
    return folder / name


@lru_cache(maxsize=1024)
def _parent(path: Path) -> Path:
    return path.parent


def _imported_names(module: Module, usual_names: Iterable[str]) -> Iterable[str]:
    """What a module imports. Only the names that a DSL usually has are followed into other files."""
    for name, bindings in module.scope.bindings.items():
        if name in usual_names:
            yield module.scope.resolve((name,)) or ""
        yield from (binding.imported for binding in bindings if binding.imported)
