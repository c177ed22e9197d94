"""What tileglass knows of a rule without importing its code."""

from __future__ import annotations

import pkgutil
import sys
from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any

from tileglass.base.findings import Finding, Fix, Related, Severity
from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.launches.results import Cost, Phase


class Input(Enum):
    """What a rule reads, which decides when it runs and what its `check` is given."""

    SOURCE = auto()
    """One function that a DSL compiles."""
    LAUNCH = auto()
    """A launch in host code, or the decorators of a kernel."""
    BUILD = auto()
    """What the compiler said of a kernel."""
    IR = auto()
    """The typed IR of a build."""
    COST = auto()
    """What the lines of one build cost on its GPU."""
    FILE = auto()
    """A whole file. The code that reads the file reports these, so they have no `check`."""


class Fixes(Enum):
    """Where a rule's fixes are offered. A single finding may still have none."""

    NOWHERE = auto()
    IN_EDITOR = auto()
    EVERYWHERE = auto()
    """In an editor, and by `check --fix`."""


@immutable
class Rule:
    """One diagnostic code. `package` is the Python package that holds its module and its page.

    The code `same-axis` is checked by the function `check` of `same_axis.py`, and explained by
    `pages/same-axis.md`. The module is imported only when the rule first runs.
    """

    package: str
    input: Input
    code: str
    severity: Severity = Severity.ERROR
    _: KW_ONLY
    fixes: Fixes = Fixes.NOWHERE
    is_on_by_default: bool = True
    group: str | None = None
    """A name that stands for this rule and its like wherever a code can be given."""
    takes_ignore_comment: bool = True
    """Whether the line of a finding has room for `# tileglass: ignore[...]`."""
    foretells: tuple[Phase | Cost, ...] = ()
    """The failures of a build that this fault causes, which are then not reported separately."""
    confirmed_by: str | None = None
    """A rule that shows the same fault in a build. Its finding then replaces one that points at its place."""
    is_about_version: bool = False
    """Whether its findings are faults only if the DSL's version is the user's, not tileglass's own."""
    family: str | None = None
    """A module that several rules share. Each has a function there, named after its code."""
    checker: str | None = None
    """The `module:function` that checks it, where a DSL has its own check for a shared rule."""

    def checked_by(self, checker: str) -> Rule:
        """This rule with a DSL's own check, which is given as `module:function`."""
        return replace(self, checker=checker)

    @cached_property
    def check(self) -> Callable[..., Any]:
        """The function that finds the fault. Its parameters depend on the rule's input."""
        name = self.code.replace("-", "_")
        usual = f"{self.package}.{self.family}:{name}" if self.family else f"{self.package}.{name}:check"
        function: Callable[..., Any] = pkgutil.resolve_name(self.checker or usual)
        return function

    @property
    def page(self) -> Path:
        """The Markdown file that editors link to and that `tileglass explain` prints."""
        return Path(sys.modules[self.package].__path__[0], "pages", f"{self.code}.md")

    @property
    def explanation(self) -> str:
        return self.page.read_text(encoding="utf-8")

    @property
    def summary(self) -> str:
        """The first paragraph of the page, on one line."""
        return " ".join(self.explanation.split("\n\n")[1].split())

    def finding(
        self,
        span: Span,
        message: str,
        related: tuple[Related, ...] = (),
        fix: Fix | None = None,
        severity: Severity | None = None,
    ) -> Finding:
        """A finding of this rule, at the rule's own severity unless another is given."""
        return Finding(self.code, severity or self.severity, span, message, related, (fix,) if fix else ())
