"""`Preview`, the content of every hover, and what the hovers on an `if` or a loop share."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.check.status import APPROXIMATELY
from tileglass.flow.graph import Region
from tileglass.flow.profile import Flow
from tileglass.ide.hover import markdown
from tileglass.syntax import ast_utils


@immutable
class Code:
    """A block of IR in a preview."""

    text: str


@immutable
class Preview:
    """What a hover shows.

    `parts` are paragraphs of our own Markdown and blocks of IR. `origin` says where they came from.
    """

    parts: list[str | Code]
    origin: str

    def as_text(self) -> str:
        """The preview as IR, with the prose in comments."""
        return "\n".join(
            p.text if isinstance(p, Code) else f"// {p.replace('**', '')}" for p in (self.origin, *self.parts)
        )

    def as_plain_text(self) -> str:
        """The preview for an editor that shows no Markdown."""
        parts = [part.text if isinstance(part, Code) else markdown.plain(part) for part in self.parts]
        return "\n\n".join([*parts, self.origin])

    def as_markdown(self) -> str:
        parts = [f"```mlir\n{part.text}\n```" if isinstance(part, Code) else part for part in self.parts]
        return "\n\n".join([*parts, f"*{self.origin}*"])


def by_target(said: Mapping[str, list[str]], is_guessed: bool) -> Iterator[str]:
    """A paragraph for the sentences that all targets share, and one for each group that has the same rest."""
    first = next(iter(said.values()), [])
    common = [sentence for sentence in first if all(sentence in others for others in said.values())]
    targets_by_text = {" ".join(common): list(said)}
    for target, sentences in said.items():
        if own := [sentence for sentence in sentences if sentence not in common]:
            targets_by_text.setdefault(" ".join(own), []).append(target)
    for text, targets in targets_by_text.items():
        if text:
            yield f"**{', '.join(targets)}**{f' {APPROXIMATELY}' if is_guessed else ':'} {text}"


def region_at(flow: Flow, line: int, column: int | None) -> tuple[Region, Span] | None:
    """The region with a header at the position, or anywhere on the line if there is no column."""
    for region in reversed(flow.graph.regions.values()):
        headers = [
            ast_utils.headline(flow.text, node) for node in (region.node, *(arm.node for arm in region.arms))
        ]
        for span in (*headers, *_else_keyword(flow, region.node)):
            if span.line <= line <= span.end_line if column is None else span.contains(line, column):
                return region, span
    return None


def _else_keyword(flow: Flow, node: ast.stmt) -> list[Span]:
    if isinstance(node, ast.If) and node.orelse:
        for number in range(ast_utils.last_line(node.body[-1]) + 1, node.orelse[0].lineno + 1):
            start = flow.text.line_span(number).column
            if flow.text.line(number).startswith("else", start):
                return [Span(number, start, number, start + len("else"))]
    return []


def compile_time(region: Region, outcomes: frozenset[str] = frozenset()) -> str:
    """The sentence that says that a region leaves no op, and which way an `if` went."""
    if region.kind != "if":
        return f"**`{region.kind}` is unrolled at compile time**, so there is no `scf.{region.kind}`."
    taken = {
        frozenset({"then"}): " With these arguments the condition is true.",
        frozenset({"else"}): " With these arguments the condition is false.",
        frozenset({"then", "else"}): " It is compiled several times, and goes both ways.",
    }
    return "**`if` is decided at compile time**, so there is no `scf.if`." + taken.get(outcomes, "")


def spelt_yields(yields: Sequence[tuple[str, str]]) -> str:
    """The names and types that leave a region, in Markdown."""
    return ", ".join(markdown.code(f"{name}: {kind}" if name else kind) for name, kind in yields) or "nothing"
