"""The GPUs that kernels can be built for."""

from __future__ import annotations

import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Target:
    """`shared_limit` is the most shared memory that one block can ask for, in bytes."""

    vendor: str
    shared_limit: int


# From NVIDIA's tuning guides and ROCm's GPU specifications.
TARGETS = {
    "sm_80": Target("NVIDIA", 166_912),
    "sm_86": Target("NVIDIA", 101_376),
    "sm_89": Target("NVIDIA", 101_376),
    "sm_90": Target("NVIDIA", 232_448),
    "sm_100": Target("NVIDIA", 232_448),
    "sm_120": Target("NVIDIA", 101_376),
    "gfx942": Target("AMD", 65_536),
    "gfx950": Target("AMD", 163_840),
}


@cache
def default_target() -> str:
    """This machine's GPU if it is one of `TARGETS`, else sm_90."""
    return next((name for name in (*_nvidia_gpus(), *_amd_gpus()) if name in TARGETS), "sm_90")


def _nvidia_gpus() -> list[str]:
    tool = shutil.which("nvidia-smi")
    # A relative entry on PATH would find a program in the project's own folder.
    if tool is None or not Path(tool).is_absolute():
        return []
    try:
        command = [tool, "--query-gpu=compute_cap", "--format=csv,noheader"]
        listed = subprocess.run(command, capture_output=True, text=True, timeout=5, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.SubprocessError):
        return []
    return [
        f"sm_{major}{minor}" for major, minor in re.findall(r"^(\d+)\.(\d)$", listed.stdout, re.MULTILINE)
    ]


def _amd_gpus() -> list[str]:
    try:
        nodes = [path.read_text() for path in Path("/sys/class/kfd/kfd/topology/nodes").glob("*/properties")]
    except OSError:
        return []
    versions = map(int, re.findall(r"gfx_target_version (\d+)", "".join(nodes)))
    return [f"gfx{v // 10_000}{v // 100 % 100:x}{v % 100:x}" for v in versions]
