"""Leads from a place in a slice back to the user's text, in any version with the same syntax."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.base.immutable import immutable
from tileglass.base.spans import Location, Span
from tileglass.project.slicing.slices import Slice, functions_in
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module
from tileglass.syntax.text import LineMap

Written = ast.stmt | ast.expr


@immutable
class Anchor:
    """A node of a user's function, and the innermost statement around it."""

    function: Function
    node: ast.stmt | ast.expr
    statement: ast.stmt

    @property
    def span(self) -> Span:
        return ast_utils.headline(self.function.module.text, self.node)


class Anchors:
    """The map from places in one slice to the user's syntax.

    `home` is the version of the kernel's own file that answers are wanted in.
    """

    def __init__(self, cut: Slice, home: Module) -> None:
        self._slice = cut
        self.home = home
        self._lines: dict[str, dict[int, list[tuple[Written, Anchor]]]] = {}

    def find(self, location: Location) -> Anchor | None:
        """The user's node for a location: the widest at its columns, or else the line's statement."""
        if location.file not in self._lines:
            self._lines[location.file] = self._index(location.file)
        on_line = self._lines[location.file].get(location.line)
        if not on_line:
            return None
        if location.column is not None:
            # Some versions of Triton count the columns of their IR from 1.
            for start in (location.column, location.column - 1):
                for written, anchor in on_line:
                    if written.col_offset == start and location.end_column in (None, written.end_col_offset):
                        return anchor
        return on_line[0][1]

    def follow(self, span: Span) -> Span | None:
        """Where a span of the kernel's file, as it was when sliced, is now."""
        then = self._slice.sources[0]
        return span if then is self.home else LineMap(then.text, self.home.text).follow(span)

    @property
    def kernel(self) -> Function:
        return self._current(self._slice.kernel)

    def covers(self, function: Function) -> bool:
        inside = (f for chunk in self._slice.chunks.values() for f in chunk.functions)
        return any(
            f.module is function.module and f.covers(function.node.lineno) for f in map(self._current, inside)
        )

    def _current(self, function: Function) -> Function:
        return self.home.functions[function.key] if function.module is self._slice.sources[0] else function

    def _index(self, file: str) -> dict[int, list[tuple[Written, Anchor]]]:
        lines: dict[int, list[tuple[Written, Anchor]]] = {}
        if chunk := self._slice.chunks.get(file):
            compiled, functions = functions_in(ast.parse(chunk.code).body[0]), chunk.functions
        elif module := self._slice.whole_files.get(file):
            kept = (f for f in module.functions.values() if f.parent is None)
            is_home = module is self._slice.sources[0]
            functions = tuple(f for f in kept if not is_home or f.key in self.home.functions)
            compiled = [function.node for function in functions]
        else:
            return lines
        for written, function in zip(compiled, map(self._current, functions), strict=True):
            for (theirs, _), (ours, statement) in zip(_nodes(written), _nodes(function.node), strict=False):
                lines.setdefault(theirs.lineno, []).append((theirs, Anchor(function, ours, statement)))
        return lines


def _nodes(function: ast.FunctionDef) -> Iterator[tuple[Written, ast.stmt]]:
    def walk(node: ast.AST, statement: ast.stmt) -> Iterator[tuple[Written, ast.stmt]]:
        statement = node if isinstance(node, ast.stmt) else statement
        if isinstance(node, ast.stmt | ast.expr):
            yield node, statement
        if not isinstance(node, ast.JoinedStr):
            for child in ast_utils.children(node):
                yield from walk(child, statement)

    yield function, function
    for statement in function.body:
        yield from walk(statement, statement)
