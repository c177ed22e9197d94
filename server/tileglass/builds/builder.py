"""Runs builds on workers, a core each, and remembers their results.

A failure that may rest on a guess is retried with other guesses before anything is said about it.
A result is kept under all that it depends on, which does not include where the kernel stands in its
file. Crashes and timeouts are not kept, so the next save tries again.
"""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from tileglass.builds import outcomes
from tileglass.builds.interpreters import own_interpreter
from tileglass.builds.worker_process import Unavailable, WorkerProcess
from tileglass.core import ArgumentValue, Build, Depth, DType, Pointer, Scalar, Specialization, Status
from tileglass.dsls.dsl import Plan
from tileglass.worker.protocol import KernelJob, ModelJob, Report

_REMEMBERED = 256
_REMEMBERED_CHARACTERS = 32_000_000
_MOST_REPAIRS = 6
_RETRIES_PAST_FRONT_END = 2
_SECONDS_TO_START = 120
_SECONDS_FOR_MODEL = 20


@dataclass(frozen=True)
class Order:
    """How to build. `python` is None if no interpreter has the compiler."""

    python: str | None
    package: str
    depth: Depth
    seconds: float
    stages: tuple[str, ...] = ()


class Builder:
    def __init__(self) -> None:
        self.cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._slots = asyncio.Semaphore(self.cores)
        self._workers: dict[tuple[str, str], WorkerProcess] = {}
        self._results: OrderedDict[str, Build] = OrderedDict()

    def worker(self, python: str, driver: str) -> WorkerProcess:
        """Started if it is not running, which is also how a dead one is replaced."""
        if (worker := self._workers.get((python, driver))) is None or worker.is_dead:
            worker = self._workers[python, driver] = WorkerProcess(python, driver, _SECONDS_TO_START)
        return worker

    async def close(self) -> None:
        workers, self._workers = list(self._workers.values()), {}
        self._results.clear()
        await asyncio.gather(*(worker.close() for worker in workers))

    async def build(
        self,
        plan: Plan,
        specialization: Specialization,
        order: Order,
        on_progress: Callable[[Build | None], None] = lambda _: None,
    ) -> Build:
        """`on_progress` gets None when the build leaves the queue, then its early stages as a `Build`."""
        if order.python is None or not hasattr(os, "fork"):
            why = f"no interpreter has `{order.package}`; name one with `--python` or the `python` setting"
            return Build(specialization, Status.UNAVAILABLE, reason=why)
        worker = self.worker(order.python, order.package)
        try:
            compiler = await worker.compiler()
        except Unavailable as error:
            return Build(specialization, Status.UNAVAILABLE, reason=str(error))
        if plan.obstacle:
            return Build(specialization, Status.UNDETERMINED, compiler, plan.obstacle)
        async with self._slots:
            on_progress(None)
            return await _Attempts(self, plan, order, on_progress).settle(specialization)

    async def compile(
        self, plan: Plan, specialization: Specialization, order: Order, on_front_end: Callable[[Build], None]
    ) -> Build:
        """One run of the compiler, with no retry."""
        assert order.python
        worker = self.worker(order.python, order.package)
        try:
            compiler = await worker.compiler()
        except Unavailable as error:
            return Build(specialization, Status.UNAVAILABLE, reason=str(error))
        job = kernel_job(plan, specialization, order)
        key = hashlib.sha256(json.dumps([order.python, compiler, job]).encode()).hexdigest()
        if known := self._results.get(key):
            self._results.move_to_end(key)
            return replace(known, specialization=specialization)
        report: Report = {}

        def receive(new: Report) -> None:
            is_first = new.get("front_end") and not report.get("front_end")
            outcomes.accumulate(report, new)
            if is_first:
                on_front_end(outcomes.partial_build(specialization, compiler, report))

        end = await worker.run(job, order.seconds, receive)
        build = outcomes.partial_build(specialization, compiler, report)
        build = outcomes.finished_build(build, report, end, order.seconds)
        if build.status in (Status.OK, Status.ERROR):
            self._results[key] = build
            self._forget_oldest()
        return build

    def _forget_oldest(self) -> None:
        size = sum(len(text) for build in self._results.values() for text in build.ir.values())
        while len(self._results) > _REMEMBERED or (size > _REMEMBERED_CHARACTERS and len(self._results) > 1):
            size -= sum(map(len, self._results.popitem(last=False)[1].ir.values()))

    def model_worker(self) -> WorkerProcess:
        """It runs in our own interpreter and gets only data, so it needs no trust."""
        if (python := own_interpreter("mlir")) is None:
            raise Unavailable("MLIR's Python bindings have no build for this platform")
        return self.worker(python, "model")

    async def model(self, job: ModelJob) -> tuple[str, Report]:
        """The name and version of MLIR, and its report. Does not wait for builds."""
        worker = self.model_worker()
        version = await worker.compiler()
        report: Report = {}
        end = await worker.run(job, _SECONDS_FOR_MODEL, lambda new: outcomes.accumulate(report, new))
        if not report.get("complete"):
            last_words = end["output"].strip().rpartition("\n")[2]
            raise Unavailable(f"MLIR could not build the model: {last_words or end['detail']}")
        return version, report


@dataclass(frozen=True)
class _Attempts:
    builder: Builder
    plan: Plan
    order: Order
    on_front_end: Callable[[Build], None]

    async def _compile(self, specialization: Specialization) -> Build:
        return await self.builder.compile(self.plan, specialization, self.order, self.on_front_end)

    async def settle(self, specialization: Specialization) -> Build:
        build, repairs = await self._compile(specialization), 0
        while build.failure and build.status is not Status.TIMEOUT:
            blame = self.plan.blame(build)
            if blame.doubt is None:
                break
            is_unmoved = bool(blame.retries)
            for retry in blame.retries[: None if build.failure.in_front_end else _RETRIES_PAST_FRONT_END]:
                other = await self._compile(retry)
                if other.status is Status.OK or (
                    repairs < _MOST_REPAIRS and _progress(other) > _progress(build)
                ):
                    build, repairs = other, repairs + 1
                    break
                is_unmoved &= other.failure == build.failure
            else:
                if is_unmoved and blame.proven_by_retries:
                    break
                status = Status.UNDETERMINED if build.status is Status.ERROR else build.status
                return replace(
                    build, status=status, doubt=blame.doubt, reason=f"{build.reason}; {blame.doubt}"
                )
        return build


def _progress(build: Build) -> tuple[int, ...]:
    """How far the front end got."""
    if build.failure is None or build.status is not Status.ERROR:
        return (1,) if build.status is Status.CRASHED else ()
    return (0, *(frame.line for frame in build.failure.frames)) if build.failure.in_front_end else (1,)


def kernel_job(plan: Plan, specialization: Specialization, order: Order) -> KernelJob:
    return {
        "modules": plan.slice.modules,
        "module": plan.slice.module,
        "kernel": plan.slice.kernel,
        "arguments": {argument.name: _encoded(argument.value) for argument in specialization.arguments},
        "options": {option.name: _encoded(option.value) for option in specialization.options},
        "target": specialization.target,
        "depth": order.depth,
        "stages": list(order.stages),
    }


def _encoded(value: ArgumentValue) -> Mapping[str, str] | list[object] | float | str | None:
    match value:
        case Pointer(dtype):
            return {"pointer": dtype}
        case Scalar(dtype):
            return {"scalar": dtype}
        case DType(name):
            return {"dtype": name}
        case tuple():
            return [_encoded(item) for item in value]
    return value
