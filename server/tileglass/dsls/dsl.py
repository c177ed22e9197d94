"""What a DSL provides to the other layers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from tileglass.core import Build, Finding, Specialization
from tileglass.flow.profile import Profile, Release
from tileglass.rules.rule import Rule
from tileglass.source.mentions import Mentions
from tileglass.source.module import Function, Module
from tileglass.source.names import Names
from tileglass.source.project import Project
from tileglass.source.slices import Slice


@dataclass(frozen=True)
class Traced:
    """A function that a DSL compiles. `kind` is all that its profile needs to know of its role."""

    function: Function
    dsl: Dsl
    kind: str
    is_entry: bool


@dataclass(frozen=True)
class Blame:
    """Whose fault a failed build is.

    With no `doubt` it is the kernel's. Otherwise `doubt` says what of ours may have caused it,
    and `retries` are other guesses to try. If none of them changes the failure and it is
    `proven_by_retries`, it is the kernel's after all.
    """

    doubt: str | None = None
    retries: Sequence[Specialization] = ()
    proven_by_retries: bool = False


class Plan(Protocol):
    """How to build one kernel."""

    @property
    def slice(self) -> Slice: ...

    @property
    def sources(self) -> Sequence[Module]:
        """Every module that it was made from."""

    @property
    def findings(self) -> Sequence[Finding]:
        """What is wrong with the kernel's pins, with lines counted from its `def`."""

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be built, if so."""

    @property
    def is_tuned(self) -> bool:
        """Whether a tuner may skip a configuration that fails."""

    def specializations(self, target: str, all_configs: bool) -> list[Specialization]: ...

    def blame(self, build: Build) -> Blame: ...

    def pin(self, specialization: Specialization) -> str:
        """What follows `# tileglass:` in a comment that asks for this build."""


class Compiler(Protocol):
    package: str
    """Its import name, which is also the name of its driver."""

    def plan(self, kernel: Function, project: Project, mentions: Mentions) -> Plan: ...


class Dsl(Protocol):
    name: str
    title: str
    package: str
    """Its import name."""
    keyword: str
    """A word that every file with its kernels has."""

    @property
    def rules(self) -> Sequence[Rule]:
        """Its own, beside those that all DSLs share."""

    @property
    def compiler(self) -> Compiler | None:
        """None while tileglass cannot drive it."""

    def traced(self, module: Module) -> list[Traced]: ...

    def profile(self, kind: str, names: Names, release: Release | None) -> Profile:
        """With no `release`, the newest that is known applies."""
