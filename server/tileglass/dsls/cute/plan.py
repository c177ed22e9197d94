"""Works out how to compile the function that launches a CuTe DSL kernel.

Its arguments, and as options those of its class's constructor, come from a pin, a `cute.compile` or a
call in the project, a default, and last a guess from their annotations.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from tileglass.dsls.cute import guesses
from tileglass.dsls.cute.calls import constructor_of, own_parameters
from tileglass.dsls.cute.dtypes import CUTLASS_DTYPES
from tileglass.dsls.cute.host import (
    DEFAULT,
    STREAM,
    CuteLibrary,
    argument_value,
    calls_of,
    dtype_value,
    launcher_of,
)
from tileglass.dsls.plan import Blame, Plan
from tileglass.dsls.tracing.blame import blame_trace
from tileglass.launches.arguments import Argument, ArgumentValue, Array, DType, Evidence, Origin, Scalar
from tileglass.launches.chain import choose_launches
from tileglass.launches.launch import Launch, Specialization
from tileglass.launches.pins import UNSET, PinNames, read_pins, spell_pin
from tileglass.launches.recordings.source import recorded_launches
from tileglass.launches.results import Build
from tileglass.launches.source.evaluator import Evaluator
from tileglass.launches.source.mutation import project_calls
from tileglass.launches.source.values import HostCall, Known, Made, Spread
from tileglass.launches.targets import TARGETS
from tileglass.project.files import Project
from tileglass.project.slicing.slicer import slice_kernel
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function


class CutePlan(Plan):
    """How to build a CuTe DSL kernel, by compiling its launcher."""

    def __init__(self, kernel: Function, project: Project, pin_names: PinNames) -> None:
        self._launcher = launcher = launcher_of(kernel)
        self.slice = slice_kernel(
            kernel, project, ["cutlass", "cuda"], lambda f: f.node.decorator_list, launcher or kernel
        )
        recorded = recorded_launches(kernel, project, _is_rebuilt, CUTLASS_DTYPES)
        for file in recorded.traced_files:
            path = Path(file).resolve()
            module = kernel.module if path == kernel.module.path else project.load(path)
            if module:
                self.slice.whole_files[file] = module
        sets_default_dtype = partial(project_calls, project, kernel.module, "torch.set_default_dtype")
        self._evaluator = Evaluator(project, CuteLibrary(1024, sets_default_dtype))
        self._callee = launcher or kernel
        self._constructor = constructor_of(self._callee, project)
        ranks = guesses.ranks(ast.parse("".join(chunk.code for chunk in self.slice.chunks.values())))
        self._candidates = {
            parameter.arg: guesses.candidates(parameter, ranks)
            for parameter in (*own_parameters(self._callee), *own_parameters(self._constructor))
        }
        calls = []
        pinned, self.pin_problems = read_pins(kernel, pin_names)
        if recorded.is_being_reported:
            pinned, self.most_builds = [], None
        elif launcher:
            calls = calls_of(launcher, self._evaluator, project)
        self.launches = choose_launches(pinned, recorded.launches, list(map(self._launch, calls)), _build_key)
        self.complete_launches()

    def _launch(self, call: HostCall) -> Launch:
        assert call.place
        instance = call.callee.value if isinstance(call.callee.value, Made) else Made("", (), {})
        given = _by_name(self._callee, call.arguments, call.keywords)
        constructed = _by_name(self._constructor, instance.arguments, instance.keywords)
        is_spread = any(isinstance(each.value, Spread) for each in (*call.arguments, *instance.arguments))
        arguments, options = (tuple(_readable(each, call.callee.certain)) for each in (given, constructed))
        if any(map(self._is_unlikely_none, arguments)):
            # The host code was read down a wrong branch, so all else that it only suggests is suspect.
            arguments, options = (
                tuple(each for each in listed if each.origin is Origin.SOURCE)
                for listed in (arguments, options)
            )
        return Launch(
            Origin.SOURCE,
            arguments,
            options,
            call.place[0].path,
            call.place[0].text.span(call.place[1].func),
            passes=frozenset({*given, *constructed}),
            is_complete=call.has_all_keywords and call.callee.certain and not is_spread,
            depends_on_machine=call.depends_on_machine,
        )

    def _is_unlikely_none(self, argument: Argument) -> bool:
        """Whether a None is unproven, and goes to a parameter that is annotated as something else."""
        candidates = self._candidates.get(argument.name) or [None]
        return argument.value is None and argument.origin is Origin.GUESSED and None not in candidates

    def complete(self, launch: Launch) -> tuple[Sequence[Argument], Sequence[Argument]]:
        given = {argument.name: argument for argument in launch.arguments}
        # A pin names a parameter of both the launcher and the constructor once.
        pinned = {name: argument for name, argument in given.items() if argument.origin is Origin.PINNED}
        constructed = {option.name: option for option in launch.options} | pinned
        arguments = self._completed_for(self._callee, given, launch)
        return arguments, self._completed_for(self._constructor, constructed, launch)

    def _completed_for(
        self, function: Function | None, given: Mapping[str, Argument], launch: Launch
    ) -> list[Argument]:
        if function is None:
            return []
        return [
            self._argument(function, each.arg, given.get(each.arg), launch)
            for each in own_parameters(function)
        ]

    def _argument(self, function: Function, name: str, given: Argument | None, launch: Launch) -> Argument:
        """The argument for one parameter: what the launch gives, or else its default, or else a guess."""
        candidates = self._candidates[name]
        if given and given.origin is Origin.PINNED:
            wants_dtype = any(isinstance(candidate, DType) for candidate in candidates)
            if wants_dtype and isinstance(given.value, Scalar):
                return replace(given, value=dtype_value(given.value.dtype))
            return given
        if candidates == [STREAM]:
            return Argument(name, STREAM, Origin.SOURCE, Evidence.ANNOTATION)
        if given:
            return given
        if name not in launch.passes and (default := ast_utils.defaults(function.node).get(name)):
            value: ArgumentValue = DEFAULT
            is_certain = True
            with contextlib.suppress(LookupError):
                value, is_certain = argument_value(self._evaluator.evaluate(function.module, default))
            is_called = launch.is_complete and (launch.origin is Origin.SOURCE or bool(launch.passes))
            return Argument.from_source(name, value, is_certain and is_called, Evidence.DEFAULT)
        return Argument(name, next(iter(candidates), UNSET), Origin.GUESSED, Evidence.ANNOTATION)

    def obstacle(self, specialization: Specialization) -> str | None:
        if specialization.recording:
            return None
        if obstacle := super().obstacle(specialization):
            return obstacle
        if TARGETS[specialization.target].vendor != "NVIDIA":
            return "CuTe DSL builds only for NVIDIA GPUs"
        if self._launcher is None:
            return "no `@cute.jit` function in this file launches it"
        for each in (*specialization.arguments, *specialization.options):
            if each.value == UNSET:
                return f"nothing says what `{each.name}` is; pin it with `# tileglass: {each.name}=...`"
        return None

    def blame(self, build: Build) -> Blame:
        specialization = build.specialization
        if specialization.recording:
            return _blame_recorded(specialization)
        retries = list(guesses.retries(specialization, self._candidates))
        return blame_trace(build, self.slice, retries, self.pin(specialization))

    def pin(self, specialization: Specialization) -> str:
        given = (*specialization.options, *specialization.arguments)
        return spell_pin(
            {a.name: a.value for a in given if a.value not in (STREAM, DEFAULT) and _can_be_pinned(a)}
        )


def _is_rebuilt(function: Function) -> bool:
    """Whether a recording outlasts an edit to a function. It never does, since the program made the build."""
    return False


def _blame_recorded(specialization: Specialization) -> Blame:
    assert specialization.recording
    if specialization.recording.has_assumed_sizes:
        return Blame("its sizes may come from what a kernel would have computed")
    return Blame("the program catches this failure") if specialization.depends_on_machine else Blame()


def _can_be_pinned(argument: Argument) -> bool:
    """Whether a pin would say all that the source does. It has no words for strides and alignment."""
    array = argument.value
    if not isinstance(array, Array) or argument.origin is not Origin.SOURCE:
        return True
    return array == Array(array.dtype, array.shape)


def _by_name(
    function: Function | None, arguments: Sequence[Known], keywords: Mapping[str, Known]
) -> dict[str, Known]:
    names = [parameter.arg for parameter in own_parameters(function)]
    placed = takewhile(lambda known: not isinstance(known.value, Spread), arguments)
    return {**dict(zip(names, placed, strict=False)), **{n: keywords[n] for n in names if n in keywords}}


def _readable(given: Mapping[str, Known], is_sure: bool) -> Iterator[Argument]:
    """The arguments for those host values that can be one."""
    for name, known in given.items():
        with contextlib.suppress(LookupError):
            yield Argument.from_source(name, *argument_value(known.doubted(is_sure)), Evidence.LAUNCH)


def _build_key(launch: Launch) -> Hashable:
    return tuple((a.name, a.value, repr(a.value)) for a in (*launch.arguments, *launch.options) if a.is_known)
