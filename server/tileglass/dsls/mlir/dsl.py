"""Finds the functions that build IR with MLIR's bindings."""

from __future__ import annotations

from collections.abc import Mapping

from tileglass.dsls.dsl import Compiler, DslFunction
from tileglass.dsls.editing import Editing
from tileglass.dsls.mlir.profile import BuilderProfile, dialect_member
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
        found: dict[Function | None, DslFunction] = {}
        if not builders:
            return []
        for function in module.functions.values():
            words = function.words
            # A decorator may rewrite the function's control flow.
            is_python = all(_is_harmless(name) for name, _ in function.decorators)
            if is_python and not builders.isdisjoint(words) and function.parent in (None, *found):
                found[function] = DslFunction(
                    function, self, "builder", function.parent is None and "FuncOp" in words
                )
        return list(found.values())

    def profile(self, kind: str, names: Names, release: Release | None) -> Profile:
        return BuilderProfile(names, release)


def _is_harmless(decorator: str | None) -> bool:
    last = (decorator or "").rpartition(".")[2]
    return last in ("contextmanager", "staticmethod", "classmethod", "from_py_func", "func", "dsl_user_op")
