"""Runs Triton's stages one by one, as `triton.compile` does.

Doing so reports the front end's verdict early, and leaves out Triton's disk cache, which can be
stale, and its hash of the whole compiler, which takes longer than a small kernel.
"""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import triton
from triton._C.libtriton import get_cache_invalidating_env_vars, ir
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import make_backend

from ... import torch_stand_in
from ...channel import Channel
from ...protocol import PASSES, KernelJob, Report
from ...slices import SliceImporter
from . import binary, dumps
from .arguments import bind
from .errors import describe
from .observer import Observer
from .spelling import typos

_WARM_UP = "@triton.jit\ndef warm_up(p):\n    tl.store(p, tl.sum(tl.load(p + tl.arange(0, 16))))\n"


def warm_up() -> str:
    """Compiles a small kernel, so that every child starts with Triton's lazy work done."""
    warnings.simplefilter("ignore")
    # Under this switch `triton.jit` makes functions for the interpreter, which cannot be compiled.
    os.environ.pop("TRITON_INTERPRET", None)
    code = f"import triton, triton.language as tl\n{_WARM_UP}"
    module = SliceImporter({"tileglass_warm_up": [{"code": code, "file": "/warm_up.py", "names": []}]})
    job: KernelJob = {
        "modules": {}, "module": "", "entry": "", "kernel": "", "arguments": {"p": {"pointer": "fp32"}},
        "constants": [], "options": {}, "target": "sm_90", "depth": "gpu", "stages": [],
    }  # fmt: skip
    try:
        _compile(module.load("tileglass_warm_up").warm_up, job, lambda _: None)
    except Exception as error:
        # A Triton built for one vendor only is still good for that vendor's targets.
        print(f"warm-up failed: {error!r}")
    return f"triton {triton.__version__}"


def run(job: Any, channel: Channel) -> None:
    if "verify" in job:
        context = _context(*(make_backend(_target(name)) for name in ("sm_90", "gfx942")))
        channel.send(
            {"faults": [f for text in job["verify"] for f in dumps.faults(text, context)], "complete": True}
        )
    elif PASSES in job["stages"]:
        dumps.with_dumps(
            lambda: _build(job, channel),
            lambda: _context(make_backend(_target(job["target"]))),
            lambda steps: channel.send({"steps": steps}),
        )
    else:
        _build(job, channel)


def _build(job: KernelJob, channel: Channel) -> None:
    # `tl.target_info` and a project's own probes ask the driver, and must see the target.
    triton.runtime.driver.set_active(SimpleNamespace(get_current_target=lambda: _target(job["target"])))
    if not job["target"].startswith("sm_"):
        torch_stand_in.version.hip, torch_stand_in.version.cuda = "7.0", None
    importer = SliceImporter(job["modules"])
    kernel = getattr(importer.load(job["module"]), job["kernel"], None)
    channel.send({"unresolved": importer.unresolved})
    if not isinstance(kernel, triton.JITFunction):
        why = importer.unresolved.get(job["kernel"], "it is not a jit function")
        channel.send({"unsupported": f"the kernel could not be defined: {why}", "complete": True})
        return
    observer = Observer(importer.files.keys(), channel.mark, wants_values="source" in job["stages"])

    def report(progress: Report) -> None:
        channel.mark(None)
        channel.send({**progress, **observer.take()})

    try:
        _compile(kernel, job, report)
        channel.send({"typos": list(typos(importer))})
    except binary.Unsupported as error:
        channel.send({"unsupported": str(error)})
    except Exception as error:
        channel.send({"error": describe(error, importer.files)})
    channel.send({"complete": True})


def _compile(kernel: Any, job: KernelJob, report: Callable[[Report], None]) -> None:
    target = _target(job["target"])
    stages: dict[str, Callable[[Any, dict[str, Any]], Any]] = {}
    try:
        backend = make_backend(target)
        source, options = bind(kernel, backend, job)
        _call(backend.add_stages, stages=stages, options=options, language=getattr(source, "language", None))
        metadata = {"hash": "", "target": target, **vars(options), **get_cache_invalidating_env_vars()}
        front_end = {
            "context": _context(backend),
            "codegen_fns": backend.get_codegen_implementation(options),
            "module_map": backend.get_module_map(),
        }
    except Exception as error:
        raise binary.Unsupported(
            f"Triton cannot set up this build: {type(error).__name__}: {error}"
        ) from error

    def keep(stage: str, made: Any) -> dict[str, str]:
        return {stage: str(made)} if stage in job["stages"] else {}

    made = _call(source.make_ir, target=target, options=options, **front_end)
    # Triton 3.3 goes on without verifying. Doing it here prints the line of what a pass will die of.
    if not made.verify():
        report({"is_invalid": True})
        dumps.stop()
    # A launch hashes the kernel first, which refuses calls to plain Python functions even in dead code.
    source.hash()
    report({"ir": keep("source", made)})
    gpu_ir = ""
    for position, (stage, lower) in enumerate(stages.items()):
        made = lower(made, metadata)
        if stage == "llir" and PASSES in job["stages"]:
            return
        gpu_ir = str(made) if stage == "ttgir" else gpu_ir
        report({"ir": keep(stage, made), "front_end": True})
        if position == 0 and job["depth"] == "ir":
            return
        if stage in ("ptx", "amdgcn"):
            break
    report(binary.measure(stages, gpu_ir, made, metadata, wants_sass="sass" in job["stages"]))


def _target(name: str) -> Any:
    return GPUTarget("cuda", int(name[3:]), 32) if name.startswith("sm_") else GPUTarget("hip", name, 64)


def _context(*backends: Any) -> Any:
    context = ir.context()
    # Older versions start threads, which would not survive the worker's fork.
    if hasattr(context, "disable_multithreading"):
        context.disable_multithreading()
    ir.load_dialects(context)
    for backend in backends:
        backend.load_dialects(context)
    return context


def _call(function: Callable[..., Any], **available: Any) -> Any:
    """These functions gained parameters between versions."""
    return function(*(available[name] for name in inspect.signature(function).parameters))
