"""Runs Triton's stages one by one, as `triton.compile` does.

Doing so reports the front end's verdict early, and leaves out Triton's disk cache, which can be
stale, and its hash of the whole compiler, which takes longer than a small kernel.
"""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import triton

from ... import torch_stand_in
from ...channel import Channel
from ...protocol import EVALUABLE, PASSES, AllocationReport, KernelJob, Report, error_report, unpacked
from ...slices import SliceImporter
from . import allocations, binary, compat, cutting, dumps, evaluable
from .arguments import Tensor
from .errors import describe
from .generic_form import generic_form
from .launcher import Launcher, Refused, compile_call
from .observer import Observer
from .replay import RecordedLauncher, Replayer
from .spelling import typos

_WARM_UP_MODULE = "tileglass_warm_up"
_WARM_UP = """import triton, triton.language as tl
@triton.jit
def warm_up(p):
    tl.store(p, tl.sum(tl.load(p + tl.arange(0, 16))))
"""
_ONE_OF_EACH_VENDOR = (("sm_90", 32), ("gfx942", 64))


def warm_up() -> str:
    """Compiles a small kernel, which proves that this Triton can be driven and does its lazy work."""
    warnings.simplefilter("ignore")
    compat.probe()
    # Under this variable `triton.jit` makes functions for the interpreter, which cannot be compiled.
    os.environ.pop("TRITON_INTERPRET", None)
    failures = []
    for name, warp_size in _ONE_OF_EACH_VENDOR:
        try:
            _compile_warm_up(compat.gpu_target(name, warp_size))
        except Exception as error:
            # A Triton that is built for one vendor only is still good for that vendor's targets.
            failures.append(f"{type(error).__name__}: {error}")
        else:
            return f"triton {triton.__version__}"
    raise RuntimeError(f"tileglass cannot drive Triton {triton.__version__}: {failures[0]}")


def _compile_warm_up(target: Any) -> None:
    importer = SliceImporter({_WARM_UP_MODULE: [{"code": _WARM_UP, "file": "/warm_up.py", "names": []}]})
    kernel = importer.load(_WARM_UP_MODULE).warm_up
    # The next warm-up starts afresh, and a job finds nothing of either.
    sys.meta_path.remove(importer)
    del sys.modules[_WARM_UP_MODULE]
    compat.activate(target, {})
    compat.backend_for(target)
    source, options = compat.capture_compile(
        kernel, lambda: kernel.run(Tensor("fp32"), grid=(1,), warmup=True)
    )
    _compile(source, compat.set_up(source, options, target), "gpu", [], lambda _: None)


def run(job: Any, channel: Channel, kind: type[Launcher] = Launcher) -> None:
    """Does one job. A kernel is launched by a launcher of the `kind` that is given."""
    if "verify" in job:
        backends = (compat.backend_for(compat.gpu_target(*each)) for each in _ONE_OF_EACH_VENDOR)
        context = compat.new_context(*backends)
        faults = [fault for text in job["verify"] for fault in dumps.faults(text, context)]
        channel.send({"faults": faults, "complete": True})
        return
    if "disassemble" in job:
        channel.send({"ir": {"sass": binary.disassemble(unpacked(job["disassemble"]))}, "complete": True})
        return
    target = compat.gpu_target(job["target"], job["warp_size"])
    if PASSES in job["stages"]:
        dumps.with_dumps(
            lambda: _build(job, target, channel, kind),
            lambda: compat.new_context(compat.backend_for(target)),
            lambda steps: channel.send({"steps": steps}),
        )
    else:
        _build(job, target, channel, kind)


def _build(job: KernelJob, target: Any, channel: Channel, kind: type[Launcher]) -> None:
    properties = {"max_shared_mem": job["shared_limit"], "warpSize": job["warp_size"]}
    compat.activate(target, torch_stand_in.PartialAnswers(properties))
    torch_stand_in.pretend_gpu(job["target"], job["shared_limit"], job["warp_size"])
    importer = SliceImporter(job["modules"])
    try:
        _launch_and_compile(_launcher(job, importer, channel, kind), job, target, importer, channel)
    except compat.Unsupported as error:
        channel.send({"unsupported": str(error)})
    except Refused as error:
        channel.send({"error": error_report(str(error), in_launcher=True)})
    channel.send({"complete": True})


def _launcher(job: KernelJob, importer: SliceImporter, channel: Channel, kind: type[Launcher]) -> Launcher:
    """Runs the slice, and says which of the kernel's globals are missing or only assumed."""
    namespace = vars(importer.load(job["module"]))
    if job["replay"]:
        replayer = Replayer(job["replay"], importer)
        launcher = RecordedLauncher(replayer, job, importer)
        channel.send({"unresolved": replayer.assumed})
        return launcher
    kernel = namespace.get(job["kernel"])
    channel.send({"unresolved": importer.unresolved})
    if not isinstance(kernel, triton.JITFunction):
        why = importer.unresolved.get(job["kernel"], "it is not a jit function")
        raise compat.Unsupported(f"the kernel could not be defined: {why}")
    return kind(kernel, job, importer, namespace)


def _launch_and_compile(
    launcher: Launcher, job: KernelJob, target: Any, importer: SliceImporter, channel: Channel
) -> None:
    try:
        backend = compat.backend_for(target)
        backend.parse_options({})
    except Exception as error:
        raise compat.Unsupported(f"this Triton cannot build for {job['target']}: {error}") from error
    try:
        source, options = launcher.launch(backend)
    finally:
        channel.send({"launch": launcher.report})
    channel.send({"compile_call": compile_call(source, options, target, backend)})
    if job["last_line"]:
        cutting.cut_off(source.fn, job["last_line"])
    compilation = compat.set_up(source, options, target)
    observer = Observer(importer.files.keys(), channel.mark, wants_values="source" in job["stages"])

    def report(progress: Report) -> None:
        channel.mark(None)
        channel.send({**progress, **observer.take()})

    try:
        front_end = _compile(source, compilation, job["depth"], job["stages"], report)
    except compat.Unsupported:
        raise
    except Exception as error:
        if not (described := describe(error, importer.files)):
            raise
        channel.send({"error": described})
    else:
        channel.send({"typos": list(typos(importer, launcher.files))})
        if EVALUABLE in job["stages"]:
            # A crash from here on is no verdict on the kernel.
            channel.send({"evaluable": ("", []), "complete": True})
            opened = set(job["open_integers"]) - launcher.report["supplied"].keys()
            channel.send(evaluable.export(source, options, target, front_end, opened))


def _compile(
    source: Any,
    compilation: compat.Compilation,
    depth: str,
    wanted: list[str],
    report: Callable[[Report], None],
) -> str:
    """Runs the stages, and gives the front end's IR if the evaluator wants it."""

    def keep(stage: str, made: Any) -> dict[str, str]:
        return {stage: str(made)} if stage in wanted else {}

    made = compilation.make_ir()
    # Triton 3.3 goes on without verifying. Doing it here prints the line of what a pass will die of.
    if not made.verify():
        report({"is_invalid": True})
        dumps.stop()
    # A launch hashes the kernel first, which refuses calls to plain Python functions even in dead code.
    source.hash()
    report({"ir": keep("source", made)})
    front_end = str(made) if EVALUABLE in wanted else ""
    gpu_ir, context, metadata = "", made.context, compilation.metadata
    allocated: Callable[[], list[AllocationReport]] = list
    for position, (stage, lower) in enumerate(compilation.stages.items()):
        made = lower(made, metadata)
        if stage == "llir" and PASSES in wanted:
            return front_end
        is_last = position == 0 and depth == "ir"
        progress: Report = {"ir": keep(stage, made), "front_end": True}
        if stage == "ttgir":
            gpu_ir = progress["ir"].get(stage) or str(made)
        if stage == "ttgir" or (is_last and stage in wanted):
            progress["generic_ir"] = generic_form(gpu_ir or progress["ir"][stage], context)
        report(progress)
        if is_last:
            return front_end
        # The child runs beside the last slow step. Each page that this process writes afterwards is copied.
        if stage == ("ptx" if "ptx" in compilation.stages else "llir") and metadata["shared"]:
            lower_copy = partial(_lower_copy, compilation.stages["llir"], metadata)
            allocated = allocations.start(gpu_ir, context, lower_copy)
        if stage in ("ptx", "amdgcn"):
            break
    measured = binary.measure(compilation.stages, gpu_ir, made, metadata, wants_sass="sass" in wanted)
    measured["code"] = {
        "stage": stage,
        "assembly": made,
        "parameters": compat.run_time_parameters(source),
        "stages": metadata.get("num_stages"),
        "allocations": allocated(),
    }
    report(measured)
    return front_end


def _lower_copy(lower: compat.Stage, metadata: dict[str, Any], module: Any) -> object:
    return lower(module, dict(metadata))
