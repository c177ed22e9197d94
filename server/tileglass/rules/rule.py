"""What a rule is, and what the rules about escaping writes have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tileglass.core import Finding, Related, Severity
from tileglass.flow.analysis import Escape, Flow, Route

_READ = {
    Route.AFTER: "is read here, outside the {arm}",
    Route.SIBLING: "is read here, in the other branch",
    Route.NEXT_ITERATION: "is read here, in the next iteration",
}


@dataclass(frozen=True)
class Rule:
    code: str
    check: Callable[[Flow], Iterable[Finding]]


def escape_finding(code: str, flow: Flow, escape: Escape, what: str) -> Finding:
    arm = "branch" if escape.region.kind == "if" else "loop"
    read = f"`{escape.write.name}` {_READ[escape.route].format(arm=arm)}"
    fix = flow.profile.repair(flow, escape)
    return Finding(
        code,
        Severity.ERROR,
        flow.text.span(escape.write.target),
        f"{what}: {flow.profile.consequence(flow, escape)}",
        related=(Related(flow.text.span(escape.read.node), read),),
        fixes=(fix,) if fix else (),
    )
