"""Finds the names that a rewriter takes to be in scope at each region. It goes by syntax alone."""

from __future__ import annotations

import ast
from collections.abc import Callable

from tileglass.base.immutable import immutable
from tileglass.flow.graph import Region
from tileglass.syntax import ast_utils


@immutable
class ScopeRules:
    """How one rewriter scopes names."""

    unpacks_deeply: bool
    """Whether the inner names of `a, (b, c) = ...` count as bound."""
    opens: Callable[[ast.stmt, Region | None], bool]
    """Whether the names that a statement's blocks bind end with those blocks."""
    binds_python_loop_targets: bool
    """Whether the target of a loop that stays Python's counts as bound, as that of a native one does."""


class Scopes:
    """The names that are in scope at each native region of a function."""

    def __init__(self, function: ast.FunctionDef, regions: dict[ast.stmt, Region], rules: ScopeRules) -> None:
        self._regions = regions
        self._rules = rules
        rest = filter(None, (function.args.vararg, function.args.kwarg))
        self._known = dict.fromkeys(parameter.arg for parameter in (*ast_utils.parameters(function), *rest))
        self.carried: dict[Region, set[str]] = {}
        """The names in scope that each region rebinds, or whose objects it may change."""
        self._block(function.body)

    def _block(self, body: list[ast.stmt]) -> None:
        for statement in body:
            region = self._regions.get(statement)
            if region and region.is_native:
                self.carried[region] = {phi.name for phi in region.phis if phi.name in self._known}
            blocks = [] if isinstance(statement, ast_utils.Definition) else ast_utils.blocks(statement)
            if not blocks or not self._rules.opens(statement, region):
                self._declare(statement, region)
                for block in blocks:
                    self._block(block)
                continue
            for block in blocks:
                count = len(self._known)
                self._declare(statement, region)
                self._block(block)
                while len(self._known) > count:
                    self._known.popitem()

    def _declare(self, statement: ast.stmt, region: Region | None) -> None:
        targets: list[ast.expr]
        match statement:
            case ast.Assign() if not self._rules.unpacks_deeply:
                targets = [
                    e for t in statement.targets for e in (t.elts if isinstance(t, ast.Tuple) else [t])
                ]
            case ast.AnnAssign():
                targets = [statement.target]
            case ast.Nonlocal() | ast.Global():
                targets = [ast.Name(name) for name in statement.names]
            case ast.For() if not (self._rules.binds_python_loop_targets or (region and region.is_native)):
                targets = []
            case _:
                targets = ast_utils.targets(statement)
        for target in targets:
            if isinstance(target, ast.Name):
                self._known[target.id] = None
