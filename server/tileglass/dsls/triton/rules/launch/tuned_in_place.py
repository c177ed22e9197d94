"""A tuner runs a kernel many times on the real tensors, and the kernel builds on what they hold."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.base.findings import Fix
from tileglass.base.wording import quoted
from tileglass.dsls.triton.calls.behaviour import Access, behaviour_of
from tileglass.dsls.triton.calls.configs import names_listed
from tileglass.dsls.triton.calls.launch_calls import checked_launches, defined_kernels
from tileglass.dsls.triton.calls.signature import Kernel
from tileglass.dsls.triton.calls.wrappers import Tuner
from tileglass.rules.launch.host_file import HostFile, LaunchFault
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.call_edits import with_argument

_OUTCOME = "The autotuner runs it many times, so the first call for each `key` silently gives a wrong result"


def check(file: HostFile) -> Iterator[LaunchFault]:
    for kernel in file.remembered(defined_kernels):
        for tuner in kernel.tuners:
            if tuner.site.module is file.module:
                yield from _in_kernel(file, kernel, tuner)
    yield from _through_aliases(file)


def put_back(kernel: Kernel, tuner: Tuner) -> set[str] | None:
    """The parameters that a tuner resets or restores. None if a hook or an unread list may cover any."""
    hooks = [tuner.argument("pre_hook"), tuner.argument("post_hook")]
    hooks += [config.options.get("pre_hook") for config in tuner.configs.known]
    are_read = tuner.is_spelt_out and tuner.configs.is_whole and not kernel.as_seen_by(tuner).is_opaque
    if any(hooks) or not are_read:
        return None
    names: set[str] = set()
    for listed in filter(None, map(tuner.argument, ("reset_to_zero", "restore_value"))):
        spelt = [name for name, _ in names_listed(listed)]
        # A name that is no parameter has a finding of its own.
        if (
            len(spelt) != ast_utils.length(listed.followed().node)
            or not set(spelt) <= kernel.parameters.keys()
        ):
            return None
        names.update(spelt)
    return names


def _in_kernel(file: HostFile, kernel: Kernel, tuner: Tuner) -> Iterator[LaunchFault]:
    if not tuner.configs.has_several or (covered := put_back(kernel, tuner)) is None:
        return
    changed: dict[str, Access] = {}
    for access in behaviour_of(kernel.function, file.project).accesses:
        if access.builds_on_input and access.bases and covered.isdisjoint(access.bases):
            changed.setdefault(_pointer_among(kernel, access), access)
    if changed:
        line, names = kernel.function.node.lineno, list(changed)
        related = tuple(
            file.related(file.module, access.span.shifted(line), f"`{name}` is updated here")
            for name, access in changed.items()
        )
        message = f"`{kernel.name}` updates {quoted(names)} in place. {_OUTCOME}. Add `restore_value`"
        yield LaunchFault(tuner.place, message, related, _restore(file, tuner, names))


def _pointer_among(kernel: Kernel, access: Access) -> str:
    """The first of an address's parameters, since pointers are declared before offsets."""
    return next(name for name in kernel.parameters if name in access.bases)


def _restore(file: HostFile, tuner: Tuner, names: list[str]) -> Fix | None:
    """Adds names to `restore_value`. It is unsafe, since older tuners fail on a None."""
    if (call := tuner.own_call) is None:
        return None
    text, spelt = file.module.text, ", ".join(f'"{name}"' for name in names)
    match ast_utils.argument(call, 4, "restore_value"):
        case None:
            edit = with_argument(text, call, None, f"restore_value=[{spelt}]")
        case ast.List() as listed:
            edit = with_argument(text, listed, None, spelt)
        case _:
            return None
    return Fix(f"Have the tuner restore {quoted(names)}", (edit,), safe=False)


def _through_aliases(file: HostFile) -> Iterator[LaunchFault]:
    """Finds the launches that pass one tensor both as an input and as the output that is computed from it."""
    for launch in file.remembered(checked_launches):
        kernel = launch.kernel
        if len(kernel.tuners) != 1 or launch.is_warmup or not launch.lines_up:
            continue
        tuner, given = kernel.tuners[0], launch.arguments
        if not tuner.configs.has_several or (covered := put_back(kernel, tuner)) is None:
            continue
        for access in behaviour_of(kernel.function, file.project).accesses:
            if not (access.operation == "store" and access.is_certain and access.bases):
                continue
            output = _pointer_among(kernel, access)
            spelling = ast_utils.dotted(given[output]) if output in given else None
            inputs = [
                n
                for n in access.computed_from - {output}
                if n in given and ast_utils.dotted(given[n]) == spelling
            ]
            if spelling and inputs and covered.isdisjoint([output, *inputs]):
                message = f"`{kernel.name}` gets `{'.'.join(spelling)}` as `{min(inputs)}` and as `{output}`"
                related = (file.related(tuner.site.module, tuner.place, "add `restore_value` here"),)
                yield LaunchFault(
                    given[output], f"{message}, and so updates it in place. {_OUTCOME}", related
                )
                break
