"""What a DSL tells an editor about launches. None of it needs trust or a compiler."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.project.files import Project
from tileglass.project.host_code import HostExpression
from tileglass.rules.launch.host_file import HostFile
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module


class Parameter(NamedTuple):
    """Something that a launch can be given. `label` is how a signature shows it, as in `n: int = 1`."""

    name: str
    label: str
    documentation: str = ""


@immutable
class Signature:
    """What to pass in one call of a launch."""

    name: str
    parameters: Sequence[Parameter]
    """The parameters that the caller has to give, or may give."""
    by_position: Sequence[str] = ()
    """The parameter that each argument by position lands on, whether or not it is the caller's to give."""
    options: Sequence[Parameter] = ()
    note: str = ""


class Editing(Protocol):
    """Reads a DSL's launches from their text, for signature help, completion, hints and lenses."""

    def signature(self, callee: HostExpression, file: HostFile) -> Signature | None:
        """What a call of `callee` takes, if that is a launch, such as `kernel[grid]`."""

    def launch_calls(self, file: HostFile) -> Iterable[HostExpression]:
        """The calls in a file that pass a kernel its arguments."""

    def launch_places(self, kernel: Function, project: Project) -> list[tuple[Module, Span]]:
        """Where the project launches a kernel."""


def declared_parameters(function: Function) -> list[Parameter]:
    """A function's parameters, each labelled with its annotation and its default."""
    defaults, found = ast_utils.defaults(function.node), []
    for parameter in ast_utils.parameters(function.node):
        label = ast.unparse(parameter)
        if parameter.arg in defaults:
            label += f" = {ast.unparse(defaults[parameter.arg])}"
        found.append(Parameter(parameter.arg, label))
    return found
