"""Tells from its imports that code is written for a fork of Triton, whose limits may be others."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tileglass.project.dependencies import Search
from tileglass.project.files import Project
from tileglass.project.queries.helpers import QueryContext
from tileglass.syntax.module import Module

_EXTRA = "triton.language.extra."
"""The package to which each back end adds a module of its own."""
_STOCK_EXTRAS = ("cuda", "hip", "libdevice", "*")
_OTHER_DEVICES = ("torch_npu", "torch_mlu")
"""The packages that give torch a device whose Triton is a fork: Ascend's and Cambricon's."""
_SEARCHES = (("triton", "extra"), *((name,) for name in _OTHER_DEVICES))


def fork_module(context: QueryContext, _: None = None) -> str | None:
    """A module that only a fork has, and without which a function's file cannot be imported.

    The file may import it, or its package may: importing a file runs the `__init__.py` beside it.
    """
    module, project = context.function.module, context.project
    if found := _own_fork_module(module):
        return found
    if module.path is None:
        return None
    folder = module.path.parent
    # The index spares most packages the reading of all their files.
    paths = {path for words in _SEARCHES for path in project.search(Search(folder, words))}
    siblings = filter(None, (project.load(path) for path in sorted(paths) if path.parent == folder))
    suspects = {each.path: found for each in siblings if (found := _own_fork_module(each))}
    if suspects:
        for each in _imported_siblings(project, [module, project.load(folder / "__init__.py")]):
            if each.path in suspects:
                return suspects[each.path]
    return None


def _imported_siblings(project: Project, starts: list[Module | None]) -> Iterator[Module]:
    """Some modules of one folder, and the others in it that they always import, at any depth."""
    reached = list(filter(None, starts))
    seen = {module.path for module in reached}
    for module in reached:
        yield module
        for name in module.remembered(_unconditional_imports):
            if (found := project.find(module, name)) is None:
                continue
            # The last part may be a module too.
            home, _ = project.innermost(found[0], (*found[1], ""))
            if home.path and module.path and home.path.parent == module.path.parent and home.path not in seen:
                seen.add(home.path)
                reached.append(home)


def _own_fork_module(module: Module) -> str | None:
    for name in module.remembered(_unconditional_imports):
        if (top := name.partition(".")[0]) in _OTHER_DEVICES:
            return top
        extra = name.removeprefix(_EXTRA).partition(".")[0]
        if name.startswith(_EXTRA) and extra not in _STOCK_EXTRAS:
            return _EXTRA + extra
    return None


def _unconditional_imports(module: Module) -> list[str]:
    """The dotted names that a module imports outside any `if` or `try`. A relative one starts with dots."""
    names = []
    for segment in module.segments_naming("import"):
        for statement in segment.statements:
            if isinstance(statement, ast.Import):
                names += [alias.name for alias in statement.names]
            elif isinstance(statement, ast.ImportFrom):
                prefix = "." * statement.level + (f"{statement.module}." if statement.module else "")
                names += [prefix + alias.name for alias in statement.names]
    return names
