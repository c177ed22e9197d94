"""Runs builds on workers, a core each, and remembers their results.

A failure that may rest on a guess is retried with other guesses before anything is said about it.
A result is kept under all that it depends on, which does not include where the kernel stands in its
file. Crashes and timeouts are not kept, so the next save tries again.
"""

from __future__ import annotations

import asyncio
import hashlib
import json
import logging
import os
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from tileglass.base.immutable import immutable
from tileglass.base.platforms import why_no_workers
from tileglass.builds import outcomes
from tileglass.builds.cache import DiskCache
from tileglass.builds.concurrency import PrioritySemaphore, SingleFlight, Urgency
from tileglass.builds.crash_lines import with_crash_line
from tileglass.builds.jobs import Order, kernel_job
from tileglass.builds.processes.worker_process import Unavailable, WorkerProcess
from tileglass.builds.processes.workers import Workers
from tileglass.builds.retries import settle
from tileglass.dsls.plan import Plan
from tileglass.ir.costs.facts import Costs
from tileglass.launches.launch import Specialization, Variant
from tileglass.launches.results import Build, Depth, Status
from tileglass.project.dependencies import Dependencies
from tileglass.worker.protocol import PASSES, CodeReport, KernelJob, Report

_REMEMBERED = 32
"""How many builds are kept in memory. Older ones come from the disk, and a document holds its own."""
_REMEMBERED_CHARACTERS = 4_000_000
_SECONDS_FOR_GUESSED_SIZES = 10
_TRANSIENT = (Status.CRASHED, Status.TIMEOUT, Status.UNAVAILABLE)
_log = logging.getLogger(__name__)

OnProgress = Callable[[Build | None], None]
"""A callback that gets None when a build leaves the queue, and then its early stages as a `Build`."""


@immutable
class Request:
    """A kernel to build: its plan, how to build it, and who is waiting."""

    plan: Plan
    order: Order
    urgency: Urgency = lambda: 0
    on_progress: OnProgress = lambda _: None

    def quietly(self, depth: Depth, stages: tuple[str, ...] = ()) -> Request:
        """A request for the same kernel at another depth, whose progress nobody is told of."""
        return Request(self.plan, replace(self.order, depth=depth, stages=stages), self.urgency)

    def refusal(self) -> str | None:
        """Why the build may not run its files now; None if the user's consent covers them."""
        return self.order.consent([module.path for module in self.plan.slice.sources if module.path])


class Builder:
    """The pool of workers, and the caches in front of it."""

    def __init__(self, complain: Callable[[str], None] = lambda _: None) -> None:
        self.cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.workers = Workers()
        self.disk = DiskCache(complain)
        self.cores_semaphore = PrioritySemaphore(self.cores)
        """A place for each core, which a job holds while it runs."""
        self.kernels_in_hand = asyncio.Semaphore(2 * self.cores)
        """Lets a caller with many kernels plan each just before the cores are ready for it."""
        self._in_flight = SingleFlight[Build]()
        self._results: OrderedDict[str, Build] = OrderedDict()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._results.clear()
        self.disk.close()
        await self.workers.close()

    async def build(self, request: Request, specialization: Specialization) -> Build:
        """Builds one specialization. It always ends in a result, even if tileglass itself fails."""
        order = request.order
        is_stored = specialization.recording and specialization.recording.result
        why = why_no_workers()
        if why is None and order.python is None and not is_stored:
            advice = (request.plan.framework or order.compiler).how_to_get
            why = f"no interpreter has `{order.compiler.package}`; {advice}"
        if why:
            return _transient(Build(specialization, Status.UNAVAILABLE, reason=why))
        try:
            return await self._build(request, specialization)
        except Exception as error:
            _log.exception("could not build %s", request.plan.slice.kernel.name)
            return _transient(Build(specialization, Status.UNDETERMINED, reason=outcomes.our_failure(error)))

    def worker_for(self, request: Request) -> WorkerProcess:
        """The worker that drives a kernel's compiler, together with the library that generated it, if any."""
        python, compiler, framework = request.order.python, request.order.compiler, request.plan.framework
        assert python
        if framework:
            return self.workers.get(python, framework.driver, compiler.package, framework.folder)
        return self.workers.get(python, compiler.name, compiler.package)

    def expect_build(self, plan: Plan, order: Order) -> None:
        """Gets ready for the next build of a kernel. It starts no worker."""
        driver = plan.framework.driver if plan.framework else order.compiler.name
        if order.python and (worker := self.workers.running(order.python, driver)):
            worker.expect_job()

    def compiler_fingerprint(self, order: Order) -> str | None:
        """A value that changes when the compiler's files do; None if they cannot be found."""
        return self.workers.fingerprint(order.python, order.compiler.package) if order.python else None

    def compiler_identity(self, order: Order) -> object:
        """All that the results of an order's compiler depend on, apart from the job."""
        return order.python, self.compiler_fingerprint(order), order.compiler_variables()

    async def _build(self, request: Request, specialization: Specialization) -> Build:
        plan = request.plan
        if refusal := request.refusal():
            return _transient(Build(specialization, Status.UNDETERMINED, reason=refusal))
        if recorded := plan.recorded_result(specialization):
            return recorded
        if obstacle := plan.obstacle(specialization):
            return Build(specialization, Status.UNDETERMINED, reason=obstacle)
        compile_it = partial(self._compile_soon, request)
        build = await settle(plan, await compile_it(specialization), compile_it, request.order)
        if build.failure and build.failure.is_late and not (build.doubt or build.is_past_limit):
            build = await self._with_pass(request, build)
            if build.status is Status.CRASHED and plan.can_be_cut_off:
                cut_off = partial(self._compile, request.quietly(request.order.depth), build.specialization)
                build = await with_crash_line(build, plan.slice, cut_off)
        typos = (typo for typo in build.typos if plan.blame(replace(build, failure=typo)).doubt is None)
        return replace(build, typos=tuple(typos))

    async def choices(self, request: Request, target: str) -> list[Specialization]:
        """Every configuration of every launch. A tuner's are known only once its launch has been run."""
        found = []
        for first in request.plan.specializations(target):
            if request.plan.is_tuned:
                build = await self.build(request.quietly(Depth.IR), first)
                found += request.plan.configurations(build)
            else:
                found.append(first)
        return found

    async def with_distinct_sizes(self, request: Request, build: Build) -> Build:
        """Adds to a build what the front end says once sizes that merely happen to be equal differ."""
        variant = request.plan.distinct_sizes(build.specialization) if build.status is Status.OK else None
        if variant is None:
            return build
        failure = (await self._compile(request.quietly(Depth.IR), variant)).failure
        return replace(
            build, with_unequal_sizes=failure and request.plan.unequal_sizes_failure(failure, variant)
        )

    async def with_variants(self, request: Request, build: Build, variants: Sequence[Variant]) -> Build:
        """Adds to a build what the front end says under other combinations of flags."""
        request, plan = request.quietly(Depth.IR), request.plan

        async def compiled(variant: Variant) -> Build:
            # A retry would only turn the flags back, unless they are known.
            compile_it = self.build if variant.is_producible else self._compile
            return await compile_it(request, variant.specialization)

        others = await asyncio.gather(*map(compiled, variants))
        failed = (
            (v, other) for v, other in zip(variants, others, strict=True) if other.status is Status.ERROR
        )
        return replace(
            build,
            latent_failures=tuple(filter(None, (plan.latent_failure(*each) for each in failed))),
            variant_decisions=tuple(decision for other in others for decision in other.decisions),
            dependencies=Dependencies(included={each.dependencies for each in (build, *others)}).flattened(),
        )

    async def with_machine_code(self, request: Request, build: Build) -> Build:
        """Adds to a build the costs that only the disassembly of its binary shows."""
        order = request.order
        if build.binary is None or order.python is None:
            return build
        key = "machine code", hashlib.sha256(build.binary["cubin"].encode()).hexdigest(), build.costs
        if (found := self.disk.get(key)) is None:
            async with self.cores_semaphore.take(request.urgency):
                worker = self.worker_for(request)
                try:
                    answer = await worker.run({"disassemble": build.binary["cubin"]}, order.seconds)
                except Unavailable:
                    return _transient(build)
            if (sass := answer.report.get("ir", {}).get("sass")) is None:
                _log.warning("could not disassemble %s: %s", request.plan.slice.kernel.name, answer.end)
                return _transient(build)
            from tileglass.builds.costs import costs_with_sass

            found = await asyncio.to_thread(costs_with_sass, build, sass)
            self.disk.put(key, found)
        return replace(build, costs=found, binary=None)

    async def _compile_soon(self, request: Request, specialization: Specialization) -> Build:
        """Compiles, and turns to smaller sizes if those that we guessed are slow to compile."""
        plan, order = request.plan, request.order
        if plan.smaller(specialization) is None or order.seconds <= _SECONDS_FOR_GUESSED_SIZES:
            return await self._compile(request, specialization)
        hasty = replace(request, order=replace(order, seconds=_SECONDS_FOR_GUESSED_SIZES))
        build = await self._compile(hasty, specialization)
        if build.status is not Status.TIMEOUT:
            return build
        if smaller := plan.smaller(build.specialization):
            build = await self._compile(request, smaller)
            if build.status is not Status.ERROR:
                return build
        return await self._compile(request, specialization)

    async def _with_pass(self, request: Request, build: Build) -> Build:
        """Names the pass in which a build failed. If the compiler does not say, its dumps do."""
        assert build.failure
        name = build.failure.in_pass
        if name is None and request.order.compiler.pass_tool:
            again = await self._compile(request.quietly(request.order.depth, (PASSES,)), build.specialization)
            name = again.failure.in_pass if again.failure else None
        if name is None:
            return build
        failure = replace(build.failure, in_pass=name)
        return replace(build, failure=failure, reason=outcomes.blame_pass(name, failure.message))

    async def _compile(
        self, request: Request, specialization: Specialization, last_line: int | None = None
    ) -> Build:
        """One run of the compiler, with no retry, or the result that is kept of an equal one."""
        order = request.order
        if specialization.recording and specialization.recording.result:
            return outcomes.stored_build(specialization, specialization.recording.result, order)
        fingerprint = self.compiler_fingerprint(order)
        job = kernel_job(request.plan, specialization, order)
        job["last_line"] = last_line
        identity = [self.compiler_identity(order), job]
        if (framework := request.plan.framework) and order.python:
            identity.append(self.workers.fingerprint(order.python, framework.folder))
        spelt = json.dumps(identity)
        key = hashlib.sha256(spelt.encode()).hexdigest()
        build = self._results.get(key) or (self.disk.get(key) if fingerprint else None)
        is_new = build is None or not build.dependencies.environment_holds()
        if build is None or is_new:
            build = await self._in_flight.run(
                f"{key} {order.seconds}", lambda: self._run(request, specialization, job)
            )
        if request.plan.slice.reads_clock or build.status in _TRANSIENT:
            build = _transient(build)
        if build.dependencies.is_complete:
            self._remember(key, build)
            if is_new and fingerprint:
                self.disk.put(
                    key, replace(build, specialization=Specialization((), (), specialization.target))
                )
        return _for_specialization(request.plan, build, specialization)

    async def _run(self, request: Request, specialization: Specialization, job: KernelJob) -> Build:
        """Has a worker do a job once a core is free, and adds the costs to its build."""
        order, has_told = request.order, False
        costs: asyncio.Future[Costs | None] | None = None
        assert order.python

        def on_report(report: Report) -> None:
            nonlocal has_told, costs
            if report.get("front_end") and not has_told:
                has_told = True
                early = outcomes.partial_build(specialization, compiler, report)
                request.on_progress(_for_specialization(request.plan, early, specialization))
            if "code" in report and costs is None:
                # They are read while the worker goes on to export the IR for the evaluator.
                compiled = outcomes.partial_build(specialization, compiler, report)
                costs = asyncio.get_running_loop().run_in_executor(None, _costs_of, compiled, report["code"])

        async with self.cores_semaphore.take(request.urgency):
            # The wait for a core may have been long.
            if refusal := request.refusal():
                return _transient(Build(specialization, Status.UNDETERMINED, reason=refusal))
            worker = self.worker_for(request)
            try:
                compiler = await worker.compiler()
            except Unavailable as error:
                framework = request.plan.framework
                is_missing = "ModuleNotFoundError" in str(error) and (framework or not order.is_chosen)
                advice = f"; {(framework or order.compiler).how_to_get}" if is_missing else ""
                return Build(specialization, Status.UNAVAILABLE, reason=f"{error}{advice}")
            request.on_progress(None)
            answer = await worker.run(job, order.seconds, on_report)
        build = outcomes.finished_build(specialization, answer, order.seconds)
        return replace(build, costs=await costs) if costs else build

    def _remember(self, key: str, build: Build) -> None:
        self._results[key] = build
        self._results.move_to_end(key)
        size = sum(map(_characters, self._results.values()))
        while len(self._results) > _REMEMBERED or (size > _REMEMBERED_CHARACTERS and len(self._results) > 1):
            size -= _characters(self._results.popitem(last=False)[1])


def _costs_of(build: Build, code: CodeReport) -> Costs | None:
    # On first use, so that the first diagnostics do not wait for it.
    from tileglass.builds.costs import costs_of

    return costs_of(build, outcomes.with_supplied(build.specialization, build.supplied), code)


def _characters(build: Build) -> int:
    """Roughly how much memory a build takes."""
    return sum(
        map(len, (*build.ir.values(), build.generic_ir or "", build.binary["cubin"] if build.binary else ""))
    )


def _transient(build: Build) -> Build:
    """Marks a result that might be another next time, so that nothing keeps it."""
    return replace(build, dependencies=replace(build.dependencies, is_complete=False))


def _for_specialization(plan: Plan, build: Build, asked: Specialization) -> Build:
    """A shared result as the build of one specialization, with the values that its launcher supplied."""
    assumed = plan.assumed_globals(replace(build, specialization=asked))
    used = replace(outcomes.with_supplied(asked, build.supplied), assumed_globals=assumed)
    return replace(build, specialization=used)
