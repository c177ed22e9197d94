"""Reads the files that a command is given."""

from __future__ import annotations

import contextlib
from pathlib import Path

from tileglass.base.errors import UserError
from tileglass.base.findings import Finding
from tileglass.base.immutable import immutable
from tileglass.base.wording import counted
from tileglass.check.snapshot import Snapshot
from tileglass.dsls.registry import COMPILERS, may_have_kernels, may_launch_kernels
from tileglass.project.files import Project
from tileglass.rules.file import PAST_A_LIMIT, UNPARSABLE_FILE
from tileglass.syntax.limits import MOST_IR_CHARACTERS, PastLimit, Unparsable, check_size
from tileglass.syntax.module import Module
from tileglass.syntax.text import Text, read_source

IR_SUFFIXES = (".mlir", *(suffix for compiler in COMPILERS for suffix in compiler.ir_suffixes))
NOTEBOOK_SUFFIX = ".ipynb"
SUFFIXES = (".py", NOTEBOOK_SUFFIX, *IR_SUFFIXES)


def is_ir_file(path: Path | None) -> bool:
    return path is not None and path.suffix in IR_SUFFIXES


def is_notebook(path: Path) -> bool:
    return path.suffix == NOTEBOOK_SUFFIX


def read_ir(path: Path) -> Text:
    """The text of a file of IR. Raises `UserError` if it cannot be read."""
    try:
        text = Text(path.read_bytes().decode("utf-8-sig"))
        check_size(text, MOST_IR_CHARACTERS)
        return text
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except (UnicodeError, PastLimit) as error:
        raise UserError(f"cannot check {path}: {error}") from error


def read_kernels(path: Path) -> tuple[str, str] | None:
    """A file's text and encoding; None if it mentions no DSL."""
    try:
        data = path.read_bytes()
        # Without its zero bytes, text in UTF-16 or UTF-32 shows its words too.
        if not may_have_kernels(data.replace(b"\0", b"").decode("latin-1")):
            return None
        if b"\0" in data[:8]:
            raise UserError(f"cannot check {path}: Python does not read UTF-16 or UTF-32; save it as UTF-8")
        return read_source(path)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise UserError(f"cannot check {path}: {error}") from error


@immutable
class PythonFile:
    """A file that names a DSL, or else may launch kernels. `path` is as the user spelt it."""

    path: Path
    source: str
    encoding: str
    names_dsl: bool

    def complaint(self, snapshot: Snapshot) -> str | None:
        """What a command says if some statements do not parse. Of mere host code it says nothing."""
        errors = snapshot.module.errors
        if not (errors and self.names_dsl):
            return None
        more = f", and {counted(len(errors) - 1, 'more statement')}" if errors[1:] else ""
        return f"cannot check {'all of ' if snapshot.dsl_functions else ''}{self.path}: {errors[0]}{more}"


def read_python(path: Path, project: Project) -> PythonFile | None:
    """A file that is worth checking. One that names no DSL and cannot be read is passed over."""
    if read := read_kernels(path):
        return PythonFile(path, *read, names_dsl=True)
    with contextlib.suppress(OSError, SyntaxError, UnicodeError, LookupError, Unparsable):
        source, encoding = read_source(path)
        if may_launch_kernels(source, path.resolve(), project):
            project.parse(Text(source), path.resolve())
            return PythonFile(path, source, encoding, names_dsl=False)
    return None


def parsed(path: Path, source: str, project: Project) -> Module:
    """A file's source as a module, which may have `errors`. Raises `UserError` if it is past a limit."""
    try:
        return project.parse(Text(source), path.resolve())
    except Unparsable as error:
        raise UserError(f"cannot check {path}: {error}") from error


def refusal(text: Text, error: PastLimit) -> Finding:
    """The finding that tells an editor that a file is past a limit."""
    return PAST_A_LIMIT.finding(text.line_span(error.line), f"this file is not checked: {error}")


def syntax_refusal(text: Text, error: Unparsable) -> Finding:
    """The finding that tells an editor that a statement goes unchecked, since it does not parse."""
    span = text.line_span(min(error.line, text.line_count))
    return UNPARSABLE_FILE.finding(span, f"the statement here is not checked: {error}")
