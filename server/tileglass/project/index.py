"""Which of a project's files contain which identifiers.

This only narrows a search to the files that are worth parsing. What a name there refers to is decided
from the syntax tree, in `references.py`.
"""

from __future__ import annotations

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import NamedTuple

from tileglass.project.dependencies import Search
from tileglass.project.discovery import files_under
from tileglass.project.roots import root_outside_project, search_root
from tileglass.project.word_table import WordTable, has_identifier
from tileglass.syntax.text import Text

MOST_FILES = 20_000
_MOST_FILES_TO_WAIT_FOR = 200
_MOST_ANSWERS = 10_000

_log = logging.getLogger(__name__)


class _Answer(NamedTuple):
    """What a search found, and the index's count of changes at the time."""

    paths: tuple[Path, ...]
    changes: int


class _Tree:
    """The files under one root, how far they have been read, and the searches that were made of them."""

    def __init__(self) -> None:
        self.is_current = self.is_behind = self.was_whole = self.is_cut_off = False
        self.work: Iterator[None] = iter(())
        """The rest of the update that is under way."""
        self.words = WordTable()
        self.folders: set[str] = set()
        """Those in which the last complete listing had a file."""
        self.left_out: dict[Path, tuple[Path, bool]] = {}
        """The roots of the searches from any other folder, such as a hidden one or one that git ignores."""
        self.answers: dict[Search, _Answer] = {}


class Index:
    """The identifiers of every Python file under the roots that have been searched.

    `on_caught_up` hears that a tree is complete from which a search was answered too early.
    """

    def __init__(self, on_caught_up: Callable[[], None]) -> None:
        self._on_caught_up = on_caught_up
        self._roots: dict[Path, tuple[Path, bool]] = {}
        self._trees: dict[tuple[Path, bool], _Tree] = {}
        self._opened: dict[str, Text] = {}
        self._changes = 0
        self._changed_at: dict[str, int] = {}
        """The count of changes at each file's last one, the latest last."""
        self._lock = threading.Lock()
        self.is_behind = False
        """Whether a search has gone without some files or their latest changes, since the last `catch_up`.

        It stays set if another search finishes the work, as the early answers are still to be replaced.
        """

    @property
    def is_partial(self) -> bool:
        """Whether a search has gone without files that are still to be read for the first time."""
        return any(tree.is_behind and not tree.was_whole for tree in list(self._trees.values()))

    @property
    def is_cut_off(self) -> bool:
        """Whether a project has more files than are ever read."""
        return any(tree.is_cut_off for tree in list(self._trees.values()))

    def set_open(self, path: Path, text: Text | None) -> None:
        """Makes an editor's text stand for a file; None hands the file back to the disk."""
        with self._lock:
            if text is None:
                self._opened.pop(str(path), None)
            else:
                self._opened[str(path)] = text
            self._note_change(str(path))

    def _note_change(self, name: str) -> None:
        self._changes += 1
        self._changed_at.pop(name, None)
        self._changed_at[name] = self._changes

    def refresh(self) -> None:
        """Lists the files again at the next search. Only those that have changed are read again."""
        self._roots = {}
        for tree in list(self._trees.values()):
            tree.is_current = False

    def catch_up(self, seconds: float) -> None:
        """Goes on with the work that hasty searches have left, for about that long."""
        deadline = time.monotonic() + seconds
        with self._lock:
            for tree in self._trees.values():
                if tree.is_behind and all(time.monotonic() < deadline for _ in tree.work):
                    self._finish(tree)
            self.is_behind = any(tree.is_behind for tree in self._trees.values())

    def search(self, search: Search, is_hasty: bool) -> tuple[Path, ...]:
        """The files in which some names all occur as whole words, in comments and strings too.

        In a large project, a hasty search answers from what has been read so far. A search from a folder that
        the project leaves out also covers the files around that folder.
        """
        start = search.start
        with self._lock:
            root = self._roots.get(start) or self._roots.setdefault(start, search_root(start))
            tree = self._tree(root, is_hasty)
            found = self._answer(tree, search)
            if not tree.was_whole or start == root[0] or str(start) in tree.folders:
                return found
            if start not in tree.left_out:
                around = takewhile(
                    lambda f: f != root[0] and str(f) not in tree.folders, (start, *start.parents)
                )
                tree.left_out[start] = root_outside_project(list(around))
            near = self._answer(self._tree(tree.left_out[start], is_hasty), search)
            return tuple(sorted({*found, *near}, key=str)) if found else near

    def _answer(self, tree: _Tree, search: Search) -> tuple[Path, ...]:
        last = tree.answers.get(search)
        if last is None or last.changes != self._changes:
            if len(tree.answers) > _MOST_ANSWERS:
                tree.answers.clear()
            last = tree.answers[search] = _Answer(self._paths(tree, search, last), self._changes)
        return last.paths

    def _paths(self, tree: _Tree, search: Search, last: _Answer | None) -> tuple[Path, ...]:
        """Answers a search. Each edit has every open file ask again, so only what has changed is read."""
        if last is None:
            before, doubtful = set[str](), {*tree.words.candidates(search.words), *self._opened}
        else:
            changed = takewhile(
                lambda name: self._changed_at[name] > last.changes, reversed(self._changed_at)
            )
            before, doubtful = set(map(str, last.paths)), set(changed)
        found = (before - doubtful) | {name for name in doubtful if self._matches(tree, search, name)}
        return last.paths if last and found == before else tuple(map(Path, sorted(found)))

    def _matches(self, tree: _Tree, search: Search, name: str) -> bool:
        if (text := self._opened.get(name)) is None:
            return tree.words.has_all(name, search.words)
        is_near = name in tree.words or os.path.dirname(name) == str(search.start)
        return is_near and all(has_identifier(text.string, word) for word in search.words)

    def _tree(self, root: tuple[Path, bool], is_hasty: bool) -> _Tree:
        tree = self._trees.get(root) or self._trees.setdefault(root, _Tree())
        if not tree.is_current:
            tree.is_current = True
            top, is_recursive = root
            listing = files_under(top, (".py",), _log.info) if is_recursive else top.glob("*.py")
            first = list(islice(files := iter(listing), _MOST_FILES_TO_WAIT_FOR))
            tree.work = self._update(tree, chain(first, files))
            if is_hasty and len(first) == _MOST_FILES_TO_WAIT_FOR:
                tree.is_behind = self.is_behind = True
            else:
                self._finish(tree)
        elif tree.is_behind and not is_hasty:
            self._finish(tree)
        return tree

    def _update(self, tree: _Tree, paths: Iterator[Path]) -> Iterator[None]:
        """Brings a tree into line with some files, and pauses after each."""
        unlisted = set(tree.words)
        for name in map(str, islice(paths, MOST_FILES)):
            unlisted.discard(name)
            if tree.words.read(name):
                self._note_change(name)
            yield
        tree.is_cut_off = next(paths, None) is not None
        for name in unlisted:
            tree.words.remove(name)
            self._note_change(name)
            yield
        tree.folders, tree.left_out = set(map(os.path.dirname, tree.words)), {}

    def _finish(self, tree: _Tree) -> None:
        deque(tree.work, maxlen=0)
        was_behind, was_whole = tree.is_behind, tree.was_whole
        tree.is_behind, tree.was_whole = False, True
        if was_behind and not was_whole:
            _log.info("indexed %d files", len(tree.words))
        if was_behind:
            self._on_caught_up()


def kernel_search(start: Path, name: str) -> Search:
    """The search for the files that seem to define a function of this name under `jit` or `kernel`."""
    return Search(start, (f"@{name}",))
