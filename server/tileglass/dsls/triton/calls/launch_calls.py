"""Finds the launches and the kernels in a file, and matches each launch's arguments to the parameters."""

from __future__ import annotations

import ast
import re
from functools import cached_property

from tileglass.base.findings import Fix
from tileglass.base.immutable import immutable
from tileglass.dsls.triton.calls.alternatives import alternatives
from tileglass.dsls.triton.calls.packed_arguments import unpacked
from tileglass.dsls.triton.calls.signature import Kernel, decorated, kernel_named
from tileglass.dsls.triton.calls.wrappers import OWN_WRAPPERS
from tileglass.dsls.triton.kernels import LAUNCH_METHODS
from tileglass.dsls.triton.language import is_jitted
from tileglass.project.host_code import HostExpression, host_calls, is_expected_to_fail
from tileglass.rules.launch.host_file import HostFile
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.call_edits import without_argument
from tileglass.syntax.module import Function
from tileglass.syntax.scopes import Scope

LAUNCH_SIGN = re.compile(r"\][\s\\)]*\(|\.(?:warmup|run)\b")
"""What the text of every launch has in it."""
_OF_METHODS = ("grid", "warmup")


@immutable
class LaunchCall:
    """A launch of a known kernel: `kernel[grid](...)`, `kernel.run(...)` or `kernel.warmup(...)`."""

    expression: HostExpression
    """The call as it is written."""
    call: ast.Call
    """The same, with the arguments that it takes from a tuple, a dict or a `partial` spelt out."""
    launcher: ast.expr
    """The `kernel[grid]` or `kernel.run` that is called, perhaps through a variable."""
    kernel: Kernel

    @property
    def is_editable(self) -> bool:
        """Whether a fix may edit its list of arguments, which it may not if some are written elsewhere."""
        return self.call is self.expression.node

    def removal(self, argument: ast.expr | ast.keyword, title: str) -> Fix | None:
        """The fix that takes an argument out, if the launch is editable."""
        if not self.is_editable:
            return None
        return Fix(title, (without_argument(self.expression.module.text, self.call, argument),), safe=False)

    @property
    def is_warmup(self) -> bool:
        """Whether it may only compile the kernel, and so never look at its grid or its tensors."""
        if not isinstance(self.launcher, ast.Attribute):
            return False
        switch = ast_utils.keyword(self.call, "warmup")
        return not (isinstance(switch, ast.Constant) and switch.value is False)

    @property
    def grid(self) -> HostExpression | None:
        """The launch's grid, unless it has none or may not look at it."""
        if self.is_warmup:
            return None
        if isinstance(self.launcher, ast.Subscript):
            return self.expression.part(self.launcher.slice)
        given = ast_utils.keyword(self.call, "grid")
        return self.expression.part(given) if given else None

    @cached_property
    def keywords(self) -> dict[str, ast.keyword]:
        """The keywords that go on to the kernel's wrappers."""
        own = _OF_METHODS if isinstance(self.launcher, ast.Attribute) else ()
        return {each.arg: each for each in self.call.keywords if each.arg and each.arg not in own}

    @cached_property
    def by_position(self) -> dict[str, ast.expr]:
        """What is passed by position, for each parameter, up to the first `*`."""
        return dict(zip(self.kernel.positional, ast_utils.positional(self.call), strict=False))

    @cached_property
    def arguments(self) -> dict[str, ast.expr]:
        """What is passed for each parameter and option."""
        return self.by_position | {name: keyword.value for name, keyword in self.keywords.items()}

    @property
    def is_spelt_out(self) -> bool:
        """Whether all its arguments are in sight, with none behind a `*` or `**` that could not be read."""
        return ast_utils.is_spelt_out(self.call)

    @cached_property
    def unfilled(self) -> list[str]:
        """The parameters that nothing is seen to give a value."""
        filled = (
            self.arguments.keys()
            | self.kernel.supplied
            | ast_utils.defaults(self.kernel.function.node).keys()
        )
        return [name for name in self.kernel.parameters if name not in filled]

    @property
    def missing(self) -> list[str]:
        """The parameters that surely get no value."""
        return self.unfilled if self.is_spelt_out and self.kernel.supplies_no_more else []

    @cached_property
    def room(self) -> int:
        """How many arguments can go by position, before the first parameter that gets a keyword."""
        taken = self.keywords.keys() | self.kernel.supplied
        return next(
            (i for i, name in enumerate(self.kernel.positional) if name in taken), len(self.kernel.positional)
        )

    @property
    def lines_up(self) -> bool:
        """Whether there is no sign that an argument has slipped to another parameter's place."""
        return len(ast_utils.positional(self.call)) <= self.room and not self.missing


def launched_by(launcher: HostExpression) -> Kernel | None:
    """The kernel that is launched by calling an expression such as `kernel[grid]`."""
    match launcher.node:
        case ast.Subscript(named):
            return kernel_named(launcher.part(named))
        case ast.Attribute(named, method) if (
            method in LAUNCH_METHODS and launcher.part(named).may_name_kernel()
        ):
            return kernel_named(launcher.part(named))
    return None


def calls_on_host(file: HostFile) -> list[HostExpression]:
    """The calls outside jit functions that may be launches."""
    return list(host_calls(file.excerpt, file.project, LAUNCH_SIGN, _is_on_host))


def _is_on_host(function: Function | None) -> bool:
    return function is None or (not is_jitted(function) and _is_on_host(function.parent))


def all_launches(file: HostFile) -> list[LaunchCall]:
    """The launches in a file whose kernels are known."""
    found = []
    for expression in file.remembered(calls_on_host):
        launcher, bound = _launcher_of(expression)
        kernel = launched_by(launcher)
        kernels = [kernel] if kernel else _chosen_kernels(launcher)
        for each in kernels:
            found.append(LaunchCall(expression, unpacked(expression, bound), launcher.node, each))
    return found


def _launcher_of(call: HostExpression) -> tuple[HostExpression, ast.Call | None]:
    """What a call calls, through a local variable, and the call of `functools.partial` in between, if any."""
    callee = call.part(call.call.func)
    if isinstance(callee.node, ast.Name) and _is_assigned_here(callee.node.id, call.scope):
        binding = callee.binding()
        callee = (binding.value if binding else None) or callee
    if callee.callee == "functools.partial" and callee.call.args:
        return callee.part(callee.call.args[0]), callee.call
    return callee, None


def _is_assigned_here(name: str, scope: Scope) -> bool:
    bindings = scope.bindings.get(name, [])
    return bool(bindings) and all(isinstance(each.statement, ast.Assign) for each in bindings)


def _chosen_kernels(launcher: HostExpression) -> list[Kernel]:
    """The kernels among which the code just before a launch chooses, if all of them are known."""
    match launcher.node:
        case ast.Subscript(ast.Name() | ast.IfExp() as named):
            choices = alternatives(launcher.part(named))
            kernels = [kernel_named(each) for each in choices if each.scope is launcher.scope]
            if len(kernels) == len(choices) > 1 and all(kernels):
                return list(filter(None, kernels))
    return []


def checked_launches(file: HostFile) -> list[LaunchCall]:
    """The launches that rules may judge: those that reach the kernel as they are, and are meant to work."""
    clear = (launch for launch in file.remembered(all_launches) if not launch.kernel.is_opaque)
    return [launch for launch in clear if not is_expected_to_fail(launch.expression)]


def defined_kernels(file: HostFile) -> list[Kernel]:
    """The jit functions of an excerpt under their decorators, and those that it wraps by a call."""
    functions = file.excerpt.functions
    kernels = [decorated(each, file.project) for each in functions if is_jitted(each)]
    for expression in file.remembered(calls_on_host):
        if expression.part(expression.call.func).callee in OWN_WRAPPERS:
            wrapped = kernel_named(expression)
            if wrapped and wrapped.function.module is file.module:
                kernels.append(wrapped)
    return kernels
