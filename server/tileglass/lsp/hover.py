"""Hovers, as Markdown."""

from __future__ import annotations

from lsprotocol import types

from tileglass.builds.builder import Builder
from tileglass.lsp.positions import Positions
from tileglass.workspace.document import Document
from tileglass.workspace.inspection import preview_at
from tileglass.workspace.previews import Code


async def hover(
    document: Document, position: types.Position, encoding: str, builder: Builder
) -> types.Hover | None:
    positions = Positions(document.text, encoding)
    if (found := await preview_at(document, *positions.place(position), builder)) is None:
        return None
    preview, span = found
    parts = [f"```mlir\n{part.text}\n```" if isinstance(part, Code) else part for part in preview.parts]
    markdown = "\n\n".join([*parts, f"*{preview.origin}*"])
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, markdown), positions.range(span))
