"""Finds words in code without parsing it, which narrows down where the syntax tree is worth a look."""

from __future__ import annotations

import re
import string
import sys
from collections.abc import Iterator
from weakref import WeakValueDictionary

_SEPARATORS = string.punctuation.replace("_", "") + string.whitespace
_TO_SPACES = bytes.maketrans(_SEPARATORS.encode(), b" " * len(_SEPARATORS))
_PROSE = re.compile(r'''#[^\r\n]*|""".*?"""|("[^"\r\n]*"|'[^'\r\n]*')''', re.DOTALL)
_in_use = WeakValueDictionary[str, frozenset[str]]()
"""The words of the code that is still held, which a statement that has only moved takes over."""


def all_words(data: bytes) -> set[bytes]:
    """The words of some text in UTF-8, those in comments and strings too."""
    return set(data.translate(_TO_SPACES).split())


def code_words(source: str) -> frozenset[str]:
    """The words of some code, without its comments and docstrings. Words in short strings are among them."""
    if (words := _in_use.get(source)) is None:
        found = all_words(_PROSE.sub(r"\1", source).encode(errors="replace"))
        words = _in_use[source] = frozenset(map(sys.intern, map(bytes.decode, found)))
    return words


def offsets_of(word: str, text: str) -> Iterator[int]:
    """The places at which one of `all_words` stands in a text."""
    at = text.find(word)
    while at >= 0:
        end = at + len(word)
        # Past either end of the text the slice is empty, which counts as a separator.
        if text[end : end + 1] in _SEPARATORS and text[at - 1 : at] in _SEPARATORS:
            yield at
        at = text.find(word, at + 1)


def has_word(text: str, word: str) -> bool:
    """Whether a word is among `all_words` of a text. This is quicker than to list them."""
    return next(offsets_of(word, text), None) is not None
