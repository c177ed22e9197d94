"""Takes the place of `cute.compile`, and of a call of a jit function from the host, which compiles too."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable
from typing import Any

from ....journal_format import LaunchEntry
from ....pretend import frames, journal, memory, uncomputed
from .. import compat
from . import arguments, forks
from .building import LiveBuild

_MOST_BYTES_TO_READ = 1 << 20
_compiled: dict[Hashable, _Compiled] = {}


class _Compiled:
    """What `cute.compile` returns on the pretend GPU. It notes each call, and has nothing to export."""

    def __init__(self, given: dict[str, Any], constructed: dict[str, Any]) -> None:
        self.id = journal.new_id()
        self._arguments = {name: arguments.describe(value) for name, value in given.items()}
        self._options = {name: arguments.describe(value) for name, value in constructed.items()}
        self.is_checked = False
        self._has_assumed_sizes = uncomputed.has_assumed_sizes()
        self._may_fail = frames.is_ready_for_failure()

    def __call__(self, *positional: Any, **keywords: Any) -> None:
        if self.is_checked:
            self.note(is_launched=True)
        _note_results([*positional, *keywords.values()])

    def to(self, device: object = None) -> _Compiled:
        return self

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"on the pretend GPU, a compiled CuTe DSL function has no `{name}`")

    def note(self, is_launched: bool) -> None:
        place = frames.place_of(next(frames.user_frames(), None))

        def describe() -> LaunchEntry:
            return {
                "id": journal.new_id(),
                "compilation": self.id,
                "place": place,
                "grid": None,
                "arguments": self._arguments,
                "options": self._options,
                "suppliers": {},
                "storages": {},
                "names": {},
                "is_launched": is_launched,
                "has_assumed_sizes": self._has_assumed_sizes,
                "may_fail": self._may_fail,
            }

        journal.record_launch((self.id, place, is_launched), describe)


def install() -> None:
    """Has every compilation and every call from the host come here."""
    compat.intercept_compiles(_compile, _call)


def _compile(
    entry: Any, positional: tuple[Any, ...], keywords: dict[str, Any], compile_it: Callable[[], Any]
) -> _Compiled:
    launcher, given = arguments.launcher_of(entry), arguments.by_name(entry, positional, keywords)
    compiled = _Compiled(given, arguments.constructed_with(entry))
    # CuTe DSL's own helpers, such as the one that converts tensors for a test, are not the user's to check.
    if not launcher.__module__.startswith("cutlass."):
        if not journal.setup()["gpu"]["target"].startswith("sm_"):
            raise RuntimeError("CuTe DSL runs only on NVIDIA GPUs")
        forks.start(compiled.id, lambda channel: LiveBuild(launcher, compile_it, channel).run())
        compiled.is_checked = True
        compiled.note(is_launched=False)
    return compiled


def _call(
    entry: Any, positional: tuple[Any, ...], keywords: dict[str, Any], compile_it: Callable[[], Any]
) -> None:
    """Compiles a function that the host calls, unless an earlier call has had the same types."""
    parameters = inspect.signature(entry).parameters
    given = arguments.by_name(entry, positional, keywords).items()
    types = [
        arguments.identity(value, "Constexpr" in str(parameters[name].annotation)) for name, value in given
    ]
    if (key := (arguments.identity(entry), len(positional), *keywords, *types)) not in _compiled:
        _compiled[key] = _compile(entry, positional, keywords, compile_it)
    _compiled[key](*positional, **keywords)


def _note_results(values: list[Any]) -> None:
    """Notes the tensors that a launch may have written.

    Nothing says which tensors a kernel writes. Integers that are not all zero are taken for its inputs.
    """
    for tensor in arguments.torch_tensors(values):
        with memory.undisguised():
            is_input = (
                not tensor.is_floating_point() and tensor.nbytes <= _MOST_BYTES_TO_READ and tensor.any()
            )
        if not is_input:
            memory.note_written(tensor)
