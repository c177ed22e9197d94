"""Triton's own names, and the decorators that make a function Triton's."""

from __future__ import annotations

import ast
from functools import lru_cache

from tileglass.project.queries.names import Names
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module
from tileglass.syntax.scopes import Scope

_JIT = {"triton.jit", "triton.runtime.jit", "triton.runtime.jit.jit", "triton.experimental.gluon.jit"}
_LANGUAGES = ("triton.language.core.", "triton.language.", "triton.experimental.gluon.language.")

_ONLY_IN_KERNELS = ("load", "store", "program_id")


@lru_cache(maxsize=4096)
def member(name: str | None) -> str | None:
    """The last part of a name in Triton's language, such as `load` for `triton.language.load`; else None."""
    return next((name.removeprefix(p) for p in _LANGUAGES if name and name.startswith(p)), None)


def is_constexpr(annotation: ast.expr | None, names: Names | Scope) -> bool:
    """Whether an annotation is `tl.constexpr`, through an alias, or in a string as Triton reads one."""
    if isinstance(annotation, ast.Name):
        return "constexpr" in (names.qualified(annotation) or annotation.id)
    if isinstance(annotation, ast.Attribute):
        return "constexpr" in annotation.attr
    return annotation is not None and "constexpr" in ast.unparse(annotation)


def jit_decorator(function: Function) -> ast.expr | None:
    """A function's `triton.jit` or `gluon.jit` decorator, if it has one."""
    return next((decorator for name, decorator in function.decorators if name in _JIT), None)


def implied_jit(function: Function) -> ast.expr | None:
    """The `jit` that compiles a function which is jitted by a call, or by a decorator of the project's."""
    return None if jit_decorator(function) else function.remembered(_implied_jit)


def _implied_jit(function: Function) -> ast.expr | None:
    if made := function.module.remembered(_jitted_by_call).get(function.name):
        return made if not function.decorators else None
    is_builtin = any(name and name.startswith("triton.language") for name, _ in function.decorators)
    if (
        not function.decorators
        or is_builtin
        or not function.scope.arguments.isdisjoint(("_semantic", "_builder"))
    ):
        return None
    if not any(f".{name}(" in function.source for name in _ONLY_IN_KERNELS):
        return None
    # These raise anywhere else, so the decorator must be a wrapper of `jit`.
    own = (s for s in ast_utils.statements(function.node.body) if not ast_utils.blocks(s))
    for call in (
        node for statement in own for node in ast_utils.walk(statement) if isinstance(node, ast.Call)
    ):
        if member(name := function.scope.qualified(call.func)) in _ONLY_IN_KERNELS:
            module = "triton.experimental.gluon" if "gluon" in (name or "") else "triton"
            return ast.parse(f"__import__({module!r}, fromlist=['jit']).jit", mode="eval").body
    return None


def _jitted_by_call(module: Module) -> dict[str, ast.expr]:
    """For each `kernel = triton.jit(function)`, the `jit` with its options, by the function's name."""
    found = {}
    for line in module.lines_with("jit("):
        match module.statement_at(line):
            case ast.Assign([ast.Name()], ast.Call(maker, [ast.Name(function)], options)):
                if module.scope.qualified(ast_utils.callee(maker)) in _JIT:
                    found[function] = ast.Call(maker, [], options) if options else maker
    return found


def is_jitted(function: Function) -> bool:
    """Whether Triton compiles a function, through its decorator or a call of `jit`."""
    return bool(jit_decorator(function) or implied_jit(function))


def tuner_configs(function: Function) -> ast.expr | None:
    """The list of configurations of `triton.autotune`, or of a project's own tuner that takes `configs`."""
    return next(filter(None, (configs_of(name, decorator) for name, decorator in function.decorators)), None)


def configs_of(name: str | None, decorator: ast.expr) -> ast.expr | None:
    """The list of configurations that one decorator takes, given its qualified name."""
    if name == "triton.autotune" and isinstance(decorator, ast.Call):
        return ast_utils.argument(decorator, 0, "configs")
    return ast_utils.keyword(decorator, "configs")
