"""Chooses the interpreter that builds, by looking at files alone."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import os
import sys
from itertools import chain
from pathlib import Path


def find_interpreter(package: str, project: Path | None, editors_choice: str | None = None) -> str | None:
    """The first that has `package`, of the active environment, the project's `.venv` and our own."""
    prefixes = [Path(given) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (given := os.environ.get(name))]
    prefixes += [project / ".venv"] if project else []
    for python in (
        *([editors_choice] if editors_choice else []),
        *(str(p / "bin" / "python") for p in prefixes),
    ):
        # By the package and not its metadata: other distributions, such as pytorch-triton, bring it too.
        if Path(python).exists() and any(any((site / package).glob("*")) for site in _sites(python)):
            return python
    return own_interpreter(package)


def installed_version(python: str, package: str) -> str | None:
    """From the metadata beside an interpreter, which is not run."""
    sites = list(map(str, _sites(python)))
    named = importlib.metadata.distributions(name=package, path=sites)
    others = importlib.metadata.distributions(path=sites)
    bringing = (found for found in others if package in (found.read_text("top_level.txt") or "").split())
    return next((found.version for found in chain(named, bringing)), None)


def _sites(python: str) -> list[Path]:
    return sorted(Path(python).parent.parent.glob("lib/python3*/site-packages"))


def own_interpreter(package: str) -> str | None:
    return sys.executable if importlib.util.find_spec(package) else None
