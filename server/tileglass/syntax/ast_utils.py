"""Small questions about syntax trees."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from tileglass.base.spans import Span
from tileglass.syntax.embedded import EmbeddedModule
from tileglass.syntax.text import Node, Text

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | EmbeddedModule
Access = tuple[str | int | None, ...]
"""The attributes and keys that follow a name, such as `.a[0]`. None is a key that is not a literal."""
Lvalue = tuple[str, Access]

_SIMPLE = frozenset({ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return})
_SEQUENCES = (ast.Tuple, ast.List)
_STEPS = (ast.Attribute, ast.Subscript)
GROWING = frozenset({"append", "extend", "insert", "pop", "remove", "clear"})
"""The methods that change the length of a list."""
MUTATING = GROWING | {"reverse", "sort", "update", "setdefault", "add"}


def blocks(statement: ast.stmt) -> list[list[ast.stmt]]:
    """The lists of statements directly inside a statement."""
    if type(statement) in _SIMPLE:
        return []
    match statement:
        case ast.If() | ast.For() | ast.AsyncFor() | ast.While():
            return [statement.body, statement.orelse]
        case ast.With() | ast.AsyncWith() | ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [statement.body]
        case EmbeddedModule():
            return [statement.body]
        case ast.Try() | ast.TryStar():
            handlers = [handler.body for handler in statement.handlers]
            return [statement.body, *handlers, statement.orelse, statement.finalbody]
        case ast.Match():
            return [case.body for case in statement.cases]
    return []


def statements(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """Every statement of one scope in source order, without the bodies of nested definitions."""
    pending = list(body)[::-1]
    while pending:
        yield (statement := pending.pop())
        if type(statement) not in _SIMPLE and not isinstance(statement, Definition):
            for block in reversed(blocks(statement)):
                pending += reversed(block)


def walk(node: ast.AST) -> list[ast.AST]:
    """What `ast.walk` gives, in its order and three times as fast, but for operators and contexts."""
    found = [node]
    for each in found:
        if type(each) is not ast.Name and type(each) is not ast.Constant:
            found += children(each)
    return found


def children(node: ast.AST) -> list[ast.AST]:
    """The nodes directly inside a node, but for operators and contexts."""
    found: list[ast.AST] = []
    for name in node._fields:
        part = getattr(node, name, None)
        if type(part) is list:
            for each in part:
                if isinstance(each, ast.AST) and not isinstance(each, ast.cmpop):
                    found.append(each)
        elif isinstance(part, ast.AST) and part._fields:
            found.append(part)
    return found


def statement_at(body: list[ast.stmt], line: int) -> ast.stmt | None:
    """The innermost statement at a line, in any scope."""
    found, inner = None, [body]
    while inner:
        block = inner.pop()
        index = bisect_left(block, line, key=last_line)
        if index < len(block) and first_line(block[index]) <= line:
            found, inner = block[index], blocks(block[index])
    return found


def statements_covering(body: list[ast.stmt], line: int) -> Iterator[ast.stmt]:
    """The statements of one block that lie on a line: several, if semicolons join them."""
    index = bisect_left(body, line, key=last_line)
    while index < len(body) and first_line(body[index]) <= line:
        yield body[index]
        index += 1


def targets(statement: ast.stmt) -> list[ast.expr]:
    """What a statement itself assigns to, with tuples taken apart."""
    # Nearly every statement is one of these, and `match` is slow.
    if type(statement) is ast.Assign and len(whole := statement.targets) == 1 and type(whole[0]) is ast.Name:
        return whole[:]
    if type(statement) is ast.Expr or type(statement) is ast.If:
        return []
    match statement:
        case ast.Assign():
            whole = statement.targets
        case ast.AugAssign() | ast.For() | ast.AnnAssign(value=ast.expr()):
            whole = [statement.target]
        case ast.With():
            whole = [item.optional_vars for item in statement.items if item.optional_vars]
        case _:
            return []
    return [leaf for target in whole for leaf in leaves(target)]


def leaves(target: ast.expr) -> list[ast.expr]:
    """The single targets in the target of an assignment, with tuples and stars taken apart."""
    if isinstance(target, _SEQUENCES):
        return [leaf for element in target.elts for leaf in leaves(element)]
    return leaves(target.value) if isinstance(target, ast.Starred) else [target]


def changed_by(statement: ast.stmt) -> set[str]:
    """The names that a statement itself binds, stores into, or changes with a method such as `append`."""
    changed = targets(statement)
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(owner, method))) if method in MUTATING:
            changed.append(owner)
    return {base.id for base in map(root, changed) if isinstance(base, ast.Name)}


def root(expression: ast.expr) -> ast.expr:
    """The expression that a chain of attributes and subscripts starts from: the `a` of `a.b[c].d`."""
    while isinstance(expression, _STEPS):
        expression = expression.value
    return expression


def dotted(expression: ast.expr) -> list[str] | None:
    """The parts of a dotted name such as `a.b.c`; None for any other expression."""
    if type(expression) is ast.Name:
        return [expression.id]
    if type(expression) is not ast.Attribute:
        return None
    if type(owner := expression.value) is ast.Name:
        return [owner.id, expression.attr]
    return [*parts, expression.attr] if (parts := dotted(owner)) else None


def lvalue_of(expression: ast.expr) -> Lvalue | None:
    """The name and the steps of an access such as `a.b[0]`; None for any other expression."""
    steps: list[str | int | None] = []
    while isinstance(expression, _STEPS):
        if isinstance(expression, ast.Attribute):
            steps.append(f".{expression.attr}")
        else:
            key = expression.slice.value if isinstance(expression.slice, ast.Constant) else None
            steps.append(key if isinstance(key, int | str) else None)
        expression = expression.value
    return (expression.id, tuple(reversed(steps))) if isinstance(expression, ast.Name) else None


def keys(expression: ast.expr) -> Iterator[ast.expr]:
    """The `i` and `j` of `a[i].b[j]`."""
    while isinstance(expression, _STEPS):
        if isinstance(expression, ast.Subscript):
            yield expression.slice
        expression = expression.value


def spell(place: Lvalue) -> str:
    """A place as a message shows it, such as `a.b[0]`."""
    steps = ("[…]" if s is None else s if str(s).startswith(".") else f"[{s!r}]" for s in place[1])
    return place[0] + "".join(map(str, steps))


def length(expression: ast.expr | None) -> int | None:
    """The number of items in a tuple or a list that is spelt out; None for any other expression."""
    if not isinstance(expression, _SEQUENCES):
        return None
    return None if ast.Starred in map(type, expression.elts) else len(expression.elts)


def positional(call: ast.Call) -> list[ast.expr]:
    """The positional arguments of a call, up to the first that is starred."""
    for position, given in enumerate(call.args):
        if type(given) is ast.Starred:
            return call.args[:position]
    return call.args[:]


def is_spelt_out(call: ast.Call) -> bool:
    """Whether a call has no `*` or `**` among its arguments."""
    return len(positional(call)) == len(call.args) and all(each.arg for each in call.keywords)


def is_none(node: ast.expr | None) -> bool:
    """Whether an expression is the literal `None`."""
    return isinstance(node, ast.Constant) and node.value is None


def is_main_block(statement: ast.stmt) -> bool:
    """Whether a statement is `if __name__ == "__main__":`."""
    match statement:
        case ast.If(ast.Compare(left, [ast.Eq()], [right])):
            sides = {getattr(side, "id", None) or getattr(side, "value", None) for side in (left, right)}
            return sides == {"__name__", "__main__"}
    return False


def argument(call: ast.Call, position: int, name: str) -> ast.expr | None:
    """What a call passes for a parameter, at its position or by its name."""
    given = positional(call)
    return given[position] if position < len(given) else keyword(call, name)


def callee(expression: ast.expr) -> ast.expr:
    """The `f` of `f(...)`, or the expression itself: a decorator with or without arguments."""
    return expression.func if isinstance(expression, ast.Call) else expression


def keyword(call: ast.expr, name: str) -> ast.expr | None:
    """What a call passes for a keyword; None if it passes none, or is no call."""
    if not isinstance(call, ast.Call):
        return None
    return next((given.value for given in call.keywords if given.arg == name), None)


def names_in(node: ast.AST) -> set[str]:
    """The variables that occur in a node."""
    return {child.id for child in walk(node) if isinstance(child, ast.Name)}


def identifiers_in(node: ast.AST) -> set[str]:
    """The names and the attributes that occur in a node."""
    return names_in(node) | {child.attr for child in walk(node) if isinstance(child, ast.Attribute)}


def parameters(function: ast.FunctionDef | ast.Lambda) -> list[ast.arg]:
    """The parameters of a function in order, without `*args` and `**kwargs`."""
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def defaults(function: ast.FunctionDef | ast.Lambda) -> dict[str, ast.expr]:
    """The default value of each parameter that has one."""
    given = function.args
    positional = zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False)
    named = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    return {parameter.arg: value for parameter, value in (*positional, *named) if value is not None}


def first_line(statement: ast.stmt) -> int:
    """The line on which a statement starts, its decorators included."""
    decorators = statement.decorator_list if isinstance(statement, Definition) else []
    return decorators[0].lineno if decorators else statement.lineno


def last_line(node: Node) -> int:
    assert node.end_lineno is not None
    return node.end_lineno


def headline(text: Text, node: Node) -> Span:
    """What to underline for a node: of a compound statement its header, of a function its name."""
    whole = text.span(node)
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            word = text.after(whole.start, "def" if isinstance(node, ast.FunctionDef) else "class")
            rest = text.line(word.line)[word.column :]
            start = word.column + len(rest) - len(rest.lstrip())
            return Span(word.line, start, word.line, start + len(node.name))
        case ast.If() | ast.While():
            return whole.to(text.span(node.test))
        case ast.For():
            return whole.to(text.span(node.iter))
        case ast.With():
            return whole.to(text.span(node.items[-1].optional_vars or node.items[-1].context_expr))
    return whole
