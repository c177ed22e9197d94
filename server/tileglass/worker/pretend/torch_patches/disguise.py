"""Makes CPU tensors claim to be on the GPU, with a mode that sees every call of a torch function.

torch switches a mode off while that mode handles a call, and keeps modes for each thread. So the disguise
is put on again wherever torch calls back into the program: in backward passes, custom ops and threads.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack
from torch.utils._device import DeviceContext, _device_constructors

from .. import frames, memory, unwritten
from . import allocation, autocast, results
from .cuda import GPU, HOST

Tensor = torch.Tensor
Arguments = tuple[Any, ...]

_WHERE = {
    Tensor.device.__get__: (GPU, HOST),
    Tensor.is_cuda.__get__: (True, False),
    Tensor.is_cpu.__get__: (False, True),
    Tensor.get_device: (0, -1),
}
"""The answer to each question about a tensor's place, on the GPU and on the host."""
_METADATA = {
    *(getattr(Tensor, name).__get__ for name in ("shape", "dtype", "ndim", "requires_grad")),
    *(Tensor.size, Tensor.stride, Tensor.dim, Tensor.numel, Tensor.is_contiguous, Tensor.element_size),
    *(Tensor.data_ptr, Tensor.__hash__, Tensor.__len__, torch._C._nn._parse_to, torch._C._set_grad_enabled),
}
_TAKE_ONLY_SHAPES = {*allocation.BLANK, *allocation.RANDOM, torch.ones_like, torch.full_like, Tensor.new_ones,
                     Tensor.new_full, Tensor.new_tensor}  # fmt: skip
_GRADIENTS = (Tensor.grad.__get__, torch.autograd.grad)
_IN_PLACE = ("__setitem__", "__set__")
_OPERATORS = (torch._ops.OpOverload, torch._ops.OpOverloadPacket)


class _Disguise(TorchFunctionMode):  # type: ignore[misc]
    """The mode that sees every call of a torch function, and runs it on the CPU."""

    def __torch_function__(
        self, function: Any, types: object, arguments: Arguments = (), keywords: dict[str, Any] | None = None
    ) -> Any:
        if function is Tensor.data_ptr and not frames.is_of_framework(sys._getframe(1)):
            unwritten.note_exposed(memory.storage_of(arguments[0]))
        if function in _METADATA:
            return function(*arguments, **(keywords or {}))
        if function in _WHERE and not arguments[0].is_meta:
            return _WHERE[function][memory.storage_of(arguments[0]).is_on_host]
        if special := _SPECIAL.get(function):
            return special(*arguments, **(keywords or {}))
        return _call(function, arguments, dict(keywords or {}))


def disguised(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that runs under the disguise, wherever it is called from."""

    @functools.wraps(function)
    def run_disguised(*arguments: Any, **keywords: Any) -> Any:
        if any(isinstance(mode, _Disguise) for mode in _get_current_function_mode_stack()):
            return function(*arguments, **keywords)
        with _Disguise():
            return function(*arguments, **keywords)

    return run_disguised


def install() -> None:
    """Puts the disguise on in this thread, and wherever torch would take it off."""
    torch.autograd._engine_run_backward = disguised(torch.autograd._engine_run_backward)
    thread: Any = threading.Thread
    thread._bootstrap_inner = disguised(thread._bootstrap_inner)
    hooks = torch.autograd.graph.saved_tensors_hooks
    start = hooks.__init__
    hooks.__init__ = lambda self, pack_hook, unpack_hook: start(self, disguised(pack_hook), unpack_hook)
    from_numpy = torch.from_numpy

    @functools.wraps(from_numpy)
    def from_numpy_on_host(array: object) -> Any:
        made = from_numpy(array)
        memory.storage_of(made).is_on_host = True
        return made

    torch.from_numpy = from_numpy_on_host
    _Disguise().__enter__()


def tensors_in(values: Iterable[object]) -> Iterator[Any]:
    """The tensors among some values, also those inside lists, tuples and slices."""
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, tuple | list) and value and not isinstance(value[0], float):
            yield from tensors_in(value)
        elif isinstance(value, slice):
            yield from tensors_in((value.start, value.stop))


def _is_host(device: Any) -> bool | None:
    """Whether a `device` argument names the host or the GPU; None if it is neither."""
    kind = "cuda" if isinstance(device, int) else str(device).partition(":")[0]
    return {"cpu": True, "cuda": False}.get(kind)


def _default_device(function: object) -> object:
    """The device that `torch.set_default_device` or `with torch.device(...)` would give to a call."""
    if torch._C._len_torch_function_stack() and function in _device_constructors():
        for mode in reversed(_get_current_function_mode_stack()):
            if isinstance(mode, DeviceContext):
                return mode.device
    return None


def _call(function: Any, arguments: Arguments, keywords: dict[str, Any]) -> Any:
    """Calls a function on the CPU, and notes where its results claim to be and whether they are made up."""
    device = keywords.get("device")
    device = _default_device(function) if device is None else device
    to_host = None if device is None else _is_host(device)
    if to_host is not None:
        keywords["device"] = HOST
    is_pinned = keywords.pop("pin_memory", False)
    arguments = autocast.cast(function, arguments, keywords)
    if (function in allocation.BLANK or function in allocation.RANDOM) and (
        device is None or to_host is not None
    ):
        result = allocation.allocate(function, arguments, keywords)
    elif (result := allocation.skipped(function, arguments, keywords)) is None:
        result = function(*arguments, **keywords)
    tensors = list(tensors_in((*arguments, *keywords.values())))
    given = list(map(memory.storage_of, tensors))
    name = getattr(function, "__name__", "")
    if to_host is None:
        # A custom op may make its results anywhere.
        to_host = all(s.is_on_host for s in given) and not isinstance(function, _OPERATORS)
    elif isinstance(result, Tensor):
        result = _moved(result, given, to_host)
    takes_values = function not in _TAKE_ONLY_SHAPES
    if takes_values and any(storage.outputs for storage in given):
        unwritten.note_call(
            "out_" if "out" in keywords else name, tensors, result, list(tensors_in([result]))
        )
    is_uncomputed = any(storage.is_uncomputed for storage in given)
    if is_uncomputed:
        result = results.settle(name, arguments, result)
    # Gradients are computed out of the mode's sight, perhaps from what a kernel gave.
    is_uncomputed = (is_uncomputed and takes_values) or (function in _GRADIENTS and not to_host)
    if to_host or is_uncomputed:
        for tensor in tensors_in(arguments[:1] if name in _IN_PLACE else [result]):
            storage = memory.storage_of(tensor)
            storage.is_on_host |= to_host
            storage.is_pinned |= is_pinned
            storage.is_uncomputed |= is_uncomputed and not (storage in given and _only_views(name))
    return result


def _only_views(name: str) -> bool:
    """Whether a function that returns one of its arguments' storages leaves it as it was."""
    return name in ("view_as", "expand_as", "reshape_as", "__getitem__", "type_as", "broadcast_tensors")


def _moved(result: Any, given: list[memory.Storage], to_host: bool) -> Any:
    """The result of a move. One between the host and the GPU is a copy, even if torch made none."""
    storage = memory.storage_of(result)
    return result.clone() if storage in given and storage.is_on_host != to_host else result


def _to(tensor: Any, *arguments: Any, **keywords: Any) -> Any:
    keywords = dict(keywords)
    if arguments and isinstance(other := arguments[0], Tensor) and not other.is_meta:
        keywords.update(device=HOST if memory.storage_of(other).is_on_host else GPU, dtype=other.dtype)
    elif arguments and isinstance(arguments[0], str | int | torch.device | None):
        keywords.update(zip(("device", "dtype", "non_blocking", "copy"), arguments, strict=False))
    else:
        keywords.update(zip(("dtype", "non_blocking", "copy"), arguments, strict=False))
        if arguments and isinstance(arguments[0], Tensor):
            return Tensor.to(tensor, *arguments)
    return _call(Tensor.to, (tensor,), keywords)


def _pin(tensor: Any, device: object = None) -> Any:
    return _call(Tensor.clone, (tensor,), {"pin_memory": True})


def _device(*arguments: Any, **keywords: Any) -> Any:
    """Stands in for `torch.device`, which given only a number would ask C++ for the accelerator."""
    is_number = len(arguments) == 1 and isinstance(arguments[0], int)
    return torch.device("cuda", arguments[0]) if is_number else torch.device(*arguments, **keywords)


_SPECIAL: dict[object, Any] = {
    Tensor.to: _to,
    Tensor.cuda: lambda tensor, *_, **__: _to(tensor, GPU),
    Tensor.cpu: lambda tensor, *_, **__: _to(tensor, HOST),
    Tensor.type_as: lambda tensor, other: _to(tensor, other),
    Tensor.pin_memory: _pin,
    Tensor.is_pinned: lambda tensor, *_: memory.storage_of(tensor).is_pinned,
    Tensor.record_stream: lambda *_: None,
    torch.device: _device,
}
