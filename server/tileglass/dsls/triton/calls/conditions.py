"""Finds the conditions on the way to a launch, any of which may keep some GPUs away from it.

A project's targets say which GPUs it runs on, and not that each of its launches runs on all of them.
"""

from __future__ import annotations

import ast

from tileglass.project.dependencies import Search
from tileglass.project.files import Project
from tileglass.project.host_code import HostExpression, enclosing_statements
from tileglass.project.references import Reference, Symbol, references_to
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module

_LEVELS_OF_CALLERS = 4
_SKIPPING = ("pytest.mark.skip", "pytest.mark.xfail", "unittest.skip")
_CALLED_THROUGH_CLASS = ("__init__", "__call__", "forward", "backward")
"""The methods that run without being named, wherever their class is used."""


def is_for_any_gpu(launch: HostExpression) -> bool:
    """Whether some path leads to a launch with no test on it, in its own function or in the callers."""
    module, line = launch.module, launch.node.lineno
    if _is_conditional(module, line):
        return False
    return not has_only_conditional_callers(module.function_at(line), launch.project)


def has_only_conditional_callers(function: Function | None, project: Project) -> bool:
    """Whether every path to a function may have a test on it. One that nothing uses is open to any caller."""
    reached, seen = [function], {function}
    for _ in range(_LEVELS_OF_CALLERS):
        callers = []
        for each in reached:
            if each is None:
                return False
            if _may_be_left_out(each):
                continue
            uses = _uses(each, project)
            if not uses and _is_offered_to_all(each, project):
                return False
            callers += [use.function for use in uses if _is_plain_call(use)]
        reached = [each for each in dict.fromkeys(callers) if each not in seen]
        seen.update(reached)
    return True


def _may_be_left_out(function: Function) -> bool:
    """Whether a function is defined under a condition, or is a test that may be skipped."""
    is_skipped = any(name and name.startswith(_SKIPPING) for name, _ in function.decorators)
    return is_skipped or _has_test(_statements_around(function.module, function.parent, function.node.lineno))


def _is_offered_to_all(function: Function, project: Project) -> bool:
    """Whether a function with no reference in sight is one that code outside the project may just call."""
    if (function.owner and function.name not in _CALLED_THROUGH_CLASS) or project.may_have_unseen_files():
        return False
    if (path := function.module.path) is None:
        return True
    # A name that an import binds only on some machines has no references, as it may stand for anything.
    name = function.owner.name if function.owner else function.name
    are_conditional = []
    for module in filter(None, map(project.load, project.search(Search(path.parent, (name, path.stem))))):
        for line in module.lines_naming(name):
            if isinstance(statement := module.statement_at(line), ast.ImportFrom):
                are_conditional.append(_is_conditional(module, statement.lineno))
    return not (are_conditional and all(are_conditional))


def _uses(function: Function, project: Project) -> list[Reference]:
    if function.owner and function.name in _CALLED_THROUGH_CLASS:
        return references_to(project, Symbol(function.module, function.owner.name, function.owner))
    return references_to(project, Symbol.of(function))


def _is_plain_call(use: Reference) -> bool:
    """Whether a reference is surely called, unlike one that is imported under a test or put in a table."""
    match use.ancestors:
        case (ast.Call(callee), *_) if callee is use.node:
            pass
        case (ast.Attribute(_, "apply") as method, ast.Call(callee), *_) if callee is method:
            pass
        case _:
            return False
    if any(isinstance(each, ast.IfExp | ast.BoolOp) for each in use.ancestors):
        return False
    name = (ast_utils.dotted(use.node) or [""])[0]
    owner = use.scope.owner(name)
    for binding in owner.bindings.get(name, []) if owner else []:
        if binding.imported and _is_conditional(use.module, binding.statement.lineno):
            return False
    return not _is_conditional(use.module, use.node.lineno)


def _is_conditional(module: Module, line: int) -> bool:
    """Whether a line stands under a test in its own scope, or after a statement that may leave that."""
    function = module.function_at(line)
    if function:
        body = function.node.body
    else:
        body = [statement for segment in module.segments_naming("raise") for statement in segment.statements]
    exits = (each for each in ast_utils.statements(body) if isinstance(each, ast.Return | ast.Raise))
    if any(ast_utils.last_line(each) < line for each in exits):
        return True
    return _has_test(_statements_around(module, function, line))


def _statements_around(module: Module, function: Function | None, line: int) -> list[ast.stmt]:
    return enclosing_statements(function.node.body if function else module.segment_at(line).statements, line)


def _has_test(statements: list[ast.stmt]) -> bool:
    tests = (each for each in statements if isinstance(each, ast.If | ast.Match | ast.Try))
    return not all(map(ast_utils.is_main_block, tests))
