"""What the evaluator knows about the values of host code."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field
from functools import cached_property
from typing import Any

from tileglass.base.immutable import immutable
from tileglass.syntax.module import Module


@immutable
class Known:
    """A value, and whether the source proves it or only makes it plausible.

    `value` is a number, string, None, a tuple or dict of `Known`, or one of the classes below. A list is
    held as a tuple.
    """

    value: Any
    certain: bool = True
    identity: object = field(default=None, compare=False)
    """For a list or a dict, a token that is the same under all of its names."""

    def doubted(self, certain: bool = False) -> Known:
        """The same value, as merely plausible unless `certain`."""
        if certain:
            return self
        if isinstance(self.value, tuple):
            return Known(tuple(item.doubted() for item in self.value), False, self.identity)
        if isinstance(self.value, dict):
            return Known({key: item.doubted() for key, item in self.value.items()}, False, self.identity)
        return Known(self.value, False)

    @cached_property
    def weight(self) -> int:
        """How many values it holds at all depths, which is what one walk over it costs."""
        return 1 + sum(part.weight for part in self.parts())

    def parts(self) -> Iterator[Known]:
        """The values that it holds directly."""
        match self.value:
            case tuple(items):
                yield from items
            case dict(table):
                yield from table.values()
            case Made(_, arguments, keywords):
                yield from (*arguments, *keywords.values())
            case Method(owner):
                yield owner


UNKNOWN = Known(object(), certain=False)


def is_unknown(known: Known) -> bool:
    """Whether nothing is known of a value, not even a guess."""
    return known.value is UNKNOWN.value


def mutable(value: tuple[Known, ...] | dict[Any, Known], certain: bool = True) -> Known:
    """A new list or dict."""
    return Known(value, certain, object())


@immutable
class Symbol:
    """Something of a library's, by its qualified name."""

    name: str


@immutable
class Made:
    """A class, or the result of a call that is of interest as written, such as a tuner's configuration."""

    name: str
    arguments: tuple[Known, ...]
    keywords: dict[str, Known]
    place: tuple[Module, ast.Call] | None = field(default=None, compare=False)
    """The call that made it, which a class does not have."""


@immutable
class Tensor:
    """A torch tensor. `shape` is None when even the rank is unknown."""

    dtype: Known = UNKNOWN
    shape: tuple[Known, ...] | None = None
    is_contiguous: bool = False
    """Whether it is sure to be, so that its strides follow from its shape."""
    may_be_offset: bool = False
    """Whether it may start inside another tensor, and so be less aligned than an allocation is."""


@immutable
class Shape:
    """The sizes of a tensor whose rank is unknown, or with `of_strides` its strides."""

    of_strides: bool = False


@immutable
class Spread:
    """The `*items` of a call, where the number of items is unknown."""

    items: Known


@immutable
class Method:
    """An attribute of a value, which is given a meaning only if it is called."""

    owner: Known
    name: str


@immutable(eq=False)
class Closure:
    """A function of the project's. `bound` are the leading arguments that its caller does not spell."""

    node: ast.FunctionDef | ast.Lambda
    module: Module
    captured: Mapping[str, Known] = field(default_factory=dict)
    bound: tuple[Known, ...] = ()


@immutable
class HostCall:
    """A call that may launch a kernel, with the values that one path through the host code gives it."""

    callee: Known
    arguments: tuple[Known, ...]
    keywords: Mapping[str, Known]
    has_all_keywords: bool = True
    """False if it spreads a `**table` that could not be read."""
    grid: Known = UNKNOWN
    place: tuple[Module, ast.Call] | None = None
    depends_on_machine: bool = False
    """Whether it may be reached only on some GPUs, or have its failure caught."""


def plain(known: Known) -> Any:
    """An ordinary Python value. Raises LookupError if any part is not one."""
    value = known.value
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if value is None or isinstance(value, int | float | str | Symbol):
        return value
    raise LookupError(value)


def lifted(value: object, certain: bool) -> Known:
    """A plain Python value as the evaluator's own, which is the inverse of `plain`."""
    if isinstance(value, tuple | list):
        return mutable(tuple(lifted(item, certain) for item in value), certain)
    if isinstance(value, dict):
        return mutable({key: lifted(item, certain) for key, item in value.items()}, certain)
    return Known(value, certain)


def all_certain(values: Iterable[Known]) -> bool:
    """Whether some values are certain, with all that they contain."""
    return all(known.certain and all_certain(known.parts()) for known in values)


def one_of(values: list[Known]) -> Known:
    """What is known of a value that is one of several: the first that is known, certain if all agree."""
    first = values[0]
    if all(value == first and type(value.value) is type(first.value) for value in values):
        is_one_object = all(value.identity is first.identity for value in values)
        return first.doubted(is_one_object or first.identity is None)
    if all(isinstance(v.value, tuple) for v in values) and len({len(v.value) for v in values}) == 1:
        items = tuple(one_of(list(each)) for each in zip(*(v.value for v in values), strict=True))
        return Known(items).doubted(all(value.certain and value.identity is None for value in values))
    if is_unknown(first) and any(value.value is None for value in values):
        return UNKNOWN
    return next((value for value in values if not is_unknown(value)), UNKNOWN).doubted()
