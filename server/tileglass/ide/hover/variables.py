"""A variable's type and GPU layout, as a build saw them."""

from __future__ import annotations

import ast

from tileglass.flow.graph import writes_behind
from tileglass.flow.profile import Flow
from tileglass.ide.blocks import Blocks, shape_of, types_by_statement
from tileglass.ide.hover import markdown
from tileglass.ide.hover.build_tables import source_of
from tileglass.ir.gpu_layouts.words import describe_layout
from tileglass.launches.results import Build
from tileglass.project.slicing.anchors import Anchors
from tileglass.syntax import ast_utils

Variable = ast.Name | ast.arg
_MOST_TYPES = 4


def variable_at(flow: Flow, line: int, column: int) -> Variable | None:
    """The local variable or parameter at a position."""
    scope = flow.function.scope
    for node in ast_utils.walk(flow.function.node):
        if isinstance(node, Variable) and node.lineno == line and scope.owner(_name(node)) is scope:
            start = flow.text.span(node).column
            if start <= column < start + len(_name(node)):
                return node
    return None


def _name(variable: Variable) -> str:
    return variable.id if isinstance(variable, ast.Name) else variable.arg


def describe_variable(flow: Flow, variable: Variable, build: Build, anchors: Anchors) -> list[str]:
    """A variable's type and layout in paragraphs of Markdown; none if the compiler never met it there."""
    name, seen = _name(variable), types_by_statement(build, anchors)
    is_write = isinstance(variable, ast.arg) or isinstance(variable.ctx, ast.Store)
    statement = ast_utils.statement_at(flow.function.node.body, variable.lineno)
    types = seen.get((statement, name, is_write)) if statement else None
    if types is None and is_write:
        # A parameter or a loop's index is bound by no assignment, so its first read speaks for it.
        reads = (
            r
            for r in flow.graph.reads.values()
            if any(w and w.target is variable for w in writes_behind(r.source))
        )
        places = (ast_utils.statement_at(flow.function.node.body, read.node.lineno) for read in reads)
        types = next(
            (seen[place, name, False] for place in places if place and (place, name, False) in seen), None
        )
    if not types:
        return []
    listed = " or ".join(markdown.code(f"{name}: {kind}") for kind in types[:_MOST_TYPES])
    parts = [listed + (" or …" if len(types) > _MOST_TYPES else "")]
    if isinstance(variable, ast.arg) and anchors.kernel is flow.function:
        given = (argument for argument in build.specialization.arguments if argument.name == name)
        parts += [f"Built for {markdown.code(repr(a.value))}: {source_of(a)}." for a in given]
    if shape_of(types[-1]) and statement and isinstance(variable, ast.Name):
        read, writers = flow.graph.reads.get(variable), [statement]
        if read and not is_write:
            writers = [write.statement for write in writes_behind(read.source) if write]
        parts += _layout(build, anchors, writers, types[-1])
    return parts


def _layout(build: Build, anchors: Anchors, writers: list[ast.stmt], kind: str) -> list[str]:
    blocks = Blocks(build, anchors)
    for writer in reversed(writers):
        block = None if ast_utils.blocks(writer) else blocks.made_by(writer, kind)
        if block and (words := describe_layout(block)):
            return [words]
    return []
