"""How Triton compiles Python."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tileglass.base.findings import Fix
from tileglass.dsls.triton import aliases, inference
from tileglass.dsls.triton.api import NEWEST, OLDEST
from tileglass.dsls.triton.constants import rebound_constants
from tileglass.dsls.triton.fixes import declare_constexpr, rebuild_fix
from tileglass.dsls.triton.language import is_constexpr, member
from tileglass.dsls.triton.parameters import integer_parameters, pointer_parameters
from tileglass.dsls.triton.passed_arguments import always_constant
from tileglass.dsls.triton.side_effects import calls_atomic_helper
from tileglass.flow.analysis import Escape
from tileglass.flow.graph import Coercion, Region, Site, Write, around, is_certain, native_around
from tileglass.flow.profile import Fault, Flow, Profile, Release
from tileglass.flow.python_values import INT
from tileglass.flow.semantics import Control
from tileglass.flow.values import BOOL, COMPILE_TIME, CONTAINERS, UNKNOWN, Stage, Value, broadcast, joined
from tileglass.project.queries.names import Names
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

_WRITES = ("atomic_", "store")


class TritonProfile(Profile):
    """The profile of one Triton release.

    A function `is_launched` if it is surely a kernel, and not a helper that is passed constants.
    """

    has_objects = False
    has_blocks = True
    loop_variable = "poison"
    finds_globals = True
    folds_constant_operands = True
    checks_types = True

    def __init__(self, names: Names, release: Release | None, kind: str) -> None:
        super().__init__(names)
        self.release = min(release or NEWEST, NEWEST)
        self.is_known_release = OLDEST <= (release or NEWEST) <= NEWEST
        self.is_launched, self.is_sketch = kind == "launched", kind == "sketched"
        self.title = f"Triton {self.release[0]}.{self.release[1]}"
        # Since then it yields the names whose IR values differ, and before, those that are assigned.
        self.compares_values = self.leaks_comprehensions = self.release >= (3, 5)
        self._uncarried: dict[Region, dict[str, str]] = {}
        self._integers = self._pointers = frozenset[str]()

    @property
    def as_written(self) -> str:
        return f"What {self.title} would make of it"

    def begin(self, function: Function) -> None:
        self._integers = integer_parameters(function, self.names)
        if self.is_sketch:
            self._pointers = pointer_parameters(function, self.names)

    def parameter(self, parameter: ast.arg, given: Value) -> Value:
        is_integer = parameter.arg in self._integers
        if is_constexpr(parameter.annotation, self.names):
            return INT if is_integer else COMPILE_TIME
        if self.is_launched:
            if parameter.arg in self.names.ask(always_constant, None):
                return UNKNOWN
            return Value(Stage.RUN, "i?", ()) if is_integer else inference.SCALAR
        # With no caller to go by, capitals are taken for a constant, and a base address for a scalar.
        if self.is_sketch and parameter.arg.islower():
            is_scalar = is_integer or parameter.arg in self._pointers
            return Value(Stage.RUN, "i?" if is_integer else None, () if is_scalar else None)
        # Another caller may well pass a tensor where this file passes a constant.
        if given.stage is Stage.RUN:
            return given._replace(constant=None)
        return Value(Stage.UNKNOWN, "i?", ()) if is_integer else UNKNOWN

    def member(self, name: str) -> Value:
        return inference.outside(name)

    def call(self, name: str | None, call: ast.Call, values: dict[ast.expr, Value]) -> Value:
        return inference.call(name, call, values)

    def attribute(self, owner: Value, name: str) -> Value:
        return inference.attribute(owner, name)

    def subscript(self, owner: Value, index: ast.expr, key: Value) -> Value:
        return inference.subscript(owner, index)

    def arithmetic(self, operator: ast.operator, left: Value, right: Value) -> Value:
        return inference.arithmetic(operator, left, right)

    def compare(self, operator: ast.cmpop, left: Value, right: Value) -> Value:
        stage = joined((left, right)).stage
        if stage is Stage.COMPILE:
            return BOOL
        shape = broadcast(inference.shape_of(left), inference.shape_of(right))
        return Value(stage, "i1", shape) if stage is Stage.RUN else UNKNOWN

    def assigned(self, value: Value, annotation: ast.expr | None) -> Value:
        return inference.assigned(value, is_constexpr(annotation, self.names))

    def carried(self, value: Value, region: Region) -> Value:
        if value.type in CONTAINERS:
            return value
        return value._replace(constant=None) if value.stage is Stage.RUN else UNKNOWN

    def counter(self, region: Region) -> Value:
        return Value(Stage.RUN, "i?", ())

    def zero(self, flow: Flow, write: Write) -> str | None:
        value, zeros = write.value, self.names.spelling("triton.language.zeros")
        if value.shape == () and value.type in ("i32", "f32"):
            return "0" if value.type == "i32" else "0.0"
        if value.shape is None or zeros is None or not all(_is_steady(flow, size) for size in value.shape):
            return None
        known = next((name for name, short in inference.TYPES.items() if short == value.type), None)
        dtype = self.names.spelling(f"triton.language.{known}") if known else self._loaded_type(flow, write)
        return dtype and f"{zeros}([{', '.join(value.shape)}], {dtype})"

    def _loaded_type(self, flow: Flow, write: Write) -> str | None:
        load = write.expression or getattr(write.statement, "value", None)
        if not isinstance(load, ast.Call) or member(flow.callee(load)) != "load" or not load.args:
            return None
        base = load.args[0]
        while isinstance(base, ast.BinOp):
            base = base.left
        is_argument = isinstance(base, ast.Name) and base.id in flow.function.scope.arguments
        # The first term is the pointer, unless it is scaled.
        is_pointer = is_argument and isinstance(getattr(flow.parents[base], "op", ast.Add()), ast.Add)
        return f"{ast.unparse(base)}.dtype.element_ty" if is_pointer else None

    def stage(self, statement: Control, test: Value, outer: Iterable[Region]) -> Stage:
        if isinstance(statement, ast.If):
            return test.stage
        if isinstance(statement, ast.While):
            return Stage.RUN
        iterator = self.names.qualified(ast_utils.callee(statement.iter))
        if member(iterator) == "static_range":
            return Stage.COMPILE
        return Stage.RUN if "range" in (iterator, member(iterator)) else Stage.UNKNOWN

    def op_name(self, name: str) -> str | None:
        return f"tl.{found}" if (found := member(name)) else None

    def carries(self, flow: Flow, region: Region, write: Write) -> bool:
        if write.access:
            return False
        return region.kind == "if" or not self.compares_values or write.name not in self._aliases(region)

    def _aliases(self, loop: Region) -> dict[str, str]:
        if loop not in self._uncarried:
            self._uncarried[loop] = aliases.uncarried(loop)
        return self._uncarried[loop]

    def consequence(self, flow: Flow, escape: Escape) -> str:
        name = escape.write.name
        if not escape.write.access:
            return (
                f"it starts as the very same value as `{self._aliases(escape.region)[name]}`, "
                f"so {self.title} takes it for unchanged, and it silently keeps its initial value. "
                "Give it a value of its own"
            )
        if self.compares_values or isinstance(escape.write.target, ast.Attribute):
            return f"{self.title} refuses it. Rebuild `{name}` and assign that"
        return (
            f"{self.title} crashes, or silently applies it once whatever happens. "
            f"Rebuild `{name}` and assign that"
        )

    def repair(self, flow: Flow, escape: Escape) -> Fix | None:
        write, region = escape.write, escape.region
        if write.access:
            return rebuild_fix(flow, write)
        return aliases.own_value_fix(flow, region, write.name, self._aliases(region)[write.name])

    def refuses_store(self, flow: Flow, write: Write) -> Fault | None:
        # An aggregate's own methods may set its fields.
        if not isinstance(write.target, ast.Subscript) or not is_certain(write.arm):
            return None
        is_plain = isinstance(write.statement, ast.Assign) and write.statement.targets == [write.target]
        if not self.compares_values and (is_plain or self.release > (3, 3)):
            return None
        is_sequence = write.previous is not None and write.previous.value.type in CONTAINERS
        advice = f"Rebuild `{write.name}` and assign that" if is_sequence else "Use `tl.store` or `tl.where`"
        message = f"{self.title} refuses a store to `{ast.unparse(write.target)}`. {advice}"
        return Fault(write.target, message, fix=rebuild_fix(flow, write))

    def python_values(self, flow: Flow, region: Region) -> Iterable[Fault]:
        return rebound_constants(flow, region, drops_silently=self.compares_values)

    def exit(self, flow: Flow, site: Site) -> str | None:
        match site.statement:
            case ast.Break() | ast.Continue() if _is_behind_a_switch(flow, site):
                return None
            case ast.Break():
                return f"is not supported by {self.title}. Put a flag in the condition of a `while`"
            case ast.Continue():
                return f"is not supported by {self.title}. Put the rest of the body under an `if`"
            case ast.Raise() if is_certain(site.arm) and native_around(site.arm):
                return f"is not supported by {self.title}. Use `tl.device_assert`"
            case ast.Return() if any(a.region.is_native and a.role == "body" for a in around(site.arm)):
                return (
                    f"cannot leave a run-time loop in {self.title}. "
                    "Set a flag, and test it in the loop's condition and after the loop"
                )
            case ast.Return() if absent := _used_though_none(flow, site):
                return (
                    f"under a compile-time `if` does not stop {self.title} from compiling what follows, "
                    f"and line {absent.lineno} fails when `{absent.id}` is `None`. Put the rest under `else`"
                )
        return None

    def loop_else(self, region: Region) -> str | None:
        return f"is {'silently dropped' if region.stage is Stage.COMPILE else 'refused'} by {self.title}"

    def coercion(self, coercion: Coercion) -> str | None:
        if coercion.construct == "filter" and self.leaks_comprehensions:
            return f"{self.title} silently keeps every element. Use `tl.where`"
        return None

    def constant_operand(self, kept: str) -> str | None:
        return (
            f"in {self.title} this is silently always `{kept}`"
            if self.release >= (3, 4)
            else f"{self.title} refuses it"
        )

    def select(self, condition: str, chosen: str, otherwise: str) -> str | None:
        where = self.names.spelling("triton.language.where")
        return where and f"{where}({condition}, {chosen}, {otherwise})"

    def access(self, flow: Flow, node: ast.expr) -> tuple[ast.expr, bool] | None:
        name = member(flow.callee(node)) or ""
        if calls_atomic_helper(flow, node):
            return node, True
        if not isinstance(node, ast.Call) or not node.args or not name.startswith(("load", *_WRITES)):
            return None
        is_masked = name != "atomic_cas" and ast_utils.argument(node, 1 if name == "load" else 2, "mask")
        return None if is_masked else (node.args[0], name != "load")

    def at_compile_time(self, flow: Flow, region: Region) -> Fix | None:
        test = getattr(region.node, "test", None)
        source = flow.source(test.operand if isinstance(test, ast.UnaryOp) else test)
        return declare_constexpr(flow, source) if isinstance(source, Write) and source.expression else None

    def counts_down(self, region: Region, step: Value) -> bool:
        return step.stage is not Stage.RUN


def _is_behind_a_switch(flow: Flow, site: Site) -> bool:
    """Whether an `if` on constexpr parameters alone may keep a statement from ever being compiled."""
    regions = (arm.region for arm in around(site.arm) if arm.region.stage is not Stage.RUN)
    tests = (region.node.test for region in regions if isinstance(region.node, ast.If))
    locals_ = flow.function.scope.bindings.keys()
    return any(locals_.isdisjoint(ast_utils.names_in(test)) for test in tests)


def _is_steady(flow: Flow, size: str) -> bool:
    return size.isdigit() or (size in flow.function.scope.arguments and len(flow.writes_of[size]) == 1)


def _used_though_none(flow: Flow, site: Site) -> ast.Name | None:
    """The first use of `p` that needs a value, after `if p is None: return`."""
    assert site.arm
    match site.arm.node:
        case ast.If(ast.Compare(ast.Name() as tested, [ast.Is()], [ast.Constant(None)]), orelse=[]):
            source = flow.source(tested)
        case _:
            return None
    if source is None or site.arm.region.parent is not None:
        return None
    for read in flow.reads_of(source):
        if read.node.lineno > site.statement.lineno and is_certain(read.arm):
            user = flow.parents[read.node]
            is_address = (
                isinstance(user, ast.Call) and user.args[:1] == [read.node] and member(flow.callee(user))
            )
            if isinstance(user, ast.BinOp) or is_address in ("load", "store"):
                return read.node
    return None


def triton_profile(flow: Flow) -> TritonProfile:
    """The profile of a function that one of Triton's own rules is checking."""
    assert isinstance(flow.profile, TritonProfile)
    return flow.profile
