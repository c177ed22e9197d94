"""What an `if` or a loop becomes: from a real build where there is one, else from the model."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tileglass.builds.builder import Builder
from tileglass.builds.worker_process import Unavailable
from tileglass.core import Build, Decision, Span
from tileglass.flow.analysis import Flow
from tileglass.flow.graph import Region
from tileglass.flow.values import Stage
from tileglass.ir.excerpts import excerpt, select
from tileglass.ir.listing import Listing, Op
from tileglass.ir.mlir_text import read_mlir
from tileglass.ir.model import lower
from tileglass.ir.stages import read_stage
from tileglass.source import syntax
from tileglass.source.anchors import Anchor, Anchors
from tileglass.workspace import markdown
from tileglass.workspace.region_notes import branch_notes, loop_notes
from tileglass.workspace.status import provenance

PREVIEW_STAGES = ("source", "ttir")
_OPS = {"if": ("scf.if", "cf.cond_br"), "for": ("scf.for",), "while": ("scf.while",)}


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Preview:
    """`parts` are paragraphs of our own Markdown and blocks of IR. `origin` says where they came from."""

    parts: list[str | Code]
    origin: str

    def as_text(self) -> str:
        """As IR, with the prose in comments."""
        return "\n".join(
            p.text if isinstance(p, Code) else f"// {p.replace('**', '')}" for p in (self.origin, *self.parts)
        )

    def as_markdown(self) -> str:
        parts = [f"```mlir\n{part.text}\n```" if isinstance(part, Code) else part for part in self.parts]
        return "\n\n".join([*parts, f"*{self.origin}*"])


def region_at(flow: Flow, line: int, column: int | None) -> tuple[Region, Span] | None:
    """The region with a header at the position, or anywhere on the line if there is no column."""
    for region in reversed(flow.graph.regions.values()):
        headers = [
            syntax.headline(flow.text, node) for node in (region.node, *(arm.node for arm in region.arms))
        ]
        for span in (*headers, *_else_keyword(flow, region.node)):
            if span.line <= line <= span.end_line if column is None else span.contains(line, column):
                return region, span
    return None


def _else_keyword(flow: Flow, node: ast.stmt) -> list[Span]:
    if isinstance(node, ast.If) and node.orelse:
        for number in range(syntax.last_line(node.body[-1]) + 1, node.orelse[0].lineno + 1):
            start = flow.text.line_span(number).column
            if flow.text.line(number).startswith("else", start):
                return [Span(number, start, number, start + len("else"))]
    return []


def built_preview(
    flow: Flow, region: Region, build: Build, anchors: Anchors, most_lines: int | None
) -> Preview | None:
    """None if the build did not get through the front end."""
    if "source" not in build.ir:
        return None
    decision = next((d for d in build.decisions if _is_at(anchors.find(d.location), region.node)), None)
    if decision is None and build.is_traced:
        return None
    if decision is None:
        parts: list[str | Code] = [f"This `{region.kind}` is not compiled with these arguments."]
    elif "region" not in decision.outcomes:
        parts = [_compile_time(region, decision.outcomes)]
    else:
        parts = _run_time(flow, region, decision, build, anchors, most_lines)
    guessed = "; some arguments are guessed" if build.specialization.guessed else ""
    return Preview(parts, provenance(build) + guessed)


def _is_at(anchor: Anchor | None, statement: ast.stmt) -> bool:
    return anchor is not None and anchor.statement is statement


def _compile_time(region: Region, outcomes: frozenset[str] = frozenset()) -> str:
    if region.kind != "if":
        return f"**`{region.kind}` is unrolled at compile time**, so there is no `scf.{region.kind}`."
    taken = {
        frozenset({"then"}): " With these arguments the condition is true.",
        frozenset({"else"}): " With these arguments the condition is false.",
        frozenset({"then", "else"}): " It is compiled several times, and goes both ways.",
    }
    return "**`if` is decided at compile time**, so there is no `scf.if`." + taken.get(outcomes, "")


def _yields(yields: Sequence[tuple[str, str]]) -> str:
    return ", ".join(markdown.code(f"{name}: {kind}" if name else kind) for name, kind in yields) or "nothing"


def _run_time(
    flow: Flow, region: Region, decision: Decision, build: Build, anchors: Anchors, most_lines: int | None
) -> list[str | Code]:
    def is_the_op(op: Op) -> bool:
        return (
            op.name in _OPS[region.kind]
            and bool(op.places)
            and _is_at(anchors.find(op.places[0]), region.node)
        )

    first = read_stage("source", build.ir["source"])
    final = read_stage("ttir", build.ir["ttir"]) if "ttir" in build.ir else first
    made, kept = select(first, is_the_op), select(final, is_the_op)
    name = made[-1].name if made else _OPS[region.kind][0]
    if name == "cf.cond_br":
        summary = "it becomes `cf.cond_br`, because it contains a `return`"
        summary += f", and passes on {_yields(decision.yields)}" if decision.yields else ""
    else:
        summary = f"`{name}` yields {_yields(decision.yields)}"
    parts: list[str | Code] = [f"**`{region.kind}` is decided at run time**: {summary}."]
    if region.kind != "if":
        parts += loop_notes(flow, region, build, anchors)
    elif made:
        parts += branch_notes(region, decision, *((final, kept[-1]) if kept else (first, made[-1])))
    if kept:
        parts.append(Code(excerpt(final, kept[-1:], most_lines, hide_unused=final is first)))
        return parts + ([f"It is compiled {len(kept)} times; this is the last."] if len(kept) > 1 else [])
    parts += [
        "As the front end made it, without unused arithmetic:",
        Code(excerpt(first, made[-1:], most_lines, True)),
    ]
    # What stands in for the region is at its header, as are the ops that compute its condition.
    condition = {
        op.name for op in select(first, from_lines(anchors, region.node, header_only=True)) if op not in made
    }
    is_inside, is_header = (
        from_lines(anchors, region.node),
        from_lines(anchors, region.node, header_only=True),
    )
    left = select(final, lambda op: is_inside(op) and op.name != "arith.constant")
    if all(is_header(op) and op.name in condition for op in left):
        return [*parts, "The optimizer removed it."]
    return [*parts, "The optimizer folded it into:", Code(excerpt(final, left, most_lines))]


def from_lines(anchors: Anchors, statement: ast.stmt, header_only: bool = False) -> Callable[[Op], bool]:
    """Whether an op comes from a statement, or from a helper that it calls."""
    inside = {statement} if header_only else set(syntax.statements([statement]))

    def is_from(op: Op) -> bool:
        found = (anchors.find(place) for place in op.places)
        return op.name != "module" and any(anchor and anchor.statement in inside for anchor in found)

    return is_from


async def model_preview(
    flow: Flow, region: Region | None, builder: Builder, most_lines: int | None
) -> Preview:
    """Of one region, or with None of the whole function."""
    if region and region.stage is Stage.COMPILE:
        return Preview([_compile_time(region)], "model")
    escapes = list(flow.escapes_from(region)) if region else flow.escapes
    is_faulty = bool(escapes)
    reads = {syntax.statement_at(flow.function.node.body, escape.read.node.lineno) for escape in escapes}
    parts: list[str | Code] = []
    if region and region.stage is Stage.UNKNOWN:
        parts.append(
            f"Whether this `{region.kind}` is decided at compile time depends on its values. If it is not:"
        )
    try:
        for meant in (False, True)[: 1 + is_faulty]:
            model = lower(flow, meant, region)
            version, report = await builder.workers.ask_mlir(model.job)
            if is_faulty:
                caption = "What was meant" if meant else flow.profile.as_written
            else:
                caption = f"`{region.kind}` is decided at run time" if region else "Model"
            yields = (
                f": `scf.{region.kind}` yields {_yields(model.yields.get(region, []))}." if region else ":"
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
    statement = syntax.statement_at(flow.function.node.body, line)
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
    return Preview(["There is no model:", Code(f"// {error}")], "model")


def model_origin(version: str) -> str:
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
