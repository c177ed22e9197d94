"""Inlay hints that name the parameter on which each positional argument of a launch lands."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator
from itertools import product

from tileglass.base.spans import Span
from tileglass.check.launch_lane import host_file
from tileglass.dsls.registry import DSLS
from tileglass.ide.document import Document
from tileglass.ide.launches.typed_launch import launch_at
from tileglass.project.host_code import Excerpt
from tileglass.syntax import ast_utils
from tileglass.syntax.argument_names import is_named_like
from tileglass.syntax.text import LineMap, Text


def argument_hints(document: Document, text: Text, within: Span) -> list[tuple[Span, str]]:
    """The start of each argument that is not called like its parameter, with that parameter's name."""
    found = dict(_of_parsed_launches(document, text, within))
    if document.snapshot is None or document.snapshot.module.text.string != text.string:
        found.update(_of_typed_launch(document, text))
    return sorted((place, name) for place, name in found.items() if place.shares_line(within))


def _of_parsed_launches(document: Document, text: Text, within: Span) -> Iterator[tuple[Span, str]]:
    """The hints of the last version that parsed, for the launches whose lines are unchanged."""
    if (snapshot := document.snapshot) is None:
        return
    module, checker = snapshot.module, snapshot.checker
    lines = LineMap(module.text, text)
    # Lines may have come or gone since that version.
    slack = abs(text.line_count - module.text.line_count)
    first, last = within.line - slack, within.end_line + slack
    in_view = (each for each in module.segments if first <= each.line + each.line_count and each.line <= last)
    for segment, dsl in product(in_view, DSLS):
        if (editing := dsl.editing) is None:
            continue
        file = host_file(Excerpt.of(module, segment), checker, dsl)
        for launch in editing.launch_calls(file):
            call = launch.call
            shift = lines.shift(call.lineno, ast_utils.last_line(call))
            if shift is not None and (signature := editing.signature(launch.part(call.func), file)):
                for argument, name in zip(ast_utils.positional(call), signature.by_position, strict=False):
                    if not is_named_like(argument, name):
                        yield module.text.span(argument).start.shifted(shift), name


def _of_typed_launch(document: Document, text: Text) -> Iterator[tuple[Span, str]]:
    """The hints of a launch that keeps the text from parsing. It is taken to be on the first changed line."""
    old = document.snapshot.module.text.lines if document.snapshot else []
    pairs = enumerate(zip(old, text.lines, strict=False), 1)
    line = next((number for number, (then, now) in pairs if then != now), min(len(old) + 1, text.line_count))
    code = text.line(line).partition("#")[0].rstrip()
    launch = launch_at(document, text, line, len(code)) or launch_at(document, text, line, len(code) - 1)
    if launch is None:
        return
    for argument, name in zip(launch.call.arguments, launch.landing, strict=True):
        if argument.keyword or argument.span is None or name is None:
            continue
        if not _is_named_like(text.between(argument.span), name):
            yield argument.span.start, name


def _is_named_like(argument: str, parameter: str) -> bool:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        return is_named_like(ast.parse(f"({argument})", mode="eval").body, parameter)
    return False
