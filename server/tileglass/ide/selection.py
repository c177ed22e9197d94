"""One build of one kernel, as an editor names it."""

from __future__ import annotations

from tileglass.base.immutable import immutable


@immutable
class Selection:
    """What to show. `kernel` is a function's key; `config` counts from 0; None is the default."""

    kernel: str
    stage: str | None = None
    target: str | None = None
    config: int = 0

    def title(self, name: str, choices: int) -> str:
        """Its kernel, target and configuration in words, given how many configurations there are."""
        configuration = f"configuration {self.config + 1}" if choices > 1 else None
        return " · ".join(filter(None, (name, self.target, configuration)))
