"""Dataclasses that never change, and that are quick to define and to make."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

Class = TypeVar("Class", bound=type)


@overload
def immutable(cls: Class, /) -> Class: ...
@overload
def immutable(*, eq: bool = True, slots: bool = False) -> Callable[[Class], Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(cls: Any = None, /, *, eq: bool = True, slots: bool = False) -> Any:
    """Like `dataclass(frozen=True)`, but it is the type checker that refuses an assignment.

    That compiles six methods for each class, which came to a third of all that we add to a server's start.
    This compiles only `__init__`, which also runs twice as fast.
    """
    if cls is None:
        return partial(immutable, eq=eq, slots=slots)
    cls = dataclass(cls, eq=False, repr=False, slots=slots)
    if "__repr__" not in vars(cls):
        cls.__repr__ = _spelt_out
    if eq:
        compared = attrgetter("__class__", *(each.name for each in fields(cls) if each.compare))
        is_hashed = {each.name: each.compare if each.hash is None else each.hash for each in fields(cls)}
        hashed = attrgetter("__class__.__name__", *filter(is_hashed.get, is_hashed))
        cls.__eq__ = lambda self, other: (
            compared(self) == compared(other) if type(other) is type(self) else NotImplemented
        )
        cls.__hash__ = lambda self: hash(hashed(self))
    return cls


def _spelt_out(instance: Any) -> str:
    shown = (f"{each.name}={getattr(instance, each.name)!r}" for each in fields(instance) if each.repr)
    return f"{type(instance).__qualname__}({', '.join(shown)})"
