"""Applies fixes to a text until none is left."""

from __future__ import annotations

from tileglass.core import Edit
from tileglass.dsls.registry import traced_functions
from tileglass.source.module import Module, Unparsable
from tileglass.source.text import Text
from tileglass.workspace.checker import Checker

_MOST_ROUNDS = 50


def fix_all(module: Module, checker: Checker, unsafe: bool) -> tuple[Module, int]:
    """The fixed module, which always parses, and the number of fixes made."""
    lane, count = checker.lane(), 0
    for _ in range(_MOST_ROUNDS):
        edits: list[Edit] = []
        made = 0
        for finding in checker.wanted(lane.run(traced_functions(module)).findings, module.text):
            fix = next((fix for fix in finding.fixes if fix.safe or unsafe), None)
            if fix and not any(new.span.shares_line(old.span) for new in fix.edits for old in edits):
                edits += fix.edits
                made += 1
        if not edits:
            break
        try:
            module = module.with_text(Text(module.text.edited(edits)))
        except Unparsable:
            break
        count += made
    return module, count
