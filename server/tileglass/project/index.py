"""Which of a project's files contain which identifiers.

This only narrows a search to the files that are worth parsing. What a name there refers to is decided
from the syntax tree, in `references.py`.
"""

from __future__ import annotations

import contextlib
import logging
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from weakref import WeakKeyDictionary

from tileglass.project.dependencies import Search
from tileglass.project.discovery import files_under
from tileglass.project.disk import Disk, FileStatus, status_of
from tileglass.project.roots import search_root
from tileglass.syntax.limits import MOST_SOURCE_CHARACTERS
from tileglass.syntax.text import Text
from tileglass.syntax.words import all_words, has_word, offsets_of

MOST_FILES = 20_000
_MOST_FILES_TO_WAIT_FOR = 200

_log = logging.getLogger(__name__)
_DECORATED = re.compile(rb"@[\w.]*(?:jit|kernel)\b.{0,2000}?\bdef[ \t]+([^\s(\[]+)", re.DOTALL)
_LONGEST_DECORATORS = 2200
"""The most characters that a match of `_DECORATED` has before the function's name, with some to spare."""
_answers = WeakKeyDictionary[Text, dict[tuple[str, ...], bool]]()


class Index:
    """The identifiers of every Python file under the roots that have been searched.

    `on_caught_up` hears that a tree is complete from which a search was answered too early.
    """

    def __init__(self, disk: Disk, on_caught_up: Callable[[], None]) -> None:
        self._disk = disk
        self._on_caught_up = on_caught_up
        self._roots: dict[Path, tuple[Path, bool]] = {}
        self._trees: dict[tuple[Path, bool], _Tree] = {}
        self._lock = threading.Lock()
        self.is_behind = False
        """Whether a search has gone without some files or their latest changes, since the last `catch_up`.

        It stays set if another search finishes the work, as the early answers are still to be replaced.
        """

    @property
    def is_partial(self) -> bool:
        """Whether a search has gone without files that have never been read."""
        return any(tree.is_behind and not tree.was_whole for tree in list(self._trees.values()))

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

        In a large project, a hasty search answers from what has been read so far.
        """
        with self._lock:
            tree = self._tree_around(search.start, is_hasty)
            found = set.intersection(*(set(tree.files_with.get(word.encode(), ())) for word in search.words))
        for path, text in list(self._disk.opened.items()):
            name = str(path)
            found.discard(name)
            if (name in tree.contents or path.parent == search.start) and _has_words(text, search.words):
                found.add(name)
        return tuple(map(Path, sorted(found)))

    def _tree_around(self, folder: Path, is_hasty: bool) -> _Tree:
        root = self._roots.get(folder) or self._roots.setdefault(folder, search_root(folder))
        tree = self._trees.get(root) or self._trees.setdefault(root, _Tree())
        if not tree.is_current:
            tree.is_current = True
            top, is_recursive = root
            listing = files_under(top, (".py",), _log.info) if is_recursive else top.glob("*.py")
            first = list(islice(files := iter(listing), _MOST_FILES_TO_WAIT_FOR))
            tree.work = tree.update(islice(chain(first, files), MOST_FILES))
            if is_hasty and len(first) == _MOST_FILES_TO_WAIT_FOR:
                tree.is_behind = self.is_behind = True
            else:
                self._finish(tree)
        elif tree.is_behind and not is_hasty:
            self._finish(tree)
        return tree

    def _finish(self, tree: _Tree) -> None:
        deque(tree.work, maxlen=0)
        was_behind, was_whole = tree.is_behind, tree.was_whole
        tree.is_behind, tree.was_whole = False, True
        if was_behind and not was_whole:
            _log.info("indexed %d files", len(tree.contents))
        if was_behind:
            self._on_caught_up()


class _Tree:
    """The inverted index of the files under one root."""

    def __init__(self) -> None:
        self.is_current = self.is_behind = self.was_whole = False
        self.work: Iterator[None] = iter(())
        """The rest of the update that is under way."""
        self.files_with: dict[bytes, list[str]] = {}
        self.contents: dict[str, tuple[FileStatus | None, bytes]] = {}
        """Each file's status when it was read, and its identifiers, joined by spaces to save memory."""

    def update(self, paths: Iterable[Path]) -> Iterator[None]:
        """Brings the index into line with some files, and pauses after each."""
        unlisted = set(self.contents)
        for path in paths:
            name, status = str(path), status_of(path)
            unlisted.discard(name)
            if name not in self.contents or self.contents[name][0] != status:
                self._remove(name)
                self._add(name, status)
            yield
        for name in unlisted:
            self._remove(name)
            yield

    def _remove(self, name: str) -> None:
        _, words = self.contents.pop(name, (None, b""))
        for word in words.split():
            self.files_with[word].remove(name)

    def _add(self, name: str, status: FileStatus | None) -> None:
        words = set[bytes]()
        if status and status[1] <= MOST_SOURCE_CHARACTERS:
            with contextlib.suppress(OSError):
                words = identifiers(Path(name).read_bytes())
        self.contents[name] = status, b" ".join(words)
        for word in words:
            self.files_with.setdefault(word, []).append(name)


def _has_words(text: Text, words: tuple[str, ...]) -> bool:
    """Whether an open file has some words. Each edit asks that again of all the others, so it is kept."""
    if (answers := _answers.get(text)) is None:
        answers = _answers[text] = {}
    if words not in answers:
        answers[words] = all(_has_word(text.string, word) for word in words)
    return answers[words]


def _has_word(text: str, word: str) -> bool:
    """Whether a word is among the `identifiers` of a text. This is quicker than to list them."""
    if not word.startswith("@"):
        return has_word(text, word)
    for at in offsets_of(word[1:], text):
        above = text[max(at - _LONGEST_DECORATORS, 0) : at]
        is_defined = above.rstrip().endswith("def")
        if is_defined and word.encode() in _decorated((above + word[1:]).encode(errors="replace")):
            return True
    return False


def identifiers(data: bytes) -> set[bytes]:
    """The words of a file, and each function under `jit` or `kernel` once more with an `@` before it."""
    words = all_words(data)
    if b"jit" in words or b"kernel" in words:
        words.update(_decorated(data))
    return words


def _decorated(data: bytes) -> list[bytes]:
    return [b"@" + name for name in _DECORATED.findall(data)]


def kernel_search(start: Path, name: str) -> Search:
    """The search for the files that seem to define a function of this name under `jit` or `kernel`."""
    return Search(start, (f"@{name}",))
