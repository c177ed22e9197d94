"""Records which parts of a module an analysis reads, so that it need not be repeated after an edit elsewhere.

A module hands out its statements only through methods that note what they were asked for. So an analysis that
knows nothing of this is still right: if it walks the whole tree, it is repeated after every edit.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, ItemsView, Iterator, Mapping, Set, ValuesView
from contextvars import ContextVar
from functools import cached_property
from typing import Any, Literal, Self, TypeVar, cast

Fact = TypeVar("Fact")
Value = TypeVar("Value")

Kind = Literal["global", "word", "text", "has word", "has text", "fact", "whole"]
"""What was asked of a module:

- `global`, `word`, `text`: for the statements that touch a global, or that have a word or a text in them;
- `has word`, `has text`: only whether one occurs;
- `fact`: for something that is worked out from the whole module;
- `whole`: for anything at all, of the module at a path.
"""
Read = tuple[Kind, Any]
"""One question. But for `whole`, it does not say of which module, and so errs towards too much."""
Reads = tuple[Read, ...]

_CURRENT = ContextVar[set[Read] | None]("reads", default=None)
_current = _CURRENT.get


def note(kind: Kind, subject: Hashable) -> None:
    """Counts a question among the reads of the analysis that is under way, if any is."""
    if (record := _current()) is not None:
        record.add((kind, subject))


def recorded(work_out: Callable[..., Fact], *arguments: object) -> tuple[Fact, Reads]:
    """The result of a call, and what it read. Whoever uses the result must `replay` that."""
    record: set[Read] = set()
    token = _CURRENT.set(record)
    try:
        return work_out(*arguments), tuple(record)
    finally:
        _CURRENT.reset(token)


def replay(reads: Reads) -> None:
    """Counts some earlier reads among those of the analysis that is under way."""
    if reads and (record := _current()) is not None:
        record.update(reads)


class Remembering:
    """An object that keeps the facts which are derived from it."""

    @cached_property
    def _facts(self) -> dict[Callable[[Any], object], tuple[object, Reads]]:
        return {}

    def remembered(self, work_out: Callable[[Self], Fact]) -> Fact:
        """A fact that is derived from this object alone. It is worked out once."""
        if (known := self._facts.get(work_out)) is None:
            known = self._facts[work_out] = recorded(work_out, self)
        replay(known[1])
        return cast(Fact, known[0])


class ByGlobal(Mapping[str, Value]):
    """A module's table of what belongs to each global, which notes what is looked up in it.

    `global_of` gives the global that a key belongs to.
    """

    def __init__(
        self, table: dict[str, Value], path: Hashable, global_of: Callable[[str], str] = str
    ) -> None:
        self._table = table
        self._path = path
        self._global_of = global_of

    def __getitem__(self, key: str) -> Value:
        note("global", self._global_of(key))
        return self._table[key]

    def get(self, key: str, default: Any = None) -> Any:
        note("global", self._global_of(key))
        return self._table.get(key, default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._whole())

    def __len__(self) -> int:
        return len(self._whole())

    def values(self) -> ValuesView[Value]:
        return self._whole().values()

    def items(self) -> ItemsView[str, Value]:
        return self._whole().items()

    def _whole(self) -> dict[str, Value]:
        note("whole", self._path)
        return self._table

    def among(self, words: Set[str]) -> list[Value]:
        """The entries of those words that have one."""
        return [self[key] for key in self._table.keys() & words]
