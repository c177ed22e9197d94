"""A launch option has a value that cannot be, or does not exist on the GPUs that the user has named."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.base.findings import Fix
from tileglass.base.spans import Edit
from tileglass.dsls.triton import api
from tileglass.dsls.triton.calls.alternatives import alternatives
from tileglass.dsls.triton.calls.conditions import is_for_any_gpu
from tileglass.dsls.triton.calls.configs import Config
from tileglass.dsls.triton.calls.launch_calls import LaunchCall, checked_launches, defined_kernels
from tileglass.launches.targets import TARGETS
from tileglass.project.host_code import HostExpression
from tileglass.rules.launch.host_file import HostFile, LaunchFault
from tileglass.syntax import ast_utils

_MOST_WARPS = 32
"""No GPU has more than 1024 threads in a block, or fewer than 32 in a warp."""


def invalid_num_warps(file: HostFile) -> Iterator[LaunchFault]:
    for launch in file.remembered(checked_launches):
        if keyword := launch.keywords.get("num_warps"):
            given = launch.expression.part(keyword.value)
            if (count := given.integer()) is not None:
                yield from _warps(file, given, _most_warps(file, launch, count))
                continue
            # A branch may be for a GPU with larger blocks, and 0 may stand for "not chosen yet".
            for each in alternatives(given):
                if each.integer():
                    yield from _warps(file, each, most=None)
    for kernel in file.remembered(defined_kernels):
        for config in kernel.configs:
            # A tuner passes over a configuration with too many threads, but not over any other fault.
            for given in _choices(config, "num_warps"):
                yield from _warps(file, given, most=None)


def _most_warps(file: HostFile, launch: LaunchCall, count: int) -> int:
    """The limit that a launch of `count` warps is held to: that of the targets, if it surely runs on one."""
    limits = (TARGETS[name].thread_limit // TARGETS[name].warp_size for name in file.targets)
    most = max(limits, default=_MOST_WARPS)
    return most if count > most and is_for_any_gpu(launch.expression) else _MOST_WARPS


def _choices(config: Config, option: str) -> list[HostExpression]:
    """What a configuration gives an option: one expression, or each that its comprehension runs through."""
    if (given := config.options.get(option)) is None:
        return []
    if not isinstance(given.node, ast.Name):
        return [given]
    for loop in config.loops:
        generators: list[ast.comprehension] = getattr(loop.node, "generators", [])
        for each in generators:
            if given.node.id in ast_utils.names_in(each.target):
                is_filtered = any(other.ifs for other in generators)
                return [] if is_filtered else _run_through(given.node.id, each.target, loop.inside(each.iter))
    return [given]


def _run_through(name: str, target: ast.expr, iterated: HostExpression) -> list[HostExpression]:
    """The values that one variable of a `for` takes, as far as they are spelt out."""
    iterated = iterated.followed()
    if isinstance(target, ast.Name):
        return _items(iterated)
    names = [ast_utils.dotted(each) for each in getattr(target, "elts", [])]
    if [name] not in names or ast_utils.length(target) is None:
        return []
    position = names.index([name])
    if iterated.callee == "itertools.product" and len(ast_utils.positional(iterated.call)) == len(names):
        return _items(iterated.part(iterated.call.args[position]))
    rows = (_items(row) for row in _items(iterated))
    return [row[position] for row in rows if len(row) == len(names)]


def _items(listed: HostExpression) -> list[HostExpression]:
    listed = listed.followed()
    match listed.node:
        case ast.List(items) | ast.Tuple(items) if ast_utils.length(listed.node):
            return list(map(listed.part, items))
        case ast.Call(ast.Attribute(owner, "values"), []):
            table = listed.part(owner).followed()
            if isinstance(table.node, ast.Dict) and None not in table.node.keys:
                return list(map(table.part, table.node.values))
    return []


def _warps(file: HostFile, given: HostExpression, most: int | None) -> Iterator[LaunchFault]:
    count = given.integer()
    if count is None or given.module is not file.module:
        return
    if count < 1 or count & (count - 1):
        message = f"`num_warps` must be a power of two, and this is {count}"
    elif most and count > most:
        message = f"`num_warps` is {count}, and a block can have at most {most} warps"
    else:
        return
    nearest = min(1 << (max(count, 1).bit_length() - 1), most or _MOST_WARPS)
    fix = Fix(f"Use {nearest} warps", (Edit(file.module.text.span(given.node), str(nearest)),), safe=False)
    yield LaunchFault(given.node, message, fix=fix if isinstance(given.node, ast.Constant) else None)


def option_not_on_target(file: HostFile) -> Iterator[LaunchFault]:
    if not file.targets:
        return
    targets = " or ".join(file.targets)
    for launch in file.remembered(checked_launches):
        faults = [*_in_keywords(file, launch, targets), *_in_configs(file, launch, targets)]
        if faults and is_for_any_gpu(launch.expression):
            yield from faults


def _in_keywords(file: HostFile, launch: LaunchCall, targets: str) -> Iterator[LaunchFault]:
    text = file.module.text
    for name, keyword in launch.keywords.items():
        value = launch.expression.part(keyword.value)
        if name not in launch.kernel.parameters and _is_refused(file, name, value):
            message = f"Triton refuses `{name}={text.of(keyword.value)}` on {targets}"
            yield LaunchFault(keyword, message, fix=launch.removal(keyword, f"Remove `{name}`"))


def _in_configs(file: HostFile, launch: LaunchCall, targets: str) -> Iterator[LaunchFault]:
    for tuner in launch.kernel.tuners:
        listed = tuner.argument("configs")
        # Anything but a plain list may choose its configurations by the machine.
        if not (listed and tuner.is_whole and isinstance(listed.followed().node, ast.List)):
            continue
        for config in tuner.configs.known:
            given = {entry.name: entry.value for entry in config.entries}
            given |= {name: value for name, value in config.options.items() if value.integer() is not None}
            for name, value in given.items():
                if name not in launch.kernel.parameters and _is_refused(file, name, value):
                    message = f"a configuration sets `{name}`, which Triton refuses on {targets}"
                    yield LaunchFault(
                        launch.call.func, message, (file.related(value.module, value.node, "it is set here"),)
                    )
                    return


def _is_refused(file: HostFile, option: str, value: HostExpression) -> bool:
    """Whether all the targets refuse an option that some GPU takes. With several, host code may choose."""
    if option == "num_ctas":
        lack_clusters = all(name.startswith(("sm_7", "sm_8", "gfx9", "gfx11")) for name in file.targets)
        return lack_clusters and (value.integer() or 1) > 1
    vendors = {TARGETS[name].vendor for name in file.targets}
    is_known = (file.release() or api.NEWEST) == api.nearest_known(file.release())
    return (
        is_known
        and option in api.launch_options()
        and not any(option in api.launch_options(v) for v in vendors)
    )
