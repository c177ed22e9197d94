"""Works out what of a kernel is compiled under some flags, so as to choose few builds that compile it all."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations

from tileglass.launches.source.evaluator import Evaluator
from tileglass.launches.source.values import UNKNOWN, Known
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function


@dataclass
class Reach:
    """What one set of values compiles."""

    features: set[Hashable] = field(default_factory=set)
    """Each branch that is taken, and the values of each pair of flags that meet."""
    suspects: set[Hashable] = field(default_factory=set)
    """Each read of a name that is unbound or None, and each method that is called on the number 1."""


class Branches:
    """The branches of one kernel. `flags` are the parameters that choose between them."""

    def __init__(self, kernel: Function, flags: set[str], evaluator: Evaluator) -> None:
        self._kernel = kernel
        self._flags = flags
        self._evaluator = evaluator
        self._pairs = set(self._flags_that_meet())

    def reach(self, values: Mapping[str, Known]) -> Reach:
        """What is compiled when some parameters have these values."""
        reach, scope = Reach(), self._kernel.scope
        names = dict.fromkeys((*scope.arguments, *scope.bindings), UNKNOWN) | dict(values)
        # A flag that is only passed on chooses between the branches of a helper.
        reach.features.update((name, values[name].value) for name in self._flags & values.keys())
        for pair in self._pairs:
            if values.keys() >= set(pair):
                reach.features.add(tuple((name, values[name].value) for name in pair))
        self._block(self._kernel.node.body, names, set(scope.arguments), reach)
        return reach

    def _block(self, body: list[ast.stmt], names: dict[str, Known], bound: set[str], reach: Reach) -> bool:
        """Walks some statements, and says whether those after them are compiled."""
        for statement in body:
            blocks = ast_utils.blocks(statement)
            for part in ast_utils.children(statement):
                if isinstance(part, ast.expr):
                    self._expression(part, names, bound, reach)
            if isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name):
                self._read(statement.target, names, bound, reach)
            if (
                isinstance(statement, ast.If)
                and (taken := self._decide(statement.test, names, reach)) is not None
            ):
                if not self._block(statement.body if taken else statement.orelse, names, bound, reach):
                    return False
                continue
            for target in ast_utils.targets(statement):
                if isinstance(target, ast.Name):
                    bound.add(target.id)
                    names[target.id] = self._constant(statement, names)
            for block in blocks:
                self._block(block, names, bound, reach)
            if isinstance(statement, ast.Return):
                return False
        return True

    def _constant(self, statement: ast.stmt, names: Mapping[str, Known]) -> Known:
        if isinstance(statement, ast.AnnAssign) and statement.value:
            return self._evaluator.evaluate_with(self._kernel.module, statement.value, names)
        return UNKNOWN

    def _expression(self, node: ast.AST, names: dict[str, Known], bound: set[str], reach: Reach) -> None:
        match node:
            case ast.IfExp(test, body, orelse) if (taken := self._decide(test, names, reach)) is not None:
                self._expression(body if taken else orelse, names, bound, reach)
                return
            case ast.Compare(_, [ast.Is() | ast.IsNot()]) | ast.Lambda() | ast.ListComp():
                return
            case ast.Attribute(ast.Name(name)) if names.get(name) == Known(1) and name not in self._flags:
                reach.suspects.add(node)
            case ast.Name(ctx=ast.Load()):
                self._read(node, names, bound, reach)
        for part in ast_utils.children(node):
            self._expression(part, names, bound, reach)

    def _read(self, node: ast.Name, names: Mapping[str, Known], bound: set[str], reach: Reach) -> None:
        if node.id in names and (node.id not in bound or names[node.id] == Known(None)):
            reach.suspects.add(node.id)

    def _decide(self, test: ast.expr, names: Mapping[str, Known], reach: Reach) -> bool | None:
        """Which way a condition goes at compile time; None if it is decided at run time, or unknown."""
        decided = self._evaluator.evaluate_with(self._kernel.module, test, names)
        if not decided.certain:
            return None
        reach.features.add((test, bool(decided.value)))
        return bool(decided.value)

    def _flags_that_meet(self) -> Iterator[tuple[str, ...]]:
        """The pairs of flags that guard the same code, or code that binds and reads the same local."""
        binders: dict[str, set[str]] = {}
        readers: dict[str, set[str]] = {}
        pending: list[tuple[ast.AST, frozenset[str]]] = [(self._kernel.node, frozenset())]
        while pending:
            node, guards = pending.pop()
            if isinstance(node, ast.If | ast.IfExp):
                guards |= ast_utils.names_in(node.test) & self._flags
                yield from combinations(sorted(guards), 2)
            elif isinstance(node, ast.Name):
                (readers if isinstance(node.ctx, ast.Load) else binders).setdefault(node.id, set()).update(
                    guards
                )
            pending += [(child, guards) for child in ast_utils.children(node)]
        for name, flags in binders.items():
            yield from (tuple(sorted((a, b))) for a in flags for b in readers.get(name, ()) if a != b)
