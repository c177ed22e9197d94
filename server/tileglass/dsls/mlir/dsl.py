"""Finds the functions that build IR with MLIR's bindings."""

from __future__ import annotations

from collections.abc import Mapping

from tileglass.dsls.dsl import Compiler, DslFunction
from tileglass.dsls.editing import Editing
from tileglass.dsls.mlir.names import dialect_member
from tileglass.flow.profile import Profile, Release
from tileglass.project.files import Project
from tileglass.project.queries.names import Names
from tileglass.syntax.module import Function, Module


class MlirBuilders:
    """Code that builds IR by hand on MLIR's Python bindings, taken as a DSL. It is not built."""

    name = package = distribution = import_name = "mlir"
    usual_names: Mapping[str, str] = {}
    title = "MLIR"
    rules = ()
    compiler: Compiler | None = None
    editing: Editing | None = None

    def dsl_functions(self, module: Module, project: Project) -> list[DslFunction]:
        if not (module.may_name(self.import_name) or module.may_name("scf")):
            return []
        origins = {name: module.scope.resolve((name,)) for name in module.scope.bindings}
        builders = {
            name
            for name, origin in origins.items()
            if (dialect_member(origin) or "").startswith(("scf", "arith"))
        }
        if not builders:
            return []
        found: dict[Function, DslFunction] = {}
        for function in module.functions.values():
            words = function.words
            # A decorator may rewrite the function's control flow.
            is_python = all(_is_harmless(name) for name, _ in function.decorators)
            is_in_python = function.parent is None or function.parent in found
            if is_python and is_in_python and not builders.isdisjoint(words):
                is_entry = function.parent is None and "FuncOp" in words
                found[function] = DslFunction(function, self, "builder", is_entry)
        return list(found.values())

    def profile(self, kind: str, names: Names, release: Release | None) -> Profile:
        from tileglass.dsls.mlir.profile import BuilderProfile

        return BuilderProfile(names, release)


def _is_harmless(decorator: str | None) -> bool:
    """Whether a decorator is known to leave a function's control flow as Python's."""
    last = (decorator or "").rpartition(".")[2]
    return last in ("contextmanager", "staticmethod", "classmethod", "from_py_func", "func", "dsl_user_op")
