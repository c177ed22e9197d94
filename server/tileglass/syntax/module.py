"""A parsed file, with its functions and its globals."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from tileglass.base.spans import Span
from tileglass.syntax import ast_utils, limits, reads
from tileglass.syntax.compaction import compact
from tileglass.syntax.embedded import EmbeddedModule
from tileglass.syntax.limits import Unparsable
from tileglass.syntax.magics import without_magics
from tileglass.syntax.reads import ByGlobal, Remembering
from tileglass.syntax.scopes import FOLLOWING, Binding, BoundNames, Scope
from tileglass.syntax.segment_search import SegmentSearch
from tileglass.syntax.segments import Segment, parse_segments
from tileglass.syntax.text import BOM, Text
from tileglass.syntax.words import code_words

_MOST_REEXPORTS = 8

Fact = TypeVar("Fact")


@dataclass(eq=False)
class Function(Remembering):
    """A function in a parsed file, at any depth.

    `key` names the same function in later versions of the file. `outer` is the scope around it, `parent` the
    function that it is nested in, `owner` the class whose method it is, and `segment` its top-level
    statement.
    """

    module: Module
    node: ast.FunctionDef
    key: str
    outer: Scope
    parent: Function | None
    owner: ast.ClassDef | None
    segment: Segment

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def first_line(self) -> int:
        return ast_utils.first_line(self.node)

    @property
    def name_span(self) -> Span:
        return ast_utils.headline(self.module.text, self.node)

    @cached_property
    def source(self) -> str:
        return self.module.source_of(self.node)

    @property
    def is_top_level(self) -> bool:
        """Whether it is the whole of its segment, whose cached text and words then serve for it."""
        return self.node is self.segment.statements[0]

    @cached_property
    def words(self) -> frozenset[str]:
        """The words of its code."""
        return self.segment.words if self.is_top_level else code_words(self.source)

    @cached_property
    def scope(self) -> Scope:
        rest = [self.node.args.vararg, self.node.args.kwarg]
        arguments = {each.arg for each in (*ast_utils.parameters(self.node), *rest) if each}
        return Scope(self.segment.bound_in(self.node), self.outer, arguments)

    @cached_property
    def decorators(self) -> list[tuple[str | None, ast.expr]]:
        """The function's decorators, each with its qualified name, the outermost first."""
        return [(self.outer.qualified(ast_utils.callee(d)), d) for d in self.node.decorator_list]

    @property
    def takes_self(self) -> bool:
        """Whether it is a method whose first parameter is its object or its class."""
        return self.owner is not None and all(name != "staticmethod" for name, _ in self.decorators)

    def covers(self, line: int) -> bool:
        return self.first_line <= line <= ast_utils.last_line(self.node)


class Module:
    """A parsed Python file, or one cell of a notebook. Some of its statements may not parse; see `errors`.

    For a cell, `cell_imports` has the import statements of the other cells. `follow_import` gives a DSL's
    own name for an imported name that another module passes on, and any other name as it is. What has not
    changed since an `earlier` version is not parsed again.
    """

    def __init__(
        self,
        text: Text,
        path: Path | None = None,
        cell_imports: str | None = None,
        follow_import: Callable[[Module, str], str] = lambda _, name: name,
        earlier: Module | None = None,
    ) -> None:
        limits.check_size(text, limits.MOST_SOURCE_CHARACTERS)
        self.text = text
        self.path = path
        self.cell_imports = cell_imports
        self._follow_import = follow_import
        self._library_names: dict[str, str] = {}
        self._inherited_names: Mapping[str, str] = {}
        """The library names of an earlier version, if they still hold."""
        self._facts: dict[Callable[[Any], object], object] = {}
        code = text.string.removeprefix(BOM)
        code = code if cell_imports is None else without_magics(code)
        self.segments: list[Segment] = parse_segments(code, earlier.segments if earlier else ())
        """The top-level statements with their text. A read of this list is not recorded."""
        self._search: SegmentSearch = SegmentSearch(self.segments, earlier._search if earlier else None)
        self.is_compact: bool = earlier is not None and earlier.is_compact
        """Whether it has been compacted, but for the statements that were parsed again since."""
        self.errors = [segment.error for segment in self.segments if segment.error]
        self._body = [statement for segment in self.segments for statement in segment.statements]
        self.scope: Scope = _Globals([*parse_segments(cell_imports or ""), *self.segments], path)
        self.scope.library_name = self._library_name

    def with_text(self, text: Text) -> Module:
        """Another version of the file. Raises `Unparsable` if less of it parses."""
        module = Module(text, self.path, self.cell_imports, self._follow_import, self)
        if len(module.errors) > len(self.errors):
            module.require_whole()
        return module

    def compact(self) -> None:
        """Halves its memory, for a module that is to be kept."""
        compact(self.tree)
        for function in self.functions.values():
            function.scope.forget()
        self.is_compact = True

    def require_whole(self) -> None:
        """Raises `Unparsable` for the first statement that does not parse, if there is one."""
        if self.errors:
            raise Unparsable(str(self.errors[0]), self.errors[0].line)

    def _library_name(self, imported: str) -> str:
        if imported in self._inherited_names:
            self._library_names[imported] = self._inherited_names[imported]
        elif imported not in self._library_names:
            following = FOLLOWING.get()
            # Modules may import each other in a circle, which can make the name grow without end.
            if (self.path, imported) in following or len(following) >= _MOST_REEXPORTS:
                return imported
            token = FOLLOWING.set(following | {(self.path, imported)})
            try:
                self._library_names[imported] = self._follow_import(self, imported)
            finally:
                FOLLOWING.reset(token)
        return self._library_names[imported]

    def remembered(self, work_out: Callable[[Module], Fact]) -> Fact:
        """A fact about the whole module, which is worked out once.

        What rests on it outlasts an edit if the fact is equal before and after, whatever it had to read.
        """
        reads.note("fact", work_out)
        if work_out not in self._facts:
            self._facts[work_out], _ = reads.recorded(work_out, self)
        return cast(Fact, self._facts[work_out])

    def has_worked_out(self, fact: Callable[[Module], object]) -> bool:
        return fact in self._facts

    @property
    def tree(self) -> ast.Module:
        """The whole syntax tree. An analysis that asks for this is repeated after every edit."""
        reads.note("whole", self.path)
        return ast.Module(self._body, [])

    def may_name(self, text: str) -> bool:
        """Whether some text occurs at all. If not, there is no need to resolve any name to look for it."""
        reads.note("has text", text)
        return bool(self._search.having(text)) or text in (self.cell_imports or "")

    def lines_with(self, text: str) -> list[int]:
        """The lines on which some text occurs. Only those need a look at the syntax tree."""
        return [line for segment in self._segments_with(text) for line in segment.lines_with(text)]

    def _segments_with(self, text: str) -> list[Segment]:
        reads.note("text", text)
        return self._search.having(text)

    def lines_naming(self, word: str) -> list[int]:
        """The lines on which a word occurs, and not just as a part of a longer one."""
        reads.note("word", word)
        return [line for segment in self._search.having(word) for line in segment.lines_naming(word)]

    def segments_naming(self, word: str) -> list[Segment]:
        """The top-level statements in whose code a word occurs."""
        reads.note("word", word)
        return [segment for segment in self._search.having(word) if word in segment.words]

    def nodes_near(self, *texts: str) -> Iterator[ast.AST]:
        """Every node of the top-level statements in which one of some texts occurs."""
        for segment in dict.fromkeys(each for text in texts for each in self._segments_with(text)):
            for statement in segment.statements:
                yield from ast_utils.walk(statement)

    @cached_property
    def _first_lines(self) -> list[int]:
        return [segment.line for segment in self.segments]

    def segment_at(self, line: int) -> Segment:
        """The top-level statement at a line, or below it. The module must not be empty."""
        return self.segments[max(bisect_right(self._first_lines, line) - 1, 0)]

    def statement_at(self, line: int) -> ast.stmt | None:
        """The innermost statement at a line, in any scope."""
        return ast_utils.statement_at(self.segment_at(line).statements, line) if self.segments else None

    def function_at(self, line: int) -> Function | None:
        """The innermost function at a line."""
        near = self.functions_in(self.segment_at(line)) if self.segments else []
        return next((function for function in reversed(near) if function.covers(line)), None)

    def functions_in(self, segment: Segment) -> list[Function]:
        """The functions of one top-level statement, nested ones and methods too, in source order."""
        return self._functions[segment]

    @cached_property
    def _functions(self) -> dict[Segment, list[Function]]:
        occurrences: dict[str, int] = {}

        def collect(
            segment: Segment, outer: ast.stmt | None, prefix: str, scope: Scope, parent: Function | None
        ) -> Iterator[Function]:
            for node in segment.definitions[outer]:
                if isinstance(node, ast.FunctionDef):
                    name = prefix + node.name
                    occurrences[name] = occurrences.get(name, 0) + 1
                    owner = outer if isinstance(outer, ast.ClassDef) else None
                    function = Function(
                        self, node, f"{name}#{occurrences[name]}", scope, parent, owner, segment
                    )
                    yield function
                    if segment.definitions[node]:
                        yield from collect(segment, node, f"{name}.", function.scope, function)
                elif isinstance(node, ast.ClassDef):
                    yield from collect(segment, node, f"{prefix}{node.name}.", scope, parent)
                elif isinstance(node, EmbeddedModule):
                    own = Scope(BoundNames(node.body))
                    own.library_name = scope.library_name
                    yield from collect(segment, node, f"{node.name}.", own, None)

        return {
            segment: list(collect(segment, None, "", self.scope, None)) if segment.definitions[None] else []
            for segment in self.segments
        }

    @cached_property
    def functions(self) -> Mapping[str, Function]:
        """Every function of the file by its key, nested ones and methods too, in source order."""
        by_key = {function.key: function for each in self._functions.values() for function in each}
        return ByGlobal(by_key, self.path, lambda key: key.partition("#")[0].partition(".")[0])

    @cached_property
    def function_of(self) -> dict[ast.AST, Function]:
        return {function.node: function for each in self._functions.values() for function in each}

    @property
    def classes(self) -> dict[str, ast.ClassDef]:
        """Every class, at any depth, by a key that names it in later versions of the file and no function."""
        return self.remembered(_classes)

    @cached_property
    def touching(self) -> ByGlobal[list[ast.stmt]]:
        """The top-level statements that bind or mutate each name, at any depth."""
        found: dict[str, list[ast.stmt]] = {}
        for segment in self.segments:
            for statement in segment.statements:
                for name in (
                    segment.touched if len(segment.statements) == 1 else BoundNames([statement]).touched
                ):
                    found.setdefault(name, []).append(statement)
        return ByGlobal(found, self.path)

    @property
    def declared_global(self) -> set[str]:
        """The names that some function declares `global`, and so may rebind at any time."""
        return self.remembered(_declared_global)

    def source_of(self, statement: ast.stmt) -> str:
        """The whole lines of a statement, its decorators included."""
        return self.text.whole_lines(ast_utils.first_line(statement), ast_utils.last_line(statement))


class _Globals(Scope):
    """The scope of a module, which is put together from its segments and notes what is read of it."""

    def __init__(self, segments: list[Segment], path: Path | None) -> None:
        super().__init__(BoundNames([each for segment in segments for each in segment.statements]))
        self._segments = segments
        self._path = path

    @property
    def body(self) -> list[ast.stmt]:
        reads.note("whole", self._path)
        return self._names.body

    @cached_property
    def _bindings(self) -> dict[str, list[Binding]]:
        found: dict[str, list[Binding]] = {}
        for segment in self._segments:
            for name, bindings in segment.bindings.items():
                found.setdefault(name, []).extend(bindings)
        return found

    @cached_property
    def bindings(self) -> Mapping[str, list[Binding]]:
        return ByGlobal(self._bindings, self._path)

    @property
    def changes(self) -> Mapping[str, list[ast.stmt]]:
        return ByGlobal(self._names.changes, self._path)


def _classes(module: Module) -> dict[str, ast.ClassDef]:
    occurrences: Counter[str] = Counter()
    found = {}
    nodes = (node for node in module.nodes_near("class") if isinstance(node, ast.ClassDef))
    for node in sorted(nodes, key=ast_utils.first_line):
        occurrences[node.name] += 1
        found[f"class {node.name}#{occurrences[node.name]}"] = node
    return found


def _declared_global(module: Module) -> set[str]:
    statements = map(module.statement_at, module.lines_naming("global"))
    return {name for each in statements if isinstance(each, ast.Global) for name in each.names}
