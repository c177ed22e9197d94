"""Follows memory from `torch.empty`: whether anything has written to it, and whether it is a kernel's output.

An *output* is such memory that one kernel alone writes, and of which the host code takes no part, so that all
of it is presumably meant to be filled. In doubt, memory counts as written and as no output.
"""

from __future__ import annotations

from collections.abc import Sequence
from types import FrameType
from typing import Any

from . import frames, journal, memory
from .memory import Storage

_IN_PLACE = frozenset(
    f"__i{name}__" for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
)
_LEAVES_ALONE = ("__get__", "backward", "requires_grad_", "retain_grad", "detach_")
_EXPOSES = ("numpy", "__array__", "__dlpack__", "untyped_storage", "storage", "__reduce_ex__")
_SELECTS = frozenset({
    "where", "masked_fill", "masked_select", "masked_scatter", "tril", "triu", "nan_to_num", "index_select",
    "gather", "take", "take_along_dim", "scatter", "index_put", "index_fill", "index_copy", "embedding",
    "pad",
})  # fmt: skip
_CONSUMES = frozenset({
    "sum", "mean", "norm", "prod", "std", "var", "max", "min", "amax", "amin", "all", "any", "allclose",
    "softmax", "log_softmax", "matmul", "__matmul__", "mm", "bmm", "linear", "einsum",
})  # fmt: skip
_MOST_OUTPUTS = 8


def note_empty(tensor: Any) -> None:
    """Notes a new tensor from `torch.empty` or its like."""
    storage, frame = memory.storage_of(tensor), next(frames.user_frames(), None)
    storage.is_unwritten, storage.fillers, storage.outputs = True, (), (storage,)
    if frame and not _is_given_a_tensor(frame):
        storage.script = frame.f_code


def _is_given_a_tensor(frame: FrameType) -> bool:
    """Whether a frame's function has a tensor among its arguments.

    A kernel's wrapper has. A function that has none is a script, which makes inputs.
    """
    code = frame.f_code
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return bool(names) and any(map(memory.is_tensor, map(frame.f_locals.get, names)))


def note_exposed(storage: Storage) -> None:
    """Notes that the host code has a storage's address, through which anything may be written."""
    storage.is_exposed = True
    _note_host_write(storage)


def note_call(name: str, tensors: Sequence[Any], result: object, made: Sequence[Any]) -> None:
    """Notes what a torch function did with some tensors. `made` are the tensors in its result."""
    given, results = list(map(memory.storage_of, tensors)), list(map(memory.storage_of, made))
    name = name.partition(".")[0]
    if name in _LEAVES_ALONE:
        return
    is_in_place = name in _IN_PLACE or (name.endswith("_") and not name.endswith("__"))
    for tensor, storage in zip(tensors, given, strict=True):
        if name in _EXPOSES:
            note_exposed(storage)
        elif result is None or (is_in_place and storage in results):
            _note_host_write(storage)
        elif name in _SELECTS or _takes_a_part(name, tensor, storage, made, results):
            _give_up(storage.outputs)
    inherited = dict.fromkeys(each for storage in given for each in storage.outputs if each.is_output)
    if name in ("__getitem__", "narrow"):
        for storage in inherited:
            if storage.launches:
                journal.write({"output": (storage.number, {"is_indexed": True})})
    if name in _CONSUMES:
        for storage in inherited:
            if storage.launches and not storage.is_consumed:
                storage.is_consumed = True
                journal.write({"output": (storage.number, {"is_consumed": True})})
    for storage in results:
        if len(inherited) > _MOST_OUTPUTS:
            _give_up(list(inherited))
        elif storage not in given:
            storage.outputs = tuple(inherited)


def _takes_a_part(
    name: str, tensor: Any, storage: Storage, made: Sequence[Any], results: list[Storage]
) -> bool:
    is_view = storage in results or name == "__getitem__"
    with memory.undisguised():
        return is_view and any(each.numel() < tensor.numel() for each in made)


def _note_host_write(storage: Storage) -> None:
    storage.is_unwritten, storage.fillers = False, None
    _give_up(storage.outputs)


def _give_up(outputs: Sequence[Storage]) -> None:
    for storage in outputs:
        if storage.is_output and storage.launches:
            journal.write({"output": (storage.number, {"output_of": 0})})
        storage.is_output = False


def note_launch(kernel: object, storages: Sequence[Storage], written: Sequence[Storage]) -> None:
    """Notes that a kernel was given some storages, and may have written to some of them."""
    for storage in dict.fromkeys(storages):
        is_own = storage in written and storage.writer in (None, id(kernel))
        _give_up([each for each in storage.outputs if each is not storage or not is_own])
        if is_own and storage.is_output and storage in storage.outputs:
            storage.writer, storage.launches = id(kernel), storage.launches + 1
            if storage.launches > 1:
                journal.write({"output": (storage.number, {"output_of": storage.launches})})
    for storage in written:
        storage.is_unwritten = False
