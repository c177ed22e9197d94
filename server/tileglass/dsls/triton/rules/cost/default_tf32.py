"""Finds an fp32 `tl.dot` that rounds its inputs to tf32 because nothing was said about precision."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.ir.costs.facts import Product
from tileglass.rules.cost.placed import Excess, PlacedCosts
from tileglass.syntax import ast_utils

_PRECISION_KEYWORDS = ("input_precision", "allow_tf32", None)
_PRECISION_POSITION = 3


def check(placed: PlacedCosts) -> Iterator[Excess]:
    for _, product in placed.of_kind(Product):
        # In a helper of another file, the call that could say more is not the one that would be marked.
        anchor = placed.anchors.find(product.places[0])
        if anchor is None or anchor.function.module is not placed.anchors.home:
            continue
        calls = [node for node in ast_utils.walk(anchor.statement) if isinstance(node, ast.Call)]
        if (
            product.precision in ("tf32", "xf32")
            and placed.is_sure
            and not any(map(_may_set_precision, calls))
        ):
            message = (
                "this product cuts its fp32 inputs to 10 bits of mantissa, which is the default; "
                'pass `input_precision="ieee"` to keep them whole, or `"tf32"` if that is meant'
            )
            yield Excess(anchor.statement, None, message, is_finding=True)


def _may_set_precision(call: ast.Call) -> bool:
    has_position = len(call.args) > _PRECISION_POSITION or any(isinstance(a, ast.Starred) for a in call.args)
    return has_position or any(keyword.arg in _PRECISION_KEYWORDS for keyword in call.keywords)
