"""The functions and classes that a kernel uses, as plain data that outlasts an edit elsewhere."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import NamedTuple

from tileglass.base.findings import Related
from tileglass.base.immutable import immutable
from tileglass.project.definitions import Definition, find_definition
from tileglass.project.files import Project
from tileglass.project.queries.summaries import Summary, summarize
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module
from tileglass.syntax.scopes import Binding, Scope


class QueryContext(NamedTuple):
    """The function from which a name is looked up, and the project that it is in."""

    function: Function
    project: Project

    def find(self, parts: tuple[str, ...]) -> Definition | None:
        """The definition of a dotted name, as the function sees it."""
        return find_definition(self.project, self.function.module, self.function.scope, parts)


@immutable
class Helper:
    """A function by its file, which is None for the analysed function's own, and its key there."""

    path: Path | None
    key: str
    name: str
    decorators: tuple[str | None, ...]


@immutable
class Class:
    """What is known of a class.

    It `is_plain` if it and all its bases were read, and none is decorated. `mutators` are the methods of a
    library's class that are known to change the object.
    """

    name: str
    is_plain: bool = False
    methods: tuple[tuple[str, Helper], ...] = ()
    mutators: frozenset[str] = frozenset()
    is_dataclass: bool = False

    def method(self, name: str) -> Helper | None:
        return next((helper for known, helper in self.methods if known == name), None)


def function_of(context: QueryContext, helper: Helper | None) -> Function | None:
    """The function that a helper stands for; with no helper, the analysed function."""
    if helper is None:
        return context.function
    module = context.project.load(helper.path) if helper.path else context.function.module
    return module.functions.get(helper.key) if module else None


def _helper(context: QueryContext, function: Function) -> Helper:
    path = None if function.module is context.function.module else function.module.path
    return Helper(path, function.key, function.name, tuple(name for name, _ in function.decorators))


def find_helper(context: QueryContext, question: tuple[Helper | None, tuple[str, ...]]) -> Helper | None:
    """The function that a name stands for, within a helper or else within the analysed function."""
    within = function_of(context, question[0])
    match QueryContext(within, context.project).find(question[1]) if within else None:
        case Definition(module, _, [binding], ()) if binding.statement in module.function_of:
            return _helper(context, module.function_of[binding.statement])
    return None


def find_summary(context: QueryContext, helper: Helper) -> Summary | None:
    """The summary of what a helper does to its arguments."""
    function = function_of(context, helper)
    return function.remembered(_summary) if function else None


def _summary(function: Function) -> Summary:
    return summarize(function.node)


def find_line(context: QueryContext, question: tuple[Helper, int]) -> Related | None:
    """A line of a helper, counted from its `def`."""
    helper, offset = question
    function = function_of(context, helper)
    if function is None:
        return None
    return Related(function.module.text.line_span(function.node.lineno + offset), "", helper.path)


def returned_length(context: QueryContext, helper: Helper) -> int | None:
    """The length of the tuple that a function returns, if it always spells one out."""
    if (function := function_of(context, helper)) is None:
        return None
    lengths = {
        ast_utils.length(statement.value)
        for statement in ast_utils.statements(function.node.body)
        if isinstance(statement, ast.Return)
    }
    return lengths.pop() if len(lengths) == 1 else None


def find_class(context: QueryContext, parts: tuple[str, ...]) -> Class | None:
    """The class that a dotted name stands for."""
    return _class_at(context, context.find(parts), depth=0)


def own_class(context: QueryContext, _: None) -> Class | None:
    """The class of which the analysed function is a method."""
    function = context.function
    return (
        _class(context, function.module, function.outer, function.owner, depth=0) if function.owner else None
    )


def _class_at(context: QueryContext, found: Definition | None, depth: int) -> Class | None:
    match found:
        case Definition(module, scope, [binding], ()) if isinstance(binding.statement, ast.ClassDef):
            return _class(context, module, scope, binding.statement, depth) if depth < 8 else None
    return None


def _class(context: QueryContext, module: Module, scope: Scope, node: ast.ClassDef, depth: int) -> Class:
    own = (module.function_of[member] for member in node.body if member in module.function_of)
    methods = [(function.name, _helper(context, function)) for function in own][::-1]
    is_plain = not node.decorator_list and not node.keywords
    for base in node.bases:
        parts = ast_utils.dotted(base)
        found = find_definition(context.project, module, scope, tuple(parts)) if parts else None
        inherited = _class_at(context, found, depth + 1)
        if inherited:
            methods += inherited.methods
        is_plain = is_plain and inherited is not None and inherited.is_plain
    decorators = [scope.qualified(ast_utils.callee(decorator)) for decorator in node.decorator_list]
    is_dataclass = decorators == ["dataclasses.dataclass"] and not node.bases
    return Class(node.name, is_plain, tuple(methods), is_dataclass=is_dataclass)


def mutable_globals(context: QueryContext, _: None) -> tuple[tuple[str, str], ...]:
    """The module's lists, dicts and objects that the analysed function names, each with its type."""
    function = context.function
    known = function.module.remembered(_mutable_globals)
    # This is asked again on every edit, so the tree is walked only if the text has one of the words.
    likely = known.keys() & function.words if known else set()
    named = sorted(likely & ast_utils.names_in(function.node)) if likely else []
    return tuple((name, known[name]) for name in named if function.scope.owner(name) is function.module.scope)


def _mutable_globals(module: Module) -> dict[str, str]:
    found = {}
    for name, bindings in module.scope.bindings.items():
        match bindings:
            case [Binding(ast.Assign(value=ast.List() | ast.Dict() as made))]:
                found[name] = type(made).__name__.lower()
            case [Binding(ast.Assign(value=ast.Call(ast.Name(maker))))]:
                classes = (b.statement for b in module.scope.bindings.get(maker, []))
                is_namespace = module.scope.resolve((maker,)) == "types.SimpleNamespace"
                if is_namespace or any(isinstance(c, ast.ClassDef) for c in classes):
                    found[name] = "object"
    return found
