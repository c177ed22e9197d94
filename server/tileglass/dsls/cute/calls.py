"""CuTe DSL's launches as they are written: `kernel(...).launch(grid=..., block=...)`."""

from __future__ import annotations

import ast
import re

from tileglass.project.files import Project
from tileglass.project.host_code import HostExpression, host_calls
from tileglass.project.queries.helpers import QueryContext, function_of, own_class
from tileglass.project.references import Reference, Symbol, references_to
from tileglass.rules.launch.host_file import HostFile
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

_LAUNCH_SIGN = re.compile(r"\b(?:launch|compile|block)\b")
"""What the text of a launch, or of a call of `cute.compile`, has in it."""


def calls_in(file: HostFile) -> list[tuple[HostExpression, ast.Call]]:
    """The calls in a file that uses CuTe DSL, which any file that can launch or compile a kernel does."""
    if not any(map(file.module.may_name, ("cute.", "cutlass"))):
        return []
    found = host_calls(file.excerpt, file.project, _LAUNCH_SIGN, lambda _: True)
    return [(each, each.node) for each in found if isinstance(each.node, ast.Call)]


def kernel_named(expression: HostExpression) -> Function | None:
    """The kernel that an expression stands for, unless a decorator of the project's wraps it."""
    function = expression.function() if expression.may_name_kernel() else None
    if function is None:
        return None
    names = [name for name, _ in function.decorators if name != "staticmethod"]
    return function if names == ["cutlass.cute.kernel"] else None


def kernel_call(launch: ast.Call) -> ast.Call | None:
    """The `kernel(...)` in what has the form of a launch. Calling its result is the same as `.launch`."""
    match launch.func:
        case ast.Attribute(ast.Call() as call, "launch") | (ast.Call() as call):
            return call
    return None


def launches_of(kernel: Function, project: Project) -> list[tuple[Reference, ast.Call]]:
    """The places in the project that launch a kernel, each with the call that has the grid and the block."""
    found = []
    for reference in references_to(project, Symbol.of(kernel)):
        if reference.is_called:
            for outer in reference.ancestors[1:3]:
                if isinstance(outer, ast.Call) and kernel_call(outer) is reference.ancestors[0]:
                    found.append((reference, outer))
    return found


def block_of(launch: HostExpression) -> list[int | None]:
    """The sizes of a launch's block, with None for an unknown one. It is empty if they are not spelt out."""
    given = ast_utils.keyword(launch.node, "block")
    block = launch.part(given).followed() if given else None
    if block is None or ast_utils.length(block.node) is None:
        return []
    return [block.part(size).integer() for size in getattr(block.node, "elts", [])]


def own_parameters(function: Function | None) -> list[ast.arg]:
    """A function's parameters, without a method's `self`."""
    if function is None:
        return []
    parameters = ast_utils.parameters(function.node)
    return parameters[1:] if function.takes_self else parameters


def constructor_of(method: Function, project: Project) -> Function | None:
    """The `__init__` that makes a method's `self`, which may be inherited. A static method has none."""
    context = QueryContext(method, project)
    owner = own_class(context, None) if method.takes_self else None
    constructor = owner.method("__init__") if owner else None
    return function_of(context, constructor) if constructor else None
