"""Tries other guesses after a failure, to learn whether the failure is the kernel's or a guess's."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace

from tileglass.builds.jobs import Order
from tileglass.builds.processes.interpreters import is_own
from tileglass.dsls.plan import Blame, Plan
from tileglass.launches.launch import Specialization
from tileglass.launches.results import Build, Status

_MOST_COMPILES = 96

Compile = Callable[[Specialization], Awaitable[Build]]


async def settle(plan: Plan, build: Build, compile_it: Compile, order: Order) -> Build:
    """Retries a failed build with other guesses.

    The result is a build that works, one whose failure is the kernel's, or else one with a `doubt`.
    """
    compiles = 0
    while build.failure and not build.is_past_limit:
        blame = plan.blame(build)
        if blame.doubt is None or _is_settled_by_user(blame, order):
            break
        tried: list[Build] = []
        for retry in blame.retries[: _MOST_COMPILES - compiles]:
            compiles += 1
            tried.append(await compile_it(retry))
            if tried[-1].status is Status.OK or _progress(tried[-1]) > _progress(build):
                build = tried[-1]
                break
        else:
            if _is_proven(blame, tried):
                break
            status = Status.UNDETERMINED if build.status is Status.ERROR else build.status
            return replace(build, status=status, doubt=blame.doubt, reason=f"{build.reason}; {blame.doubt}")
    return build


def _is_settled_by_user(blame: Blame, order: Order) -> bool:
    """Whether a doubt is about a default of ours, where the user has made a choice."""
    is_users_compiler = order.is_chosen or not is_own(order.python or "")
    return (blame.is_about_version and is_users_compiler) or (
        blame.is_about_target and order.has_named_targets
    )


def _is_proven(blame: Blame, tried: list[Build]) -> bool:
    """Whether every retry was made and failed, in a way that rules the guesses out."""
    failures = [build.failure for build in tried if build.failure and not build.is_past_limit]
    return blame.proof is not None and len(failures) == len(blame.retries) and blame.proof(failures)


def _progress(build: Build) -> tuple[int, ...]:
    """How far the compiler got, as a key to compare."""
    if build.failure is None or build.status is Status.TIMEOUT:
        return ()
    if build.failure.is_late:
        return (build.failure.phase,)
    return (build.failure.phase, *(frame.line for frame in build.failure.frames))
