"""A kernel's builds as the rows of a table. The editors only draw and sort it. Lines count from 0."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tileglass.base.errors import UserError
from tileglass.base.immutable import immutable
from tileglass.base.wording import byte_size, some_of
from tileglass.check.cost_findings import excesses, placed_costs
from tileglass.check.kernel_builds import KernelBuilds, Slot
from tileglass.check.status import APPROXIMATELY, compiler_title, failure_words
from tileglass.ide.document import Document
from tileglass.ide.launch_list import shown_slots
from tileglass.ide.selection import Selection
from tileglass.launches.launch import Specialization
from tileglass.launches.results import Build, Resources, Status
from tileglass.rules.cost.placed import PlacedCosts

_FIGURES = ("fit", "regs", "spills", "shared", "occupancy", "notes")
_MOST_GUESSES = 6


@immutable
class Cell:
    """What a cell shows, and what it is sorted by. A cell with no `order` comes last."""

    text: str = ""
    order: Sequence[float | str] = ()


@immutable
class Note:
    """Something that costs more than it should."""

    line: int | None
    text: str


@immutable
class SharedRow:
    """One part of the shared memory. The `bytes` of all add up to the total; one that is reused has none."""

    line: int | None
    text: str
    size: str
    bytes: int


@dataclass
class Row:
    """One build. `reason` says why it failed or does not fit."""

    selection: Selection
    title: str
    cells: list[Cell]
    state: Literal["ok", "warning", "error", "waiting"]
    reason: str | None = None
    findings: list[Note] = field(default_factory=list)
    shared: list[SharedRow] = field(default_factory=list)
    shared_limit: int = 0


@immutable
class KernelReport:
    """The whole report. `notes` are about all rows, and `shown` is the row that the first lens shows."""

    kernel: str
    name: str
    notes: list[str]
    columns: list[str]
    rows: list[Row]
    configurations: int
    builds_all: bool
    shown: int


def kernel_report(document: Document, key: str) -> KernelReport:
    """The report on one kernel, from the builds that are at hand."""
    if (builds := document.kernels.get(key)) is None:
        why = "its folder is not trusted" if document.is_untrusted else "it is not saved, or has no compiler"
        raise UserError(f"`{key.partition('#')[0]}` is not built, because {why}")
    targets = list(dict.fromkeys(slot.specialization.target for slot in builds.slots))
    slots = sorted(
        builds.every_slot(), key=lambda s: (builds.config_of(s), targets.index(s.specialization.target))
    )
    names = _differing(builds)
    rows = [_Rows(document, builds, names).of(slot) for slot in slots]
    columns = [*(["configuration"] if names else []), "target", *_FIGURES]
    notes = list(_notes(document, builds, names))
    count, first = (
        max(slot.configurations for slot in builds.slots),
        slots.index(shown_slots(document, builds)[0]),
    )
    return KernelReport(key, builds.kernel.name, notes, columns, rows, count, builds.wants_all, first)


def _values(specialization: Specialization) -> dict[str, object]:
    return {each.name: each.value for each in (*specialization.arguments, *specialization.options)}


def _differing(builds: KernelBuilds) -> list[str]:
    """The arguments that tell the launches and configurations of a target apart, built or not."""
    by_target: dict[str, list[dict[str, object]]] = {}
    for slot in builds.slots:
        choices = builds.plan.configurations(slot.build) if slot.build else [slot.specialization]
        by_target.setdefault(slot.specialization.target, []).extend(map(_values, choices))
    names: dict[str, None] = {}
    for peers in by_target.values():
        for name in (name for values in peers for name in values):
            if len({repr(values.get(name)) for values in peers}) > 1:
                names[name] = None
    return list(names)


def _notes(document: Document, builds: KernelBuilds, names: Sequence[str]) -> Iterator[str]:
    finished = builds.finished()
    if not document.is_fresh(builds):
        yield "This is stale: it was made from an earlier text. Save to build again."
    compiler = next((f"{compiler_title(build)}. " for build in finished if build.compiler), "")
    yield f"{compiler}Registers and spills are for one thread, and shared memory for one block."
    if guessed := dict.fromkeys(name for build in finished for name in build.specialization.guessed):
        listed = some_of([f"`{name}`" for name in guessed], _MOST_GUESSES)
        yield f"Rows marked {APPROXIMATELY} are approximate, since they guess {listed}."
    if names:
        yield f"A configuration is {', '.join(f'`{name}`' for name in names)}."


class _Rows:
    """Makes the rows of one report. `names` are the arguments that tell its configurations apart."""

    def __init__(self, document: Document, builds: KernelBuilds, names: Sequence[str]) -> None:
        self._document = document
        self._builds = builds
        self._names = names

    def of(self, slot: Slot) -> Row:
        build, number = slot.build if slot.is_done else None, self._builds.config_of(slot)
        target, values = slot.specialization.target, _values((build or slot).specialization)
        cells, title = [Cell(target, [target.rstrip("0123456789"), len(target), target])], target
        if self._names:
            own = [values.get(name) for name in self._names]
            order = [value if type(value) is int else 0 for value in own]
            cells.insert(
                0, Cell(", ".join("-" if value is None else repr(value) for value in own), [*order, number])
            )
            spelt = ", ".join(f"{name}={values[name]!r}" for name in self._names if name in values)
            title = f"{target}, configuration {number + 1}: {spelt}"
        row = Row(Selection(self._builds.key, None, target, number), title, cells, "waiting")
        if build is None:
            cells.append(Cell(f"{slot.waiting}…"))
        elif build.status is not Status.OK:
            row.state = "error" if build.failure and not build.doubt else "waiting"
            row.reason = f"{failure_words(build)}: {build.reason}"
            cells.append(Cell("✗ failed" if row.state == "error" else "?", [3]))
        else:
            self._fill(row, build)
        cells += [Cell()] * (bool(self._names) + 1 + len(_FIGURES) - len(cells))
        return row

    def _fill(self, row: Row, build: Build) -> None:
        used, is_guessed = build.resources, bool(build.specialization.guessed)
        fit = "yes" if build.works else "no"
        row.cells.append(Cell(f"{APPROXIMATELY} {fit}" if is_guessed else fit, [int(not build.works)]))
        row.state = "ok" if build.works else "error"
        if used is None:
            return
        placed = placed_costs(self._builds.plan, self._builds.anchors, build)
        found = sorted((excess for _, excess in excesses(placed)), key=lambda excess: excess.statement.lineno)
        row.findings = [
            Note(self._line(e.statement.lineno), f"{e.message[0].upper()}{e.message[1:]}.") for e in found
        ]
        row.shared, row.shared_limit, row.reason = (
            list(self._shared(placed)),
            used.shared_limit,
            _shortfall(used),
        )
        if build.works and (used.spill_bytes or any(excess.label for excess in found)):
            row.state = "warning"
        share = used.occupancy.share if used.occupancy and used.fits else None
        row.cells += [
            Cell(str(used.registers), [used.registers]),
            Cell(byte_size(used.spill_bytes) if used.spill_bytes else "0", [used.spill_bytes]),
            Cell(byte_size(used.shared_bytes), [used.shared_bytes]),
            Cell() if share is None else Cell(f"{share:.0%}", [share]),
            Cell(str(len(found) or ""), [len(found)]),
        ]

    def _line(self, then: int) -> int | None:
        """Where a line of the text that was built is now, from 0."""
        module = self._builds.snapshot.module
        span = self._document.follow(module, module.text.line_span(then))
        return span.line - 1 if span else None

    def _shared(self, placed: PlacedCosts) -> Iterator[SharedRow]:
        for part in placed.shared_memory():
            line = self._line(part.statement.lineno) if part.statement else None
            size = byte_size(part.owned or part.largest)
            yield SharedRow(
                line, part.label + ("" if part.owned else ", reusing the above"), size, part.owned
            )


def _shortfall(used: Resources) -> str | None:
    if used.fits:
        return None
    if used.shared_bytes > used.shared_limit:
        needed, limit = byte_size(used.shared_bytes), byte_size(used.shared_limit)
        return f"It needs {needed} of shared memory, and the GPU has {limit}."
    if used.tensor_columns > used.tensor_limit:
        return (
            f"It needs {used.tensor_columns} columns of tensor memory, and the GPU has {used.tensor_limit}."
        )
    return f"A block of {used.threads} threads with {used.registers} registers is too much for the GPU."
