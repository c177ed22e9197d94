"""The identifiers of many files on disk, kept in little memory."""

from __future__ import annotations

import contextlib
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tileglass.project.disk import FileStatus, status_of
from tileglass.syntax.limits import MOST_SOURCE_CHARACTERS
from tileglass.syntax.words import all_words, has_word, offsets_of

_BUCKETS = _TAGS = 2048
_DECORATED = re.compile(rb"@[\w.]*(?:jit|kernel)\b.{0,2000}?\bdef[ \t]+([^\s(\[]+)", re.DOTALL)
_LONGEST_DECORATORS = 2200
"""The most characters that a match of `_DECORATED` has before the function's name, with some to spare."""


class _File(NamedTuple):
    """One file as it was read. Its `words` each stand between spaces."""

    number: int
    status: FileStatus | None
    words: bytes


class WordTable:
    """The `identifiers` of some files, by their paths.

    A word's hash gives a bucket and a tag. The bucket has one integer for each file with that word, made of
    the file's number and the tag. A list for each word would take several times the memory.
    """

    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        self._names: list[str] = []
        self._buckets: defaultdict[int, array[int]] = defaultdict(partial(array, "I"))

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def read(self, name: str) -> bool:
        """Takes in a file as it is on disk, and says whether it is new or has changed."""
        status, old = status_of(name), self._files.get(name)
        if old and old.status == status:
            return False
        if old:
            self.remove(name)
        else:
            self._names.append(name)
        number, words = old.number if old else len(self._names) - 1, set[bytes]()
        if status and status[1] <= MOST_SOURCE_CHARACTERS:
            with contextlib.suppress(OSError):
                words = identifiers(Path(name).read_bytes())
        self._files[name] = _File(number, status, b" ".join([b"", *words, b""]))
        for word in words:
            bucket, tag = _place(word)
            self._buckets[bucket].append(number * _TAGS + tag)
        return True

    def remove(self, name: str) -> None:
        file = self._files.pop(name)
        for word in file.words.split():
            bucket, tag = _place(word)
            self._buckets[bucket].remove(file.number * _TAGS + tag)

    def candidates(self, words: Iterable[str]) -> Iterable[str]:
        """The files that have some words, and a few that do not."""
        numbers = [
            {entry // _TAGS for entry in self._buckets[bucket] if entry % _TAGS == tag}
            for bucket, tag in (_place(word.encode()) for word in words)
        ]
        return map(self._names.__getitem__, set.intersection(*numbers))

    def has_all(self, name: str, words: Iterable[str]) -> bool:
        """Whether a file is in the table, and has some words."""
        file = self._files.get(name)
        return file is not None and all(f" {word} ".encode() in file.words for word in words)


def _place(word: bytes) -> tuple[int, int]:
    return divmod(hash(word) % (_BUCKETS * _TAGS), _TAGS)


def has_identifier(text: str, word: str) -> bool:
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
