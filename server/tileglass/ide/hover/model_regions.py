"""What the model makes of an `if` or a loop, for where there is no real IR."""

from __future__ import annotations

import ast

from tileglass.builds.builder import Builder
from tileglass.builds.processes.worker_process import Unavailable
from tileglass.flow.graph import Region
from tileglass.flow.profile import Flow
from tileglass.flow.values import Stage
from tileglass.ide.hover import markdown
from tileglass.ide.hover.preview import Code, Preview, compile_time, spelt_yields
from tileglass.ir.listings.excerpts import excerpt, select
from tileglass.ir.listings.listing import Listing, Op
from tileglass.ir.listings.mlir_text import read_mlir
from tileglass.ir.model.lowering import lower
from tileglass.syntax import ast_utils


async def model_preview(
    flow: Flow, region: Region | None, builder: Builder, most_lines: int | None
) -> Preview:
    """The model's preview of one region, or with None of the whole function."""
    if region and region.stage is Stage.COMPILE:
        return Preview([compile_time(region)], "model")
    escapes = list(flow.escapes_from(region)) if region else flow.escapes
    is_faulty = bool(escapes)
    reads = {ast_utils.statement_at(flow.function.node.body, escape.read.node.lineno) for escape in escapes}
    parts: list[str | Code] = []
    if region and region.stage is Stage.UNKNOWN:
        parts.append(
            f"Whether this `{region.kind}` is decided at compile time depends on its values. If it is not:"
        )
    versions = (False, True) if is_faulty else (False,)
    try:
        for meant in versions:
            model = lower(flow, meant, region)
            version, report = await builder.workers.ask_mlir(model.job)
            if is_faulty:
                caption = "What was meant" if meant else flow.profile.as_written
            else:
                caption = f"`{region.kind}` is decided at run time" if region else "Model"
            yields = (
                f": `scf.{region.kind}` yields {spelt_yields(model.yields.get(region, []))}."
                if region
                else ":"
            )
            listing = read_mlir(report["ir"]["model"])
            parts += [f"**{caption}**{yields}", Code(_model_excerpt(listing, region, reads, most_lines))]
            if error := report.get("error"):
                parts.append(_verdict(error["message"], [line for _, line, _, _ in error["frames"]]))
            elif is_faulty and not meant:
                parts.append("This verifies, so the compiler will say nothing.")
    except Unavailable as error:
        return _no_model(error)
    return Preview(parts, model_origin(version))


async def model_lines(flow: Flow, line: int, builder: Builder) -> Preview:
    """What one statement becomes in the model as written."""
    statement = ast_utils.statement_at(flow.function.node.body, line)
    first = statement.lineno if statement else line
    try:
        version, report = await builder.workers.ask_mlir(lower(flow, meant=False).job)
    except Unavailable as error:
        return _no_model(error)
    listing = read_mlir(report["ir"]["model"])
    ops = select(listing, lambda op: bool(op.places) and op.places[0].line == first)
    return Preview(
        [Code(excerpt(listing, ops)) if ops else f"Line {line} emits no op."], model_origin(version)
    )


def _no_model(error: Unavailable) -> Preview:
    return Preview([f"There is no model to show: {markdown.code(str(error))}"], "model")


def model_origin(version: str) -> str:
    """The last line of a preview that comes from the model."""
    return f"model, checked by the verifier of {version}; not a compiler's output"


def _verdict(message: str, lines: list[int]) -> str:
    where = f": line {lines[0]} uses a value that is made on line {lines[1]}" if len(lines) == 2 else ""
    return f"MLIR's verifier rejects this with {markdown.code(message)}{where}."


def _model_excerpt(
    listing: Listing, region: Region | None, reads: set[ast.stmt | None], most_lines: int | None
) -> str:
    if region is None:
        return excerpt(listing, select(listing, lambda op: op.name == "func.func"))
    lines = {statement.lineno for statement in reads if statement}

    def is_wanted(op: Op) -> bool:
        line = op.places[0].line if op.places else 0
        is_the_op = line == region.node.lineno and op.name == f"scf.{region.kind}"
        return is_the_op or (line in lines and not op.children and op.name != "scf.yield")

    ops = select(listing, is_wanted)
    return "\n".join(excerpt(listing, [op], most_lines) for op in ops)
