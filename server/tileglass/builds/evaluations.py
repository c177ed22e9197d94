"""Has the evaluator check a build against its launches, in a worker, and keeps the results."""

from __future__ import annotations

import asyncio
import hashlib
import json
import logging
import math
import sys
from collections.abc import Sequence
from dataclasses import replace

from tileglass.builds.builder import Builder, Request
from tileglass.builds.processes.worker_process import Unavailable
from tileglass.ir.evaluator.protocol import DRIVER, Evaluation, EvaluationJob, LaunchFacts
from tileglass.launches.arguments import Evidence
from tileglass.launches.launch import Specialization
from tileglass.launches.results import Build, Depth, EvaluableIr, EvaluatedLaunch, Status
from tileglass.project.dependencies import Dependencies
from tileglass.worker.protocol import EVALUABLE

_log = logging.getLogger(__name__)


async def evaluated(builder: Builder, request: Request, build: Build) -> Build:
    """A build with an evaluation for each of its launches. One that did not compile stays as it is."""
    ir = build.evaluable
    if ir is None or build.status is not Status.OK:
        return build
    launches = request.plan.launch_facts(build)
    digest = hashlib.sha256(json.dumps([ir.text, ir.parameters]).encode()).hexdigest()
    keys = [hashlib.sha256(json.dumps([digest, facts]).encode()).hexdigest() for facts in launches]
    found = {key: kept for key in keys if (kept := builder.disk.get(key)) is not None}
    missing = {key: facts for key, facts in zip(keys, launches, strict=True) if key not in found}
    if missing:
        results = await _evaluate(builder, request, ir, list(missing.values()))
        if isinstance(results, str):
            # It may go better next time, so nothing that rests on this is kept.
            build = replace(build, dependencies=replace(build.dependencies, is_complete=False))
            found |= dict.fromkeys(missing, Evaluation(failure=results))
        else:
            for key, evaluation in zip(missing, results, strict=True):
                found[key] = evaluation
                builder.disk.put(key, evaluation)
    pairs = zip(keys, launches, strict=True)
    return replace(build, evaluations=tuple(EvaluatedLaunch(facts, found[key]) for key, facts in pairs))


async def with_later_configurations(
    builder: Builder, request: Request, build: Build, wants_all: bool
) -> Build:
    """A tuned build with the evaluations of its smallest and largest configurations, or of all that differ.

    A tuner runs every configuration on the real tensors. That is of use only where the grid is known.
    """
    if not (build.specialization.recording or any(each.facts["grid"] for each in build.evaluations)):
        return build
    distinct: dict[tuple[int, ...], Specialization] = {}
    for each in request.plan.configurations(build):
        distinct.setdefault(_tuned_integers(each), each)
    by_size = sorted(distinct, key=math.prod)
    chosen = [each for key, each in distinct.items() if wants_all or key in (by_size[0], by_size[-1])]
    request = request.quietly(Depth.IR, (EVALUABLE,))

    async def evaluate(specialization: Specialization) -> Build:
        return await evaluated(builder, request, await builder.build(request, specialization))

    later = await asyncio.gather(*(evaluate(each) for each in chosen if each.config))
    dependencies = Dependencies(included={each.dependencies for each in (build, *later)}).flattened()
    return replace(build, later_configurations=tuple(later), dependencies=dependencies)


def _tuned_integers(specialization: Specialization) -> tuple[int, ...]:
    tuned = (each.value for each in specialization.arguments if each.evidence is Evidence.AUTOTUNE)
    return tuple(value for value in tuned if isinstance(value, int))


async def _evaluate(
    builder: Builder, request: Request, ir: EvaluableIr, launches: Sequence[LaunchFacts]
) -> list[Evaluation] | str:
    """The evaluations, or why there are none."""
    if not ir.text:
        return "tileglass failed to export the kernel's IR"
    job: EvaluationJob = {"ir": ir.text, "parameters": list(ir.parameters), "launches": list(launches)}
    async with builder.cores_semaphore.take(request.urgency):
        try:
            answer = await builder.workers.get(sys.executable, DRIVER).run(job, request.order.seconds)
        except Unavailable as error:
            return f"the evaluator could not start: {error}"
    if answer.end["output"]:
        _log.warning("evaluating %s: %s", request.plan.slice.kernel.name, answer.end["output"])
    if "evaluations" in answer.report:
        return answer.report["evaluations"]
    if answer.end["how"] == "timeout":
        return f"the evaluator was stopped after {request.order.seconds:g} s, the `timeout` setting"
    return "tileglass failed to evaluate the kernel (the log has the details)"
