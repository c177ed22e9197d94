"""An element or attribute is assigned, and not carried. See `pages/store-not-carried.md`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.core import Finding
from tileglass.flow.analysis import Flow
from tileglass.rules.rule import Rule, escape_finding


def check(flow: Flow) -> Iterator[Finding]:
    for escape in flow.escapes:
        if escape.write.access:
            what = (
                f"store to `{ast.unparse(escape.write.target)}` is not carried out of `{escape.region.kind}`"
            )
            yield escape_finding(RULE.code, flow, escape, what)


RULE: Rule = Rule("store-not-carried", check)
