"""The files of a project, and the results that are kept for as long as those stay the same."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from tileglass.project.dependencies import Dependencies, Part, Search, Stamp
from tileglass.project.disk import Disk
from tileglass.project.imports import ImportFinder, Libraries
from tileglass.project.index import Index
from tileglass.project.lasting import Lasting, ProjectModule
from tileglass.project.mentions import footprint
from tileglass.syntax import reads
from tileglass.syntax.limits import Unparsable
from tileglass.syntax.module import Function, Module
from tileglass.syntax.reads import Reads
from tileglass.syntax.segments import Segment
from tileglass.syntax.text import Text

_MOST_PARSED_FILES = 400
_SECONDS_OF_COMPACTING = 0.05

Fact = TypeVar("Fact")


@dataclass
class _Parsed:
    """A file's module, the files that it rests on, and the generation in which those were last checked."""

    module: Module | None
    dependencies: Dependencies
    checked_in: object


class _Files:
    """What all the views of one project share."""

    def __init__(self) -> None:
        self.disk = Disk()
        self.index = Index(self.renew)
        self.parsed: OrderedDict[Path, _Parsed] = OrderedDict()
        self.generation = object()
        self.edited: Path | None = None
        self.epoch = object()
        """A token that stays the same for as long as nothing changes but the text of `edited`."""
        self.lock = threading.RLock()

    def renew(self) -> None:
        """Has everything that was worked out checked again before it is used."""
        self.generation, self.epoch = object(), object()


class Project(ImportFinder):
    """The files around a kernel, parsed on demand. It sees changes on disk only after a `refresh`."""

    def __init__(self, libraries: Libraries | None = None) -> None:
        super().__init__(libraries or Libraries())
        self._files = _Files()
        self._record: Dependencies | None = None
        self._is_hasty = False

    def _view(self) -> Project:
        # Views are made by the hundred on each keystroke, and `copy.copy` takes five times as long.
        view = object.__new__(Project)
        view.__dict__.update(self.__dict__)
        return view

    def with_sites(self, sites: Sequence[Path]) -> Project:
        """A view that also finds the DSL code of the packages that are installed in `sites`."""
        view = self._view()
        view._sites = sites
        return view

    def with_haste(self, is_hasty: bool) -> Project:
        """A view whose searches do, or do not, answer before a large project has been indexed."""
        view = self._view()
        view._is_hasty = is_hasty
        return view

    @property
    def index(self) -> Index:
        return self._files.index

    def may_have_unseen_files(self) -> bool:
        """Whether a search may miss files, so that to find nothing proves nothing."""
        self._note_if_provisional()
        return self._files.index.is_cut_off or (self._is_hasty and self._files.index.is_partial)

    def _note_if_provisional(self) -> None:
        if self._record and self._is_hasty:
            self._record.is_provisional |= self._files.index.is_partial

    def recording(self, record: Dependencies) -> Project:
        """A view that notes in `record` all that it is asked."""
        view = self._view()
        view._record = record
        return view

    def _sharing_view(self, record: Dependencies) -> Project:
        """A recording view for a result that all views share, and that so must not rest on `with_sites`."""
        view = self.recording(record)
        view._sites = ()
        return view

    def refresh(self, listing: bool = True) -> None:
        """Takes in what has changed on disk; with `listing`, also in files that were never asked for."""
        if listing or self._files.disk.has_changed():
            self._files.disk.refresh()
            self._files.renew()
        if listing:
            self._files.index.refresh()
            self._import_paths.clear()

    def set_open(self, path: Path, text: Text | None) -> None:
        """Makes an editor's text stand for a file; None hands the file back to the disk."""
        files = self._files
        if files.disk.opened.get(path) is not text:
            files.disk.set_open(path, text)
            files.index.set_open(path, text)
            files.generation = object()
            if path != files.edited:
                files.edited, files.epoch = path, object()

    def version_apart_from(self, paths: Collection[Path | None]) -> object:
        """A value that stays the same for as long as nothing changes, but perhaps the text of some files."""
        return self._files.epoch if self._files.edited in paths else self._files.generation, self._is_hasty

    def stamp(self, path: Path) -> Stamp:
        stamp = self._files.disk.stamp(path)
        if self._record:
            self._record.files.setdefault(path, stamp)
        return stamp

    def text(self, path: Path) -> Text | None:
        """The text of a file that is not Python; None if it cannot be read."""
        return None if self.stamp(path) is None else self._files.disk.text(path)

    def search(self, search: Search) -> tuple[Path, ...]:
        """The project's files in which a name occurs."""
        found = self._files.index.search(search, self._is_hasty)
        self._note_if_provisional()
        for word in search.words:
            reads.note("has word", word)
        if self._record:
            self._record.searches.setdefault(search, found)
        return found

    def footprint(self, part: Part) -> object:
        """A value that stays the same for as long as a part of a file does; None if the part is gone."""
        module = self.load(part.path)
        function = module.functions.get(part.key) if module else None
        return self._footprint(function, part.others) if function else None

    def _footprint(self, function: Function, others: frozenset[str]) -> object:
        key = footprint, function.key, others
        return self.lasting(function.module, function.segment, key, lambda _: footprint(function, others))

    def depend_on(self, module: Module) -> None:
        """Records that a result rests on a module, and on the files that its names are followed through."""
        if self._record and isinstance(module, ProjectModule):
            self._record.included.add(module.imports)

    def depend_on_part(self, function: Function, read: Reads) -> None:
        """Records that a result rests on a function's part of its module, and on the globals in `read`."""
        self.depend_on(function.module)
        if self._record and function.module.path:
            names = (name for kind, name in read if kind == "global")
            others = frozenset(name for name in names if name in function.module.touching)
            part = Part(function.module.path, function.key, others)
            self._record.parts[part] = self._footprint(function, others)

    def remembered(self, function: Function, work_out: Callable[[Function, Project], Fact]) -> Fact:
        """A fact about one version of a function, kept while the other files that it read stay the same."""
        facts = function.remembered(_facts)
        fact = facts.get(work_out)
        if not (fact and fact.holds(self, function.module.path)):
            fact = facts[work_out] = self._worked_out(partial(work_out, function), function.module)
        return cast(Fact, self._used(fact))

    def lasting(
        self,
        module: Module,
        segment: Segment,
        key: Hashable,
        work_out: Callable[[Project], Fact],
        is_current: Callable[[Fact], bool] | None = None,
        has_lines: Callable[[Fact], bool] | None = None,
    ) -> Fact:
        """A result about a top-level statement, which later versions keep until an edit bears on it.

        It outlives the module, so it is plain data. `is_current` tests it against whatever it rests on
        besides the project's files, and `has_lines` says whether it has line numbers in it.
        """
        if not isinstance(module, ProjectModule):
            return work_out(self)
        results = module.results[segment]
        result = results.get(key)
        if not (result and result.holds(self, module.path) and (not is_current or is_current(result.value))):
            result = results[key] = self._worked_out(work_out, module, has_lines)
        return cast(Fact, self._used(result))

    def _worked_out(
        self,
        work_out: Callable[[Project], Fact],
        module: Module,
        has_lines: Callable[[Fact], bool] | None = None,
    ) -> Lasting:
        record = Dependencies()
        value, read = reads.recorded(work_out, self._sharing_view(record))
        record.note_that_it_holds(self, module.path)
        return Lasting(value, read, None if record.is_empty else record, bool(has_lines and has_lines(value)))

    def _used(self, result: Lasting) -> object:
        """A kept result's value, with what it rests on counted towards the work that is under way."""
        reads.replay(result.reads)
        if self._record and result.dependencies:
            self._record.included.add(result.dependencies)
        return result.value

    def parse(
        self, text: Text, path: Path | None, cell_imports: str | None = None, earlier: Module | None = None
    ) -> Module:
        """The module of a text, whose names are followed through this project.

        It shares statements with the last version, or an `earlier` one. Raises `Unparsable` past a limit.
        """
        is_the_file = path is not None and cell_imports is None and self._files.disk.holds(path, text)
        kept = self._files.parsed.get(path) if path else None
        last = kept.module if kept and cell_imports is None else None
        is_same = is_the_file and last is not None and last.text.string == text.string
        if is_same and path and kept and self._is_current(kept) and (module := self.load(path)):
            return module
        parsed = self._parse(text, path, cell_imports, last or earlier)
        if path and is_the_file:
            self.stamp(path)
            self._keep(path, parsed)
        assert parsed.module
        return parsed.module

    def compact(self) -> None:
        """Spends a moment on shrinking the trees that are kept, the latest first."""
        deadline = time.monotonic() + _SECONDS_OF_COMPACTING
        with self._files.lock:
            modules = [parsed.module for parsed in reversed(self._files.parsed.values())]
        for module in modules:
            if module and not module.is_compact and time.monotonic() < deadline:
                module.compact()

    def carry_over(self, old: Module, new: Module) -> None:
        """Gives a file's new version those lasting results of the old that still hold."""
        if isinstance(old, ProjectModule) and isinstance(new, ProjectModule):
            new.inherit(old, self)

    def load(self, path: Path) -> Module | None:
        if self.stamp(path) is None:
            return None
        with self._files.lock:
            parsed = self._files.parsed.get(path)
            if parsed is None or not self._is_current(parsed):
                parsed = self._read(path, parsed.module if parsed else None)
            self._keep(path, parsed)
        if self._record:
            self._record.included.add(parsed.dependencies)
        return parsed.module

    def _is_current(self, parsed: _Parsed) -> bool:
        if parsed.checked_in is not self._files.generation or parsed.dependencies.is_provisional:
            if not parsed.dependencies.hold(self):
                return False
            parsed.checked_in = self._files.generation
        return True

    def _parse(
        self, text: Text, path: Path | None, cell_imports: str | None, earlier: Module | None
    ) -> _Parsed:
        record = Dependencies()
        follow_import = self._sharing_view(record)._library_name
        module = ProjectModule(text, path, cell_imports, follow_import, earlier)
        module.imports = record
        self.depend_on(module)
        return _Parsed(module, record, self._files.generation)

    def _read(self, path: Path, earlier: Module | None) -> _Parsed:
        with contextlib.suppress(Unparsable):
            if text := self._files.disk.text(path):
                return self._parse(text, path, None, earlier)
        return _Parsed(None, Dependencies(), self._files.generation)

    def _keep(self, path: Path, parsed: _Parsed) -> None:
        parsed.dependencies.files.setdefault(path, self._files.disk.stamp(path))
        with self._files.lock:
            self._files.parsed[path] = parsed
            self._files.parsed.move_to_end(path)
            if len(self._files.parsed) > _MOST_PARSED_FILES:
                self._files.parsed.popitem(last=False)


def _facts(_: Function) -> dict[object, Lasting]:
    return {}
