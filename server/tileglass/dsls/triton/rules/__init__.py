"""The rules that are Triton's alone."""

from tileglass.dsls.triton.rules import (
    argument_becomes_constant,
    block_condition,
    bound_evaluated_twice,
    comprehension_leak,
    factory_closures,
    global_not_constexpr,
    invalid_block_size,
    missing_return,
    same_axis,
    unsupported_construct,
)

RULES = (
    missing_return.RULE,
    bound_evaluated_twice.RULE,
    comprehension_leak.RULE,
    block_condition.RULE,
    global_not_constexpr.RULE,
    invalid_block_size.RULE,
    same_axis.RULE,
    argument_becomes_constant.RULE,
    factory_closures.RULE,
    unsupported_construct.RULE,
)
