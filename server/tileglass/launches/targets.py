"""The GPUs that kernels can be built for."""

from __future__ import annotations

import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

from tileglass.base.immutable import immutable
from tileglass.launches.results import Occupancy

_KIB = 1024
_SCHEDULERS = 4
"""Both vendors split a multiprocessor in four, each part with a register file of its own."""
_WITHOUT_A_GPU = "sm_90"


@immutable
class Target:
    """The limits of one GPU architecture. Sizes of memory are in bytes."""

    vendor: str
    shared_limit: int
    """The most shared memory that one block can ask for."""
    shared_pool: int
    """The shared memory of a multiprocessor, which its blocks divide among them."""
    shared_unit: int
    """A block's shared memory is rounded up to a multiple of this."""
    warps: int
    """The most warps that are resident on a multiprocessor."""
    blocks: int
    """The most blocks that are resident on a multiprocessor."""
    barriers: int
    """The same, for blocks of more than one warp, each of which holds a barrier."""
    shared_reserved: int = 0
    """The shared memory that the driver adds to each block's."""
    tensor_limit: int = 0
    """The columns of tensor memory of a multiprocessor."""
    warp_size: int = 32
    thread_limit: int = 1024
    """The most threads in one block."""
    register_file: int = 512
    """The registers that each lane of a scheduler divides among its resident warps."""
    register_unit: int = 8
    """A thread's registers are rounded up to a multiple of this."""

    @property
    def grid_limits(self) -> tuple[int, int, int]:
        """The most blocks on each axis of a grid. AMD's dispatch packet has 32 bits for each."""
        return (2**31 - 1, 65535, 65535) if self.vendor == "NVIDIA" else (2**32 - 1,) * 3


def _nvidia(pool_kib: int, warps: int, blocks: int, tensor_limit: int = 0) -> Target:
    """An NVIDIA GPU from Ampere on, where the driver keeps 1 KiB of shared memory for each block."""
    pool = pool_kib * _KIB
    return Target("NVIDIA", pool - _KIB, pool, 128, warps, blocks, blocks, _KIB, tensor_limit)


_VOLTA = Target("NVIDIA", 96 * _KIB, 96 * _KIB, 256, warps=64, blocks=32, barriers=32)
_TURING = Target("NVIDIA", 64 * _KIB, 64 * _KIB, 256, warps=32, blocks=16, barriers=16)
_CDNA2 = Target("AMD", 64 * _KIB, 64 * _KIB, 512, warps=32, blocks=32, barriers=16, warp_size=64)
_GCN5 = replace(_CDNA2, warps=40, blocks=40, register_file=256, register_unit=4)
_CDNA4 = replace(_CDNA2, shared_limit=160 * _KIB, shared_pool=160 * _KIB, shared_unit=1280)
# Triton runs RDNA in WGP mode, where a multiprocessor is a pair of compute units.
_RDNA = Target(
    "AMD", 64 * _KIB, 128 * _KIB, 512, warps=64, blocks=64, barriers=32, register_file=1024, register_unit=16
)
_LARGE_RDNA = replace(_RDNA, register_file=1536, register_unit=24)
_GFX1250 = replace(_RDNA, shared_limit=320 * _KIB, shared_pool=320 * _KIB, shared_unit=2048, barriers=16)

# NVIDIA's figures are from libcu++'s `arch_traits.h` and CUDA's `cuda_occupancy.h`, and those of sm_107 from
# CuTe DSL and `ptxas`. AMD's are from Triton's `TargetFeatures.cpp` and LLVM's `AMDGPUBaseInfo.cpp`.
TARGETS = {
    "sm_70": _VOLTA,
    "sm_72": _VOLTA,
    "sm_75": _TURING,
    "sm_80": _nvidia(164, warps=64, blocks=32),
    "sm_86": _nvidia(100, warps=48, blocks=16),
    "sm_87": _nvidia(164, warps=48, blocks=16),
    "sm_89": _nvidia(100, warps=48, blocks=24),
    "sm_90": _nvidia(228, warps=64, blocks=32),
    "sm_100": _nvidia(228, warps=64, blocks=32, tensor_limit=512),
    "sm_103": _nvidia(228, warps=64, blocks=32, tensor_limit=512),
    "sm_107": _nvidia(328, warps=32, blocks=16, tensor_limit=576),
    "sm_110": _nvidia(228, warps=48, blocks=24, tensor_limit=512),
    "sm_120": _nvidia(100, warps=48, blocks=24),
    "sm_121": _nvidia(100, warps=48, blocks=24),
    "gfx906": _GCN5,
    "gfx908": _GCN5,
    "gfx90a": _CDNA2,
    "gfx942": _CDNA2,
    "gfx950": _CDNA4,
    "gfx1100": _LARGE_RDNA,
    "gfx1101": _LARGE_RDNA,
    "gfx1102": _RDNA,
    "gfx1103": _RDNA,
    "gfx1150": _RDNA,
    "gfx1151": _LARGE_RDNA,
    "gfx1152": _RDNA,
    "gfx1153": _RDNA,
    "gfx1170": _RDNA,
    "gfx1171": _RDNA,
    "gfx1172": _RDNA,
    "gfx1200": _LARGE_RDNA,
    "gfx1201": _LARGE_RDNA,
    "gfx1250": _GFX1250,
    "gfx1251": _GFX1250,
}


def occupancy(
    target: Target, warps: int, registers: int, shared_bytes: int, tensor_columns: int
) -> Occupancy:
    """How many blocks of a kernel are resident on a multiprocessor at once, and what limits them."""
    warps_a_scheduler = target.register_file // _rounded_up(max(registers, 1), target.register_unit)
    limits = {
        "warps": target.warps // warps,
        "registers": _SCHEDULERS * warps_a_scheduler // warps,
        "blocks": target.blocks if warps == 1 else target.barriers,
    }
    if shared := shared_bytes + target.shared_reserved:
        limits["shared memory"] = target.shared_pool // _rounded_up(shared, target.shared_unit)
    if tensor_columns:
        limits["tensor memory"] = target.tensor_limit // tensor_columns
    limit = min(limits, key=limits.__getitem__)
    return Occupancy(limits[limit] * warps / target.warps, limits[limit], limit)


def _rounded_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def default_target() -> str:
    """The first of this machine's GPUs that is one of `TARGETS`, else sm_90."""
    return next((name for name in _installed_gpus() if name in TARGETS), _WITHOUT_A_GPU)


def default_target_warning() -> str | None:
    """What to tell the user if this machine has a GPU and the default target is another."""
    if (gpus := _installed_gpus()) and default_target() not in gpus:
        return (
            f"this machine's GPU, {gpus[0]}, is not one that tileglass builds for, so builds are for "
            f"{default_target()}; choose another with --target or the `targets` setting"
        )
    return None


@cache
def _installed_gpus() -> tuple[str, ...]:
    return (*_nvidia_gpus(), *_amd_gpus())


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
    # The processors are nodes too, of version 0.
    return [f"gfx{v // 10_000}{v // 100 % 100:x}{v % 100:x}" for v in versions if v]
