"""What the settings decide about a file's findings: which DSL versions apply, and which rules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tileglass.base.findings import Finding, Severity
from tileglass.builds.processes.interpreters import installed_version, is_own
from tileglass.config.context import Context, environment_holder
from tileglass.config.settings import Complain, Settings, release_of, valid_project_settings
from tileglass.dsls.dsl import Dsl
from tileglass.dsls.registry import DSLS, RULES, new_project
from tileglass.flow.profile import Release
from tileglass.project.files import Project
from tileglass.project.roots import project_root
from tileglass.rules.rule import Input
from tileglass.syntax.comments import ignored_rules
from tileglass.syntax.text import Text


class Checker:
    """The settings of one project, as they apply to its files' findings.

    `root` is the folder whose `.venv` counts. Nothing is run, so it need not be trusted.
    """

    def __init__(self, project: Project, settings: Settings, root: Path | None = None) -> None:
        self.project = project
        self.settings = settings
        self._root = environment_holder(root) if root else None
        self._interpreters: dict[str, str | None] = {}
        self._releases: dict[Dsl, Release | None] = {}

    def release(self, dsl: Dsl) -> Release | None:
        if dsl not in self._releases:
            self._releases[dsl] = dict(self.settings.versions or ()).get(dsl.name) or self._installed(dsl)
        return self._releases[dsl]

    def python(self, package: str) -> str | None:
        """The interpreter that would build, if the folder were trusted."""
        if package not in self._interpreters:
            self._interpreters[package] = Context(self.settings, self._root).python(package)
        return self._interpreters[package]

    def _installed(self, dsl: Dsl) -> Release | None:
        python = self.python(dsl.package)
        return release_of(installed_version(python, dsl.package, dsl.distribution) or "") if python else None

    def wanted(self, findings: Iterable[Finding], text: Text) -> list[Finding]:
        """The findings that the settings and the file's comments let through, in source order."""
        kept = [
            self._graded(finding)
            for finding in findings
            if finding.code in self.settings.enabled_rules
            and finding.code
            not in RULES.codes(ignored_rules("" if finding.path else text.line(finding.span.line)))
        ]
        return sorted(_one_for_each_place(kept), key=lambda finding: finding.span)

    def _graded(self, finding: Finding) -> Finding:
        """Lowers a fault of a version to a note, if the version is only that of tileglass's own compiler."""
        rule = RULES[finding.code]
        if rule.is_about_version and not any(
            rule in dsl.rules and self._has_users_version(dsl) for dsl in DSLS
        ):
            return replace(finding, severity=Severity.INFO)
        return finding

    def _has_users_version(self, dsl: Dsl) -> bool:
        if self.settings.python or dsl.name in dict(self.settings.versions or ()):
            return True
        python = self.python(dsl.package)
        return python is not None and not is_own(python)


def _one_for_each_place(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Leaves out a source rule's finding if an earlier one has its place, or its line and its message."""
    seen: set[object] = set()
    for finding in findings:
        if RULES[finding.code].input is Input.SOURCE:
            keys = finding.span, (finding.span.line, finding.message)
            if not seen.isdisjoint(keys):
                continue
            seen.update(keys)
        yield finding


class Checkers:
    """The checkers of one run of a command, one for each project that its files are in."""

    def __init__(self, given: Settings, complain: Complain) -> None:
        self.given = given
        self._complain = complain
        self.project = new_project()
        self._roots: dict[Path, Path] = {}
        self._made: dict[Path, Checker] = {}

    def of(self, path: Path) -> Checker:
        path = path.resolve()
        if (folder := path.parent) not in self._roots:
            self._roots[folder] = project_root(path) or folder
        if (root := self._roots[folder]) not in self._made:
            self._made[root] = Checker(
                self.project, self.given.over(valid_project_settings(root, self._complain)), root
            )
        return self._made[root]
