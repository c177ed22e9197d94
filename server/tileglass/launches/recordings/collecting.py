"""Reads a program's journal as it grows, and sorts its launches by the files of their kernels."""

from __future__ import annotations

import hashlib
import json
import os
import re
import uuid
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tileglass.base.immutable import immutable
from tileglass.launches.recordings.store import StoredDefinition, StoredLaunch, StoredRun
from tileglass.project.disk import digest
from tileglass.project.files import Project
from tileglass.syntax import ast_utils
from tileglass.syntax.text import Text
from tileglass.worker.journal_format import (
    CompilationEntry,
    Entry,
    LaunchEntry,
    Place,
    RefusalEntry,
    ResultEntry,
    StorageEntry,
    TuningEntry,
)
from tileglass.worker.protocol import TracedKernel, error_report

_FILE_IN_MLIR = re.compile(r'"(/[^"]+\.py)":\d')

MOST_LAUNCHES_OF_A_BUILD = 64
"""How many distinct launches are kept of those that share a compilation."""


@immutable
class _Result:
    """A compilation that was done inside the program: its report as text, its kernels and its files."""

    dsl: str
    text: Text
    kernels: list[TracedKernel]
    files: list[str]


class Collector:
    """All that one run of a program has told so far. What could not be kept is known after `runs`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._compilations: dict[str, CompilationEntry] = {}
        self._launches: dict[str, LaunchEntry] = {}
        self._counts: Counter[str] = Counter()
        self._tunings: dict[str, TuningEntry] = {}
        self._results: dict[str, _Result] = {}
        self._outputs: dict[str, StorageEntry] = {}
        self._refusals: dict[object, RefusalEntry] = {}
        self._texts: dict[str, Text] = {}
        self.excused: list[Place] = []
        self.stopped_tests: list[str] = []
        self.error: str | None = None
        self.unavailable: str | None = None
        self.without_source: set[str] = set()
        """The names of the launched kernels that no file defines."""
        self.left_out = 0
        """How many distinct launches are past the limit."""
        self.unfinished: set[str] = set()
        """The compilations inside the program that ended with it."""

    @property
    def launch_count(self) -> int:
        """How many launches have been made so far, with their repetitions."""
        return self._counts.total()

    @property
    def has_launches(self) -> bool:
        """Whether the program has got as far as a launch, even one that was refused or only compiled."""
        return bool(self._launches or self._refusals)

    @property
    def texts(self) -> dict[str, Text]:
        """The text of each of the program's files and of each result, by its digest."""
        texts = (*self._texts.values(), *(result.text for result in self._results.values()))
        return {digest(text): text for text in texts}

    def add(self, entry: Entry) -> None:
        """Takes in one line of the journal."""
        if compilation := entry.get("compilation"):
            self._compilations[compilation["id"]] = compilation
            self._read_files([definition["place"][0] for definition in compilation["definitions"]])
        elif launch := entry.get("launch"):
            self._launches[launch["id"]] = launch
            self._counts[launch["id"]] += launch["is_launched"]
            if launch["place"]:
                self._read_files([launch["place"][0]])
        elif again := entry.get("again"):
            self._counts[again] += self._launches[again]["is_launched"]
        elif output := entry.get("output"):
            self._outputs.setdefault(str(output[0]), {}).update(output[1])
        elif tuning := entry.get("tuning"):
            self._tunings[tuning["launch"]] = tuning
        elif result := entry.get("result"):
            self._add_result(result)
        elif refusal := entry.get("refusal"):
            self._refusals.setdefault(repr((refusal["kernel"], refusal["place"])), refusal)
            self._read_files([place[0] for place in (refusal["kernel"], refusal["place"]) if place])
        elif files := entry.get("files"):
            self._read_files(files)
        elif excused := entry.get("excused"):
            self.excused.append(excused)
        elif stopped_test := entry.get("stopped_test"):
            self.stopped_tests.append(stopped_test)
        elif error := entry.get("error"):
            self.error = error
        elif unavailable := entry.get("unavailable"):
            self.unavailable = unavailable

    def _add_result(self, result: ResultEntry) -> None:
        report, kernels = result["report"], result["report"].get("kernels", [])
        places = [
            *report.get("error", error_report(""))["frames"],
            *(d["place"] for d in report.get("decisions", [])),
        ]
        named = {kernel["place"][0] for kernel in kernels} | {place[0] for place in places}
        named |= set(_FILE_IN_MLIR.findall(report.get("ir", {}).get("source", "")))
        files = sorted(named)
        self._read_files([os.path.realpath(file) for file in files])
        files = [file for file in files if os.path.realpath(file) in self._texts]
        self._results[result["compilation"]] = _Result(
            result["dsl"], Text(json.dumps({**result, "compilation": ""})), kernels, files
        )

    def _read_files(self, paths: Sequence[str]) -> None:
        """Reads files as soon as they are named, so that an edit during the run counts as one after it."""
        for path in paths:
            if path not in self._texts and (text := self._project.text(Path(path))):
                self._texts[path] = text

    def runs(self, command: Sequence[str], folder: Path, target: str) -> dict[Path, StoredRun]:
        """The recording of each file whose kernels were launched."""
        files, identity = {path: digest(text) for path, text in self._texts.items()}, uuid.uuid4().hex
        runs: dict[Path, StoredRun] = {}

        def file_launch(dsl: str, kernel: Place, name: str, launch: StoredLaunch) -> StoredRun | None:
            if (key := self._key(kernel, name)) is None:
                self.without_source.add(name)
                return None
            empty: StoredRun = {
                "id": identity, "command": list(command), "folder": str(folder), "target": target,
                "files": files, "kernels": {}, "compilations": {}, "definitions": [],
            }  # fmt: skip
            run = runs.setdefault(Path(kernel[0]), empty)
            run["kernels"].setdefault(key, {"dsl": dsl, "launches": []})["launches"].append(launch)
            return run

        for order, entry in enumerate(self._kept_launches()):
            launch = _stored(entry, order, self._counts[entry["id"]])
            for number in launch["storages"].keys() & self._outputs.keys():
                launch["storages"][number].update(self._outputs[number])
            if compilation := self._compilations.get(entry["compilation"]):
                kernel = compilation["definitions"][0]
                if run := file_launch(compilation["dsl"], kernel["place"], kernel["name"], launch):
                    self._add_compilations(run, launch, entry)
            elif result := self._results.get(entry["compilation"]):
                for position, traced in enumerate(result.kernels):
                    stored = digest(result.text), position, result.files
                    own: StoredLaunch = {**launch, "grid": traced.get("grid"), "result": stored}
                    file_launch(result.dsl, traced["place"], traced["name"], own)
            else:
                self.unfinished.add(entry["compilation"])
        for order, refusal in enumerate(self._refusals.values(), len(self._launches)):
            file_launch(refusal["dsl"], refusal["kernel"], refusal["name"], _stored_refusal(refusal, order))
        return runs

    def _kept_launches(self) -> list[LaunchEntry]:
        """The launches in order. A `warmup` counts only for a kernel that is never launched."""

        def kernel_of(entry: LaunchEntry) -> str:
            compilation = self._compilations.get(entry["compilation"])
            return repr(compilation["definitions"][0]["place"]) if compilation else entry["compilation"]

        launched = {kernel_of(entry) for entry in self._launches.values() if entry["is_launched"]}
        kept, shares = [], Counter[str]()
        for entry in self._launches.values():
            if entry["is_launched"] or kernel_of(entry) not in launched:
                shares[entry["compilation"]] += 1
                if shares[entry["compilation"]] <= MOST_LAUNCHES_OF_A_BUILD:
                    kept.append(entry)
                else:
                    self.left_out += 1
        return kept

    def _add_compilations(self, run: StoredRun, launch: StoredLaunch, entry: LaunchEntry) -> None:
        launch["compilation"] = self._add_compilation(run, entry["compilation"])
        if tuning := self._tunings.get(entry["id"]):
            launch["declared"], launch["declared_at"] = tuning["declared"], tuning["declared_at"][0]
            launch["configs"] = [
                {**_differences(config, entry), "declared_at": declared_at}
                | {"compilation": self._add_compilation(run, config["compilation"])}
                for config, declared_at in zip(tuning["configs"], tuning["declared_at"], strict=True)
            ]

    def _add_compilation(self, run: StoredRun, name: str) -> str:
        """Adds a compilation to a recording, and gives its key, which is the same for equal ones."""
        entry = self._compilations[name]
        key = hashlib.sha256(json.dumps({**entry, "id": None}).encode()).hexdigest()[:24]
        if key not in run["compilations"]:
            positions = []
            for each in entry["definitions"]:
                definition: StoredDefinition = {
                    "path": each["place"][0],
                    "key": self._key(each["place"], each["name"]),
                    "keeps_decorators": each["keeps_decorators"],
                    "bindings": each["bindings"],
                }
                if definition not in run["definitions"]:
                    run["definitions"].append(definition)
                positions.append(run["definitions"].index(definition))
            run["compilations"][key] = {
                "kernel": entry["kernel"],
                "values": entry["values"],
                "definitions": positions,
                "obstacle": entry["obstacle"],
            }
        return key

    def _key(self, place: Place, name: str) -> str | None:
        """The key of the function or the class that starts at a place."""
        if (module := self._project.load(Path(place[0]))) is None:
            return None
        for function in module.functions.values():
            if function.name == name and function.first_line <= place[1] <= function.node.lineno:
                return function.key
        classes = module.classes.items()
        return next((key for key, node in classes if ast_utils.first_line(node) == place[1]), None)


def _stored(entry: LaunchEntry, order: int, count: int) -> StoredLaunch:
    return {
        "order": order,
        "count": count,
        "place": entry["place"],
        "grid": entry["grid"],
        "arguments": entry["arguments"],
        "options": entry["options"],
        "suppliers": {**entry["suppliers"]},
        "storages": entry["storages"],
        "names": entry["names"],
        "has_assumed_sizes": entry["has_assumed_sizes"],
        "may_fail": entry["may_fail"],
    }


def _stored_refusal(refusal: RefusalEntry, order: int) -> StoredLaunch:
    return {
        "order": order,
        "count": 1,
        "place": refusal["place"],
        "grid": None,
        "arguments": {},
        "options": {},
        "suppliers": {},
        "storages": {},
        "names": {},
        "has_assumed_sizes": refusal["has_assumed_sizes"],
        "may_fail": False,
        "refusal": refusal["message"],
    }


def _differences(config: LaunchEntry, launch: LaunchEntry) -> dict[str, Any]:
    changed = {n: v for n, v in config["arguments"].items() if repr(v) != repr(launch["arguments"].get(n))}
    return {"grid": config["grid"], "arguments": changed, "options": config["options"]}
