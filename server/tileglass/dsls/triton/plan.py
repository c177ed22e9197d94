"""Works out a kernel's arguments.

In order of precedence they come from a pin, a heuristic, a tuner configuration, a launch, a
default, and last a guess from how the kernel uses them.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator

from tileglass.core import (
    Argument,
    ArgumentValue,
    Build,
    DType,
    Finding,
    Origin,
    Pointer,
    Scalar,
    Severity,
    Specialization,
    UserError,
)
from tileglass.dsls.dsl import Blame
from tileglass.dsls.triton import guesses
from tileglass.dsls.triton.blame import blame
from tileglass.dsls.triton.host import OPTIONS, TritonLibrary, argument_value, read_host
from tileglass.dsls.triton.language import DTYPES, is_constexpr, jit_decorator
from tileglass.dsls.triton.pins import parse_pin, spell_pin
from tileglass.dsls.triton.usage import Use, read_usage
from tileglass.source import syntax
from tileglass.source.comments import pin_comments
from tileglass.source.evaluator import Evaluator
from tileglass.source.mentions import Mentions
from tileglass.source.module import Function
from tileglass.source.project import Project
from tileglass.source.slices import slice_kernel
from tileglass.source.values import UNKNOWN, Known, Symbol, Tensor

Pins = dict[str, ArgumentValue]


class TritonPlan:
    def __init__(self, kernel: Function, project: Project, mentions: Mentions) -> None:
        self._kernel = kernel
        self._parameters = {parameter.arg: parameter for parameter in syntax.parameters(kernel.node)}
        self.slice = slice_kernel(kernel, project, "triton", _compiled_decorators)
        helpers = {
            f.name: f for chunk in self.slice.chunks.values() for f in chunk.functions if jit_decorator(f)
        }
        self._usage = read_usage(kernel, helpers)
        self._evaluator = Evaluator(project, TritonLibrary(guesses.block_size(self._usage)))
        self._host = read_host(kernel, self._evaluator, mentions)
        self.is_tuned = self._host.is_tuned
        self.findings: list[Finding] = []
        self._pins = list(self._read_pins()) or [{}]
        self._candidates = {name: self._guesses(parameter) for name, parameter in self._parameters.items()}
        self.obstacle = self._obstacle()
        self.sources = list({*self.slice.sources, *self._evaluator.sources})

    def specializations(self, target: str, all_configs: bool) -> list[Specialization]:
        configs = self._host.configs[: None if all_configs else 1] or [{}]
        return [self._specialize(pins, config, target) for pins in self._pins for config in configs]

    def blame(self, build: Build) -> Blame:
        is_surely_entry = self._host.launch is not None or self.is_tuned or self._usage.has_program_id
        return blame(build, self._kernel, self.slice, self._candidates, is_surely_entry)

    def pin(self, specialization: Specialization) -> str:
        # A pin would override the tuner, and make all its configurations the same.
        given = (*specialization.arguments, *specialization.options)
        is_tuners = ("autotune", "heuristic")
        return spell_pin(
            {a.name: a.value for a in given if a.origin is not Origin.SOURCE or a.evidence not in is_tuners}
        )

    def _read_pins(self) -> Iterator[Pins]:
        for comment in pin_comments(self._kernel):
            try:
                yield parse_pin(comment.text, [*self._parameters, *OPTIONS])
            except UserError as error:
                line = self._kernel.node.lineno
                span = self._kernel.module.text.line_span(line + comment.offset).shifted(-line)
                self.findings.append(Finding("invalid-pin", Severity.WARNING, span, str(error)))

    def _obstacle(self) -> str | None:
        if self.findings:
            return f"its pin cannot be read: {self.findings[0].message}"
        if self._kernel.node.args.vararg:
            return f"it takes `*{self._kernel.node.args.vararg.arg}`"
        for argument in self.specializations("", all_configs=False)[0].arguments:
            if argument.evidence == "use" and (why := guesses.obstacle(argument.name, self._usage)):
                is_pinnable = Use.SEQUENCE in self._usage.of(argument.name)
                return why + (f"; pin it with `# tileglass: {argument.name}=(...)`" if is_pinnable else "")
        return None

    def _guesses(self, parameter: ast.arg) -> list[ArgumentValue]:
        choices = []
        for other in self._usage.choices.get(parameter.arg, []):
            if syntax.names_in(other).isdisjoint(self._parameters):
                with contextlib.suppress(LookupError):
                    choices.append(argument_value(self._evaluator.evaluate(self._kernel.module, other))[0])
        given = (self._host.launch or {}).get(parameter.arg, UNKNOWN)
        return guesses.candidates(parameter, self._usage, choices, isinstance(given.value, Tensor))

    def _specialize(self, pins: Pins, config: dict[str, Known], target: str) -> Specialization:
        host = self._host
        evidence = {
            name: (known.doubted(host.launch_is_complete), "default") for name, known in host.defaults.items()
        }
        evidence |= {name: (known, "launch") for name, known in (host.launch or {}).items()}
        evidence |= {name: (known, "autotune") for name, known in config.items()}
        if host.is_tuned and not config:
            evidence.setdefault("num_warps", (UNKNOWN, "autotune"))
        arguments = {
            name: self._argument(name, pins, *evidence.get(name, (UNKNOWN, ""))) for name in self._parameters
        }
        for name, heuristic in host.heuristics.items():
            seen = {argument.name: _as_known(argument, evidence) for argument in arguments.values()}
            evidence[name] = self._evaluator.call(heuristic, [Known(seen)]), "heuristic"
            if name in arguments:
                arguments[name] = self._argument(name, pins, *evidence[name])
        options = [_option(name, pins, *evidence.get(name, (Known(None), ""))) for name in OPTIONS]
        kept = tuple(
            option for option in options if option.value is not None and option.name not in arguments
        )
        return Specialization(tuple(arguments.values()), kept, target)

    def _argument(self, name: str, pins: Pins, known: Known, evidence: str) -> Argument:
        wants_constant = is_constexpr(self._parameters[name].annotation)
        if name in pins:
            pinned = pins[name]
            if wants_constant and isinstance(pinned, Scalar):
                pinned = DType(next(long for long, short in DTYPES.items() if short == pinned.dtype))
            return Argument(name, pinned, Origin.PINNED, "pin")
        guess = self._candidates[name][0]
        with contextlib.suppress(LookupError):
            value, certain = argument_value(known)
            if certain:
                return Argument(name, value, Origin.SOURCE, evidence)
            if self._is_plausible(name, value, guess):
                return Argument(name, value, Origin.GUESSED, evidence)
        return Argument(name, guess, Origin.GUESSED, "use")

    def _is_plausible(self, name: str, value: ArgumentValue, guess: ArgumentValue) -> bool:
        """Whether a value that the host code only suggests is better than the kernel's own guess."""
        if isinstance(guess, Pointer):
            return isinstance(value, Pointer) or value is None
        if isinstance(value, int) and not isinstance(value, bool):
            is_size = Use.BLOCK_SIZE in self._usage.of(name)
            if is_size and (value < 1 or value & (value - 1)):
                return False
            return value <= 4 or not guesses.has_own_role(name, self._usage)
        return True


def _option(name: str, pins: Pins, known: Known, evidence: str) -> Argument:
    if name in pins:
        return Argument(name, pins[name], Origin.PINNED, "pin")
    if known.certain and isinstance(known.value, int | None):
        return Argument(name, known.value, Origin.SOURCE, evidence)
    usual = {"num_warps": (4, 1, 2, 8, 16, 32), "num_stages": (3, 1, 2, 4, 5)}.get(name, (None,))
    return Argument(name, known.value if known.value in usual else usual[0], Origin.GUESSED, evidence)


def _as_known(argument: Argument, evidence: dict[str, tuple[Known, str]]) -> Known:
    """An argument as a heuristic would see it."""
    certain = argument.origin is not Origin.GUESSED
    if isinstance(argument.value, Pointer):
        given = evidence.get(argument.name, (UNKNOWN, ""))[0]
        if isinstance(given.value, Tensor) and argument.origin is not Origin.PINNED:
            return given
        dtype = next(long for long, short in DTYPES.items() if short == argument.value.dtype)
        return Known(Tensor(Known(Symbol(f"torch.{dtype}"), certain)), certain)
    is_plain = isinstance(argument.value, int | float | str | None)
    return Known(argument.value, certain) if is_plain else UNKNOWN


def _compiled_decorators(function: Function) -> list[ast.expr]:
    """A jit function keeps only `jit`, with the options that shape its code."""
    if (jit := jit_decorator(function)) is None:
        return function.node.decorator_list
    if not isinstance(jit, ast.Call):
        return [jit]
    return [ast.Call(jit.func, [], [k for k in jit.keywords if k.arg not in ("repr", "launch_metadata")])]
