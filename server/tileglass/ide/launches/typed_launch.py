"""Finds the launch that is being typed at a position, and what its kernel takes."""

from __future__ import annotations

from tileglass.base.immutable import immutable
from tileglass.check.launch_lane import host_file
from tileglass.dsls.editing import Signature
from tileglass.dsls.registry import DSLS, may_have_kernels, may_launch_kernels
from tileglass.ide.document import Document
from tileglass.project.host_code import Excerpt, HostExpression
from tileglass.syntax.editing.open_calls import OpenCall, call_at, without_statement
from tileglass.syntax.limits import Unparsable
from tileglass.syntax.module import Module
from tileglass.syntax.text import LineMap, Text

_MOST_BROKEN_LINES = 3


@immutable
class TypedLaunch:
    """A launch as far as it has been typed."""

    call: OpenCall
    signature: Signature

    @property
    def landing(self) -> list[str | None]:
        """For each argument, the parameter or the option that it gives, if that is known."""
        names: list[str | None] = []
        places = iter(self.signature.by_position)
        for argument in self.call.arguments:
            if argument.keyword or argument.is_starred:
                places = iter(())
            names.append(argument.keyword or next(places, None))
        return names

    @property
    def given_by_others(self) -> set[str]:
        """The names that the arguments other than the cursor's give."""
        pairs = enumerate(zip(self.call.arguments, self.landing, strict=True))
        return {name for index, (each, name) in pairs if name and each.span and index != self.call.active}


def launch_at(document: Document, text: Text, line: int, column: int) -> TypedLaunch | None:
    """The launch in whose parentheses a position of a document's text is."""
    checker = document.checker
    if checker is None or (call := call_at(text, line, column)) is None:
        return None
    if (found := _module_around(document, text, call)) is None:
        return None
    module, callee_line = found
    function = module.function_at(callee_line)
    scope = function.scope if function else module.scope
    callee = HostExpression(call.callee_on(callee_line), module, scope, checker.project)
    for dsl in DSLS:
        file = host_file(Excerpt(module), checker, dsl)
        if dsl.editing and (signature := dsl.editing.signature(callee, file)):
            return TypedLaunch(call, signature)
    return None


def _module_around(document: Document, text: Text, call: OpenCall) -> tuple[Module, int] | None:
    """A version of the file that parses, and the line in it from which to look up the call's names."""
    assert document.checker
    project, snapshot, line = document.checker.project, document.snapshot, call.statement.line
    if snapshot and snapshot.module.text.string == text.string and not snapshot.module.errors:
        return snapshot.module, line
    code = text.string + (document.cell_imports or "")
    if not (snapshot or may_have_kernels(code) or may_launch_kernels(code, document.path, project)):
        return None
    try:
        mended = without_statement(text, call.statement)
        for _ in range(_MOST_BROKEN_LINES):
            module = project.parse(mended, document.path, document.cell_imports)
            if not module.segments:
                return None
            if (error := module.segment_at(line).error) is None:
                return module, line
            mended = without_statement(mended, mended.line_span(error.line))
    except Unparsable:
        return None
    if snapshot is None:
        return None
    # Too much of the function is half typed, so the last good version stands in.
    lines = LineMap(text, snapshot.module.text)
    for above in range(line, 0, -1):
        if text.line(above).strip() and (shift := lines.shift(above, above)) is not None:
            return snapshot.module, above + shift
    return snapshot.module, 1
