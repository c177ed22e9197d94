"""Decides, for one file, with which settings and which interpreter it is built."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from tileglass.base.immutable import immutable
from tileglass.builds.jobs import Order
from tileglass.builds.processes.interpreters import find_interpreter
from tileglass.config import trust
from tileglass.config.settings import Complain, Settings, enclosing_folders, project_settings, settings_file
from tileglass.dsls.dsl import Compiler
from tileglass.launches.results import Depth
from tileglass.launches.targets import default_target_warning
from tileglass.project.roots import project_root


@immutable
class Context:
    """The settings and the choice of interpreters under which a file is built.

    `project` is the folder whose `.venv` may be used. A context that `is_idle` has no interpreter at all.
    """

    settings: Settings
    project: Path | None
    is_idle: bool = False

    def python(self, package: str) -> str | None:
        """The interpreter that builds with a package. Nothing is run to find it."""
        if self.is_idle:
            return None
        return self.settings.python or find_interpreter(package, self.project, self.settings.environment)

    def order(self, compiler: Compiler, depth: Depth, stages: tuple[str, ...] = ()) -> Order:
        """The order to build with a compiler. Trust is looked up again when each of its jobs starts."""
        settings = self.settings
        consent = partial(trust.refusal, has_consent=bool(settings.trusted))
        python = self.python(compiler.package)
        is_chosen, has_named_targets = bool(settings.python), bool(settings.targets)
        return Order(python, compiler, depth, settings.seconds, stages, consent, is_chosen, has_named_targets)


def context_for(path: Path | None, folder: Path | None, given: Settings, complain: Complain) -> Context:
    """The context of a file that may be built. `folder` stands in for its project if it is in none."""
    root = (project_root(path) if path else None) or folder
    settings = project_settings(root, complain)
    if not (given.targets or settings.targets) and (warning := default_target_warning()):
        complain(warning)
    if root is None:
        return Context(given.over(settings), None)

    # Trust in a subfolder does not extend to an interpreter that a project above it names or holds.
    def is_trusted(place: Path) -> bool:
        return bool(given.trusted or trust.is_trusted(place))

    if (source := settings_file(root)) and not is_trusted(source.parent):
        settings = replace(settings, python=None, environment=None)
    holder = environment_holder(root)
    return Context(given.over(settings), holder if is_trusted(holder) else None)


def environment_holder(root: Path) -> Path:
    """The project whose `.venv` serves the one in `root`: itself, or a workspace that it is a member of."""
    for folder in enclosing_folders(root):
        if os.path.isdir(folder / ".venv") and (folder == root or project_root(folder / ".venv") == folder):
            return folder
    return root


def folder_of(path: Path) -> Path:
    """The folder to ask about, for a file outside any workspace."""
    return project_root(path) or path.parent
