"""Answers what a program asks of `torch.cuda` and `torch.accelerator`, for one GPU that is not there."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from ...journal_format import Gpu
from ..tuners import timings, written_files

GPU, HOST = torch.device("cuda", 0), torch.device("cpu")

_DO_NOTHING = """
    set_device set_device_index empty_cache init _lazy_init _lazy_call set_stream ipc_collect
    manual_seed manual_seed_all seed seed_all set_rng_state set_rng_state_all reset_peak_memory_stats
    reset_max_memory_allocated reset_max_memory_cached reset_accumulated_memory_stats _sleep
    set_per_process_memory_fraction set_sync_debug_mode _record_memory_history range_push range_pop mark
""".split()  # noqa: SIM905
_ZERO = """
    current_device current_device_index _exchange_device _maybe_exchange_device initial_seed memory_allocated
    max_memory_allocated memory_reserved max_memory_reserved current_blas_handle
""".split()  # noqa: SIM905


def _answering(answer: object) -> Callable[..., Any]:
    return lambda *_, **__: answer


def _synchronize(*_: object, **__: object) -> None:
    timings.note_wait(sys._getframe(1))


class _Idle:
    """A stream, an event or a graph. Nothing runs, so there is never anything to wait for or to replay."""

    device, device_index, device_type, stream_id, priority = GPU, 0, 1, 0, 0
    cuda_stream = cuda_event = 0
    synchronize = _synchronize
    wait = wait_stream = wait_event = record = _answering(None)
    capture_begin = capture_end = replay = reset = pool = register_generator_state = _answering(None)
    query, is_capturing = _answering(True), _answering(False)
    __cuda_stream__ = _answering((0, 0))

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def __enter__(self) -> _Idle:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def elapsed_time(self, end_event: object) -> float:
        return timings.invented_milliseconds()

    def record_event(self, event: object = None) -> object:
        return event or _Idle()


def install(gpu: Gpu) -> None:
    """Replaces each function and class of torch's that would need CUDA's driver."""
    is_amd = gpu["target"].startswith("gfx")
    torch.version.hip = (torch.version.hip or "7.0.0") if is_amd else None
    torch.version.cuda = None if is_amd else torch.version.cuda or "13.0"
    properties, stream = _properties(gpu), _Idle()
    answers = {
        **dict.fromkeys(_DO_NOTHING),
        **dict.fromkeys(_ZERO, 0),
        "is_available": True,
        "is_initialized": True,
        "device_count": 1,
        "current_accelerator": torch.device("cuda"),
        "get_device_properties": properties,
        "get_device_name": gpu["name"],
        "get_device_capability": (properties.major, properties.minor),
        "get_arch_list": [gpu["target"]],
        "is_bf16_supported": True,
        "is_tf32_supported": properties.major >= 8,
        "current_stream": stream,
        "default_stream": stream,
        "is_current_stream_capturing": False,
        "graph_pool_handle": (0, 0),
        "mem_get_info": (gpu["memory"], gpu["memory"]),
        "memory_summary": "",
        "get_rng_state": torch.zeros(16, dtype=torch.uint8),
    }
    replacements: dict[str, Any] = {name: _answering(answer) for name, answer in answers.items()}
    for name in ("Stream", "ExternalStream", "Event", "CUDAGraph"):
        replacements[name] = type(name, (_Idle,), {})
    replacements["synchronize"] = _synchronize
    replacements |= dict.fromkeys(("stream", "graph", "device_index"), _Idle)
    for name, module in list(sys.modules.items()):
        if name.startswith(("torch.cuda", "torch.accelerator")):
            vars(module).update({key: replacements[key] for key in replacements.keys() & vars(module).keys()})
    torch.cuda.default_generators = (torch.Generator(),)
    torch.backends.cuda.is_built = _answering(True)
    torch._C._cuda_getCurrentRawStream = torch._C._cuda_getDevice = _answering(0)
    # Code that Inductor has generated allocates with this.
    torch._C._dynamo.guards._empty_strided_cuda = lambda size, stride, dtype: torch.empty_strided(
        size, stride, dtype=dtype, device=GPU
    )
    torch.serialization.register_package(0, _answering(None), _restore_on_gpu)
    _patch_saving()
    _patch_generator()
    _patch_process_groups()


def _properties(gpu: Gpu) -> SimpleNamespace:
    target = gpu["target"]
    is_amd = target.startswith("gfx")
    major, minor = (int(target[3:-2]), int(target[-2], 16)) if is_amd else divmod(int(target[3:]), 10)
    return SimpleNamespace(
        name=gpu["name"],
        major=major,
        minor=minor,
        gcnArchName=f"{target}:sramecc+:xnack-" if target.startswith("gfx9") else target if is_amd else "",
        multi_processor_count=gpu["multiprocessors"],
        total_memory=gpu["memory"],
        L2_cache_size=gpu["l2_cache"],
        warp_size=gpu["warp_size"],
        max_threads_per_block=1024,
        max_threads_per_multi_processor=gpu["threads_per_multiprocessor"],
        regs_per_multiprocessor=gpu["registers_per_multiprocessor"],
        shared_memory_per_block=gpu["shared_per_block"] if is_amd else 48 << 10,
        shared_memory_per_block_optin=gpu["shared_per_block"],
        shared_memory_per_multiprocessor=gpu["shared_per_multiprocessor"],
        is_integrated=0,
        is_multi_gpu_board=0,
        uuid="00000000-0000-0000-0000-000000000000",
    )


def _restore_on_gpu(storage: object, location: str) -> object:
    return storage if location.startswith("cuda") else None


def _patch_saving() -> None:
    """Has `torch.save` note its file, which it opens in C++ and so with no audit event."""
    save = torch.save

    @functools.wraps(save)
    def note_and_save(obj: object, f: object, *rest: Any, **keywords: Any) -> None:
        written_files.note_write(f)
        save(obj, f, *rest, **keywords)

    torch.save = torch.serialization.save = note_and_save


def _patch_generator() -> None:
    real = torch.Generator

    class LikeReal(type(real)):  # type: ignore[misc]
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real)

    torch.Generator = LikeReal("Generator", (real,), {"__new__": lambda cls, device="cpu": real("cpu")})


def _patch_process_groups() -> None:
    """Starts process groups with Gloo, which does on CPU tensors what NCCL needs GPUs for."""
    with contextlib.suppress(AttributeError):  # torch can be built without `distributed`.
        start = torch.distributed.init_process_group

        def start_with_gloo(backend: object = None, *rest: object, **keywords: object) -> object:
            keywords.pop("device_id", None)
            return start("fake" if backend == "fake" else "gloo", *rest, **keywords)

        torch.distributed.init_process_group = start_with_gloo
