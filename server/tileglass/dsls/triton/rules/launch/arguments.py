"""A launch has too few arguments or too many, an unknown keyword, or two values for one parameter."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.base.findings import Fix, Related
from tileglass.base.spans import Edit
from tileglass.base.wording import quoted
from tileglass.dsls.triton import api
from tileglass.dsls.triton.calls.host_values import suits
from tileglass.dsls.triton.calls.launch_calls import LaunchCall, checked_launches
from tileglass.dsls.triton.calls.signature import Kernel
from tileglass.dsls.triton.rules.launch.names import may_be_option_of_a_fork, meant_by
from tileglass.rules.launch.host_file import HostFile, LaunchFault
from tileglass.syntax import ast_utils
from tileglass.syntax.argument_names import plain_name
from tileglass.syntax.editing.call_edits import keyword_name, with_argument
from tileglass.syntax.module import Module


def missing_argument(file: HostFile) -> Iterator[LaunchFault]:
    for launch in file.remembered(checked_launches):
        kernel = launch.kernel
        # A misspelt keyword is one fault, and not two.
        misspelt = {meant for _, meant in _unknown_keywords(launch)}
        missing = [name for name in launch.missing if name not in misspelt]
        if not missing or _may_change_configs(kernel):
            yield from _missing_in_a_config(file, launch)
            continue
        position, given = None, launch.call.args
        if missing == kernel.positional[len(given) :][:1]:
            position = _best_gap(given, kernel.positional)
            missing = [kernel.positional[position]]
        message = f"this launch of `{kernel.name}` passes no {quoted(missing)}"
        if position is not None and position < len(given):
            message += " (judging by the names), so each later argument lands one parameter too early"
        related = (_parameter(file, kernel, missing[0]),)
        yield LaunchFault(launch.call.func, message, related, _pass_locals(launch, missing, position))


def _missing_in_a_config(file: HostFile, launch: LaunchCall) -> Iterator[LaunchFault]:
    kernel = launch.kernel
    if not (launch.is_spelt_out and kernel.supplies_no_more and len(kernel.tuners) == 1):
        return
    otherwise = {
        *launch.arguments,
        *ast_utils.defaults(kernel.function.node),
        *(h.name for h in kernel.heuristics),
    }
    needed = [name for name in kernel.parameters if name in kernel.supplied and name not in otherwise]
    for config in kernel.configs:
        lacking = [name for name in needed if name not in config.names]
        is_misspelt = not config.names <= kernel.parameters.keys() | api.launch_options()
        if lacking and not is_misspelt and not _may_change_configs(kernel):
            message = f"one configuration of `{kernel.name}` lacks {quoted(lacking)}, and so does this launch"
            related = (file.related(config.call.module, config.call.node, "this configuration"),)
            yield LaunchFault(launch.call.func, message, related)
            return


def _may_change_configs(kernel: Kernel) -> bool:
    """Whether a file with the kernel or its configurations reaches into a tuner or a configuration."""
    modules = {kernel.function.module, *(config.call.module for config in kernel.configs)}
    return bool(kernel.tuners) and any(module.remembered(_reaches_into_configs) for module in modules)


def _reaches_into_configs(module: Module) -> bool:
    return any(
        isinstance(n, ast.Attribute) and n.attr in ("kwargs", "configs")
        for n in module.nodes_near("kwargs", "configs")
    )


def _best_gap(given: list[ast.expr], parameters: list[str]) -> int:
    """The last place where one more argument would leave the most on parameters of their name."""

    def matches(gap: int) -> int:
        return sum(map(suits, given, [*parameters[:gap], *parameters[gap + 1 :]]))

    return max(range(len(given), -1, -1), key=matches)


def _pass_locals(launch: LaunchCall, missing: list[str], position: int | None) -> Fix | None:
    """Passes the variables that are called like the parameters. It is unsafe, as only names say so."""
    scope, text = launch.expression.scope, launch.expression.module.text
    bound = (name for name, each in scope.bindings.items() if each[0].statement.lineno < launch.call.lineno)
    variables = {plain_name(name): name for name in (*bound, *sorted(scope.arguments))}
    values = [variables.get(plain_name(name)) for name in missing]
    if not (launch.is_editable and all(values)):
        return None
    spelt = [f"{name}={value}" for name, value in zip(missing, values, strict=True)]
    edit = with_argument(
        text, launch.call, position, ", ".join(spelt) if position is None else str(values[0])
    )
    return Fix(f"Pass {quoted(list(map(str, values)))}", (edit,), safe=False)


def extra_argument(file: HostFile) -> Iterator[LaunchFault]:
    for launch in file.remembered(checked_launches):
        given, kernel = ast_utils.positional(launch.call), launch.kernel
        if len(given) <= launch.room or _is_passed_twice(launch):
            continue
        message = f"`{kernel.name}` takes {launch.room} arguments by position, and this passes {len(given)}"
        related = file.related(kernel.function.module, kernel.function.node, "the kernel")
        fix, spare = None, given[launch.room]
        if launch.room < len(kernel.positional):
            name = kernel.positional[launch.room]
            message += f", so `{name}` is given both by position and by name"
            related = _parameter(file, kernel, name)
        if len(given) == launch.room + 1:
            spare = _least_needed(given, kernel.positional)
            fix = launch.removal(spare, "Remove this argument")
        yield LaunchFault(spare, message, (related,), fix)


def _least_needed(given: list[ast.expr], parameters: list[str]) -> ast.expr:
    """The argument without which the most others are on parameters of their name. The last wins a tie."""
    return max(
        reversed(given), key=lambda spare: sum(map(suits, (a for a in given if a is not spare), parameters))
    )


def _is_passed_twice(launch: LaunchCall) -> bool:
    """Whether the first argument too many is meant for its parameter, and has not just slipped there."""
    name = launch.kernel.positional[launch.room :][:1]
    if not name or name[0] not in launch.by_position:
        return False
    given = ast_utils.positional(launch.call)
    is_in_place = _least_needed(given[: launch.room + 1], launch.kernel.positional) is given[launch.room]
    return suits(given[launch.room], name[0]) or (is_in_place and name[0] in launch.kernel.supplied)


def unknown_keyword(file: HostFile) -> Iterator[LaunchFault]:
    text = file.module.text
    for launch in file.remembered(checked_launches):
        kernel = launch.kernel
        for keyword, meant in _unknown_keywords(launch):
            message = f"`{keyword.arg}` is neither a parameter of `{kernel.name}` nor a launch option"
            if meant:
                message += f"; did you mean `{meant}`?"
                edit = Edit(keyword_name(text, keyword), meant)
                fix = Fix(f"Write `{meant}`", (edit,), safe=False) if launch.is_editable else None
            else:
                fix = launch.removal(keyword, f"Remove `{keyword.arg}`")
            related = (file.related(kernel.function.module, kernel.function.node, "the kernel"),)
            yield LaunchFault(keyword, message, related, fix)


def _unknown_keywords(launch: LaunchCall) -> Iterator[tuple[ast.keyword, str | None]]:
    """Each keyword that nothing takes, with the name that it may stand for."""
    kernel = launch.kernel
    unknown = [name for name in launch.keywords if name not in kernel.parameters]
    unknown = [name for name in unknown if name not in api.launch_options()]
    for name in unknown:
        free = (
            (kernel.parameters.keys() | api.USUAL_OPTIONS.keys()) - launch.arguments.keys() - kernel.supplied
        )
        meant = meant_by(name, free, launch.missing if len(unknown) == 1 else [])
        if meant or not may_be_option_of_a_fork(name, launch.expression.part(launch.keywords[name].value)):
            yield launch.keywords[name], meant


def given_twice(file: HostFile) -> Iterator[LaunchFault]:
    for launch in file.remembered(checked_launches):
        kernel, doubled = launch.kernel, list[tuple[str, ast.expr | ast.keyword]]()
        if _is_passed_twice(launch):
            name = kernel.positional[launch.room]
            doubled.append((name, launch.by_position[name]))
        # A heuristic quietly takes the place of a keyword, but a configuration does not.
        doubled += [
            (name, keyword) for name, keyword in launch.keywords.items() if _config(file, kernel, name)
        ]
        for name, node in doubled:
            if related := _config(file, kernel, name):
                other = f"a configuration of `{kernel.name}`"
            elif name in launch.keywords:
                other, related = "a keyword", file.related(file.module, launch.keywords[name], "and here")
            elif entry := next((each for each in kernel.heuristics if each.name == name), None):
                other, related = "a heuristic", file.related(entry.value.module, entry.key, "and here")
            else:
                continue
            fix = None
            if isinstance(node, ast.keyword) or node is launch.call.args[-1]:
                fix = launch.removal(node, f"Leave `{name}` to {other}")
            message = f"`{name}` is given here and by {other}, so the launch fails"
            yield LaunchFault(node, message, (related,), fix)


def _config(file: HostFile, kernel: Kernel, name: str) -> Related | None:
    """The configuration that gives a name, unless a pruner or the machine may keep it out of the launch."""
    for tuner in kernel.tuners:
        giving = [config for config in tuner.configs.known if name in config.names]
        is_always_given = tuner.configs.is_whole and len(giving) == len(tuner.configs.known)
        listed = tuner.argument("configs")
        is_fixed_list = listed is not None and isinstance(listed.followed().node, ast.List) and tuner.is_whole
        if giving and (is_always_given or is_fixed_list):
            return file.related(giving[0].call.module, giving[0].call.node, f"this gives `{name}` too")
    return None


def _parameter(file: HostFile, kernel: Kernel, name: str) -> Related:
    return file.related(kernel.function.module, kernel.parameters[name], f"`{name}` is declared here")
