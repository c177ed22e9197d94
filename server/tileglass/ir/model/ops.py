"""Writes down a model's ops as plain data, for MLIR's bindings to build in a worker."""

from __future__ import annotations

import ast
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from tileglass.base.immutable import immutable
from tileglass.worker.protocol import ModelBlock

OPAQUE = "!py.value"
"""The type of every value that is not known to be a scalar."""
_ARITHMETIC = {
    ast.Add: ("addi", "addf"), ast.Sub: ("subi", "subf"), ast.Mult: ("muli", "mulf"), ast.Div: (None, "divf"),
    ast.BitAnd: ("andi", None), ast.BitOr: ("ori", None), ast.BitXor: ("xori", None),
}  # fmt: skip
# The numbers of arith's signed and ordered predicates.
_PREDICATES = {
    ast.Eq: (0, 1),
    ast.NotEq: (1, 6),
    ast.Lt: (2, 4),
    ast.LtE: (3, 5),
    ast.Gt: (4, 2),
    ast.GtE: (5, 3),
}


@immutable
class Ssa:
    """A value in the model."""

    number: int
    type: str


@immutable
class Static:
    """A compile-time value, which becomes an op only where an operand is needed."""

    text: str
    number: int | float | None = None


Operand = Ssa | Static


def _is_float(kind: str) -> bool:
    return kind.startswith(("f", "bf"))


def natural_type(constant: Static) -> str:
    """The type that a compile-time value takes where nothing else gives it one."""
    if constant.number is None:
        return OPAQUE
    return "f32" if isinstance(constant.number, float) else "i32"


def quoted(text: str) -> str:
    """A text as an MLIR string attribute."""
    escaped = "".join(c if c.isascii() and c.isprintable() and c not in '"\\' else "?" for c in text)
    return f'"{escaped}"'


class OpWriter:
    """Appends ops to the current block. `line` is the source line that new ops belong to."""

    def __init__(self) -> None:
        self.line = 0
        self._uses: Counter[str] = Counter()
        self._numbers = itertools.count()
        self._blocks: list[ModelBlock] = [{"order": 0, "arguments": [], "ops": []}]

    def block(self, arguments: Sequence[tuple[str, str]] = ()) -> tuple[ModelBlock, list[Ssa]]:
        """A new block and its arguments, which like results are given as (type, name)."""
        declared = [(next(self._numbers), kind, self._unique(name)) for kind, name in arguments]
        values = [Ssa(number, kind) for number, kind, _ in declared]
        return {"order": next(self._numbers), "arguments": declared, "ops": []}, values

    def _unique(self, name: str) -> str:
        """A name that no other value has. To reuse one in sibling regions would hide a wrong use."""
        self._uses[name] += 1
        return f"{name}_{self._uses[name] - 1}" if name and self._uses[name] > 1 else name

    @contextmanager
    def inside(self, block: ModelBlock) -> Iterator[None]:
        """A context in which new ops go to a block."""
        line = self.line
        self._blocks.append(block)
        yield
        self._blocks.pop()
        self.line = line

    def hoisted(self) -> AbstractContextManager[None]:
        """A context in which new ops go in front of the innermost region, if the function has one."""
        return self.inside(self._blocks[-2 if len(self._blocks) > 2 else -1])

    def op(
        self,
        name: str,
        operands: Sequence[Ssa] = (),
        results: Sequence[tuple[str, str]] = (),
        regions: Sequence[ModelBlock | None] = (),
        **attributes: str,
    ) -> list[Ssa]:
        """Appends an op, and gives its results."""
        declared, values = self.block(results)
        self._blocks[-1]["ops"].append(
            {
                "name": name,
                "line": self.line,
                "operands": [operand.number for operand in operands],
                "results": declared["arguments"],
                "attributes": attributes,
                "regions": list(regions),
            }
        )
        return values

    def opaque(
        self, op: str, operands: Sequence[Operand], kind: str | None, name: str, **attributes: str
    ) -> Ssa:
        """Appends an op with one result, which leaves out its compile-time operands."""
        values = [operand for operand in operands if isinstance(operand, Ssa)]
        return self.op(op, values, [(kind or OPAQUE, name)], (), **attributes)[0]

    def typed(self, operand: Operand, kind: str | None = None, name: str = "") -> Ssa:
        """An operand as a value of the given type, or of its natural one."""
        if isinstance(operand, Static):
            return self._constant(operand, kind or natural_type(operand), name)
        if kind is None or kind == operand.type:
            return operand
        are_integers = all(each.startswith("i") for each in (kind, operand.type))
        is_index_cast = are_integers and "index" in (kind, operand.type)
        return self.opaque("arith.index_cast" if is_index_cast else "py.cast", [operand], kind, name)

    def _constant(self, constant: Static, kind: str, name: str) -> Ssa:
        """Appends a constant: one of `arith` if it is a number that surely fits the type."""
        number = constant.number
        if number is not None and kind != OPAQUE:
            if _is_float(kind) and abs(number) < 2**15:
                return self.opaque("arith.constant", [], kind, name, value=f"{number:e} : {kind}")
            if not _is_float(kind) and isinstance(number, int):
                bits = 32 if kind == "index" else min(int(kind.removeprefix("i")), 32)
                if number.bit_length() < max(bits, 2):
                    return self.opaque("arith.constant", [], kind, name, value=f"{number:d} : {kind}")
        return self.opaque("py.constant", [], kind, name, value=quoted(constant.text))

    def binary(self, operator: ast.operator | ast.cmpop, left: Operand, right: Operand, name: str) -> Ssa:
        """Appends an operator: from `arith` where the types allow, and otherwise an opaque one."""
        kinds = {side.type for side in (left, right) if isinstance(side, Ssa)}
        kind = kinds.pop() if len(kinds) == 1 else OPAQUE
        has_float = any(isinstance(side, Static) and isinstance(side.number, float) for side in (left, right))
        if has_float and not _is_float(kind):
            kind = OPAQUE
        is_float = _is_float(kind)
        operands = [self.typed(side, kind if kind != OPAQUE else None) for side in (left, right)]
        if isinstance(operator, ast.cmpop):
            if kind != OPAQUE and (predicates := _PREDICATES.get(type(operator))):
                op = "arith.cmpf" if is_float else "arith.cmpi"
                return self.opaque(op, operands, "i1", name, predicate=f"{predicates[is_float]} : i64")
            kind = "i1"
        elif kind != OPAQUE and (known := _ARITHMETIC.get(type(operator), (None, None))[is_float]):
            return self.opaque(f"arith.{known}", operands, kind, name)
        return self.opaque(f"py.{type(operator).__name__.lower()}", operands, kind, name)
