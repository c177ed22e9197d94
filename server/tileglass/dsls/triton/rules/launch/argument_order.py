"""A launch passes a number where the kernel needs a pointer, or two arguments in each other's places."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import combinations, pairwise

from tileglass.base.findings import Fix
from tileglass.base.spans import Edit
from tileglass.dsls.triton.calls.behaviour import Access, behaviour_of
from tileglass.dsls.triton.calls.host_values import is_number, suits
from tileglass.dsls.triton.calls.launch_calls import LaunchCall, checked_launches
from tileglass.rules.launch.host_file import HostFile, LaunchFault
from tileglass.syntax import ast_utils
from tileglass.syntax.argument_names import name_of, plain_name


def number_for_pointer(file: HostFile) -> Iterator[LaunchFault]:
    for launch, misplaced in file.remembered(_misplaced_numbers):
        function = launch.kernel.function
        for name, access in misplaced.items():
            given = launch.arguments[name]
            what = "None" if ast_utils.is_none(given) else "a number"
            message = f"`{function.name}` uses `{name}` as a pointer, and this is {what}"
            use = file.related(
                function.module, access.span.shifted(function.node.lineno), f"`{name}` is used here"
            )
            yield LaunchFault(given, message, (use,), _mend(launch, name))


def _misplaced_numbers(file: HostFile) -> list[tuple[LaunchCall, dict[str, Access]]]:
    """Each launch whose arguments line up, with the pointers that get a number and an access through each."""
    found = []
    for launch in file.remembered(checked_launches):
        if launch.lines_up:
            misplaced: dict[str, Access] = {}
            sure: dict[frozenset[str], Access] = {}
            for access in behaviour_of(launch.kernel.function, file.project).accesses:
                if access.is_certain and access.has_no_other_base and access.bases:
                    sure.setdefault(access.bases, access)
            for bases, access in sure.items():
                if all(_gets_no_pointer(launch, name) for name in bases):
                    misplaced.setdefault(
                        next(name for name in launch.kernel.parameters if name in bases), access
                    )
            found.append((launch, misplaced))
    return found


def _gets_no_pointer(launch: LaunchCall, name: str) -> bool:
    given = launch.arguments.get(name)
    # An annotation can make a pointer of an address.
    if given is None or launch.kernel.parameters[name].annotation or name in launch.kernel.supplied:
        return False
    return ast_utils.is_none(given) or is_number(launch.expression.part(given))


def _mend(launch: LaunchCall, name: str) -> Fix | None:
    text, given = launch.expression.module.text, launch.arguments[name]
    match given:
        case ast.Call(ast.Attribute(tensor, "data_ptr"), [], []):
            return Fix("Pass the tensor itself", (Edit(text.span(given), text.of(tensor)),), safe=False)
    for other, argument in launch.by_position.items():
        if name not in launch.by_position or other == name or suits(argument, other):
            continue
        if (suits(argument, name) or suits(given, other)) and not is_number(launch.expression.part(argument)):
            return _swap(launch, given, argument)
    return None


def swapped_arguments(file: HostFile) -> Iterator[LaunchFault]:
    for launch, misplaced in file.remembered(_misplaced_numbers):
        plain = {plain_name(name) for name in launch.by_position}
        if misplaced or len(plain) < len(launch.by_position):
            continue
        astray = [(name, given) for name, given in launch.by_position.items() if not suits(given, name)]
        astray = [(name, given) for name, given in astray if name_of(given) in plain]
        # More than one pair, as in `b, a, n, m`, is how a transposed problem is launched on purpose.
        for (first, one), (second, other) in combinations(astray if len(astray) == 2 else [], 2):
            if (
                suits(one, second)
                and suits(other, first)
                and not _may_be_deliberate(file, launch, first, second)
            ):
                text = file.module.text
                message = f"`{text.of(one)}` is passed for `{first}`, and `{text.of(other)}` for `{second}`"
                related = (file.related(file.module, other, f"this is passed for `{second}`"),)
                yield LaunchFault(
                    one, f"{message}. They seem to be swapped", related, _swap(launch, one, other)
                )


def _may_be_deliberate(file: HostFile, launch: LaunchCall, first: str, second: str) -> bool:
    """Whether the same function also launches the kernel the other way round, or swaps two strides too."""
    for other in file.remembered(checked_launches):
        if (
            other.kernel.function is launch.kernel.function
            and other.expression.scope is launch.expression.scope
        ) and all(name in other.arguments and suits(other.arguments[name], name) for name in (first, second)):
            return True
    strides = []
    for given in launch.by_position.values():
        match given:
            case ast.Call(ast.Attribute(ast.Name(tensor), "stride"), [ast.Constant(int(axis))]):
                strides.append((tensor, axis))
    return any(a[0] == b[0] and a[1] > b[1] for a, b in pairwise(strides))


def _swap(launch: LaunchCall, one: ast.expr, other: ast.expr) -> Fix | None:
    text = launch.expression.module.text
    edits = Edit(text.span(one), text.of(other)), Edit(text.span(other), text.of(one))
    return Fix("Swap the two arguments", edits, safe=False) if launch.is_editable else None
