"""Runs a slice's steps as modules. A step that fails costs only the names that it binds."""

from __future__ import annotations
import __future__

import importlib
import importlib.abc
import importlib.machinery
import linecache
import sys
from collections.abc import Sequence
from types import ModuleType

from .protocol import Step


class SliceImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """`unresolved` says, for each name, why it is missing or only assumed."""

    def __init__(self, modules: dict[str, list[Step]]) -> None:
        self._modules = modules
        self.files: dict[str, str] = {}
        self.unresolved: dict[str, str] = {}

    def load(self, name: str) -> ModuleType:
        sys.meta_path.insert(0, self)
        return importlib.import_module(name)

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(fullname, self) if fullname in self._modules else None

    def exec_module(self, module: ModuleType) -> None:
        self._run(self._modules[module.__name__], module)

    def _run(self, steps: list[Step], module: ModuleType) -> bool:
        """Whether all of them worked."""
        return all([self._step(step, module) for step in steps])  # noqa: C419

    def _step(self, step: Step, module: ModuleType) -> bool:
        if "code" in step:
            return self._execute(step, module)
        decided = self._decide(step.get("test"), module)
        if decided is not None:
            return self._run(step["body" if decided else "otherwise"], module)
        before = dict(self.unresolved)
        worked = bool(step["body"]) and self._run(step["body"], module)
        if not worked and step["otherwise"]:
            # Falling back on another import is what the real file would do here too.
            if all(map(_is_import, step["otherwise"])):
                self.unresolved = before
            worked = self._run(step["otherwise"], module)
        if "test" in step:
            for name in _names(step["body"]) & _names(step["otherwise"]):
                self.unresolved.setdefault(name, "which of its definitions applies depends on the machine")
        return worked or not step["body"]

    def _decide(self, test: str | None, module: ModuleType) -> bool | None:
        try:
            return None if test is None else bool(eval(test, vars(module)))
        except Exception:
            return None

    def _execute(self, step: Step, module: ModuleType) -> bool:
        code, file = step["code"], step["file"]
        self.files[file] = code
        # Compilers read a function's source through `inspect`, which finds it here.
        linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
        try:
            try:
                exec(compile(code, file, "exec", dont_inherit=True), vars(module))
            except (NameError, AttributeError):
                # An annotation may name something that the slice lacks, such as `torch.Tensor`.
                exec(compile(code, file, "exec", __future__.annotations.compiler_flag, True), vars(module))
        except Exception as error:
            for name in step["names"]:
                self.unresolved[name] = self._cause(error)
            return False
        return True

    def _cause(self, error: Exception) -> str:
        missing = getattr(error, "name", None) if isinstance(error, NameError) else None
        return self.unresolved.get(missing or "") or str(error) or type(error).__name__


def _is_import(step: Step) -> bool:
    return step.get("file") == "<import>"


def _names(steps: list[Step]) -> set[str]:
    return {
        name
        for step in steps
        for name in (
            *step.get("names", ()),
            *_names(step.get("body", [])),
            *_names(step.get("otherwise", [])),
        )
    }
