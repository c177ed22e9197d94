"""Tells whether a recording still speaks for the code, and follows its lines through edits.

It does if only the bodies of kernels and their helpers, comments, docstrings or layout have changed.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Container
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from tileglass.base.spans import Span
from tileglass.launches.recordings.store import StoredRun, kept_text
from tileglass.project.disk import digest
from tileglass.project.files import Project
from tileglass.syntax import ast_utils
from tileglass.syntax.limits import Unparsable
from tileglass.syntax.module import Function, Module
from tileglass.syntax.text import LineMap

IsCompiled = Callable[[Function], bool]
"""Whether a function is device code, whose text a build takes from the file as it is now."""


class Edits:
    """The differences between the files of one run and the same files now, as one kernel sees them."""

    def __init__(self, run: StoredRun, kernel: Function, project: Project, is_compiled: IsCompiled) -> None:
        self._digests = run["files"]
        self._kernel = kernel
        self._project = project
        self._is_compiled = is_compiled

    def is_old(self) -> bool:
        """Whether any host code has changed, or the kernel's parameters or decorators."""
        if not all(self._has_same_host_code(Path(path)) for path in self._digests):
            return True
        then = self._then(self._kernel.module.path) if self._kernel.module.path else None
        before = then.functions.get(self._kernel.key) if then else None
        return before is None or _signature(before) != _signature(self._kernel)

    @cached_property
    def has_same_other_kernels(self) -> bool:
        """Whether nothing has changed but the kernel itself, so that what the others wrote still holds."""

        def without_kernel(module: Module) -> object:
            is_own = module.path == self._kernel.module.path
            own = module.functions.get(self._kernel.key) if is_own else None
            return _structure(module.tree, [own.node] if own else [])

        for path in map(Path, self._digests):
            if not self.is_untouched(path):
                then, now = self._then(path), self._now(path)
                if then is None or now is None or without_kernel(then) != without_kernel(now):
                    return False
        return True

    def span_of_launch(self, path: Path, line: int) -> Span | None:
        """Where the call is now that stood on a line in the run; None if that line is gone."""
        then, now = self._then(path), self._now(path)
        if then is None or now is None:
            return None
        calls = then.remembered(_calls_by_line)
        if line not in calls:
            span = then.text.line_span(min(line, then.text.line_count))
        else:
            span = then.text.span(calls[line].func)
        return span if then is now else LineMap(then.text, now.text).follow(span)

    def _now(self, path: Path) -> Module | None:
        return self._kernel.module if path == self._kernel.module.path else self._project.load(path)

    def is_untouched(self, path: Path) -> bool:
        """Whether a file has the very text that it had in the run."""
        is_own = path == self._kernel.module.path
        stamp = digest(self._kernel.module.text) if is_own else self._project.stamp(path)
        return stamp == self._digests.get(str(path))

    def _then(self, path: Path) -> Module | None:
        if self.is_untouched(path):
            return self._now(path)
        kept = self._digests.get(str(path))
        return _parsed(kept, path, self._project) if kept else None

    def _has_same_host_code(self, path: Path) -> bool:
        if self.is_untouched(path):
            return True
        then, now = self._then(path), self._now(path)
        return bool(
            then and now and _host_code(then, self._is_compiled) == _host_code(now, self._is_compiled)
        )


_old_modules: dict[tuple[str, Path], Module | None] = {}


def _parsed(kept: str, path: Path, project: Project) -> Module | None:
    if (kept, path) not in _old_modules:
        if len(_old_modules) > 64:
            _old_modules.clear()
        try:
            text = kept_text(kept)
            _old_modules[kept, path] = project.parse(text, path) if text else None
        except Unparsable:
            return None
    return _old_modules.get((kept, path))


_host_codes = WeakKeyDictionary[Module, dict[IsCompiled, int]]()


def _host_code(module: Module, is_compiled: IsCompiled) -> int:
    """A hash of all of a file's code that is not compiled for the device."""
    known = _host_codes.setdefault(module, {})
    if is_compiled not in known:
        compiled = {function.node for function in module.functions.values() if is_compiled(function)}
        known[is_compiled] = hash(_structure(module.tree, compiled))
    return known[is_compiled]


def _signature(function: Function) -> object:
    return _structure([function.node.args, *function.node.decorator_list], ())


def _structure(node: object, left_out: Container[object]) -> object:
    """A syntax tree as nested tuples, without positions and docstrings."""
    if isinstance(node, list):
        return tuple(_structure(each, left_out) for each in node if not _is_left_out(each, left_out))
    if isinstance(node, ast.AST):
        return type(node).__name__, *(_structure(value, left_out) for _, value in ast.iter_fields(node))
    return repr(node)


def _is_left_out(node: object, left_out: Container[object]) -> bool:
    return node in left_out or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _calls_by_line(module: Module) -> dict[int, ast.Call]:
    """For each line, the call on it that is most like a launch."""
    calls: dict[int, ast.Call] = {}
    for node in ast_utils.walk(module.tree):
        if isinstance(node, ast.Call):
            # Python gives the line of a method's name, and otherwise that of the start of the call.
            is_method = isinstance(node.func, ast.Attribute)
            line = ast_utils.last_line(node.func) if is_method else node.lineno
            if line not in calls or (_looks_like_launch(node) and not _looks_like_launch(calls[line])):
                calls[line] = node
    return calls


def _looks_like_launch(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Subscript) or getattr(call.func, "attr", None) in ("run", "warmup")
