"""Finds what code far from a launch may change behind the evaluator's back."""

from __future__ import annotations

import ast

from tileglass.project.dependencies import Search
from tileglass.project.files import Project
from tileglass.project.references import Reference, Symbol, references_nearby
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Module

_READING_METHODS = ("get", "items", "keys", "values", "copy", "index", "count")


def may_be_changed_elsewhere(project: Project, module: Module, name: str, is_mutable: bool) -> bool:
    """Whether a function declares a name `global`, or some code may change the list or dict in it."""
    if name in module.declared_global:
        return True
    if not is_mutable:
        return False
    symbol = Symbol(module, name, module.scope.bindings[name][0].statement)
    return not all(map(_only_reads, references_nearby(project, symbol)))


def _only_reads(reference: Reference) -> bool:
    """The evaluator itself follows the stores at the top level."""
    node, ancestors = reference.node, reference.ancestors
    while isinstance(ancestors[0], ast.Subscript) and ancestors[0].value is node:
        if not isinstance(ancestors[0].ctx, ast.Load):
            return reference.function is None and node is reference.node
        node, ancestors = ancestors[0], ancestors[1:]
    match ancestors[0]:
        case ast.Attribute(_, method):
            return method in _READING_METHODS or (reference.function is None and node is reference.node)
        case (
            ast.keyword(None) | ast.Starred() | ast.comprehension() | ast.For() | ast.Compare() | ast.BinOp()
        ):
            return True
    return node is not reference.node


def project_calls(project: Project, module: Module, function: str) -> bool:
    """Whether any file of the project calls a function by its qualified name."""
    last = function.rpartition(".")[2]
    paths = project.search(Search(module.path.parent, (last,))) if module.path else ()
    return _calls(module, function) or any(
        _calls(each, function) for each in map(project.load, paths) if each
    )


def _calls(module: Module, function: str) -> bool:
    for line in module.lines_naming(function.rpartition(".")[2]):
        statement, within = module.statement_at(line), module.function_at(line)
        calls = (node for node in ast_utils.walk(statement or module.tree) if isinstance(node, ast.Call))
        if any((within.scope if within else module.scope).qualified(call.func) == function for call in calls):
            return True
    return False
