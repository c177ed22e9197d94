"""PTOAS brings MLIR's bindings under its own name."""

from mlir.ir import *  # noqa: F403
