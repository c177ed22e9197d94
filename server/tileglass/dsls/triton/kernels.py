"""Tells Triton's kernels from its helpers, and finds their launches, from the references to them."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial

from tileglass.base.immutable import immutable
from tileglass.dsls.triton.inductor.decorator import inductor_decorator
from tileglass.dsls.triton.language import is_jitted, member, tuner_configs
from tileglass.project.definitions import find_definition
from tileglass.project.files import Project
from tileglass.project.references import Reference, Symbol, may_hide_uses, references_to
from tileglass.syntax import ast_utils
from tileglass.syntax.comments import pin_comments
from tileglass.syntax.embedded import EmbeddedModule
from tileglass.syntax.module import Function

LAUNCH_METHODS = ("warmup", "run")
"""These take a launch's arguments, with the grid as a keyword."""

TRANSPARENT_WRAPPERS = (
    "triton.jit",
    "triton.experimental.gluon.jit",
    "torch.library.wrap_triton",
    "torch.library.capture_triton",
    "torch._library.capture_triton",
)
"""What these return is launched with the same arguments as what they are given."""

_LAUNCH_WRAPPERS = ("triton.autotune", "triton.heuristics")
_MOST_ALIASES = 16


class Role(StrEnum):
    """What is known of the values that a jit function's plain parameters get."""

    LAUNCHED = "launched"
    """A launch makes each a run-time scalar or pointer."""
    SKETCHED = "sketched"
    """Nothing uses it yet, and it stands outside any package, so it is presumably a kernel in the making."""
    CALLED = "called"
    """A caller may pass anything, constants and blocks included."""


@immutable
class LaunchSite:
    """A call that launches a kernel: `kernel[grid](...)`, `kernel.warmup(...)` or `kernel.run(...)`.

    `is_direct` is false if the kernel gets there through a name that may hold another one, or through a
    wrapper that may add arguments.
    """

    reference: Reference
    call: ast.Call
    is_direct: bool


@dataclass
class Uses:
    """All that a project does with one jit function."""

    launches: list[LaunchSite] = field(default_factory=list)
    on_host: list[Reference] = field(default_factory=list)
    """Every reference in host code, launches included."""
    is_called: bool = False
    """Whether a jit function names it, or a launch passes it to one."""
    is_template: bool = False
    """Whether host code reads its source, to generate other code from."""
    may_have_more: bool = False
    """Whether code that has not been read may launch it or call it."""


@immutable
class Standing:
    """What a jit function is in its project, as plain data."""

    role: Role
    is_entry: bool
    """Whether it is a kernel, which gets builds of its own."""
    may_be_called: bool
    is_compiled: bool

    def role_beside(self, has_helpers: bool) -> Role:
        """Its role in its file. A file that has helpers may be a library of them, and has no sketches."""
        return Role.CALLED if has_helpers and self.role is Role.SKETCHED else self.role


def uses_of(function: Function, project: Project) -> Uses:
    """The uses of a jit function, under its own name and its aliases, in any file of the project."""
    return project.remembered(function, _find_uses)


def standing_of(function: Function, project: Project, is_recorded: bool) -> Standing | None:
    """What a function is to Triton; None if it is not jitted. A run may have launched it all the same."""
    key = standing_of, function.key, is_recorded
    return project.lasting(function.module, function.segment, key, partial(_standing, function, is_recorded))


def _standing(function: Function, is_recorded: bool, project: Project) -> Standing | None:
    if not (is_recorded or is_jitted(function)):
        return None
    uses = uses_of(function, project)
    role, is_entry = _role(function, uses, project)
    if uses.may_have_more and not uses.launches and not inductor_decorator(function):
        role = Role.CALLED
    # A template's own text is never compiled.
    is_compiled = is_recorded or bool(uses.launches) or uses.is_called or not uses.is_template
    return Standing(role, is_entry or is_recorded, uses.is_called or uses.may_have_more, is_compiled)


def _role(function: Function, uses: Uses, project: Project) -> tuple[Role, bool]:
    """A jit function's role, and whether it is an entry kernel."""
    if function.takes_self:
        return Role.CALLED, False
    if uses.launches or tuner_configs(function) or inductor_decorator(function):
        return Role.LAUNCHED, True
    if uses.is_called or function.owner or _returns_value(function):
        return Role.CALLED, False
    if pin_comments(function) or _reads_program_id(function):
        return Role.LAUNCHED, True
    path = function.module.path
    may_be_exported = path is not None and project.stamp(path.with_name("__init__.py")) is not None
    return Role.CALLED if uses.on_host or may_be_exported else Role.SKETCHED, True


def _find_uses(function: Function, project: Project) -> Uses:
    uses, symbols = Uses(), [_first_symbol(function)]
    for symbol, is_direct in symbols:
        for reference in references_to(project, symbol):
            if reference.function and is_jitted(reference.function):
                uses.is_called |= reference.function is not function
                continue
            if reference in uses.on_host:
                continue
            uses.on_host.append(reference)
            node, ancestors, is_plain = _unwrapped(reference)
            if call := _launch_call(node, ancestors):
                uses.launches.append(LaunchSite(reference, call, is_direct and is_plain))
            elif (alias := _alias(reference, node, ancestors[0])) and len(symbols) < _MOST_ALIASES:
                is_only = len(reference.scope.bindings[alias.name]) == 1
                symbols.append((alias, is_direct and is_plain and is_only))
            else:
                uses.is_called |= _is_launch_argument(reference)
                uses.is_template |= _is_read_as_text(project, reference)
    uses.may_have_more = may_hide_uses(project, uses.on_host)
    return uses


def _first_symbol(function: Function) -> tuple[Symbol, bool]:
    """The name that host code launches a function by, and whether that gives it just the call's arguments."""
    symbol, module = Symbol.of(function), function.module
    if inductor_decorator(function):
        around = next(ast_utils.statements_covering(module.tree.body, function.node.lineno))
        if isinstance(around, EmbeddedModule):
            symbol = Symbol(module, around.name, around)
        return replace(symbol, is_local=True), False
    # A name that is defined twice, or rebound to a wrapper, may launch something else.
    return symbol, symbol.owner is not None or len(function.outer.bindings.get(symbol.name, ())) == 1


def _unwrapped(reference: Reference) -> tuple[ast.AST, tuple[ast.AST, ...], bool]:
    """The widest expression that still stands for the kernel, its ancestors, and whether it surely does."""
    node: ast.AST = reference.node
    ancestors, is_plain = reference.ancestors, True
    while True:
        parent = ancestors[0]
        if isinstance(parent, ast.IfExp) and parent.test is not node:
            is_plain = False
        elif isinstance(parent, ast.Call) and parent.args[:1] == [node]:
            wrapper = reference.scope.qualified(ast_utils.callee(parent.func))
            if wrapper not in (*TRANSPARENT_WRAPPERS, *_LAUNCH_WRAPPERS):
                return node, ancestors, is_plain
            is_plain = is_plain and wrapper in TRANSPARENT_WRAPPERS
        else:
            return node, ancestors, is_plain
        node, ancestors = parent, ancestors[1:]


def _launch_call(kernel: ast.AST, ancestors: tuple[ast.AST, ...]) -> ast.Call | None:
    match ancestors:
        case (ast.Subscript(value) as launcher, ast.Call(func) as call, *_):
            return call if value is kernel and func is launcher else None
        case (ast.Attribute(_, method) as launcher, ast.Call(func) as call, *_):
            return call if method in LAUNCH_METHODS and func is launcher else None
    return None


def _alias(reference: Reference, kernel: ast.AST, parent: ast.AST) -> Symbol | None:
    """The name that `alias = kernel` binds."""
    match parent:
        case ast.Assign([ast.Name(name)], value) if value is kernel and name in reference.scope.bindings:
            return Symbol(reference.module, name, parent, is_local=reference.function is not None)
    return None


def _is_launch_argument(reference: Reference) -> bool:
    call = next((node for node in reference.ancestors[:2] if isinstance(node, ast.Call)), None)
    return call is not None and isinstance(call.func, ast.Subscript) and not reference.is_called


def _is_read_as_text(project: Project, reference: Reference) -> bool:
    """Whether the function's source is read here, or by the project's function that it is passed to."""
    if _reads_source(reference):
        return True
    call = reference.ancestors[0]
    if not isinstance(call, ast.Call) or not (parts := ast_utils.dotted(call.func)):
        return False
    found = find_definition(project, reference.module, reference.scope, tuple(parts))
    callee = found.module.function_of.get(found.bindings[-1].statement) if found else None
    if callee is None:
        return False
    calls = (node for node in ast_utils.walk(callee.node) if isinstance(node, ast.Call))
    return any((callee.scope.qualified(each.func) or "").startswith("inspect.getsource") for each in calls)


def _reads_source(reference: Reference) -> bool:
    for node in reference.ancestors[:2]:
        if isinstance(node, ast.Attribute) and node.attr == "src":
            return True
        if isinstance(node, ast.Call):
            return (reference.scope.qualified(node.func) or "").startswith("inspect.getsource")
    return False


def _returns_value(function: Function) -> bool:
    return any(isinstance(s, ast.Return) and s.value for s in ast_utils.statements(function.node.body))


def _reads_program_id(function: Function) -> bool:
    calls = (node for node in ast_utils.walk(function.node) if isinstance(node, ast.Call))
    return any(member(function.scope.qualified(call.func)) == "program_id" for call in calls)
