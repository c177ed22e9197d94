"""A launch passes a tensor fresh from `torch.empty`, and the kernel's atomics build on what it holds."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.base.findings import Fix
from tileglass.base.spans import Edit, Span
from tileglass.dsls.triton.calls.behaviour import Access, behaviour_of
from tileglass.dsls.triton.calls.launch_calls import LaunchCall, checked_launches
from tileglass.dsls.triton.rules.launch.tuned_in_place import put_back
from tileglass.project.host_code import HostExpression
from tileglass.rules.launch.host_file import HostFile, LaunchFault
from tileglass.syntax import ast_utils

_EMPTY = ("torch.empty", "torch.empty_like")
_COMBINING = ("atomic_add", "atomic_max", "atomic_min", "atomic_and", "atomic_or", "atomic_xor")
_START_FROM_ZERO = ("atomic_add", "atomic_or", "atomic_xor")
_KEEP_THE_ELEMENTS = ("view", "reshape", "flatten", "squeeze", "unsqueeze", "contiguous", "to", "cuda")
_ONLY_DESCRIBE = ("shape", "stride", "size", "numel", "dtype", "device", "ndim", "dim", "element_size")


def check(file: HostFile) -> Iterator[LaunchFault]:
    for launch in file.remembered(checked_launches):
        if launch.is_warmup or not launch.lines_up:
            continue
        function = launch.kernel.function
        behaviour = behaviour_of(function, file.project)
        atomics = [each for each in behaviour.accesses if each.operation in _COMBINING and each.is_certain]
        for name, access in {name: each for each in reversed(atomics) for name in each.bases}.items():
            is_only_combined = all(
                each.operation in (*_COMBINING, "load") for each in behaviour.through(name)
            )
            if name not in launch.arguments or not is_only_combined or _tuner_may_clear(launch):
                continue
            if made := _untouched_empty(launch, launch.expression.part(launch.arguments[name])):
                message = (
                    f"`{function.name}` applies `{access.operation}` to `{name}`, and this tensor is never "
                    "initialized, so the result starts from whatever the memory held"
                )
                related = (
                    file.related(file.module, made, "it is allocated here"),
                    file.related(function.module, access.span.shifted(function.node.lineno), "the atomic"),
                )
                yield LaunchFault(launch.arguments[name], message, related, _zeros(file, made, access))


def _tuner_may_clear(launch: LaunchCall) -> bool:
    """A configuration's hook runs before every launch. `reset_to_zero` acts only while the tuner times."""
    return any(put_back(launch.kernel, tuner) is None for tuner in launch.kernel.tuners)


def _untouched_empty(launch: LaunchCall, given: HostExpression) -> ast.Call | None:
    """The call that allocates an argument, if nothing else can have written to it before the launch."""
    if given.node.lineno < launch.call.lineno:
        return None  # It is in a tuple or a dict, which other launches may get too.
    given = _viewed(given)
    binding = given.binding()
    made = binding.value if binding and binding.scope is given.scope else given
    if made is None or not isinstance(call := _viewed(made).node, ast.Call):
        return None
    if made.part(call).callee not in _EMPTY and getattr(call.func, "attr", None) != "new_empty":
        return None
    if binding is None:
        return call
    # In a loop, what follows the launch also comes before it.
    loops = [each for each in given.enclosing() if isinstance(each, ast.For | ast.While)]
    last = ast_utils.last_line(loops[0] if loops else launch.call)
    nodes = [node for statement in given.scope.body for node in ast_utils.walk(statement)]
    harmless = {
        node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr in _ONLY_DESCRIBE
    }
    names = (node for node in nodes if isinstance(node, ast.Name) and node.id == binding.name)
    reads = (node for node in names if isinstance(node.ctx, ast.Load) and node.lineno <= last)
    return call if all(node is given.node or node in harmless for node in reads) else None


def _viewed(tensor: HostExpression) -> HostExpression:
    """The tensor whose elements an expression has, as `x` for `x.view(-1)` or `x[0].cuda()`."""
    match tensor.node:
        case ast.Call(ast.Attribute(inner, method)) if method in _KEEP_THE_ELEMENTS:
            return _viewed(tensor.part(inner))
        case ast.Subscript(inner):
            return _viewed(tensor.part(inner))
    return tensor


def _zeros(file: HostFile, made: ast.Call, access: Access) -> Fix | None:
    """Allocates zeros instead. It is safe, since the empty tensor may have held just those."""
    if access.operation not in _START_FROM_ZERO or not isinstance(made.func, ast.Attribute):
        return None
    end, name = file.module.text.span(made.func), made.func.attr.replace("empty", "zeros")
    span = Span(end.end_line, end.end_column - len(made.func.attr), end.end_line, end.end_column)
    return Fix(f"Allocate it with `{name}`", (Edit(span, name),), safe=True)
