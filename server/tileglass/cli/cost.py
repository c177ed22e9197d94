"""`tileglass cost`, which prints what each line of a kernel costs on a GPU."""

from __future__ import annotations

import ast
import asyncio
import json
import shutil
from collections.abc import Iterator, Sequence

import click

from tileglass.base.errors import UserError
from tileglass.base.immutable import immutable
from tileglass.base.wording import byte_size
from tileglass.builds.builder import Builder, Request
from tileglass.check.batch.checked_file import CheckedFile
from tileglass.check.cost_findings import placed_costs
from tileglass.check.kernel_builds import Slot, Watcher
from tileglass.check.status import compiler_title, status_line
from tileglass.cli.notes import note
from tileglass.cli.places import chosen_kernels, open_kernels, split_place
from tileglass.cli.text_format import render_finding, styled
from tileglass.config.context import Context, context_for, folder_of
from tileglass.config.settings import Settings
from tileglass.dsls.dsl import DslFunction
from tileglass.dsls.stages import KEPT_STAGES
from tileglass.ir.costs.facts import Access, Conversion, Fact, Loop, Product, SharedPart, Spills
from tileglass.launches.results import Depth, Status
from tileglass.rules.cost.placed import PlacedCosts
from tileglass.rules.cost.wording import counted_loop, describe
from tileglass.syntax import ast_utils

_WIDTH = 110


@immutable
class CostOptions:
    """What the command line chose. `config` counts from 1; None is the first that a tuner could pick."""

    settings: Settings
    kernel: str | None
    config: int | None
    style: str


def run_cost(place: str, options: CostOptions) -> int:
    """Prints the costs, and gives 1 if some build has none because it failed."""
    path, line = split_place(place)
    file = open_kernels(path, options.settings)
    context = context_for(path.resolve(), folder_of(path.resolve()), options.settings, note)
    kernels = chosen_kernels(file, options.kernel, line)
    costs = asyncio.run(_build(file, kernels, context, options.config))
    if at_line := file.snapshot.function_at(line) if line else None:
        costs = [placed for placed in costs if placed.anchors.covers(at_line.function)]
        if not costs:
            raise UserError(f"no kernel of {path} uses `{at_line.function.name}`")
    wanted = ast_utils.statement_at(at_line.function.node.body, line) if at_line and line else None
    measured = [placed for placed in costs if placed.build.costs]
    for number, placed in enumerate(measured):
        lines = placed.by_statement()
        if wanted:
            inside = set(ast_utils.statements([wanted]))
            lines = {statement: facts for statement, facts in lines.items() if statement in inside}
        if options.style == "json":
            click.echo(json.dumps(_as_json(placed, lines)))
        else:
            click.echo("\n" * bool(number) + "\n".join(_as_text(placed, lines, is_whole=wanted is None)))
    _explain_failures(file, [placed for placed in costs if placed not in measured])
    return int(len(measured) < len(costs))


async def _build(
    file: CheckedFile, kernels: Sequence[DslFunction], context: Context, config: int | None
) -> list[PlacedCosts]:
    async def of_kernel(kernel: DslFunction) -> list[PlacedCosts]:
        if (builds := file.plan(kernel, context, Depth.GPU, KEPT_STAGES)) is None:
            raise UserError(f"tileglass does not run {kernel.dsl.title}'s compiler")
        request = Request(builds.plan, builds.order)

        async def for_target(target: str) -> PlacedCosts:
            first = builds.plan.specializations(target)[0]
            if config is not None:
                choices = await builder.choices(request, target)
                if config > len(choices):
                    raise UserError(
                        f"there is no configuration {config}; `{kernel.function.name}` has {len(choices)}"
                    )
                first = choices[config - 1]
            slot = Slot(first)
            builds.slots.append(slot)
            build = await builds.fill(builder, Watcher(), slot)
            if config is None:
                await builds.find_usable_configuration(builder, Watcher(), slot)
                build = slot.usable.build or build
            return placed_costs(builds.plan, builds.anchors, await builder.with_machine_code(request, build))

        builds.slots = []
        return await asyncio.gather(*map(for_target, builds.plan.targets(context.settings.build_targets)))

    async with Builder(note) as builder:
        return [placed for each in await asyncio.gather(*map(of_kernel, kernels)) for placed in each]


def _explain_failures(file: CheckedFile, failed: Sequence[PlacedCosts]) -> None:
    if any(placed.build.failure for placed in failed):
        for finding in file.findings():
            if finding.path is None and finding.is_fault:
                click.echo(render_finding(file.path, file.text, finding), err=True)
    for placed in failed:
        build = placed.build
        why = "its compiler gives no machine code to read" if build.status is Status.OK else build.reason
        note(f"`{placed.anchors.kernel.name}` has no costs on {build.specialization.target}: {why}")


def _as_text(placed: PlacedCosts, lines: dict[ast.stmt, list[Fact]], is_whole: bool) -> Iterator[str]:
    build, text = placed.build, placed.anchors.home.text
    assert build.costs
    yield styled(placed.anchors.kernel.name, bold=True) + styled(f"  {status_line(build)}")
    tuned = [f"{each.name}={each.value!r}" for each in build.supplied]
    guessed = [f"guessed {', '.join(build.specialization.guessed)}"] if build.specialization.guessed else []
    yield styled("; ".join([compiler_title(build), *filter(None, [", ".join(tuned)]), *guessed]))
    for statement, facts in lines.items():
        said = describe(facts)
        if loop := counted_loop(facts):
            kinds = ", ".join(f"{count} {kind}" for kind, count in loop.instructions.items())
            total = sum(loop.instructions.values())
            said.append(f"Its body has {total} {build.costs.assembly} instructions: {kinds}.")
        if said:
            yield ""
            yield styled(f"{statement.lineno:4} | ", "blue", bold=True) + styled(
                text.line(statement.lineno).strip()
            )
            yield from map(_paragraph, said)
    if not lines:
        yield "\nIt has no access, product, conversion, loop or spill" + (
            "." if is_whole else " on this line."
        )
    if is_whole and (parts := [part for part in placed.shared_memory() if part.owned]):
        yield "\n" + styled("Shared memory", bold=True)
        for part in parts:
            place = f"line {part.statement.lineno}, " if part.statement else ""
            yield f"{byte_size(part.owned):>11}  {place}{part.label}"


def _paragraph(sentence: str) -> str:
    """A sentence under its line of source, wrapped, with what costs too much in colour."""
    parts = sentence.split("**")
    coloured = "".join(styled(part, "yellow" if number % 2 else None) for number, part in enumerate(parts))
    width = shutil.get_terminal_size((_WIDTH, 0)).columns
    return click.wrap_text(coloured, width, initial_indent=" " * 7, subsequent_indent=" " * 9)


def _as_json(placed: PlacedCosts, lines: dict[ast.stmt, list[Fact]]) -> dict[str, object]:
    build, used = placed.build, placed.build.resources
    assert used
    by_line: dict[int, list[Fact]] = {}
    for statement, facts in lines.items():
        for fact in facts:
            by_line.setdefault(placed.line_of(fact, statement), []).append(fact)
    fields = {line: _line_as_json(by_line[line]) for line in sorted(by_line)}
    return {
        "kernel": placed.anchors.kernel.name,
        "target": build.specialization.target,
        "compiler": build.compiler,
        "guessed": list(build.specialization.guessed),
        "registers": used.registers,
        "spill_bytes": used.spill_bytes,
        "shared_bytes": used.shared_bytes,
        "lines": [{"line": line, **own} for line, own in fields.items() if own],
    }


def _line_as_json(facts: Sequence[Fact]) -> dict[str, object]:
    """The fields of one line. Where it has several accesses or products, the worst speaks for it."""
    fields: dict[str, object] = {}
    if accesses := [fact for fact in facts if isinstance(fact, Access)]:
        fields |= _accesses_as_json(accesses)
    if products := [fact for fact in facts if isinstance(fact, Product)]:
        worst = min(
            products, key=lambda product: (product.instruction != "fma", product.instruction != "mma")
        )
        fields |= {"matrix_instruction": worst.instruction, "input_precision": worst.precision}
    if conversions := [fact.shared_bytes for fact in facts if isinstance(fact, Conversion)]:
        fields["conversion_shared_bytes"] = max(conversions)
    if parts := [fact.owned for fact in facts if isinstance(fact, SharedPart)]:
        fields["shared_bytes"] = sum(parts)
    if spills := [fact for fact in facts if isinstance(fact, Spills)]:
        fields["spills"] = True
        fields["spills_in_loop"] = any(each.loop is not None for each in spills)
    for loop in [fact for fact in facts if isinstance(fact, Loop)][:1]:
        fields["instructions"] = dict(loop.instructions) or None
        if any(load.pipelining for load in loop.loads):
            fields["pipelined"] = loop.is_pipelined
    return {name: value for name, value in fields.items() if value is not None}


def _accesses_as_json(accesses: Sequence[Access]) -> dict[str, object]:
    by_width = sorted(accesses, key=lambda access: access.bytes or 1 << 30)
    verdicts = {access.is_coalesced for access in accesses if not access.engine}
    pipelinings = [access.pipelining for access in accesses if access.pipelining]
    stalled = next((each for each in pipelinings if each.by is None), None)
    return {
        "bytes_per_access": by_width[0].bytes,
        "coalesced": False if False in verdicts else True if verdicts == {True} else None,
        "pipelined": stalled is None if pipelinings else None,
        "pipelined_by": pipelinings[0].by if pipelinings and stalled is None else None,
        "why": next((access.why_narrow.text for access in by_width if access.why_narrow), None),
        "why_not_pipelined": stalled.why_not if stalled else None,
    }
