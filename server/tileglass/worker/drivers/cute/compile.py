"""Runs `cute.compile`, and reports the trace as soon as there is one."""

from __future__ import annotations

import contextlib
import inspect
import traceback
import warnings
from typing import Any

import cutlass.cute as cute

from ... import tracing
from ...channel import Channel
from ...protocol import BinaryReport, KernelJob, packed, unpacked
from ...slices import SliceImporter
from . import arguments, binary, compat, control, errors
from .compat import Launched, Unsupported


class _Stop(BaseException):
    """Ends a build from inside the compiler, which would wrap an ordinary exception as the kernel's error."""


def warm_up() -> str:
    """The compiler's name and version. Raises if the driver cannot work with it."""
    warnings.simplefilter("ignore")
    compat.probe()
    return f"CuTe DSL {compat.version()}"


def run(job: Any, channel: Channel) -> None:
    """Builds or disassembles one kernel. Only what the compiler raises counts as the kernel's error."""
    try:
        if "disassemble" in job:
            channel.send({"ir": {"sass": binary.machine_code(unpacked(job["disassemble"]))}})
        else:
            _Build(job, channel).run()
    except _Stop as stop:
        if stop.__cause__:
            channel.send({"unsupported": _our_failure(stop.__cause__)})
    except Exception as error:
        channel.send({"unsupported": _our_failure(error)})
    channel.send({"complete": True})


def _our_failure(error: BaseException) -> str:
    if isinstance(error, Unsupported):
        return str(error)
    traceback.print_exception(error)
    return f"tileglass failed to drive CuTe DSL {compat.version()} ({type(error).__name__}: {error})"


class _Build:
    """One job, with the trace that it has made so far."""

    def __init__(self, job: KernelJob, channel: Channel) -> None:
        self._job = job
        self._channel = channel
        self._importer = SliceImporter(job["modules"])
        self._capability = int(job["target"].removeprefix("sm_"))
        self._architecture = compat.architecture(job["target"])
        self._options = (
            f"--gpu-arch {self._architecture} --generate-line-info --keep-ptx --keep-cubin --dump-dir ."
        )
        self._trace = ""
        self._symbols: list[str] = []

    def run(self) -> None:
        job, importer = self._job, self._importer
        compat.prepare(self._architecture, importer.files)
        name, _, method = job["entry"].partition(".")
        root = getattr(importer.load(job["module"]), name, None)
        self._channel.send({"unresolved": importer.unresolved, "is_traced": True})
        if root is None:
            raise Unsupported(f"`{name}` could not be defined: {importer.unresolved.get(name, '')}")
        options, given = arguments.values(job["options"]), arguments.values(job["arguments"])
        try:
            with compat.watching(self._on_traced):
                is_static = isinstance(inspect.getattr_static(root, method, None), staticmethod)
                launcher = root(**options) if method and not is_static else root
                launcher = getattr(launcher, method) if method not in ("", "__call__") else launcher
                compiled = cute.compile(launcher, **given, options=self._options)
        except Exception as error:
            if any(map(compat.needs_a_gpu, errors.with_causes(error))):
                raise Unsupported("its launcher asks the GPU's driver, and builds run without one") from error
            report = errors.describe(error, importer.files, has_traced=bool(self._trace))
            if not (report["in_front_end"] and report["frames"]):
                self._check_control()
            self._channel.send({"error": report})
        else:
            self._report(compat.products(compiled))

    def _on_traced(self, module: Any, launched: list[Launched]) -> None:
        try:
            self._trace, self._symbols = module.get_asm(enable_debug_info=True), self._ours(launched)
            text = {"source": self._trace} if "source" in self._job["stages"] else {}
            self._channel.send({"ir": text, "decisions": list(tracing.decisions(module)), "front_end": True})
        except Exception as error:
            raise _Stop from error
        if self._job["depth"] == "ir":
            raise _Stop

    def _ours(self, launched: list[Launched]) -> list[str]:
        """The symbols of the job's kernel. If several methods have its name, the launcher's class decides."""
        kernel, owner = self._job["kernel"], self._job["entry"].rpartition(".")[0]
        named = [each for each in launched if each.function.rpartition(".")[2] == kernel]
        if not named:
            raise Unsupported("it is not launched with these arguments")
        own = [each for each in named if each.function == f"{owner}.{kernel}".removeprefix(".")]
        return [each.symbol for each in own or named]

    def _check_control(self) -> None:
        """Raises `Unsupported` if no kernel at all builds so, as for a GPU that this version lacks."""
        out = arguments.value({"array": "fp32", "shape": [1], "order": None, "alignment": 16})
        try:
            with compat.watching(lambda *_: None):
                cute.compile(control.launch, out, options=self._options)
        except Exception as error:
            why = errors.describe(error, (), has_traced=False)["message"]
            raise Unsupported(
                f"CuTe DSL {compat.version()} builds no kernel for {self._job['target']} here: {why}"
            ) from error

    def _report(self, compiled: compat.Compiled) -> None:
        measured = [
            binary.measure(compiled, self._trace, symbol, self._capability) for symbol in self._symbols
        ]
        stages = {"ptx": compiled.ptx} if "ptx" in self._job["stages"] else {}
        if "sass" in self._job["stages"]:
            with contextlib.suppress(Unsupported):
                stages["sass"] = binary.machine_code(compiled.cubin)
        cubin: BinaryReport = {"cubin": packed(compiled.cubin), "symbols": self._symbols}
        # A kernel that is launched several times has to fit every time.
        largest = max(measured, key=lambda used: (used["shared_bytes"], used["registers"]))
        self._channel.send({"resources": largest, "ir": stages, "binary": cubin})
