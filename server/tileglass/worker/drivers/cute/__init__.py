"""Compiles a sliced CuTe DSL launcher for a named GPU, with fake tensors and no GPU."""

from .compile import run, warm_up

__all__ = ["run", "warm_up"]
