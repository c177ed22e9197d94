"""Results about a top-level statement that outlast the edits which do not bear on them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import Any

from tileglass.base.immutable import immutable
from tileglass.project.dependencies import Dependencies, World
from tileglass.project.edits import Change
from tileglass.syntax.module import Module
from tileglass.syntax.reads import Read, Reads
from tileglass.syntax.segments import Segment


@immutable(slots=True)
class Lasting:
    """A result, with what it read of its own file and what it asked of the others."""

    value: Any
    reads: Reads
    dependencies: Dependencies | None
    has_lines: bool
    """Whether it has line numbers in it, and so is lost when lines move."""

    def holds(self, world: World, own_file: Path | None) -> bool:
        """Whether the other files are as it found them."""
        return self.dependencies is None or self.dependencies.hold_apart_from(world, own_file)


class ProjectModule(Module):
    """A module whose names are followed through a project."""

    imports: Dependencies
    """The files that its names lead through. This grows, since an import is followed on first use."""

    @cached_property
    def results(self) -> dict[Segment, dict[Hashable, Lasting]]:
        return defaultdict(dict)

    def inherit(self, old: ProjectModule, world: World) -> None:
        """Takes over those results of an earlier version that the edits since then do not bear on."""
        if old is self or not old.results or old.cell_imports != self.cell_imports:
            return
        change = Change(old, self)
        if not (change.keeps_names and old.imports.hold_apart_from(world, self.path)):
            return
        # The results resolved their names in the old version, and so rest on what that one followed.
        followed = old.imports.flattened().files
        self.imports.files |= {path: stamp for path, stamp in followed.items() if path != self.path}
        self._inherited_names = old._library_names
        kept = [(now, old.results[then]) for then, now in change.survivors if then in old.results]
        asked = set[Read]().union(*(result.reads for _, results in kept for result in results.values()))
        stale = set(filter(change.bears_on, asked))
        for segment, results in kept:
            self.results[segment] = {
                key: result
                for key, result in results.items()
                if stale.isdisjoint(result.reads) and not (result.has_lines and change.moves_lines)
            }
