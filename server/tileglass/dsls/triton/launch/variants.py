"""Chooses the other combinations of flags, modes, absent tensors and sizes of 1 to compile a kernel under."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from tileglass.base.immutable import immutable
from tileglass.dsls.triton.launch.branches import Branches, Reach
from tileglass.dsls.triton.launch.host import HostReader
from tileglass.dsls.triton.launch.usage import Usage, Use
from tileglass.launches.arguments import Argument, ArgumentValue, Evidence, Origin, Pointer
from tileglass.launches.launch import Launch, Specialization, Variant
from tileglass.launches.source.evaluator import Evaluator
from tileglass.launches.source.library import Library
from tileglass.launches.source.values import UNKNOWN, HostCall, Known, Tensor
from tileglass.launches.source.witnesses import GIVEN, USUAL_SIZE, Kind, Witness, tested_for_none, witnesses
from tileglass.project.files import Project
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

_MOST_VARIANTS = 5
_WEIGHT_OF_A_SUSPECT = 50
_HEURISTIC_CALL = ast.parse("heuristic(arguments)", mode="eval").body

Values = dict[str, Known]
"""The values of a kernel's flags, optional tensors and sizes of 1, as far as they are certain."""


@immutable
class _Candidate:
    values: Values
    reach: Reach
    witness: Witness | None

    @property
    def is_plain(self) -> bool:
        """Whether a caller gets here without turning anything on."""
        return self.witness is not None and not any(choice.asks_for_more for choice in self.witness.choices)

    @property
    def suspects(self) -> set[Hashable]:
        return {(suspect, self.is_plain) for suspect in self.reach.suspects} if self.witness else set()


@immutable
class VariantChooser:
    """Chooses the variants of one kernel. `heuristics` has the functions of its `triton.heuristics`."""

    kernel: Function
    project: Project
    library: Callable[[], Library]
    host: HostReader
    usage: Usage
    heuristics: Mapping[str, Known]
    candidates: Mapping[str, Sequence[ArgumentValue]]

    def variants(self, built: Sequence[Specialization]) -> list[Variant]:
        """Few variants of the first of some builds that, with those, compile each branch and pair of flags.

        Those that a caller can produce come first. A flag that no caller is seen to set is simply turned
        the other way.
        """
        base = built[0]
        flags = {a.name for a in base.arguments if self._is_flag(a)}
        evaluator = Evaluator(self.project, self.library())
        branches = Branches(self.kernel, flags, evaluator)
        if not self._may_vary(base, flags, branches):
            return []
        found = witnesses(self.project, self.library, self.host.graph, self._effect(flags, evaluator))
        products = self._products(found)
        seen = [
            {n: v for n, v in self._values(each.call, flags, evaluator).items() if n not in products}
            for each in found
        ]
        optional = {*self.kernel.remembered(tested_for_none), *_followed_by_a_flag(seen, flags)}
        # A wrapper may well default to None for a tensor that every real caller gives.
        proven = [
            ({n: GIVEN if v.value is None and n not in optional else v for n, v in values.items()}, witness)
            for values, witness in zip(seen, found, strict=True)
        ]
        usual = _values_of(base, flags)
        guessed = (name for name in flags & set(base.guessed) if isinstance(usual[name].value, bool))
        open_flags = {name for name in guessed if all(name not in values for values, _ in proven)}
        turned = [{name: Known(not usual[name].value) for name in some} for some in _subsets(open_flags)]
        candidates = [
            _Candidate(values, branches.reach(usual | values), witness)
            for values, witness in (*proven, *((values, None) for values in turned))
        ]
        done = [branches.reach(_values_of(each, flags)) for each in built]
        return [self._variant(base, each) for each in _covering(candidates, done)]

    def _products(self, found: Sequence[Witness]) -> set[str]:
        """The arguments that are products of sizes, such as strides. Few launches make those 1."""
        usual = (each.call for each in found if all(choice.kind is not Kind.SIZE for choice in each.choices))
        given = (pair for call in usual for pair in (self.host.arguments_of(call) or {}).items())
        return {name for name, known in given if type(known.value) is int and known.value > USUAL_SIZE}

    def _is_flag(self, argument: Argument) -> bool:
        """Whether an argument chooses between branches: a compile-time bool, or a string that is tested."""
        is_mode = isinstance(argument.value, str) and Use.TESTED in self.usage.of(argument.name)
        return argument.name in self.usage.constexprs and (is_mode or isinstance(argument.value, bool))

    def _may_vary(self, base: Specialization, flags: set[str], branches: Branches) -> bool:
        """Whether other values could compile anything new, which saves reading the host code if not."""
        numbers = (
            a.name for a in base.arguments if type(a.value) is int and a.name not in self.usage.constexprs
        )
        is_tested = any(Use.TESTED in self.usage.of(a.name) for a in base.arguments if a.name not in flags)
        return bool(flags or is_tested or branches.reach(dict.fromkeys(numbers, Known(1))).suspects)

    def _effect(self, flags: set[str], evaluator: Evaluator) -> Callable[[HostCall], Hashable | None]:
        def effect(call: HostCall) -> Hashable | None:
            if self.host.arguments_of(call) is None:
                return None
            return frozenset(
                (name, repr(known.value)) for name, known in self._values(call, flags, evaluator).items()
            )

        return effect

    def _values(self, call: HostCall, flags: set[str], evaluator: Evaluator) -> Values:
        """What a launch surely gives, once the heuristics have had their say."""
        given = self.host.arguments_of(call) or {}
        for name, default in ast_utils.defaults(self.kernel.node).items():
            if name not in given and name not in self.heuristics and call.has_all_keywords:
                given[name] = evaluator.evaluate(self.kernel.module, default)
        for name, heuristic in self.heuristics.items():
            names = {"heuristic": heuristic, "arguments": Known(dict(given))}
            given[name] = evaluator.evaluate_with(self.kernel.module, _HEURISTIC_CALL, names)
        values: Values = {}
        for name, known in given.items():
            if not known.certain or name not in self.candidates:
                continue
            if name in flags and isinstance(known.value, bool | str | None):
                # Whether a flag is None or False makes no other code, but a mode may be compared with None.
                is_as_given = known.value is not None or name in self.usage.choices
                values[name] = Known(known.value if is_as_given else False)
            elif name not in self.usage.constexprs and (known.value is None or repr(known.value) == "1"):
                values[name] = Known(known.value)
            elif isinstance(known.value, Tensor):
                values[name] = GIVEN
        return values

    def _variant(self, base: Specialization, candidate: _Candidate) -> Variant:
        old = {argument.name: argument for argument in base.arguments}
        origin = Origin.SOURCE if candidate.witness else Origin.GUESSED
        changes = []
        for name, known in candidate.values.items():
            if known is not GIVEN:
                changes.append(Argument(name, known.value, origin, Evidence.VARIANT))
            elif old[name].value is None:
                guess = next((each for each in self.candidates[name] if each is not None), Pointer("fp32"))
                changes.append(Argument(name, guess, Origin.GUESSED, Evidence.USE))
        # What only the first build's own launch proved need not hold for this one.
        doubted = (
            replace(argument, origin=Origin.GUESSED)
            for argument in base.arguments
            if argument.value is None or self._is_flag(argument)
        )
        launch = self.host.place_of(candidate.witness.call) if candidate.witness else Launch(Origin.GUESSED)
        specialization = base.with_arguments([*doubted, *changes])
        return Variant(
            replace(specialization, launches=(launch,)), bool(candidate.witness), candidate.is_plain
        )


def _values_of(specialization: Specialization, flags: set[str]) -> Values:
    values: Values = {}
    for argument in specialization.arguments:
        if argument.name in flags or argument.value is None:
            values[argument.name] = Known(argument.value)
        else:
            values[argument.name] = GIVEN if isinstance(argument.value, Pointer) else UNKNOWN
    return values


def _followed_by_a_flag(seen: Sequence[Values], flags: set[str]) -> Iterator[str]:
    """The tensors for which some flag always tells whether they are None, so that the kernel expects both."""
    for name in {name for values in seen for name, known in values.items() if known.value is None}:
        for flag in flags:
            both = (values for values in seen if name in values and flag in values)
            pairs = {(values[name].value is None, values[flag].value) for values in both}
            if pairs in ({(True, False), (False, True)}, {(True, True), (False, False)}):
                yield name


def _subsets(flags: set[str]) -> Iterator[set[str]]:
    """All of some flags, and then each alone."""
    if len(flags) > 1:
        yield flags
    yield from ({name} for name in sorted(flags))


def _covering(candidates: list[_Candidate], done: list[Reach]) -> list[_Candidate]:
    """Takes the candidate that adds the most, until none adds anything. Among equals, the first is taken."""
    features = set[Hashable]().union(*(reach.features for reach in done))
    suspects: set[Hashable] = {
        (each, is_plain) for reach in done for each in reach.suspects for is_plain in (True, False)
    }

    def gain(candidate: _Candidate) -> int:
        new_suspects = len(candidate.suspects - suspects)
        return _WEIGHT_OF_A_SUSPECT * new_suspects + len(candidate.reach.features - features)

    chosen: list[_Candidate] = []
    while len(chosen) < _MOST_VARIANTS and (useful := [each for each in candidates if gain(each)]):
        chosen.append(best := max(useful, key=lambda each: (each.witness is not None, gain(each))))
        features |= best.reach.features
        suspects |= best.suspects
    return chosen
