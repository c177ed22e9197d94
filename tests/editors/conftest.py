import os
import shutil
from pathlib import Path

import pytest

from tests.editors.neovim import Neovim
from tests.support.environments import EXAMPLES, TILEGLASS


@pytest.fixture
def folder(tmp_path):
    """The examples, built for sm_90 whatever GPU this machine has."""
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples")
    (folder / "pyproject.toml").write_text('[tool.tileglass]\ntargets = ["sm_90"]\n')
    return folder


@pytest.fixture(params=["0.11", "0.12"])
def nvim(request, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(TILEGLASS).parent}{os.pathsep}{os.environ['PATH']}")
    for kind in ("STATE", "DATA", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind))
    editor = Neovim(request.param)
    yield editor
    editor.quit()
