"""A name is rebound in a region that does not yield it. See `pages/rebind-without-yield.md`."""

from __future__ import annotations

from collections.abc import Iterator

from tileglass.core import Finding
from tileglass.flow.analysis import Flow
from tileglass.rules.rule import Rule, escape_finding


def check(flow: Flow) -> Iterator[Finding]:
    for escape in flow.escapes:
        if not escape.write.access:
            what = f"`{escape.write.name}` rebound in `{escape.region.kind}` without yield"
            yield escape_finding(RULE.code, flow, escape, what)


RULE: Rule = Rule("rebind-without-yield", check)
