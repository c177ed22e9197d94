"""MLIR's own bindings, which are given plain data: no user code runs."""

from __future__ import annotations

import importlib.metadata
from typing import Any

from mlir import ir

from ...channel import Channel
from . import model


def warm_up() -> str:
    ir.Context()
    return f"MLIR {importlib.metadata.version('xtc-mlir-python-bindings').partition('.')[0]}"


def run(job: Any, channel: Channel) -> None:
    model.run(job, channel)
