"""How a rewriter that outlines regions treats Python.

A region carries the names that it visibly stores to, or calls a method of, if they are in scope.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence

from tileglass.base.findings import Fix
from tileglass.base.spans import Edit
from tileglass.dsls.outlining.scopes import ScopeRules, Scopes
from tileglass.flow.analysis import Escape
from tileglass.flow.graph import (
    Arm,
    Coercion,
    Phi,
    Region,
    SsaValue,
    Write,
    around,
    has_ended,
    native_around,
    sources_behind,
    writes_behind,
)
from tileglass.flow.profile import Fault, Flow, Profile
from tileglass.flow.python_values import has_items
from tileglass.flow.safety import may_have_alias
from tileglass.flow.semantics import Control
from tileglass.flow.values import (
    BOOL,
    COMPILE_TIME,
    CONTAINERS,
    LITERAL_TYPES,
    RUN_TIME,
    UNKNOWN,
    Stage,
    Value,
    joined,
)
from tileglass.project.queries.helpers import Helper
from tileglass.project.queries.names import Names
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.rewrite import Rewrite, inserted_before

NUMBERS = {
    **{f"Int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"Uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"Float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "BFloat16": "bf16",
    "Boolean": "i1",
}
"""The type that each class of numbers stands for."""
TENSOR = Value(Stage.UNKNOWN, "tensor")
INDEX = Value(Stage.RUN, "i32")
_ELEMENTWISE = ("ceil_div", "min", "max", "round_up")
_NOT_CARRIED = ("object", "iterator", "function", "str", "NoneType")


def called_name(expression: ast.expr) -> str | None:
    """The last word of a call's callee, by which the rewriters know `const_expr` and `range`."""
    if not isinstance(expression, ast.Call):
        return None
    return getattr(expression.func, "attr", None) or getattr(expression.func, "id", None)


class OutliningProfile(Profile):
    """The profile that DSLs with such a rewriter share.

    A number that may hold a Python constant, as `Int32(0)` does, has a type and an unknown stage.
    """

    outlives_branches = False
    loop_variable = "carried"
    checks_types = True
    regions_are_functions = True
    package = ""
    """The DSL's package, with a final dot."""
    user_module = ""
    """The module that users take numbers and `const_expr` from."""

    def __init__(self, names: Names, kind: str, rules: ScopeRules) -> None:
        super().__init__(names)
        self.kind = kind
        self._rules = rules
        self._scopes: Scopes | None = None
        self._touched: dict[Region, dict[str, ast.expr]] | None = None

    def own(self, name: str | None) -> str | None:
        """The last word of a qualified name, if that is in the DSL's package."""
        return name.rpartition(".")[2] if name and name.startswith(self.package) else None

    def parameter(self, parameter: ast.arg, given: Value) -> Value:
        annotation = parameter.annotation
        generic = annotation.value if isinstance(annotation, ast.Subscript) else annotation
        name = self.own(self.names.qualified(generic)) if generic else None
        if name == "Constexpr":
            return COMPILE_TIME
        if name in ("Tensor", "Pointer"):
            return TENSOR
        # Only a launch converts its arguments.
        return Value(Stage.RUN, NUMBERS[name]) if name in NUMBERS and self.kind == "kernel" else given

    def call(self, name: str | None, call: ast.Call, values: dict[ast.expr, Value]) -> Value | None:
        own = self.own(name)
        if own in NUMBERS:
            is_late = any(values[given].stage is Stage.RUN for given in call.args)
            return Value(Stage.RUN if is_late else Stage.UNKNOWN, NUMBERS[own])
        if own in _ELEMENTWISE and joined(values[given] for given in call.args) == RUN_TIME:
            return RUN_TIME
        if own == "const_expr":
            return BOOL
        return UNKNOWN if own else None

    def attribute(self, owner: Value, name: str) -> Value:
        return UNKNOWN

    def subscript(self, owner: Value, index: ast.expr, key: Value) -> Value:
        is_element = owner == TENSOR and (
            key.stage is Stage.RUN or (self.kind == "kernel" and key.type == "int")
        )
        return Value(Stage.RUN) if is_element else UNKNOWN

    def arithmetic(self, operator: ast.operator, left: Value, right: Value) -> Value:
        kinds = left.number_kind, right.number_kind
        # Beside a tuple or a layout, an operator may mean anything.
        is_late = Stage.RUN in (left.stage, right.stage) and TENSOR not in (left, right)
        stage = Stage.RUN if is_late else Stage.UNKNOWN
        if None in kinds:
            is_quotient = isinstance(operator, ast.Div) and kinds[0] is not None
            return Value(stage, "f?" if "f" in kinds or is_quotient else None)
        types = {side.type for side in (left, right) if side.stage is not Stage.COMPILE}
        if isinstance(operator, ast.Div | ast.Pow):
            return Value(stage, "f?" if "f" in kinds or isinstance(operator, ast.Div) else None)
        is_same = (
            len(types) == 1
            and kinds[0] == kinds[1]
            and (types <= {"i32", "f32", "i64"} or left.type == right.type != "i1")
        )
        if is_same:
            return Value(stage, types.pop())
        return Value(stage, "f?" if "f" in kinds else "i?")

    def carried(self, value: Value, region: Region) -> Value:
        if value.type in CONTAINERS or value == TENSOR:
            return value
        kind = LITERAL_TYPES.get(value.type or "", value.type) if value.number_kind else None
        return Value(Stage.RUN if value.stage is Stage.RUN else Stage.UNKNOWN, kind)

    def counter(self, region: Region) -> Value:
        return Value(Stage.RUN, "i?")

    def zero(self, flow: Flow, write: Write) -> str | None:
        kind = LITERAL_TYPES.get(write.value.type or "", write.value.type)
        given = write.expression or getattr(write.statement, "value", None)
        while kind == "f?" and isinstance(given, ast.BinOp):
            given = given.left
            kind = flow.value(given).type
        maker = next((name for name, short in NUMBERS.items() if short == kind), None)
        spelling = maker and self.names.spelling(f"{self.user_module}.{maker}")
        return spelling and f"{spelling}(0)"

    def stage(self, statement: Control, test: Value, outer: Iterable[Region]) -> Stage:
        if self.kind == "plain":
            return Stage.COMPILE
        if isinstance(statement, ast.For):
            if called_name(statement.iter) in ("range", "range_dynamic"):
                return Stage.RUN
            is_python = test.type in CONTAINERS or isinstance(statement.iter, ast.Call)
            return Stage.COMPILE if is_python else Stage.UNKNOWN
        return Stage.COMPILE if called_name(statement.test) in ("const_expr", "target_version") else Stage.RUN

    def condition(self, test: ast.expr) -> ast.expr:
        if isinstance(test, ast.Call) and called_name(test) == "const_expr" and len(test.args) == 1:
            return test.args[0]
        return test

    def op_name(self, name: str) -> str | None:
        return f"dsl.{own}" if (own := self.own(name)) and own not in NUMBERS else None

    def in_scope(self, flow: Flow, region: Region, name: str) -> bool:
        """Whether the rewriter knows a name at a region, and so can carry it."""
        self._scopes = self._scopes or Scopes(flow.function.node, flow.graph.regions, self._rules)
        return name in self._scopes.carried.get(region, ())

    def touched(self, flow: Flow, region: Region) -> dict[str, ast.expr]:
        """The names that the rewriter sees a region change, each with where."""
        if self._touched is None:
            self._touched = {}
            for statement, arm in _statements_in_regions(flow):
                for name, node in _touched_by(statement).items():
                    for outer in around(arm):
                        self._touched.setdefault(outer.region, {}).setdefault(name, node)
        return self._touched.get(region, {})

    def carries(self, flow: Flow, region: Region, write: Write) -> bool:
        if region.region_op:
            return False
        if (before := region.entry.get(write.name)) is None or has_ended(before):
            return True  # It ends with the region, which is another rule's business.
        if write.binder == "call" or write.alias_of:
            return write.name in self.touched(flow, region) and self.in_scope(flow, region, write.name)
        return self.in_scope(flow, region, write.name)

    def consequence(self, flow: Flow, escape: Escape) -> str:
        write, region, name = escape.write, escape.region, escape.write.name
        if region.region_op:
            return (
                "the callback runs once, while tracing, whatever the condition. "
                "Return the value, and assign the result"
            )
        if (write.binder != "call" and not write.alias_of) or name in self.touched(flow, region):
            return (
                f"{self.title} does not know `{name}` here, because of how or where it was first bound, "
                f"so the old value is silently used. Put `{name} = {name}` before the `{region.kind}`"
            )
        once = "once, not in each iteration" if region.kind != "if" else "whatever the condition"
        is_carriable = write.previous is None or write.previous.value.type != "iterator"
        advice = (
            f"Assign `{name}` in the `{region.kind}`, or return the new value"
            if is_carriable and name != "self"
            else "Keep the state in a local"
        )
        return (
            f"{self.title} does not see it, so it is silently applied {once}, or makes invalid IR. {advice}"
        )

    def repair(self, flow: Flow, escape: Escape) -> Fix | None:
        """Adds `x = x`, which does nothing in Python, where it makes the rewriter carry `x`.

        It is safe if the name is surely bound there and holds what a region can carry. A carried container
        is a copy, so nothing else may hold the old one.
        """
        region, name = escape.region, escape.write.name
        is_local = any(not write.access and write.binder != "other" for write in flow.writes_of[name])
        if region.region_op or name == "self" or not is_local:
            return None
        before = region.entry.get(name)
        stores = [w for w in flow.writes_of[name] if w.access and region.holds(w.arm)]
        is_safe = _is_surely_bound(flow, before) and all(
            w.value.type not in _NOT_CARRIED for w in writes_behind(before) if w
        )
        if before and stores:
            depth = max(len(store.access) for store in stores)
            is_safe &= before.value.type in ("list", "dict") and not may_have_alias(flow, name, depth, region)
        if not self.in_scope(flow, region, name):
            edits = inserted_before(flow.text, region.node, f"{name} = {name}")
            return Fix(f"Assign `{name}` before the `{region.kind}`", edits, safe=is_safe) if edits else None
        arm, rewrite = region.arm_around(escape.write.arm), Rewrite(flow.text, flow.function.node)
        is_carriable = escape.write.access and escape.write.value.type != "iterator"
        if arm is None or not is_carriable or not rewrite.stands_alone(arm.body):
            return None
        rewrite.after(arm.body[-1], [f"{rewrite.indent_of(arm.body[0])}{name} = {name}"], rank=0)
        return Fix(f"Make the `{region.kind}` carry `{name}`", rewrite.edits(), safe=is_safe)

    def copies_containers(self, helper: Helper, headers: Sequence[tuple[str, str]]) -> bool:
        is_rewritten = bool(helper.decorators) and self.own(helper.decorators[-1]) == "jit"
        regions = (call == "range" if kind == "for" else call != "const_expr" for kind, call in headers)
        return is_rewritten and any(regions)

    def python_values(self, flow: Flow, region: Region) -> Iterable[Fault]:
        for phi in region.phis:
            before = region.entry.get(phi.name)
            if before is None or before.value.type != "NoneType" or phi.is_loop_header:
                continue
            if self.checks_type(flow, phi) and (write := _first_value(region, phi)):
                message = (
                    f"`{phi.name}` is `None` before this run-time `{region.kind}`, "
                    f"and {self.title} cannot carry a name from `None` to a value. "
                    "Start it as a value of the same type"
                )
                related = tuple(
                    (w.target, f"`{phi.name}` is `None` here") for w in writes_behind(before) if w
                )
                yield Fault(write.target, message, related, self._for_none(flow, region, before, write))

    def _for_none(self, flow: Flow, region: Region, before: Write | Phi, write: Write) -> Fix | None:
        """The fix for a name that is None `before` a region, and that a `write` in it gives a value."""
        if region.test.stage is Stage.COMPILE:
            return self.at_compile_time(flow, region)
        if isinstance(before, Write) and before.expression and (zero := self.zero(flow, write)):
            edit = Edit(flow.text.span(before.expression), zero)
            return Fix(f"Start `{write.name}` as `{zero}`", (edit,), safe=False)
        return None

    def checks_type(self, flow: Flow, phi: Phi) -> bool:
        return phi.name != "_" and self.in_scope(flow, phi.region, phi.name)

    def coercion(self, coercion: Coercion) -> str | None:
        if self.kind == "plain" and coercion.construct in ("if", "while", "conditional expression"):
            return (
                f"{self.title} does not rewrite this function, "
                f"so Python's `{coercion.construct}` fails on it. Decorate the function with `jit`"
            )
        if coercion.construct == "filter":
            return (
                f"{self.title} cannot filter a comprehension by it. "
                "Choose each element with a conditional expression"
            )
        return None

    def needs_constant(self, name: str) -> str | None:
        advice = {"const_expr": "Test it with a plain `if`", "range_constexpr": "Use `range`"}
        own = self.own(name)
        return f"`{own}` needs a Python value. {advice[own]}" if own in advice else None

    def access(self, flow: Flow, node: ast.expr) -> tuple[ast.expr, bool] | None:
        if isinstance(node, ast.Subscript) and flow.value(node.value) == TENSOR and self.kind != "plain":
            return node.slice, False
        return None

    def at_compile_time(self, flow: Flow, region: Region) -> Fix | None:
        """Wraps a test in `const_expr`. It is safe if the test is surely a Python value."""
        spelling = self.names.spelling(f"{self.user_module}.const_expr")
        if not isinstance(region.node, ast.If) or spelling is None:
            return None
        # The fields of `self` are nearly always settings.
        is_certain = region.test.stage is Stage.COMPILE
        if not is_certain and ast_utils.names_in(region.node.test) != {"self"}:
            return None
        test = flow.text.span(region.node.test)
        edits = Edit(test.start, f"{spelling}("), Edit(test.end, ")")
        return Fix("Decide the `if` at compile time, with `const_expr`", edits, safe=is_certain)


def _is_surely_bound(flow: Flow, source: SsaValue | None) -> bool:
    """Whether a name is bound on every path, counting on the unrolled loops that are known to run."""
    phis = (each for each in sources_behind([source]) if isinstance(each, Phi))
    return source is not None and all(
        None not in phi.inputs or (None not in phi.inputs[1:] and _surely_runs(flow, phi.region))
        for phi in phis
    )


def _surely_runs(flow: Flow, loop: Region) -> bool:
    match loop.node:
        case ast.For(iter=ast.Call(args=[count]) as steps) if called_name(steps) == "range_constexpr":
            return isinstance(number := flow.value(count).constant, int) and number > 0
        case ast.For(iter=items):
            return has_items(items, flow.graph.values)
    return False


def _first_value(region: Region, phi: Phi) -> Write | None:
    """The first assignment directly in a region that surely gives a name something other than None."""

    def is_value(write: Write) -> bool:
        arm = native_around(write.arm)
        is_known = write.value != UNKNOWN or isinstance(write.expression, ast.BinOp | ast.Subscript)
        return is_known and write.value.type != "NoneType" and arm is not None and arm.region is region

    return next((w for w in writes_behind(phi) if w and w.binder == "assignment" and is_value(w)), None)


def _statements_in_regions(flow: Flow) -> Iterable[tuple[ast.stmt, Arm]]:
    for region in flow.graph.regions.values():
        for arm in region.arms:
            pending = list(arm.body)
            while pending:
                yield (statement := pending.pop()), arm
                if statement not in flow.graph.regions:
                    pending += [inner for block in ast_utils.blocks(statement) for inner in block]


def _touched_by(statement: ast.stmt) -> dict[str, ast.expr]:
    """The names that the rewriter sees a statement change, without its blocks, each with where."""
    found = {
        root.id: t for t in ast_utils.targets(statement) if isinstance(root := ast_utils.root(t), ast.Name)
    }
    parts = (part for part in ast_utils.children(statement) if not isinstance(part, ast.stmt))
    for node in (node for part in parts for node in ast_utils.walk(part) if isinstance(node, ast.Call)):
        if (words := ast_utils.dotted(node.func)) and len(words) > 1 and words[0] != "self":
            found.setdefault(words[0], node.func)
    return found
