"""Recognizes a class that wraps a kernel and passes each launch on as it is, as a cache of launches does."""

from __future__ import annotations

import ast

from tileglass.project.host_code import HostExpression, enclosing_statements
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function
from tileglass.syntax.scopes import BoundNames

_INTERFACE = (
    "triton.KernelInterface",
    "triton.runtime.KernelInterface",
    "triton.runtime.jit.KernelInterface",
)
_OTHER_WAYS_IN = ("__new__", "__getitem__", "__call__", "__getattribute__")
_ONLY_READING = ("get", "items", "keys", "values")


def passes_launches_on(named: HostExpression) -> bool:
    """Whether a name is that of a `KernelInterface` whose `run` hands all it gets to its kernel."""
    binding = named.binding()
    if binding is None or not isinstance(definition := binding.statement, ast.ClassDef):
        return False
    bases = [binding.scope.qualified(base) for base in definition.bases]
    members = BoundNames(definition.body).bindings
    if len(bases) != 1 or bases[0] not in _INTERFACE or definition.decorator_list:
        return False
    if not members.keys().isdisjoint(_OTHER_WAYS_IN) or not members.keys() >= {"__init__", "run"}:
        return False
    constructor, run = (
        binding.module.function_of.get(members[name][-1].statement) for name in ("__init__", "run")
    )
    if constructor is None or run is None or run.decorators:
        return False
    holder = constructor.remembered(_attribute_for_kernel)
    return holder is not None and holder == run.remembered(_attribute_that_is_run)


def _attribute_for_kernel(constructor: Function) -> str | None:
    """The `fn` of a constructor's `self.fn = kernel`, where `kernel` is its only argument."""
    names = [each.arg for each in ast_utils.parameters(constructor.node)]
    if len(names) != 2:
        return None
    for statement in constructor.node.body:
        match statement:
            case ast.Assign([ast.Attribute(ast.Name(owner), attribute)], ast.Name(value)) if [
                owner,
                value,
            ] == names:
                return attribute
        if names[1] in BoundNames([statement]).touched:
            break
    return None


def _attribute_that_is_run(run: Function) -> str | None:
    """The `fn` of `self.fn.run(*args, **kwargs)`, if a method makes that launch and no other with `run`."""
    given = run.node.args
    if len(ast_utils.parameters(run.node)) != 1 or given.vararg is None or given.kwarg is None:
        return None
    rest = given.vararg.arg, given.kwarg.arg
    if not run.scope.touched.isdisjoint(rest):
        return None
    launches = []
    for node in ast_utils.walk(run.node):
        match node:
            case ast.Attribute(ast.Name(name), method) if name in rest and method not in _ONLY_READING:
                return None
            case ast.Subscript(ast.Name(name), _, ast.Del()) if name in rest:
                return None
            case ast.Call(ast.Attribute(_, "run")):
                launches.append(node)
    match launches:
        case [
            ast.Call(
                ast.Attribute(ast.Attribute(ast.Name(), attribute)),
                [ast.Starred(ast.Name(positional))],
                [ast.keyword(None, ast.Name(keywords))],
            ) as launch
        ] if (positional, keywords) == rest:
            around = enclosing_statements(run.node.body, launch.lineno)
            return None if any(isinstance(each, ast.Try) and each.handlers for each in around) else attribute
    return None
