"""Runs `cute.compile`, and reports the trace as soon as there is one."""

from __future__ import annotations

import importlib.metadata
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

import cutlass.cute as cute
from cutlass._mlir import ir
from cutlass._mlir.dialects import scf
from cutlass.cutlass_dsl import CuTeDSL

from ... import tracing
from ...channel import Channel
from ...protocol import DISASSEMBLER, ErrorReport, KernelJob, error_report
from ...slices import SliceImporter
from . import arguments, binary


class _Traced(BaseException):
    """Ends a build that is to go no further than the trace."""


def warm_up() -> str:
    warnings.simplefilter("ignore")
    return f"CuTe DSL {importlib.metadata.version('nvidia-cutlass-dsl')}"


def run(job: KernelJob, channel: Channel) -> None:
    # From sm_90 on, the features that kernels use are those of the architecture's own variant.
    architecture = job["target"] + ("a" if int(job["target"][3:]) >= 90 else "")
    dsl, importer = CuTeDSL._get_dsl(), SliceImporter(job["modules"])
    dsl.envar.arch = os.environ["CUTE_DSL_ARCH"] = architecture
    dsl.envar.disable_file_caching = True
    tracing.locate_ops(ir, (scf.IfOp, scf.ForOp, scf.WhileOp), importer.files)
    name, _, method = job["entry"].partition(".")
    root = getattr(importer.load(job["module"]), name, None)
    channel.send({"unresolved": importer.unresolved, "is_traced": True})
    traces: list[str] = []

    def on_traced(_: Any, module: Any, __: str) -> None:
        module.operation.verify()
        traces.append(module.operation.get_asm(enable_debug_info=True))
        text = {"source": traces[0]} if "source" in job["stages"] else {}
        channel.send({"ir": text, "decisions": list(tracing.decisions(module.operation)), "front_end": True})
        if job["depth"] == "ir":
            raise _Traced

    try:
        if root is None:
            raise binary.Unreadable(f"`{name}` could not be defined: {importer.unresolved.get(name, '')}")
        launcher = root(**_values(job["options"])) if method else root
        launcher = getattr(launcher, method) if method not in ("", "__call__") else launcher
        options = f"--gpu-arch {architecture} --generate-line-info --keep-ptx --keep-cubin --dump-dir ."
        with dsl.trace_finalize_hooks(on_traced):
            try:
                compiled = cute.compile(
                    launcher, **_values(job["arguments"]), options=f"{options} warnings{{ptx}}"
                )
            except Exception:
                if traces:
                    # The option that tells of spills swallows what a failing pass says.
                    cute.compile(launcher, **_values(job["arguments"]), options=options)
                raise
        sys.stderr.flush()
        used = binary.measure(compiled, traces[0], job["kernel"], Path("output").read_text(errors="replace"))
        channel.send({"resources": used, "ir": _assembly(compiled, job["stages"])})
    except _Traced:
        pass
    except binary.Unreadable as error:
        channel.send({"unsupported": str(error)})
    except Exception as error:
        channel.send({"error": _describe(error, importer, has_traced=bool(traces))})
    channel.send({"complete": True})


def _values(given: dict[str, Any]) -> dict[str, Any]:
    return {name: arguments.value(each) for name, each in given.items()}


def _assembly(compiled: Any, stages: list[str]) -> dict[str, str]:
    found = {"ptx": compiled.__ptx__} if "ptx" in stages else {}
    if "sass" in stages and (tool := os.environ.get(DISASSEMBLER)):
        Path("kernel.cubin").write_bytes(compiled.__cubin__)
        done = subprocess.run(
            [tool, "--print-code", "--print-line-info-inline", "kernel.cubin"], capture_output=True, text=True
        )
        found |= {"sass": done.stdout} if done.returncode == 0 else {}
    return found


def _describe(error: BaseException, importer: SliceImporter, has_traced: bool) -> ErrorReport:
    if dominance := tracing.dominance_error(f"{error}\n{error.__cause__ or ''}"):
        return dominance
    text, frames = tracing.plain(str(error)), tracing.frames_of(error, importer.files)
    file, line = getattr(error, "filename", None), getattr(error, "line", None)
    own = (
        [(file, line, None, None)]
        if file in importer.files and isinstance(file, str) and isinstance(line, int)
        else tracing.places_in(text)[:1]
    )
    frames = [*(frame for frame in frames if frame not in own), *own]
    # Its own errors go on to quote the source.
    first = re.split(r"\n\s*(?:-->|= |\||\d+ \|)", text.strip())[0]
    is_own = type(error).__module__.startswith("cutlass")
    message = re.sub(r"^error(\[\w+\])?: ", "", first) if is_own else f"{type(error).__name__}: {first}"
    # Of a failed pass it says only that; the cause is further down.
    if has_traced and (cause := re.search(r"'[\w.]+' op (.+)", tracing.plain(f"{text}\n{error.__cause__}"))):
        message = cause[1]
    return error_report(tracing.without_places(message)[:600], frames, in_front_end=not has_traced)
