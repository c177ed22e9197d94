"""Every rule of the source lane."""

from __future__ import annotations

import logging

from tileglass.core import Finding
from tileglass.flow.analysis import Flow
from tileglass.rules import rebind_without_yield, store_not_carried

RULES = (rebind_without_yield.RULE, store_not_carried.RULE)

_log = logging.getLogger(__name__)


def check_all(flow: Flow) -> list[Finding]:
    findings: list[Finding] = []
    for rule in RULES:
        try:
            findings += rule.check(flow)
        except Exception:
            _log.exception("rule %s failed on %s", rule.code, flow.function.name)
    return findings
