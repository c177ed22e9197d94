"""Cuts a kernel out of its project with just the definitions that it needs."""

from __future__ import annotations

import ast
import builtins
import copy
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tileglass.project.files import Project
from tileglass.project.slicing.free_names import free_chains, globals_in
from tileglass.project.slicing.omitted_code import changed_by_omitted_code
from tileglass.project.slicing.slices import Chunk, DefinitionName, Slice, functions_in
from tileglass.syntax import ast_utils
from tileglass.syntax.module import Function, Module
from tileglass.syntax.scopes import Binding, BoundNames, Scope
from tileglass.syntax.unreadable import Unreadable
from tileglass.worker.protocol import SLICE_FOLDER, TORCH_STAND_IN, Step

_UNREADABLE = "a statement that may define it does not parse"
_CLOCKS = frozenset({"time", "datetime", "random", "secrets", "uuid"})
_WRAPPER = "tileglass_wrapper_"

Decorators = Callable[[Function], list[ast.expr]]
"""The decorators that a function keeps in a slice."""


def slice_kernel(
    kernel: Function,
    project: Project,
    packages: Collection[str],
    decorators: Decorators,
    launcher: Function | None = None,
    wrappers: Sequence[ast.expr] = (),
    definitions: Iterable[DefinitionName] = (),
) -> Slice:
    """Cuts out a kernel, or the `launcher` that calls it together with that one's class.

    Only the DSL's `packages`, the standard library and the project's own files are imported. Each of the
    `wrappers` is an expression to evaluate beside the kernel, and may fail without harm to it.
    The `definitions` are those that a recorded launch used, whether or not the source leads to them.
    """
    root = (launcher.owner or launcher.node) if launcher else kernel.node
    return _Slicer(launcher or kernel, root, project, packages, decorators).cut(kernel, wrappers, definitions)


@dataclass
class _Part:
    """What is kept of one module. `imports` has the lines that replace each import statement."""

    name: str
    scopes: list[Scope]
    kept: set[ast.stmt] = field(default_factory=set)
    imports: dict[ast.stmt | None, dict[str, str]] = field(default_factory=dict)


class _Slicer:
    def __init__(
        self,
        entry: Function,
        root: ast.stmt,
        project: Project,
        packages: Collection[str],
        decorators: Decorators,
    ) -> None:
        self._entry = entry
        self._root = root
        self._reads_clock = False
        self._doubts: dict[ast.stmt, str] = {}
        self._project = project
        self._packages = packages
        self._decorators = decorators
        self._parts: dict[Module, _Part] = {}
        self._visited: set[tuple[Module, Scope, tuple[str, ...]]] = set()
        self._unresolved: dict[str, str] = {}
        self._chunks: dict[str, Chunk] = {}
        self._tests: set[ast.stmt] = set()

    def cut(
        self, kernel: Function, wrappers: Sequence[ast.expr], definitions: Iterable[DefinitionName]
    ) -> Slice:
        entry = self._entry
        home = self._part(entry.module)
        # The scopes around a nested kernel are laid out as if they were more of the top level.
        enclosing: Scope | None = entry.outer
        while enclosing and enclosing is not entry.module.scope:
            home.scopes.insert(1, enclosing)
            enclosing = enclosing.parent
        self._keep(entry.module, entry.outer, self._root)
        for chain in (chain for wrapper in wrappers for chain in free_chains(wrapper)):
            self._need(entry.module, entry.outer, chain)
        recorded = {name: found for name in definitions if (found := self._keep_named(name))}
        self._keep_tests()
        for module, part in self._parts.items():
            self._doubts |= changed_by_omitted_code(module, part.kept)
        modules = {part.name: self._steps_of(module, part) for module, part in self._parts.items()}
        modules[home.name].append(self._step(entry.module, self._root))
        names = [f"{_WRAPPER}{number}" for number in range(len(wrappers))]
        for wrapper_name, wrapper in zip(names, wrappers, strict=True):
            code, file = f"{wrapper_name} = {ast.unparse(wrapper)}\n", f"{SLICE_FOLDER}{wrapper_name}.py"
            modules[home.name].append(
                {"code": code, "file": file, "names": [wrapper_name], "uses": globals_in(wrapper)}
            )
        name = f"{entry.owner.name}.{entry.name}" if self._root is entry.owner else entry.name
        sources = tuple(self._parts)
        defining = {
            name: (self._parts[module].name, self._step(module, statement, name.keeps_decorators))
            for name, (module, statement) in recorded.items()
        }
        return Slice(
            modules,
            home.name,
            name,
            kernel,
            self._chunks,
            self._unresolved,
            sources,
            names,
            self._reads_clock,
            defining,
        )

    def _keep_named(self, name: DefinitionName) -> tuple[Module, ast.stmt] | None:
        """Keeps a definition, and gives its module and its statement; None if it is gone."""
        module = self._entry.module if name.path == self._entry.module.path else self._project.load(name.path)
        if module is None:
            return None
        if function := module.functions.get(name.key):
            self._keep(module, function.outer, function.node)
            return module, function.node
        if node := module.classes.get(name.key):
            around = module.function_at(node.lineno)
            self._keep(module, around.scope if around else module.scope, node)
            return module, node
        return None

    def _part(self, module: Module) -> _Part:
        if module not in self._parts:
            # The number keeps the name apart from real modules, such as a sibling called `math.py`.
            stem = re.sub(r"\W", "_", module.path.stem, flags=re.ASCII) if module.path else "kernel"
            self._parts[module] = _Part(f"m{len(self._parts)}_{stem}", [module.scope])
        return self._parts[module]

    def _keep(self, module: Module, scope: Scope, statement: ast.stmt) -> None:
        part = self._part(module)
        if statement not in part.kept:
            part.kept.add(statement)
            for chain in free_chains(self._pruned(module, statement)):
                self._need(module, scope, chain)
            if function := module.function_of.get(statement):
                for chain in _shadowed_constants(function):
                    self._need(module, scope, chain)

    def _need(self, module: Module, scope: Scope, chain: Sequence[str]) -> bool:
        """Keeps what `chain`, a dotted name, needs. False if its first name is bound nowhere."""
        name = chain[0]
        owner = scope.owner(name)
        if (module, scope, tuple(chain)) in self._visited:
            return owner is not None
        self._visited.add((module, scope, tuple(chain)))
        if owner is None:
            if hasattr(builtins, name):
                return False
            if any(segment.error and name in segment.words for segment in module.segments):
                self._unresolved[name] = _UNREADABLE
            return self._need_from_stars(module, chain)
        if name in owner.arguments:
            self._unresolved[name] = "it is an argument of the function around the kernel"
            return True
        for binding in owner.bindings[name]:
            if binding.alias:
                self._need_import(module, binding, name, chain[1:])
            elif isinstance(binding.statement, Unreadable):
                self._unresolved[name] = _UNREADABLE
            elif isinstance(binding.statement, ast.For | ast.With):
                self._unresolved[name] = "it is bound by a `for` or `with`"
            else:
                self._keep(module, owner, binding.statement)
                if isinstance(binding.statement, ast.Assign) and (
                    alias := ast_utils.dotted(binding.statement.value)
                ):
                    self._need_through_alias(module, owner, name, [*alias, *chain[1:]])
        if not owner.bindings[name][0].alias:
            for statement in owner.changes.get(name, []):
                self._keep(module, owner, statement)
        return True

    def _need_through_alias(self, module: Module, scope: Scope, name: str, chain: list[str]) -> None:
        # `a = a.b` would make the chain grow for ever.
        if name not in chain and len(chain) < 8:
            self._need(module, scope, chain)

    def _need_from_stars(self, module: Module, chain: Sequence[str]) -> bool:
        for binding in reversed(module.scope.bindings.get("*", [])):
            assert binding.imported
            origin = binding.imported.removesuffix("*") + chain[0]
            if self._is_importable(origin):
                self._import(module, binding.statement, "*", ast.unparse(binding.statement))
            elif found := self._project.find(module, origin):
                if line := self._link(*found, chain[0], chain[1:]):
                    self._import(module, binding.statement, chain[0], line)
                    return True
            else:
                self._unresolved[chain[0]] = f"it may come from `{ast.unparse(binding.statement)}`"
        return False

    def _need_import(self, module: Module, binding: Binding, name: str, rest: Sequence[str]) -> None:
        statement, origin = binding.statement, binding.imported
        assert isinstance(statement, ast.Import | ast.ImportFrom) and binding.alias and origin
        if (library := module.scope.library_name(origin)) != origin and self._is_importable(library):
            # The module that passes it on may have a placeholder for it, under conditions of its own.
            package, _, last = library.rpartition(".")
            self._import(
                module, statement, name, f"{f'from {package} ' if package else ''}import {last} as {name}"
            )
        elif self._is_importable(origin):
            self._reads_clock |= origin.partition(".")[0] in _CLOCKS
            alone = copy.copy(statement)
            alone.names = [binding.alias]
            self._import(module, statement, name, ast.unparse(alone))
        elif origin == "torch":
            self._import(module, statement, name, f"import {TORCH_STAND_IN} as {name}")
        elif (found := self._project.find(module, origin)) and (line := self._link(*found, name, rest)):
            self._import(module, statement, name, line)
        else:
            # A step that fails, so that an `except ImportError` or an `else` gets its turn.
            why = f"`{origin}` is not among the project's files"
            self._import(module, statement, name, f"raise ImportError({why!r})")

    def _is_importable(self, origin: str) -> bool:
        top = origin.partition(".")[0]
        return top in self._packages or top in sys.stdlib_module_names

    def _link(self, module: Module, path: list[str], name: str, rest: Sequence[str]) -> str | None:
        """The import that binds `name` to what `path` leads to from `module`."""
        while len(path) > 1 and (inner := self._project.submodule(module, path[0])):
            module, path = inner, path[1:]
        if not path:
            if rest:
                self._need_member(module, rest)
            return f"import {self._part(module).name} as {name}"
        if len(path) == 1 and self._need_member(module, [*path, *rest]):
            return f"from {self._part(module).name} import {path[0]} as {name}"
        return None

    def _need_member(self, module: Module, chain: Sequence[str]) -> bool:
        inner = self._project.submodule(module, chain[0])
        # In a package, `from . import sub` names the submodule, not a variable.
        is_variable = any(
            b.imported is None or b.imported.split(".")[-2:-1] not in ([""], [_package_name(module)])
            for b in module.scope.bindings.get(chain[0], [])
        )
        if inner is None or is_variable:
            return self._need(module, module.scope, chain)
        line = self._link(inner, [], chain[0], chain[1:])
        assert line
        self._import(module, None, chain[0], line)
        return True

    def _import(self, module: Module, statement: ast.stmt | None, name: str, line: str) -> None:
        self._part(module).imports.setdefault(statement, {})[line] = name

    def _keep_tests(self) -> None:
        """Adds the conditions over kept statements, unless they call the project's own functions."""
        while guards := [
            (module, scope, statement)
            for module, part in self._parts.items()
            for scope in part.scopes
            for statement in ast_utils.statements(scope.body)
            if isinstance(statement, ast.If)
            and statement not in self._tests
            and self._holds_kept(part, statement)
            and self._is_plain(scope, statement.test, set())
        ]:
            for module, scope, guard in guards:
                self._tests.add(guard)
                for chain in free_chains(guard.test):
                    self._need(module, scope, chain)

    def _holds_kept(self, part: _Part, statement: ast.stmt) -> bool:
        return any(
            (inner in part.kept or inner in part.imports) and inner is not self._root
            for inner in ast_utils.statements([statement])
        )

    def _is_plain(self, scope: Scope, node: ast.AST, seen: set[ast.stmt]) -> bool:
        """Whether a condition can be run without running a function of its own file, or one that it names."""
        if self._calls_project(scope, node):
            return False
        for name in globals_in(node):
            owner = scope.owner(name)
            if owner is None:
                continue
            if name in owner.arguments:
                return False
            for statement in owner.changes.get(name, []):
                if statement not in seen and not self._is_plain(owner, statement, seen | {statement}):
                    return False
        return True

    def _steps_of(self, module: Module, part: _Part) -> list[Step]:
        steps = _import_steps(part, None)
        for scope in part.scopes:
            steps += self._steps(module, part, scope.body)
        return steps

    def _steps(self, module: Module, part: _Part, body: list[ast.stmt]) -> list[Step]:
        steps: list[Step] = []
        for statement in body:
            if statement is self._root:
                continue
            if statement in part.kept:
                steps.append(self._step(module, statement))
            elif statement in part.imports:
                steps += _import_steps(part, statement)
            elif isinstance(statement, ast_utils.Definition) or not self._holds_kept(part, statement):
                continue
            elif around := [b for b in ast_utils.blocks(statement) if self._leads_to_kernel(b)]:
                # Whatever the condition, it holds wherever this kernel exists.
                is_after_try = isinstance(statement, ast.Try) and around[0] is statement.orelse
                tried_first = ast_utils.blocks(statement)[0] if is_after_try else []
                steps += self._steps(module, part, tried_first + around[0])
            elif isinstance(statement, ast.If):
                test = ast.unparse(statement.test) if statement in self._tests else None
                then, otherwise = (self._steps(module, part, arm) for arm in ast_utils.blocks(statement))
                steps.append(
                    {"test": test, "uses": globals_in(statement.test), "body": then, "otherwise": otherwise}
                )
            elif isinstance(statement, ast.Try):
                tried = self._steps(module, part, statement.body + statement.orelse)
                handler = self._steps(module, part, statement.handlers[0].body if statement.handlers else [])
                steps.append({"body": tried, "otherwise": handler})
                steps += self._steps(module, part, statement.finalbody)
            elif isinstance(statement, ast.With):
                steps += self._steps(module, part, statement.body)
            else:
                for name in BoundNames([statement]).touched:
                    self._unresolved[name] = "it is computed in a loop at the top level"
        return steps

    def _leads_to_kernel(self, body: list[ast.stmt]) -> bool:
        return self._root in ast_utils.statements(body)

    def _step(self, module: Module, statement: ast.stmt, keeps_decorators: bool = True) -> Step:
        pruned = self._pruned(module, statement)
        if isinstance(pruned, ast.FunctionDef) and not keeps_decorators:
            pruned.decorator_list = []
        code, file = ast.unparse(pruned) + "\n", f"{SLICE_FOLDER}{len(self._chunks)}.py"
        self._chunks[file] = Chunk(code, tuple(module.function_of[node] for node in functions_in(statement)))
        step: Step = {
            "code": code,
            "file": file,
            "names": sorted(BoundNames([statement]).touched),
            "uses": globals_in(pruned),
            "computed": not isinstance(statement, ast_utils.Definition)
            and self._calls_project(module.scope, statement),
        }
        if statement in self._doubts:
            step["doubt"] = self._doubts[statement]
        return step

    def _calls_project(self, scope: Scope, node: ast.AST) -> bool:
        called = (ast_utils.root(call.func) for call in ast_utils.walk(node) if isinstance(call, ast.Call))
        origins = (scope.qualified(name) for name in called if isinstance(name, ast.Name))
        return any(
            origin is None
            or not (self._is_importable(origin) or origin == "torch" or hasattr(builtins, origin))
            for origin in origins
        )

    def _pruned(self, module: Module, statement: ast.stmt) -> ast.stmt:
        """A statement without the decorators, annotations and docstring that mean nothing to the compiler."""
        if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
            return statement
        pruned = copy.copy(statement)
        pruned.body = [self._pruned(module, inner) for inner in statement.body]
        if ast.get_docstring(statement, clean=False) is not None:
            pruned.body[0] = ast.Expr(ast.Constant(""))
        if isinstance(statement, ast.FunctionDef) and isinstance(pruned, ast.FunctionDef):
            function = module.function_of[statement]
            pruned.decorator_list, pruned.returns = self._decorators(function), None
            pruned.args = copy.deepcopy(statement.args)
            for parameter in ast_utils.parameters(pruned):
                if parameter.annotation and self._is_foreign(function, parameter.annotation):
                    parameter.annotation = None
        return pruned

    def _is_foreign(self, function: Function, annotation: ast.expr) -> bool:
        """Whether it needs a package that a slice does not import, as `torch.Tensor` does."""
        owners = ((name, function.outer.owner(name)) for name in ast_utils.names_in(annotation))
        origins = (b.imported for name, owner in owners if owner for b in owner.bindings.get(name, []))
        return any(
            o and not self._is_importable(o) and not self._project.find(function.module, o) for o in origins
        )


def _package_name(module: Module) -> str:
    return module.path.parent.name if module.path else ""


def _import_steps(part: _Part, statement: ast.stmt | None) -> list[Step]:
    lines = part.imports.get(statement, {})
    return [
        {
            "code": line,
            "file": "<import>",
            "names": [name],
            "uses": re.findall(r"^from .* import (\w+)", line),
        }
        for line, name in sorted(lines.items())
    ]


def _shadowed_constants(function: Function) -> Iterator[list[str]]:
    """The global constants that have the name of one of a function's locals.

    A DSL may fall back on such a global when a branch loses the local. Other namesakes, such as a script's
    tensors, stay out.
    """
    for name in function.scope.bindings:
        if (owner := function.outer.owner(name)) is None:
            continue
        for binding in owner.bindings.get(name, []):
            match binding.statement:
                case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                    if (ast_utils.dotted(ast_utils.callee(value)) or [""])[-1] == "constexpr":
                        yield [name]
