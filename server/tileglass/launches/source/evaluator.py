"""Reads host code for its constants and its launches, without running it.

It is an abstract interpreter. A value is certain only if the source proves it. Where the evaluator cannot
tell which way a branch goes, it reads both and keeps the likelier value, as not certain. A list or a dict
stops being certain once another name for it is stored into, or code that is not followed gets hold of it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from tileglass.launches.source.expressions import ExpressionReader, Frame, truth
from tileglass.launches.source.library import Library
from tileglass.launches.source.mutation import may_be_changed_elsewhere
from tileglass.launches.source.narrowing import Narrowing, with_rank
from tileglass.launches.source.values import (
    UNKNOWN,
    Closure,
    HostCall,
    Known,
    Made,
    Method,
    Shape,
    Spread,
    Symbol,
    is_unknown,
    mutable,
    one_of,
)
from tileglass.project.files import Project
from tileglass.project.host_code import expects_failure
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module
from tileglass.syntax.scopes import Binding, BoundNames

MOST_STEPS = 100_000
"""The default budget of one evaluator, over all that it is asked."""

_STEPS_A_READING = 40_000
_STEPS_ASIDE = 1_500
"""The budget of a call to a function that does not lead to the launch which is being looked for."""
_DEEPEST_CALL = 8
_PLAIN_DECORATORS = {
    "staticmethod", "classmethod", "functools.cache", "functools.lru_cache", "functools.wraps",
    "torch.no_grad", "torch.inference_mode", "torch.compiler.disable", "torch.library.custom_op",
    "torch.library.triton_op",
}  # fmt: skip
"""These pass a function's arguments and its result on as they are."""

Result = TypeVar("Result")


class Evaluator(ExpressionReader):
    """Evaluates host code within a budget of `steps`, which all of its readings share."""

    def __init__(self, project: Project, library: Library, steps: int = MOST_STEPS) -> None:
        super().__init__(library)
        self._project = project
        self._budget = steps
        self._globals: dict[tuple[Module, str, int | None], Known] = {}
        self._calls: list[HostCall] = []
        self._stack: list[tuple[ast.AST, Frame]] = []
        self._entered: set[ast.AST] = set()
        self._narrowing = Narrowing(library)
        self.leading: Container[ast.AST] | None = None
        """The functions that lead to the launches of interest, if those are what it is asked for."""

    def evaluate(self, module: Module, expression: ast.expr, after: Iterable[ast.stmt] = ()) -> Known:
        """The value of an expression that reads the module's names, and those that `after` binds."""

        def read() -> Known:
            self._block(frame := Frame(module, {}), after)
            return self._value(frame, expression)

        return self._reading(read)

    def evaluate_with(self, module: Module, expression: ast.expr, names: Mapping[str, Known]) -> Known:
        """The value of an expression, given those of some local names."""
        return self._reading(lambda: self._value(Frame(module, dict(names)), expression))

    def result_of(self, function: Closure, argument: Known) -> Known:
        """What a function of one argument returns."""
        return self._reading(lambda: self._enter(function, [argument], {}, True, False))

    def calls_from(self, module: Module, start: Function | ast.stmt) -> list[HostCall]:
        """The possible launches that a top-level statement makes, or a function with unknown arguments.

        The code is read once for each dtype that its checks admit.
        """

        def read(dtype: Symbol | None) -> None:
            self._narrowing, self._entered = Narrowing(self._library, dtype), set()
            if isinstance(start, Function):
                self._enter_from_outside(Closure(start.node, module))
            else:
                self._stack.append((start, frame := Frame(module, {}, start)))
                self._statement(frame, start)
                self._stack.pop()

        self._calls = []
        self._reading(lambda: read(None))
        for dtype in list(self._narrowing.admitted):
            self._reading(lambda: read(dtype))  # noqa: B023
        return self._calls

    def _reading(self, read: Callable[[], Result]) -> Result:
        """Runs one reading of host code, on a budget that leaves the other readings theirs."""
        self._steps = allowed = min(_STEPS_A_READING, self._budget)
        result = read()
        self._budget -= allowed - max(self._steps, 0)
        return result

    # Names outside the function.

    def _global(self, frame: Frame, name: str) -> Known:
        module = frame.module
        bindings = module.scope.bindings.get(name)
        if not bindings:
            return Known(Symbol(module.scope.resolve((name,)) or name), "*" not in module.scope.bindings)
        statements = module.touching.get(name, [])
        earlier = None
        if here := frame.statement:
            earlier = sum((s.lineno, s.col_offset) < (here.lineno, here.col_offset) for s in statements)
        if (key := (module, name, earlier)) not in self._globals:
            self._globals[key] = UNKNOWN
            calls, self._calls = self._calls, []
            known = self._bound(module, name, bindings, earlier)
            self._calls = calls
            if self._steps < 0:
                del self._globals[key]
                return UNKNOWN
            self._globals[key] = known
        return self._globals[key]

    def _bound(self, module: Module, name: str, bindings: list[Binding], earlier: int | None) -> Known:
        """The value of a global after the first `earlier` statements that touch it; with None, after all."""
        is_only = len(bindings) == 1
        if origin := bindings[0].imported:
            known = self._imported(module, origin)
            return known.doubted(is_only or isinstance(known.value, Symbol | Module))
        match bindings[-1].statement:
            case ast.ClassDef() as node:
                return self._members(module, node).doubted(is_only)
            case ast.FunctionDef() as node:
                return Known(Closure(node, module), is_only)
        frame, statements = Frame(module, {}), module.touching[name]
        for statement in statements[:earlier]:
            frame.statement = statement
            self._statement(frame, statement)
        known = frame.names.get(name, UNKNOWN)
        # A function may be called between two assignments.
        is_settled = earlier is not None or sum(name in BoundNames([s]).bindings for s in statements) == 1
        is_steady = not may_be_changed_elsewhere(self._project, module, name, known.identity is not None)
        return known.doubted(is_settled and is_steady)

    def _members(self, module: Module, node: ast.ClassDef) -> Known:
        """A class as its constants and static methods. The members of an `IntEnum` act as their values."""
        frame, bases = Frame(module, {}), [module.scope.qualified(base) for base in node.bases]
        self._block(frame, (statement for statement in node.body if isinstance(statement, ast.Assign)))
        members = {name: known.doubted(bases != ["enum.Enum"]) for name, known in frame.names.items()}
        for function in filter(None, map(module.function_of.get, node.body)):
            if not function.takes_self:
                members[function.name] = Known(Closure(function.node, module))
                if function.name == "forward" and bases == ["torch.autograd.Function"]:
                    takes_context = [p.arg for p in ast_utils.parameters(function.node)][:1] == ["ctx"]
                    closure = Closure(function.node, module, bound=(UNKNOWN,))
                    members["apply"] = Known(closure) if takes_context else UNKNOWN
        return Known(Made(node.name, (), members))

    def _imported(self, module: Module, origin: str) -> Known:
        origin = module.scope.library_name(origin)
        is_library = origin.partition(".")[0] in self._library.packages
        if is_library or (found := self._project.find(module, origin)) is None:
            return Known(Symbol(origin))
        home, rest = self._project.innermost(*found)
        known = Known(home)
        for part in rest:
            known = self._attribute(known, part)
        return known

    def _attribute(self, owner: Known, name: str) -> Known:
        if isinstance(made := owner.value, Made) and name in made.keywords:
            # A constructor may do anything with what it is given.
            return made.keywords[name].doubted(owner.certain and made.place is None)
        if not isinstance(owner.value, Module):
            return self._library.attribute(owner, name)
        if name in owner.value.scope.bindings:
            known = self._global(Frame(owner.value, {}), name)
            if not is_unknown(known):
                return known
        inner = self._project.submodule(owner.value, name)
        return Known(inner) if inner else UNKNOWN

    # Statements.

    def _block(self, frame: Frame, body: Iterable[ast.stmt]) -> bool:
        """Reads some statements, and says whether the code after them may be reached."""
        return all(self._statement(frame, statement) for statement in body)

    def _statement(self, frame: Frame, node: ast.stmt) -> bool:
        self._steps -= 1
        if self._steps < 0:
            return True
        match node:
            case ast.Assign(targets, given):
                self._assign(frame, targets, given)
            case ast.AnnAssign(target, _, ast.expr() as given):
                self._assign(frame, [target], given)
            case ast.AugAssign(target, operator, given):
                old = self._value(frame, target)
                self._assign(frame, [target], ast.BinOp(target, operator, given))
                self._changed.update(filter(None, [old.identity]))
            case ast.Expr(given):
                self._value(frame, given)
            case ast.Assert(test):
                decided, is_about_machine = self._test(frame, test)
                frame.depends_on_machine |= is_about_machine
                self._assume(frame, test, holds=True)
                return bool(decided.value) or not decided.certain
            case ast.Return(given):
                frame.returned.append(self._value(frame, given) if given else Known(None))
                return False
            case ast.Raise():
                return False
            case ast.If():
                return self._branch(frame, node)
            case ast.For() | ast.While():
                self._loop(frame, node)
            case ast.With():
                return self._with(frame, node)
            case ast.Try():
                return self._try(frame, node)
            case ast.Match() | ast.AsyncWith() | ast.AsyncFor() | ast.TryStar():
                self._doubt(frame, [node])
            case ast.Delete(targets):
                for name in set().union(*map(ast_utils.names_in, targets)) & frame.names.keys():
                    self._escape(frame.names[name])
            case ast.FunctionDef():
                frame.names[node.name] = Known(Closure(node, frame.module, frame.names))
            case ast.ClassDef():
                frame.names[node.name] = UNKNOWN
            case ast.Import() | ast.ImportFrom():
                for name, bindings in BoundNames([node]).bindings.items():
                    frame.names[name] = self._imported(frame.module, bindings[0].imported or name)
        return True

    def _assign(self, frame: Frame, targets: list[ast.expr], given: ast.expr) -> None:
        reads = self._machine_reads
        known = self._value(frame, given)
        if self._machine_reads > reads:
            frame.from_machine.update(*map(ast_utils.names_in, targets))
        for target in targets:
            self._bind(frame, target, known)
        match targets, given:
            case [ast.Tuple() as sizes], ast.Attribute(ast.Name(name), "shape") | ast.Call(
                ast.Attribute(ast.Name(name), "size"), []
            ):
                if rank := ast_utils.length(sizes):
                    with_rank(frame.names, name, (self._library.size,) * rank)

    def _bind(self, frame: Frame, target: ast.expr, known: Known) -> None:
        self._steps -= 1
        match target:
            case ast.Name(name):
                frame.names[name] = known
                self._narrowing.forget(frame.names, name)
            case ast.Starred(inner):
                self._bind(frame, inner, UNKNOWN)
            case ast.Tuple(elements) | ast.List(elements):
                fits = isinstance(known.value, tuple) and len(known.value) == ast_utils.length(target)
                is_sizes = isinstance(known.value, Shape) and not known.value.of_strides
                for position, element in enumerate(elements):
                    part = known.value[position] if fits else self._library.size if is_sizes else UNKNOWN
                    self._bind(frame, element, part)
            case ast.Attribute(owner, name):
                self._escape(known)
                if isinstance(made := self._value(frame, owner).value, Made):
                    made.keywords[name] = known.doubted()
            case ast.Subscript(owner, index):
                table, key = self._value(frame, owner), self._value(frame, index)
                if isinstance(table.value, dict) and isinstance(key.value, int | str):
                    stored = mutable({**table.value, key.value: known}, table.certain)
                    self._change(frame, owner, table, stored.doubted(key.certain))
                else:
                    self._escape(known)
                    self._changed.update(filter(None, [table.identity]))

    def _change(self, frame: Frame, owner: ast.expr, old: Known, new: Known) -> None:
        """Changes a list or a dict through one name. Under any other, it is no longer certain."""
        self._changed.update(filter(None, [old.identity]))
        if isinstance(owner, ast.Name):
            frame.names[owner.id] = new

    def _test(self, frame: Frame, test: ast.expr) -> tuple[Known, bool]:
        """The truth of a condition, and whether that may differ from one machine to another."""
        reads = self._machine_reads
        decided = truth(self._value(frame, test))
        return decided, self._machine_reads > reads and not decided.certain

    def _assume(self, frame: Frame, test: ast.expr, holds: bool) -> None:
        self._narrowing.assume(frame.names, test, holds, lambda node: self._value(frame, node))

    def _branch(self, frame: Frame, node: ast.If) -> bool:
        decided, is_about_machine = self._test(frame, node.test)
        if decided.certain:
            return self._block(frame, node.body if decided.value else node.orelse)
        self._steps -= len(frame.names) // 8
        before, ends = dict(frame.names), []
        was_dependent = stays_dependent = frame.depends_on_machine
        for holds in (bool(decided.value), not decided.value):
            frame.names.clear()
            frame.names.update(before)
            frame.depends_on_machine = was_dependent or is_about_machine
            self._assume(frame, node.test, holds)
            if self._block(frame, node.body if holds else node.orelse):
                ends.append(dict(frame.names))
            stays_dependent |= frame.depends_on_machine and not is_about_machine
        frame.depends_on_machine = stays_dependent or (is_about_machine and len(ends) < 2)
        frame.names.clear()
        for name in {name: None for end in ends for name in end}:
            values = [end.get(name, UNKNOWN) for end in ends]
            is_same = all(value is values[0] for value in values)
            frame.names[name] = values[0] if is_same else one_of(values)
            if is_about_machine and not is_same:
                frame.from_machine.add(name)
        return bool(ends)

    def _loop(self, frame: Frame, node: ast.For | ast.While) -> None:
        items = self._value(frame, node.iter) if isinstance(node, ast.For) else UNKNOWN
        inside = list(ast_utils.statements(node.body))
        self._steps -= len(inside) + len(frame.names) // 8
        jumps = any(isinstance(statement, ast.Break | ast.Continue) for statement in inside)
        is_exact = isinstance(items.value, tuple) and items.certain and not jumps
        rounds = items.value if isinstance(items.value, tuple) else (UNKNOWN,)
        before = dict(frame.names)
        if not is_exact:
            rounds = rounds[:1]
        for item in rounds:
            if isinstance(node, ast.For):
                # The one round that is read of a loop with jumps may be one that skips the rest.
                self._bind(frame, node.target, item.doubted(is_exact))
            if not self._block(frame, node.body):
                is_exact = False
                break
        if not is_exact:
            frame.names.update({n: k.doubted() for n, k in frame.names.items() if k is not before.get(n)})
            self._doubt(frame, node.body)
        self._doubt(frame, node.orelse)

    def _with(self, frame: Frame, node: ast.With) -> bool:
        frame.names.update(dict.fromkeys(ast_utils.changed_by(node), UNKNOWN))
        if expects_failure(node):
            self._doubt(frame, node.body)
            return True
        return self._block(frame, node.body)

    def _try(self, frame: Frame, node: ast.Try) -> bool:
        was_dependent = frame.depends_on_machine
        frame.depends_on_machine |= bool(node.handlers)
        goes_on = self._block(frame, [*node.body, *node.orelse])
        frame.depends_on_machine = was_dependent
        if node.handlers:
            self._doubt(frame, [*node.body, *(s for handler in node.handlers for s in handler.body)])
            frame.returned += [UNKNOWN] if not goes_on else []
        return self._block(frame, node.finalbody) and (goes_on or bool(node.handlers))

    def _doubt(self, frame: Frame, unread: list[ast.stmt]) -> None:
        """Doubts what some statements may have changed, and the function's result if they may return."""
        for name in BoundNames(unread).touched:
            known = frame.names.get(name, UNKNOWN)
            self._escape(known)
            # A fallback for an import that fails says nothing of the library.
            frame.names[name] = known.doubted(isinstance(known.value, Symbol | Module))
        if any(isinstance(statement, ast.Return) for statement in ast_utils.statements(unread)):
            frame.returned.append(UNKNOWN)

    # Calls.

    def _call_site(self, frame: Frame, node: ast.Call) -> Known:
        reads = self._machine_reads
        call = self._host_call(frame, node)
        if launch := self._library.launch(call):
            dependent = any(outer.depends_on_machine for outer in (frame, *(f for _, f in self._stack)))
            if isinstance((grid := launch.grid).value, Closure):
                # The launch calls it with the names as they are now.
                grid = replace(grid, value=replace(grid.value, captured=dict(grid.value.captured)))
            self._calls.append(replace(launch, grid=grid, depends_on_machine=dependent))
            return UNKNOWN
        method = call.callee.value
        if isinstance(method, Method) and isinstance(node.func, ast.Attribute):
            is_container = isinstance(method.owner.value, tuple | dict)
            if is_container and method.name in ast_utils.MUTATING | {"popitem"}:
                self._change(frame, node.func.value, method.owner, self._grown(method, call))
                return UNKNOWN
        arguments = list(call.arguments)
        spreads = [position for position, known in enumerate(arguments) if isinstance(known.value, Spread)]
        if spreads:
            arguments[spreads[0] :] = [UNKNOWN]
        is_complete = not spreads and call.has_all_keywords
        if isinstance(closure := call.callee.value, Closure):
            is_from_machine = self._machine_reads > reads
            result = self._enter(closure, arguments, call.keywords, is_complete, is_from_machine)
        else:
            result = self._call_other(call.callee, arguments, call.keywords).doubted(is_complete)
        if result is UNKNOWN or not is_complete or not call.callee.certain:
            self._hand_over((*call.arguments, *call.keywords.values()))
        if isinstance(result.value, Made) and result.value.place is None:
            result = Known(replace(result.value, place=(frame.module, node)), result.certain)
        return result.doubted(call.callee.certain or isinstance(call.callee.value, Method))

    def _host_call(self, frame: Frame, node: ast.Call) -> HostCall:
        arguments, keywords, has_all = self._spread(frame, node.args), dict[str, Known](), True
        for given in node.keywords:
            known = self._value(frame, given.value)
            if given.arg:
                keywords[given.arg] = known
                continue
            has_all = has_all and known.certain
            if isinstance(known.value, dict):
                keywords.update({key: item for key, item in known.value.items() if isinstance(key, str)})
            else:
                has_all = False
        callee, grid = node.func, UNKNOWN
        if isinstance(callee, ast.Subscript):
            grid, callee = self._value(frame, callee.slice), callee.value
            function = Known(Method(self._value(frame, callee), "__getitem__"), certain=False)
        else:
            function = self._value(frame, callee)
        return HostCall(function, arguments, keywords, has_all, grid, (frame.module, node))

    def _grown(self, method: Method, call: HostCall) -> Known:
        """A list or a dict after a method that changes it."""
        old, added = method.owner, call.arguments
        is_readable = call.has_all_keywords and not any(isinstance(known.value, Spread) for known in added)
        if is_readable and isinstance(old.value, dict) and method.name == "update":
            if all(isinstance(table.value, dict) and table.certain for table in added):
                return mutable(
                    {**old.value, **(added[0].value if added else {}), **call.keywords}, old.certain
                )
        elif is_readable and len(added) == 1 and method.name in ("append", "extend"):
            return self._operate(ast.Add(), old, Known(added) if method.name == "append" else added[0])
        return old.doubted()

    def _hand_over(self, values: Iterable[Known]) -> None:
        """Gives values to code that is not followed, which may change them or call them."""
        for known in values:
            self._escape(known)
            if isinstance(known.value, Closure) and isinstance(known.value.node, ast.Lambda):
                self._enter_from_outside(known.value)

    def _call_other(
        self, function: Known, arguments: Sequence[Known], keywords: Mapping[str, Known]
    ) -> Known:
        match function.value:
            case Symbol(name):
                return self._library.call(name, arguments, keywords)
            case Method() as method:
                return self._library.method(method, arguments, keywords)
            case Made(name, (), members, None):
                return Known(Made(name, tuple(arguments), {**members, **keywords}))
        return UNKNOWN

    def _enter_from_outside(self, closure: Closure) -> None:
        """Reads a function whose caller is unknown, and then the inner functions that it did not call."""
        frame = self._frame(closure, (), {}, is_complete=False)
        self._run(closure, frame)
        for known in list(frame.names.values()):
            inner = known.value
            if (
                isinstance(inner, Closure)
                and inner.captured is frame.names
                and inner.node not in self._entered
            ):
                self._enter_from_outside(inner)

    def _enter(
        self,
        closure: Closure,
        arguments: Sequence[Known],
        keywords: Mapping[str, Known],
        is_complete: bool,
        is_from_machine: bool,
    ) -> Known:
        is_plain = self._passes_arguments_on(closure)
        frame = self._frame(
            closure,
            [*closure.bound, *(known.doubted(is_plain) for known in arguments)],
            {name: known.doubted(is_plain) for name, known in keywords.items()},
            is_complete and is_plain,
        )
        if is_from_machine:
            frame.from_machine.update(parameter.arg for parameter in ast_utils.parameters(closure.node))
        if self.leading is None or closure.node in self.leading or closure.captured:
            return self._run(closure, frame).doubted(is_plain)
        held_back = max(self._steps - _STEPS_ASIDE, 0)
        self._steps -= held_back
        result = self._run(closure, frame).doubted(is_plain)
        is_finished = self._steps >= 0
        self._steps += held_back
        return result if is_finished else UNKNOWN

    def _passes_arguments_on(self, closure: Closure) -> bool:
        """Whether a function surely gets the arguments of its call, whatever decorators it has."""
        function = closure.module.function_of.get(closure.node)
        return function is None or all(name in _PLAIN_DECORATORS for name, _ in function.decorators)

    def _frame(
        self, closure: Closure, arguments: Sequence[Known], keywords: Mapping[str, Known], is_complete: bool
    ) -> Frame:
        """The names at the start of a function. A default is the guess for an argument that is unknown."""
        node = closure.node
        self._steps -= len(closure.captured) // 8
        outside, frame = (Frame(closure.module, dict(closure.captured)) for _ in range(2))
        parameters, defaults = [p.arg for p in ast_utils.parameters(node)], ast_utils.defaults(node)
        given = {**dict(zip(parameters, arguments, strict=False)), **keywords}
        for name in parameters:
            known = given.get(name, UNKNOWN)
            if is_unknown(known) and name in defaults:
                known = self._value(outside, defaults[name]).doubted(is_complete and name not in given)
                # An optional tensor that is given exercises more of a kernel than one that is not.
                known = UNKNOWN if known.value is None and not known.certain else known
            frame.names[name] = known
        for rest in filter(None, (node.args.vararg, node.args.kwarg)):
            frame.names[rest.arg] = UNKNOWN
            self._hand_over(
                [*arguments[len(parameters) :], *(given[n] for n in given if n not in parameters)]
            )
        frame.depends_on_machine = self._is_skipped(closure)
        return frame

    def _is_skipped(self, closure: Closure) -> bool:
        """Whether a test runner may pass over a function, or expect it to fail."""
        decorators = (ast_utils.callee(each) for each in getattr(closure.node, "decorator_list", ()))
        words = (word for each in decorators for word in ast_utils.dotted(each) or ())
        return any(word.startswith(("skip", "xfail", "require")) for word in words)

    def _run(self, closure: Closure, frame: Frame) -> Known:
        node = closure.node
        if any(node is active for active, _ in self._stack) or len(self._stack) >= _DEEPEST_CALL:
            return UNKNOWN
        self._entered.add(node)
        self._stack.append((node, frame))
        try:
            if isinstance(node, ast.Lambda):
                return self._value(frame, node.body)
            statements = list(ast_utils.statements(node.body))
            self._steps -= len(statements)
            if self._block(frame, node.body):
                frame.returned.append(Known(None))
            for name in (n for each in statements if isinstance(each, ast.Nonlocal) for n in each.names):
                if isinstance(closure.captured, dict):
                    closure.captured[name] = frame.names.get(name, UNKNOWN).doubted()
            is_generator = any(
                isinstance(getattr(s, "value", 0), ast.Yield | ast.YieldFrom) for s in statements
            )
            return one_of(frame.returned) if frame.returned and not is_generator else UNKNOWN
        finally:
            self._stack.pop()
