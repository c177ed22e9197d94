"""Turns Triton's exceptions into a message and the places that it is about."""

from __future__ import annotations

import ast
import re
import textwrap
import traceback
from collections.abc import Mapping
from pathlib import Path

from triton.compiler.errors import CompilationError, CompileTimeAssertionFailure

from ...protocol import ErrorReport, Position, error_report
from . import compat
from .spelling import depends_on_version

_ABSENT = re.compile(r"(?:module 'triton[\w.]*' has no attribute|unexpected keyword argument) '(\w+)'")
_PTXAS = re.compile(r"^ptxas.*?(?:error|fatal)\s*: (?!Ptx assembly aborted)(.*)", re.MULTILINE)
_OWN_FOLDER = str(Path(__file__).parents[2])
_WRAPPED = re.compile(r"""(\w+(?:Error|Exception))\((['"].*['"])?\)""", re.DOTALL)


def describe(error: BaseException, files: Mapping[str, str]) -> ErrorReport | None:
    """The report of an error of the compiler's. None if the error was raised by tileglass's own code."""
    if not isinstance(error, CompilationError):
        is_in_our_code = traceback.extract_tb(error.__traceback__)[-1].filename.startswith(_OWN_FOLDER)
        # Triton's native code raises `RuntimeError`, and has no frames of its own.
        if is_in_our_code and not isinstance(error, RuntimeError):
            return None
        if assembler := _PTXAS.findall(str(error)):
            return error_report(f"ptxas: {'; '.join(dict.fromkeys(assembler))}")
        return error_report(f"{type(error).__name__}: {error}", in_front_end=compat.is_raised_by_hash(error))
    frames, message = [], ""
    link: BaseException | None = error
    # Each call to a jit function wraps the error once more.
    while isinstance(link, CompilationError):
        frames += _place(link, files)
        message = _message(link) or message
        link = link.__cause__
    if not message and link is not None:
        message = str(link) or type(link).__name__
    if (absent := _ABSENT.search(message)) and depends_on_version(absent[1]):
        message += " (other versions of Triton have it)"
    return error_report(message or "Triton gives no reason", frames, in_front_end=True)


def _message(error: CompilationError) -> str:
    message = str(error.error_message or "")
    if isinstance(error, CompileTimeAssertionFailure):
        return f"static assertion failed: {message}".removesuffix(": ")
    if wrapped := _WRAPPED.fullmatch(message):
        try:
            return f"{wrapped[1]}: {ast.literal_eval(wrapped[2])}" if wrapped[2] else wrapped[1]
        except (SyntaxError, ValueError):
            pass
    return message


def _place(error: CompilationError, files: Mapping[str, str]) -> list[Position]:
    """The position of an error in the slice's files; empty if it is in none.

    An error holds its function's source from the `def` on, and a node counted from there.
    """
    for file, code in files.items():
        for indent in ("", "    "):
            found = code.find(textwrap.indent(error.src, indent)) if error.src else -1
            if found >= 0:
                line, column = getattr(error.node, "lineno", 1), getattr(error.node, "col_offset", 0)
                end = getattr(error.node, "end_col_offset", None) or 0
                return [(file, code.count("\n", 0, found) + line, column + len(indent), end + len(indent))]
    return []
