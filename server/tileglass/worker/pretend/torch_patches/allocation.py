"""Makes new tensors cheap and predictable: `empty` holds zeros, and a large one takes no memory yet."""

from __future__ import annotations

import ctypes
import math
import mmap
import sys
from collections.abc import Callable
from typing import Any

import torch

from .. import memory, unwritten

EMPTY = frozenset({
    torch.empty, torch.empty_like, torch.empty_strided, torch.Tensor.new_empty,
    torch.Tensor.new_empty_strided,
})  # fmt: skip
BLANK = EMPTY | {torch.zeros, torch.zeros_like, torch.Tensor.new_zeros}
RANDOM = frozenset({torch.rand, torch.randn, torch.rand_like, torch.randn_like})

_SKIPPABLE = frozenset("""
    abs add amax amin clamp clone contiguous div exp float half bfloat16 log log_softmax max mean min mul neg
    pow rsqrt sigmoid softmax sqrt sub sum tanh to where __add__ __mul__ __rmul__ __sub__ __truediv__
""".split())  # fmt: skip  # noqa: SIM905
_LARGE_BYTES = 16 << 20
_MOST_RANDOM_NUMBERS = 1 << 23
_MOST_EINSUM_TERMS = 1 << 28
_NO_RESERVE = 0x4000 if sys.platform == "linux" else 0  # Python names this flag only from 3.13.


def allocate(make: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Calls one of `BLANK` or `RANDOM`. Random numbers that would take seconds to draw are left as zeros."""
    if keywords.get("out") is not None or keywords.get("layout", torch.strided) is not torch.strided:
        return make(*arguments, **keywords)
    if any(
        isinstance(a, torch.Tensor) and (a.is_sparse or a.is_meta or _is_special(a)) for a in arguments[:1]
    ):
        return make(*arguments, **keywords)
    # On the meta device, the functions that draw numbers or fill a likeness would import a compiler.
    outline = _OUTLINES.get(make, make)
    plain = {name: value for name, value in keywords.items() if name != "generator"}
    like = outline(*arguments, **{**plain, "device": "meta"})
    if make in RANDOM and like.numel() <= _MOST_RANDOM_NUMBERS:
        return make(*arguments, **keywords)
    made = blank(like.shape, like.stride(), like.dtype)
    memory.storage_of(made).is_uncomputed = make in RANDOM
    if make in EMPTY:
        unwritten.note_empty(made)
    return made.requires_grad_(like.requires_grad)


_OUTLINES = {
    **dict.fromkeys((torch.zeros, torch.rand, torch.randn), torch.empty),
    **dict.fromkeys((torch.zeros_like, torch.rand_like, torch.randn_like), torch.empty_like),
    torch.Tensor.new_zeros: torch.Tensor.new_empty,
}


def skipped(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Zeros in place of arithmetic on a large tensor of made-up values, or of a large `einsum`."""
    if function is torch.einsum:
        return _skipped_einsum(*arguments)
    first = arguments[0] if arguments else None
    if getattr(function, "__name__", "") not in _SKIPPABLE or not isinstance(first, torch.Tensor):
        return None
    tensors = [each for each in (*arguments, *keywords.values()) if isinstance(each, torch.Tensor)]
    if any(map(_is_special, tensors)) or first.is_sparse or first.nbytes < _LARGE_BYTES or "out" in keywords:
        return None
    needs_gradient = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    if needs_gradient or torch.is_autocast_enabled("cpu") or not memory.storage_of(first).is_uncomputed:
        return None
    outlines = {
        id(t): torch.empty_strided(t.shape, t.stride(), dtype=t.dtype, device="meta") for t in tensors
    }
    try:
        like = function(
            *(outlines.get(id(each), each) for each in arguments),
            **{name: "meta" if name == "device" else outlines.get(id(v), v) for name, v in keywords.items()},
        )
    except (RuntimeError, NotImplementedError):
        return None  # The real call raises the error in its own words.
    if not isinstance(like, torch.Tensor) or like is outlines[id(first)]:
        return None
    return blank(like.shape, like.stride(), like.dtype)


def _skipped_einsum(equation: object, *operands: Any) -> Any:
    """Zeros in place of a large `einsum`; None if it should be computed.

    Three factors or more may make a tensor with every index on the way, which can take gigabytes.
    """
    if (
        not isinstance(equation, str)
        or len(operands) < 3
        or any(_is_special(t) or t.is_meta for t in operands)
    ):
        return None
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    sizes = {
        letter: size
        for term, operand in zip(terms, operands, strict=False)
        for letter, size in zip(reversed(term.rpartition(".")[2]), reversed(operand.shape), strict=False)
    }
    if math.prod(sizes.values()) < _MOST_EINSUM_TERMS or torch.is_autocast_enabled("cpu"):
        return None
    like = torch.einsum(equation, *(operand.detach().to("meta") for operand in operands))
    return _Skipped.apply(like, *operands)


class _Skipped(torch.autograd.Function):  # type: ignore[misc]
    """Zeros in place of a result, and in place of the gradients of its operands."""

    @staticmethod
    def forward(context: Any, like: Any, *operands: Any) -> Any:
        context.outlines = [operand.detach().to("meta") for operand in operands]
        return _made_up(like)

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, ...]:
        return None, *map(_made_up, context.outlines)


def _made_up(like: Any) -> Any:
    with memory.undisguised():
        made = blank(like.shape, like.stride(), like.dtype)
    memory.note_written(made)
    return made


def _is_special(tensor: Any) -> bool:
    """Whether a tensor is of a subclass or of `vmap`, which gives torch's functions meanings of its own."""
    return type(tensor) not in (torch.Tensor, torch.nn.Parameter) or bool(
        torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    )


def blank(shape: Any, strides: Any, dtype: Any) -> Any:
    """A CPU tensor of zeros. A large one lies in pages that exist only once they are written."""
    elements = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    size = 0 if 0 in shape else elements * dtype.itemsize
    if size < _LARGE_BYTES:
        made = torch.empty_strided(shape, strides, dtype=dtype, device="cpu")
        # torch would wake its pool of threads for this.
        ctypes.memset(made.untyped_storage().data_ptr(), 0, size)
        return made
    pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
    storage = torch.frombuffer(pages, dtype=torch.uint8).untyped_storage()
    return torch.empty(0, dtype=dtype, device="cpu").set_(storage, 0, shape, strides)
