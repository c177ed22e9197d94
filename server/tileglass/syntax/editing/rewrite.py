"""Collects changes to a function's lines, keeping its comments, indentation and line endings."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Container, Iterable
from itertools import count

from tileglass.base.spans import Edit, Span
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.call_edits import with_argument
from tileglass.syntax.editing.occurrences import identifiers, occurrences
from tileglass.syntax.text import Text

_OPERATORS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.MatMult: "@",
}  # fmt: skip


def operator_of(statement: ast.AugAssign) -> str:
    """The operator of an augmented assignment, as in `+` for `+=`."""
    return _OPERATORS[type(statement.op)]


def needs_parentheses(statement: ast.Assign | ast.AugAssign) -> bool:
    """Whether the assigned value, as written, would fall apart as an operand or an element."""
    if isinstance(statement, ast.AugAssign):
        return not isinstance(
            statement.value, ast.Name | ast.Constant | ast.Call | ast.Attribute | ast.Subscript
        )
    bare = statement.value.end_col_offset == statement.end_col_offset
    elements = statement.value.elts if isinstance(statement.value, ast.Tuple) else []
    return bare and bool(elements) and elements[0].col_offset == statement.value.col_offset


def operand(text: Text, node: ast.expr) -> str:
    """The text of an expression, in parentheses unless it binds tighter than any operator."""
    is_tight = isinstance(node, ast.Name | ast.Constant | ast.Call | ast.Attribute | ast.Subscript)
    return text.of(node) if is_tight and node.lineno == node.end_lineno else f"({text.of(node)})"


class NoFix(Exception):
    """The code is in a form that a fix cannot be sure to keep the meaning of."""


def fresh_name(function: ast.FunctionDef, name: str) -> str:
    """A name like `name` that hides nothing that the function uses, and that nothing in it hides."""
    return unused_name(name, identifiers(function))


def unused_name(name: str, taken: Container[str]) -> str:
    """A name, with the first number appended that keeps it out of `taken`."""
    return next(fresh for n in count(1) if (fresh := f"{name}{n if n > 1 else ''}") not in taken)


def renamed(text: Text, function: ast.FunctionDef, name: str, within: Iterable[ast.AST]) -> tuple[Edit, ...]:
    """The edits that give a local a fresh name in some parts of a function."""
    fresh = fresh_name(function, name)
    return tuple(Edit(span, fresh) for span in sorted(map(text.span, occurrences(name, within))))


def separated(text: Text, edit: Edit) -> Edit:
    """An edit with a space wherever its text would run into a neighbouring word, as after `if` in `if(a)`."""
    span, new = edit.span, edit.text
    before = text.line(span.line)[: span.column][-1:]
    after = text.line(span.end_line)[span.end_column :][:1]
    if _is_word(before) and _is_word(new[:1]):
        new = f" {new}"
    if _is_word(after) and _is_word(new[-1:]):
        new = f"{new} "
    return Edit(span, new)


def _is_word(character: str) -> bool:
    return character.isalnum() or character == "_"


def inserted_before(text: Text, statement: ast.stmt, line: str) -> tuple[Edit, ...]:
    """The edit that puts a line before a statement; none for an `elif`, or if it does not start its line."""
    start, indent = text.span(statement).start, text.indent(statement.lineno)
    if start.column != len(indent) or text.line(start.line).startswith("elif", start.column):
        return ()
    return (Edit(start, f"{line}{text.newline}{indent}"),)


class Rewrite:
    """A set of changes to one function's lines, which becomes one edit.

    Work from the outside in: indentation asked for after `deepen` includes the deepening.
    """

    def __init__(self, text: Text, function: ast.FunctionDef) -> None:
        self._text = text
        self._function = function
        self.unit = text.indent(function.body[0].lineno).removeprefix(text.indent(function.lineno)) or "    "
        self._replacements: list[Edit] = []
        self._depth: Counter[int] = Counter()
        self._inserted: list[tuple[int, tuple[int, int, int], list[str]]] = []

    def indent_of(self, statement: ast.stmt) -> str:
        return self._text.indent(statement.lineno) + self.unit * self._depth[statement.lineno]

    def stands_alone(self, body: list[ast.stmt]) -> bool:
        """Whether each statement starts its own line, unlike one after a header or a semicolon."""
        return all(self._text.span(s).column == len(self._text.indent(s.lineno)) for s in body)

    def assigned_value(self, statement: ast.stmt) -> str | None:
        """The value of a one-line assignment to a name, as an argument would spell it."""
        if not isinstance(statement, ast.Assign | ast.AugAssign) or statement.lineno != statement.end_lineno:
            return None
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        if not isinstance(target, ast.Name) or isinstance(statement.value, ast.NamedExpr):
            return None
        value = self._text.of(statement.value)
        value = f"({value})" if needs_parentheses(statement) else value
        return value if isinstance(statement, ast.Assign) else f"{target.id} {operator_of(statement)} {value}"

    def replace(self, span: Span, text: str) -> None:
        """Replaces a span, and drops earlier replacements within it."""
        if span != span.start:
            kept = (e for e in self._replacements if not span.contains(e.span.line, e.span.column))
            self._replacements = list(kept)
        self._replacements.append(separated(self._text, Edit(span, text)))

    def add_item(self, container: ast.Call | ast.List, item: str) -> None:
        """Adds a last argument to a call, or a last element to a list."""
        edit = with_argument(self._text, container, None, item)
        self.replace(edit.span, edit.text)

    def delete_line(self, number: int) -> None:
        self._replacements.append(
            Edit(self._text.line_span(number - 1).end.to(self._text.line_span(number)), "")
        )

    def _indented_lines(self, first: int, last: int) -> list[int]:
        """The lines in a range that have an indentation, which blank ones and those in a string do not."""
        strings = (n for n in ast_utils.walk(self._function) if isinstance(n, ast.Constant | ast.JoinedStr))
        continued = {
            line for node in strings for line in range(node.lineno + 1, ast_utils.last_line(node) + 1)
        }
        return [n for n in range(first, last + 1) if n not in continued and self._text.line(n).strip()]

    def deepen(self, first: int, last: int) -> None:
        """Indents a range of lines by one more level."""
        self._depth.update(self._indented_lines(first, last))

    def raise_to(self, level: ast.stmt, first: int, body: list[ast.stmt]) -> None:
        """Gives a block, from its line `first`, the indentation of a statement around it."""
        old, new = self._text.indent(body[0].lineno), self._text.indent(level.lineno)
        for number in self._indented_lines(first, ast_utils.last_line(body[-1])):
            if self._text.line(number).startswith(old):
                self._replacements.append(Edit(Span(number, 0, number, len(old)), new))

    def before(self, statement: ast.stmt, lines: list[str]) -> None:
        self._inserted.append((statement.lineno - 1, (2, 0, 0), lines))

    def after_line(self, number: int, lines: list[str]) -> None:
        self._inserted.append((number, (1, 0, 0), lines))

    def after_header(self, statement: ast.stmt, lines: list[str]) -> None:
        self.after_line(self._text.after(ast_utils.headline(self._text, statement), ":").line, lines)

    def after(self, statement: ast.stmt, lines: list[str], rank: int) -> None:
        """Adds lines after a statement.

        Where several statements end together the inner goes first, and then the lower `rank`.
        """
        self._inserted.append((ast_utils.last_line(statement), (0, -statement.lineno, rank), lines))

    def edits(self) -> tuple[Edit, ...]:
        """The changes as one edit of whole lines, since clients order insertions at one place differently."""
        text = self._text
        deepened = [Edit(text.line_span(n).start, self.unit * depth) for n, depth in self._depth.items()]
        inserted = [
            Edit(text.line_span(number).end, "".join(text.newline + line for line in lines))
            for number, _, lines in sorted(self._inserted, key=lambda entry: entry[:2])
        ]
        edits = [*deepened, *self._replacements, *inserted]
        first, last = min(e.span.line for e in edits), max(e.span.end_line for e in edits)
        span = Span(first, 0, last, len(text.line(last)))
        changed = text.edited(edits)
        kept_after = len(text.string) - text.offset(span.end_line, span.end_column)
        return (Edit(span, changed[text.offset(first, 0) : len(changed) - kept_after]),)
