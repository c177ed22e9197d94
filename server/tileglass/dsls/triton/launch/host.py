"""Reads a kernel's launches from the host code of its project."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tileglass.base.spans import Span
from tileglass.dsls.triton import api
from tileglass.dsls.triton.calls.conditions import has_only_conditional_callers
from tileglass.dsls.triton.kernels import Uses
from tileglass.dsls.triton.launch.library import argument_value
from tileglass.dsls.triton.launch.wrappers import Wrappers
from tileglass.launches.arguments import Argument, ArgumentValue, Evidence, Origin
from tileglass.launches.launch import Launch
from tileglass.launches.source.callers import CallGraph, call_graph, host_calls
from tileglass.launches.source.evaluator import Evaluator
from tileglass.launches.source.values import UNKNOWN, Closure, HostCall, Known, Shape, Spread, all_certain
from tileglass.project.files import Project
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

_MOST_CONFIGS = 64
_USUAL_OPTIONS: dict[str, Sequence[int]] = {"num_warps": (4, 1, 2, 8, 16, 32), "num_stages": (3, *range(17))}
"""The plausible values, the first of which stands in for one that the host code leaves open."""


class HostReader:
    """Reads the launches of one kernel."""

    def __init__(self, kernel: Function, uses: Uses, wrappers: Wrappers) -> None:
        self._kernel = kernel
        self._parameters = [parameter.arg for parameter in ast_utils.parameters(kernel.node)]
        self._optional = {*wrappers.supplied, *ast_utils.defaults(kernel.node)}
        self._wrappers = wrappers
        self._sites = {_key(site.reference.module.path, site.call): site for site in uses.launches}
        self._references = uses.on_host
        self.graph: CallGraph = {}
        """The host code that leads to the launches, once those have been read."""
        self.passed: dict[str, Known] = {}
        """For each parameter, something that a launch passes, which may tell a tensor from a number."""

    def launches(self, evaluator: Evaluator, project: Project) -> list[Launch]:
        """The kernel's launches, one for each path on which the host code reaches one."""
        self.graph = call_graph(project, self._references)
        calls = host_calls(evaluator, self.graph)
        own = [(call, given) for call in calls if (given := self.arguments_of(call)) is not None]
        return [
            self._with_grid(self._launch(call, given), call.grid, given, evaluator) for call, given in own
        ]

    def conditional_calls(
        self, launches: Sequence[Launch], project: Project
    ) -> set[tuple[Path | None, Span]]:
        """The places of the launches whose callers all have a condition, if a vendor's option is in use."""
        given = (*(launch.options for launch in launches), *self._wrappers.suggested_configs)
        common = frozenset.intersection(*map(api.launch_options, api.VENDORS))
        if (api.launch_options() - common).isdisjoint(option.name for each in given for option in each):
            return set()
        return {
            (site.reference.module.path, site.reference.module.text.span(site.call.func))
            for site in self._sites.values()
            if has_only_conditional_callers(site.reference.function, project)
        }

    def _with_grid(
        self, launch: Launch, grid: Known, given: dict[str, Known], evaluator: Evaluator
    ) -> Launch:
        """A launch with its grid. One that is a function is called with the arguments, as Triton does."""
        if not isinstance(function := grid.value, Closure) or not grid.certain:
            return replace(launch, grid=_grid(grid))
        passed = {
            name: UNKNOWN if name in self._wrappers.supplied else given.get(name, UNKNOWN)
            for name in self._parameters
        }
        if sizes := _grid(evaluator.result_of(function, Known(passed))):
            return replace(launch, grid=sizes)
        grids = {}
        for config in self._wrappers.suggested_configs[:_MOST_CONFIGS]:
            tuned = {a.name: a.value for a in config if a.name in passed and isinstance(a.value, int)}
            arguments = passed | {name: Known(value) for name, value in tuned.items()}
            if (sizes := _grid(evaluator.result_of(function, Known(arguments)))) is None:
                break
            grids[frozenset((name, repr(value)) for name, value in tuned.items())] = sizes
        return replace(launch, tuned_grids=tuple(grids.items()))

    def arguments_of(self, call: HostCall) -> dict[str, Known] | None:
        """What a call passes to each parameter and option; None if it launches another kernel."""
        if (is_direct := self._is_direct(call)) is None:
            return None
        given = {**dict(zip(self._parameters, self._positional(call)[0], strict=False)), **call.keywords}
        return {name: known.doubted(is_direct) for name, known in given.items()}

    def place_of(self, call: HostCall) -> Launch:
        """A launch that says where a call is, and nothing of its arguments."""
        assert call.place
        module, node = call.place
        span = module.text.span(node.func)
        return Launch(Origin.SOURCE, path=module.path, span=span, depends_on_machine=call.depends_on_machine)

    def _is_direct(self, call: HostCall) -> bool | None:
        """Whether a call surely launches this kernel with just its own arguments; None if it is another's."""
        assert call.place
        if site := self._sites.get(_key(call.place[0].path, call.place[1])):
            return site.is_direct
        return call.callee.certain if self._is_callee(call) else None

    def _is_callee(self, call: HostCall) -> bool:
        """Whether the kernel got to a launch through a table or an argument, where no name refers to it."""
        callee, kernel = call.callee.value, self._kernel
        if not isinstance(callee, Closure) or callee.module.path != kernel.module.path:
            return False
        return callee.node.lineno == kernel.node.lineno

    def _launch(self, call: HostCall, given: dict[str, Known]) -> Launch:
        positional, is_counted = self._positional(call)
        for name, known in given.items():
            if self.passed.get(name, UNKNOWN) is UNKNOWN:
                self.passed[name] = known
        arguments = [_argument(name, known) for name, known in given.items() if name in self._parameters]
        options = {name: known for name, known in given.items() if name not in self._parameters}
        is_complete = bool(self._is_direct(call)) and is_counted and call.has_all_keywords
        if not call.has_all_keywords and "num_warps" not in self._parameters:
            options.setdefault("num_warps", UNKNOWN)
        return replace(
            self.place_of(call),
            arguments=tuple(filter(None, arguments)),
            options=tuple(self._options(options)),
            positional=min(len(positional), len(self._parameters)) if is_counted else None,
            passes=frozenset(given.keys() & self._parameters) if is_complete else frozenset(),
            is_complete=is_complete,
        )

    def _positional(self, call: HostCall) -> tuple[list[Known], bool]:
        """The positional arguments, and whether their number is certain.

        What is spread with an unknown length, such as `*x.stride()`, is assumed to fill the parameters
        that nothing else gives, in equal shares.
        """
        spreads = [known.value for known in call.arguments if isinstance(known.value, Spread)]
        if not spreads:
            return list(call.arguments), True
        by_keyword = (i for i, name in enumerate(self._parameters) if name in call.keywords)
        open_parameters = self._parameters[: next(by_keyword, None)]
        while open_parameters and open_parameters[-1] in self._optional:
            open_parameters.pop()
        share, remainder = divmod(len(open_parameters) - len(call.arguments) + len(spreads), len(spreads))
        filled: list[Known] = []
        is_placed = True
        for known in call.arguments:
            if not isinstance(known.value, Spread):
                filled.append(known.doubted(is_placed))
            elif remainder or share < 1:
                break
            else:
                filled += _spread_items(known.value.items, share)
                is_placed = False
        return filled, False

    def _options(self, given: dict[str, Known]) -> Iterator[Argument]:
        for name, known in given.items():
            usual = _USUAL_OPTIONS.get(name)
            # A decorator of the project's may take a keyword for itself.
            is_option = usual or not self._wrappers.has_unknown
            if known.certain and is_option and (option := _argument(name, known)):
                yield option
                continue
            # What the host code only suggests may be a size that we made up.
            plausible: ArgumentValue = known.value if isinstance(known.value, bool | str) else None
            if usual:
                plausible = known.value if known.value in usual else usual[0]
            yield Argument(name, plausible, Origin.GUESSED, Evidence.LAUNCH)


def _key(path: Path | None, call: ast.Call) -> object:
    """Identifies a call in any parse of the same text."""
    return path, call.lineno, call.col_offset, call.end_col_offset


def _argument(name: str, known: Known) -> Argument | None:
    with contextlib.suppress(LookupError):
        return Argument.from_source(name, *argument_value(known), Evidence.LAUNCH)
    return None


def _spread_items(items: Known, count: int) -> list[Known]:
    if isinstance(items.value, tuple) and len(items.value) == count:
        return [item.doubted() for item in items.value]
    is_strides = items.value == Shape(of_strides=True)
    return [UNKNOWN] * (count - 1) + [Known(1, certain=False) if is_strides else UNKNOWN]


def _grid(grid: Known) -> tuple[int, ...] | None:
    """A grid with all three of its axes, if it is certain."""
    if not isinstance(grid.value, tuple) or not 0 < len(grid.value) <= 3 or not all_certain([grid]):
        return None
    sizes = tuple(size.value for size in grid.value)
    return (*sizes, 1, 1)[:3] if all(type(size) is int for size in sizes) else None
