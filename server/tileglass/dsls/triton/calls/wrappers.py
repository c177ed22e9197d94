"""Reads what a decorator puts between a launch and a jit function: a tuner, heuristics, or nothing at all.

A decorator of the project's own is read too, if its text shows that it only applies those, registers the
kernel, or wraps it in an object that passes each launch on as it is.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import field, replace
from functools import cached_property

from tileglass.base.immutable import immutable
from tileglass.dsls.triton.calls.configs import Configs, Entry, read_configs, read_entries
from tileglass.dsls.triton.calls.forwarding import passes_launches_on
from tileglass.dsls.triton.kernels import TRANSPARENT_WRAPPERS
from tileglass.project.files import Project
from tileglass.project.host_code import HostExpression, returned_by
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.occurrences import occurrences
from tileglass.syntax.module import Function
from tileglass.syntax.scopes import Scope

_AUTOTUNE = ("triton.autotune", "triton.runtime.autotune", "triton.runtime.autotuner.autotune")
_HEURISTICS = ("triton.heuristics", "triton.runtime.heuristics", "triton.runtime.autotuner.heuristics")
OWN_WRAPPERS = (*_AUTOTUNE, *_HEURISTICS)
"""The qualified names of Triton's decorators that add arguments to a launch."""
_TUNER_PARAMETERS = (
    "configs",
    "key",
    "prune_configs_by",
    "reset_to_zero",
    "restore_value",
    "pre_hook",
    "post_hook",
)
_DEEPEST = 6


@immutable(eq=False)
class Tuner:
    """A `triton.autotune` that stands between a launch and a jit function."""

    site: HostExpression
    """The decorator that applies it, which may call a function of the project's that does so."""
    arguments: Mapping[str, HostExpression]
    is_spelt_out: bool
    """Whether it has no `*` or `**` among its arguments."""

    @property
    def place(self) -> ast.expr:
        """The node to underline for a fault of the tuner's, in the module of its `site`."""
        return ast_utils.callee(self.site.node)

    @property
    def own_call(self) -> ast.Call | None:
        """The call of `triton.autotune`, if the site is just that, so that a fix may edit its arguments."""
        return self.site.call if self.site.callee in _AUTOTUNE else None

    def argument(self, name: str) -> HostExpression | None:
        """One of its arguments, unless that is left out or None."""
        given = self.arguments.get(name)
        return None if given is None or ast_utils.is_none(given.node) else given

    @cached_property
    def configs(self) -> Configs:
        listed = self.argument("configs")
        return read_configs(listed) if listed else Configs()

    @property
    def is_whole(self) -> bool:
        """Whether all that it adds to a launch is known. A pruner may make configurations of its own."""
        are_whole = self.configs.is_whole and all(config.is_whole for config in self.configs.known)
        return are_whole and self.is_spelt_out and self.argument("prune_configs_by") is None


@immutable(eq=False)
class Heuristics:
    """One use of `triton.heuristics`. It `is_whole` if it has no other entries than these."""

    entries: tuple[Entry, ...]
    is_whole: bool


Wrapper = Tuner | Heuristics


def wrappers_of(decorator: HostExpression) -> list[Wrapper] | None:
    """What a decorator puts around a kernel, from the outermost; None if that cannot be told."""
    return _Reading(decorator.followed()).wrappers(decorator)


@immutable
class _Reading:
    """The reading of one decorator, at some depth in the functions that it calls."""

    site: HostExpression
    passed: Mapping[tuple[Scope, str], HostExpression] = field(default_factory=dict)
    """The value of each parameter of those functions."""
    depth: int = 0

    def wrappers(self, decorator: HostExpression) -> list[Wrapper] | None:
        decorator = decorator.followed()
        name = decorator.scope.qualified(ast_utils.callee(decorator.node))
        if name in TRANSPARENT_WRAPPERS:
            return []
        if self.depth > _DEEPEST:
            return None
        if not isinstance(decorator.node, ast.Call):
            if function := decorator.function():
                return self._applied_by(function)
            return [] if passes_launches_on(decorator) else None
        if name in _HEURISTICS and (table := ast_utils.argument(decorator.node, 0, "values")):
            return [Heuristics(*read_entries(self._value(decorator.part(table))))]
        if name in _AUTOTUNE:
            return [self._tuner([decorator])]
        maker = decorator.part(decorator.node.func).followed()
        if maker.callee == "functools.partial" and maker.call.args:
            if maker.scope.qualified(maker.call.args[0]) not in _AUTOTUNE:
                return None
            bound = ast.Call(maker.call.args[0], maker.call.args[1:], maker.call.keywords)
            return [self._tuner([maker.part(bound), decorator])]
        return self._made_by(decorator)

    def _value(self, given: HostExpression) -> HostExpression:
        """An expression, or what was passed for it if it is a parameter of a function on the way."""
        if isinstance(given.node, ast.Name) and (owner := given.scope.owner(given.node.id)):
            return self.passed.get((owner, given.node.id), given)
        return given

    def _tuner(self, calls: list[HostExpression]) -> Tuner:
        """The tuner that gets the arguments of some calls, as through `functools.partial`."""
        positional = [each.part(given) for each in calls for given in ast_utils.positional(each.call)]
        arguments = dict(zip(_TUNER_PARAMETERS, positional, strict=False))
        for each in calls:
            arguments |= {given.arg: each.part(given.value) for given in each.call.keywords if given.arg}
        is_spelt_out = all(ast_utils.is_spelt_out(each.call) for each in calls)
        return Tuner(self.site, {name: self._value(given) for name, given in arguments.items()}, is_spelt_out)

    def _made_by(self, call: HostExpression) -> list[Wrapper] | None:
        """The wrappers of the decorator that a function of the project's returns."""
        factory = call.part(call.call.func).function()
        if factory is None or factory.decorators or factory.owner or not ast_utils.is_spelt_out(call.call):
            return None
        if len(returned := _always_returned(factory, call.project)) != 1:
            return None
        defaults = ast_utils.defaults(factory.node).items()
        values = {
            name: HostExpression(node, factory.module, factory.outer, call.project) for name, node in defaults
        }
        by_position = (each.arg for each in (*factory.node.args.posonlyargs, *factory.node.args.args))
        given = (
            *zip(by_position, call.call.args, strict=False),
            *((k.arg, k.value) for k in call.call.keywords),
        )
        values |= {name: self._value(call.part(node)) for name, node in given if name}
        unchanged = factory.scope.arguments - factory.scope.touched
        passed = {(factory.scope, name): value for name, value in values.items() if name in unchanged}
        return replace(self, passed={**self.passed, **passed}, depth=self.depth + 1).wrappers(returned[0])

    def _applied_by(self, function: Function) -> list[Wrapper] | None:
        """The wrappers that a function puts around its first parameter, which it must not change."""
        parameters = ast_utils.parameters(function.node)
        if function.decorators or function.owner or not parameters:
            return None
        kernel, deeper = parameters[0].arg, replace(self, depth=self.depth + 1)
        returned = _always_returned(function, self.site.project)
        if not returned or not function.remembered(_leaves_first_argument_alone):
            return None
        chains = [deeper._around(each, kernel) for each in returned]
        return chains[0] if len(chains) == 1 or all(chain == [] for chain in chains) else None

    def _around(self, value: HostExpression, kernel: str) -> list[Wrapper] | None:
        """The wrappers in an expression such as `a(b(kernel))`."""
        value = value.followed()
        match value.node:
            case ast.Name(name) if name == kernel:
                rebindings = (each.statement for each in value.scope.bindings.get(name, []))
                is_as_passed = all(ast_utils.last_line(each) >= value.node.lineno for each in rebindings)
                return [] if is_as_passed else None
            case ast.Call(decorator, [inner]) if self.depth <= _DEEPEST:
                outer = self.wrappers(value.part(decorator))
                rest = replace(self, depth=self.depth + 1)._around(value.part(inner), kernel)
                return None if outer is None or rest is None else [*outer, *rest]
        return None


def _always_returned(function: Function, project: Project) -> list[HostExpression]:
    """All that a function may return, or nothing if it may return None."""
    returns = [each for each in ast_utils.statements(function.node.body) if isinstance(each, ast.Return)]
    is_whole = function.node.body[-1] in returns and all(each.value for each in returns)
    return returned_by(function, project) if is_whole else []


def _leaves_first_argument_alone(function: Function) -> bool:
    """Whether a decorator does no more with a kernel than read its name, list it and return it, wrapped."""
    kernel = ast_utils.parameters(function.node)[0].arg
    harmless: set[ast.expr] = set()
    for node in ast_utils.walk(function.node):
        match node:
            case ast.Attribute(owner, "__name__" | "__qualname__" | "__module__", ast.Load()):
                harmless.add(owner)
            case ast.Attribute(ast.Attribute(owner, "fn"), "__name__", ast.Load()):
                harmless.add(owner)
            case ast.Assign([ast.Subscript()], value) | ast.Expr(
                ast.Call(ast.Attribute(_, "append" | "add"), [value])
            ):
                harmless.add(value)
            case ast.Return(ast.expr() as value):
                harmless.add(_innermost(value))
            case ast.Assign([ast.Name(name) as target], value) if name == kernel:
                harmless.update((target, _innermost(value)))
    return harmless.issuperset(occurrences(kernel, function.node.body))


def _innermost(value: ast.expr) -> ast.expr:
    while isinstance(value, ast.Call) and len(value.args) == 1:
        value = value.args[0]
    return value
