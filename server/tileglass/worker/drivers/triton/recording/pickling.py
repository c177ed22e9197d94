"""Saves the live objects that a kernel is compiled from, for a worker to make again with no host code.

Triton's own objects are pickled as usual. A function or a class of the user's is saved as its place, with
the values of its free names; its text is taken from the file at each build, so that an edit takes effect.
"""

from __future__ import annotations

import ast
import base64
import collections
import contextlib
import importlib
import inspect
import io
import pickle
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import triton.language as tl

from ....journal_format import CompilationEntry, DefinitionEntry
from ....pretend import frames, journal, memory
from .. import compat

Definition = ast.FunctionDef | ast.ClassDef
_NOT_REBUILT = ("torch", "numpy")
_DTYPE_NAMES = {id(value): name for name, value in vars(tl).items() if isinstance(value, tl.dtype)}


def compilation_entry(kernel: Any, values: Mapping[str, object]) -> CompilationEntry:
    """All that is needed to compile a kernel for some arguments and options."""
    saver = _Saver()
    entry: CompilationEntry = {
        "id": journal.new_id(),
        "dsl": "triton",
        "definitions": saver.definitions,
        "kernel": "",
        "values": {},
        "obstacle": None,
    }
    try:
        entry["kernel"] = saver.save(kernel)
    except pickle.PicklingError as error:
        place = frames.real_path(kernel.fn.__code__.co_filename), kernel.fn.__code__.co_firstlineno
        entry["definitions"] = [
            {"place": place, "name": kernel.fn.__name__, "keeps_decorators": False, "bindings": {}}
        ]
        entry["obstacle"] = str(error)
    for name, value in values.items():
        try:
            entry["values"][name] = saver.save(value)
        except Exception as error:
            entry["obstacle"] = f"the value of `{name}` cannot be recorded: {error}"
    return entry


def _is_library(module: object) -> bool:
    package = str(module).partition(".")[0]
    return package == "triton" or (package in sys.stdlib_module_names and package != "__main__")


class _Saver:
    """Pickles values, and collects the definitions that they refer to."""

    def __init__(self) -> None:
        self.definitions: list[DefinitionEntry] = []
        self._positions: dict[int, int] = {}

    def save(self, value: object) -> str:
        file = io.BytesIO()
        _Pickler(file, self).dump(value)
        return base64.b64encode(file.getvalue()).decode()

    def position_of(self, defined: Any, keeps_decorators: bool) -> int:
        """The position among the definitions of a function or a class, which is added if it is new."""
        if id(defined) not in self._positions:
            path, node, scope = _locate(defined)
            self._positions[id(defined)] = len(self.definitions)
            entry: DefinitionEntry = {
                "place": (path, _first_line(node)),
                "name": node.name,
                "keeps_decorators": keeps_decorators,
                "bindings": {},
            }
            self.definitions.append(entry)
            for name, value in _free_values(node, keeps_decorators, scope).items():
                # Without a pickle, a build takes the name from the file's own definition of it.
                with contextlib.suppress(Exception):
                    entry["bindings"][name] = self.save(value)
        return self._positions[id(defined)]


class _Pickler(pickle.Pickler):
    """A pickler that leaves tensors and the user's definitions for `replay` to make."""

    def __init__(self, file: io.BytesIO, saver: _Saver) -> None:
        super().__init__(file, protocol=4)
        self._saver = saver

    def persistent_id(self, value: Any) -> object:
        """What `replay` makes itself: tensors, torch's dtypes, and the user's definitions."""
        kind = type(value)
        if kind in (int, str, bool, float, tuple, list, dict):
            return None
        if not isinstance(value, type) and hasattr(kind, "data_ptr") and hasattr(value, "dtype"):
            return "tensor", value.dtype, value.data_ptr() % 16, _is_small(value)
        if kind.__module__ == "torch" and kind.__name__ == "dtype":
            return "dtype", str(value).removeprefix("torch.")
        if compat.is_jit_callable(value) and not _is_library(value.fn.__module__):
            if not _has_its_own_source(value):
                raise pickle.PicklingError("its source is rewritten while the program runs")
            return "jit", self._saver.position_of(value.fn, False), *compat.jit_recipe(value)
        if isinstance(value, type | FunctionType) and not _is_library(value.__module__):
            return (
                None
                if _is_made_by_namedtuple(value)
                else ("definition", self._saver.position_of(value, True))
            )
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and _is_library(value.__name__):
            return importlib.import_module, (value.__name__,)
        if id(value) in _DTYPE_NAMES:
            return getattr, (tl, _DTYPE_NAMES[id(value)])
        if type(value).__module__ == "torch" and isinstance(value, tuple):
            return tuple, (list(value),)
        if type(value) is tl.constexpr:
            return tl.constexpr, (value.value,)
        if compat.is_jit_callable(value):
            module, name = sys.modules[value.fn.__module__], value.fn.__name__
            if vars(module).get(name) is value:
                return getattr, (module, name)
        if _is_made_by_namedtuple(value):
            return collections.namedtuple, (value.__name__, value._fields)
        return NotImplemented


def _is_small(tensor: Any) -> bool:
    """Whether all of a tensor's storage can be reached with 32-bit offsets, which AMD's back end asks."""
    if not memory.is_tensor(tensor):
        return hasattr(tensor, "ptr_range") and tensor.ptr_range() < 2**31
    return memory.describe(tensor)["storage_bytes"] < 2**31


def _is_made_by_namedtuple(value: object) -> bool:
    if not (isinstance(value, type) and value.__bases__ == (tuple,) and hasattr(value, "_fields")):
        return False
    return not _is_library(value.__module__) and not getattr(value, "__annotations__", None)


def _has_its_own_source(function: Any) -> bool:
    return _is_source_of(function.src, _locate(function.fn)[1])


@cache
def _is_source_of(source: str, node: Definition) -> bool:
    return _body_dump(node) == _body_dump(ast.parse(source).body[0])


def _body_dump(function: Any) -> list[str]:
    """The structure of a body, without the strings, whose indentation changes as a source is dedented."""
    nodes = (node for statement in function.body for node in ast.walk(statement))
    return [getattr(node, "id", type(node).__name__) for node in nodes]


def _first_line(node: Definition) -> int:
    return min(each.lineno for each in (node, *node.decorator_list))


@cache
def _definitions_in(path: str) -> list[Definition]:
    return [node for node in ast.walk(frames.tree_of(path)) if isinstance(node, Definition)]


def _locate(defined: Any) -> tuple[str, Definition, Mapping[str, object]]:
    """The file and the statement that define a function or a class, and the names that its code sees."""
    found = _locate_class(defined) if isinstance(defined, type) else _locate_function(defined)
    if found is None or str(defined.__module__).partition(".")[0] in _NOT_REBUILT:
        raise pickle.PicklingError(f"the definition of `{defined.__name__}` is in no file of the program's")
    return found


def _locate_class(defined: type) -> tuple[str, Definition, Mapping[str, object]] | None:
    """The file and the statement that define a class, and the names that its code sees.

    A class that a factory has made may have any name, and sees what its methods have captured.
    """
    scope = vars(sys.modules.get(defined.__module__, sys))
    path = frames.real_path(scope.get("__file__", ""))
    methods = [each for each in _methods(defined) if frames.real_path(each.__code__.co_filename) == path]
    lines = {method.__code__.co_firstlineno for method in methods}
    classes = [node for node in _definitions_in(path) if isinstance(node, ast.ClassDef)]
    owners = [n for n in classes if any(_first_line(m) in lines for m in n.body if isinstance(m, Definition))]
    # An aggregate also has the methods of its bases, which stand earlier in the file.
    named = [node for node in classes if node.name == defined.__name__]
    found = named if len(named) == 1 else sorted(owners, key=_first_line)[-1:]
    captured = {name: value for method in methods for name, value in _captured(method).items()}
    return (path, found[0], collections.ChainMap(captured, scope)) if len(found) == 1 else None


def _methods(defined: type) -> Iterator[Any]:
    for member in (*vars(defined).values(), *vars(defined).get("hash_attrs", ())):
        function: Any = member.__func__ if isinstance(member, staticmethod | classmethod) else member
        function = function.fn if compat.is_jit_callable(function) else function
        if isinstance(function, FunctionType):
            yield function


def _locate_function(defined: Any) -> tuple[str, Definition, Mapping[str, object]] | None:
    function = inspect.unwrap(defined)
    code = function.__code__
    path = frames.real_path(code.co_filename)
    for node in _definitions_in(path):
        if (node.name, _first_line(node)) == (code.co_name, code.co_firstlineno):
            closed_over = {**_named_defaults(node, function), **_captured(function)}
            return path, node, collections.ChainMap(closed_over, function.__globals__)
    return None


def _named_defaults(node: Any, function: Any) -> dict[str, object]:
    """The values of the names that stand as defaults, which may be a factory's own variables."""
    defaults = zip(node.args.defaults, function.__defaults__ or (), strict=False)
    return {default.id: value for default, value in defaults if isinstance(default, ast.Name)}


def _captured(function: Any) -> dict[str, object]:
    captured = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The cell is empty.
            captured[name] = cell.cell_contents
    return captured


def _free_values(node: Definition, with_decorators: bool, scope: Mapping[str, object]) -> dict[str, object]:
    """The value of each outer name that a definition mentions. A module of the user's is looked into."""
    values = {}
    for chain in _chains(node, with_decorators):
        if chain[0] not in scope:
            continue
        value, length = scope[chain[0]], 1
        while isinstance(value, ModuleType) and not _is_library(value.__name__) and length < len(chain):
            value, length = vars(value).get(chain[length], value), length + 1
        if not (isinstance(value, ModuleType) and not _is_library(value.__name__)):
            values[".".join(chain[:length])] = value
    return values


@cache
def _chains(node: Definition, with_decorators: bool) -> list[tuple[str, ...]]:
    """The dotted names in a definition, but for those of its own variables."""
    parts = [
        part for part in ast.iter_child_nodes(node) if with_decorators or part not in node.decorator_list
    ]
    own: set[str] = set()
    if isinstance(node, ast.FunctionDef):
        own = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        own |= {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    chains = (chain for part in parts for chain in _dotted_names(part))
    return list(dict.fromkeys(chain for chain in chains if chain[0] not in own))


def _dotted_names(node: ast.AST) -> Iterator[tuple[str, ...]]:
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield (node.id, *attributes)
    for child in ast.iter_child_nodes(node):
        yield from _dotted_names(child)
