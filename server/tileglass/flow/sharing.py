"""Keeps track of which names, and which elements of containers, hold the same Python object."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.flow.graph import Write
from tileglass.flow.state import State
from tileglass.syntax import ast_utils
from tileglass.syntax.ast_utils import Access, Lvalue

Part = tuple[Write, Access]
"""A mutable object: the write that made it or a container around it, and the path from there."""
_MOST_SPELLINGS = 32


class Sharing:
    """The objects of one function that can be reached in more than one way."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._holders: dict[Write, dict[str, None]] = {}
        self._elements: list[tuple[Part, Part]] = []
        """Each element that a display such as `[a, b]` took from a variable, with that variable's object."""

    def part_at(self, place: Lvalue | None) -> Part | None:
        """The object that a name, or an element or attribute of it, holds now."""
        source = self._state.scope.get(place[0]) if place else None
        if place is None or source is None or source.object is None:
            return None
        return source.object[0], (*source.object[1], *place[1])

    def elements_of(self, display: ast.expr | None) -> list[tuple[Access, Part]]:
        """The objects that a list, a tuple or a dict takes from variables as it is made, by their paths."""
        found: list[tuple[Access, Part]] = []
        for key, element in _keyed(display):
            if part := self.part_at(ast_utils.lvalue_of(element)):
                found.append(((key,), part))
            found += [((key, *path), part) for path, part in self.elements_of(element)]
        return found

    def bind(self, write: Write, shared: Part | None, elements: list[tuple[Access, Part]]) -> None:
        """Notes that a name holds an older object, or else a new one with some older ones in it."""
        write.object = shared or (write, ())
        self._holders.setdefault(write.object[0], {})[write.name] = None
        if shared is None:
            self._elements += [((write, path), part) for path, part in elements]

    def note_store(self, write: Write) -> list[tuple[str, Access]]:
        """Takes in a store, and gives the other names that see it, each with its path from there."""
        assert write.object
        spellings = self._spellings((write.object[0], (*write.object[1], *write.access)))
        others: dict[str, Access] = {}
        for spelling in spellings:
            for name in self._holders[spelling[0]]:
                holder = self._state.scope.get(name) if name != write.name else None
                if holder and holder.object and (rest := _below(holder.object, spelling)):
                    others.setdefault(name, rest)
        # The store may have put something else in an element's place.
        self._elements = [
            pair
            for pair in self._elements
            if not any(_may_replace(at, end) for at in spellings for end in pair)
        ]
        return list(others.items())

    def _spellings(self, place: Part) -> list[Part]:
        """A place, and the same place as it is reached through the containers that share its object."""
        found = [place]
        for spelling in found:
            for element in self._elements:
                for one, other in (element, element[::-1]):
                    rest = _below(one, spelling)
                    same = other[0], (*other[1], *rest)
                    if rest and same not in found and len(found) < _MOST_SPELLINGS:
                        found.append(same)
        return found


def _keyed(display: ast.expr | None) -> Iterator[tuple[int | str, ast.expr]]:
    """The elements of a list, a tuple or a dict that is spelt out, each with its position or key."""
    if isinstance(display, ast.List | ast.Tuple) and ast_utils.length(display):
        yield from enumerate(display.elts)
    elif isinstance(display, ast.Dict):
        for key, value in zip(display.keys, display.values, strict=True):
            if isinstance(key, ast.Constant) and isinstance(key.value, int | str):
                yield key.value, value


def _below(outer: Part, inner: Part) -> Access:
    """The path from an object to a place in it, or none. Two keys that are not literals may well differ."""
    prefix = outer[1]
    is_inside = outer[0] is inner[0] and None not in prefix and prefix == inner[1][: len(prefix)]
    return inner[1][len(prefix) :] if is_inside else ()


def _may_replace(store: Part, part: Part) -> bool:
    """Whether a store may put another object at a place, or at a place around it."""
    if store[0] is not part[0] or len(store[1]) > len(part[1]):
        return False
    return all(None in (one, other) or one == other for one, other in zip(store[1], part[1], strict=False))
