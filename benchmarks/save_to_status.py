"""Times a save to its GPU status, beside a fresh Python process that compiles the same kernel.

    uv run python -m benchmarks.save_to_status

Each round changes a constant in the kernel, so neither side can answer from a cache.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.lsp_client import LspClient

ROUNDS = 15
KERNEL = """import triton
import triton.language as tl


# tileglass: x_ptr=*fp32, out_ptr=*fp32, n=4096, BLOCK=1024
@triton.jit
def scale(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    cols = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + cols, mask=cols < n)
    tl.store(out_ptr + cols, x * 1000.0, mask=cols < n)
"""
COMPILE = """
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

signature = {"x_ptr": "*fp32", "out_ptr": "*fp32", "n": "i32", "BLOCK": "constexpr"}
hints = {(i,): [["tt.divisibility", 16]] for i in range(3)}
triton.compile(ASTSource(scale, signature, {"BLOCK": 1024}, hints), target=GPUTarget("cuda", 90, 32))
"""


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        client = LspClient(folder, {"trusted": True, "targets": ["sm_90"], "python": sys.executable})
        uri = client.open(folder / "kernel.py", KERNEL)
        client.built(uri)
        ours, fresh = [], []
        for factor in range(1000, 1000 + ROUNDS):
            client.replace(uri, f"{factor}.0", f"{factor + 1}.0")
            start = time.perf_counter()
            client.save(uri)
            (title,) = client.built(uri)
            ours.append(time.perf_counter() - start)
            assert "regs" in title, title

            (script := folder / "fresh.py").write_text(client.texts[uri] + COMPILE)
            environment = {**os.environ, "TRITON_CACHE_DIR": str(folder / "cache")}
            start = time.perf_counter()
            subprocess.run([sys.executable, script], env=environment, check=True, capture_output=True)
            fresh.append(time.perf_counter() - start)
        client.stop()
    save, baseline = statistics.median(ours), statistics.median(fresh)
    print(f"save to GPU status  {save * 1000:5.0f} ms\nfresh process       {baseline * 1000:5.0f} ms")
    print(f"ratio               {save / baseline:5.2f}   (medians of {ROUNDS})")


if __name__ == "__main__":
    main()
