"""Finds the names that PTODSL's rewrite takes to be live after each statement. It merges only those.

It differs from true liveness: a `for` is taken to overwrite all that it stores, a `while` not to read
it, a `with` is straight-line code, and `static_range` has no edge back to its start.
"""

from __future__ import annotations

import ast

from tileglass.syntax import ast_utils


def live_after(function: ast.FunctionDef) -> dict[ast.stmt, frozenset[str]]:
    """The names that PTODSL takes to be read after each statement of a function."""
    liveness = _Liveness()
    liveness.visit(function.body, frozenset())
    return liveness.after


def _loads(node: ast.AST) -> frozenset[str]:
    return frozenset(
        n.id for n in ast_utils.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
    )


def _own_stores(statement: ast.stmt) -> frozenset[str]:
    return frozenset(target.id for target in ast_utils.targets(statement) if isinstance(target, ast.Name))


class _Liveness:
    """The analysis of one function, which sums up what each statement reads first and overwrites."""

    def __init__(self) -> None:
        self.after: dict[ast.stmt, frozenset[str]] = {}
        self._effects: dict[ast.stmt, tuple[frozenset[str], frozenset[str]]] = {}

    def visit(self, body: list[ast.stmt], live: frozenset[str]) -> None:
        for statement in reversed(body):
            self.after[statement] = inner = live
            reads, overwritten = self._effect(statement)
            if isinstance(statement, ast.While | ast.For) and not _is_static(statement):
                inner = live | reads | self._of_block(statement.body)[0]
            if not isinstance(statement, ast_utils.Definition):
                for block in ast_utils.blocks(statement):
                    self.visit(block, inner)
            live = (live - overwritten) | reads

    def _of_block(self, body: list[ast.stmt]) -> tuple[frozenset[str], frozenset[str]]:
        reads, overwritten = frozenset[str](), frozenset[str]()
        for statement in reversed(body):
            own, killed = self._effect(statement)
            reads, overwritten = (reads - killed) | own, overwritten | killed
        return reads, overwritten

    def _effect(self, statement: ast.stmt) -> tuple[frozenset[str], frozenset[str]]:
        if statement not in self._effects:
            self._effects[statement] = self._sum_up(statement)
        return self._effects[statement]

    def _sum_up(self, node: ast.stmt) -> tuple[frozenset[str], frozenset[str]]:
        own = _own_stores(node)
        match node:
            case ast.If():
                first, by_first = self._of_block(node.body)
                second, by_second = self._of_block(node.orelse)
                return _loads(node.test) | first | second, by_first & by_second
            case ast.With():
                reads, overwritten = self._of_block(node.body)
                entered = [_loads(item.context_expr) for item in node.items]
                return (reads - own).union(*entered), overwritten | own
            case ast.For() | ast.While():
                stored = own.union(*map(_own_stores, ast_utils.statements(node.body)))
                reads = self._of_block(node.body)[0]
                if isinstance(node, ast.For):
                    return _loads(node.iter) | (reads - own), stored
                return _loads(node.test) | (reads - stored), frozenset()
        return _loads(node) | (own if isinstance(node, ast.AugAssign) else frozenset()), own


def _is_static(loop: ast.For | ast.While) -> bool:
    parts = ast_utils.dotted(ast_utils.callee(loop.iter)) if isinstance(loop, ast.For) else None
    return parts is not None and parts[-1] == "static_range"
