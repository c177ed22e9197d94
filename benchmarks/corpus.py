"""Real packages, fetched on first use and never installed."""

import re

from tests.support.environments import unpacked

TRITON = ["liger-kernel==0.8.5", "fla-core==0.6.0", "flag-gems==5.0.2", "sglang==0.5.23"]
CUTE = ["quack-kernels==0.6.5", "flash-attn-4==4.0.0b36"]
_DECORATED = re.compile(rb"^\s*@(triton|gluon|cute|flyc)\.(jit|kernel)\b", re.MULTILINE)
_FOR_A_FORK = re.compile(r"ascend|/npu/|runtime/backend/_(?!nvidia)")


def kernel_files(requirements):
    """Without the folders that are written for other vendors' forks of Triton."""
    return [
        path
        for requirement in requirements
        for path in sorted(unpacked(requirement).rglob("*.py"))
        if _DECORATED.search(path.read_bytes()) and not _FOR_A_FORK.search(path.as_posix())
    ]
