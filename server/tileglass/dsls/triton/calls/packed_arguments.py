"""Spells out the arguments that a launch takes from a tuple, a dict or a `functools.partial` at hand."""

from __future__ import annotations

import ast

from tileglass.dsls.triton.calls.configs import read_entries
from tileglass.project.host_code import HostExpression
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.occurrences import occurrences


def unpacked(launch: HostExpression, bound: ast.Call | None = None) -> ast.Call:
    """A call as it would be with each `*` and `**` spelt out where it can be; the call itself if none can.

    `bound` is the call of `functools.partial` that made its callee. Every argument keeps its own position.
    """
    call = launch.call
    if bound is None and ast_utils.is_spelt_out(call):
        return call
    arguments: list[ast.expr] = []
    for given in (*(bound.args[1:] if bound else ()), *call.args):
        arguments += _elements(launch, given)
    keywords = [each for given in call.keywords for each in _keywords(launch, given)]
    if bound:
        overridden = {each.arg for each in keywords}
        earlier = [each for given in bound.keywords for each in _keywords(launch, given)]
        # An unread `**` may override any of them.
        kept = (each for each in earlier if each.arg is None or overridden.isdisjoint((each.arg, None)))
        keywords = [*kept, *keywords]
    elif arguments == call.args and keywords == call.keywords:
        return call
    return ast.copy_location(ast.Call(call.func, arguments, keywords), call)


def _elements(launch: HostExpression, given: ast.expr) -> list[ast.expr]:
    if isinstance(given, ast.Starred):
        match _unchanged(launch.part(given.value)):
            case ast.Tuple(elements) | ast.List(elements):
                return elements
    return [given]


def _keywords(launch: HostExpression, given: ast.keyword) -> list[ast.keyword]:
    if given.arg is not None or (table := _unchanged(launch.part(given.value))) is None:
        return [given]
    entries, is_whole = read_entries(launch.part(table))
    if not is_whole or isinstance(table, ast.Name):
        return [given]
    keywords = []
    for entry in entries:
        keyword = ast.copy_location(ast.keyword(entry.name, entry.value.node), entry.key)
        if isinstance(entry.key, ast.expr):
            keyword.end_lineno, keyword.end_col_offset = (
                entry.value.node.end_lineno,
                entry.value.node.end_col_offset,
            )
        keywords.append(keyword)
    return keywords


def _unchanged(packed: HostExpression) -> ast.expr | None:
    """The expression that a `*` or `**` unpacks, if it is in the same scope and is never changed."""
    if not isinstance(packed.node, ast.Name):
        return packed.node if isinstance(packed.node, ast.Tuple | ast.List | ast.Dict | ast.Call) else None
    name = packed.node.id
    binding = packed.binding() if name in packed.scope.bindings else None
    if binding is None or binding.scope is not packed.scope or binding.changes or binding.value is None:
        return None
    value = binding.value.node
    if isinstance(value, ast.Tuple):
        return value
    only_read: set[ast.expr] = set()
    for node in (node for statement in packed.scope.body for node in ast_utils.walk(statement)):
        match node:
            case ast.Starred(inner) | ast.keyword(None, inner) | ast.Subscript(inner, _, ast.Load()):
                only_read.add(inner)
    reads = (node for node in occurrences(name, packed.scope.body) if not isinstance(node.ctx, ast.Store))
    return value if only_read.issuperset(reads) else None
