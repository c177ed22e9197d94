"""The main job from an installed copy, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support.environments import EXAMPLES, ROOT


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def requirement(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        run(find_uv_bin(), "build", "--wheel", "--out-dir", folder, ROOT)
        return next(folder.glob("*.whl"))
    # A repository of the working tree, so that the test sees what is not committed yet.
    git = ["git", "--git-dir", folder / ".git", "--work-tree", ROOT]
    run("git", "init", folder)
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "test")
    return f"git+{folder.as_uri()}"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Shared, so that pip fetches the compilers once."""
    folder = tmp_path_factory.mktemp("pip")
    run(sys.executable, "-m", "venv", folder)
    yield folder
    shutil.rmtree(folder)


def does_the_main_job(program, folder):
    shutil.copytree(EXAMPLES, folder)
    bare = {"cwd": folder, "env": {"PATH": os.defpath, "HOME": str(folder)}}
    report = json.loads(run(program, "check", "--compile", "gpu", "--format", "json", "matmul.py", **bare))
    assert report["kernels"][0]["builds"][0]["registers"] > 0
    assert "scf.if" in run(program, "ir", "ptodsl_rebind.py", **bare)
    assert "yield" in run(program, "explain", "rebind-without-yield", **bare)


def test_pip(requirement, environment, tmp_path):
    run(environment / "bin/pip", "uninstall", "--yes", "tileglass")
    run(environment / "bin/pip", "install", "--no-compile", requirement)
    does_the_main_job(environment / "bin/tileglass", tmp_path / "work")


def test_uv_tool(requirement, tmp_path):
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    run(find_uv_bin(), "tool", "install", "--python", sys.executable, requirement, env=os.environ | places)
    does_the_main_job(tmp_path / "bin/tileglass", tmp_path / "work")
    shutil.rmtree(tmp_path / "tools")
