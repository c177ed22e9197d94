"""Reads what a build's lines cost: once, off the event loop, and before the build is cached."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tileglass.base.spans import Location
from tileglass.ir.costs.analysis import Compiled, analyse, spills_in_sass
from tileglass.ir.costs.facts import Costs
from tileglass.ir.costs.machine_code import costs_from_sass
from tileglass.ir.costs.shared_memory import Allocation
from tileglass.ir.listings.assembly import functions_of_sass
from tileglass.ir.typed import Operation, read_module
from tileglass.launches.arguments import ArgumentValue, Array, flattened
from tileglass.launches.launch import Specialization
from tileglass.launches.results import Build
from tileglass.worker.protocol import CodeReport

_log = logging.getLogger(__name__)


def costs_of(build: Build, launched: Specialization, code: CodeReport) -> Costs | None:
    """The costs that a build's IR and its assembly show. If tileglass fails to read them, there are none."""
    if build.generic_ir is None or build.resources is None:
        return None
    try:
        module = read_module(build.generic_ir)
        values = {name: value for a in launched.arguments for name, value in flattened(a.name, a.value)}
        compiled = Compiled(
            module,
            code["stage"],
            code["assembly"],
            _run_time_arguments(module, code["parameters"], values),
            {n: v for n, v in values.items() if type(v) is int and n not in code["parameters"]},
            code["stages"],
            [
                Allocation(
                    each["op"], tuple(Location(*f) for f in each["frames"]), each["offset"], each["size"]
                )
                for each in code["allocations"]
            ],
            build.resources.shared_bytes,
            build.resources.spill_bytes > 0,
        )
        return analyse(compiled)
    except Exception:
        _log.exception("could not read the costs of a build")
        return None


def costs_with_sass(build: Build, sass: str) -> Costs | None:
    """A build's costs with what only its SASS shows."""
    assert build.binary and build.resources
    try:
        own = functions_of_sass(sass, build.binary["symbols"])
        if build.costs is None or build.generic_ir is None:
            return costs_from_sass(own, build.resources.spill_bytes > 0)
        spills = spills_in_sass(read_module(build.generic_ir), own)
        return replace(build.costs, facts=(*build.costs.facts, *spills))
    except Exception:
        _log.exception("could not read the machine code of a build")
        return build.costs


def _run_time_arguments(
    module: Operation, names: Sequence[str], values: Mapping[str, ArgumentValue]
) -> list[tuple[str, int | None]]:
    """The name and the value of each argument of the IR. A descriptor is several, by release and target."""
    arguments = module.entry.regions[0][0].arguments
    ranks = {name: len(value.shape) for name in names if isinstance(value := values.get(name), Array)}
    extra = (len(arguments) - len(names)) // max(len(ranks), 1)
    spread = [part for name in names for part in (name, *[None] * extra * (name in ranks))]
    if len(spread) != len(arguments) or len(set(ranks.values())) > 1:
        spread = [None] * len(arguments)
    named = (
        name or argument.name.removeprefix("%") for name, argument in zip(spread, arguments, strict=True)
    )
    return [(name, value if isinstance(value := values.get(name), int) else None) for name in named]
