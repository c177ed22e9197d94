"""A correct kernel. Hover on the loop and on each `if`; then raise `num_stages` to 8 and save."""

import torch
import triton
import triton.language as tl


@triton.jit
def matmul(a_ptr, b_ptr, c_ptr, size, RELU: tl.constexpr, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    cols = tl.program_id(1) * TILE + tl.arange(0, TILE)
    inner = tl.arange(0, DEPTH)
    acc = tl.zeros((TILE, TILE), dtype=tl.float32)
    for k in range(0, size, DEPTH):
        a = tl.load(a_ptr + rows[:, None] * size + (k + inner)[None, :])
        b = tl.load(b_ptr + (k + inner)[:, None] * size + cols[None, :])
        acc = tl.dot(a, b, acc)
    if RELU:
        acc = tl.maximum(acc, 0.0)
    if tl.program_id(0) >= tl.program_id(1):
        tl.store(c_ptr + rows[:, None] * size + cols[None, :], acc.to(tl.float16))


if __name__ == "__main__":
    a = torch.randn((2048, 2048), dtype=torch.float16, device="cuda")
    b = torch.randn((2048, 2048), dtype=torch.float16, device="cuda")
    c = torch.zeros_like(a)
    matmul[(16, 16)](a, b, c, 2048, RELU=True, TILE=128, DEPTH=64, num_warps=8, num_stages=3)
