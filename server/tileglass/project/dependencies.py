"""The one record of what a result was made from, which alone decides whether the result is stale."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from tileglass.base.immutable import immutable

Stamp = str | None
"""What a path holds: a digest of a file's text, `FOLDER`, or None if there is nothing to read."""

FOLDER = "folder"


@immutable
class Search:
    """A search of the project around `start`, a folder, for the files in which all of `words` occur."""

    start: Path
    words: tuple[str, ...]


@immutable
class Part:
    """The part of a file that bears on the function `key`: itself, its pins, what it uses and its users."""

    path: Path
    key: str
    others: frozenset[str] = frozenset()
    """The further globals that matter, such as a constant that a launch in another file passes."""


class World(Protocol):
    """The present state of a project, against which dependencies are checked."""

    def stamp(self, path: Path) -> Stamp: ...

    def search(self, search: Search) -> tuple[Path, ...]: ...

    def footprint(self, part: Part) -> object: ...

    def may_have_unseen_files(self) -> bool: ...

    def version_apart_from(self, paths: Collection[Path | None]) -> object: ...


@dataclass(eq=False, slots=True)
class Dependencies:
    """Each question that was asked of the outside while a result was made, with its answer.

    A file that was looked for and not found is listed too, since creating it may change the result.
    """

    files: dict[Path, Stamp] = field(default_factory=dict)
    parts: dict[Part, object] = field(default_factory=dict)
    """The parts of files that matter, so that an edit elsewhere in them leaves the result fresh."""
    searches: dict[Search, tuple[Path, ...]] = field(default_factory=dict)
    environment_variables: dict[str, str | None] = field(default_factory=dict)
    included: set[Dependencies] = field(default_factory=set)
    """The records of other results that this one uses. They may still grow, so they are not copied."""
    is_complete: bool = True
    """Whether the result rests on nothing that goes unrecorded, such as a clock."""
    is_provisional: bool = False
    """Whether it was made before the project was indexed."""
    _held_in: object = field(default=None, init=False, repr=False)

    @property
    def is_empty(self) -> bool:
        """Whether nothing was asked of the outside, so that nothing there can make the result stale."""
        asked = self.files or self.parts or self.searches or self.environment_variables or self.included
        return not asked and self.is_complete and not self.is_provisional

    def hold(self, world: World) -> bool:
        """Whether the result may be shown as fresh."""
        if any(world.footprint(part) != old for part, old in self.parts.items()):
            return False
        return self.hold_apart_from(world, *{part.path for part in self.parts})

    def hold_apart_from(self, world: World, *paths: Path | None) -> bool:
        """Whether every recorded answer is still the same, but perhaps for the text of some files."""
        # While the user types, nothing else changes, and so nothing need be asked again.
        now = world.version_apart_from(paths), paths
        if now != self._held_in:
            if not all(record._hold_alone(world, paths) for record in self._records()):
                return False
            self._held_in = now
        return True

    def note_that_it_holds(self, world: World, *apart_from: Path | None) -> None:
        """Spares a record that has just been made its first check."""
        self._held_in = world.version_apart_from(apart_from), apart_from

    def can_be_reused(self, world: World) -> bool:
        """Whether making the result again would surely give the same."""
        return all(record.is_complete and record._hold_alone(world, ()) for record in self._records())

    def environment_holds(self) -> bool:
        """Whether the environment variables of this record alone still have their values."""
        return all(os.environ.get(name) == value for name, value in self.environment_variables.items())

    def may_involve(self, path: Path, text: str) -> bool:
        """Whether the result would have to be checked if a file had this text."""
        for record in self._records():
            searches = list(record.searches.items())
            if path in record.files or any(path in found for _, found in searches):
                return True
            if any(all(word.removeprefix("@") in text for word in search.words) for search, _ in searches):
                return True
        return False

    def flattened(self) -> Dependencies:
        """One record with all the answers, to be stored."""
        flat = Dependencies()
        for record in self._records():
            flat.files |= record.files
            flat.searches |= record.searches
            flat.environment_variables |= record.environment_variables
            flat.is_provisional |= record.is_provisional
            flat.is_complete &= record.is_complete
        return flat

    def _hold_alone(self, world: World, apart_from: Collection[Path | None]) -> bool:
        files, searches = list(self.files.items()), list(self.searches.items())
        return (
            self.environment_holds()
            and (not self.is_provisional or world.may_have_unseen_files())
            and all(path in apart_from or world.stamp(path) == old for path, old in files)
            and all(_agree(world.search(search), old, apart_from) for search, old in searches)
        )

    def _records(self) -> Iterator[Dependencies]:
        seen, pending = {self}, [self]
        while pending:
            record = pending.pop()
            yield record
            new = record.included - seen
            pending += new
            seen |= new


def _agree(found: tuple[Path, ...], old: tuple[Path, ...], apart_from: Collection[Path | None]) -> bool:
    return found is old or set(found).symmetric_difference(old).issubset(apart_from)
