"""Follows changes to Python objects: stores, and what aliases, methods, helpers and closures do."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from tileglass.flow.graph import ClosureCall, Read, SsaValue, ViaHelper, Write, around, is_global
from tileglass.flow.python_values import has_items
from tileglass.flow.sharing import Part, Sharing
from tileglass.flow.state import State
from tileglass.flow.values import CONTAINERS, MUTABLE, UNKNOWN, Stage, Value, container, either
from tileglass.project.queries.helpers import Helper, find_helper, find_summary
from tileglass.project.queries.summaries import AccessStep, CallStep, Summary, summarize
from tileglass.syntax import ast_utils
from tileglass.syntax.ast_utils import Access, Lvalue

_ONLY_READING = {(name,) for name in ("len", "list", "tuple", "enumerate", "zip", "reversed", "sum", "print")}
"""The builtins that leave the lists which they are given as they are."""
Closure = ast.FunctionDef | ast.Lambda
_DEEPEST_CALL = 4
_RECENT_READS = 256
"""How far back the read of a call's argument is looked for, which keeps long functions linear."""
_MOST_STEPS = 30_000
"""How many steps of helpers one function's analysis follows in all. Calls of calls multiply."""


class Effects:
    """The part of the graph builder that binds changes to lists, dicts and objects as writes."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._names = state.semantics.names
        self._closures: dict[Write, Closure] = {}
        self._summaries: dict[Closure, Summary] = {}
        self.sharing = Sharing(state)
        self._changed_by_helpers: set[str] = set()
        self._active: list[Closure | Helper] = []
        self._steps_left = _MOST_STEPS

    def bound(self, write: Write, shared: Part | None, elements: list[tuple[Access, Part]]) -> None:
        """Notes a new binding. It holds the `shared` object, or a new one that has some older `elements`."""
        if write.value.type == "function":
            closure = write.expression or write.target
            if isinstance(closure, Closure):
                self._closures[write] = closure
        elif write.value.type in MUTABLE or elements:
            self.sharing.bind(write, shared, elements)
            if write.value.of_class:
                self._state.graph.objects.append(write)

    def store(self, write: Write, stored: Value = UNKNOWN) -> None:
        """Binds a store into a Python object, and the same store for each other name of that object."""
        state = self._state
        before = write.previous = state.scope[write.name]
        write.object, write.value = before.object, _after_store(before.value, write, stored)
        state.bind(write)
        if write.object is None:
            return
        for name, access in self.sharing.note_store(write):
            other = state.scope[name]
            seen = replace(write, name=name, access=access, previous=other, alias_of=write)
            seen.value, seen.object, seen.feeds_on = _after_store(other.value, seen, stored), other.object, ()
            state.bind(seen)

    def _change(
        self, call: ast.expr, place: Lvalue, via_helper: ViaHelper | None = None, resizes: bool = False
    ) -> None:
        """Binds the change that a call makes to a place."""
        state = self._state
        write = Write(place[0], call, state.statement, "call", UNKNOWN, state.arm, access=place[1])
        write.via_helper, write.resizes = via_helper, resizes
        if via_helper:
            self._changed_by_helpers.add(place[0])
        if place[1]:
            self.store(write)
        else:
            state.bind(write)

    def _read(self, call: ast.expr, place: Lvalue) -> Read:
        return self._state.read(ast.copy_location(ast.Name(place[0], ast.Load()), call), place[1], call)

    def _value_at(self, place: Lvalue) -> Value:
        """What is known of the value that a place holds now."""
        source = self._state.source(place[0])
        value = source.value if source else UNKNOWN
        for step in place[1]:
            if value.type not in ("tuple", "list", "dict"):
                return UNKNOWN
            if value.is_sized and isinstance(step, int) and step < len(value.items):
                value = value.items[step]
            else:
                value = value.element
        return value

    def _is_python_store(self, place: Lvalue, is_certain: bool) -> bool:
        """Whether a store changes a Python object, as opposed to memory or a property that emits an op."""
        if not place[1]:
            return False
        owner = self._value_at((place[0], place[1][:-1]))
        is_attribute = str(place[1][-1]).startswith(".")
        if is_attribute and owner.stage is Stage.UNKNOWN:
            return not is_certain or self._value_at((place[0], ())).type == "object"
        return owner.type in MUTABLE

    def is_python_store(self, place: Lvalue) -> bool:
        """Whether a store to a place surely changes a Python object."""
        return place[0] in self._state.scope and self._is_python_store(place, is_certain=True)

    def call(self, node: ast.Call, name: str | None) -> None:
        """Applies what a call does to the objects that it is given. `name` is the callee's qualified name."""
        function = node.func
        places = [self._local(given) for given in ast_utils.positional(node)]
        if name in ("setattr", "next"):
            key = getattr(node.args[1], "value", None) if name == "setattr" and len(node.args) > 1 else None
            if places and places[0] and self._value_at(places[0]).type in ("object", "iterator"):
                step = f".{key}" if isinstance(key, str) else None
                self._change(node, (places[0][0], (*places[0][1], step)))
            return
        receiver = self._local(function.value) if isinstance(function, ast.Attribute) else None
        keywords = tuple((k.arg, place) for k in node.keywords if k.arg and (place := self._local(k.value)))
        callee = tuple(ast_utils.dotted(function) or [getattr(function, "attr", "")])
        if isinstance(function, ast.Name) and (source := self._state.scope.get(function.id)):
            if isinstance(source, Write) and source in self._closures:
                self._run_closure(node, self._closures[source], places)
        else:
            self._follow(node, CallStep(callee, receiver, tuple(places), keywords, 0), None, None)

    def _local(self, node: ast.expr) -> Lvalue | None:
        """The place that an expression names, if that is a local or a part of one."""
        place = ast_utils.lvalue_of(node)
        return place if place and place[0] in self._state.scope else None

    def _follow(
        self, call: ast.expr, step: CallStep, within: Helper | None, via_helper: ViaHelper | None
    ) -> None:
        """Applies a call whose places are the analysed function's own."""
        receiver, method, arguments = step.receiver, step.callee[-1], step.arguments
        given = [*arguments, *(place for _, place in step.keywords)]
        if receiver:
            owner = self._value_at(receiver)
            is_builtin = owner.type in ("list", "dict") and method in ast_utils.MUTATING
            if is_builtin or (owner.of_class and method in owner.of_class.mutators):
                resizes = is_builtin and method in ast_utils.GROWING
                self._change(call, (receiver[0], (*receiver[1], None)), via_helper, resizes)
                return
            helper = owner.of_class.method(method) if owner.of_class and self._matters([receiver]) else None
            if helper and "staticmethod" not in helper.decorators:
                arguments = (receiver, *arguments)
        else:
            helper = self._function_to_follow(step.callee, given, within)
        can_enter = helper not in self._active and len(self._active) < _DEEPEST_CALL
        if helper and can_enter and (summary := self._names.ask(find_summary, helper)):
            bound = dict(zip(summary.parameters, arguments, strict=False)) | dict(step.keywords)
            self._active.append(helper)
            self._apply(call, summary, bound, helper)
            if len(self._active) == 1 and self._steps_left >= 0:
                self._drop_reads_of_arguments(call, [bound.get(name) for name in summary.parameters])
            self._active.pop()
        elif step.callee not in _ONLY_READING:
            self._forget_contents(given)

    def _is_in_region(self) -> bool:
        return any(arm.region.stage is Stage.RUN for arm in around(self._state.arm))

    def _matters(self, given: Iterable[Lvalue | None]) -> bool:
        """Whether what a helper does to some places may be lost, or may read what another helper changed."""
        return self._is_in_region() or any(place and place[0] in self._changed_by_helpers for place in given)

    def _function_to_follow(
        self, callee: tuple[str, ...], given: list[Lvalue | None], within: Helper | None
    ) -> Helper | None:
        """The helper that a call names. Other files are read only if a known object is among `given`."""
        types = {self._value_at(place).type for place in given if place}
        has_objects = not types.isdisjoint(CONTAINERS if self._matters(given) else ("list", "dict"))
        is_near = self._is_in_region() and len(callee) == 1 and (within is None or within.path is None)
        if has_objects or (is_near and self._names.qualified(ast.Name(callee[0])) is None):
            return self._names.ask(find_helper, (within, callee))
        return None

    def _drop_reads_of_arguments(self, call: ast.expr, places: list[Lvalue | None]) -> None:
        """Takes back the reads of whole lists that a call is given, since its helper's own are known."""
        graph = self._state.graph
        for given in getattr(call, "args", []):
            read = graph.reads.get(given)
            if read and (read.node.id, ()) in places and graph.values[given].type in ("list", "dict"):
                recent = graph.uses[-_RECENT_READS:]
                graph.uses[-_RECENT_READS:] = [other for other in recent if other is not read]

    def _forget_contents(self, places: Iterable[Lvalue | None]) -> None:
        """Forgets the length and the items of lists and dicts that go to code that is not followed."""
        for place in filter(None, places):
            source = self._state.scope[place[0]]
            if not place[1] and source.value.type in ("list", "dict"):
                source.value = container(source.value.type, (), False)

    def extend(self, statement: ast.AugAssign, place: Lvalue, whole: Value) -> None:
        """Binds `xs += ys`, which changes the list in place. `whole` is what the list then holds."""
        state = self._state
        write = Write(place[0], statement.target, statement, "call", UNKNOWN, state.arm, statement.value)
        write.access, write.resizes = (*place[1], None), has_items(statement.value, state.graph.values)
        self.store(write)
        if not place[1]:
            write.value = whole

    def _apply(
        self, call: ast.expr, summary: Summary, bound: dict[str, Lvalue | None], helper: Helper | None
    ) -> None:
        """Applies the steps of a helper, or with none those of a closure, to the analysed function's places.

        A closure's free names are that function's own, as are the globals of a helper in the same file.
        """

        def ours(place: Lvalue | None) -> Lvalue | None:
            if place is None:
                return None
            if place[0] in summary.parameters:
                given = bound.get(place[0])
                return given and (given[0], (*given[1], *place[1]))
            source = self._state.scope.get(place[0])
            is_shared = helper is None or (helper.path is None and is_global(source))
            return place if source and is_shared else None

        self._steps_left -= len(summary.steps)
        if self._steps_left < 0:
            return
        copied = set[str]()
        for step in summary.steps:
            via_helper = ViaHelper(helper, step.line) if helper else None
            if isinstance(step, CallStep):
                keywords = tuple((key, place) for key, given in step.keywords if (place := ours(given)))
                inner = CallStep(
                    step.callee, ours(step.receiver), tuple(map(ours, step.arguments)), keywords, 0
                )
                if inner.receiver or not step.receiver or step.receiver[0] not in summary.parameters:
                    self._follow(call, inner, helper, via_helper)
            elif (place := ours(step.place)) is None:
                continue
            elif not step.is_store:
                if helper and place[0] not in copied and (step.place[1] or place[0] != "self"):
                    self._read(call, place)
            elif self._is_python_store(place, is_certain=False) or (helper is None and not place[1]):
                if helper and self._value_at((place[0], ())).type in ("list", "dict"):
                    is_to_copy = self._state.semantics.copies_containers(helper, step.headers)
                    via_helper = ViaHelper(helper, step.line, is_to_copy)
                    if is_to_copy:
                        copied.add(place[0])
                self._change(call, place, via_helper)

    def _summary(self, closure: Closure) -> Summary:
        if closure not in self._summaries:
            self._summaries[closure] = summarize(closure)
        return self._summaries[closure]

    def _captured(self, closure: Closure) -> Iterator[Lvalue]:
        """The places of the analysed function's that a closure reads."""
        summary = self._summary(closure)
        read = (step.place for step in summary.steps if isinstance(step, AccessStep) and not step.is_store)
        return (each for each in read if each[0] in self._state.scope and each[0] not in summary.parameters)

    def read_captured(self, node: ast.expr, closure: Closure) -> list[Read]:
        """Notes the reads of the names that a closure captures, and that the closures among them do."""
        reads: list[Read] = []
        reached = [closure]
        for current in reached:
            for place in dict.fromkeys(self._captured(current)):
                reads.append(read := self._read(node, place))
                inner = self._closures.get(read.source) if isinstance(read.source, Write) else None
                if inner and inner not in reached:
                    reached.append(inner)
        return reads

    def mention_closure(self, node: ast.Name, source: SsaValue) -> None:
        """Notes that a name which may hold a closure is called or handed on."""
        if isinstance(source, Write) and source in self._closures:
            reads = self.read_captured(node, self._closures[source])
            self._state.graph.closure_calls.append(ClosureCall(node, source, reads, self._state.arm))

    def run_callback(self, node: ast.expr) -> None:
        """Applies what a function does that a region is given as one of its arms."""
        source = self._state.scope.get(node.id) if isinstance(node, ast.Name) else None
        if isinstance(source, Write) and source in self._closures:
            self._run_closure(node, self._closures[source], ())
        elif isinstance(node, ast.Lambda):
            self._run_closure(node, node, ())

    def _run_closure(self, node: ast.expr, closure: Closure, arguments: Sequence[Lvalue | None]) -> None:
        if closure not in self._active:
            summary = self._summary(closure)
            self._active.append(closure)
            self._apply(node, summary, dict(zip(summary.parameters, arguments, strict=False)), None)
            self._active.pop()


def _after_store(value: Value, store: Write, stored: Value) -> Value:
    """What is known of a container once `stored` has been put into it."""
    if value.type not in ("list", "dict", "tuple"):
        return value
    key, is_deep = store.access[0], len(store.access) > 1
    is_extended = store.binder == "call" and isinstance(store.statement, ast.AugAssign)
    is_spliced = isinstance(store.target, ast.Subscript) and isinstance(store.target.slice, ast.Slice)
    if not value.is_sized or ((store.resizes or is_extended or is_spliced) and not is_deep):
        if is_deep:
            emptied = [item._replace(items=(), is_sized=False) for item in value.items]
            return container(value.type, emptied, False)
        return container(value.type, [either([*value.items, stored])], False)
    items = list(value.items)
    for position, item in enumerate(items):
        if key is None or position == key:
            new = _after_store(item, replace(store, access=store.access[1:]), stored) if is_deep else stored
            items[position] = either((item, new)) if key is None else new
    return container(value.type, items, True)
