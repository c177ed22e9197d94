"""32-bit arithmetic on its way to an address: where it wraps, and where it might in a larger launch."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from functools import partial

from tileglass.base.findings import Finding, Fix
from tileglass.base.spans import Edit
from tileglass.project.slicing.anchors import Anchor
from tileglass.rules.ir import NARROW_OFFSET, OFFSET_OVERFLOW, places
from tileglass.rules.ir.evaluated import VERBS, Evaluated, element, witnesses
from tileglass.syntax import ast_utils

_SYMBOLS = {"addi": "+", "subi": "-", "muli": "*", "shli": "<<"}


def offset_overflow(launches: Sequence[Evaluated]) -> Iterator[Finding]:
    """Reports the 32-bit arithmetic that wraps in a launch."""
    for launch, witness in witnesses(launches, "overflows"):
        operator, reach = witness["operator"], witness["access"]
        origin = launch.at(witness["at"], partial(places.as_operation, operator=operator))
        number = str(witness["exact"])
        if operator in _SYMBOLS:
            number = f"{f' {_SYMBOLS[operator]} '.join(map(str, witness['operands']))} = {number}"
        meant = f"`{reach['parameter']}[{witness['intended']}]`"
        message = (
            f"in {launch.program(witness['program'])}, {number} does not fit in 32 bits, so the kernel "
            f"{VERBS[reach['kind']]} {element(reach)} in place of {meant}"
        )
        access = launch.at(reach["at"])
        related = launch.note(access, f"the address is used here, in {launch.tensor(reach['parameter'])}")
        fix = _widen(origin, witness["only_addresses"])
        yield launch.finding(OFFSET_OVERFLOW, witness["at"], origin, message, related, fix)


def narrow_offset(launches: Sequence[Evaluated]) -> Iterator[Finding]:
    """Reports each 32-bit product that would wrap in a large enough launch."""
    for launch, witness in witnesses(launches, "narrow_products"):
        origin = launch.at(witness["at"], lambda anchor: places.as_operation(anchor, "muli"))
        access = launch.at(witness["access"])
        message = (
            "this product has 32 bits and goes into an address, so it wraps in a tensor of 2^31 elements"
        )
        related = launch.note(access, "the address is used here")
        fix = _widen(origin, witness["only_addresses"])
        yield launch.finding(NARROW_OFFSET, witness["at"], origin, message, related, fix, is_of_launch=False)


def _widen(origin: Anchor | None, only_addresses: bool) -> Fix | None:
    """Casts the left operand. That is safe if the result goes nowhere that needs its old type."""
    if origin is None or not isinstance(origin.node, ast.BinOp) or (language := _language(origin)) is None:
        return None
    text = origin.function.module.text
    narrow = origin.node.right if isinstance(origin.node.left, ast.Constant) else origin.node.left
    span = text.span(narrow)
    # Unlike `.to`, this takes a size that the launch has made a constant.
    edits = Edit(span.start, f"{language}.cast("), Edit(span.end, f", {language}.int64)")
    return Fix("Widen it to 64 bits first", edits, safe=only_addresses)


def _language(origin: Anchor) -> str | None:
    """What a function calls the module that has `cast` and `int64`, which is the one that has `load`."""
    for node in ast_utils.walk(origin.function.node):
        match ast_utils.dotted(node.func) if isinstance(node, ast.Call) else None:
            case [root, *inner, "load" | "store" | "arange" | "program_id"]:
                if origin.function.scope.owner(root) is not origin.function.scope:
                    return ".".join([root, *inner])
    return None
