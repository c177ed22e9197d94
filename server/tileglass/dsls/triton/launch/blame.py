"""Tells the kernel's faults from those of our slice and our guesses."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.base.wording import resembled
from tileglass.dsls.plan import Blame
from tileglass.dsls.triton import api
from tileglass.dsls.triton.launch.failures import (
    Kind,
    is_about_form_of_call,
    is_about_layout,
    kind_of,
    names_in_refusal,
    suggested_dtype,
    undefined_name,
    unrecognised_option,
    without_integer_widths,
)
from tileglass.launches.arguments import ArgumentValue, Array, Pointer, Scalar
from tileglass.launches.launch import Specialization
from tileglass.launches.pins import spell_pin
from tileglass.launches.results import Build, Failure, Phase
from tileglass.launches.targets import TARGETS
from tileglass.project.slicing.anchors import Anchor, Anchors
from tileglass.project.slicing.slices import Slice
from tileglass.syntax import ast_utils

_MOST_RETRIES = 32
_MOST_LATE_RETRIES = 10
"""Past the front end, each retry costs a whole build."""
_OPTION_CANDIDATES: dict[str, Sequence[ArgumentValue]] = {"num_warps": (4, 8, 1), "num_stages": (3, 1)}
_MAY_DEPEND_ON_THE_GPU = (Kind.REFUSED_LAUNCH, Kind.ARCHITECTURE, Kind.ASSERTION)
_NOT_PROVABLE_BY_RETRIES = (Kind.ASSERTION, Kind.REFUSED_LAUNCH)

Changes = dict[str, ArgumentValue]


@immutable
class Judge:
    """Decides whose fault the failed builds of one kernel are."""

    slice: Slice
    candidates: Mapping[str, Sequence[ArgumentValue]]
    """The plausible values of each parameter."""
    constexprs: set[str]
    is_surely_entry: bool
    """False if it may be a helper, whose callers pass blocks and constants that no guess stands for."""
    conditional_calls: Collection[tuple[Path | None, Span | None]] = ()
    """The places of the launches with one vendor's options that callers may keep from the other's GPUs."""
    fork_module: str | None = None
    """A module that the kernel's file needs, and that only a fork of Triton has."""

    def blame(self, build: Build) -> Blame:
        assert build.failure
        failure, specialization = build.failure, build.specialization
        kind = kind_of(failure, TARGETS[specialization.target].vendor)
        frames = self._frames(failure)
        by_guess = self._blame_guesses(specialization, failure, kind, frames)
        if missing := self._missing_globals(build, failure, kind, frames):
            name, why = missing[0]
            return Blame.of_missing(name, why, () if kind is Kind.UNDEFINED_NAME else by_guess.retries)
        if kind is Kind.OTHER_VENDOR and not specialization.recording:
            return Blame("it seems to be written for another GPU; choose that as the target")
        if specialization.depends_on_machine and (kind in _MAY_DEPEND_ON_THE_GPU or failure.is_late):
            why = f"its launch is conditional, and may not happen on {specialization.target}"
            return Blame(why, by_guess.retries if not failure.is_late else ())
        if self.slice.is_cause_of(failure.message):
            return Blame("something that it imports could not be worked out")
        option = unrecognised_option(failure)
        vendors = [each for each in api.VENDORS if option in api.launch_options(each)]
        if vendors and TARGETS[specialization.target].vendor not in vendors:
            why = f"`{option}` is for {vendors[0]}'s GPUs"
            if self._is_conditional(specialization):
                return Blame(f"{why}, and its launch may not happen on {specialization.target}")
            return Blame(f"{why}; name yours in the `targets` setting", is_about_target=True)
        if self.fork_module and kind is not Kind.UNDEFINED_NAME:
            if by_guess.doubt:
                return replace(by_guess, proof=None)
            why = (
                f"it needs a Triton that works with `{self.fork_module}`; name yours in the `python` setting"
            )
            return Blame(why, is_about_version=True)
        if kind is Kind.VERSION or (option and self._may_be_option_elsewhere(option)):
            why = "this Triton is tileglass's own, and yours may differ; name yours in the `python` setting"
            return Blame(why, is_about_version=True)
        if kind is Kind.INTRINSIC:
            return Blame()
        undefined = undefined_name(failure)
        if undefined and frames and undefined not in frames[-1].function.scope.bindings:
            return Blame()
        return by_guess

    def _is_conditional(self, specialization: Specialization) -> bool:
        places = [(launch.path, launch.span) for launch in specialization.launches]
        is_read = bool(places) and not specialization.recording
        return is_read and all(place in self.conditional_calls for place in places)

    def _may_be_option_elsewhere(self, name: str) -> bool:
        """Whether a keyword may be an option of another version or a fork of Triton, and is no mere slip."""
        is_slip = name.isupper() or resembled(name, [*self.candidates, *api.launch_options()], 0.8)
        return name in api.launch_options() or not is_slip

    def bearing_on(self, failure: Failure) -> set[str]:
        """The names in the kernel that can bear on a failure."""
        frames = self._frames(failure)
        return _inflow(frames[0]) if frames and frames[0].function is self.slice.kernel else set()

    def _frames(self, failure: Failure) -> list[Anchor]:
        anchors = Anchors(self.slice, self.slice.kernel.module)
        calls = failure.frames[len(failure.notes) :]
        return [anchor for location in calls if (anchor := anchors.find(location))]

    def _missing_globals(
        self, build: Build, failure: Failure, kind: Kind, frames: list[Anchor]
    ) -> list[tuple[str, str]]:
        """The globals that bear on a failure, and that are missing from the slice or only assumed."""
        unresolved = {**build.unresolved, **({} if build.specialization.recording else self.slice.unresolved)}
        if name := undefined_name(failure):
            bearing = {name}
        elif kind is Kind.REFUSED_LAUNCH:
            bearing = set()
        elif not frames:
            bearing = set(build.specialization.assumed_globals)
        elif kind is Kind.INTRINSIC:
            bearing = ast_utils.identifiers_in(frames[-1].node)
        else:
            bearing = {name for frame in frames for name in _inflow(frame) - _locals(frame)}
        return [(n, unresolved[n]) for n in sorted(bearing & unresolved.keys() - {self.slice.kernel.name})]

    def _blame_guesses(
        self, specialization: Specialization, failure: Failure, kind: Kind, frames: list[Anchor]
    ) -> Blame:
        given = (*specialization.arguments, *specialization.options)
        values = {argument.name: argument.value for argument in given}
        suspects = self._suspects(specialization, failure, kind, frames)
        if not suspects:
            return Blame()
        candidates = {**_OPTION_CANDIDATES, **self.candidates}
        others = {n: [v for v in candidates.get(n, ()) if repr(v) != repr(values[n])] for n in suspects}
        alike = _all_floats_alike(specialization) if kind is Kind.TYPE else ()
        suggested = list(_suggested(failure, suspects, values))
        every = (*suggested[:4], *alike, *suggested[4:], *_changes(others, values))
        changes = list({repr(change): change for change in every}.values())
        changes = changes[: _MOST_LATE_RETRIES if failure.is_late else _MOST_RETRIES]
        is_provable = self._is_provable(kind, frames, suspects, values)
        if failure.is_late:
            varied = {name for change in changes for name in change}
            shaping = (n for n in suspects if n in self.constexprs or n not in self.candidates)
            is_provable = is_provable and varied.issuperset(shaping)
            changes = changes if is_provable else changes[:2]
        pointers = {name for name in suspects if isinstance(values[name], Pointer)}
        return Blame.of_guesses(
            suspects,
            spell_pin({name: values[name] for name in suspects[:4]}),
            [specialization.with_guesses(change) for change in changes],
            partial(_rules_out_guesses, kind, failure, pointers, changes) if is_provable else None,
        )

    def _suspects(
        self, specialization: Specialization, failure: Failure, kind: Kind, frames: list[Anchor]
    ) -> list[str]:
        """The assumed arguments and options that can bear on a failure."""
        options = [option.name for option in specialization.options if not option.is_known]
        guessed = [argument.name for argument in specialization.arguments if not argument.is_known]
        if kind is Kind.REFUSED_LAUNCH:
            named = [name for name in (*options, *guessed) if name in names_in_refusal(failure)]
            return named or (guessed if is_about_form_of_call(failure) else [])
        if frames and frames[0].function is self.slice.kernel:
            # Past the front end, columns say little.
            inflow = _inflow(replace(frames[0], node=frames[0].statement) if failure.is_late else frames[0])
            if frames[0].node is not self.slice.kernel.node:
                guessed = [name for name in guessed if name in inflow]
        return guessed + options if failure.is_late or is_about_layout(failure) else guessed

    def _is_provable(
        self, kind: Kind, frames: list[Anchor], suspects: list[str], values: Mapping[str, ArgumentValue]
    ) -> bool:
        """Whether the retries stand for all that the suspects could be, as far as this failure can tell."""
        only_pointers = all(isinstance(values[name], Pointer) for name in suspects)
        if kind in _NOT_PROVABLE_BY_RETRIES or not (only_pointers or self.is_surely_entry):
            return False
        if kind is Kind.NONE:
            passed = {name for name, value in values.items() if value is None}
            if not (frames and passed & _inflow(frames[0])) or not passed.isdisjoint(suspects):
                return False
            # The host code may tie the None to a mode that no retry hits on.
            modes = {n for n in suspects if n in self.constexprs and not isinstance(values[n], bool)}
            return modes.isdisjoint(_tested_on_the_way(frames[0]))
        if any(isinstance(values[name], Array | tuple) for name in suspects):
            return False
        if kind is Kind.SHAPE:
            # Sizes may have to fit each other in a way that no retry hits on.
            has_sizes = any(name in self.constexprs or name not in self.candidates for name in suspects)
            if has_sizes:
                return False
        if kind in (Kind.SHAPE, Kind.TYPE) and frames:
            # What is used as it is may be another kind of thing altogether, such as a tuple or a function.
            last = frames[-1]
            unsure = suspects if last.function is self.slice.kernel else last.function.scope.arguments
            return self.is_surely_entry and _used_as_they_are(last).isdisjoint(unsure)
        return True


def _rules_out_guesses(
    kind: Kind, first: Failure, pointers: set[str], changes: list[Changes], retries: Sequence[Failure]
) -> bool:
    """Whether the retries that got as far as a failure all end in it.

    For a failure about types, each of the `pointers` must have had another type in one of those.
    """
    telling = [
        (c, retry) for c, retry in zip(changes, retries, strict=True) if _gets_as_far(kind, first, retry)
    ]
    if kind is Kind.TYPE and pointers - {name for change, _ in telling for name in change}:
        return False
    said = {without_integer_widths(retry) for _, retry in telling}
    return said == {without_integer_widths(first)}


def _gets_as_far(kind: Kind, first: Failure, retry: Failure) -> bool:
    """Whether a retry gets as far as the first failure, and does not fail earlier for a reason of its own."""
    if retry.phase is not first.phase or retry.frames != first.frames:
        return False
    return (
        kind is Kind.TYPE or retry.phase is not Phase.FRONT_END or kind_of(retry, "NVIDIA") is not Kind.TYPE
    )


def _suggested(
    failure: Failure, suspects: list[str], values: Mapping[str, ArgumentValue]
) -> Iterator[Changes]:
    """Gives the type that the message names to all the float tensors, then to each tensor."""
    if (dtype := suggested_dtype(failure)) is None:
        return
    tensors = {name: value for name in suspects if isinstance(value := values[name], Pointer | Array)}
    changes: Changes = {n: replace(v, dtype=dtype) for n, v in tensors.items() if v.dtype != dtype}
    floats = {name: value for name, value in changes.items() if "f" in tensors[name].dtype}
    if len(floats) > 1 and "f" in dtype:
        yield floats
    yield from ({name: changes[name]} for name in list(changes)[:12])


def _all_floats_alike(specialization: Specialization) -> Iterator[Changes]:
    """Gives one type to every guessed float tensor, since a suspect may have to match one that is none."""
    guessed = {a.name: a.value for a in specialization.arguments if not a.is_known}
    floats = {
        name: value for name, value in guessed.items() if isinstance(value, Pointer) and "f" in value.dtype
    }
    for dtype in ("fp32", "fp16"):
        changes: Changes = {name: Pointer(dtype) for name, value in floats.items() if value.dtype != dtype}
        if changes:
            yield changes


def _changes(
    others: dict[str, list[ArgumentValue]], values: Mapping[str, ArgumentValue]
) -> Iterator[Changes]:
    """Changes all pointers at once, all integers at once, then each suspect to its next best value."""
    pointers = [name for name in others if isinstance(values[name], Pointer)]
    floats = [name for name in pointers if "f" in repr(values[name])]
    for dtype in ("fp32", "fp16", "bf16", "i32"):
        changes: Changes = {name: Pointer(dtype) for name in floats if values[name] != Pointer(dtype)}
        if changes:
            yield changes
    if integers := [name for name in others if type(values[name]) is int and Scalar("i64") in others[name]]:
        yield dict.fromkeys(integers, Scalar("i64"))
    by_kind = sorted(others, key=lambda name: (not isinstance(values[name], bool), name in pointers))
    for rank in range(max(map(len, others.values()))):
        yield from ({name: others[name][rank]} for name in by_kind if rank < len(others[name]))


def _locals(anchor: Anchor) -> set[str]:
    return anchor.function.scope.arguments | anchor.function.scope.bindings.keys()


def _used_as_they_are(anchor: Anchor) -> set[str]:
    """The names that reach a node without passing through a call, which would make a tensor of them."""
    if anchor.node is anchor.function.node:
        return set()
    assigned = anchor.function.scope.changes
    found: set[str] = set()
    pending: list[ast.AST] = list(ast_utils.children(anchor.node)) or [anchor.node]
    if isinstance(anchor.node, ast.Name):
        pending = [anchor.node]
    while pending:
        match node := pending.pop():
            case ast.Name(name) if name not in found:
                found.add(name)
                pending += [value for s in assigned.get(name, []) if (value := getattr(s, "value", None))]
            case ast.Call(function):
                pending.append(function)
            case _:
                pending += ast_utils.children(node)
    return found


def _tested_on_the_way(anchor: Anchor) -> set[str]:
    """The names that may keep a node from being compiled, through an `if` around it or an earlier exit."""
    found: set[str] = set()
    for statement in ast_utils.statements(anchor.function.node.body):
        if isinstance(statement, ast.If) and statement.lineno <= anchor.statement.lineno:
            inside = list(ast_utils.statements([statement]))
            if anchor.statement in inside or any(isinstance(each, ast.Return) for each in inside):
                found |= _deciding(replace(anchor, node=statement.test, statement=statement))
    return found


def _deciding(test: Anchor) -> set[str]:
    """The names that can decide a condition at compile time. A plain local is a tensor, unless it is None."""
    names, bindings = ast_utils.identifiers_in(test.node), test.function.scope.bindings
    has_constant_local = any(
        isinstance(binding.statement, ast.AnnAssign) for name in names for binding in bindings.get(name, [])
    )
    asks_for_none = any(isinstance(node, ast.Is | ast.IsNot) for node in ast_utils.walk(test.node))
    return _inflow(test) if has_constant_local or asks_for_none else names


def _inflow(anchor: Anchor) -> set[str]:
    """The names that can bear on a node: through assignments, and through the conditions over them."""
    needs: dict[str, set[str]] = {}
    found = ast_utils.identifiers_in(anchor.node)

    def visit(body: list[ast.stmt], conditions: set[str]) -> None:
        for statement in body:
            is_earlier_exit = isinstance(statement, ast.Return) and statement.lineno < anchor.node.lineno
            if statement is anchor.statement or is_earlier_exit:
                found.update(conditions)
            inner = ast_utils.blocks(statement)
            header = getattr(statement, "test", None) or getattr(statement, "iter", None)
            reads = ast_utils.identifiers_in(header or statement) if header or not inner else set()
            for name in ast_utils.changed_by(statement):
                needs.setdefault(name, set()).update(reads, conditions)
            for block in inner:
                visit(block, conditions | reads if isinstance(statement, ast.If) else conditions)

    visit(anchor.function.node.body, set())
    pending = list(found)
    while pending:
        new = needs.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
