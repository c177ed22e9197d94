"""Chooses the interpreter that builds, by looking at files alone."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path


def find_interpreter(package: str, project: Path | None) -> str | None:
    """The first that has `package`, of the active environment, the project's `.venv` and our own."""
    active = [Path(given) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (given := os.environ.get(name))]
    for prefix in (*active, *([project / ".venv"] if project else [])):
        python = prefix / "bin" / "python"
        # By the package and not its metadata: other distributions, such as pytorch-triton, bring it too.
        if python.exists() and any(prefix.glob(f"lib/python3*/site-packages/{package}/__init__.py")):
            return str(python)
    return own_interpreter(package)


def own_interpreter(package: str) -> str | None:
    return sys.executable if importlib.util.find_spec(package) else None
