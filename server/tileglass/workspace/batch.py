"""Both lanes over files on disk, for the command line."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tileglass.builds.builder import Builder
from tileglass.core import Build, Depth, Finding, Specialization, Status, UserError
from tileglass.dsls.dsl import Plan, Traced
from tileglass.dsls.registry import may_have_kernels
from tileglass.source.anchors import Anchors
from tileglass.source.module import Module, Unparsable
from tileglass.source.text import Text, read_source
from tileglass.workspace.build_findings import build_findings, merged
from tileglass.workspace.checker import Checker
from tileglass.workspace.document import Version
from tileglass.workspace.orders import Context
from tileglass.workspace.planning import make_plan


@dataclass
class KernelResult:
    traced: Traced
    builds: list[Build] = field(default_factory=list)
    plan: Plan | None = None


class CheckedFile:
    """`path` is as the user spelt it."""

    def __init__(self, path: Path, module: Module, checker: Checker) -> None:
        self.path = path
        self.checker = checker
        self.version = Version(module, checker.lane())
        self.kernels = [KernelResult(traced) for traced in self.version.entries]

    @property
    def text(self) -> Text:
        return self.version.module.text

    def anchors(self, plan: Plan) -> Anchors:
        return Anchors(plan.slice, self.version.module)

    def findings(self) -> list[Finding]:
        source, built = self.version.findings, []
        for kernel in self.kernels:
            if plan := kernel.plan:
                built += build_findings(
                    kernel.traced.function, plan, self.anchors(plan), kernel.builds, source
                )
        return self.checker.wanted(merged(source, built), self.text)


def load(path: Path) -> tuple[Module, str] | None:
    """A file's module and encoding; None if it mentions no DSL."""
    try:
        if not may_have_kernels(path.read_bytes().decode("latin-1")):
            return None
        text, encoding = read_source(path)
        return Module(Text(text), path.resolve()), encoding
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except (SyntaxError, UnicodeError, Unparsable) as error:
        raise UserError(f"cannot check {path}: {error}") from error


class Batch:
    """`configs` picks among each kernel's configurations; None is the first under each pin."""

    def __init__(
        self, builder: Builder, depth: Depth, configs: slice | None = None, stages: tuple[str, ...] = ()
    ):
        self._builder = builder
        self._depth = depth
        self._configs = configs
        self._stages = stages
        # Planning runs just ahead of building, so that the cores are busy from the start.
        self._in_hand = asyncio.Semaphore(2 * builder.cores)

    async def build(
        self,
        file: CheckedFile,
        kernel: KernelResult,
        context: Context,
        on_done: Callable[[], None] = lambda: None,
    ) -> None:
        dsl, targets = kernel.traced.dsl, context.settings.build_targets
        if dsl.compiler is None:
            why = f"tileglass does not run {dsl.title}'s compiler; it checks the source and shows the model"
            kernel.builds = [
                Build(Specialization((), (), t), Status.UNAVAILABLE, reason=why) for t in targets
            ]
        else:
            async with self._in_hand:
                order = context.order(dsl.compiler, self._depth, self._stages)
                plan = kernel.plan = make_plan(
                    dsl.compiler, kernel.traced.function, file.checker.project, file.version.mentions
                )
                wanted = [
                    s
                    for target in targets
                    for s in plan.specializations(target, self._configs is not None)[
                        self._configs or slice(None)
                    ]
                ]
                kernel.builds = await asyncio.gather(*(self._builder.build(plan, s, order) for s in wanted))
        on_done()
