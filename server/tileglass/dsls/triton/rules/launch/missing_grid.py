"""Host code calls a kernel like a plain function, with no grid."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.base.findings import Fix
from tileglass.base.spans import Edit
from tileglass.dsls.triton.calls.launch_calls import calls_on_host
from tileglass.dsls.triton.calls.signature import Kernel, kernel_named
from tileglass.dsls.triton.kernels import TRANSPARENT_WRAPPERS
from tileglass.dsls.triton.language import jit_decorator, member
from tileglass.project.host_code import HostExpression, is_expected_to_fail
from tileglass.rules.launch.host_file import HostFile, LaunchFault
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.call_edits import without_argument


def check(file: HostFile) -> Iterator[LaunchFault]:
    for expression in file.remembered(calls_on_host):
        call = expression.call
        callee = expression.part(call.func)
        is_worth_resolving = callee.callee in TRANSPARENT_WRAPPERS or callee.may_name_kernel()
        kernel = kernel_named(callee) if is_worth_resolving else None
        if kernel is None or kernel.is_opaque or not jit_decorator(kernel.function):
            continue
        if not (_may_be_device_code(expression, kernel) or is_expected_to_fail(expression)):
            name = file.module.text.of(call.func)
            message = f"`{name}` is a kernel, and cannot be called without a grid. Write `{name}[grid](...)`"
            related = (file.related(kernel.function.module, kernel.function.node, "the kernel"),)
            yield LaunchFault(call.func, message, related, _add_grid(expression, call))


def _may_be_device_code(expression: HostExpression, callee: Kernel) -> bool:
    """Whether the caller may be jitted in a way that is not seen here, and so be calling a helper."""
    caller = expression.module.function_at(expression.node.lineno)
    if caller is None:
        return False
    statements = ast_utils.statements(callee.function.node.body)
    if any(isinstance(each, ast.Return) and each.value for each in statements):
        return True
    if any(
        "jit" in part
        for _, each in caller.decorators
        for part in ast_utils.dotted(ast_utils.callee(each)) or ()
    ):
        return True
    used = [node.func for node in ast_utils.walk(caller.node) if isinstance(node, ast.Call)]
    used += [each.annotation for each in ast_utils.parameters(caller.node) if each.annotation]
    return any(member(caller.scope.qualified(each)) for each in used)


def _add_grid(expression: HostExpression, call: ast.Call) -> Fix | None:
    """Launches on the grid that is at hand: a keyword `grid`, or a variable of that name."""
    text = expression.module.text
    after = text.span(call.func).end
    if keyword := next((each for each in call.keywords if each.arg == "grid"), None):
        edits = Edit(after, f"[{text.of(keyword.value)}]"), without_argument(text, call, keyword)
        return Fix("Put the grid in brackets", edits, safe=False)
    if expression.scope.owner("grid") is expression.scope:
        return Fix("Launch it on `grid`", (Edit(after, "[grid]"),), safe=False)
    return None
