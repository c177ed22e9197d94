"""The source lane for one file, which analyses a function again only if an edit touches it."""

from __future__ import annotations

import logging
from dataclasses import dataclass

from tileglass.core import Finding
from tileglass.dsls.dsl import Traced
from tileglass.dsls.registry import analyse
from tileglass.rules.catalogue import check_all
from tileglass.source.comments import ignored_rules
from tileglass.source.names import Answers, still_hold
from tileglass.source.text import Text

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Result:
    answers: Answers
    first_line: int
    findings: list[Finding]


class SourceLane:
    """`analysed` names the functions that the last call had to analyse."""

    def __init__(self) -> None:
        self._results: dict[tuple[str, str, str], _Result] = {}
        self.analysed: list[str] = []

    def findings(self, functions: list[Traced]) -> list[Finding]:
        earlier, self._results, self.analysed = self._results, {}, []
        found: list[Finding] = []
        for traced in functions:
            function = traced.function
            key = (traced.dsl.name, traced.kind, function.source)
            result = earlier.get(key)
            if result is None or not still_hold(result.answers, function):
                result = _analyse(traced)
                self.analysed.append(function.name)
            self._results[key] = result
            found += [finding.shifted(function.first_line - result.first_line) for finding in result.findings]
        return found


def _analyse(traced: Traced) -> _Result:
    try:
        flow = analyse(traced)
        return _Result(flow.names.answers, traced.function.first_line, check_all(flow))
    except Exception:
        _log.exception("could not analyse %s", traced.function.name)
        return _Result({}, traced.function.first_line, [])


def without_ignored(findings: list[Finding], text: Text) -> list[Finding]:
    """In source order."""
    kept = (
        finding for finding in findings if finding.code not in ignored_rules(text.line(finding.span.line))
    )
    return sorted(kept, key=lambda finding: finding.span)
