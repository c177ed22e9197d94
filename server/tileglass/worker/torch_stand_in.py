"""The little of torch that constants are made from: its dtypes and their limits."""

from __future__ import annotations

from dataclasses import dataclass
from types import SimpleNamespace

# Bits, the largest value, the smallest normal one, and the bits after the point.
_FLOATS = {
    "float64": (64, 1.7976931348623157e308, 2.0**-1022, 52),
    "float32": (32, 3.4028234663852886e38, 2.0**-126, 23),
    "float16": (16, 65504.0, 2.0**-14, 10),
    "bfloat16": (16, 3.3895313892515355e38, 2.0**-126, 7),
    "float8_e4m3fn": (8, 448.0, 2.0**-6, 3),
    "float8_e4m3fnuz": (8, 240.0, 2.0**-7, 3),
    "float8_e5m2": (8, 57344.0, 2.0**-14, 2),
    "float8_e5m2fnuz": (8, 57344.0, 2.0**-15, 2),
}
_INTEGERS = {f"{sign}int{bits}": bits for sign in ("", "u") for bits in (8, 16, 32, 64)}
_ALIASES = {"half": "float16", "float": "float32", "double": "float64", "int": "int32", "long": "int64"}


version = SimpleNamespace(hip=None, cuda="12.8")
"""A driver sets `hip` for an AMD target."""


@dataclass(frozen=True)
class dtype:
    name: str


def finfo(of: dtype) -> SimpleNamespace:
    bits, largest, tiny, digits = _FLOATS[of.name]
    return SimpleNamespace(
        bits=bits, max=largest, min=-largest, tiny=tiny, smallest_normal=tiny, eps=2.0**-digits
    )


def iinfo(of: dtype) -> SimpleNamespace:
    bits = _INTEGERS[of.name]
    lowest = 0 if of.name.startswith("u") else -(1 << bits - 1)
    return SimpleNamespace(bits=bits, min=lowest, max=lowest + (1 << bits) - 1)


def __getattr__(name: str) -> dtype:
    if name in _FLOATS or name in _INTEGERS or name in _ALIASES or name == "bool":
        return dtype(_ALIASES.get(name, name))
    raise AttributeError(f"it needs `torch.{name}`, and builds do not import torch")
