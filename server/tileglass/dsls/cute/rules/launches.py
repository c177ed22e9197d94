"""A kernel is called and not launched, is handed to `cute.compile`, or is launched with too large a block."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from tileglass.base.findings import Fix
from tileglass.base.spans import Edit
from tileglass.dsls.cute.calls import block_of, calls_in, kernel_named, launches_of
from tileglass.project.host_code import HostExpression, is_expected_to_fail
from tileglass.rules.launch.host_file import HostFile, LaunchFault
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

_MOST_THREADS = 1024
_MOST_ALONG_Z = 64


def kernel_not_launched(file: HostFile) -> Iterator[LaunchFault]:
    for expression, call in file.remembered(calls_in):
        kernel = kernel_named(expression.part(call.func))
        if kernel and _is_dropped(expression) and not is_expected_to_fail(expression):
            message = f"calling `{kernel.name}` only binds its arguments. Add `.launch(grid=..., block=...)`"
            yield LaunchFault(call.func, message, (file.related(kernel.module, kernel.node, "the kernel"),))


def _is_dropped(call: HostExpression) -> bool:
    """Whether nothing can ever use the result of a call."""
    match call.enclosing()[-1]:
        case ast.Expr(value):
            return value is call.node
        case ast.Assign([ast.Name(name)], value) if value is call.node and call.scope.parent:
            nodes = (node for statement in call.scope.body for node in ast_utils.walk(statement))
            return not any(
                isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Load) for n in nodes
            )
    return False


def compile_of_kernel(file: HostFile) -> Iterator[LaunchFault]:
    for expression, call in file.remembered(calls_in):
        # Options may be given in brackets, as in `cute.compile[options](...)`.
        callee = call.func.value if isinstance(call.func, ast.Subscript) else call.func
        is_compile = call.args and expression.scope.qualified(callee) == "cutlass.cute.compile"
        kernel = kernel_named(expression.part(call.args[0])) if is_compile else None
        if kernel and not is_expected_to_fail(expression):
            message = f"`{kernel.name}` is a kernel. `cute.compile` takes the jit function that launches it"
            related = (file.related(kernel.module, kernel.node, "the kernel"),)
            yield LaunchFault(call.args[0], message, related, _compile_launcher(expression, call, kernel))


def _compile_launcher(expression: HostExpression, call: ast.Call, kernel: Function) -> Fix | None:
    """Names the kernel's only launcher. It is unsafe, since that may take other arguments."""
    launchers = {reference.function for reference, _ in launches_of(kernel, expression.project)}
    if len(launchers) != 1 or (launcher := launchers.pop()) is None:
        return None
    named = expression.part(ast.copy_location(ast.Name(launcher.name, ast.Load()), call)).function()
    if named is None or named.key != launcher.key:
        return None
    edit = Edit(expression.module.text.span(call.args[0]), launcher.name)
    return Fix(f"Compile `{launcher.name}`", (edit,), safe=False)


def block_too_large(file: HostFile) -> Iterator[LaunchFault]:
    for expression, call in file.remembered(calls_in):
        given = ast_utils.keyword(call, "block")
        if given is None or not _is_launch(expression) or is_expected_to_fail(expression):
            continue
        sizes = [size or 1 for size in block_of(expression)]
        if (threads := math.prod(sizes)) > _MOST_THREADS:
            yield LaunchFault(given, f"this block has {threads} threads, and the limit is {_MOST_THREADS}")
        elif len(sizes) == 3 and sizes[2] > _MOST_ALONG_Z:
            yield LaunchFault(
                given, f"this block has {sizes[2]} threads along z, and the limit is {_MOST_ALONG_Z}"
            )


def _is_launch(call: HostExpression) -> bool:
    """Whether a call launches what a kernel's own call gave, at once or through a variable."""
    callee = call.call.func
    if isinstance(callee, ast.Attribute) and callee.attr == "launch":
        callee = callee.value
    bound = call.part(callee).followed()
    return isinstance(bound.node, ast.Call) and kernel_named(bound.part(bound.node.func)) is not None
