"""Writes the journal of this process: each distinct launch once, and a short line for each repetition."""

from __future__ import annotations

import itertools
import json
import os
import sys
from collections.abc import Callable, Hashable
from functools import cache

from ..journal_format import SETUP, Entry, LaunchEntry, RefusalEntry, Setup
from . import frames

_REFUSAL = "__tileglass_refusal__"

_numbers = itertools.count()
_launch_ids: dict[Hashable, str] = {}
_modules_seen: set[str] = set()


@cache
def setup() -> Setup:
    """How tileglass has asked for this program to be run."""
    given: Setup = json.loads(os.environ[SETUP])
    return given


@cache
def _file() -> int:
    return os.open(os.path.join(setup()["folder"], "journal"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def write(entry: Entry) -> None:
    """Appends one line to the journal."""
    # One write for a line, so that the lines of threads and of processes do not mix.
    os.write(_file(), json.dumps(entry).encode() + b"\n")


def new_id() -> str:
    """A name that no other entry of any process has."""
    return f"{os.getpid()}-{next(_numbers)}"


def record_launch(identity: Hashable, describe: Callable[[], LaunchEntry]) -> str | None:
    """Notes a launch, and gives its id. None if an equal one was noted before, so that it is only counted."""
    if earlier := _launch_ids.get(identity):
        write({"again": earlier})
        return None
    launch = describe()
    _note_host_files()
    write({"launch": launch})
    _launch_ids[identity] = launch["id"]
    return launch["id"]


def _note_host_files() -> None:
    """Notes the user's files that are newly loaded, since any of them may decide what is launched."""
    new = sys.modules.copy().keys() - _modules_seen
    _modules_seen.update(new)
    # `vars` does not wake a lazy module, as asking for an attribute would.
    files = (getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in new)
    own = [f for f in files if isinstance(f, str) and f.endswith(".py") and not frames.is_installed(f)]
    if own:
        write({"files": sorted(map(frames.real_path, own))})


def attach_refusal(error: BaseException, refusal: RefusalEntry) -> None:
    """Marks an error as the refusal of a launch. It is a fault only if the program does not handle it."""
    vars(error).setdefault(_REFUSAL, refusal)


def note_unhandled(error: BaseException | None) -> None:
    """Notes the refusal of a launch, if that is behind an error that ended a program, a thread or a test."""
    seen: list[BaseException] = []
    while error is not None and error not in seen:
        seen.append(error)
        if refusal := vars(error).get(_REFUSAL):
            write({"refusal": refusal})
            return
        error = error.__cause__
