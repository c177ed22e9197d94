"""Reads registers, spills and shared memory off a compiled kernel."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import triton

from ...protocol import Report, ResourceReport, packed
from .compat import Unsupported

TOOLS = Path(triton.__file__).parent / "backends" / "nvidia" / "bin"
_INLINE_ASSEMBLY = re.compile(r"// begin inline asm\n.*?// end inline asm", re.DOTALL)
_LINE_DIRECTIVE = re.compile(r"^\s*\.loc\s.*\n", re.MULTILINE)


def measure(
    stages: Mapping[str, Callable[..., Any]],
    gpu_ir: str,
    assembly: str,
    metadata: dict[str, Any],
    wants_sass: bool,
) -> Report:
    """The resources of a kernel. Its binary comes along if it spills, to place the spills later."""

    def report(registers: int, spill_bytes: int) -> ResourceReport:
        return {
            "registers": registers,
            "spill_bytes": spill_bytes,
            "shared_bytes": metadata["shared"],
            "tensor_columns": metadata.get("tmem_size") or 0,
            "warps": metadata["num_warps"],
            "uses_matrix_units": _uses_matrix_units(gpu_ir, assembly),
        }

    if "cubin" not in stages:
        # The assembly has the figures, and on Triton 3.3 the link step needs ROCm.
        spilled = _number(r"\.vgpr_spill_count:\s*(\d+)", assembly)
        scratch = _number(r"\.private_segment_fixed_size:\s*(\d+)", assembly)
        return {"resources": report(_number(r"\.vgpr_count:\s*(\d+)", assembly), scratch if spilled else 0)}
    cubin, log = _assemble(stages["cubin"], _with_true_lines(assembly), metadata)
    Path("kernel.cubin").write_bytes(cubin)
    usage = _tool("cuobjdump", "-res-usage").partition(f"Function {metadata['name']}:")[2]
    # The stack also holds arrays, such as the one in `sin`; only ptxas says whether anything spilled.
    stores = re.findall(r"(\d+) bytes spill stores", log)
    spills = any(map(int, stores)) or not stores
    used = report(_number(r"REG:(\d+)", usage), _number(r"STACK:(\d+)", usage) if spills else 0)
    measured: Report = {"resources": used, "ir": {"sass": disassemble(cubin)} if wants_sass else {}}
    if used["spill_bytes"]:
        measured["binary"] = {"cubin": packed(cubin), "symbols": [metadata["name"]]}
    return measured


def disassemble(cubin: bytes) -> str:
    """The SASS of a binary, with the source line of each instruction."""
    Path("kernel.cubin").write_bytes(cubin)
    return _tool("nvdisasm", "--print-code", "--print-line-info-inline")


def _with_true_lines(ptx: str) -> str:
    """Drops the line directives inside inline assembly, which changes no instruction.

    The LLVM of Triton 3.9 counts on through its lines as if they were the source's, and SASS inherits that.
    """
    return _INLINE_ASSEMBLY.sub(lambda block: _LINE_DIRECTIVE.sub("", block[0]), ptx)


def _uses_matrix_units(gpu_ir: str, assembly: str) -> bool | None:
    if re.search(r"\b(mma\.sync|wgmma\.mma_async|tcgen05\.mma|v_s?mfma|v_s?wmma)", assembly):
        return True
    return False if "tt.dot" in gpu_ir else None


def _assemble(stage: Callable[..., Any], ptx: str, metadata: dict[str, Any]) -> tuple[bytes, str]:
    """The binary, and the log of ptxas that Triton would throw away."""
    logs, run = [], subprocess.run

    def run_and_keep_log(*arguments: Any, **keywords: Any) -> Any:
        done = run(*arguments, **keywords)
        if isinstance(name := getattr(keywords.get("stderr"), "name", None), str):
            logs.append(Path(name).read_text())
        return done

    subprocess.run = run_and_keep_log
    try:
        return stage(ptx, metadata), "".join(logs)
    finally:
        subprocess.run = run


def _tool(name: str, *options: str) -> str:
    try:
        return subprocess.check_output([TOOLS / name, *options, "kernel.cubin"], text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Unsupported(f"Triton's {name} failed: {error}") from error


def _number(pattern: str, text: str) -> int:
    if (found := re.search(pattern, text)) is None:
        raise Unsupported("this Triton reports its resources in a form that tileglass cannot read")
    return int(found[1])
