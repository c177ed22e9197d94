"""Reads the grid of a launch, and the functions that Triton calls with a dict of the arguments."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.project.host_code import HostExpression, returned_by
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.occurrences import occurrences
from tileglass.syntax.module import Function


def grid_values(grid: HostExpression) -> list[HostExpression]:
    """The expressions that give a grid its sizes: the grid itself, or what it returns if it is a function."""
    followed = _made(grid)
    if isinstance(followed.node, ast.Lambda):
        return [followed.inside(followed.node.body)]
    if function := _plain_function(followed):
        return returned_by(function, grid.project)
    return [followed if followed.scope is not grid.followed().scope else grid]


def _made(grid: HostExpression) -> HostExpression:
    """What a grid stands for, through a call of the project's function that returns a tuple or a function."""
    grid = grid.followed()
    maker = _plain_function(grid.part(grid.node.func)) if isinstance(grid.node, ast.Call) else None
    match returned_by(maker, grid.project) if maker else []:
        case [returned]:
            made = returned.followed()
            if isinstance(made.node, ast.Lambda | ast.Tuple) or _plain_function(made):
                return made
    return grid


def _plain_function(named: HostExpression) -> Function | None:
    """The function of the project that a name stands for, unless a decorator may change what it does."""
    function = named.function()
    return function if function and all(name == "staticmethod" for name, _ in function.decorators) else None


def axes_of(grid: HostExpression) -> int | None:
    """The most axes that a grid can have, if that is known."""
    lengths = [ast_utils.length(value.followed().node) for value in grid_values(grid)]
    return None if None in lengths else max(filter(None, lengths), default=None)


def keys_read(callback: HostExpression) -> Iterator[tuple[str, HostExpression]]:
    """The keys that a grid function or a heuristic always reads from its dict, each with its literal."""
    callback, skipped = _made(callback), 0
    if isinstance(callback.node, ast.Lambda):
        definition: ast.Lambda | ast.FunctionDef = callback.node
        body: list[ast.AST] = [callback.node.body]
    elif function := _plain_function(callback):
        skipped = int(bool(function.owner and not function.decorators))  # A method's `self`.
        definition, body = function.node, list(function.node.body)
        callback = HostExpression(callback.node, function.module, function.scope, callback.project)
    else:
        return
    for parameter in ast_utils.parameters(definition)[skipped:][:1]:
        subscripts = [
            node for part in body for node in ast_utils.walk(part) if isinstance(node, ast.Subscript)
        ]
        read = {node.value for node in subscripts if isinstance(node.ctx, ast.Load)}
        # Any other use may test for a key, or add one.
        if read.issuperset(own := occurrences(parameter.arg, body)):
            for node in _always_run(body):
                match node:
                    case ast.Subscript(owner, ast.Constant(str(key)) as literal) if owner in own:
                        yield key, callback.part(literal)


def _always_run(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield node
        if isinstance(node, ast.If | ast.IfExp):
            yield from _always_run([node.test])
            if any(isinstance(inner, ast.Return) for inner in ast_utils.walk(node)):
                return
        elif isinstance(node, ast.BoolOp):
            yield from _always_run([node.values[0]])
        elif not isinstance(node, ast.Try):
            yield from _always_run(list(ast_utils.children(node)))
