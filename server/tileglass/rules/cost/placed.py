"""The costs of one build, placed on the user's statements."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from typing import TypeVar

from tileglass.base.findings import Related
from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.ir.costs.facts import Access, Fact, Loop, Product, SharedPart, Spills
from tileglass.ir.listings.listing import Places
from tileglass.launches.results import Build
from tileglass.project.slicing.anchors import Anchor, Anchors
from tileglass.syntax import ast_utils

Kind = TypeVar("Kind", bound=Fact)


@immutable
class Excess:
    """A statement that costs more than it should.

    Every excess is shown in the report, and as an inlay hint if it has a `label`. Only one that `is_finding`
    is a diagnostic too.
    """

    statement: ast.stmt
    label: str | None
    message: str
    is_finding: bool
    related: tuple[Related, ...] = ()


@immutable
class SharedLine:
    """The shared memory that one statement takes for one purpose. Padding has no statement."""

    statement: ast.stmt | None
    purpose: str
    owned: int
    """Its part of the kernel's total, which is 0 if it only reuses that of others."""
    largest: int

    @property
    def label(self) -> str:
        """Its purpose, with the variable that its statement assigns, such as "buffer for `k`"."""
        targets = ast_utils.targets(self.statement) if isinstance(self.statement, ast.Assign) else []
        names = [f"`{target.id}`" for target in targets if isinstance(target, ast.Name)]
        return f"{self.purpose} for {names[0]}" if len(names) == 1 else self.purpose


class PlacedCosts:
    """A build's facts by statement. `guesses` are the guesses that may decide its sizes and types."""

    def __init__(self, build: Build, anchors: Anchors, guesses: Collection[str]) -> None:
        self.build = build
        self.anchors = anchors
        self.is_sure = not guesses
        self._facts = build.costs.facts if build.costs else ()

    def statements(self, places: Places) -> list[ast.stmt]:
        """The statements of the kernel's file in a chain of calls, innermost first."""
        found = filter(None, map(self.anchors.find, places))
        return [anchor.statement for anchor in found if anchor.function.module is self.anchors.home]

    def line_of(self, fact: Fact, statement: ast.stmt) -> int:
        """The line on which the call of an access or a product starts, or else the statement's first."""
        if isinstance(fact, Access | Product):
            verb = fact.kind if isinstance(fact, Access) else "dot"
            for anchor in filter(None, map(self.anchors.find, fact.places)):
                if anchor.statement is statement and (call := _call_around(anchor, verb)):
                    return call.lineno
        return statement.lineno

    def of_kind(self, kind: type[Kind]) -> Iterator[tuple[ast.stmt, Kind]]:
        """The facts of one kind, each with the innermost statement of the kernel's file that it is from."""
        for fact in self._facts:
            if isinstance(fact, kind) and (statements := self.statements(fact.places)):
                yield statements[0], fact

    def by_statement(self) -> dict[ast.stmt, list[Fact]]:
        """The facts of each statement, in source order. A call of a helper has those of the helper too.

        A loop has its own facts and the spills in it. Shared memory is counted once, where it is taken.
        """
        found: dict[ast.stmt, list[Fact]] = {}
        for fact in self._facts:
            statements = self.statements(fact.places)
            if isinstance(fact, Loop):
                statements = [each for each in statements[:1] if isinstance(each, ast.For | ast.While)]
            elif isinstance(fact, SharedPart):
                statements = statements[:1]
            elif isinstance(fact, Spills):
                # What lands on a loop's header may lie before the loop, and then belongs to no statement.
                statements = [each for each in statements if not ast_utils.blocks(each)]
                statements += self.statements(fact.loop or ())[:1]
            for statement in dict.fromkeys(statements):
                found.setdefault(statement, []).append(fact)
        return dict(sorted(found.items(), key=lambda item: (item[0].lineno, item[0].col_offset)))

    def shared_memory(self) -> list[SharedLine]:
        """Where the shared memory goes, the largest part first. The `owned` bytes add up to the total."""
        parts: dict[tuple[ast.stmt | None, str], list[SharedPart]] = {}
        for fact in self._facts:
            if isinstance(fact, SharedPart):
                statement = next(iter(self.statements(fact.places)), None)
                parts.setdefault((statement, fact.purpose), []).append(fact)
        lines = (
            SharedLine(*key, sum(part.owned for part in group), max(part.size for part in group))
            for key, group in parts.items()
        )
        return sorted(lines, key=lambda line: (-line.owned, -line.largest))

    def are_known(self, names: Collection[str]) -> bool:
        """Whether some arguments are all known. The name of a tuple's item stands for the tuple."""
        return all(name.partition("[")[0] not in self.build.specialization.guessed for name in names)

    def span(self, statement: ast.stmt) -> Span:
        """What to underline for a statement: its value, or its header."""
        has_value = isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr | ast.Return)
        value = getattr(statement, "value", None) if has_value else None
        return ast_utils.headline(self.anchors.home.text, value or statement)


def _call_around(anchor: Anchor, verb: str) -> ast.Call | None:
    """The innermost call like `tl.load(...)` at an anchor. Some compilers place a call at an argument."""
    calls = [
        node
        for node in ast_utils.walk(anchor.statement)
        if isinstance(node, ast.Call)
        and isinstance(node.func, ast.Attribute)
        and node.func.attr.startswith(verb)
    ]
    return next((call for call in reversed(calls) if anchor.node in ast_utils.walk(call)), None)
