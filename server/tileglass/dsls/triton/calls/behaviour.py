"""What a kernel's body needs of its launch: which parameters are pointers, and what it does to them.

One pass over the statements follows each value back to the parameters. Both sides of a branch are merged,
a loop is read once, and the project's jit helpers are followed.
"""

from __future__ import annotations

import ast
from contextvars import ContextVar
from dataclasses import replace
from typing import NamedTuple

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.dsls.triton.language import is_constexpr, is_jitted, member
from tileglass.project.files import Project
from tileglass.project.queries.helpers import QueryContext
from tileglass.project.queries.names import Names
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

ACCUMULATING = ("atomic_add", "atomic_xor")
"""The atomics whose effect adds up if a kernel runs twice."""
_DESCRIPTOR_MAKERS = ("make_tensor_descriptor", "_experimental_make_tensor_descriptor")
_KEEP_THE_BASE = (
    "make_block_ptr",
    "advance",
    "multiple_of",
    "max_contiguous",
    "broadcast_to",
    *_DESCRIPTOR_MAKERS,
)
_KEEP_THE_VALUE = (
    "to",
    "cast",
    "where",
    "maximum",
    "minimum",
    "clamp",
    "abs",
    "sort",
    "min",
    "max",
    "reshape",
)
"""What these give is left alone by a second round, so storing it in place does no harm."""
_MAKE_INTEGERS = ("arange", "cdiv")
_MOST_HELPERS = 4
_DEPTH = ContextVar("depth", default=0)


@immutable
class Access:
    """A use of memory. `span` counts its lines from the `def`. For a helper's access it is the call."""

    operation: str
    """`load`, `store`, an atomic's name, or `unknown` for a call that is handed the pointer."""
    bases: frozenset[str]
    """The parameters that are terms of the address."""
    span: Span
    has_no_other_base: bool
    """Whether the pointer in the address must be one of `bases`."""
    is_certain: bool
    """Whether it is compiled whatever the constexprs are."""
    builds_on_input: bool = False
    """Whether it leaves a result that was computed from what the memory held at the launch."""
    computed_from: frozenset[str] = frozenset()
    """For a store, the parameters from whose memory its value is computed."""


@immutable
class AxisRead:
    """A `tl.program_id` that is always read, and whose programs are not counted by `tl.num_programs`."""

    axis: int
    span: Span
    tile: str | None = None
    """The constexpr parameter by which the id is multiplied."""
    is_bounded: bool = False
    """Whether something that is computed from the id is compared with a bound."""


@immutable
class Behaviour:
    """The summary of one jit function. Its lines count from the `def`."""

    parameters: tuple[str, ...]
    accesses: tuple[Access, ...]
    axes: tuple[AxisRead, ...]
    descriptor: Span | None
    """Where it always makes a tensor descriptor."""

    def through(self, parameter: str) -> list[Access]:
        return [access for access in self.accesses if parameter in access.bases]


class _Value(NamedTuple):
    number: int
    """Equal for two values that are computed in the same way."""
    bases: frozenset[str] = frozenset()
    has_no_other_base: bool = True
    loaded_from: frozenset[int] = frozenset()
    """The numbers of the addresses whose contents it may simply be."""
    computed_from: frozenset[int] = frozenset()
    """The numbers of the addresses from whose contents it is computed."""
    is_run_time: bool = False
    axes: frozenset[int] = frozenset()
    """The axes from whose program ids it is computed."""


_NOTHING = _Value(0)


def _combined(label: object, parts: list[_Value], keeps_bases: bool, keeps_value: bool) -> _Value:
    # This runs for every operator of every kernel, so it takes one pass, and joins no empty sets.
    _, bases, has_no_other_base, loaded, computed, is_run_time, axes = _NOTHING
    numbers = [label]
    for part in parts:
        numbers.append(part.number)
        has_no_other_base &= part.has_no_other_base
        is_run_time |= part.is_run_time
        if part.bases:
            bases = bases | part.bases if bases else part.bases
        if part.loaded_from or part.computed_from:
            loaded, computed = loaded | part.loaded_from, computed | part.computed_from
        if part.axes:
            axes = axes | part.axes if axes else part.axes
    if not keeps_bases:
        bases, has_no_other_base = _NOTHING.bases, True
    if loaded and not keeps_value:
        loaded, computed = _NOTHING.loaded_from, computed | loaded
    return _Value(hash(tuple(numbers)), bases, has_no_other_base, loaded, computed, is_run_time, axes)


def _structure(node: object) -> object:
    """A value that is equal for two expressions that are written alike. It is far quicker than `ast.dump`."""
    if type(node) is ast.Name:
        return ast.Name, node.id
    if isinstance(node, ast.AST):
        return type(node), *[_structure(getattr(node, field, None)) for field in node._fields]
    return tuple(map(_structure, node)) if type(node) is list else node


class _Reader:
    def __init__(self, function: Function, names: Names) -> None:
        self._function = function
        self._names = names
        self._locals: dict[str, _Value] = {}
        for parameter in ast_utils.parameters(function.node):
            bases = [] if is_constexpr(parameter.annotation, names) else [parameter.arg]
            self._locals[parameter.arg] = _Value(hash(parameter.arg), frozenset(bases))
        self._overwritten: frozenset[str] = frozenset()
        self._bases_at: dict[int, frozenset[str]] = {}
        self._is_certain = True
        self._accesses: list[Access] = []
        self._axes: dict[int, AxisRead] = {}
        self._counted: set[int | None] = set()
        self._descriptor: Span | None = None

    def read(self) -> Behaviour:
        parameters = tuple(self._locals)
        self._block(self._function.node.body)
        axes = tuple(read for axis, read in sorted(self._axes.items()) if axis not in self._counted)
        return Behaviour(parameters, tuple(self._accesses), axes, self._descriptor)

    def _block(self, body: list[ast.stmt]) -> None:
        for statement in body:
            match statement:
                case ast.Assign(targets, value):
                    self._assign(targets, value)
                case ast.AnnAssign(target, _, ast.expr() as value):
                    self._assign([target], value)
                case ast.AugAssign(ast.Name() as target, operator, value):
                    self._assign([target], ast.BinOp(target, operator, value))
                case ast.Expr(value) | ast.Return(ast.expr() as value):
                    self._value(value)
                case ast.If():
                    self._branch(statement)
                case ast.For() | ast.While():
                    self._loop(statement)
                case ast.With(_, inner):
                    self._block(inner)

    def _assign(self, targets: list[ast.expr], given: ast.expr) -> None:
        if len(targets) == 1 and type(targets[0]) is ast.Name:
            self._locals[targets[0].id] = self._value(given)
            return
        match targets, given:
            case [ast.Tuple(names)], ast.Tuple(parts) if len(names) == len(parts):
                values = list(zip(names, map(self._value, parts), strict=True))
            case _:
                value = self._value(given)
                values = [(target, value) for target in targets]
        for target, value in values:
            for leaf in ast_utils.leaves(target):
                if isinstance(leaf, ast.Name):
                    self._locals[leaf.id] = value if leaf is target else value._replace(number=id(leaf))

    def _branch(self, statement: ast.If) -> None:
        was_certain, before = self._is_certain, (dict(self._locals), self._overwritten)
        # A constexpr beside `and` or `or` may settle the test.
        is_run_time = self._value(statement.test).is_run_time and not isinstance(statement.test, ast.BoolOp)
        self._is_certain &= is_run_time
        self._block(statement.body)
        chosen, overwritten = self._locals, self._overwritten
        self._locals, self._overwritten = before
        self._block(statement.orelse)
        self._merge(chosen)
        self._overwritten |= overwritten
        returns = any(isinstance(each, ast.Return) for each in ast_utils.statements([statement]))
        self._is_certain = was_certain and (is_run_time or not returns)

    def _merge(self, others: dict[str, _Value]) -> None:
        for name, other in others.items():
            if (own := self._locals.setdefault(name, other)) is not other and own != other:
                self._locals[name] = _combined("either", [own, other], keeps_bases=True, keeps_value=True)

    def _loop(self, statement: ast.For | ast.While) -> None:
        was_certain, first, before = self._is_certain, len(self._accesses), dict(self._locals)
        if isinstance(statement, ast.For):
            self._value(statement.iter)
            kind = self._names.qualified(ast_utils.callee(statement.iter))
            is_range = (member(kind) or kind) in ("range", "static_range")
            # An unrolled loop may have no step, and then is not compiled.
            self._is_certain &= (member(kind) or kind) == "range"
            for name in ast_utils.names_in(statement.target):
                self._locals[name] = _Value(hash((id(statement), name)), has_no_other_base=is_range)
        self._block(statement.body)
        self._merge(before)
        self._is_certain = was_certain
        # A store anywhere in the loop may be the first step's, on which the later steps build.
        for index, access in enumerate(self._accesses[first:], first):
            if access.builds_on_input and access.bases & self._overwritten:
                self._accesses[index] = replace(access, builds_on_input=False)

    def _value(self, node: ast.expr) -> _Value:
        if type(node) is ast.Name and node.id in self._locals:
            return self._locals[node.id]
        # These come before the `match`, which is slow, since they are most of a kernel.
        if type(node) is ast.BinOp:
            return self._binary(node)
        if type(node) is ast.Call:
            return self._call(node)
        if type(node) is ast.Constant:
            return _Value(hash(repr(node.value)))
        match node:
            case ast.Subscript(owner, index):
                inner = self._value(owner)
                return _Value(hash((inner.number, _structure(index))), *inner[1:])
            case ast.IfExp(test, chosen, otherwise):
                was_certain, self._is_certain = self._is_certain, False
                parts = [self._value(chosen), self._value(otherwise)]
                self._is_certain = was_certain
                return _combined(self._value(test).number, parts, keeps_bases=True, keeps_value=True)
            case ast.Compare(left, operators, others):
                compared = _combined(type(operators[0]), [*map(self._value, (left, *others))], False, True)
                for axis in compared.axes & self._axes.keys():
                    self._axes[axis] = replace(self._axes[axis], is_bounded=True)
                is_settled = isinstance(operators[0], ast.Is | ast.IsNot)
                return _Value(compared.number, is_run_time=compared.is_run_time and not is_settled)
            case ast.Tuple(elements) | ast.List(elements):
                return _combined("tuple", [*map(self._value, elements)], keeps_bases=True, keeps_value=True)
            case ast.UnaryOp(operator, operand):
                return _combined(type(operator), [self._value(operand)], keeps_bases=False, keeps_value=False)
        return _Value(hash(_structure(node)), has_no_other_base=False)

    def _binary(self, node: ast.BinOp) -> _Value:
        operator, parts = type(node.op), [self._value(node.left), self._value(node.right)]
        if operator is ast.Mult and (parts[0].axes or parts[1].axes):
            self._note_tile(parts[0], node.right)
            self._note_tile(parts[1], node.left)
        return _combined(operator, parts, operator in (ast.Add, ast.Sub), operator in (ast.BitAnd, ast.BitOr))

    def _call(self, call: ast.Call) -> _Value:
        qualified = self._names.qualified(call.func)
        name, receiver = member(qualified), []
        if isinstance(call.func, ast.Attribute) and not qualified:
            name, receiver = call.func.attr, [self._value(call.func.value)]
        by_keyword = {each.arg: self._value(each.value) for each in call.keywords}
        positional = [*receiver, *map(self._value, call.args)]
        parts = [*positional, *by_keyword.values()]
        first = positional[0] if positional else by_keyword.get("pointer") or by_keyword.get("base")
        if name and first and (name in ("load", "store") or name.startswith("atomic_")):
            if receiver and len(positional) > 1:
                # A descriptor takes its offsets first.
                first = first._replace(number=hash((first.number, positional.pop(1).number)))
            stored = positional[1] if positional[1:] else by_keyword.get("value")
            return self._access(call, name, first, stored, is_method=bool(receiver))
        if name in ("program_id", "num_programs"):
            return self._program_id(call, name)
        if self._is_certain and name in _DESCRIPTOR_MAKERS:
            self._descriptor = self._descriptor or self._span(call)
        if name is None and qualified not in ("min", "max", "range", "float", "int"):
            self._helper(call, positional, by_keyword)
        keeps_value = (name or qualified) in _KEEP_THE_VALUE
        result = _combined(name or _structure(call.func), parts, keeps_bases=False, keeps_value=keeps_value)
        if name in _KEEP_THE_BASE and first:
            return result._replace(bases=first.bases, has_no_other_base=first.has_no_other_base)
        if name in _MAKE_INTEGERS or self._is_cast_to_integer(call, name):
            return result
        # A cast or a choice may pass a pointer on, or make one from an integer.
        bases = _NOTHING.bases.union(*(part.bases for part in parts)) if keeps_value else frozenset()
        return result._replace(bases=bases, has_no_other_base=False)

    def _is_cast_to_integer(self, call: ast.Call, name: str | None) -> bool:
        dtype = member(self._names.qualified(call.args[-1])) if name in ("to", "cast") and call.args else None
        return (dtype or "").startswith(("int", "uint"))

    def _program_id(self, call: ast.Call, name: str) -> _Value:
        given = ast_utils.argument(call, 0, "axis")
        axis = given.value if isinstance(given, ast.Constant) and type(given.value) is int else None
        value = _Value(hash((name, axis)), is_run_time=True)
        if name == "num_programs":
            self._counted.add(axis)
        elif axis is not None and self._is_certain:
            self._axes.setdefault(axis, AxisRead(axis, self._span(call)))
            return value._replace(axes=frozenset([axis]))
        return value

    def _note_tile(self, index: _Value, factor: ast.expr) -> None:
        if isinstance(factor, ast.Name) and factor.id in self._function.scope.arguments & self._locals.keys():
            for axis in index.axes & self._axes.keys():
                if not self._locals[factor.id].bases and self._axes[axis].tile is None:
                    self._axes[axis] = replace(self._axes[axis], tile=factor.id)

    def _access(
        self, call: ast.Call, operation: str, address: _Value, stored: _Value | None, is_method: bool
    ) -> _Value:
        is_input = self._overwritten.isdisjoint(address.bases)
        is_update = operation == "store" and stored is not None and address.number in stored.computed_from
        builds_on_input = is_update or (is_input and operation in ACCUMULATING)
        is_sure = address.has_no_other_base and not is_method
        self._bases_at[address.number] = address.bases
        sources = frozenset(
            base for at in (stored.computed_from if stored else ()) for base in self._bases_at[at]
        )
        self._accesses.append(
            Access(
                operation,
                address.bases,
                self._span(call),
                is_sure,
                self._is_certain,
                builds_on_input,
                sources or _NOTHING.bases,
            )
        )
        if operation in ("store", "atomic_xchg", "atomic_store") and not is_update:
            self._overwritten |= address.bases
        loaded = frozenset([address.number] if operation == "load" and is_input else [])
        return _Value(hash((operation, address.number)), loaded_from=loaded, is_run_time=True)

    def _helper(self, call: ast.Call, positional: list[_Value], by_keyword: dict[str | None, _Value]) -> None:
        parts, span = ast_utils.dotted(call.func), self._span(call)
        helper = self._names.ask(_behaviour_of_helper, tuple(parts)) if parts else None
        if helper is None or len(ast_utils.positional(call)) < len(call.args):
            bases = _NOTHING.bases.union(*(each.bases for each in (*positional, *by_keyword.values())))
            self._accesses.append(Access("unknown", bases, span, False, False))
            self._overwritten |= bases
            return
        passed = dict(zip(helper.parameters, positional, strict=False))
        passed |= {name: value for name, value in by_keyword.items() if name}
        for access in helper.accesses:
            terms = [passed.get(base, _Value(0, has_no_other_base=False)) for base in access.bases]
            address = _combined("helper", terms, keeps_bases=True, keeps_value=True)
            is_sure = access.has_no_other_base and address.has_no_other_base
            builds_on_input = access.builds_on_input and self._overwritten.isdisjoint(address.bases)
            is_certain = access.is_certain and self._is_certain
            self._accesses.append(
                Access(access.operation, address.bases, span, is_sure, is_certain, builds_on_input)
            )
            if access.operation in ("store", "unknown") and not access.builds_on_input:
                self._overwritten |= address.bases
        if self._is_certain:
            self._axes = {read.axis: AxisRead(read.axis, span) for read in helper.axes} | self._axes
            self._descriptor = self._descriptor or (span if helper.descriptor else None)

    def _span(self, call: ast.Call) -> Span:
        return self._function.module.text.span(call).shifted(-self._function.node.lineno)


def _behaviour_of_helper(context: QueryContext, parts: tuple[str, ...]) -> Behaviour | None:
    found = context.find(parts)
    if found is None or found.rest or len(found.bindings) != 1 or _DEPTH.get() >= _MOST_HELPERS:
        return None
    helper = found.module.function_of.get(found.bindings[0].statement)
    if helper is None or not is_jitted(helper):
        return None
    token = _DEPTH.set(_DEPTH.get() + 1)
    try:
        return behaviour_of(helper, context.project)
    finally:
        _DEPTH.reset(token)


def behaviour_of(function: Function, project: Project) -> Behaviour:
    """The behaviour of a jit function in a project."""

    def read(project: Project) -> Behaviour:
        return _Reader(function, Names(QueryContext(function, project))).read()

    return project.lasting(function.module, function.segment, (Behaviour, function.key, _DEPTH.get()), read)
