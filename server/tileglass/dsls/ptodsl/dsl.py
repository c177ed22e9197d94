"""Presents PTODSL to the other layers, and finds the functions that it traces."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import partial

from tileglass.dsls.dsl import Compiler, DslFunction, Replay
from tileglass.dsls.editing import Editing
from tileglass.dsls.plan import Plan
from tileglass.dsls.ptodsl import PTO
from tileglass.dsls.ptodsl.rules import RULES
from tileglass.flow.profile import Profile, Release
from tileglass.ir.listings.stages import FRONT_END, IrStage
from tileglass.launches.pins import PinNames
from tileglass.project.files import Project
from tileglass.project.queries.names import Names
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module

_DECORATORS = {
    *(f"{PTO}{name}" for name in ("jit", "func", "simt", "tileop")),
    "ptodsl.tilelib.tile_template",
    "ptodsl._ast_rewrite.rewrite_jit_function",
}
_FORMS = {f"{PTO}{name}" for name in ("if_", "for_", "while_")}
_REWRITTEN = {"rewritten": True, "plain": False, "unknown": None}


class PtoDsl:
    """PTODSL as the rest of tileglass sees it: its functions, its profile and its compiler."""

    name = package = import_name = "ptodsl"
    usual_names: Mapping[str, str] = {"pto": "ptodsl.pto"}
    rules = RULES
    title = "PTODSL"
    distribution = "ptoas"
    editing: Editing | None = None
    pin_values: tuple[str, ...] = ("True", "False", "None")
    environment_prefixes: tuple[str, ...] = ("PTO", "MLIR")
    pass_tool: str | None = None
    function_op: str | None = None
    ir_suffixes: tuple[str, ...] = ()
    replay: Replay | None = None
    stages: Mapping[str, IrStage] = {"source": FRONT_END}
    how_to_get = (
        "it comes with the release wheels of PTOAS on GitHub and not from PyPI; "
        "name its interpreter with the `python` setting"
    )

    @property
    def compiler(self) -> Compiler:
        return self

    def plan(self, kernel: Function, project: Project) -> Plan:
        # On first use, so that the first diagnostics do not wait for it.
        from tileglass.dsls.ptodsl.plan import PtoPlan

        return PtoPlan(kernel, project, self.pin_names(kernel, project))

    def pin_names(self, kernel: Function, project: Project) -> PinNames:
        return PinNames([each.arg for each in kernel.node.args.kwonlyargs])

    def dsl_functions(self, module: Module, project: Project) -> list[DslFunction]:
        if not (module.may_name(self.import_name) or module.may_name("pto.")):
            return []
        found: dict[Function | None, DslFunction] = {}
        for function in module.functions.values():
            name, decorator = next(((n, d) for n, d in function.decorators if n in _DECORATORS), (None, None))
            if decorator:
                if ast_utils.keyword(decorator, "source") is None:
                    may_be_entry = _flag(ast_utils.keyword(decorator, "entry")) is not False
                    is_entry = name == f"{PTO}jit" and may_be_entry
                    found[function] = DslFunction(function, self, _kind(decorator), is_entry)
            elif function.parent in found:
                found[function] = DslFunction(function, self, found[function.parent].kind, False)
            elif project.lasting(
                module, function.segment, (_uses_form, function.key), partial(_uses_form, function)
            ):
                # An undecorated helper is plain Python, but the explicit forms work in it.
                is_wrapped = any(n not in ("staticmethod", "classmethod") for n, _ in function.decorators)
                is_plain = not is_wrapped and not _is_handed_on(function)
                found[function] = DslFunction(function, self, "plain" if is_plain else "unknown", False)
        return list(found.values())

    def profile(self, kind: str, names: Names, release: Release | None) -> Profile:
        from tileglass.dsls.ptodsl.profile import PtoProfile

        return PtoProfile(names, _REWRITTEN[kind], release)


def _uses_form(function: Function, _: Project) -> bool:
    """Whether a function's own statements call `pto.if_`, `pto.for_` or `pto.while_`."""
    pending: list[ast.AST] = list(function.node.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call) and function.scope.qualified(node.func) in _FORMS:
            return True
        if not isinstance(node, ast_utils.Definition):
            pending += ast_utils.children(node)
    return False


def _is_handed_on(function: Function) -> bool:
    """Whether a function's name is used other than to call it. `pto.jit()(body)` rewrites `body` too."""
    nodes = list(function.module.nodes_near(function.name))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    return any(
        isinstance(node, ast.Name) and node.id == function.name and node not in called for node in nodes
    )


def _flag(given: ast.expr | None) -> bool | None:
    """The value of a keyword that is true by default; None if it is not a literal."""
    if given is None:
        return True
    return bool(given.value) if isinstance(given, ast.Constant) else None


def _kind(decorator: ast.expr) -> str:
    """The key in `_REWRITTEN` that says whether a decorator rewrites its function."""
    switch = ast_utils.keyword(decorator, "ast_rewrite")
    options = ast_utils.keyword(decorator, "frontend_options")
    if isinstance(options, ast.Dict):
        pairs = zip(options.keys, options.values, strict=True)
        switch = next(
            (v for k, v in pairs if isinstance(k, ast.Constant) and k.value == "ast_rewrite"), switch
        )
    elif options or any(given.arg is None for given in getattr(decorator, "keywords", ())):
        return "unknown"
    return next(kind for kind, rewritten in _REWRITTEN.items() if rewritten is _flag(switch))
