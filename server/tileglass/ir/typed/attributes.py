"""MLIR's types and attributes as Python values."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import field
from typing import Any

from tileglass.base.immutable import immutable

Attribute = Any
"""An attribute's value, whose kind the op's definition fixes.

Numbers, booleans and strings are Python's own, and so is an enum that MLIR prints as its number. A unit
attribute is True, an array is a tuple and a dictionary is a dict. The rest are the classes of this module.
"""

_NUMBER_TYPE = re.compile(r"(?:(?P<integer>[su]?i)|[bt]?f)(?P<bits>\d+)\w*")


@immutable
class DialectAttribute:
    """A dialect's own attribute, such as a layout. Aliases like `#blocked` are replaced by what they name.

    `#ttg.slice<{dim = 1, parent = #mma}>` has the name `ttg.slice` and two parameters.
    `#arith.overflow<nsw>` has no parameters, and the flag `nsw`.
    """

    name: str
    parameters: Mapping[str, Attribute] = field(default_factory=dict, hash=False)
    flags: tuple[Attribute, ...] = ()

    @property
    def kind(self) -> str:
        """The name without its dialect."""
        return self.name.rpartition(".")[2]


@immutable
class Type:
    """A type, such as `i32`, `!tt.ptr<f16>` or `tensor<64x32xf32, #blocked>`.

    `name` is `i32`, `tt.ptr` or `tensor`. `element` is what it holds or points to, and `parameters` are
    what follows that. A size that is not static is -1. A function type is named `function`, and its two
    parameters are the types of its arguments and of its results.
    """

    name: str
    shape: tuple[int, ...] = ()
    element: Type | None = None
    parameters: tuple[Attribute, ...] = ()

    @property
    def scalar(self) -> Type:
        """The type of one element of a tensor or buffer. Any other type is its own."""
        return self.element if self.element and (self.shape or self.name == "tensor") else self

    @property
    def size(self) -> int:
        """The number of elements, which is 1 for a scalar."""
        return math.prod(self.shape)

    @property
    def layout(self) -> DialectAttribute | None:
        """How the elements of a tensor or buffer are laid out, if the type says."""
        first = self.parameters[0] if self.parameters else None
        return first if isinstance(first, DialectAttribute) else None

    @property
    def is_pointer(self) -> bool:
        """Whether it is a pointer. Ask `scalar` to see through a tensor, here and below."""
        return self.name.endswith(".ptr")

    @property
    def is_integer(self) -> bool:
        found = _NUMBER_TYPE.fullmatch(self.name)
        return self.name == "index" or bool(found and found["integer"])

    @property
    def is_float(self) -> bool:
        found = _NUMBER_TYPE.fullmatch(self.name)
        return bool(found and not found["integer"])

    @property
    def bits(self) -> int | None:
        """The width of a number or a pointer, and None for any other type."""
        if self.is_pointer or self.name == "index":
            return 64
        found = _NUMBER_TYPE.fullmatch(self.name)
        return int(found["bits"]) if found else None

    def __str__(self) -> str:
        """The type as MLIR prints it, without its parameters."""
        name = f"!{self.name}" if "." in self.name else self.name
        sides = "".join(f"{'?' if side < 0 else side}x" for side in self.shape)
        return f"{name}<{sides}{self.element}>" if self.element else name


@immutable
class Dense:
    """A constant tensor. `values` are in row-major order, or are one value that every element has."""

    values: tuple[bool | int | float, ...]
    type: Type

    @property
    def is_splat(self) -> bool:
        return len(self.values) == 1


@immutable
class Symbol:
    """A reference to a function or a global, such as the callee of a call."""

    name: str
