"""Applies fixes to a text until none is left."""

from __future__ import annotations

from tileglass.core import Edit
from tileglass.dsls.registry import traced_functions
from tileglass.source.module import Module, Unparsable
from tileglass.source.text import Text
from tileglass.workspace.source_lane import SourceLane, without_ignored

_MOST_ROUNDS = 50


def fix_all(module: Module, unsafe: bool) -> tuple[Module, int]:
    """The fixed module, which always parses, and the number of fixes made."""
    lane, count = SourceLane(), 0
    for _ in range(_MOST_ROUNDS):
        edits: list[Edit] = []
        made = 0
        for finding in without_ignored(lane.findings(traced_functions(module)), module.text):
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
