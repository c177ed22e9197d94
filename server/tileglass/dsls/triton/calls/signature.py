"""What a kernel takes at a launch: its parameters, less those that its tuner and heuristics supply."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import cached_property

from tileglass.base.immutable import immutable
from tileglass.dsls.triton.calls.configs import Config, Entry
from tileglass.dsls.triton.calls.wrappers import Heuristics, Tuner, Wrapper, wrappers_of
from tileglass.dsls.triton.language import is_constexpr, is_jitted, jit_decorator
from tileglass.project.files import Project
from tileglass.project.host_code import HostExpression
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module

_MOST_WRAPPERS = 8


@immutable
class Kernel:
    """A jit function with its wrappers, from the outermost. None stands for one that cannot be read."""

    function: Function
    wrappers: tuple[Wrapper | None, ...]

    @property
    def name(self) -> str:
        return self.function.name

    @cached_property
    def parameters(self) -> dict[str, ast.arg]:
        return {parameter.arg: parameter for parameter in ast_utils.parameters(self.function.node)}

    @cached_property
    def positional(self) -> list[str]:
        """The parameters that can be passed by position."""
        given = self.function.node.args
        return [parameter.arg for parameter in (*given.posonlyargs, *given.args)]

    def is_constexpr(self, name: str) -> bool:
        """Whether a parameter is annotated as a compile-time constant."""
        return is_constexpr(self.parameters[name].annotation, self.function.outer)

    @property
    def is_opaque(self) -> bool:
        """Whether something may take other arguments than the function does, or change them on their way."""
        given = self.function.node.args
        return None in self.wrappers or bool(given.vararg or given.kwarg)

    @property
    def tuners(self) -> list[Tuner]:
        return [wrapper for wrapper in self.wrappers if isinstance(wrapper, Tuner)]

    @property
    def configs(self) -> list[Config]:
        return [config for tuner in self.tuners for config in tuner.configs.known]

    @property
    def heuristics(self) -> list[Entry]:
        return [entry for each in self.wrappers if isinstance(each, Heuristics) for entry in each.entries]

    @cached_property
    def supplied(self) -> set[str]:
        """The names that a heuristic or some configuration is known to give."""
        return {entry.name for entry in self.heuristics}.union(*(config.names for config in self.configs))

    @property
    def supplies_no_more(self) -> bool:
        """Whether `supplied` has all that the wrappers give."""
        return all(wrapper is not None and wrapper.is_whole for wrapper in self.wrappers)

    def as_seen_by(self, wrapper: Wrapper) -> Kernel:
        """The kernel without the wrappers outside one, which have no say in what names that one may use."""
        position = next(i for i, each in enumerate(self.wrappers) if each is wrapper)
        return replace(self, wrappers=self.wrappers[position:])


def decorated(function: Function, project: Project) -> Kernel:
    """A jit function under its own decorators."""
    wrappers: list[Wrapper | None] = []
    for name, decorator in function.decorators:
        if decorator is not jit_decorator(function) and name != "staticmethod":
            found = wrappers_of(HostExpression(decorator, function.module, function.outer, project))
            wrappers += [None] if found is None else found
    return Kernel(function, tuple(wrappers))


def kernel_named(expression: HostExpression, depth: int = 0) -> Kernel | None:
    """The kernel that an expression of host code surely stands for, through imports, aliases and wrappers."""
    if depth > _MOST_WRAPPERS:
        return None
    expression = expression.followed()
    if isinstance(expression.node, ast.Call) and expression.node.args:
        kernel = kernel_named(expression.part(expression.node.args[0]), depth + 1)
        added = wrappers_of(expression.part(expression.node.func)) if kernel else None
        return replace(kernel, wrappers=(*added, *kernel.wrappers)) if kernel and added is not None else None
    if function := expression.function():
        return decorated(function, expression.project) if is_jitted(function) else None
    return _held_by_object(expression, depth)


def _held_by_object(expression: HostExpression, depth: int) -> Kernel | None:
    """The kernel in `self.kernel`, if the constructor puts it there and the file sets that nowhere else."""
    match expression.node:
        case ast.Attribute(ast.Name(name) as owner, attribute) if name in expression.scope.arguments:
            found = expression.part(owner).named_class()
        case _:
            return None
    if found is None:
        return None
    module, definition = found
    constructors = (each for each in definition.body if getattr(each, "name", None) == "__init__")
    for constructor in filter(None, map(module.function_of.get, constructors)):
        for statement in constructor.node.body:
            match statement:
                case ast.Assign([ast.Attribute(ast.Name(), stored)], value) if stored == attribute:
                    held = HostExpression(value, module, constructor.scope, expression.project)
                    kernel = kernel_named(held, depth + 1) if held.may_name_kernel() else None
                    return kernel if kernel and _stores_of(module, attribute) == 1 else None
    return None


def _stores_of(module: Module, attribute: str) -> int:
    statements = set(map(module.statement_at, module.lines_naming(attribute)))
    targets = (target for statement in statements if statement for target in ast_utils.targets(statement))
    return sum(isinstance(target, ast.Attribute) and target.attr == attribute for target in targets)
