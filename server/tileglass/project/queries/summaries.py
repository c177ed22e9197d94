"""What a function does to its arguments, read from its own text alone."""

from __future__ import annotations

import ast

from tileglass.base.immutable import immutable
from tileglass.syntax import ast_utils
from tileglass.syntax.ast_utils import Access, Lvalue


@immutable
class AccessStep:
    """A read of a place, or a store into it. `line` counts from the `def`.

    `headers` are the tests and iterables around it, each as `if` or `for` and the function that it calls.
    """

    place: Lvalue
    is_store: bool
    line: int
    headers: tuple[tuple[str, str], ...] = ()


@immutable
class CallStep:
    """A call that is given some of the function's own places, as its receiver or as arguments."""

    callee: tuple[str, ...]
    receiver: Lvalue | None
    arguments: tuple[Lvalue | None, ...]
    keywords: tuple[tuple[str, Lvalue], ...]
    line: int


@immutable
class Summary:
    """The reads, stores and calls of a function, in order of execution.

    Their places start from parameters and from free names.
    """

    parameters: tuple[str, ...]
    steps: tuple[AccessStep | CallStep, ...]


def summarize(function: ast.FunctionDef | ast.Lambda) -> Summary:
    """The summary of a function or a lambda."""
    reader = _Reader(function)
    for part in function.body if isinstance(function.body, list) else [function.body]:
        reader.visit(part)
    return Summary(tuple(p.arg for p in ast_utils.parameters(function)), tuple(reader.steps))


class _Reader(ast.NodeVisitor):
    def __init__(self, function: ast.FunctionDef | ast.Lambda) -> None:
        self.steps: list[AccessStep | CallStep] = []
        self._first_line = function.lineno
        self._locals: dict[str, Lvalue | None] = {}
        self._nonlocals: set[str] = set()
        self._headers: tuple[tuple[str, str], ...] = ()

    def _place(self, node: ast.expr) -> Lvalue | None:
        if (place := ast_utils.lvalue_of(node)) is None or place[0] not in self._locals:
            return place
        alias = self._locals[place[0]]
        return alias and (alias[0], (*alias[1], *place[1]))

    def _access(self, node: ast.expr, is_store: bool, more: Access = ()) -> None:
        if place := self._place(node):
            line = node.lineno - self._first_line
            self.steps.append(AccessStep((place[0], (*place[1], *more)), is_store, line, self._headers))

    def _bind(self, target: ast.expr, given: Lvalue | None) -> None:
        for leaf in ast_utils.leaves(target):
            if isinstance(leaf, ast.Name) and leaf.id not in self._nonlocals:
                self._locals[leaf.id] = given if leaf is target else None
            else:
                self._keys(leaf)
                self._access(leaf, is_store=True)

    def _keys(self, node: ast.expr) -> None:
        for key in ast_utils.keys(node):
            self.visit(key)
        if not isinstance(root := ast_utils.root(node), ast.Name):
            self.visit(root)

    def _read(self, node: ast.expr) -> None:
        self._keys(node)
        self._access(node, is_store=False)

    visit_Name = visit_Attribute = visit_Subscript = _read

    def visit_Nonlocal(self, node: ast.Nonlocal) -> None:
        self._nonlocals.update(node.names)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        for target in node.targets:
            # `a.b = a.b` changes nothing.
            if (
                ast_utils.lvalue_of(target) != ast_utils.lvalue_of(node.value)
                or ast_utils.dotted(target) is None
            ):
                self._bind(target, self._place(node.value))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.visit_Assign(ast.Assign([node.target], node.value))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.visit(node.value)
        self._read(node.target)
        place = self._place(node.target)
        if place and isinstance(node.op, ast.Add) and isinstance(node.value, ast.List | ast.ListComp):
            self.steps.append(CallStep(("extend",), place, (), (), node.lineno - self._first_line))
        else:
            self._bind(node.target, None)

    def _under(self, kind: str, header: ast.expr, body: list[ast.stmt]) -> None:
        called = ast_utils.dotted(header.func) if isinstance(header, ast.Call) else None
        outer, self._headers = self._headers, (*self._headers, (kind, called[-1] if called else ""))
        for statement in body:
            self.visit(statement)
        self._headers = outer

    def visit_If(self, node: ast.If | ast.While) -> None:
        self.visit(node.test)
        self._under("if", node.test, [*node.body, *node.orelse])

    visit_While = visit_If

    def visit_For(self, node: ast.For) -> None:
        self.visit(node.iter)
        items = self._place(node.iter)
        self._bind(node.target, items and (items[0], (*items[1], None)))
        self._under("for", node.iter, [*node.body, *node.orelse])

    def _inner_scope(self, node: ast.AST, own: set[str]) -> None:
        outer = self._locals
        self._locals = {**outer, **dict.fromkeys(own)}
        first = len(self.steps)
        self.generic_visit(node)
        # It may never run.
        self.steps[first:] = [s for s in self.steps[first:] if isinstance(s, AccessStep) and not s.is_store]
        self._locals = outer

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> None:
        self._inner_scope(node, {p.arg for p in ast_utils.parameters(node)})
        if isinstance(node, ast.FunctionDef):
            self._locals[node.name] = None

    visit_Lambda = visit_FunctionDef

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        self._inner_scope(node, set().union(*(ast_utils.names_in(g.target) for g in node.generators)))

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_Call(self, node: ast.Call) -> None:
        for given in (*node.args, *(keyword.value for keyword in node.keywords)):
            self.visit(given)
        receiver = None
        if isinstance(node.func, ast.Attribute):
            self._read(node.func.value)
            receiver = self._place(node.func.value)
        else:
            self.visit(node.func)
        match node:
            case ast.Call(ast.Name("setattr"), [owner, ast.Constant(str(name)), _]):
                self._access(owner, is_store=True, more=(f".{name}",))
        callee = tuple(ast_utils.dotted(node.func) or [getattr(node.func, "attr", "")])
        arguments = tuple(map(self._place, ast_utils.positional(node)))
        keywords = tuple((k.arg, place) for k in node.keywords if k.arg and (place := self._place(k.value)))
        if receiver or keywords or any(arguments):
            self.steps.append(CallStep(callee, receiver, arguments, keywords, node.lineno - self._first_line))
