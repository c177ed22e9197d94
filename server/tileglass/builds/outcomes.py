"""Turns what a worker reports into a `Build`."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from tileglass.builds.targets import TARGETS, Target, occupancy
from tileglass.core import Build, Decision, Failure, Local, Location, Resources, Specialization, Status
from tileglass.ir.mlir_text import read_mlir
from tileglass.worker.protocol import End, ErrorReport, Report, ResourceReport

_MLIR_ERROR = re.compile(r'^(?:loc\(.*?)?"?([^\s":]+)"?:(\d+):(\d+)\)*: error: (.*)', re.MULTILINE)
_FATAL = re.compile(
    r"(?:Assertion .* failed|LLVM ERROR: .*|(?<=^error: ).*|MemoryError|std::bad_alloc)", re.MULTILINE
)
_PASS = re.compile(r"Pipeline failed while executing \[(?:.*, )?`(\w+)`")
# MLIR may catch an abort inside a pass, and pass it off as an ordinary failure.
_CAUGHT_ABORT = re.compile(r"A signal was caught while processing|Assertion .* failed|LLVM ERROR")
_BUFFER = re.compile(r"-> !ttg\.memdesc<((?:\d+x)+)b?[fi](\d+)")
_REFUSAL = re.compile(r"support|must |requires|expected|exceed|out of|failed to verify", re.IGNORECASE)
_PTXAS = re.compile(r"^ptxas.*(?:error|fatal)\s*: (.*)", re.MULTILINE)


def accumulate(so_far: Report, new: Report) -> None:
    stages = {**so_far.get("ir", {}), **new.get("ir", {})}
    steps = [*so_far.get("steps", []), *new.get("steps", [])]
    so_far.update(new)
    so_far["ir"], so_far["steps"] = stages, steps


def partial_build(specialization: Specialization, compiler: str, report: Report) -> Build:
    """What has been compiled so far."""
    measured = report.get("resources")
    return Build(
        specialization,
        Status.OK,
        compiler,
        resources=_resources(measured, TARGETS[specialization.target]) if measured else None,
        ir=report.get("ir", {}),
        decisions=tuple(
            Decision(Location(*d["place"]), frozenset(d["outcomes"]), tuple((n, t) for n, t in d["yields"]))
            for d in report.get("decisions", [])
        ),
        locals=tuple(
            Local(Location(*v["place"]), v["name"], v["is_write"], tuple(v["types"]))
            for v in report.get("values", [])
        ),
        unresolved=report.get("unresolved", {}),
        is_traced=report.get("is_traced", False),
        typos=tuple(map(failure_of, report.get("typos", []))),
    )


def _resources(measured: ResourceReport, target: Target) -> Resources:
    registers, shared, columns = measured["registers"], measured["shared_bytes"], measured["tensor_columns"]
    return Resources(
        registers,
        measured["spill_bytes"],
        shared,
        target.shared_limit,
        columns,
        target.tensor_limit,
        occupancy(target, measured["warps"], registers, shared, columns) if measured["warps"] else None,
        measured["uses_matrix_units"],
        tuple(_buffers(measured["allocations"])),
    )


def _buffers(allocations: str) -> Iterator[tuple[Location, int]]:
    for line in read_mlir(allocations).lines:
        if line.places and (found := _BUFFER.search(line.text)):
            yield line.places[-1], math.prod(map(int, found[1].split("x")[:-1])) * max(int(found[2]), 8) // 8


def failure_of(error: ErrorReport) -> Failure:
    return Failure(
        error["message"],
        tuple(Location(*f) for f in error["frames"]),
        error["in_front_end"],
        notes=tuple(error["notes"]),
    )


def blame_pass(name: str, message: str) -> str:
    """A pass should cope with any valid IR, or say what it does not support."""
    is_refusal = _REFUSAL.search(message) and not re.search("crashed|invalid IR", message)
    return (
        f"pass `{name}` refuses this: {message}"
        if is_refusal
        else f"pass `{name}` failed, which is probably a bug in the compiler: {message}"
    )


def finished_build(build: Build, report: Report, end: End, seconds: float) -> Build:
    build, steps = _ended(build, report, end, seconds), report.get("steps")
    if build.failure and steps and "name" in steps[-1]:
        return replace(build, failure=replace(build.failure, in_pass=steps[-1]["name"]))
    return build


def _ended(build: Build, report: Report, end: End, seconds: float) -> Build:
    if "unsupported" in report:
        return replace(build, status=Status.UNDETERMINED, reason=report["unsupported"])
    if error := report.get("error"):
        failure = failure_of(error)
        failure = failure if failure.in_front_end or failure.frames else _from_output(failure, end["output"])
        if _CAUGHT_ABORT.search(end["output"]):
            failure = replace(failure, message=f"the compiler crashed ({failure.message})")
            return replace(build, status=Status.CRASHED, reason=failure.message, failure=failure)
        return replace(build, status=Status.ERROR, reason=failure.message, failure=failure)
    if report.get("complete"):
        return build
    frames = (Location(*end["place"]),) if end["place"] else ()
    if end["how"] == "timeout":
        failure = Failure(f"the compiler was stopped after {seconds:g} s, the `timeout` setting", frames)
        return replace(build, status=Status.TIMEOUT, reason=failure.message, failure=failure)
    said = _from_output(Failure("", frames), end["output"])
    how = f"exited with {end['detail']}" if end["how"] == "exited" else f"was ended by {end['detail']}"
    failure = replace(
        said, message=f"the compiler crashed: it {how}" + (f" ({said.message})" if said.message else "")
    )
    return replace(build, status=Status.CRASHED, reason=failure.message, failure=failure)


def _from_output(failure: Failure, output: str) -> Failure:
    """Past the front end, an exception says little: the cause and its line are only printed."""
    if assembler := _PTXAS.search(failure.message):
        return replace(failure, message=f"ptxas: {assembler[1]}")
    # Triton's signal handler adds errors of its own, which only point at the function.
    located = [found for found in _MLIR_ERROR.finditer(output) if "MLIR module" not in found[4]]
    located = [found for found in located if "MLIR pass pipeline" not in found[4]]
    if located:
        file, line, column, message = located[0].groups()
        failure = Failure(message, (Location(file, int(line), int(column)),))
    elif fatal := _FATAL.search(output):
        failure = replace(failure, message=fatal[0][:300])
    if failed_pass := _PASS.search(output):
        failure = replace(failure, in_pass=failed_pass[1])
    return failure
