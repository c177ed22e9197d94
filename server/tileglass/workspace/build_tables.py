"""A kernel's builds, and the arguments that they were made for, as tables."""

from __future__ import annotations

from tileglass.core import Argument, Origin, Specialization, Status
from tileglass.workspace import markdown
from tileglass.workspace.document import KernelBuilds, Slot
from tileglass.workspace.previews import Preview
from tileglass.workspace.status import byte_size, compiler_title

_SOURCES = {
    "pin": "pinned",
    "launch": "the launch",
    "default": "its default",
    "autotune": "the autotune configuration",
    "heuristic": "a heuristic",
    "use": "its use in the kernel",
    "retry": "what compiles",
}


def build_tables(builds: KernelBuilds) -> Preview:
    used = [slot.build.specialization if slot.build else slot.specialization for slot in builds.slots]
    # Targets usually share one set of arguments; pins make several.
    sets = list(dict.fromkeys(map(_rows, used)))
    numbers = [[str(sets.index(_rows(each)) + 1)] if len(sets) > 1 else [] for each in used]
    header = [
        "target",
        *(["arguments"] if len(sets) > 1 else []),
        "status",
        "registers",
        "spills",
        "shared memory",
    ]
    rows = [[s.specialization.target, *n, *_figures(s)] for s, n in zip(builds.slots, numbers, strict=True)]
    parts = [markdown.table(header, rows)]
    parts += dict.fromkeys(markdown.code(s.build.reason) for s in builds.slots if s.build and s.build.reason)
    for number, arguments in enumerate(sets, 1):
        if arguments:
            title = f"arguments {number}" if len(sets) > 1 else "argument"
            parts.append(markdown.table([title, "value", "from"], arguments))
    compilers = (compiler_title(slot.build) for slot in builds.slots if slot.build and slot.build.compiler)
    return Preview([*parts], next(compilers, "not compiled"))


def _figures(slot: Slot) -> list[str]:
    if slot.build is None or not slot.is_done:
        return [slot.waiting, "", "", ""]
    if slot.build.status is not Status.OK or (used := slot.build.resources) is None:
        return [slot.build.status, "", "", ""]
    shared = f"{byte_size(used.shared_bytes)} of {byte_size(used.shared_limit)}"
    spills = byte_size(used.spill_bytes) if used.spill_bytes else "none"
    return ["ok" if used.fits else "does not fit", str(used.registers), spills, shared]


def _rows(specialization: Specialization) -> tuple[tuple[str, str, str], ...]:
    given = (*specialization.arguments, *specialization.options)
    return tuple((markdown.code(a.name), markdown.code(repr(a.value)), source_of(a)) for a in given)


def source_of(argument: Argument) -> str:
    source = _SOURCES.get(argument.evidence, argument.evidence)
    return f"**guessed** from {source}" if argument.origin is Origin.GUESSED else source
