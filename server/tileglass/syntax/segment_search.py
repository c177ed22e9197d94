"""Finds the top-level statements in which a text occurs, without a pass over the whole file at each edit."""

from __future__ import annotations

from tileglass.syntax.segments import Segment


class SegmentSearch:
    """The searches of one version of a file. What an `earlier` version has ruled out is not read again."""

    def __init__(self, segments: list[Segment], earlier: SegmentSearch | None) -> None:
        self._segments = segments
        self._found: dict[str, list[Segment]] = {}
        self._found_earlier = earlier._found if earlier else {}
        self._new = set(segments).difference(earlier._segments) if earlier else set()

    def having(self, text: str) -> list[Segment]:
        """The segments in whose source a text occurs, in order."""
        if text not in self._found:
            candidates = self._segments
            if (earlier := self._found_earlier.get(text)) is not None:
                candidates = list(filter(self._new.union(earlier).__contains__, candidates))
            self._found[text] = [segment for segment in candidates if text in segment.source]
        return self._found[text]
