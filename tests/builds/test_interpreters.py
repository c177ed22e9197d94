"""Packages are found where the real interpreter finds them, without running it."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.command import write
from tileglass.builds.processes.import_paths import package_folder, sites_of
from tileglass.builds.processes.interpreters import find_interpreter, interpreter_path

SITE = f"lib/python3.{sys.version_info.minor}/site-packages"


def environment(folder, *packages, **options):
    venv.create(folder, **{"symlinks": True, **options})
    for package in packages:
        write(folder / SITE / package / "__init__.py", "", header="")
    return str(folder / "bin/python")


def real_sites(python):
    program = "import json, sys; print(json.dumps(sys.path[1:]))"
    path = json.loads(subprocess.check_output([python, "-c", program], stderr=subprocess.DEVNULL))
    folders = (folder for folder in map(Path, path) if folder.is_dir())
    return [f for f in folders if f.name != "lib-dynload" and not (f / "os.py").exists()]


@pytest.mark.parametrize("kind", ["isolated", "system", "system, copied", "no user site", "link"])
def test_the_search_path_is_that_of_the_real_interpreter(tmp_path, monkeypatch, kind):
    for folder in ("first", "added", "#comment", f"user/{SITE}", "env/lib/python3.1/site-packages"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "first"))
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path / "user"))
    monkeypatch.setenv("PYTHONNOUSERSITE", "1" if kind == "no user site" else "")
    python = environment(
        tmp_path / "env", system_site_packages=kind != "isolated", symlinks="copied" not in kind
    )
    site = tmp_path / "env" / SITE
    (site / "a.pth").write_text(f"# a comment\n\nimport os\n../../../../added  \n{tmp_path / 'missing'}\n")
    (site / "dangling.pth").symlink_to(tmp_path / "gone")
    (site / "folder.pth").mkdir()
    if kind == "link":
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/python").symlink_to(python)
        python = str(tmp_path / "bin/python")
    assert sites_of(python) == real_sites(python)
    assert (tmp_path / "added" in sites_of(python)) == (kind != "link")


def test_an_editable_install_by_an_import_hook_is_found(tmp_path):
    python, checkout = environment(tmp_path / "env"), tmp_path / "checkout/python/triton"
    write(checkout / "__init__.py", "", header="")
    site, finder = tmp_path / "env" / SITE, "__editable___triton_3_9_0_finder"
    (site / "__editable__.triton-3.9.0.pth").write_text(f"import {finder}; {finder}.install()")
    (site / f"{finder}.py").write_text(f"MAPPING: dict[str, str] = {{'triton': {str(checkout)!r}}}\n")
    assert package_folder(python, "triton") == checkout


def test_what_an_uninstalled_package_leaves_behind_is_not_the_package(tmp_path):
    environment(tmp_path / ".venv")
    write(tmp_path / ".venv" / SITE / "triton/backends/__pycache__/old.pyc", "", header="")
    assert find_interpreter("triton", tmp_path) == sys.executable


def test_under_pre_commit_the_hooks_own_environment_comes_last(tmp_path, monkeypatch):
    projects, active = environment(tmp_path / ".venv", "triton"), environment(tmp_path / "active", "triton")
    hook = Path(sys.prefix)
    monkeypatch.setenv("VIRTUAL_ENV", str(hook))
    monkeypatch.setenv("PATH", os.pathsep.join([str(hook / "bin"), os.defpath]))
    monkeypatch.delenv("PRE_COMMIT", raising=False)
    assert find_interpreter("triton", tmp_path) == str(hook / "bin/python")
    monkeypatch.setenv("PRE_COMMIT", "1")
    assert find_interpreter("triton", tmp_path) == projects
    monkeypatch.setenv("PATH", os.pathsep.join([str(hook / "bin"), str(tmp_path / "active/bin")]))
    assert find_interpreter("triton", tmp_path) == active


@pytest.mark.parametrize(
    ("local", "chosen"),
    [(None, "versions/3.11.2"), ("3.12", "versions/3.12.10"), ("system", "system"), ("../mine", "system")],
)
def test_a_pyenv_shim_stands_for_the_version_of_the_project(tmp_path, monkeypatch, local, chosen):
    for folder in ("versions/3.11.2", "versions/3.12.9", "versions/3.12.10", "system", "mine"):
        write(tmp_path / folder / "bin/python", "", header="").chmod(0o755)
    write(tmp_path / "shims/python", "", header="").chmod(0o755)
    write(tmp_path / "version", "3.11.2\n", header="")
    if local:
        write(tmp_path / "project/.python-version", f"{local}\n", header="")
    monkeypatch.delenv("PYENV_VERSION", raising=False)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "shims"), str(tmp_path / "system/bin")]))
    assert interpreter_path("python", tmp_path / "project") == str(tmp_path / chosen / "bin/python")
