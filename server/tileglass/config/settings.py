"""One type of settings for `pyproject.toml`, the editor and the command line."""

from __future__ import annotations

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from tileglass.base.errors import UserError
from tileglass.base.immutable import immutable
from tileglass.builds.processes.interpreters import interpreter_path
from tileglass.dsls.registry import DSLS, RULES
from tileglass.flow.profile import Release
from tileglass.launches.targets import TARGETS, default_target

Complain = Callable[[str], None]


class SettingsError(UserError):
    """A mistake in a project's settings. It ends a command, whose verdict would not be the one asked for."""


@immutable
class Settings:
    """The settings from one source, or from several laid over each other. None is unset.

    `environment` is the editor's interpreter, which is used only if it has the DSL.
    """

    targets: tuple[str, ...] | None = None
    python: str | None = None
    trusted: bool | None = None
    timeout: float | None = None
    environment: str | None = None
    yield_hints: bool | None = None
    type_hints: bool | None = None
    argument_hints: bool | None = None
    cost_hints: bool | None = None
    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] | None = None
    versions: tuple[tuple[str, Release], ...] | None = None
    max_registers: int | None = None
    max_spill_bytes: int | None = None
    max_shared_bytes: int | None = None

    def over(self, base: Settings) -> Settings:
        """These settings, with those of `base` wherever these are unset.

        `extend_select` adds to that of `base`, unless `select` is set here and so starts afresh.
        """
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        inherited = () if self.select else base.extend_select or ()
        base = replace(base, extend_select=(*inherited, *(given.pop("extend_select") or ())) or None)
        return replace(base, **{name: value for name, value in given.items() if value is not None})

    @cached_property
    def enabled_rules(self) -> frozenset[str]:
        """The codes of the rules to report."""
        return RULES.enabled(self.select, self.extend_select, self.ignore)

    @property
    def build_targets(self) -> tuple[str, ...]:
        return self.targets or (default_target(),)

    @property
    def seconds(self) -> float:
        return self.timeout or 120


def _targets(given: object, base: Path | None) -> tuple[str, ...]:
    if not isinstance(given, list) or not all(isinstance(name, str) and name in TARGETS for name in given):
        raise ValueError(f"a list drawn from {', '.join(TARGETS)}")
    return tuple(dict.fromkeys(given))


def _python(given: object, base: Path | None) -> str:
    if not isinstance(given, str):
        raise ValueError("the path of an interpreter")
    return interpreter_path(given, base or Path.cwd())


def _switch(given: object, base: Path | None) -> bool:
    if not isinstance(given, bool):
        raise ValueError("true or false")
    return given


def _timeout(given: object, base: Path | None) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float) or not 0 < given <= 86_400:
        raise ValueError("a number of seconds, above 0 and at most 86400")
    return given


def _count(given: object, base: Path | None) -> int:
    if type(given) is not int or given < 0:
        raise ValueError("a whole number, 0 or more")
    return given


def _codes(given: object, base: Path | None) -> tuple[str, ...]:
    if not isinstance(given, list) or not all(code in RULES.names for code in given):
        raise ValueError(f"a list drawn from {', '.join(RULES.names)}")
    return tuple(given)


def release_of(version: str) -> Release | None:
    """The major and minor number of a version, or None if it does not start with them."""
    found = re.match(r"(\d+)\.(\d+)", version)
    return (int(found[1]), int(found[2])) if found else None


def _versions(given: object, base: Path | None) -> tuple[tuple[str, Release], ...]:
    names = [dsl.name for dsl in DSLS]
    pairs = given.items() if isinstance(given, Mapping) else []
    found = tuple((n, r) for n, v in pairs if n in names and isinstance(v, str) and (r := release_of(v)))
    if not found or len(found) != len(pairs):
        raise ValueError(f'a table such as {{{names[0]} = "3.6"}}, with keys drawn from {", ".join(names)}')
    return found


_READERS: dict[str, Callable[[object, Path | None], Any]] = {
    "targets": _targets,
    "python": _python,
    "trusted": _switch,
    "timeout": _timeout,
    "environment": _python,
    "yield_hints": _switch,
    "type_hints": _switch,
    "argument_hints": _switch,
    "cost_hints": _switch,
    "select": _codes,
    "extend_select": _codes,
    "ignore": _codes,
    "versions": _versions,
    "max_registers": _count,
    "max_spill_bytes": _count,
    "max_shared_bytes": _count,
}


_NEVER_EMPTY = (_switch, _timeout, _count)


def read_settings(table: object, source: str, base: Path | None, complain: Complain) -> Settings:
    """The settings in a table. A bad entry is reported and left unset. Relative paths start from `base`."""
    if not isinstance(table, Mapping):
        # Lua has no empty table that is not also an empty list.
        if table not in (None, []):
            complain(f"{source}: the settings must be a table")
        return Settings()
    values = {}
    for name, given in table.items():
        if (reader := _READERS.get(name)) is None:
            advice = _suggestion(name, _READERS) or f"; there are {', '.join(_READERS)}"
            complain(f"{source}: there is no setting `{name}`{advice}")
        elif given is not None and (given not in ("", [], {}) or reader in _NEVER_EMPTY):
            try:
                values[name] = reader(given, base)
            except ValueError as expected:
                complain(f"{source}: `{name}` must be {expected}, not {given!r}")
    return Settings(**values)


def _suggestion(name: object, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(str(name), list(known), n=1)
    return f"; did you mean `{close[0]}`?" if close else ""


def enclosing_folders(root: Path) -> Iterator[Path]:
    """A project's folder and those above it, up to the top of its repository."""
    for folder in (root, *root.parents):
        yield folder
        if os.path.exists(folder / ".git"):
            return


def settings_file(root: Path) -> Path | None:
    """The nearest `pyproject.toml` that has `[tool.tileglass]`, or may have but cannot be read."""
    for folder in enclosing_folders(root):
        if os.path.isfile(path := folder / "pyproject.toml"):
            try:
                if _our_table(path) is not None:
                    return path
            except (OSError, ValueError):
                return path
    return None


def _our_table(path: Path) -> object:
    return _table_in(path.read_text(encoding="utf-8-sig"))


@lru_cache(maxsize=16)
def _table_in(text: str) -> object:
    """Our table in the text of a `pyproject.toml`, which is asked for once for each folder below it."""
    tools = tomllib.loads(text).get("tool")
    return tools.get("tileglass") if isinstance(tools, dict) else None


def project_settings(root: Path | None, complain: Complain, warn: Complain | None = None) -> Settings:
    """The settings of the project in `root`. Mistakes go to `complain`, and warnings to `warn` if given."""
    if root is None or (path := settings_file(root)) is None:
        return Settings()
    try:
        settings = read_settings(_our_table(path), str(path), path.parent, complain)
    except (OSError, ValueError) as error:
        complain(f"cannot read the settings in {path}: {error}")
        return Settings()
    if settings.trusted is not None:
        (warn or complain)(f"{path}: a project cannot set `trusted`; run `tileglass trust` on its folder")
    return replace(settings, trusted=None)


def valid_project_settings(root: Path, warn: Complain) -> Settings:
    """The settings of the project in `root`, for a command. Raises `SettingsError` if they have mistakes."""
    mistakes: list[str] = []
    settings = project_settings(root, mistakes.append, warn)
    if mistakes:
        raise SettingsError("\n".join(mistakes))
    return settings
