"""Lists the values that host code chooses among for one variable, where each of them can reach its use."""

from __future__ import annotations

import ast

from tileglass.project.host_code import HostBinding, HostExpression, returned_by
from tileglass.syntax import ast_utils
from tileglass.syntax.scopes import BoundNames

_DEEPEST = 4
_Exit = ast.Return | ast.Raise | ast.Assert | ast.Continue | ast.Break


def alternatives(use: HostExpression, depth: int = 0) -> list[HostExpression]:
    """The expressions that one may stand for, through conditions and the project's functions.

    It is the expression alone if it has no alternatives, or if a later test or exit may rule one of them out.
    """
    found: list[HostExpression] = []
    match use.node:
        case _ if depth > _DEEPEST:
            pass
        case ast.IfExp(_, chosen, otherwise):
            found = [use.part(chosen), use.part(otherwise)]
        case ast.Name(name) if name in use.scope.bindings and name not in use.hidden:
            found = _assigned_before(use, name)
        case ast.Call():
            found = _result_of(use)
    return [each for value in found for each in alternatives(value, depth + 1)] or [use]


def _result_of(call: HostExpression) -> list[HostExpression]:
    function = call.part(call.call.func).function()
    return returned_by(function, call.project) if function and not function.decorators else []


def _assigned_before(use: HostExpression, name: str) -> list[HostExpression]:
    """The values of a local that the statements before a use give it, in the use's own block."""
    around = use.enclosing()
    while len(around) > 1 and isinstance(around[-2], ast.With) and around[-2].body[0] is around[-1]:
        around.pop()
    blocks = ast_utils.blocks(around[-2]) if len(around) > 1 else [use.outermost_block(use.node.lineno)]
    for block in blocks:
        if around and around[-1] in block:
            return _left_by(block[: block.index(around[-1])], name, use)
    return []


def _left_by(block: list[ast.stmt], name: str, use: HostExpression) -> list[HostExpression]:
    """The values that the last of some statements to assign to a local leaves in it."""
    for statement in reversed(block):
        if any(isinstance(each, _Exit) for each in ast_utils.statements([statement])):
            break
        if name in BoundNames([statement]).touched:
            if isinstance(statement, ast.If):
                return [*_left_by(statement.body, name, use), *_left_by(statement.orelse, name, use)]
            return _assigned_by(statement, name, use)
    return []


def _assigned_by(statement: ast.stmt, name: str, use: HostExpression) -> list[HostExpression]:
    if value := HostBinding(name, statement, use.module, use.scope, use.project).value:
        return [value]
    match statement:
        case ast.Assign([ast.Tuple(targets) as whole], ast.Call() as call):
            positions = [i for i, target in enumerate(targets) if ast_utils.dotted(target) == [name]]
            return [
                result.part(result.node.elts[position])
                for result in _result_of(use.part(call))
                for position in positions
                if isinstance(result.node, ast.Tuple)
                and ast_utils.length(result.node) == ast_utils.length(whole)
            ]
    return []
