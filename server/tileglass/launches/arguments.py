"""The values that a kernel is compiled for, each with where it came from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field
from enum import StrEnum
from typing import TypeAlias

from tileglass.base.immutable import immutable


@immutable
class View:
    """The memory that a tensor of a recorded launch refers to. `strides` and `offset` count elements."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    item_bytes: int
    storage: int
    """Equal for the views of one allocation, among all the launches of one run."""
    storage_bytes: int


@immutable
class Pointer:
    """A tensor argument. Unless it is recorded, it is taken to be aligned and under 2 GiB."""

    dtype: str
    shape: tuple[int, ...] | None = field(default=None, compare=False)
    """The shape of a contiguous tensor, if it is known. Only code that runs at the launch can read it."""
    view: View | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"*{self.dtype}"


@immutable
class Scalar:
    """A run-time number of which only the type is known."""

    dtype: str

    def __repr__(self) -> str:
        return self.dtype


@immutable
class DType:
    """An element type that is passed as a compile-time value. `spelling` is how a pin writes it."""

    name: str
    spelling: str = field(compare=False)

    def __repr__(self) -> str:
        return self.spelling


@immutable
class Constructed:
    """An object of the DSL's own, such as a layout, which the worker makes by calling its constructor."""

    constructor: str
    """Its qualified name."""
    arguments: tuple[ArgumentValue, ...]
    keywords: tuple[tuple[str, ArgumentValue], ...]

    def __repr__(self) -> str:
        given = (*map(repr, self.arguments), *(f"{name}={value!r}" for name, value in self.keywords))
        return f"{self.constructor.rpartition('.')[2]}({', '.join(given)})"


@immutable
class Opaque:
    """A value that the user's own code made in the worker, of which only a description came back."""

    description: str

    def __repr__(self) -> str:
        return self.description


@immutable
class Array:
    """A tensor or a descriptor whose shape is part of its type. None is a size known only at run time.

    It is compact. `order` ranks its axes by stride, from 0 for the contiguous one; None is row-major.
    """

    dtype: str
    shape: tuple[int | None, ...]
    order: tuple[int, ...] | None = None
    alignment: int | None = 16
    layout: Constructed | None = None
    view: View | None = field(default=None, compare=False)
    """For a recorded descriptor, whose `shape` is its block's, the memory that it describes."""
    base: View | None = field(default=None, compare=False)
    """For a recorded descriptor, the tensor that it was made from, which may have another shape."""

    def __repr__(self) -> str:
        return f"{self.dtype}[{', '.join('?' if size is None else str(size) for size in self.shape)}]"


ArgumentValue: TypeAlias = (
    "Pointer | Scalar | DType | Array | Constructed | Opaque | bool | int | float | str"
    " | tuple[ArgumentValue, ...] | None"
)


class Origin(StrEnum):
    """The source of a launch or of one argument. What is guessed is assumed, and all else is known."""

    PINNED = "pinned"
    RECORDED = "recorded"
    SOURCE = "source"
    GUESSED = "guessed"


class Evidence(StrEnum):
    """What an argument's value rests on, in the words that a user is shown."""

    PIN = "pinned"
    RECORDING = "the recording"
    OLD_RECORDING = "an old recording"
    OTHER_GPU = "a recording for another GPU"
    UNCOMPUTED = "a run in which kernels computed nothing"
    LAUNCH = "the launch"
    SIGNATURE = "the signature in its decorator"
    DEFAULT = "its default"
    AUTOTUNE = "the autotune configuration"
    HEURISTIC = "a heuristic"
    USE = "its use in the kernel"
    ANNOTATION = "its annotation"
    ASSERTION = "an assertion in the kernel"
    RETRY = "what compiles"
    VARIANT = "another way to call it"


@immutable
class Argument:
    """The value of one parameter or launch option."""

    name: str
    value: ArgumentValue
    origin: Origin
    evidence: Evidence

    @property
    def is_known(self) -> bool:
        return self.origin is not Origin.GUESSED

    @staticmethod
    def from_source(name: str, value: ArgumentValue, is_certain: bool, evidence: Evidence) -> Argument:
        """An argument that the source proves if it `is_certain`, and otherwise only suggests."""
        return Argument(name, value, Origin.SOURCE if is_certain else Origin.GUESSED, evidence)


def flattened(name: str, value: ArgumentValue) -> Iterator[tuple[str, ArgumentValue]]:
    """The single values in an argument, with tuples taken apart and named as in `shape[0]`."""
    if isinstance(value, tuple):
        for position, item in enumerate(value):
            yield from flattened(f"{name}[{position}]", item)
    else:
        yield name, value


def can_be_pinned(value: ArgumentValue) -> bool:
    """Whether a pin has words for all of a value."""
    if isinstance(value, tuple):
        return all(map(can_be_pinned, value))
    return not isinstance(value, Constructed | Opaque) and getattr(value, "layout", None) is None
