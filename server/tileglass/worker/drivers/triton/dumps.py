"""The IR before each of Triton's passes, from its own dumps; and the verdict on a file of its IR."""

from __future__ import annotations

import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from triton._C.libtriton import ir

from ...protocol import ErrorReport, StepReport

_HEADER = re.compile(r"^// -----// IR Dump (Before|After) (.*?) //----- //\n", re.MULTILINE)
_NAME = re.compile(r"\S+?(?: Failed)?(?:: | \()([\w-]+)(\{.*\})?")
_LOCATION = re.compile(r" loc\(#loc\d*\)|^#(loc|di_).*\n", re.MULTILINE)
_DUMPS = "dumps.mlir"


def with_dumps(
    compile_it: Callable[[], None], context: Callable[[], Any], send: Callable[[list[StepReport]], None]
) -> None:
    """Compiles in a child, so that its dumps can be read even if a pass kills it. Then ends as it did."""
    if (child := os.fork()) == 0:
        os.environ.update(MLIR_ENABLE_DUMP="1", MLIR_DUMP_PATH=_DUMPS)
        try:
            compile_it()
        finally:
            sys.stdout.flush()
            os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if Path(_DUMPS).exists():
        send(list(_steps(Path(_DUMPS).read_text(errors="replace"), context())))
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def note_final(module: Any) -> None:
    """Dumps come only before a pass, so the last one would have no result."""
    Path("final.mlir").write_text(str(module))


def _steps(dumps: str, context: Any) -> Iterator[StepReport]:
    parts, last = _HEADER.split(dumps), ""
    final = Path("final.mlir").read_text() if Path("final.mlir").exists() else None
    # The pipeliner adds dumps of its own.
    named = [
        (header, text.partition("\n// -----//")[0])
        for when, header, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
        if when == "Before"
    ]
    for header, text in [*named, *([("", final)] if final else [])]:
        found = _NAME.match(header)
        step: StepReport = (
            {"name": found[1], "pipeline": found[1] + (found[2] or "")}
            if found
            else {"name": header}
            if header
            else {}
        )
        if (bare := _LOCATION.sub("", text).strip()) != last:
            step["ir"], last = text, bare
            # In LLVM's dialect there is no structure left to speak of, and much text.
            if "llvm.func" not in text and (generic := _generic(text, context)):
                step["generic"] = generic
        yield step


def _parse(text: str, context: Any) -> Any:
    Path("input.mlir").write_text(text)
    return ir.parse_mlir_module("input.mlir", context)


def _generic(text: str, context: Any) -> str | None:
    """The form that MLIR's own bindings can read. Triton prints it only for a module that does not verify."""
    try:
        module = _parse(text, context)
    except RuntimeError:
        return None
    module.set_attr("generic", ir.builder(context).get_bool_attr(True))
    return (
        str(module)
        .replace("generic = true, ", "")
        .replace(", generic = true", "")
        .replace("{generic = true}", "")
    )


def faults(text: str, context: Any) -> list[ErrorReport]:
    """The parser only prints them."""
    start = Path("output").stat().st_size
    try:
        _parse(text, context)
    except RuntimeError as error:
        said = Path("output").read_bytes()[start:].decode(errors="replace")
        found = re.search(r'(?:"?([^\s"(]+)"?:(\d+):(\d+)\)*: )?error: (.*)', said)
        frames = (
            [(found[1].replace("input.mlir", "-"), int(found[2]), int(found[3]), None)]
            if found and found[1]
            else []
        )
        return [
            {
                "message": found[4] if found else str(error),
                "frames": list(frames),
                "in_front_end": False,
                "notes": [],
            }
        ]
    return []
