"""Compiles a sliced Triton kernel for a named GPU, with no GPU, driver or torch."""

from .compile import run, warm_up

__all__ = ["run", "warm_up"]
