"""Findings as diagnostics, and their fixes as code actions."""

from __future__ import annotations

from collections.abc import Iterable

from lsprotocol import types

from tileglass.core import Edit, Finding, Related, Severity
from tileglass.lsp.positions import Positions
from tileglass.source.project import Project
from tileglass.workspace.document import Document

_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.INFO: types.DiagnosticSeverity.Information,
    Severity.HINT: types.DiagnosticSeverity.Hint,
}


class Diagnostics:
    def __init__(self, document: Document, encoding: str, project: Project) -> None:
        self._document = document
        self._positions = Positions(document.text, encoding)
        self._project = project

    def all(self) -> list[types.Diagnostic]:
        return [self._diagnostic(finding) for finding in self._document.findings()]

    def actions(self, asked: types.Range) -> list[types.CodeAction]:
        """For every finding on the lines, so that the cursor need not be on the squiggle."""
        span = self._positions.span(asked)
        fixes = {
            fix: finding
            for finding in self._document.findings()
            if finding.span.shares_line(span)
            for fix in finding.fixes
        }
        return [
            types.CodeAction(
                title=fix.title if fix.safe else f"{fix.title} (unsafe)",
                kind=types.CodeActionKind.QuickFix,
                diagnostics=[self._diagnostic(finding)],
                is_preferred=fix is finding.fixes[0],
                edit=self._edit(fix.edits),
            )
            for fix, finding in fixes.items()
        ]

    def _edit(self, edits: Iterable[Edit]) -> types.WorkspaceEdit:
        changes = [types.TextEdit(self._positions.range(edit.span), edit.text) for edit in edits]
        return types.WorkspaceEdit(changes={self._document.uri: changes})

    def _diagnostic(self, finding: Finding) -> types.Diagnostic:
        return types.Diagnostic(
            range=self._positions.range(finding.span),
            message=finding.message + (" (stale)" if finding.stale else ""),
            severity=_SEVERITIES[finding.severity],
            code=finding.code,
            source="tileglass",
            related_information=[self._related(related) for related in finding.related] or None,
        )

    def _related(self, related: Related) -> types.DiagnosticRelatedInformation:
        uri, positions = self._document.uri, self._positions
        if related.path:
            module = self._project.load(related.path)
            uri = related.path.as_uri()
            positions = Positions(module.text, positions.encoding) if module else positions
        return types.DiagnosticRelatedInformation(
            types.Location(uri, positions.range(related.span)), related.message
        )
