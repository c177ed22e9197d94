"""Runs passes one by one, on request, and keeps the IR between them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from tileglass.base.errors import UserError
from tileglass.builds import outcomes
from tileglass.builds.builder import Builder, Request
from tileglass.builds.jobs import Order, kernel_job
from tileglass.builds.processes.worker_process import Unavailable, WorkerProcess
from tileglass.dsls.plan import Plan
from tileglass.launches.launch import Specialization
from tileglass.launches.results import Build, Depth, Failure, Status
from tileglass.worker.protocol import PASSES, Report


class PassStatus(StrEnum):
    """How one pass ended."""

    OK = "ok"
    FAILED = "failed"
    CRASHED = "crashed"


@dataclass
class Pass:
    """One run of one pass, with the IR before and after it.

    `number` counts from 0. `after` is None if the pass ended the run and left nothing to show.
    """

    number: int
    name: str
    pipeline: str
    # `asyncio.run` takes the `repr` of its result, and the IR runs to megabytes.
    before: str = field(repr=False)
    after: str | None = field(repr=False)
    generic: tuple[str, str] | None = field(default=None, repr=False)
    """The IR before and after in generic form, if it changed and both could be printed so."""
    status: PassStatus = PassStatus.OK
    notes: list[str] = field(default_factory=list)

    @property
    def changed(self) -> bool:
        return self.after is not None and self.after is not self.before

    @property
    def has_failed(self) -> bool:
        return self.status is not PassStatus.OK

    def as_row(self) -> dict[str, object]:
        return {"name": self.name, "changed": self.changed, "status": self.status, "notes": self.notes}


@dataclass
class PassRun:
    """The passes of one pipeline, in order.

    `failure` is that of the last pass, or of the front end if there is no pass.
    """

    compiler: str
    passes: list[Pass]
    failure: Failure | None
    has_crashed: bool
    tool: str = "mlir-opt"

    @property
    def culprit(self) -> Pass | None:
        return self.passes[-1] if self.passes and self.passes[-1].has_failed else None


async def kernel_passes(
    builder: Builder, plan: Plan, specialization: Specialization, order: Order
) -> PassRun:
    """Compiles a kernel with dumps, and gives its passes. Raises `UserError` if it cannot be tried."""
    assert order.python and order.compiler.pass_tool
    job = kernel_job(plan, specialization, replace(order, depth=Depth.GPU, stages=(PASSES,)))
    async with builder.cores_semaphore.take(lambda: math.inf):
        if refusal := Request(plan, order).refusal():
            raise UserError(refusal)
        worker = builder.worker_for(Request(plan, order))
        build, report = await _run(worker, job, specialization, order.seconds)
    if build.status is Status.UNDETERMINED:
        raise UserError(build.reason)
    return replace(_assembled(build, report), tool=order.compiler.pass_tool)


async def pipeline_passes(
    builder: Builder, text: str, pipeline: str, python: str | None, seconds: float
) -> PassRun:
    """Runs a textual pipeline on a text of IR. Raises `UserError` if it cannot be tried."""
    try:
        worker = builder.workers.mlir(python)
    except Unavailable as error:
        raise UserError(str(error)) from error
    build, report = await _run(
        worker, {"text": text, "pipeline": pipeline}, Specialization((), (), ""), seconds
    )
    if build.status is Status.UNDETERMINED:
        raise UserError(f"cannot read the pipeline: {build.reason}")
    if faults := report.get("faults"):
        return PassRun(build.compiler or "", [], outcomes.failure_of(faults[0]), False)
    return _assembled(build, report)


async def _run(
    worker: WorkerProcess, job: Mapping[str, object], specialization: Specialization, seconds: float
) -> tuple[Build, Report]:
    try:
        answer = await worker.run(job, seconds)
    except Unavailable as error:
        raise UserError(str(error)) from error
    build = outcomes.finished_build(specialization, answer, seconds)
    if build.status is Status.UNAVAILABLE:
        raise UserError(build.reason)
    return build, answer.report


def _assembled(build: Build, report: Report) -> PassRun:
    """The passes that a worker's steps describe, each with the IR before and after it."""
    passes: list[Pass] = []
    text, generic = "", None
    for step in report.get("steps", []):
        before = generic
        if "ir" in step:
            text, generic = step["ir"], step.get("generic")
        if passes:
            passes[-1].after = text
            if before and generic and "ir" in step:
                passes[-1].generic = before, generic
        if "name" in step:
            passes.append(Pass(len(passes), step["name"], step.get("pipeline", step["name"]), text, None))
    has_crashed = build.status in (Status.CRASHED, Status.TIMEOUT)
    if build.failure and passes and passes[-1].after is None:
        passes[-1].status, passes[-1].after = (
            PassStatus.CRASHED if has_crashed else PassStatus.FAILED,
            report.get("ir", {}).get("broken"),
        )
    return PassRun(build.compiler or "", passes, build.failure, has_crashed)
