"""A function's only view of the code around it, which remembers what was asked.

An analysis that looks outward through `Names` alone still holds after an edit, if the function's
text and these answers are the same. So an answer is plain data, never a syntax tree.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from tileglass.project.queries.helpers import QueryContext
from tileglass.syntax import ast_utils
from tileglass.syntax.scopes import Scope

Question = TypeVar("Question", bound=Hashable)
Answer = TypeVar("Answer")
Answers = dict[tuple[Callable[[QueryContext, Any], object], Hashable], object]


class Names:
    """The lookups of one function's analysis, with their `answers`."""

    def __init__(self, context: QueryContext) -> None:
        self._context = context
        self.answers: Answers = {}
        self._qualified: dict[tuple[str, ...], str | None] = {}

    def ask(self, about: Callable[[QueryContext, Question], Answer], question: Question) -> Answer:
        """The answer of a lookup, which is remembered so that `still_hold` can repeat it."""
        try:
            return cast(Answer, self.answers[about, question])
        except KeyError:
            answer = self.answers[about, question] = about(self._context, question)
            return answer

    def qualified(self, expression: ast.expr) -> str | None:
        """The dotted name of an expression through imports and aliases, as in `triton.language.load`."""
        if (parts := ast_utils.dotted(expression)) is None:
            return None
        if (key := tuple(parts)) not in self._qualified:
            # Most dotted names are a local's attributes, and one answer serves for all of those.
            self._qualified[key] = self.ask(_origin, key) if self.ask(_origin, key[:1]) else None
        return self._qualified[key]

    def owner(self, name: str) -> str | None:
        """The scope around the function that binds a name: "function", "module" or None."""
        return self.ask(_owner, name)

    def spelling(self, qualified: str) -> str | None:
        """The shortest way for the function to write a qualified name, with the imports that it has."""
        return self.ask(_spelling, qualified)


def still_hold(answers: Answers, context: QueryContext) -> bool:
    """Whether each of some lookups has the same answer now."""
    return all(about(context, question) == answer for (about, question), answer in answers.items())


def _origin(context: QueryContext, parts: tuple[str, ...]) -> str | None:
    return context.function.scope.resolve(parts)


def _owner(context: QueryContext, name: str) -> str | None:
    outer = context.function.outer
    if (owner := outer.owner(name)) is None:
        return None
    return "function" if owner.parent is not None and outer.resolve((name,)) is None else "module"


def _spelling(context: QueryContext, qualified: str) -> str | None:
    return spelling_in(context.function.scope, qualified)


def spelling_in(scope: Scope, qualified: str) -> str | None:
    """The shortest way to write a qualified name in a scope, with the imports that it has."""
    found = []
    outer: Scope | None = scope
    while outer:
        for name in outer.bindings:
            origin = scope.resolve((name,))
            if origin and f"{qualified}.".startswith(f"{origin}."):
                found.append(name + qualified.removeprefix(origin))
        outer = outer.parent
    return min(found, key=len, default=None)
