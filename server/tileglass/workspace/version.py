"""One text of a file that parsed, with the source lane's findings for it."""

from __future__ import annotations

from functools import cached_property

from tileglass.core import Finding
from tileglass.dsls.dsl import Traced
from tileglass.dsls.registry import traced_functions
from tileglass.flow.analysis import Flow
from tileglass.source.comments import pin_comments
from tileglass.source.mentions import Mentions
from tileglass.source.module import Function, Module
from tileglass.workspace.source_lane import Analysed, SourceLane


class Version:
    def __init__(self, module: Module, lane: SourceLane) -> None:
        self.module = module
        self.traced = traced_functions(module)
        self._lane = lane
        self._footprints: dict[Function, object] = {}

    @cached_property
    def _analysed(self) -> Analysed:
        return self._lane.run(self.traced)

    @property
    def findings(self) -> list[Finding]:
        return self._analysed.findings

    def flow(self, traced: Traced) -> Flow:
        return self._analysed.flow(traced)

    def analyse_again(self, lane: SourceLane) -> None:
        """After a change to the settings, or to another file."""
        self._lane = lane
        vars(self).pop("_analysed", None)

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.module)

    @property
    def entries(self) -> list[Traced]:
        return [traced for traced in self.traced if traced.is_entry]

    def traced_at(self, line: int) -> Traced | None:
        return next((traced for traced in reversed(self.traced) if traced.function.covers(line)), None)

    def footprint(self, kernel: Function) -> object:
        """Equal in two versions if nothing that the kernel's builds depend on differs."""
        if kernel not in self._footprints:
            self._footprints[kernel] = self.mentions.footprint(kernel), pin_comments(kernel)
        return self._footprints[kernel]
