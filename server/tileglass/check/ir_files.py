"""Verifies files of IR: a DSL's with its own compiler where that reads IR, and the rest with MLIR."""

from __future__ import annotations

import re

from tileglass.base.findings import Finding, Related
from tileglass.base.spans import Location, Span
from tileglass.builds import outcomes
from tileglass.builds.builder import Builder
from tileglass.builds.processes.import_paths import package_folder
from tileglass.builds.processes.interpreters import own_interpreter
from tileglass.builds.processes.worker_process import Unavailable, WorkerProcess
from tileglass.check.files import refusal
from tileglass.config.context import Context
from tileglass.dsls.dsl import Compiler
from tileglass.dsls.registry import DSLS
from tileglass.ir.dominance import escaped_value
from tileglass.ir.listings.mlir_tokens import comments, spellings_of
from tileglass.launches.results import Failure
from tileglass.rules.build import BUILD_UNDETERMINED
from tileglass.rules.file import INVALID_IR
from tileglass.syntax.limits import MOST_IR_CHARACTERS, PastLimit, check_size
from tileglass.syntax.text import BOM, Text

_SECONDS = 30
_FOREIGN = re.compile(
    r"Dialect `[\w.]+' not found|unregistered dialect"
    r"|custom op '(?!(arith|scf|func|cf|tt)\.)[\w.]+' is unknown"
)
_SEPARATOR = re.compile(r"^// -----(?:// IR Dump .*|[ \t\r]*)\n", re.MULTILINE)
"""The marker of `mlir-opt --split-input-file`, or the header of a dump; never a comment that rules a line."""
_EXPECTED_ERROR = re.compile(
    r"//\s*expected-error(?:-re)?\s*(?:@\s*(?:[+-]\d+|above|below|unknown)\s*)?\{\{.*\}\}"
)
"""The directive of `mlir-opt --verify-diagnostics`."""
_OWN_FILE = "-"


async def verify(text: Text, builder: Builder, context: Context | None) -> list[Finding]:
    """The findings in a file of IR. With no `context` it is untrusted, and only our interpreter runs."""
    try:
        check_size(text, MOST_IR_CHARACTERS)
        answer = await _reader(text, builder, context).run({"verify": _parts(text)}, _SECONDS)
    except PastLimit as error:
        return [refusal(text, error)]
    except Unavailable as error:
        return [_unchecked(text.line_span(1), str(error))]
    if not answer.report.get("complete"):
        how = answer.end["detail"] or answer.end["how"]
        return [_unchecked(text.line_span(1), f"{answer.compiler} did not finish reading it ({how})")]
    return [ir_finding(text, outcomes.failure_of(fault)) for fault in answer.report["faults"]]


def compiler_of(text: Text) -> Compiler | None:
    """The DSL's compiler whose IR a text is, by the op that defines its functions."""
    compilers = (dsl.compiler for dsl in DSLS if dsl.compiler)
    return next(
        (each for each in compilers if each.function_op and spellings_of(each.function_op, text.string)), None
    )


def _reader(text: Text, builder: Builder, context: Context | None) -> WorkerProcess:
    if (compiler := compiler_of(text)) is None:
        return builder.workers.mlir(mlir_python(context))
    python = context.python(compiler.package) if context else own_interpreter(compiler.package)
    if python is None:
        raise Unavailable(f"no interpreter has `{compiler.package}`")
    return builder.workers.get(python, compiler.name, compiler.package)


def mlir_python(context: Context | None) -> str | None:
    """The interpreter that the user names, if it has the bindings."""
    python = context.settings.python if context else None
    return python if python and package_folder(python, "mlir") else None


def _parts(text: Text) -> list[str]:
    """The modules of a dump or a test, each on its own lines. One that is declared to fail is left out."""
    parts, line = [], 0
    for part in _SEPARATOR.split(text.string.removeprefix(BOM)):
        if not any(map(_EXPECTED_ERROR.match, comments(part))):
            # Written locations would stand in for the places in this file.
            parts.append("\n" * line + re.sub(r" loc\(#loc\d*\)", lambda found: " " * len(found[0]), part))
        line += part.count("\n") + 1
    return parts


def _unchecked(span: Span, why: str) -> Finding:
    return BUILD_UNDETERMINED.finding(span, f"this IR is not verified: {why}")


def _span(text: Text, place: Location | None) -> Span:
    if place is None or place.file != _OWN_FILE or not 0 < place.line <= text.line_count:
        return text.line_span(1)
    line = text.line(place.line)
    start = len(line.encode()[: max((place.column or 1) - 1, 0)].decode(errors="ignore"))
    word = re.match(r'[%^@"]?[\w.$-]*"?', line[start:])
    return Span(place.line, start, place.line, min(start + max(len(word[0]) if word else 0, 1), len(line)))


def ir_finding(text: Text, failure: Failure) -> Finding:
    """The finding for what a parser or a verifier said of a file, in plainer words where we have them."""
    span, message = _span(text, failure.frames[-1] if failure.frames else None), failure.message
    if _FOREIGN.search(message):
        return _unchecked(
            span, f"it uses a dialect that tileglass does not have ({message.partition(';')[0]})"
        )
    if "undeclared SSA value" in message and (escaped := escaped_value(text.lines, span.line, span.column)):
        message = (
            f"`{escaped.value}` is made on line {escaped.definition}, "
            f"in a region of the `{escaped.region}` on line {escaped.header}, "
            "and is used outside that region. Yield it, and use the op's result"
        )
        related = (Related(text.line_span(escaped.definition), f"`{escaped.value}` is made here"),)
        return INVALID_IR.finding(span, message, related)
    notes = [
        Related(_span(text, place), note) for place, note in zip(failure.frames, failure.notes, strict=False)
    ]
    if "does not dominate" in message and notes:
        made = notes[0].span.line
        value = re.match(r"\s*(%[\w.$-]+)\s*=", text.line(made))
        # MLIR's note says how the definition lies to the use, as in "op in the same region".
        if re.search("child region|neither in a parent", notes[0].message):
            where = "in a region that this op is outside of. Yield it"
        else:
            where = "which is not before this op on every path. Make it earlier, or pass it to the block"
        message = f"{f'`{value[1]}`' if value else 'a value'} is made on line {made}, {where}"
    return INVALID_IR.finding(span, message, tuple(notes))
