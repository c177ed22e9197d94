"""Sends a launch through Triton's own autotuner, heuristics, binder and checks of options.

Nothing is timed, so the tuner is made to take the configuration that the job asks for, among those that
its pruning leaves. If a tuner or a heuristic cannot be run, the job's fallback takes its place.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import triton.language as tl
from triton.runtime import Autotuner, Heuristics

from ... import torch_stand_in
from ...protocol import ConfigReport, KernelJob, LaunchReport, SuppliedReport
from ...slices import SliceImporter
from . import compat
from .arguments import reported, stand_in


class Refused(Exception):
    """Triton's launcher refuses the launch, before it compiles anything."""


class _ReadTracker(dict[str, Any]):
    """The arguments that a heuristic gets, with a note of those that it reads."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        super().__init__(arguments)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().get(name, default)


class Launcher:
    """One launch of a kernel. `report` says what its wrappers supplied."""

    def __init__(
        self, kernel: Any, job: KernelJob, importer: SliceImporter, namespace: dict[str, Any]
    ) -> None:
        self._kernel = kernel
        self._job = job
        self._importer = importer
        self._namespace = namespace
        self._given = {**job["options"], **job["arguments"]}
        scalars = (
            name for name, given in self._given.items() if isinstance(given, dict) and "scalar" in given
        )
        self._assumed = {*job["assumed"], *scalars}
        self._supplied_names: set[str] = set()
        self._is_whole = True
        self.report: LaunchReport = {"supplied": {}}

    @property
    def files(self) -> list[str]:
        """The slice's files whose definitions the kernel may use."""
        return list(self._importer.files)

    def launch(self, backend: Any) -> tuple[Any, dict[str, Any]]:
        """The source and the options that the launch hands to `triton.compile`. Raises `Refused`."""
        run = self._kernel.run
        self._kernel.run = partial(self._run_kernel, run, backend)
        outermost = self._kernel
        for name in reversed(self._job["wrappers"]):
            outermost = self._wrap(outermost, name)
        positional, keywords = self._call()
        try:
            source, options = compat.capture_compile(
                self._kernel, lambda: outermost.run(*positional, grid=(1,), warmup=True, **keywords)
            )
        except compat.Unsupported:
            raise
        except Exception as error:
            if not compat.is_raised_by_launcher(error):
                raise compat.Unsupported(f"its launch could not be run: {error!r}") from error
            raise Refused(f"{type(error).__name__}: {error.args[0] if error.args else ''}") from error
        for parameter in self._kernel.params:
            given = self._given.get(parameter.name)
            # No Python number has a type such as `i8`.
            is_typed = parameter.annotation_type or parameter.is_constexpr
            is_settled = is_typed or parameter.name in self.report["supplied"]
            if isinstance(given, dict) and "scalar" in given and not is_settled:
                source.signature[parameter.name] = given["scalar"]
        return source, options

    def _value(self, name: str) -> Any:
        try:
            value = stand_in(self._given[name], compat.is_gluon(self._kernel))
        except Exception as error:
            raise compat.Unsupported(f"`{name}` could not be made: {error}") from error
        return tl.constexpr(value) if name in self._job["constants"] else value

    def _has_role(self, name: str, role: str) -> bool:
        return self._job["roles"].get(name) == role

    def _call(self) -> tuple[list[Any], dict[str, Any]]:
        """The arguments as the host code passes them, which is what heuristics and pruners see."""
        passed = {
            name: self._value(name)
            for name in self._given
            if self._has_role(name, "passed")
            or (name in self._job["arguments"] and name not in self._supplied_names)
        }
        count, positional = self._job["positional"], []
        for parameter in self._kernel.params[:count]:
            if parameter.name not in passed or (count is None and parameter.is_constexpr):
                break
            positional.append(passed.pop(parameter.name))
        return positional, passed

    def _run_kernel(self, run: Callable[..., Any], backend: Any, *positional: Any, **keywords: Any) -> Any:
        """Completes the call once the wrappers have had their say, and hands it to Triton's binder."""
        names = self._kernel.arg_names
        leading = dict(zip(names, positional))  # noqa: B905
        for name, value in {**leading, **keywords}.items():
            if isinstance(self._given.get(name), dict) and "array" in self._given[name]:
                self._note_descriptor(name, value)
        options = vars(backend.parse_options({}))
        for name in self._given:
            if self._has_role(name, "forced"):
                (leading if name in leading else keywords)[name] = self._value(name)
            elif name not in leading and name not in keywords and (name in names or name in options):
                keywords[name] = self._value(name)
        # A pin serves every target, and another vendor's option in it is no fault.
        foreign = (
            n for n in self._given if self._has_role(n, "forced") and n not in names and n not in options
        )
        for name in foreign:
            del keywords[name]
        return run(*leading.values(), **keywords)

    def _note_descriptor(self, name: str, descriptor: Any) -> None:
        """Reports a descriptor's block if a configuration's `pre_hook` has set it, or may have failed to."""
        if self._job["wrappers"] and not self._has_role(name, "forced"):
            is_changed = list(descriptor.block_shape) != self._given[name]["shape"]
            if is_changed or not self._is_whole:
                self._supply(name, descriptor, "hook", self._is_whole and name not in self._assumed)

    def _supply(self, name: str, value: Any, by: Any, is_known: bool) -> None:
        if not self._has_role(name, "forced"):
            entry: SuppliedReport = {"value": reported(value), "by": by, "is_known": is_known}
            self.report["supplied"][name] = entry
            (self._assumed.discard if is_known else self._assumed.add)(name)

    def _wrap(self, inner: Any, name: str) -> Any:
        is_sure = name not in self._importer.unresolved
        try:
            wrapper = self._namespace[name](inner)
            if isinstance(wrapper, Autotuner):
                self._supplied_names.update(key for config in wrapper.configs for key in config.all_kwargs())
                wrapper.run = partial(self._run_tuner, wrapper, wrapper.run, is_sure)
            elif isinstance(wrapper, Heuristics):
                self._supplied_names.update(wrapper.values)
                wrapper.values = {
                    key: partial(self._run_heuristic, key, heuristic, is_sure)
                    for key, heuristic in wrapper.values.items()
                }
        except Exception:
            self._is_whole = False
            return inner
        return wrapper

    def _run_heuristic(
        self, name: str, heuristic: Callable[..., Any], is_sure: bool, arguments: dict[str, Any]
    ) -> Any:
        if self._has_role(name, "forced"):
            return self._value(name)
        tracker, unanswered = _ReadTracker(arguments), torch_stand_in.unanswered_count
        try:
            value = heuristic(tracker)
        except Exception:
            value, is_sure = self._value(name) if name in self._given else _USUAL_OPTIONS.get(name), False
        is_known = is_sure and self._assumed.isdisjoint(tracker.read)
        self._supply(name, value, "heuristic", is_known and unanswered == torch_stand_in.unanswered_count)
        return value

    def _run_tuner(
        self, tuner: Any, run: Callable[..., Any], is_sure: bool, *positional: Any, **keywords: Any
    ) -> Any:
        declared = configs = list(tuner.configs)
        if len(declared) > 1 and (tuner.early_config_prune or tuner.perf_model):
            tuner.nargs = dict(zip(tuner.arg_names, positional))  # noqa: B905
            unanswered = torch_stand_in.unanswered_count
            try:
                configs = list(tuner.prune_configs(keywords))
            except Exception:
                configs = []
            is_pruned_for_real = bool(configs) and unanswered == torch_stand_in.unanswered_count
            is_sure = is_sure and is_pruned_for_real and self._assumed.isdisjoint([*tuner.nargs, *keywords])
            configs = configs or declared
        config = self._take_config(configs, declared, is_sure)
        if config.pre_hook:
            config.pre_hook = partial(self._run_hook, config.pre_hook)
        tuner.configs = [config]
        return run(*positional, **keywords)

    def _take_config(self, configs: list[Any], declared: list[Any], is_sure: bool) -> Any:
        """Reports the configurations that a tuner tries, and gives a copy of the job's."""
        positions = {id(config): position for position, config in enumerate(declared)}
        listed: list[ConfigReport] = [
            {
                "values": {k: reported(v) for k, v in c.all_kwargs().items()},
                "declared_at": positions.get(id(c)),
            }
            for c in configs
        ]
        self.report["tuning"] = {"configs": listed, "declared": len(declared), "is_known": is_sure}
        config = copy.copy(configs[min(self._job["config"], len(configs) - 1)])
        config.kwargs = {
            k: self._value(k) if self._has_role(k, "forced") else v for k, v in config.kwargs.items()
        }
        for name, value in config.all_kwargs().items():
            self._supply(name, value, "autotune", is_sure)
        return config

    def _run_hook(self, hook: Callable[..., Any], arguments: dict[str, Any]) -> None:
        try:
            hook(arguments)
        except Exception:
            self._is_whole = False


_USUAL_OPTIONS = {"num_warps": 4, "num_stages": 3, "num_ctas": 1}
"""What an option gets if its heuristic cannot be run."""


def compile_call(source: Any, options: dict[str, Any], target: Any, backend: Any) -> str:
    """The Python that compiles the same source with the same options, for a bug report."""
    defaults = vars(backend.parse_options({}))
    changed = {name: value for name, value in options.items() if value != defaults.get(name)}
    kind = type(source)
    return (
        "from math import inf, nan\n\nimport triton\nfrom triton.backends.compiler import GPUTarget\n"
        f"from {kind.__module__} import {kind.__name__}\n\n"
        f"signature = {source.signature!r}\nconstants = {source.constants!r}\nhints = {source.attrs!r}\n"
        f"source = {kind.__name__}({source.name}, signature, constants, hints)\n"
        f"triton.compile(source, target={target!r}, options={changed!r})\n"
    )
