"""A kernel uses a `tl.` name or keyword that no Triton has, or that the user's version lacks."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from tileglass.base.findings import Fix, Severity
from tileglass.base.spans import Edit, Span
from tileglass.base.wording import resembled
from tileglass.dsls.triton import api
from tileglass.dsls.triton.profile import triton_profile
from tileglass.flow.graph import Arm, around, is_certain
from tileglass.flow.profile import Fault, Flow
from tileglass.flow.values import Stage
from tileglass.project.dependencies import Search
from tileglass.project.queries.helpers import QueryContext
from tileglass.syntax import ast_utils
from tileglass.syntax.editing.call_edits import keyword_name
from tileglass.syntax.unreadable import Unreadable

_MODULES = {
    "triton.language": "language",
    "triton.language.math": "math",
    "triton.language.libdevice": "former",
}
"""The table's prefix for each module. It has nothing under the last, where libdevice once was."""
_LIBDEVICE = "triton.language.extra.libdevice"
_FROM_TORCH = {
    "matmul": "dot", "mm": "dot", "transpose": "trans", "amax": "max", "amin": "min", "clip": "clamp",
    "flatten": "ravel", "bool": "int1", "half": "float16", "double": "float64", "long": "int64",
    "float": "float32", "int": "int32", "fp16": "float16", "bf16": "bfloat16", "fp32": "float32",
}  # fmt: skip
_OTHER_KEYWORDS = {
    "dim": "axis",
    "axis": "dim",
    "keepdim": "keep_dims",
    "keepdims": "keep_dims",
    "size": "shape",
}
_ONCE_ELEMENTWISE = {"max": "maximum", "min": "minimum"}
"""`tl.math.max` took two operands, where `tl.max` reduces one."""
_USE_DESCRIPTORS = "Use `tl.make_tensor_descriptor` with its `load` and `store`, or plain pointers with masks"
_REPLACEMENTS = {
    "make_block_ptr": _USE_DESCRIPTORS,
    "advance": "Pass the offsets to a tensor descriptor's `load` or `store`",
    "boundary_check": _USE_DESCRIPTORS,
    "padding_option": _USE_DESCRIPTORS,
    "_experimental_descriptor_load": "Use a tensor descriptor's own `load`",
    "_experimental_descriptor_store": "Use a tensor descriptor's own `store`",
    "_experimental_reinterpret_tensor_descriptor": "Pass a `TensorDescriptor` from the host",
    "constexpr_function": "Use `triton.constexpr_function`",
    "async_task": "Use `tl.range(..., warp_specialize=True)`",
}
_RENAMED = {
    "_experimental_make_tensor_descriptor": "make_tensor_descriptor",
    "_experimental_tensor_descriptor": "tensor_descriptor",
}


class _Use(NamedTuple):
    """A use of a name of the table `api.toml`. For a keyword, `prefix` ends with the function's name."""

    prefix: str
    name: str
    node: ast.expr | ast.keyword
    arm: Arm | None


def _absent(flow: Flow) -> list[_Use]:
    """The names and keywords in a function that do not work in the user's release."""
    profile = triton_profile(flow)
    if not profile.is_known_release or flow.names.ask(_is_one_of_several, None):
        return []
    found = []

    def works(prefix: str, name: str) -> bool:
        return profile.release in api.releases_with(prefix + name)

    for call, (qualified, site) in flow.graph.calls.items():
        for given in (*call.args, *(each.value for each in call.keywords)):
            if (member := _spelt_member(flow, given)) and not works(*member):
                found.append(_Use(*member, given, site.arm))
        member = _spelt_member(flow, call.func) if qualified else None
        if member and not works(*member):
            found.append(_Use(*member, call.func, site.arm))
        elif call.keywords and (function := "".join(member) if member else _method(flow, call)):
            taken = api.names_under(f"{function}:")
            for keyword in call.keywords:
                if keyword.arg and taken and "**" not in taken and not works(f"{function}:", keyword.arg):
                    found.append(_Use(f"{function}:", keyword.arg, keyword, site.arm))
    return found


def _is_one_of_several(context: QueryContext, _: None) -> bool:
    """Whether a function's name is bound elsewhere too, as when each version has a definition of its own."""
    function = context.function
    return function.owner is None and len(function.outer.bindings.get(function.name, ())) > 1


def _spelt_member(flow: Flow, node: ast.expr) -> tuple[str, str] | None:
    """The table's prefix and name for an attribute of one of Triton's modules.

    A name that is imported by itself, or that a shim passes on, is the author's to choose for each version.
    """
    if type(node) is not ast.Attribute or (module := flow.names.qualified(node.value)) not in _MODULES:
        return None
    return f"{_MODULES[module]}.", node.attr


def _method(flow: Flow, call: ast.Call) -> str | None:
    """The function that a reduction such as `x.sum(axis=0)` stands for."""
    match call.func:
        case ast.Attribute(owner, "sum" | "max" | "min" | "argmax" | "argmin" | "cumsum" as name):
            value = flow.value(owner)
            return f"language.{name}" if value.stage is Stage.RUN else None
    return None


def unknown_name(flow: Flow) -> Iterator[Fault]:
    for use in flow.remembered(_absent):
        if api.releases_with(use.prefix + use.name) or _may_be_for_another_machine(flow, use.arm):
            continue
        fault = (
            _keyword(flow, use, use.node) if isinstance(use.node, ast.keyword) else _name(flow, use, use.node)
        )
        if fault and not flow.names.ask(_is_patched_in, use.name):
            yield fault


def _keyword(flow: Flow, use: _Use, keyword: ast.keyword) -> Fault | None:
    taken = api.names_under(use.prefix, triton_profile(flow).release)
    other = _OTHER_KEYWORDS.get(use.name)
    meant = other if other in taken else resembled(use.name, taken)
    if meant is None:
        return None
    function = use.prefix.partition(".")[2].removesuffix(":")
    fix = Fix(f"Write `{meant}`", (Edit(keyword_name(flow.text, keyword), meant),), safe=False)
    return Fault(keyword, f"`{function}` has no keyword `{use.name}`; did you mean `{meant}`?", fix=fix)


def _name(flow: Flow, use: _Use, node: ast.expr) -> Fault | None:
    release = triton_profile(flow).release
    message = f"{flow.profile.title} has no `{flow.text.of(node)}`"
    public = [name for name in api.names_under("language.", release) if not name.startswith("_")]
    if use.name not in public and use.name in api.names_under("libdevice.", release):
        meant = f"{_LIBDEVICE}.{use.name}"
        spelt = flow.names.spelling(meant)
    else:
        own = (
            use.name if use.name in public else _FROM_TORCH.get(use.name) or resembled(use.name, public, 0.75)
        )
        if use.prefix != "language." and use.name in _ONCE_ELEMENTWISE:
            own = _ONCE_ELEMENTWISE[use.name]
        elif own is None or not _is_likely_meant(use.name, own):
            return None
        spelt = flow.names.spelling(meant := f"triton.language.{own}")
    if spelt is None:
        return Fault(node, f"{message}; did you mean `{meant}`?")
    fix = Fix(f"Write `{spelt}`", (Edit(flow.text.span(node), spelt),), safe=False)
    return Fault(node, f"{message}; did you mean `{spelt}`?", fix=fix)


def _is_likely_meant(name: str, meant: str) -> bool:
    """A fork's own function, such as `gather_out`, often extends one of Triton's by a whole word."""
    return name in _FROM_TORCH or abs(len(name) - len(meant)) <= 2


def _may_be_for_another_machine(flow: Flow, arm: Arm | None) -> bool:
    """Whether code stands under a test of something else than the function's own names."""
    scope = flow.function.scope
    headers = (outer.region.node for outer in around(arm) if outer.region.stage is not Stage.RUN)
    names = (
        name for header in headers if isinstance(header, ast.If) for name in ast_utils.names_in(header.test)
    )
    return any(scope.owner(name) is not scope for name in names)


def _is_patched_in(context: QueryContext, name: str) -> bool:
    """Whether the project sets an attribute of this name on anything, as a shim for Triton would."""
    module, project = context.function.module, context.project
    paths = project.search(Search(module.path.parent, (name, "triton"))) if module.path else ()
    for each in filter(None, (module, *map(project.load, paths))):
        for line in each.lines_naming(name):
            match each.statement_at(line):
                case ast.Assign([ast.Attribute(_, patched), *_]) | ast.Expr(
                    ast.Call(ast.Name("setattr"), [_, ast.Constant(patched), _])
                ) if patched == name:
                    return True
                case Unreadable():
                    return True
    return project.may_have_unseen_files()


def not_in_this_version(flow: Flow) -> Iterator[Fault]:
    profile, told = triton_profile(flow), set[str]()
    for use in flow.remembered(_absent):
        releases = api.releases_with(use.prefix + use.name)
        advice = _REPLACEMENTS.get(use.name, "")
        if not releases or not is_certain(use.arm) or (advice or use.name) in told:
            continue
        if use.name in ("advance", "boundary_check", "padding_option") and _USE_DESCRIPTORS in told:
            continue
        if _may_be_skipped(flow, use.node) or flow.names.ask(_is_patched_in, use.name):
            continue
        told.add(advice or use.name)
        what = (
            f"the keyword `{use.name}`"
            if isinstance(use.node, ast.keyword)
            else f"`{flow.text.of(use.node)}`"
        )
        if profile.release < releases[0]:
            message = f"{what} came with Triton {_spelt(releases[0])}, and this is {profile.title}"
        else:
            message = f"{what} was removed after Triton {_spelt(releases[-1])}, and this is {profile.title}"
        other = next((b if a == use.name else a for a, b in _RENAMED.items() if use.name in (a, b)), None)
        fix = None
        if other and isinstance(use.node, ast.Attribute):
            end = flow.text.span(use.node)
            span = Span(end.end_line, end.end_column - len(use.name), end.end_line, end.end_column)
            advice, fix = (
                f"There it is called `{other}`",
                Fix(f"Write `{other}`", (Edit(span, other),), safe=False),
            )
        # A helper's callers may all keep it away from this version.
        severity = None if profile.is_launched or profile.is_sketch else Severity.INFO
        yield Fault(use.node, f"{message}. {advice}".removesuffix(". "), fix=fix, severity=severity)


def _may_be_skipped(flow: Flow, node: ast.AST) -> bool:
    """Whether a conditional expression, or a `return` before it, may keep a node from being compiled."""
    while not isinstance(node, ast.stmt):
        node = flow.parents[node]
        if isinstance(node, ast.IfExp | ast.BoolOp):
            return True
    return any(site.statement.lineno < node.lineno and not is_certain(site.arm) for site in flow.graph.exits)


def _spelt(release: tuple[int, ...]) -> str:
    return ".".join(map(str, release))
