"""Turns what a worker reports into a `Build`."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace

from tileglass.base.spans import Location
from tileglass.builds.compiler_output import explained_by_output
from tileglass.builds.jobs import Order, decoded
from tileglass.builds.processes.worker_process import Answer
from tileglass.launches.arguments import Argument, Array, Evidence
from tileglass.launches.launch import Specialization, StoredResult
from tileglass.launches.recordings.store import kept_text
from tileglass.launches.results import (
    Build,
    Configuration,
    Decision,
    EvaluableIr,
    Failure,
    Local,
    Phase,
    Resources,
    Status,
    Tuning,
)
from tileglass.launches.targets import TARGETS, Target, occupancy
from tileglass.project.dependencies import Dependencies
from tileglass.worker.journal_format import ResultEntry
from tileglass.worker.protocol import (
    MOST_MEMORY_BYTES,
    MOST_OUTPUT_BYTES,
    ConfigReport,
    End,
    ErrorReport,
    Report,
    ResourceReport,
    TuningReport,
)

_CRASHED = "the compiler crashed"
_SUPPLIERS = {"autotune": Evidence.AUTOTUNE, "heuristic": Evidence.HEURISTIC, "hook": Evidence.AUTOTUNE}
_OUT_OF_MEMORY = re.compile(r"MemoryError|std::bad_alloc|LLVM ERROR: out of memory|Memory allocation failure")
# MLIR may catch an abort inside a pass, and pass it off as an ordinary failure.
_CAUGHT_ABORT = re.compile(r"A signal was caught while processing|Assertion .* failed|LLVM ERROR")
_REFUSAL = re.compile(r"support|must |requires|expected|exceed|out of|failed to verify", re.IGNORECASE)


def partial_build(specialization: Specialization, compiler: str, report: Report) -> Build:
    """The build that a job's reports so far describe, taken to have no failure."""
    measured, launch = report.get("resources"), report.get("launch", {})
    variables = {name: os.environ.get(name) for name in report.get("environment_variables", [])}
    return Build(
        specialization,
        Status.OK,
        compiler,
        resources=_resources(measured, TARGETS[specialization.target]) if measured else None,
        ir=report.get("ir", {}),
        generic_ir=report.get("generic_ir"),
        binary=report.get("binary"),
        decisions=tuple(
            Decision(Location(*d["place"]), frozenset(d["outcomes"]), tuple((n, t) for n, t in d["yields"]))
            for d in report.get("decisions", [])
        ),
        locals=tuple(
            Local(Location(*v["place"]), v["name"], v["is_write"], tuple(v["types"]))
            for v in report.get("values", [])
        ),
        unresolved=report.get("unresolved", {}),
        has_all_decisions=not (report.get("is_traced") or report.get("is_unobserved")),
        supplied=tuple(
            Argument.from_source(name, decoded(each["value"]), each["is_known"], _SUPPLIERS[each["by"]])
            for name, each in launch.get("supplied", {}).items()
        ),
        tuning=_tuning(launch["tuning"]) if "tuning" in launch else None,
        evaluable=EvaluableIr(*report["evaluable"]) if "evaluable" in report else None,
        compile_call=report.get("compile_call"),
        dependencies=Dependencies(environment_variables=variables, is_complete="reads_outside" not in report),
        typos=tuple(map(failure_of, report.get("typos", []))),
    )


def _tuning(report: TuningReport) -> Tuning:
    def configuration(config: ConfigReport) -> Configuration:
        values = (
            Argument.from_source(name, decoded(value), report["is_known"], Evidence.AUTOTUNE)
            for name, value in config["values"].items()
        )
        return Configuration(tuple(values), config["declared_at"])

    return Tuning(tuple(map(configuration, report["configs"])), report["declared"])


def with_supplied(asked: Specialization, supplied: Sequence[Argument]) -> Specialization:
    """A specialization with what the tuner and the heuristics gave in place of our fallbacks."""
    old = {argument.name: argument for argument in asked.arguments}

    def merged(argument: Argument) -> Argument:
        before = old.get(argument.name)
        if before and isinstance(before.value, Array) and isinstance(argument.value, Array):
            block = replace(before.value, shape=argument.value.shape)
            return replace(argument, value=block, evidence=before.evidence)
        return argument

    return asked.with_arguments(map(merged, supplied))


def our_failure(error: Exception) -> str:
    """The reason to give for a build or a plan that tileglass itself failed at."""
    return f"tileglass itself failed ({type(error).__name__}); the log has the details"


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
        measured["warps"] * target.warp_size,
        target.thread_limit,
    )


def failure_of(error: ErrorReport) -> Failure:
    """The failure that a worker's report of an error describes."""
    phase = Phase.LAUNCH if error["in_launcher"] else Phase.FRONT_END if error["in_front_end"] else Phase.LATE
    return Failure(
        error["message"],
        tuple(Location(*f) for f in error["frames"]),
        phase,
        notes=tuple(error["notes"]),
    )


def blame_pass(name: str, message: str) -> str:
    """The sentence that says whether a pass's failure is a refusal or probably a bug in the compiler.

    A pass should cope with any valid IR, or say what it does not support.
    """
    if message.startswith(_CRASHED):
        return (
            f"pass `{name}` crashed{message.removeprefix(_CRASHED)}. That is probably a bug in the compiler"
        )
    if _REFUSAL.search(message) and "invalid IR" not in message:
        return f"pass `{name}` refuses this: {message}"
    return f"pass `{name}` failed, which is probably a bug in the compiler: {message}"


def finished_build(specialization: Specialization, answer: Answer, seconds: float) -> Build:
    """The build that a job ended in, whether it compiled, failed, crashed or ran out of time."""
    report, steps = answer.report, answer.report.get("steps")
    build = _ended(partial_build(specialization, answer.compiler, report), report, answer.end, seconds)
    if build.failure and report.get("is_invalid"):
        return replace(build, failure=replace(build.failure, in_pass=None))
    if build.failure and steps and "name" in steps[-1]:
        return replace(build, failure=replace(build.failure, in_pass=steps[-1]["name"]))
    return build


def stored_build(specialization: Specialization, result: StoredResult, order: Order) -> Build:
    """The build that was made inside a program, with the stages that an order asks for."""
    if (text := kept_text(result.name)) is None:
        why = "the result of its run is no longer in the cache; run the program again"
        return Build(specialization, Status.UNDETERMINED, reason=why)
    stored: ResultEntry = json.loads(text.string)
    report = stored["report"]
    report["ir"] = {stage: ir for stage, ir in report["ir"].items() if stage in order.stages}
    if resources := report["kernels"][result.kernel].get("resources"):
        report["resources"] = resources
    if binary := report.get("binary"):
        binary["symbols"] = [binary["symbols"][result.kernel]]
    return finished_build(specialization, Answer(stored["compiler"], report, stored["end"]), order.seconds)


def _ended(build: Build, report: Report, end: End, seconds: float) -> Build:
    if "unsupported" in report:
        return replace(build, status=Status.UNDETERMINED, reason=report["unsupported"])
    if end["how"] == "lost" and not report.get("complete"):
        return replace(
            build, status=Status.UNAVAILABLE, reason=f"{end['detail']}; the next save starts another"
        )
    if limit := _limit_reached(report, end, seconds):
        failure = Failure(f"the compiler was stopped {limit}")
        status = Status.TIMEOUT if end["how"] == "timeout" else Status.CRASHED
        return replace(build, status=status, reason=failure.message, failure=failure, is_past_limit=True)
    if error := report.get("error"):
        failure = failure_of(error)
        if failure.is_late and not failure.frames and not failure.message.startswith("ptxas"):
            failure = explained_by_output(failure, end["output"])
        if _CAUGHT_ABORT.search(end["output"]):
            failure = replace(failure, message=f"{_CRASHED} ({failure.message})")
            return replace(build, status=Status.CRASHED, reason=failure.message, failure=failure)
        return replace(build, status=Status.ERROR, reason=failure.message, failure=failure)
    if report.get("complete"):
        return build
    frames = (Location(*end["place"]),) if end["place"] else ()
    said = explained_by_output(Failure("", frames), end["output"])
    how = f"exited with {end['detail']}" if end["how"] == "exited" else f"was ended by {end['detail']}"
    failure = replace(said, message=f"{_CRASHED}: it {how}" + (f" ({said.message})" if said.message else ""))
    return replace(build, status=Status.CRASHED, reason=failure.message, failure=failure)


def _limit_reached(report: Report, end: End, seconds: float) -> str | None:
    error = report.get("error")
    if report.get("complete") and not error:
        return None
    if _OUT_OF_MEMORY.search(end["output"] + (error["message"] if error else "")):
        return f"when it ran out of memory; a build may take {MOST_MEMORY_BYTES >> 30} GiB"
    if end["detail"] == "SIGXFSZ":
        return f"when it had written {MOST_OUTPUT_BYTES >> 20} MiB, which is a build's limit"
    return f"after {seconds:g} s, the `timeout` setting" if end["how"] == "timeout" else None
