"""Finds the jit function that launches a CuTe DSL kernel, and reads what host code passes to it."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tileglass.dsls.cute.dtypes import CUTLASS_DTYPES
from tileglass.launches.arguments import ArgumentValue, Array, DType, Pointer, Scalar
from tileglass.launches.dtypes import LONG_NAMES, TORCH_DTYPES
from tileglass.launches.source.callers import call_graph, host_calls
from tileglass.launches.source.evaluator import Evaluator
from tileglass.launches.source.library import Library
from tileglass.launches.source.values import UNKNOWN, Closure, HostCall, Known, Made, Method, Symbol, Tensor
from tileglass.project import references
from tileglass.project.files import Project
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function

STREAM = Scalar("stream")
DEFAULT = Scalar("default")
"""The value for a default that has no spelling, such as a function. The worker leaves the argument out."""
_DYNAMIC = Known(Symbol("a run-time size"))


def launcher_of(kernel: Function) -> Function | None:
    """The jit function that launches a kernel. For a method, it is `__call__` if that leads to the launch."""
    jitted = sorted(
        filter(_is_jit, kernel.module.functions.values()), key=lambda f: f.owner is not kernel.owner
    )
    direct = [function for function in jitted if _launches(function, kernel)]
    for function in jitted:
        if function.name == "__call__" and any(
            _refers_to(function, call.func, inner) for call in _calls(function) for inner in direct
        ):
            return function
    return next(iter(direct), None)


def _is_jit(function: Function) -> bool:
    return bool(function.decorators) and function.decorators[-1][0] == "cutlass.cute.jit"


def _calls(function: Function) -> list[ast.Call]:
    return [node for node in ast_utils.walk(function.node) if isinstance(node, ast.Call)]


def _launches(function: Function, kernel: Function) -> bool:
    """Whether a function calls a kernel, or launches something and may have chosen the kernel for that."""
    callees = [call.func for call in _calls(function)]
    if any(isinstance(callee, ast.Attribute) and callee.attr == "launch" for callee in callees):
        return any(_refers_to(function, node, kernel) for node in ast_utils.walk(function.node))
    return any(_refers_to(function, callee, kernel) for callee in callees)


def _refers_to(within: Function, expression: ast.AST, function: Function) -> bool:
    """Whether an expression inside one function stands for another function of the file."""
    match expression:
        case ast.Name(name, ast.Load()):
            scope = within.scope.owner(name)
            bindings = scope.bindings.get(name, []) if scope else []
            return any(binding.statement is function.node for binding in bindings)
        case ast.Attribute(ast.Name(name), function.name) if function.owner:
            receivers = [parameter.arg for parameter in ast_utils.parameters(within.node)[:1]]
            return name == function.owner.name or (within.owner is function.owner and name in receivers)
    return False


def calls_of(launcher: Function, evaluator: Evaluator, project: Project) -> list[HostCall]:
    """The calls of a launcher, and the `cute.compile`s of it, in any file of the project."""
    owner = launcher.owner

    def is_ours(call: HostCall) -> bool:
        callee = call.callee.value
        if isinstance(callee, Closure):
            return callee.module.path == launcher.module.path and callee.node.lineno == launcher.node.lineno
        return owner is not None and callee.name == owner.name and launcher.name == "__call__"

    symbol = (
        references.Symbol(launcher.module, owner.name, owner) if owner else references.Symbol.of(launcher)
    )
    found = references.references_to(project, symbol)
    on_host = (each for each in found if not (each.function and _is_jit(each.function)))
    return list(filter(is_ours, host_calls(evaluator, call_graph(project, on_host))))


class CuteLibrary(Library):
    """What the evaluator of host code knows of CuTe DSL's fake tensors, pointers and streams."""

    packages = ("torch", "cutlass", "cuda")

    def launch(self, call: HostCall) -> HostCall | None:
        if call.callee.value == Symbol("cutlass.cute.compile") and call.arguments:
            call = replace(call, callee=call.arguments[0], arguments=call.arguments[1:])
        match call.callee.value:
            case Closure(ast.FunctionDef() as node, module) if _is_jit(module.function_of[node]):
                return call
            case Made(place=(_, _)):
                return call
        return None

    def is_dtype(self, value: object) -> bool:
        is_own = isinstance(value, Symbol) and value.name.removeprefix("cutlass.") in CUTLASS_DTYPES
        return is_own or super().is_dtype(value)

    def call(self, name: str, arguments: Sequence[Known], keywords: Mapping[str, Known]) -> Known:
        own, first = name.rpartition(".")[2], arguments[0] if arguments else UNKNOWN
        if "stream" in own.lower():
            return Known(STREAM)
        if not name.startswith("cutlass."):
            return super().call(name, arguments, keywords)
        if own in CUTLASS_DTYPES:
            return Known(Scalar(CUTLASS_DTYPES[own]))
        if own.startswith("sym_int"):
            return _DYNAMIC.doubted(not arguments and not keywords)
        if own == "make_ptr" and (dtype := _dtype(first)):
            return Known(Pointer(dtype), first.certain)
        if own in ("make_fake_compact_tensor", "make_fake_tensor") and len(arguments) > 1:
            order = keywords.get("stride_order") or Known(None)
            return _array(first, arguments[1], order, keywords).doubted(own == "make_fake_compact_tensor")
        if own == "from_dlpack" and isinstance(tensor := first.value, Tensor) and tensor.shape:
            row_major = Known(tuple(map(Known, reversed(range(len(tensor.shape))))))
            is_plain = first.certain and tensor.is_contiguous and len(arguments) == 1
            return _array(tensor.dtype, Known(tensor.shape), row_major, keywords).doubted(is_plain)
        return UNKNOWN

    def method(self, method: Method, arguments: Sequence[Known], keywords: Mapping[str, Known]) -> Known:
        if isinstance(array := method.owner.value, Array):
            shape = (None,) * len(array.shape) if method.name == "mark_layout_dynamic" else array.shape
            return Known(Array(array.dtype, shape, array.order, array.alignment), certain=False)
        return super().method(method, arguments, keywords)


def _dtype(known: Known) -> str | None:
    last = known.value.name.rpartition(".")[2] if isinstance(known.value, Symbol) else ""
    return CUTLASS_DTYPES.get(last) or TORCH_DTYPES.get(last)


def _array(dtype: Known, shape: Known, order: Known, keywords: Mapping[str, Known]) -> Known:
    """A compact tensor. With no `order` of strides, its first axis is the contiguous one."""
    if not isinstance(shape.value, tuple):
        return UNKNOWN
    alignment = keywords.get("assumed_align") or Known(None)
    ranks = (
        tuple(rank.value for rank in order.value)
        if isinstance(order.value, tuple)
        else tuple(range(len(shape.value)))
    )
    if not all(isinstance(rank, int) for rank in ranks):
        return UNKNOWN
    sizes = tuple(size.value if isinstance(size.value, int) else None for size in shape.value)
    array = Array(
        _dtype(dtype) or "fp32",
        sizes,
        ranks,
        alignment.value if isinstance(alignment.value, int | None) else 16,
    )
    is_plain = keywords.keys() <= {"assumed_align", "stride_order"} and _dtype(dtype) is not None
    return Known(array, is_plain and all(part.certain for part in (dtype, order, alignment, *shape.value)))


def argument_value(known: Known) -> tuple[ArgumentValue, bool]:
    """A host value as an argument, and whether it is certain. Raises LookupError if it is none."""
    match known.value:
        case Symbol() if dtype := _dtype(known):
            return dtype_value(dtype), known.certain
        case tuple(items):
            converted = [argument_value(item) for item in items]
            return tuple(value for value, _ in converted), known.certain and all(c for _, c in converted)
        case None | int() | float() | str() | Array() | Scalar() | Pointer() as value:
            return value, known.certain
    raise LookupError(known)


def dtype_value(short: str) -> DType:
    """The dtype of a short name such as `fp16`, spelt as CuTe DSL does."""
    spellings = (f"cutlass.{name}" for name, its_short in CUTLASS_DTYPES.items() if its_short == short)
    return DType(LONG_NAMES[short], next(spellings, ""))
