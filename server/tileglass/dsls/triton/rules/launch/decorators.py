"""A tuner, a configuration, a heuristic or `triton.jit` names no parameter, or one of the wrong kind."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from tileglass.base.findings import Fix, Severity
from tileglass.base.spans import Edit
from tileglass.dsls.triton import api
from tileglass.dsls.triton.calls.behaviour import behaviour_of
from tileglass.dsls.triton.calls.configs import Entry, names_listed
from tileglass.dsls.triton.calls.grids import keys_read
from tileglass.dsls.triton.calls.launch_calls import checked_launches, defined_kernels
from tileglass.dsls.triton.calls.signature import Kernel
from tileglass.dsls.triton.calls.wrappers import Heuristics, Tuner
from tileglass.dsls.triton.language import jit_decorator
from tileglass.dsls.triton.rules.launch.names import may_be_option_of_a_fork, meant_by
from tileglass.project.host_code import HostExpression
from tileglass.rules.launch.host_file import HostFile, LaunchFault
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.call_edits import keyword_name, with_string, without_argument
from tileglass.syntax.module import Module

_LISTS_OF_TUNER = ("key", "reset_to_zero", "restore_value")
_FILLED = {
    f"torch.{name}" for name in ("ones", "ones_like", "rand", "rand_like", "randn", "randn_like", "arange")
}
_LISTS_OF_JIT = ("do_not_specialize", "do_not_specialize_on_alignment")


def _visible(kernel: Kernel) -> Iterator[Tuner | Heuristics]:
    """The wrappers that are applied to the function itself, with nothing unknown in between."""
    return (each for each in kernel.wrappers if each and not kernel.as_seen_by(each).is_opaque)


def unknown_parameter(file: HostFile) -> Iterator[LaunchFault]:
    for kernel in file.remembered(defined_kernels):
        yield from _in_jit(file, kernel)
        for wrapper in _visible(kernel):
            if isinstance(wrapper, Tuner):
                yield from _in_tuner(file, kernel, wrapper)
            else:
                yield from _in_entries(
                    file, kernel, wrapper.entries, "this heuristic", is_value_literal=False
                )
                yield from _read_by_heuristics(file, kernel, wrapper)


def _in_jit(file: HostFile, kernel: Kernel) -> Iterator[LaunchFault]:
    function = kernel.function
    for option in _LISTS_OF_JIT:
        if (jit := jit_decorator(function)) and (given := ast_utils.keyword(jit, option)):
            listed = HostExpression(given, function.module, function.outer, file.project)
            # A list that several kernels share may well have names for the others.
            if listed.followed() is listed:
                yield from _unspecialized(file, kernel, option, names_listed(listed))


def _unspecialized(
    file: HostFile, kernel: Kernel, option: str, names: list[tuple[str, HostExpression]]
) -> Iterator[LaunchFault]:
    """A name that is left over from an earlier signature does no harm, and gets only a note."""
    unlisted = kernel.parameters.keys() - {name for name, _ in names}
    has_no_effect = len(unlisted) == len(kernel.parameters) > 0
    for name, literal in names:
        if name not in kernel.parameters:
            severity = Severity.WARNING if has_no_effect or meant_by(name, unlisted) else Severity.INFO
            yield _unknown(
                file,
                kernel,
                name,
                literal.module,
                literal.node,
                f"so `{option}` silently ignores it",
                severity,
            )


def _in_tuner(file: HostFile, kernel: Kernel, tuner: Tuner) -> Iterator[LaunchFault]:
    for option in _LISTS_OF_TUNER:
        listed = tuner.argument(option)
        if listed and listed.module is file.module:
            yield from _string_for_list(file, option, listed.node)
        for name, literal in names_listed(listed):
            if name in kernel.parameters:
                continue
            if option == "key":
                outcome = "so Triton 3.9 refuses this `key`, and older versions silently leave it out"
                yield _unknown(file, kernel, name, literal.module, literal.node, outcome, Severity.WARNING)
            else:
                yield _unknown(file, kernel, name, literal.module, literal.node, f"so `{option}` fails")
    entries = [entry for config in tuner.configs.known for entry in config.entries]
    yield from _in_entries(file, kernel, entries, "this configuration", is_value_literal=True)


def _string_for_list(file: HostFile, option: str, given: ast.expr) -> Iterator[LaunchFault]:
    if isinstance(given, ast.Constant) and isinstance(given.value, str) and len(given.value) > 1:
        text = file.module.text
        fix = Fix("Make it a list", (Edit(text.span(given), f"[{text.of(given)}]"),), safe=False)
        message = f"`{option}` takes a list of names, and reads this string letter by letter"
        yield LaunchFault(given, message, fix=fix, severity=Severity.WARNING if option == "key" else None)


def _in_entries(
    file: HostFile, kernel: Kernel, entries: Collection[Entry], owner: str, is_value_literal: bool
) -> Iterator[LaunchFault]:
    reported: set[str] = set()
    for entry in entries:
        name = entry.name
        if name in kernel.parameters or name in api.launch_options() or name in reported:
            continue
        is_like_option = may_be_option_of_a_fork(name, entry.value) or not (
            name.isupper() or is_value_literal
        )
        if meant_by(name, kernel.parameters) or not is_like_option:
            reported.add(name)
            yield _unknown(
                file, kernel, name, entry.value.module, entry.key, f"so a launch with {owner} fails"
            )


def _read_by_heuristics(file: HostFile, kernel: Kernel, heuristics: Heuristics) -> Iterator[LaunchFault]:
    if kernel.is_opaque:
        return
    inner = kernel.as_seen_by(heuristics)
    later = inner.configs if len(inner.tuners) == len(kernel.tuners) else []
    for entry in heuristics.entries:
        for key, literal in keys_read(entry.value):
            if key not in kernel.parameters and key not in api.launch_options():
                yield _unknown(file, kernel, key, literal.module, literal.node, "so this heuristic fails")
            elif literal.module is file.module and later and all(key in config.names for config in later):
                message = f"this heuristic fails, since it runs before the autotuner supplies `{key}`"
                yield LaunchFault(literal.node, f"{message}. Put `heuristics` below `autotune`")


def _unknown(
    file: HostFile,
    kernel: Kernel,
    name: str,
    module: Module,
    key: ast.expr | ast.keyword,
    outcome: str,
    severity: Severity | None = None,
) -> LaunchFault:
    message = f"`{name}` is not a parameter of `{kernel.name}`, {outcome}"
    if meant := meant_by(name, kernel.parameters):
        message += f"; did you mean `{meant}`?"
    if module is not file.module:
        return LaunchFault(
            kernel.function.node, message, (file.related(module, key, "it is named here"),), None, severity
        )
    fix = None
    if meant:
        text = module.text
        edit = (
            Edit(keyword_name(text, key), meant)
            if isinstance(key, ast.keyword)
            else with_string(text, key, meant)
        )
        fix = Fix(f"Write `{meant}`", (edit,), safe=False)
    return LaunchFault(key, message, (), fix, severity)


def wrong_tuner_argument(file: HostFile) -> Iterator[LaunchFault]:
    yield from _wiped_arguments(file)
    for kernel in file.remembered(defined_kernels):
        for tuner in (each for each in _visible(kernel) if isinstance(each, Tuner)):
            for option in _LISTS_OF_TUNER:
                listed = tuner.argument(option)
                for name, literal in names_listed(listed):
                    if name not in kernel.parameters or literal.module is not file.module:
                        continue
                    if message := _misfit(file, kernel, tuner, option, name):
                        assert listed
                        yield LaunchFault(
                            literal.node, message, fix=_remove(name, listed.followed(), literal)
                        )


def _wiped_arguments(file: HostFile) -> Iterator[LaunchFault]:
    """Finds the tensors that a launch has just filled with something else than zeros, and that are reset."""
    for launch in file.remembered(checked_launches):
        timing = (tuner for tuner in launch.kernel.tuners if tuner.configs.has_several and launch.lines_up)
        for name, literal in (
            each for tuner in timing for each in names_listed(tuner.argument("reset_to_zero"))
        ):
            given = launch.arguments.get(name)
            accesses = behaviour_of(launch.kernel.function, file.project).through(name)
            if not (given and any(access.builds_on_input for access in accesses)):
                continue
            if launch.expression.part(given).followed().callee in _FILLED:
                message = f"`reset_to_zero` silently wipes what `{name}` starts with. Use `restore_value`"
                yield LaunchFault(
                    given, message, (file.related(literal.module, literal.node, "it is reset here"),)
                )


def _misfit(file: HostFile, kernel: Kernel, tuner: Tuner, option: str, name: str) -> str | None:
    """What goes wrong if one of a tuner's lists has a parameter, if anything does."""
    if not tuner.configs.has_several:
        return None
    if option != "key" and kernel.is_constexpr(name):
        return f"`{option}` takes tensors, and fails on the constexpr `{name}`"
    accesses = behaviour_of(kernel.function, file.project).through(name)
    is_pointer = any(each.has_no_other_base and each.bases == {name} for each in accesses)
    if option == "key" and is_pointer:
        return f"`{name}` is a tensor, which `key` compares by identity, so every new tensor is tuned again"
    if option == "reset_to_zero" and is_pointer and all(each.operation == "load" for each in accesses):
        return f"`{kernel.name}` only reads `{name}`, so `reset_to_zero` silently wipes an input"
    return None


def _remove(name: str, listed: HostExpression, literal: HostExpression) -> Fix | None:
    if not isinstance(listed.node, ast.List):
        return None
    edit = without_argument(listed.module.text, listed.node, literal.node)
    return Fix(f"Remove `{name}`", (edit,), safe=False)
