"""What a kernel's own code says about its parameters: which are pointers, flags, sizes and so on."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from tileglass.dsls.triton.language import is_constexpr, member
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function


class Use(Enum):
    """A way in which a kernel uses a parameter, which hints at what it must be."""

    POINTER = auto()
    HOLDS_INTEGERS = auto()
    HOLDS_ADDRESSES = auto()
    HOLDS_FLAGS = auto()
    HOLDS_FP8 = auto()
    HOLDS_BYTES = auto()
    INTEGER = auto()
    FLOAT = auto()
    UNIT_STRIDE = auto()
    BLOCK_SIZE = auto()
    UNROLLS = auto()
    FLAG = auto()
    TESTED = auto()
    DTYPE = auto()
    CALLED = auto()
    DESCRIPTOR = auto()
    SEQUENCE = auto()
    PRECISION = auto()
    STAGES = auto()


UNROLLED = 4
"""The guess for the length of an unrolled loop."""
_ADDRESSING = {
    "load",
    "store",
    "make_block_ptr",
    "make_tensor_descriptor",
    "_experimental_make_tensor_descriptor",
}
_SHAPED = {"arange": (0, 1), "zeros": (0,), "full": (0,), "reshape": (1,), "broadcast_to": (1,)}
_HINTS = {"multiple_of", "max_contiguous", "max_constancy", "advance", "cast", "broadcast_to"}
_KEYWORDS = {"dtype": Use.DTYPE, "out_dtype": Use.DTYPE, "input_precision": Use.PRECISION,
             "allow_tf32": Use.FLAG, "num_stages": Use.STAGES, "block_shape": Use.BLOCK_SIZE}  # fmt: skip


@dataclass
class Usage:
    """How a kernel and its helpers use its parameters.

    `choices` has the expressions that a parameter is compared with, or a pointer's elements.
    """

    uses: dict[str, set[Use]] = field(default_factory=dict)
    choices: dict[str, list[ast.expr]] = field(default_factory=dict)
    tile_strides: list[set[str]] = field(default_factory=list)
    """For each sum such as `rows[:, None] * a + columns[None, :] * b`, the names that scale its axes."""
    assertions: list[ast.expr] = field(default_factory=list)
    lengths: dict[str, int] = field(default_factory=dict)
    constexprs: set[str] = field(default_factory=set)
    literal_sizes: set[object] = field(default_factory=set)
    has_dot: bool = False
    has_tiles: bool = False
    has_flat_tiles: bool = False
    has_program_id: bool = False

    def of(self, name: str) -> set[Use]:
        return self.uses.get(name, set())


def read_usage(kernel: Function, helpers: dict[str, Function]) -> Usage:
    """Reads how a kernel uses its parameters. `helpers` has the functions of its slice by name."""
    return _Reader(kernel, helpers, {}).read()


class _Reader:
    def __init__(self, function: Function, helpers: dict[str, Function], done: dict[Function, Usage]) -> None:
        self._function = function
        self._helpers = helpers
        self._done = done
        self._usage = done[function] = Usage()
        self._parameters = function.scope.arguments
        self._usage.constexprs = {
            p.arg for p in ast_utils.parameters(function.node) if is_constexpr(p.annotation, function.outer)
        }
        self._values: dict[str, list[ast.expr]] = {}
        for statement in ast_utils.statements(function.node.body):
            for target, value in _assignments(statement):
                self._values.setdefault(target, []).append(value)

    def read(self) -> Usage:
        addresses: list[ast.expr] = []
        for node in (node for statement in self._function.node.body for node in ast_utils.walk(statement)):
            match node:
                case ast.Call():
                    addresses += self._call(node)
                case ast.If(
                    ast.Compare(ast.Name(name), [ast.IsNot()], [ast.Constant(None) as absent]), [ast.Raise()]
                ):
                    self._usage.choices.setdefault(name, []).insert(0, absent)
                case ast.If(test) | ast.IfExp(test):
                    self._condition(test)
                case ast.Compare(compared, _, [ast.Constant(float())]):
                    self._mark(compared, Use.FLOAT)
                case ast.Compare(ast.Name(name), [ast.Eq() | ast.NotEq()], [other]):
                    self._usage.choices.setdefault(name, []).append(other)
                case ast.Compare(
                    ast.Attribute(_, "dtype" | "element_ty") as typed, [ast.Eq() | ast.Is()], [other]
                ):
                    for pointer in self._pointers_behind(ast_utils.root(typed)):
                        self._usage.choices.setdefault(pointer, []).append(other)
                case ast.Subscript(slice=ast.Tuple()):
                    self._usage.has_tiles = True
                case ast.Subscript(ast.Name(name), ast.Constant(int()) | ast.Name() as index):
                    self._mark(node.value, Use.SEQUENCE)
                    self._at_least(name, getattr(index, "value", UNROLLED - 1) + 1)
                case ast.BinOp(op=ast.LShift() | ast.RShift()) | ast.BinOp(_, ast.BitAnd(), ast.Constant()):
                    self._integer(node, set())
                case ast.BinOp(op=ast.Mult()):
                    self._stride(node)
                case ast.BinOp(op=ast.Add()) if len(scales := set(_axis_scales(node))) > 1:
                    self._usage.tile_strides.append(scales)
        for address in addresses:
            self._integer(address, set(), is_address=True)
        return self._usage

    def _mark(self, node: ast.AST, use: Use) -> None:
        if isinstance(node, ast.Name) and node.id in self._parameters:
            self._usage.uses.setdefault(node.id, set()).add(use)

    def _at_least(self, name: str, length: int) -> None:
        self._usage.lengths[name] = max(length, self._usage.lengths.get(name, 0))

    def _pointers_behind(self, node: ast.expr) -> list[str]:
        """The pointers that a name stands for: itself, or those that a local was loaded from."""
        values = self._values.get(node.id, []) if isinstance(node, ast.Name) else [node]
        addresses = (self._address(value) for value in values if isinstance(value, ast.Call))
        return [base for address in (*filter(None, addresses), node) for base in self._bases(address, set())][
            :1
        ]

    def _loaded(
        self, node: ast.expr, use: Use, through: type[ast.operator] | None = None, depth: int = 0
    ) -> None:
        """Marks the pointers that a value is loaded from, also as an operand of `through`."""
        match node:
            case ast.Name(name) if depth < 6:
                for value in self._values.get(name, []):
                    self._loaded(value, use, through, depth + 1)
            case ast.Subscript(inner) | ast.UnaryOp(ast.Invert(), inner):
                self._loaded(inner, use, through, depth)
            case ast.BinOp(left, operator, right) if type(operator) is through:
                for side in (left, right)[: 1 if through is ast.Add else 2]:
                    self._loaded(side, use, through, depth)
            case ast.Call() if self._member(node) == "load" and (address := self._address(node)):
                self._point(address, use)

    def _member(self, call: ast.Call) -> str:
        name = self._function.scope.qualified(call.func)
        return member(name) or ("range" if name == "range" else "")

    def _call(self, call: ast.Call) -> list[ast.expr]:
        """Marks what a call tells of its arguments, and returns the addresses that it uses."""
        name, usage = self._member(call), self._usage
        usage.has_dot |= name in ("dot", "dot_scaled")
        usage.has_tiles |= name in ("dot", "make_block_ptr", "make_tensor_descriptor")
        usage.has_program_id |= name == "program_id"
        usage.assertions += call.args[:1] if name == "static_assert" else []
        if name == "arange":
            usage.literal_sizes.update(end.value for end in call.args[1:2] if isinstance(end, ast.Constant))
            usage.has_flat_tiles |= any(map(self._is_area, call.args[1:2]))
        self._mark(call.func, Use.CALLED)
        for given in call.keywords:
            if use := _KEYWORDS.get(given.arg or ""):
                self._feeding(given.value, use) if use is Use.BLOCK_SIZE else self._mark(given.value, use)
        if mask := ast_utils.keyword(call, "mask"):
            self._loaded(mask, Use.HOLDS_FLAGS, ast.BitAnd)
        if name == "dot_scaled" and len(call.args) >= 6:
            for operand, scale, kind in (call.args[:3], call.args[3:6]):
                self._loaded(scale, Use.HOLDS_BYTES)
                if use := {"'e4m3'": Use.HOLDS_FP8, "'e2m1'": Use.HOLDS_BYTES}.get(ast.unparse(kind)):
                    self._loaded(operand, use)
        for position in _SHAPED.get(name, ()):
            for shape in call.args[position : position + 1]:
                self._feeding(shape, Use.BLOCK_SIZE)
        if name in ("range", "static_range"):
            for bound in call.args:
                self._integer(bound, set())
            if name == "static_range" and all(ast.unparse(step) in ("1", "-1") for step in call.args[2:]):
                self._feeding(call, Use.UNROLLS)
        if name == "make_block_ptr":
            for geometry in (*call.args[1:4], *(k.value for k in call.keywords if k.arg != "base")):
                self._integer(geometry, set())
            for shape in call.args[4:5]:
                self._feeding(shape, Use.BLOCK_SIZE)
        if address := self._address(call):
            self._point(address)
            if name in ("atomic_cas", "atomic_xchg", "atomic_or", "atomic_and", "atomic_xor"):
                self._point(address, Use.HOLDS_INTEGERS)
            return [address]
        match call:
            case ast.Call(ast.Attribute(_, "to" | "cast"), [*_, dtype]):
                self._mark(dtype, Use.DTYPE)
                if "pointer_type" in ast_utils.identifiers_in(dtype) and isinstance(call.func, ast.Attribute):
                    self._loaded(
                        call.args[0] if call.args[1:] else call.func.value, Use.HOLDS_ADDRESSES, ast.Add
                    )
            case ast.Call(ast.Attribute(ast.Name(described) as owner, "load" | "store"), [offsets, *_]):
                self._mark(owner, Use.DESCRIPTOR)
                self._at_least(described, ast_utils.length(offsets) or 2)
                self._integer(offsets, set())
            case ast.Call(ast.Name(helper) | ast.Attribute(attr=helper)) if (
                not name and helper in self._helpers
            ):
                return self._follow(call, self._helpers[helper])
        return []

    def _is_area(self, length: ast.expr) -> bool:
        """Whether a length is the product of two constexprs, as that of a tile which is laid out flat."""
        values = self._values.get(length.id, []) if isinstance(length, ast.Name) else [length]
        return any(
            isinstance(value, ast.BinOp)
            and isinstance(value.op, ast.Mult)
            and len(ast_utils.names_in(value) & self._usage.constexprs) > 1
            for value in values
        )

    def _address(self, call: ast.Call) -> ast.expr | None:
        name = self._member(call)
        if name in _ADDRESSING or name.startswith("atomic_"):
            return (
                call.args[0]
                if call.args
                else ast_utils.keyword(call, "pointer") or ast_utils.keyword(call, "base")
            )
        return None

    def _follow(self, call: ast.Call, helper: Function) -> list[ast.expr]:
        inner = self._done.get(helper) or _Reader(helper, self._helpers, self._done).read()
        self._usage.literal_sizes |= inner.literal_sizes
        self._usage.has_dot |= inner.has_dot
        self._usage.has_tiles |= inner.has_tiles
        self._usage.has_flat_tiles |= inner.has_flat_tiles
        self._usage.has_program_id |= inner.has_program_id
        names = [parameter.arg for parameter in ast_utils.parameters(helper.node)]
        addresses = []
        for name, given in (
            *zip(names, call.args, strict=False),
            *((k.arg or "", k.value) for k in call.keywords),
        ):
            for use in set(inner.of(name)):
                if use in (Use.POINTER, Use.HOLDS_INTEGERS):
                    self._point(given, use)
                    addresses.append(given)
                elif use is Use.INTEGER:
                    self._integer(given, set())
                elif use is Use.TESTED:
                    self._feeding(given, use)
                else:
                    self._mark(given, use)
            if isinstance(given, ast.Name) and name in inner.lengths:
                self._at_least(given.id, inner.lengths[name])
            if isinstance(given, ast.Name):
                # Another file's names mean nothing here.
                is_near = helper.module is self._function.module
                choices = [c for c in inner.choices.get(name, []) if is_near or isinstance(c, ast.Constant)]
                self._usage.choices.setdefault(given.id, []).extend(choices)
        return addresses

    def _condition(self, test: ast.expr) -> None:
        self._mark(test, Use.FLAG)
        self._feeding(test, Use.TESTED)
        if isinstance(test, ast.BoolOp):
            for operand in test.values:
                self._condition(operand)
        elif isinstance(test, ast.UnaryOp):
            self._condition(test.operand)

    def _feeding(self, expression: ast.expr, use: Use) -> None:
        pending, seen = [expression], set[str]()
        while pending:
            for name in ast_utils.names_in(pending.pop()) - seen:
                seen.add(name)
                self._mark(ast.Name(name), use)
                pending += [value for value in self._values.get(name, []) if not _has_call(value)]

    def _point(self, address: ast.expr, use: Use = Use.POINTER) -> None:
        for base in self._bases(address, set()):
            self._mark(ast.Name(base), use)

    def _bases(self, address: ast.expr, seen: set[str]) -> list[str]:
        """The parameters that an address can start from."""
        match address:
            case ast.Name(name) if name in self._parameters:
                return [] if name in self._usage.constexprs else [name]
            case ast.Name(name) if name not in seen:
                seen.add(name)
                # What `p += step` adds is the pointer only if `p` began as an offset.
                values = sorted(
                    self._values.get(name, []), key=lambda value: name in ast_utils.names_in(value)
                )
                starts = [value for value in values if name not in ast_utils.names_in(value)]
                found = [base for value in starts for base in self._bases(value, seen)]
                return found or [base for value in values[len(starts) :] for base in self._bases(value, seen)]
            case ast.BinOp(left, ast.Add(), right):
                first, second = self._bases(left, seen), self._bases(right, seen)
                is_reversed = any("ptr" in b.lower() for b in second) and not any(
                    "ptr" in b.lower() for b in first
                )
                return second if is_reversed or not first else first
            case ast.BinOp(inner, ast.Sub(), _) | ast.Subscript(inner):
                return self._bases(inner, seen)
            case ast.IfExp(_, body, orelse):
                return self._bases(body, seen) + self._bases(orelse, seen)
            case ast.Call(args=[_, body, orelse]) if self._member(address) == "where":
                return self._bases(body, seen) + self._bases(orelse, seen)
            case ast.Call(args=[inner, *_]) if self._member(address) in _HINTS:
                return self._bases(inner, seen)
        return []

    def _integer(self, node: ast.AST, seen: set[str], is_address: bool = False) -> None:
        """Marks all that an offset or a bound is computed from as an integer."""
        match node:
            case ast.Name(name):
                if not (is_address and Use.POINTER in self._usage.of(name)):
                    self._mark(node, Use.INTEGER)
                if name not in seen:
                    seen.add(name)
                    for value in self._values.get(name, []):
                        self._integer(value, seen, is_address)
            case ast.Call() if self._member(node) == "load" and (address := self._address(node)):
                self._point(address, Use.HOLDS_INTEGERS)
            case ast.Call(ast.Attribute(owner, "to")) if not self._is_load(owner):
                pass  # What is cast may be anything.
            case ast.Compare():
                pass
            case _:
                for child in ast_utils.children(node):
                    self._integer(child, seen, is_address)

    def _is_load(self, node: ast.expr) -> bool:
        values = self._values.get(node.id, [node]) if isinstance(node, ast.Name) else [node]
        return any(isinstance(value, ast.Call) and self._member(value) == "load" for value in values)

    def _stride(self, product: ast.BinOp) -> None:
        """Marks the `stride` of `offsets[None, :] * stride`, which is 1 if the tensor is contiguous."""
        for side, other in ((product.left, product.right), (product.right, product.left)):
            match side:
                case ast.Subscript(slice=ast.Tuple([ast.Constant(None), *_, ast.Slice()])):
                    if isinstance(other, ast.Name) and "stride" in other.id.lower():
                        self._mark(other, Use.UNIT_STRIDE)


def _axis_scales(term: ast.expr) -> Iterator[str]:
    """The names by which the terms of a sum multiply an index like `rows[:, None]`."""
    match term:
        case ast.BinOp(left, ast.Add(), right):
            yield from _axis_scales(left)
            yield from _axis_scales(right)
        case ast.BinOp(ast.Subscript(), ast.Mult(), ast.Name(name)) | ast.BinOp(
            ast.Name(name), ast.Mult(), ast.Subscript()
        ):
            yield name


def _has_call(node: ast.expr) -> bool:
    return any(isinstance(inner, ast.Call) for inner in ast_utils.walk(node))


def _assignments(statement: ast.stmt) -> Iterator[tuple[str, ast.expr]]:
    match statement:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            yield from ((t.id, v) for t, v in zip(targets, values, strict=True) if isinstance(t, ast.Name))
        case ast.AugAssign(ast.Name(name) as target, operator, value):
            yield name, ast.BinOp(target, operator, value)
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            yield from ((t.id, value) for t in ast_utils.targets(statement) if isinstance(t, ast.Name))
