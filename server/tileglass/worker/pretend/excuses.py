"""Lets a script or a test go on past a check that fails only because kernels compute nothing.

Each check in the script and in test modules is wrapped as they are loaded. Any other failure is raised.
"""

from __future__ import annotations

import ast
import builtins
import sys
from types import FrameType

from . import frames, journal, uncomputed

_IS_EXCUSED = "__tileglass_is_excused__"
_GUARD = f"try:\n    pass\nexcept AssertionError:\n    if not {_IS_EXCUSED}():\n        raise"


def install() -> None:
    """Gives guarded code the builtin that its handlers call."""
    setattr(builtins, _IS_EXCUSED, _is_excused)


def guard_checks(tree: ast.Module) -> None:
    """Wraps each check of a module in a handler that passes over a failure that has an excuse."""
    _Guard().visit(tree)


def _is_check(statement: ast.stmt) -> bool:
    """Whether a statement only checks something: an `assert`, or a call such as `assert_close(a, b)`."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        name = frames.last_name(statement.value).lstrip("_")
        return name.startswith(("assert", "check", "compare", "verify")) or name.endswith("close")
    return isinstance(statement, ast.Assert)


class _Guard(ast.NodeTransformer):
    """Rewrites each statement that is a check into a `try` around it."""

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.expr):
            return node
        if not (isinstance(node, ast.stmt) and _is_check(node)):
            return self.generic_visit(node)
        guard = ast.parse(_GUARD).body[0]
        assert isinstance(guard, ast.Try)
        for part in ast.walk(guard):
            ast.copy_location(part, node)
        guard.body = [node]
        return guard


def _is_excused() -> bool:
    frame = sys._getframe(1)
    is_about_results = frame.f_code in uncomputed.readers or (uncomputed.readers and _checks_a_float(frame))
    if not is_about_results or frames.is_ready_for_failure():
        return False
    journal.write({"excused": (frames.real_path(frame.f_code.co_filename), frame.f_lineno)})
    return True


def _checks_a_float(frame: FrameType) -> bool:
    """Whether the statement that a frame is running names a local that holds a float.

    A helper may be handed an error that its caller has measured.
    """
    check = frames.statements_around(frame.f_code.co_filename, frame.f_lineno)[-1:]
    names = (node.id for each in check for node in ast.walk(each) if isinstance(node, ast.Name))
    return any(isinstance(frame.f_locals.get(name), float) for name in names)
