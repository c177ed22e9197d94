"""What is wrong with the values that a kernel stores: padding in a reduction, NaN, and 16-bit sums."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from functools import partial

from tileglass.base.findings import Finding, Fix, Severity
from tileglass.base.spans import Edit
from tileglass.base.wording import counted
from tileglass.ir.evaluator.protocol import NotANumber, Padding
from tileglass.launches.arguments import Argument, Array, DType, Pointer
from tileglass.project.slicing.anchors import Anchor
from tileglass.rules.ir import HALF_PRECISION_SUM, NAN_STORED, PADDING_IN_REDUCTION, places
from tileglass.rules.ir.evaluated import Evaluated, element, witnesses
from tileglass.rules.ir.mask_fixes import holds_at, mask_of
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.call_edits import with_argument

_SYMBOLS = {"addf": "+", "subf": "-", "mulf": "*", "divf": "/"}
_NEUTRAL = {"sum": "0", "dot": "0", "product": "1", "max": 'float("-inf")', "min": 'float("inf")'}


def padding_in_reduction(launches: Sequence[Evaluated]) -> Iterator[Finding]:
    """Reports the reductions whose masked-off lanes change what is stored."""
    for launch, witness in witnesses(launches, "padding"):
        origin, load = launch.at(witness["at"], places.as_call), launch.at(witness["load"])
        lanes = (
            "the masked-off lanes" if "condition" in witness else counted(witness["lanes"], "masked-off lane")
        )
        verb = "enters" if lanes == "1 masked-off lane" else "enter"
        held = f"as {witness['value']}" if witness["value"] else "with values that are not neutral"
        message = (
            f"{launch.premise(witness.get('condition'))}{lanes} {verb} this {witness['reduction']} {held}, "
            "which changes what is stored"
        )
        related = (
            *launch.note(load, "they are masked off here"),
            *launch.note(launch.at(witness["store"]), "the result is stored here"),
        )
        fix, is_of_launch = _neutralize(origin, load, witness), "condition" not in witness
        # A 0 does no harm in the maximum of data that only the caller knows to be positive.
        is_doubtful = not is_of_launch and (witness["reduction"], witness["value"]) == ("max", "0")
        severity = Severity.INFO if is_doubtful else None
        rule = PADDING_IN_REDUCTION
        yield launch.finding(rule, witness["at"], origin, message, related, fix, severity, is_of_launch)


def _neutralize(reduction: Anchor | None, load: Anchor | None, witness: Padding) -> Fix | None:
    """Fills the lanes with the neutral element at the load, or selects it just before the reduction."""
    neutral = _NEUTRAL[witness["reduction"].removeprefix("cumulative ")]
    if (
        reduction is None
        or load is None
        or load.function is not reduction.function
        or not (mask := mask_of(load))
    ):
        return None
    assert isinstance(load.node, ast.Call)
    text = load.function.module.text
    if "inf" in neutral and not witness["is_float"]:
        return None
    if witness["is_filler"]:
        other = ast_utils.argument(load.node, 2, "other")
        keyword = f"other={neutral}"
        edit = Edit(text.span(other), neutral) if other else with_argument(text, load.node, None, keyword)
        return Fix(f"Load with `{keyword}`", (edit,), safe=False)
    call, language = reduction.node, ast_utils.dotted(load.node.func)
    is_plain = isinstance(call, ast.Call) and places.called_name(call) in ("sum", "max", "min", "cumsum")
    if not (
        is_plain
        and witness["has_loads_shape"]
        and language
        and len(language) > 1
        and isinstance(call, ast.Call)
    ):
        return None
    if ast_utils.dotted(call.func) != [*language[:-1], places.called_name(call)] or not call.args:
        return None
    if not holds_at(reduction, mask, load.node.lineno):
        return None
    where, span = ".".join([*language[:-1], "where"]), text.span(call.args[0])
    edits = Edit(span.start, f"{where}({text.of(mask)}, "), Edit(span.end, f", {neutral})")
    return Fix(f"Put {neutral} in those lanes", edits, safe=False)


def nan_stored(launches: Sequence[Evaluated]) -> Iterator[Finding]:
    """Reports the op that makes a NaN which is then stored."""
    for launch, witness in witnesses(launches, "nans"):
        operator, store, condition = witness["operator"], witness["store"], witness.get("condition")
        origin = launch.at(witness["at"], partial(places.as_operation, operator=operator))
        start = launch.premise(condition) or f"in {launch.program(witness['program'])}, "
        target = f"`{store['parameter']}`" if condition else element(store)
        message = f"{start}this {_computation(witness)}, and the NaN is stored to {target}"
        related = launch.note(launch.at(store["at"]), "it is stored here")
        yield launch.finding(NAN_STORED, witness["at"], origin, message, related, is_of_launch=not condition)


def _computation(witness: NotANumber) -> str:
    operator, operands = witness["operator"], witness["operands"]
    if not operands:
        return "gives NaN from infinite lanes"
    if operator in _SYMBOLS:
        return f"computes `{f' {_SYMBOLS[operator]} '.join(operands)}`"
    return f"computes `{operator}({', '.join(operands)})`"


def half_precision_sum(launches: Sequence[Evaluated]) -> Iterator[Finding]:
    """A type that was only guessed may be wider in every real launch."""
    for launch, witness in witnesses(launches, "half_sums"):
        if all(
            argument.is_known for argument in launch.build.specialization.arguments if _has_dtype(argument)
        ):
            origin = launch.at(witness["at"], places.as_call)
            message = f"this sum is kept in {witness['dtype']}, so each addition is rounded to its few digits"
            yield launch.finding(HALF_PRECISION_SUM, witness["at"], origin, message)


def _has_dtype(argument: Argument) -> bool:
    return isinstance(argument.value, Pointer | Array | DType) and "16" in repr(argument.value)
