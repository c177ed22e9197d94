"""Works out how to build a Triton kernel for each of its launches.

Every parameter gets a value here, from a pin, the launch or a guess. The worker then sends the launch
through Triton's own tuner, heuristics and binder, and a guess is used only where those give nothing.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from tileglass.base.findings import Severity
from tileglass.base.spans import Span
from tileglass.dsls.plan import Blame, Plan
from tileglass.dsls.triton.api import USUAL_OPTIONS
from tileglass.dsls.triton.forks import fork_module
from tileglass.dsls.triton.kernels import uses_of
from tileglass.dsls.triton.language import is_jitted
from tileglass.dsls.triton.launch import facts, guesses
from tileglass.dsls.triton.launch.assertions import satisfying
from tileglass.dsls.triton.launch.blame import Judge
from tileglass.dsls.triton.launch.coverage import Coverage, as_known
from tileglass.dsls.triton.launch.failures import Kind, is_about_unequal_sizes, kind_of
from tileglass.dsls.triton.launch.host import HostReader
from tileglass.dsls.triton.launch.library import TritonLibrary, argument_value, dtype_value
from tileglass.dsls.triton.launch.usage import Use, read_usage
from tileglass.dsls.triton.launch.variants import VariantChooser
from tileglass.dsls.triton.launch.wrappers import compiled_decorators, in_each_configuration, read_wrappers
from tileglass.dsls.triton.passed_arguments import wrapped_in_constexpr
from tileglass.ir.evaluator.protocol import LaunchFacts
from tileglass.launches.arguments import (
    Argument,
    ArgumentValue,
    Array,
    Evidence,
    Origin,
    Pointer,
    Scalar,
    can_be_pinned,
)
from tileglass.launches.chain import choose_launches
from tileglass.launches.dtypes import LONG_NAMES
from tileglass.launches.launch import Launch, Specialization, Variant
from tileglass.launches.pins import PinNames, read_pins, spell_pin
from tileglass.launches.recordings.source import recorded_configurations, recorded_launches
from tileglass.launches.results import Build, Cost, Failure, LatentFailure
from tileglass.launches.source.evaluator import Evaluator
from tileglass.launches.source.mutation import project_calls
from tileglass.launches.source.values import UNKNOWN
from tileglass.launches.targets import TARGETS
from tileglass.project.files import Project
from tileglass.project.queries.helpers import QueryContext
from tileglass.project.slicing.scripts import as_script
from tileglass.project.slicing.slicer import slice_kernel
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

_SPARE_SIZES = (32, 128, 16, 256, 64, 512)
_FROM_WRAPPERS = (Evidence.AUTOTUNE, Evidence.HEURISTIC)


class TritonPlan(Plan):
    """How to build one Triton or Gluon kernel."""

    can_be_cut_off = True

    def __init__(self, kernel: Function, project: Project, pin_names: PinNames) -> None:
        self._kernel = kernel
        self._parameters = {parameter.arg: parameter for parameter in ast_utils.parameters(kernel.node)}
        sets_default_dtype = partial(project_calls, project, kernel.module, "torch.set_default_dtype")
        library = TritonLibrary(guesses.SMALL_SIZE, sets_default_dtype)
        self._wrappers = wrappers = read_wrappers(kernel, Evaluator(project, library))
        recorded = recorded_launches(kernel, project, is_jitted, {})
        decorators = partial(compiled_decorators, kernel)
        self.slice = slice_kernel(
            kernel, project, ["triton"], decorators, None, wrappers.decorators, recorded.definitions
        )
        self._helpers = {f.name: f for c in self.slice.chunks.values() for f in c.functions if is_jitted(f)}
        self._usage = usage = read_usage(kernel, self._helpers)
        self.constants = sorted(wrapped_in_constexpr(kernel, project) - usage.constexprs)
        usage.constexprs.update(self.constants)
        self.is_tuned = wrappers.is_tuned or recorded.is_tuned

        library = TritonLibrary(guesses.block_size(usage), sets_default_dtype)
        uses = uses_of(kernel, project)
        host = HostReader(kernel, uses, wrappers)
        pinned, self.pin_problems = read_pins(kernel, pin_names)
        if recorded.is_being_reported:
            pinned, from_source, self.most_builds = [], [], None
        else:
            from_source = host.launches(Evaluator(project, library), project)
        made = [self._as_sure_as_it_is(launch) for launch in recorded.launches]
        self.launches = choose_launches(pinned, made, from_source, self._build_key)

        self._evaluator = Evaluator(project, library)
        self._candidates = {
            name: guesses.candidates(
                parameter, usage, self._compared_with(name), host.passed.get(name, UNKNOWN)
            )
            for name, parameter in self._parameters.items()
        }
        is_surely_entry = bool(made or uses.launches) or self.is_tuned or usage.has_program_id
        self._judge = Judge(
            self.slice,
            self._candidates,
            usage.constexprs,
            is_surely_entry,
            host.conditional_calls(from_source, project),
            fork_module(QueryContext(kernel, project)),
        )
        self.complete_launches()
        fresh_library = partial(TritonLibrary, guesses.block_size(usage), sets_default_dtype)
        self._variants = VariantChooser(
            kernel, project, fresh_library, host, usage, wrappers.heuristics, self._candidates
        )
        self._unrecorded = next(iter(choose_launches(pinned, [], from_source, self._build_key)))
        self._is_being_reported = recorded.is_being_reported

    def _as_sure_as_it_is(self, launch: Launch) -> Launch:
        """A `warmup` may never be launched, and nor may the first configuration of a library's own tuner."""
        hides_configs = self._wrappers.is_tuned and launch.recording and not launch.recording.configs
        return replace(launch, depends_on_machine=True) if hides_configs or not launch.count else launch

    def _build_key(self, launch: Launch) -> Hashable:
        """What Triton tells launches apart by, as far as it is known."""

        def specialized(argument: Argument) -> Hashable:
            value = argument.value
            if self._wrappers.reads_arguments:
                return repr(value), getattr(value, "shape", None)
            if argument.name in self._usage.constexprs or type(value) not in (int, float):
                return repr(value), getattr(value, "layout", None)
            return (value == 1, value % 16 == 0, -(2**31) <= value < 2**31) if type(value) is int else float

        arguments = frozenset((a.name, specialized(a)) for a in launch.arguments if a.is_known)
        return arguments, frozenset((o.name, repr(o.value)) for o in launch.options if o.is_known)

    def _compared_with(self, name: str) -> list[ArgumentValue]:
        """The constants that the kernel compares a parameter with."""
        choices = []
        for other in self._usage.choices.get(name, []):
            if ast_utils.names_in(other).isdisjoint(self._parameters):
                with contextlib.suppress(LookupError):
                    choices.append(argument_value(self._evaluator.evaluate(self._kernel.module, other))[0])
        return choices

    def complete(self, launch: Launch) -> tuple[Sequence[Argument], Sequence[Argument]]:
        first_config = {a.name: a for config in self._wrappers.suggested_configs[:1] for a in config}
        given = first_config | {argument.name: argument for argument in (*launch.options, *launch.arguments)}
        arguments = {name: self._argument(name, given.pop(name, None), launch) for name in self._parameters}
        self._follow_unit_strides(arguments)
        values = {name: argument.value for name, argument in arguments.items()}
        coverage = Coverage(self._kernel, self._helpers, self._evaluator)
        for name in filter(self._chooses_branches, arguments):
            if not arguments[name].is_known and type(values[name]) is int:
                ranked = coverage.ranked(name, [*self._compared_with(name), *self._candidates[name]], values)
                self._candidates[name] = ranked
                if arguments[name].evidence is Evidence.USE or values[name] not in ranked:
                    values[name] = ranked[0]
                    arguments[name] = replace(arguments[name], value=ranked[0], evidence=Evidence.USE)
        free = {name: self._candidates[name] for name, a in arguments.items() if not a.is_known}
        for name, value in satisfying(self._usage.assertions, values, free, self._holds).items():
            arguments[name] = Argument(name, value, Origin.GUESSED, Evidence.ASSERTION)
        return list(arguments.values()), list(given.values())

    def _argument(self, name: str, given: Argument | None, launch: Launch) -> Argument:
        guess = self._candidates[name][0]
        default = ast_utils.defaults(self._kernel.node).get(name)
        if given is None and default and name not in launch.passes:
            with contextlib.suppress(LookupError):
                value, is_certain = argument_value(self._evaluator.evaluate(self._kernel.module, default))
                given = Argument.from_source(name, value, is_certain and launch.is_complete, Evidence.DEFAULT)
        if given is None or not (given.is_known or self._is_plausible(name, given.value, guess)):
            return Argument(name, guess, Origin.GUESSED, Evidence.USE)
        if name in self._usage.constexprs and isinstance(given.value, Scalar):
            return replace(given, value=dtype_value(LONG_NAMES[given.value.dtype]))
        return given

    def _is_plausible(self, name: str, value: ArgumentValue, guess: ArgumentValue) -> bool:
        """Whether a value that the host code only suggests is better than the kernel's own guess."""
        if isinstance(guess, Pointer | Array | tuple):
            return type(value) is type(guess) or value is None
        if type(value) is not int:
            return True
        if Use.BLOCK_SIZE in self._usage.of(name) and (value < 1 or value & (value - 1)):
            return False
        return value <= 4 or not guesses.has_own_role(name, self._usage)

    def _follow_unit_strides(self, arguments: dict[str, Argument]) -> None:
        """Where the launch gives a tile a stride of 1, the one that we guess for its other axis is not."""
        for names in self._usage.tile_strides:
            units = [arguments[name] for name in names if name in arguments and arguments[name].value == 1]
            if any(unit.evidence is not Evidence.USE for unit in units):
                for unit in units:
                    if unit.evidence is Evidence.USE:
                        arguments[unit.name] = replace(unit, value=guesses.RUN_TIME_SIZE)

    def _chooses_branches(self, name: str) -> bool:
        uses = self._usage.of(name)
        is_size = not uses.isdisjoint((Use.BLOCK_SIZE, Use.UNROLLS, Use.UNIT_STRIDE))
        return name in self._usage.constexprs and Use.TESTED in uses and not is_size

    def _holds(self, test: ast.expr, values: Mapping[str, ArgumentValue]) -> bool:
        names = dict.fromkeys(self._kernel.scope.bindings, UNKNOWN) | as_known(values)
        known = self._evaluator.evaluate_with(self._kernel.module, test, names)
        return not known.certain or bool(known.value)

    def assumed_globals(self, build: Build) -> tuple[str, ...]:
        if build.specialization.recording:
            return tuple(sorted(build.unresolved))
        unresolved = build.unresolved.keys() | self.slice.unresolved.keys()
        read = self.slice.globals_read_by(self._helpers.values()) - {self._kernel.name}
        values = sorted(unresolved & read - self._helpers.keys())
        return tuple(values or sorted(unresolved & read))

    def guesses_behind(self, specialization: Specialization, cost: Cost) -> Sequence[str]:
        if cost is Cost.THREADS:
            return [name for name in specialization.guessed if name == "num_warps"]
        harmless = (int, float, Scalar, Pointer) if cost is Cost.TIME else (int, float, Scalar)
        at_run_time = (a for a in specialization.arguments if a.name not in self._usage.constexprs)
        beside_the_point = {argument.name for argument in at_run_time if isinstance(argument.value, harmless)}
        return [name for name in specialization.guessed if name not in beside_the_point]

    def configurations(self, first: Build) -> list[Specialization]:
        start = first.specialization
        if start.recording:
            return recorded_configurations(start)
        if first.tuning:
            return in_each_configuration(start, (config.values for config in first.tuning.configs))
        return in_each_configuration(start, self._wrappers.suggested_configs)

    def config_span(self, build: Build) -> Span | None:
        spans, number = self._wrappers.config_spans, build.specialization.config
        if recording := build.specialization.recording:
            is_listed = recording.declared_at is not None and recording.declared == len(spans)
            return spans[recording.declared_at or 0] if is_listed else None
        if build.tuning is None:
            return spans[number] if number < len(spans) else None
        declared = build.tuning.configs[number].declared_at
        return spans[declared] if declared is not None and build.tuning.declared == len(spans) else None

    def tuner_skips(self, build: Build) -> bool:
        if not self.is_tuned:
            return False
        if build.failure:
            vendor = TARGETS[build.specialization.target].vendor
            return kind_of(build.failure, vendor) in (Kind.ASSERTION, Kind.ASSEMBLER)
        return build.resources is not None and not build.resources.fits

    def blame(self, build: Build) -> Blame:
        return self._judge.blame(build)

    def smaller(self, specialization: Specialization) -> Specialization | None:
        less: dict[str, ArgumentValue] = {}
        for argument in specialization.arguments:
            is_made_up = not argument.is_known and argument.evidence is not Evidence.AUTOTUNE
            is_large = type(argument.value) is int and argument.value > guesses.SMALL_SIZE
            if is_made_up and is_large and argument.name in self._usage.constexprs:
                less[argument.name] = guesses.SMALL_SIZE
        return specialization.with_guesses(less) if less else None

    def variants(self, built: Sequence[Specialization]) -> list[Variant]:
        if self._is_being_reported:
            return []
        if built[0].recording:
            arguments, options = self.complete(self._unrecorded[0])
            built = [Specialization(tuple(arguments), tuple(options), built[0].target), *built]
        return self._variants.variants(built)

    def latent_failure(self, variant: Variant, build: Build) -> LatentFailure | None:
        assert build.failure
        kind = kind_of(build.failure, TARGETS[build.specialization.target].vendor)
        is_own_fault = (
            kind in (Kind.INTRINSIC, Kind.UNDEFINED_NAME) and not build.specialization.assumed_globals
        )
        if kind in (Kind.ASSERTION, Kind.REFUSED_LAUNCH) or not (variant.is_producible or is_own_fault):
            return None
        varied = [a for a in variant.specialization.arguments if a.evidence is Evidence.VARIANT]
        bearing = self._judge.bearing_on(build.failure)
        causes = [argument for argument in varied if argument.name in bearing] or varied
        lacks_tensor = not is_own_fault and any(argument.value is None for argument in causes)
        if not variant.is_producible:
            severity = Severity.HINT
        else:
            severity = Severity.INFO if lacks_tensor and not variant.is_plain else Severity.WARNING
        combination = spell_pin({argument.name: argument.value for argument in causes})
        return LatentFailure(build.failure, combination, severity, variant.specialization.launches[0])

    def distinct_sizes(self, specialization: Specialization) -> Specialization | None:
        if not self._usage.has_tiles or specialization.recording:
            return None
        sizes = {a.name: a.value for a in self._open_sizes(specialization) if isinstance(a.value, int)}
        fixed = (a for a in specialization.arguments if a.name not in sizes)
        taken = {
            a.value for a in fixed if Use.BLOCK_SIZE in self._usage.of(a.name)
        } | self._usage.literal_sizes
        changed: dict[str, ArgumentValue] = {}
        for name, size in sizes.items():
            spare = (s for s in _SPARE_SIZES if s not in taken and s not in sizes.values())
            if size in taken and size > 1 and (other := next(spare, None)):
                changed[name] = other
            taken.add(changed.get(name, size))
        # What a guess has switched off would go unseen.
        absent = (a.name for a in specialization.arguments if not a.is_known and not a.value)
        switched = {name: self._candidates[name][0] for name in absent}
        return specialization.with_guesses(switched | changed) if changed else None

    def _open_sizes(self, specialization: Specialization) -> list[Argument]:
        """The block sizes that no pin or launch fixes."""
        sizes = (a for a in specialization.arguments if Use.BLOCK_SIZE in self._usage.of(a.name))
        return [a for a in sizes if not a.is_known or a.evidence is Evidence.AUTOTUNE]

    def unequal_sizes_failure(self, failure: Failure, variant: Specialization) -> Failure | None:
        if not is_about_unequal_sizes(failure):
            return None
        sizes = spell_pin({argument.name: argument.value for argument in self._open_sizes(variant)})
        return replace(failure, message=f"with {sizes} it fails: {failure.message}")

    def open_integers(self, specialization: Specialization) -> list[str]:
        return facts.open_integers(specialization, self._usage)

    def launch_facts(self, build: Build) -> list[LaunchFacts]:
        launches = self.launches[build.specialization.number]
        if (config := build.specialization.config) and build.specialization.recording:
            launches = tuple(each.recording.configs[config] for each in launches if each.recording)
        return [facts.launch_facts(build, launch, self._usage) for launch in launches]

    def pin(self, specialization: Specialization) -> str:
        # A pin would override the tuner, and make all its configurations the same.
        given = (a for a in (*specialization.arguments, *specialization.options) if can_be_pinned(a.value))
        own = (a for a in given if not (a.evidence in _FROM_WRAPPERS and (a.is_known or self.is_tuned)))
        return spell_pin({a.name: a.value for a in own if a.name in (*self._parameters, *USUAL_OPTIONS)})

    def script(self, build: Build) -> str | None:
        return as_script(self.slice) + build.compile_call if build.compile_call else None

    def obstacle(self, specialization: Specialization) -> str | None:
        if self._kernel.node.args.vararg and not specialization.recording:
            return f"it takes `*{self._kernel.node.args.vararg.arg}`"
        return super().obstacle(specialization)
