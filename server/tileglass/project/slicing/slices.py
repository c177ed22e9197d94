"""A kernel with just the definitions that it needs, as `slicer.py` cuts it out of its project.

The code is written out afresh from its syntax tree, so comments, layout and position in the file
have no part in a slice. `anchors.py` leads back from it to the user's text.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import field
from pathlib import Path

from tileglass.base.immutable import immutable
from tileglass.project.slicing.free_names import globals_read
from tileglass.syntax.module import Function, Module
from tileglass.worker.protocol import Step

_ABOUT_MISSING_PACKAGES = ("ImportError", "ModuleNotFoundError", "builds do not import", "builds use no GPU")


@immutable
class Chunk:
    """A definition as the compiler sees it, and the user's functions in it, in order."""

    code: str
    functions: tuple[Function, ...]


@immutable
class DefinitionName:
    """Names a function or a class by its key, in any version of a file."""

    path: Path
    key: str
    keeps_decorators: bool


@immutable
class Slice:
    """A kernel with just the definitions that it needs, as code for a worker to run."""

    modules: dict[str, list[Step]]
    module: str
    """The name, among `modules`, of the kernel's own."""
    entry: str
    """The dotted name of what is compiled: the kernel, or what launches it."""
    kernel: Function
    chunks: dict[str, Chunk]
    """Each definition, by the name of the file that the compiler takes it to be in."""
    unresolved: dict[str, str]
    """The globals that could not be sliced, each with the reason."""
    sources: tuple[Module, ...]
    """The files whose code it runs, the kernel's first."""
    wrappers: list[str] = field(default_factory=list)
    """The globals that hold the values of the `wrappers` that were asked for."""
    reads_clock: bool = False
    """Whether it imports the time or random numbers, so that its result cannot be kept."""
    definitions: dict[DefinitionName, tuple[str, Step]] = field(default_factory=dict)
    """For each of the `definitions` that were asked for and found, its module and a step that defines it."""
    whole_files: dict[str, Module] = field(default_factory=dict)
    """The files that a compiler read as they are, inside a running program, by the names that it gives."""

    def globals_read_by(self, functions: Iterable[Function]) -> set[str]:
        """The globals that the bodies of some of its functions read, in their own modules or in others."""
        return {name for function in functions for name in function.remembered(globals_read)}

    def is_cause_of(self, message: str) -> bool:
        """Whether an error is about the slice's own modules, or about a package that it goes without."""
        is_about_module = any(f"'{name}'" in message for name in self.modules)
        return is_about_module or any(words in message for words in _ABOUT_MISSING_PACKAGES)


def functions_in(statement: ast.stmt) -> list[ast.FunctionDef]:
    """The functions that a definition holds: a function itself, or the methods of a class."""
    members = statement.body if isinstance(statement, ast.ClassDef) else [statement]
    return [member for member in members if isinstance(member, ast.FunctionDef)]
