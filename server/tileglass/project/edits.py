"""What an edit changed in a file, in the terms of what an analysis may have read of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from tileglass.project.word_table import identifiers
from tileglass.syntax.module import Module
from tileglass.syntax.reads import Read
from tileglass.syntax.segments import Segment

_Outline = tuple[str, str | None]
"""A global that a statement binds or mutates, and the name that it is an import or an alias of."""


class Change:
    """The difference between two versions of a file: one run of top-level statements replaced by another."""

    def __init__(self, old: Module, new: Module) -> None:
        before, after = old.segments, new.segments
        head = _same_sources(before, after)
        tail = _same_sources(reversed(before[head:]), reversed(after[head:]))
        self._removed, self._added = before[head : len(before) - tail], after[head : len(after) - tail]
        self._old, self._new = old, new
        self.survivors = [
            *zip(before[:head], after[:head], strict=True),
            *zip(before[len(before) - tail :], after[len(after) - tail :], strict=True),
        ]
        """The segments that have the same text, each as it was and as it is."""
        self.moves_lines = tail > 0 and before[-1].line != after[-1].line
        self._names = {name for segment in (*self._removed, *self._added) for name in segment.touched}
        self._texts = ["".join(each.source for each in side) for side in (self._removed, self._added)]
        self._words = [identifiers(text.encode(errors="replace")) for text in self._texts]

    @property
    def keeps_names(self) -> bool:
        """Whether each name in the surviving statements resolves as it did. Resolving is never recorded."""
        removed, added = _outline(self._removed), _outline(self._added)
        if removed == added:
            return True
        if any(origin for _, origin in (*removed, *added)):
            return False
        # A definition that is being named is used by nothing yet.
        differing = {
            name for name, _ in (Counter(removed) - Counter(added)) + (Counter(added) - Counter(removed))
        }
        return all(differing.isdisjoint(then.words) for then, _ in self.survivors)

    @property
    def only_breaks(self) -> list[Segment]:
        """The statements that no longer parse, if the edit brings no new one that does."""
        removed = {each.source.strip(): each for each in self._removed if each.statements and not each.error}
        added = {each.source.strip() for each in self._added if each.statements and not each.error}
        if not (added <= removed.keys() and any(each.error for each in self._added)):
            return []
        return [segment for source, segment in removed.items() if source not in added]

    def bears_on(self, read: Read) -> bool:
        """Whether something that was asked of the old version may have another answer in the new one."""
        kind, subject = read
        match kind:
            case "global":
                return subject in self._names
            case "has word":
                return (subject.encode() in self._words[0]) != (subject.encode() in self._words[1])
            case "word":
                return subject.encode() in self._words[0] or subject.encode() in self._words[1]
            case "has text":
                return (subject in self._texts[0]) != (subject in self._texts[1])
            case "text":
                return subject in self._texts[0] or subject in self._texts[1]
            case "fact":
                old, new = self._old, self._new
                return old.has_worked_out(subject) and old.remembered(subject) != new.remembered(subject)
            case "whole":
                return bool(subject == self._new.path)


def _same_sources(before: Iterable[Segment], after: Iterable[Segment]) -> int:
    count = 0
    for old, new in zip(before, after, strict=False):
        if old.source != new.source:
            break
        count += 1
    return count


def _outline(segments: list[Segment]) -> list[_Outline]:
    outline: list[_Outline] = []
    for segment in segments:
        for name, bindings in segment.bindings.items():
            outline += [(name, each.imported or ".".join(each.aliased or ()) or None) for each in bindings]
        outline += [(name, None) for name in sorted(segment.touched - segment.bindings.keys())]
    return outline
