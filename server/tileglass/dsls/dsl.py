"""What a DSL provides to the other layers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Protocol

from tileglass.base.immutable import immutable
from tileglass.dsls.editing import Editing
from tileglass.dsls.plan import Plan
from tileglass.flow.profile import Profile, Release
from tileglass.ir.listings.stages import IrStage
from tileglass.launches.pins import PinNames
from tileglass.project.files import Project
from tileglass.project.queries.names import Names
from tileglass.rules.rule import Rule
from tileglass.syntax.module import Function, Module


@immutable
class DslFunction:
    """A function that a DSL compiles. `kind` is all that its profile needs to know of its role."""

    function: Function
    dsl: Dsl
    kind: str
    is_entry: bool


class Replay(Enum):
    """What it takes to build an edited kernel for a launch that was recorded."""

    RECORDING = auto()
    PROGRAM = auto()
    """The program has to run again, since the launch's arguments are its own objects."""


class Compiler(Protocol):
    """A DSL's compiler, as far as the server needs to know it in order to have a worker drive it."""

    name: str
    """The name of the worker module that drives this compiler."""
    package: str
    """The compiler's folder among an interpreter's packages."""
    how_to_get: str
    """The advice for a user whose interpreters all lack it."""
    environment_prefixes: tuple[str, ...]
    """How the names of the environment variables start that may change what it compiles."""
    stages: Mapping[str, IrStage]
    """The stages of IR that a build can keep, by name and in order."""
    pass_tool: str | None
    """The program that runs its passes on a file, if its driver can list them."""
    function_op: str | None
    """The op that marks a file as its IR, if its driver can verify one."""
    ir_suffixes: tuple[str, ...]
    """The endings of the files of its IR, beside `.mlir`."""
    replay: Replay | None
    """How a launch on the pretend GPU is built again after an edit; None if none is recorded."""
    pin_values: tuple[str, ...]
    """The values other than numbers that an editor offers in a pin."""

    def pin_names(self, kernel: Function, project: Project) -> PinNames:
        """The names that a kernel's pins may have. It runs nothing, so pins are checked without trust."""

    def plan(self, kernel: Function, project: Project) -> Plan:
        """Works out how to build a kernel. It reads the project and runs none of it."""


class Dsl(Protocol):
    """One kernel language: how to find its functions, what it does with Python, and its compiler."""

    name: str
    """The DSL's name in settings and in JSON."""
    title: str
    """The DSL's name in messages."""
    package: str
    """The DSL's folder among an interpreter's packages."""
    distribution: str
    """The name under which pip installs it."""
    import_name: str
    """The top-level package that users import."""
    usual_names: Mapping[str, str]
    """The names that its modules usually go by, for code that gets them from a package not at hand."""

    @property
    def rules(self) -> Sequence[Rule]:
        """The rules that only this DSL has, beside those that all share."""

    @property
    def compiler(self) -> Compiler | None:
        """The DSL's compiler; None if tileglass cannot drive it."""

    @property
    def editing(self) -> Editing | None:
        """What reads the DSL's launches for an editor; None if they are plain calls."""

    def dsl_functions(self, module: Module, project: Project) -> list[DslFunction]:
        """The functions of a file that this DSL compiles."""

    def profile(self, kind: str, names: Names, release: Release | None) -> Profile:
        """The DSL's semantics for one function. With no `release`, the newest that is known applies."""
