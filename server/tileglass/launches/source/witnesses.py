"""Finds the combinations of flags and absent tensors with which the host code can reach a launch.

The outermost functions that lead to a launch are read many times, each time with concrete arguments: a
*witness*. A flag is true or false, a mode is one of the strings that its function lists, an optional tensor
is given or None, and all sizes are one number. What is then certain at the launch is a combination that a
caller can produce, with all that the wrappers assert and derive taken into account.

Any combination of a public function's own options is a fair call. A value that comes from code which is not
followed may be tied to others like it, so only one of those departs from its usual value at a time.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import field
from enum import Enum, auto
from itertools import combinations

from tileglass.base.immutable import immutable
from tileglass.launches.source.callers import CallGraph, Start, functions_of
from tileglass.launches.source.evaluator import Evaluator
from tileglass.launches.source.expressions import Frame
from tileglass.launches.source.library import Library
from tileglass.launches.source.values import UNKNOWN, Closure, HostCall, Known, Method, Tensor, is_unknown
from tileglass.project.files import Project
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module

USUAL_SIZE, _OTHER_SIZES = 64, (1, 8192)
_MOST_STEPS = 80_000
_MOST_ENTRIES = 6
_MOST_PAIRED = 6

GIVEN = Known(Tensor())
"""An argument of which nothing is known but that it is not None."""


class Kind(Enum):
    """Who decides the value that a choice varies."""

    OPTION = auto()
    """The caller of a public function."""
    OPAQUE = auto()
    """Code that is not followed."""
    SIZE = auto()


@immutable
class Choice:
    """A departure from the usual call: one parameter of one function, or all sizes, with another value."""

    kind: Kind
    parameter: ast.arg | None
    value: Known = field(compare=False)
    size: int = USUAL_SIZE
    number: int = 0
    """Which of the parameter's other values it is."""

    @property
    def asks_for_more(self) -> bool:
        """Whether it turns something on, which may oblige the caller to give another argument too."""
        return self.kind is not Kind.SIZE and self.value.value not in (None, False)


@immutable
class Witness:
    """A launch that some concrete call of the host code makes, and how that call departs from the usual."""

    call: HostCall
    choices: tuple[Choice, ...]


def witnesses(
    project: Project,
    library: Callable[[], Library],
    graph: CallGraph,
    effect: Callable[[HostCall], Hashable | None],
) -> list[Witness]:
    """Witnesses for the launches in a call graph, those with the fewest choices first.

    `effect` sums up what matters of a launch, and is None for one of another kernel. Two choices are tried
    together only if each changes that.
    """
    leading = functions_of(graph)
    entries = list(_entries(graph))[:_MOST_ENTRIES]
    found: list[Witness] = []
    for function, is_public in entries:
        reader = _Reader(project, library(), _MOST_STEPS // len(entries), function, is_public, leading)
        found += _explore(reader, effect)
    return sorted(found, key=lambda witness: len(witness.choices))


def _entries(graph: CallGraph) -> Iterator[tuple[Function, bool]]:
    """The functions to start from, each with whether it is public.

    A public function is documented, or has no callers but scripts and tests.
    """

    def is_library_code(start: Start) -> bool:
        return isinstance(start[1], Function) and not start[1].name.startswith(("test", "bench", "main"))

    for start, callers in graph.items():
        if isinstance(function := start[1], Function) and is_library_code(start):
            others = [caller for caller in callers or () if caller != start and is_library_code(caller)]
            is_private = function.name.startswith("_") or function.owner is not None
            is_uncalled = callers is not None and not others
            is_public = not is_private and (is_uncalled or bool(ast.get_docstring(function.node)))
            if is_public or not any(caller in graph for caller in others):
                yield function, is_public


def _explore(reader: _Reader, effect: Callable[[HostCall], Hashable | None]) -> list[Witness]:
    found: dict[Hashable, Witness] = {}

    def effects_of(*choices: Choice) -> set[Hashable]:
        calls = {summary: call for call in reader.read(choices) if (summary := effect(call)) is not None}
        for summary, call in calls.items():
            found.setdefault(summary, Witness(call, choices))
        return set(calls)

    plain = effects_of()
    sizes = [Choice(Kind.SIZE, None, UNKNOWN, size) for size in _OTHER_SIZES]
    singles = [*sizes, *reader.offered]
    telling = [choice for choice in singles if effects_of(choice) != plain][:_MOST_PAIRED]
    options = [choice for choice in singles if choice.kind is Kind.OPTION]
    # Two options may act only together, as in `if a and b`.
    paired = [*telling, *(option for option in options if option not in telling)][:_MOST_PAIRED]
    for first, second in combinations(paired, 2):
        if first.kind is not second.kind or first.kind is Kind.OPTION:
            effects_of(first, second)
    effects_of(*options)
    return list(found.values())


class _Reader(Evaluator):
    """Reads one function with concrete arguments. `offered` gathers the choices that the readings met."""

    def __init__(
        self,
        project: Project,
        library: Library,
        steps: int,
        entry: Function,
        is_public: bool,
        leading: set[ast.AST],
    ) -> None:
        super().__init__(project, library, steps)
        self._entry = entry
        self._is_public = is_public
        self.leading: set[ast.AST] = leading
        self._chosen: Sequence[Choice] = ()
        self.offered: dict[Choice, None] = {}

    def read(self, choices: Sequence[Choice]) -> list[HostCall]:
        """The launches that the function makes under some choices."""
        self._chosen, self._calls = choices, []
        sizes = (choice.size for choice in choices if choice.kind is Kind.SIZE)
        self._library.size = Known(next(sizes, USUAL_SIZE))
        closure = Closure(self._entry.node, self._entry.module)
        self._reading(lambda: self._run(closure, self._frame(closure, (), {}, self._is_public)))
        return self._calls if self._steps >= 0 else []

    def _passes_arguments_on(self, closure: Closure) -> bool:
        """A decorator may convert a tensor, but it leaves a flag or a None as it is."""
        return True

    def _frame(
        self, closure: Closure, arguments: Sequence[Known], keywords: Mapping[str, Known], is_complete: bool
    ) -> Frame:
        frame, node = super()._frame(closure, arguments, keywords, is_complete), closure.node
        if not isinstance(node, ast.FunctionDef) or node not in self.leading:
            return frame
        parameters = ast_utils.parameters(node)
        given = {**dict(zip((p.arg for p in parameters), arguments, strict=False)), **keywords}
        is_public = self._is_public and node is self._entry.node
        for parameter in parameters[len(closure.bound) :]:
            passed = given.get(parameter.arg)
            is_opaque = _is_opaque(passed) if passed else not is_complete
            if is_public or is_opaque:
                frame.names[parameter.arg] = self._choose(closure.module, node, parameter, frame, is_public)
        return frame

    def _choose(
        self, module: Module, function: ast.FunctionDef, parameter: ast.arg, frame: Frame, is_public: bool
    ) -> Known:
        usual, others = _domain(module, function, parameter, frame.names[parameter.arg], is_public)
        kind = Kind.OPTION if is_public else Kind.OPAQUE
        choices = [Choice(kind, parameter, other, number=number) for number, other in enumerate(others)]
        self.offered.update(dict.fromkeys(choices))
        return next((choice.value for choice in choices if choice in self._chosen), usual)


def _is_opaque(known: Known) -> bool:
    return is_unknown(known) or isinstance(known.value, Method)


def _domain(
    module: Module, function: ast.FunctionDef, parameter: ast.arg, otherwise: Known, is_public: bool
) -> tuple[Known, list[Known]]:
    """A parameter's usual value and the others that it may have, by its default, annotation and checks."""
    default = ast_utils.defaults(function).get(parameter.arg)
    constant = default.value if isinstance(default, ast.Constant) else ...
    if modes := _listed_modes(function, parameter):
        usual = constant if constant in modes else modes[0]
        return Known(usual), [Known(mode) for mode in modes if mode != usual]
    words = _words_of(parameter.annotation)
    if isinstance(constant, bool) or (words == {"bool"} and default is None):
        return Known(constant is True), [Known(constant is not True)]
    if not words.isdisjoint({"int", "float", "str", "bool", "dtype"}) or (default and constant is not None):
        return otherwise, []
    # A function may test what its annotation already promises.
    is_tested = "Tensor" not in words and parameter.arg in module.function_of[function].remembered(
        tested_for_none
    )
    if constant is None and is_public:
        return Known(None), [GIVEN]
    if constant is None or is_tested or not words.isdisjoint({"Optional", "None"}):
        return GIVEN, [Known(None)]
    return GIVEN, []


def _listed_modes(function: ast.FunctionDef, parameter: ast.arg) -> list[str | None]:
    """The strings that a parameter may be, if a `Literal` or a check of the function's lists them."""
    listed: ast.expr | None = None
    match parameter.annotation:
        case ast.Subscript(ast.Name("Literal") | ast.Attribute(_, "Literal"), choices):
            listed = choices
    for statement in function.body:
        match statement:
            case ast.Assert(ast.Compare(ast.Name(name), [ast.In()], [choices])) | ast.If(
                ast.Compare(ast.Name(name), [ast.NotIn()], [choices]), [ast.Raise()]
            ) if name == parameter.arg:
                listed = choices
        if parameter.arg in ast_utils.changed_by(statement):
            break
    values = [each.value if isinstance(each, ast.Constant) else ... for each in getattr(listed, "elts", [])]
    modes = [value for value in values if isinstance(value, str | None)]
    return modes if len(modes) == len(values) and any(modes) else []


def _words_of(annotation: ast.expr | None) -> set[str]:
    """The names in an annotation, the last parts of dotted ones and `None` among them."""
    if annotation is None:
        return set()
    has_none = any(
        isinstance(node, ast.Constant) and node.value is None for node in ast_utils.walk(annotation)
    )
    return ast_utils.identifiers_in(annotation) | ({"None"} if has_none else set())


def tested_for_none(function: Function) -> set[str]:
    """The names that a function compares with None."""
    found = set()
    for node in ast_utils.walk(function.node):
        match node:
            case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
                found.add(name)
    return found
