"""A function's only view of the file around it, which remembers what was asked.

An analysis that looks outward through `Names` alone still holds after an edit, if the function's
text and these answers are the same.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from tileglass.source import syntax
from tileglass.source.module import Function, Scope

Question = TypeVar("Question", bound=Hashable)
Answer = TypeVar("Answer")
Answers = dict[tuple[Callable[[Scope, Any], object], Hashable], object]


class Names:
    def __init__(self, function: Function) -> None:
        self._scope = function.scope
        self.answers: Answers = {}

    def qualified(self, expression: ast.expr) -> str | None:
        parts = syntax.dotted(expression)
        return self._ask(Scope.resolve, tuple(parts)) if parts else None

    def is_captured(self, name: str) -> bool:
        """Whether a name belongs to a function, this one or one around it, and not to the module."""
        return self._ask(_is_captured, name)

    def fields(self, name: str) -> tuple[str, ...] | None:
        """The fields of a record class whose constructor takes exactly those, in order."""
        return self._ask(_record_fields, name)

    def _ask(self, about: Callable[[Scope, Question], Answer], question: Question) -> Answer:
        if (about, question) not in self.answers:
            self.answers[about, question] = about(self._scope, question)
        return cast(Answer, self.answers[about, question])


def still_hold(answers: Answers, function: Function) -> bool:
    return all(about(function.scope, question) == answer for (about, question), answer in answers.items())


def _is_captured(scope: Scope, name: str) -> bool:
    owner = scope.owner(name)
    return owner is not None and owner.parent is not None and scope.resolve((name,)) is None


def _record_fields(scope: Scope, name: str) -> tuple[str, ...] | None:
    owner = scope.owner(name)
    bindings = owner.bindings.get(name, []) if owner else []
    if owner is None or len(bindings) != 1:
        return None
    match bindings[0].statement:
        case ast.Assign(value=ast.Call(func=maker, args=[_, given])):
            if owner.qualified(maker) == "collections.namedtuple":
                return _listed_fields(given)
        case ast.ClassDef() as definition:
            if all(owner.qualified(base) == "typing.NamedTuple" for base in definition.bases):
                return _class_fields(definition)
    return None


def _listed_fields(given: ast.expr) -> tuple[str, ...] | None:
    try:
        fields = ast.literal_eval(given)
        return tuple(fields.replace(",", " ").split() if isinstance(fields, str) else fields)
    except (ValueError, TypeError):
        return None


def _class_fields(definition: ast.ClassDef) -> tuple[str, ...] | None:
    for member in definition.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            this, *fields = [parameter.arg for parameter in member.args.args] or [""]
            copies = {f"{this}.{field} = {field}" for field in fields}
            return tuple(fields) if {ast.unparse(line) for line in member.body} == copies else None
    annotated = (member.target for member in definition.body if isinstance(member, ast.AnnAssign))
    return tuple(target.id for target in annotated if isinstance(target, ast.Name)) or None
