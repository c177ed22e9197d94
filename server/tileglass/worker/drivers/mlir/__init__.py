"""MLIR's own bindings, which are given plain data: no user code runs."""

from __future__ import annotations

import importlib.metadata
import sys
from pathlib import Path
from typing import Any

from mlir import ir

from ...channel import Channel
from . import model, pipelines, reading


def warm_up() -> str:
    ir.Context()
    # conda-forge's build has no Python metadata.
    conda = (path.name.split("-")[3] for path in Path(sys.prefix).glob("conda-meta/mlir-python-bindings-*"))
    named = (d.version for d in importlib.metadata.distributions() if "mlir" in (d.name or "").lower())
    return f"MLIR {(next(conda, None) or next(named, '')).partition('.')[0]}".strip()


def run(job: Any, channel: Channel) -> None:
    with ir.Context() as context, ir.Location.unknown():
        context.allow_unregistered_dialects = True
        if "function" in job:
            model.run(job, channel)
        elif "pipeline" in job:
            pipelines.run(job["text"], job["pipeline"], channel)
        elif "verify" in job:
            channel.send({"faults": [fault for text in job["verify"] for fault in reading.faults(text)]})
        else:
            channel.send({"structures": list(map(reading.structure_of_text, job["structures"]))})
    channel.send({"complete": True})
