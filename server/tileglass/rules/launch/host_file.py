"""One file as the rules on launches see it, and the running of those rules."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tileglass.base.findings import Finding, Fix, Related, Severity
from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.flow.profile import Release
from tileglass.project.files import Project
from tileglass.project.host_code import Excerpt
from tileglass.rules.rule import Input, Rule
from tileglass.syntax import ast_utils
from tileglass.syntax.limits import Unparsable
from tileglass.syntax.module import Module
from tileglass.syntax.reads import Remembering
from tileglass.syntax.text import Node, Text

_log = logging.getLogger(__name__)


@immutable(eq=False)
class HostFile(Remembering):
    """A file that may launch or define kernels. A launch rule's `check` judges one `excerpt` of it.

    Rules share their work through `remembered`, which lasts for one version of the project.
    """

    excerpt: Excerpt
    project: Project
    release: Callable[[], Release | None]
    """Looks up the version of the rule's DSL, which may be unknown."""
    targets: tuple[str, ...]
    """The GPUs that the user has named. A default says nothing of what the code is meant for."""

    @property
    def module(self) -> Module:
        return self.excerpt.module

    def related(self, module: Module, place: Node | Span, message: str) -> Related:
        """A place that explains a fault, in this file or another."""
        span = place if isinstance(place, Span) else ast_utils.headline(module.text, place)
        return Related(span, message, None if module is self.module else module.path)


class LaunchFault(NamedTuple):
    """What a launch rule reports about a node of its file. `severity` overrides the rule's."""

    node: Node
    message: str
    related: tuple[Related, ...] = ()
    fix: Fix | None = None
    severity: Severity | None = None


def check_launches(file: HostFile, rules: Iterable[Rule]) -> list[Finding]:
    """The findings of the launch rules among `rules`. A rule that fails costs only its own."""
    findings: list[Finding] = []
    for rule in rules:
        if rule.input is Input.LAUNCH:
            try:
                findings += [_finding(rule, file.module, fault) for fault in rule.check(file)]
            except Exception:
                _log.exception("rule %s failed on %s", rule.code, file.module.path)
    return findings


def _finding(rule: Rule, module: Module, fault: LaunchFault) -> Finding:
    fix = fault.fix if fault.fix and _still_parses(module, fault.fix) else None
    span = ast_utils.headline(module.text, fault.node)
    return rule.finding(span, fault.message, fault.related, fix, fault.severity)


def _still_parses(module: Module, fix: Fix) -> bool:
    """A node's span leaves out its parentheses, so an edit next to one can unbalance them."""
    try:
        module.with_text(Text(module.text.edited(fix.edits)))
    except Unparsable:
        return False
    return True
