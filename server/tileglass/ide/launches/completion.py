"""Completion of a launch's keywords, and of the names and values in a `# tileglass:` comment."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.dsls.dsl import DslFunction
from tileglass.dsls.registry import RULES
from tileglass.ide.document import Document
from tileglass.ide.launches.typed_launch import launch_at
from tileglass.syntax.comments import comment_on
from tileglass.syntax.text import Text

_DIRECTIVE = re.compile(r"#\s*tileglass:")
_OPEN_IGNORE = re.compile(r"#\s*tileglass:\s*ignore\[(?:[^\]]*,)?\s*([\w-]*)$")
_LAST_OF_PIN = re.compile(r"(?:^|,)\s*(?:\w+\s*=\s*([*\w.]*)|(\w*))$")
_NAME_IN_PIN = re.compile(r"(\w+)\s*=")
_LAST_WORD = re.compile(r"\w*$")


@immutable
class Completion:
    """One offer of completion. `text` takes the place of `span`, which is what has been typed of it."""

    text: str
    span: Span
    detail: str = ""
    documentation: str = ""
    is_value: bool = False


def completions(document: Document, text: Text, line: int, column: int) -> list[Completion]:
    """The offers at a position of a document's text, the likeliest first."""
    before = text.line(line)[:column]
    if "tileglass" in before and _DIRECTIVE.search(comment_on(before) or ""):
        return list(_in_comment(document, text, line, before))
    launch = launch_at(document, text, line, column)
    if launch is None or not launch.call.may_start_keyword:
        return []
    word = _LAST_WORD.search(before)
    span, given = Span(line, word.start() if word else column, line, column), launch.given_by_others
    suffix = "" if launch.call.arguments[launch.call.active].keyword else "="
    offered = (*launch.signature.parameters, *launch.signature.options)
    return [
        Completion(each.name + suffix, span, each.label, each.documentation)
        for each in offered
        if each.name not in given
    ]


def _in_comment(document: Document, text: Text, line: int, before: str) -> Iterable[Completion]:
    """The offers in a `# tileglass:` comment, of which the text `before` the cursor has been typed."""

    def typed(word: str) -> Span:
        return Span(line, len(before) - len(word), line, len(before))

    if code := _OPEN_IGNORE.search(before):
        return (Completion(name, typed(code[1]), is_value=True) for name in RULES.names)
    directive = _DIRECTIVE.match(before, len(text.indent(line)))
    last = _LAST_OF_PIN.search(before[directive.end() :]) if directive else None
    kernel = _kernel_below(document, text, line) if last else None
    if not (last and kernel and kernel.dsl.compiler and document.checker):
        return []
    if last[1] is not None:
        return (Completion(value, typed(last[1]), is_value=True) for value in kernel.dsl.compiler.pin_values)
    names = kernel.dsl.compiler.pin_names(kernel.function, document.checker.project)
    pinned = set(_NAME_IN_PIN.findall(text.line(line)))
    open_names = (name for name in dict.fromkeys((*names.parameters, *names.options)) if name not in pinned)
    return (Completion(f"{name}=", typed(last[2])) for name in open_names)


def _kernel_below(document: Document, text: Text, line: int) -> DslFunction | None:
    """The kernel that a comment stands directly above, or among whose decorators."""
    while text.line(line).lstrip().startswith("#"):
        line += 1
    snapshot = document.snapshot
    then = document.line_then(snapshot, line) if snapshot else None
    if snapshot is None or then is None:
        return None
    return next(
        (k for k in snapshot.entries if k.function.first_line <= then <= k.function.node.lineno), None
    )
