"""Recordings as a source of launches."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from tileglass.base.immutable import immutable
from tileglass.launches.arguments import (
    Argument,
    ArgumentValue,
    Array,
    DType,
    Evidence,
    Opaque,
    Origin,
    Pointer,
    Scalar,
    View,
)
from tileglass.launches.dtypes import LONG_NAMES, TORCH_DTYPES
from tileglass.launches.launch import Compilation, Launch, Recording, Specialization, StoredResult
from tileglass.launches.recordings import store
from tileglass.launches.recordings.edits import Edits, IsCompiled
from tileglass.launches.recordings.store import StoredLaunch, StoredRun
from tileglass.project.files import Project
from tileglass.project.slicing.slices import DefinitionName
from tileglass.syntax.module import Function
from tileglass.worker.journal_format import StorageEntry

_SUPPLIERS = {"autotune": Evidence.AUTOTUNE, "heuristic": Evidence.HEURISTIC}


@immutable
class Recorded:
    """The recorded launches of one kernel."""

    launches: list[Launch]
    is_being_reported: bool
    """Whether they are those of the run in hand, all of which are to be built, and no others."""

    @property
    def is_tuned(self) -> bool:
        """Whether a tuner chose the configuration of any launch."""
        return any(launch.recording and launch.recording.configs for launch in self.launches)

    @property
    def traced_files(self) -> set[str]:
        """The files in which the results of compilations inside the program have places."""
        results = (launch.recording.result for launch in self.launches if launch.recording)
        return {file for result in results if result for file in result.files}

    @property
    def definitions(self) -> list[DefinitionName]:
        """The functions and classes that a slice must have, for the launches to be made again."""
        recordings = [launch.recording for launch in self.launches if launch.recording]
        recordings += [c.recording for each in recordings for c in each.configs if c.recording]
        compilations = dict.fromkeys(each.compilation for each in recordings if each.compilation)
        return list(dict.fromkeys(name for each in compilations for name, _ in each.definitions if name))


def recorded_launches(
    kernel: Function, project: Project, is_compiled: IsCompiled, dtypes: Mapping[str, str]
) -> Recorded:
    """The launches of a kernel in all the runs that still speak for the code, or else in the last old one.

    `dtypes` has the short names of the DSL's own element types, beside those of torch.
    """
    stored = store.read(kernel.module.path, project)
    fresh: list[Launch] = []
    old: list[Launch] = []
    for run in stored["runs"]:
        if kernel.key in run["kernels"]:
            edits = Edits(run, kernel, project, is_compiled)
            stored_launches = run["kernels"][kernel.key]["launches"]
            traced = {
                Path(f).resolve() for each in stored_launches if "result" in each for f in each["result"][2]
            }
            reader = _Reader(run, edits, dtypes, edits.is_old() or not all(map(edits.is_untouched, traced)))
            if not reader.is_old:
                fresh += map(reader.launch, stored_launches)
            elif not old:
                old += map(reader.launch, stored_launches)
    return Recorded(fresh or old, stored["is_being_reported"])


def recorded_configurations(first: Specialization) -> list[Specialization]:
    """A recorded launch's build under each configuration that its tuner tries."""
    assert first.recording
    found = [first]
    for number, config in list(enumerate(first.recording.configs))[1:]:
        launches = tuple(launch.recording.configs[number] for launch in first.launches if launch.recording)
        found.append(
            replace(
                first, arguments=config.arguments, options=config.options, config=number, launches=launches
            )
        )
    return found


class _Reader:
    """Makes launches of what is stored of one run."""

    def __init__(self, run: StoredRun, edits: Edits, dtypes: Mapping[str, str], is_old: bool) -> None:
        self._dtypes = dtypes
        self._run = run
        self._edits = edits
        self.is_old = is_old
        self._compilations: dict[str, Compilation] = {}

    def launch(self, stored: StoredLaunch) -> Launch:
        path = Path(stored["place"][0]) if stored["place"] else None
        span = self._edits.span_of_launch(path, stored["place"][1]) if path and stored["place"] else None
        made = self._without_configs(stored, Launch(Origin.RECORDED, path=path, span=span))
        if self.is_old or not made.recording:
            return made
        configs = []
        for config in stored.get("configs", []):
            arguments = {**stored["arguments"], **config["arguments"]}
            configs.append(
                self._without_configs(cast(StoredLaunch, {**stored, **config, "arguments": arguments}), made)
            )
        return replace(made, recording=replace(made.recording, configs=tuple(configs)))

    def _without_configs(self, stored: StoredLaunch, placed: Launch) -> Launch:
        is_exact, result = not self.is_old, stored.get("result")
        recording = Recording(
            self._run["id"],
            shlex.join(self._run["command"]),
            self._run["target"],
            stored["order"],
            self.is_old,
            stored["has_assumed_sizes"],
            self._compilation(stored["compilation"]) if is_exact and "compilation" in stored else None,
            StoredResult(*result[:2], tuple(result[2])) if is_exact and result else None,
            stored.get("refusal") if is_exact else None,
            declared_at=stored.get("declared_at"),
            declared=stored.get("declared", 0),
            storages={number: self._storage(entry) for number, entry in stored["storages"].items()},
            names=stored["names"],
        )
        return replace(
            placed,
            arguments=_arguments(stored["arguments"], stored, self._dtypes),
            options=_arguments(stored["options"], stored, self._dtypes),
            grid=tuple(stored["grid"]) if stored["grid"] else None,
            depends_on_machine=stored["may_fail"],
            count=stored["count"],
            recording=recording,
        )

    def _storage(self, entry: StorageEntry) -> StorageEntry:
        """What a storage held, without what an edit to an earlier kernel may have changed."""
        if "written_part" in entry and not self._edits.has_same_other_kernels:
            entry = entry.copy()
            del entry["written_part"]
        return entry

    def _compilation(self, key: str) -> Compilation:
        if key not in self._compilations:
            stored, definitions = self._run["compilations"][key], []
            for each in map(self._run["definitions"].__getitem__, stored["definitions"]):
                name = DefinitionName(Path(each["path"]), each["key"] or "", each["keeps_decorators"])
                definitions.append((name if each["key"] else None, each["bindings"]))
            self._compilations[key] = Compilation(
                key, stored["kernel"], stored["values"], tuple(definitions), stored["obstacle"]
            )
        return self._compilations[key]


def _arguments(
    values: Mapping[str, Any], launch: StoredLaunch, dtypes: Mapping[str, str]
) -> tuple[Argument, ...]:
    found = []
    for name, given in values.items():
        value, evidence = (
            _value(given, dtypes),
            _SUPPLIERS.get(launch["suppliers"].get(name, ""), Evidence.RECORDING),
        )
        if launch["has_assumed_sizes"] and evidence is not Evidence.AUTOTUNE and _has_sizes(value):
            found.append(Argument(name, value, Origin.GUESSED, Evidence.UNCOMPUTED))
        else:
            found.append(Argument(name, value, Origin.RECORDED, evidence))
    return tuple(found)


def _has_sizes(value: ArgumentValue) -> bool:
    if isinstance(value, Array):
        return value.view is None and any(size is not None for size in value.shape)
    return any(map(_has_sizes, value)) if isinstance(value, tuple) else type(value) is int


def _value(given: Any, dtypes: Mapping[str, str]) -> ArgumentValue:
    def short(name: str) -> str:
        return TORCH_DTYPES.get(name) or dtypes.get(name, name)

    match given:
        case list():
            return tuple(_value(each, dtypes) for each in given)
        case {"tensor": tensor}:
            return Pointer(short(tensor["dtype"]), tuple(tensor["shape"]), _view(tensor))
        case {"pointer": dtype}:
            return Pointer(short(dtype))
        case {"array": dtype, "shape": shape}:
            return Array(short(dtype), tuple(shape))
        case {"scalar": dtype}:
            return Scalar(short(dtype))
        case {"descriptor": tensor, "shape": shape, "strides": strides, "block": block}:
            described = replace(_view(tensor), shape=tuple(shape), strides=tuple(strides))
            return Array(short(tensor["dtype"]), tuple(block), view=described, base=_view(tensor))
        case {"dtype": name, "spelling": spelling}:
            return DType(LONG_NAMES.get(dtypes.get(name, ""), name), spelling)
        case {"description": description}:
            return Opaque(description)
    return cast(ArgumentValue, given)


def _view(tensor: Mapping[str, Any]) -> View:
    return View(
        tuple(tensor["shape"]),
        tuple(tensor["strides"]),
        tensor["offset"],
        tensor["item_bytes"],
        tensor["storage"],
        tensor["storage_bytes"],
    )
