"""Reads host code without evaluating it: its calls, and the one expression that a name stands for.

This is cheap enough for every keystroke. It answers only where the text leaves no doubt.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from tileglass.base.immutable import immutable
from tileglass.project.definitions import find_definition
from tileglass.project.files import Project
from tileglass.project.index import kernel_search
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module
from tileglass.syntax.scopes import BoundNames, Scope
from tileglass.syntax.segments import Segment

_MOST_ALIASES = 8
_WITH_VALUE = (ast.Expr, ast.Assign, ast.AnnAssign, ast.Return)


@immutable(slots=True)
class HostExpression:
    """An expression, with all that is needed to look up its names.

    `hidden` are the variables of the lambdas and comprehensions around it, which no scope lists.
    """

    node: ast.expr
    module: Module
    scope: Scope
    project: Project
    hidden: frozenset[str] = frozenset()

    def part(self, node: ast.expr) -> HostExpression:
        """Another expression in the same scope."""
        return HostExpression(node, self.module, self.scope, self.project, self.hidden)

    def inside(self, node: ast.expr) -> HostExpression:
        """A part of this lambda or comprehension, in which its variables are bound."""
        return replace(self, node=node, hidden=self.hidden | _variables(self.node))

    @property
    def call(self) -> ast.Call:
        """The node of an expression that is known to be a call."""
        assert isinstance(self.node, ast.Call)
        return self.node

    @property
    def callee(self) -> str | None:
        """The qualified name of what this calls, if it is a call."""
        return self.scope.qualified(self.node.func) if isinstance(self.node, ast.Call) else None

    def binding(self) -> HostBinding | None:
        """The one statement that gives this name, or this attribute of a module, its value here."""
        parts = ast_utils.dotted(self.node)
        if parts is None or parts[0] in self.hidden:
            return None
        if len(parts) == 1 and parts[0] in self.scope.arguments:
            rebound = _reaching([each.statement for each in self.scope.bindings.get(parts[0], [])], self)
            return HostBinding(parts[0], rebound, self.module, self.scope, self.project) if rebound else None
        found = find_definition(self.project, self.module, self.scope, tuple(parts))
        if found is None or found.rest or found.name in found.module.declared_global:
            return None
        statements = [binding.statement for binding in found.bindings]
        if len(statements) == 1:
            statement: ast.stmt | None = statements[0]
        else:
            statement = _reaching(statements, self) if found.scope is self.scope else None
        return (
            HostBinding(found.name, statement, found.module, found.scope, self.project) if statement else None
        )

    def followed(self) -> HostExpression:
        """The expression that this one stands for, through plain assignments; else itself."""
        return self._followed()[0]

    def _followed(self) -> tuple[HostExpression, HostBinding | None]:
        current, binding = self, self.binding()
        for _ in range(_MOST_ALIASES):
            if binding is None or (value := binding.value) is None or binding.changes:
                break
            current, binding = value, value.binding()
        return current, binding

    def integer(self, depth: int = 0) -> int | None:
        """The integer that this surely is: a literal, a name for one, or a product of those."""
        followed = self.followed()
        match followed.node:
            case ast.Constant(value) if type(value) is int:
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(value)) if type(value) is int:
                return -value
            case ast.Subscript(sizes, ast.Constant(int(index))) if depth < _MOST_ALIASES:
                listed = followed.part(sizes).followed()
                if isinstance(listed.node, ast.Tuple) and index < (ast_utils.length(listed.node) or 0):
                    return listed.part(listed.node.elts[index]).integer(depth + 1)
            case ast.BinOp(left, ast.Mult(), right) if depth < _MOST_ALIASES:
                first, second = (followed.part(side).integer(depth + 1) for side in (left, right))
                return None if first is None or second is None else first * second
        return None

    def may_name_kernel(self) -> bool:
        """Whether a name is worth resolving. For an import that means parsing, so the index is asked."""
        parts = ast_utils.dotted(self.node)
        if parts is None:
            return False
        owner = self.scope.owner(parts[0])
        if owner is None and self.scope.owner("*") is None:
            return False
        bindings = owner.bindings.get(parts[0], []) if owner else []
        origins = [binding.imported for binding in bindings] if owner else [parts[0]]
        if not any(origins):
            # Most calls are of a tensor's methods. Only a class, or the `self` of one, holds a kernel.
            is_class = any(isinstance(binding.statement, ast.ClassDef) for binding in bindings)
            return len(parts) == 1 or is_class or self._method_of(parts[0]) is not None
        name = ".".join([origins[0] or "", *parts[1:]]).rpartition(".")[2]
        return bool(self.module.path and self.project.search(kernel_search(self.module.path.parent, name)))

    def _method_of(self, name: str) -> Function | None:
        """The method that this is directly in, if a name is its `self` or `cls`."""
        method = self.module.function_at(self.node.lineno) if name in self.scope.arguments else None
        if method is None or not method.takes_self:
            return None
        return method if [each.arg for each in ast_utils.parameters(method.node)[:1]] == [name] else None

    def function(self) -> Function | None:
        """The function of the project that this stands for, as in `scale`, `ops.scale` or `self.scale`."""
        named, binding = self._followed()
        if binding:
            return binding.module.function_of.get(binding.statement)
        if isinstance(named.node, ast.Attribute) and (owner := named.part(named.node.value).named_class()):
            module, node = owner
            members = BoundNames(node.body).bindings.get(named.node.attr, [])
            return module.function_of.get(members[0].statement) if len(members) == 1 else None
        return None

    def named_class(self) -> tuple[Module, ast.ClassDef] | None:
        """The class that this names, or whose `self` or `cls` it is."""
        if isinstance(self.node, ast.Name) and (method := self._method_of(self.node.id)) and method.owner:
            return self.module, method.owner
        binding = self.binding()
        if binding and isinstance(binding.statement, ast.ClassDef):
            return binding.module, binding.statement
        return None

    def enclosing(self) -> list[ast.stmt]:
        """The statements of its own scope that this is in, from the outermost."""
        return enclosing_statements(self.outermost_block(self.node.lineno), self.node.lineno)

    def outermost_block(self, line: int) -> list[ast.stmt]:
        """The body of its scope. Of a module's, it is only the part at a line, since no more is read."""
        return self.module.segment_at(line).statements if self.scope is self.module.scope else self.scope.body


@immutable(slots=True)
class HostBinding:
    """A statement that binds a name in a scope."""

    name: str
    statement: ast.stmt
    module: Module
    scope: Scope
    project: Project

    @property
    def changes(self) -> list[ast.stmt]:
        """The statements of the scope that store into the name's value, or call a method that changes it."""
        binders = [binding.statement for binding in self.scope.bindings[self.name]]
        return [each for each in self.scope.changes.get(self.name, []) if each not in binders]

    @property
    def value(self) -> HostExpression | None:
        """The expression that is assigned to the name, if it has one of its own."""
        match self.statement:
            case ast.Assign([ast.Name()], value) | ast.AnnAssign(value=ast.expr() as value):
                return self.expression(value)
            case ast.Assign([ast.Tuple(targets) as whole], ast.Tuple(values) as given):
                if ast_utils.length(whole) == ast_utils.length(given) is not None:
                    for target, value in zip(targets, values, strict=True):
                        if isinstance(target, ast.Name) and target.id == self.name:
                            return self.expression(value)
        return None

    def expression(self, node: ast.expr) -> HostExpression:
        return HostExpression(node, self.module, self.scope, self.project)


def returned_by(function: Function, project: Project) -> list[HostExpression]:
    """The expressions that a function's `return` statements give."""
    returns = (each for each in ast_utils.statements(function.node.body) if isinstance(each, ast.Return))
    return [
        HostExpression(each.value, function.module, function.scope, project) for each in returns if each.value
    ]


def enclosing_statements(body: list[ast.stmt], line: int) -> list[ast.stmt]:
    """The statements of one scope that lie around a line, from the outermost."""
    found: list[ast.stmt] = []
    blocks = [body]
    while blocks:
        if statement := next(ast_utils.statements_covering(blocks.pop(), line), None):
            found.append(statement)
            blocks = [] if isinstance(statement, ast_utils.Definition) else ast_utils.blocks(statement)
    return found


def _reaching(statements: list[ast.stmt], use: HostExpression) -> ast.stmt | None:
    """The one of several bindings in a scope that every path to a use in it has passed last."""
    around = use.enclosing()
    earlier = [each for each in statements if ast_utils.last_line(each) < use.node.lineno]
    if not earlier or not around or any(each in around[:-1] for each in statements):
        return None
    last = earlier[-1]
    blocks = [use.outermost_block(last.lineno)]
    for outer, inner in pairwise(around):
        blocks += [block for block in ast_utils.blocks(outer) if inner in block]
    depth = next((depth for depth, block in enumerate(blocks) if last in block), None)
    if depth is None or any(each.lineno == use.node.lineno and each is not around[-1] for each in statements):
        return None
    for loop in (each for each in around[depth:] if isinstance(each, ast.For | ast.While)):
        if any(loop.lineno <= each.lineno <= ast_utils.last_line(loop) for each in statements):
            return None
    return last


def _variables(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Lambda):
        return {each.arg for each in ast_utils.children(node.args) if isinstance(each, ast.arg)}
    return {name for each in getattr(node, "generators", ()) for name in ast_utils.names_in(each.target)}


class Excerpt(NamedTuple):
    """A part of a file: some statements of its top level, and some of its functions."""

    module: Module
    statements: Sequence[ast.stmt] = ()
    functions: Sequence[Function] = ()

    @staticmethod
    def of(module: Module, segment: Segment) -> Excerpt:
        return Excerpt(module, segment.statements, module.functions_in(segment))


def host_calls(
    excerpt: Excerpt, project: Project, sign: re.Pattern[str], is_wanted: Callable[[Function], bool]
) -> Iterator[HostExpression]:
    """The calls in an excerpt's own statements, and in those of its functions that are wanted.

    To save a walk, only the calls with which a statement or its value starts are given, unless the
    statement's text has `sign` in it.
    """
    module = excerpt.module
    scopes = [(excerpt.statements, module.scope, True)]
    for each in filter(is_wanted, excerpt.functions):
        scopes.append((each.node.body, each.scope, bool(sign.search(module.source_of(each.node)))))
    for body, scope, may_have_sign in scopes:
        for statement in ast_utils.statements(body):
            if not isinstance(statement, _WITH_VALUE) or (value := statement.value) is None:
                continue
            if may_have_sign and sign.search(module.source_of(statement)):
                yield from _calls_in(HostExpression(value, module, scope, project))
                continue
            while isinstance(value, (ast.Call, ast.Subscript)):
                if isinstance(value, ast.Call):
                    yield HostExpression(value, module, scope, project)
                value = value.func if isinstance(value, ast.Call) else value.value


def _calls_in(whole: HostExpression) -> Iterator[HostExpression]:
    pending: list[tuple[ast.AST, frozenset[str]]] = [(whole.node, frozenset())]
    while pending:
        node, hidden = pending.pop()
        if isinstance(node, (ast.Name, ast.Constant, ast.Attribute)) and not _is_called_on(node):
            continue
        if isinstance(node, ast.Call):
            yield HostExpression(node, whole.module, whole.scope, whole.project, hidden)
        elif variables := _variables(node):
            hidden |= variables
        pending += [(child, hidden) for child in ast_utils.children(node)]


def _is_called_on(node: ast.expr) -> bool:
    return isinstance(ast_utils.root(node), ast.Call)


def is_expected_to_fail(expression: HostExpression) -> bool:
    """Whether code stands where its failure is caught: in `pytest.raises` and the like, or in a `try`."""
    for statement in expression.enclosing():
        if isinstance(statement, ast.Try) and statement.handlers:
            if expression.node.lineno < statement.handlers[0].lineno:
                return not all(isinstance(handler.body[-1], ast.Raise) for handler in statement.handlers)
        elif isinstance(statement, ast.With) and expects_failure(statement):
            return True
    return False


def expects_failure(statement: ast.With) -> bool:
    """Whether a `with` catches what its body raises, as `pytest.raises` and `contextlib.suppress` do."""
    managers = (ast_utils.dotted(ast_utils.callee(item.context_expr)) or [""] for item in statement.items)
    return any(
        parts[-1] in ("raises", "suppress") or parts[-1].startswith("assertRaises") for parts in managers
    )
