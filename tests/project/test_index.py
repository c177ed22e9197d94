"""A search finds what reading every file would, whatever was asked and changed before."""

import random

import pytest

from tileglass.dsls.registry import new_project
from tileglass.project import index
from tileglass.project.dependencies import Search
from tileglass.syntax.text import Text

pytestmark = pytest.mark.quick

WORDS = ("scale", "scale_row", "größe", "k")


@pytest.mark.parametrize("seed", range(5))
def test_searches_follow_edits_and_the_disk(seed, tmp_path):
    chance, project = random.Random(seed), new_project()
    paths = [tmp_path / f"{name}.py" for name in "abcd"]
    on_disk, opened, found_some = {}, {}, 0
    for step in range(200):
        path, words = chance.choice(paths), chance.sample(WORDS, chance.randint(0, 3))
        match chance.choice(["write", "delete", "edit", "close"]):
            case "write":
                # The length differs each time, since a clock may not tick between two writes.
                path.write_text("(".join(words) + " " * step, encoding="utf-8")
                on_disk[path] = words
                project.refresh()
            case "delete":
                path.unlink(missing_ok=True)
                on_disk.pop(path, None)
                project.refresh()
            case "edit":
                project.set_open(path, Text(".".join(words)))
                opened[path] = words
            case "close":
                project.set_open(path, None)
                opened.pop(path, None)
        wanted = tuple(chance.sample(WORDS, chance.randint(1, 2)))
        expected = sorted(path for path, has in (on_disk | opened).items() if set(wanted) <= set(has))
        assert list(project.search(Search(tmp_path, wanted))) == expected
        found_some += bool(expected)
    assert found_some > 50


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("src", ["src/a.py"]),
        ("scratch", ["scratch/a.py", "src/a.py"]),
        (".vendor/kernels/ops", [".vendor/kernels/a.py", ".vendor/kernels/ops/a.py", "src/a.py"]),
        ("src/generated", ["src/a.py", "src/generated/a.py"]),
    ],
)
def test_a_search_from_a_folder_that_the_project_leaves_out_covers_its_files_too(start, expected, tmp_path):
    for folder in (
        "src",
        "src/generated",
        "scratch",
        "scratch/old",
        ".vendor/kernels",
        ".vendor/kernels/ops",
    ):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "a.py").write_text("scale")
    for name in ("pyproject.toml", "src/__init__.py", ".vendor/kernels/__init__.py"):
        (tmp_path / name).touch()
    (tmp_path / ".gitignore").write_text("scratch\ngenerated\n")
    found = new_project().search(Search(tmp_path / start, ("scale",)))
    assert [path.relative_to(tmp_path).as_posix() for path in found] == expected


@pytest.mark.parametrize(("files", "is_cut_off"), [(3, False), (4, True)])
def test_a_project_past_the_limit_is_never_taken_for_whole(files, is_cut_off, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "MOST_FILES", 3)
    for number in range(files):
        (tmp_path / f"f{number}.py").write_text("scale")
    project = new_project()
    assert len(project.search(Search(tmp_path, ("scale",)))) == 3
    assert project.may_have_unseen_files() == is_cut_off
