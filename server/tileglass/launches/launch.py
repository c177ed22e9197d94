"""A launch of a kernel, and the specialization that the kernel is compiled for because of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from pathlib import Path

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.launches.arguments import Argument, ArgumentValue, Evidence, Origin
from tileglass.project.slicing.slices import DefinitionName
from tileglass.worker.journal_format import StorageEntry


@immutable
class Compilation:
    """The pickles from which a worker makes a recorded launch again. Only the worker reads them."""

    key: str
    """A digest of all the rest."""
    kernel: str = field(compare=False)
    values: Mapping[str, str] = field(compare=False)
    definitions: tuple[tuple[DefinitionName | None, Mapping[str, str]], ...] = field(compare=False)
    """The functions and classes that the pickles refer to, each with the values of its free names."""
    obstacle: str | None = field(compare=False)
    """Why the launch cannot be made again, if it cannot."""


@immutable
class StoredResult:
    """The result of a compilation inside a program, which holds only while the traced files are untouched."""

    name: str
    """The name under which the report is kept."""
    kernel: int
    """The kernel's position among those in the report."""
    files: tuple[str, ...]
    """The files that the report has places in, spelt as it spells them."""


@immutable
class Recording:
    """What a run on the pretend GPU has to say of one launch, beside its arguments."""

    run: str
    """The run's identity."""
    command: str
    target: str
    order: int
    """The launch's place among all the distinct launches of its run."""
    is_old: bool = False
    """Whether the host code or the kernel's signature has changed since."""
    has_assumed_sizes: bool = False
    """Whether its grid, its shapes and its integers may come from what a kernel would have computed."""
    compilation: Compilation | None = None
    """None if the launch only lends its arguments to an ordinary build, as an old one does."""
    result: StoredResult | None = None
    """What came of compiling it inside the program, for a DSL whose arguments cannot be saved."""
    refusal: str | None = None
    """The error with which the DSL or the GPU refused the launch."""
    configs: tuple[Launch, ...] = ()
    """The same launch under each configuration that its tuner tries. The first is the one that was made."""
    declared_at: int | None = None
    """The place of its configuration among the `declared` ones."""
    declared: int = 0
    storages: Mapping[str, StorageEntry] = field(default_factory=dict, compare=False, repr=False)
    """What its tensors' storages held, by their numbers."""
    names: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """What the host code calls its tensors, by parameter."""


@immutable
class Launch:
    """One way in which a kernel is launched, as a pin, a recording, the host code or a guess gives it.

    It has only the arguments of which its source says something. Each of those is known or assumed.
    """

    origin: Origin
    arguments: tuple[Argument, ...] = ()
    options: tuple[Argument, ...] = ()
    """What it gives beside the kernel's parameters, such as the number of warps."""
    path: Path | None = None
    span: Span | None = None
    """The launching call, or the pin, in the file at `path`."""
    grid: tuple[int, ...] | None = None
    tuned_grids: tuple[tuple[frozenset[tuple[str, str]], tuple[int, ...]], ...] = ()
    """If the source's grid depends on the tuner: some configurations, spelt as facts, each with its grid."""
    positional: int | None = None
    """How many of the kernel's parameters it passes by position, if that is known."""
    passes: frozenset[str] = frozenset()
    """The parameters that it surely passes, whether or not their values are known."""
    is_complete: bool = True
    """False if it may pass more than was read, so that a parameter's default is only assumed."""
    depends_on_machine: bool = False
    """Whether it may be reached only on some GPUs, or have its failure caught."""
    count: int = 1
    """How often a recorded program made it. It is 0 for a `warmup`, which only compiles."""
    recording: Recording | None = None

    @property
    def is_exact(self) -> bool:
        """Whether it is built from its recording alone, with nothing read from the host code or guessed."""
        recording = self.recording
        return recording is not None and bool(recording.compilation or recording.result or recording.refusal)

    @property
    def is_call(self) -> bool:
        """Whether it is a call in the host code, and not a pin or a guess."""
        return self.origin not in (Origin.PINNED, Origin.GUESSED)

    @property
    def sizes(self) -> object:
        """Its grid, numbers and shapes, which its evaluation depends on even where its build does not."""
        shapes = tuple(getattr(argument.value, "shape", None) for argument in self.arguments)
        return self.grid, self.tuned_grids, self.known_facts, shapes

    @property
    def known_facts(self) -> frozenset[tuple[str, str]]:
        """Its known arguments and options, each as a name and the spelling of a value."""
        return frozenset((a.name, repr(a.value)) for a in (*self.arguments, *self.options) if a.is_known)


@immutable
class Specialization:
    """All that a kernel is compiled for, with no argument left open: the unit of work and of caching."""

    arguments: tuple[Argument, ...]
    options: tuple[Argument, ...]
    target: str
    config: int = 0
    """Which of the configurations that the tuner tries, counted from 0."""
    number: int = 0
    """Which of the kernel's distinct launches, counted from 0."""
    assumed_globals: tuple[str, ...] = ()
    """The globals that the kernel reads, whose values may be others when its whole file is run."""
    launches: tuple[Launch, ...] = field(default=(), compare=False)
    """The launches that share this build."""

    @property
    def guessed(self) -> tuple[str, ...]:
        """The guessed arguments, options and globals. A build gets a tick only if there are none."""
        assumed = (a.name for a in (*self.arguments, *self.options) if not a.is_known)
        return (*assumed, *self.assumed_globals)

    @property
    def depends_on_machine(self) -> bool:
        """Whether none of its launches is sure to happen on its target."""
        return bool(self.launches) and all(launch.depends_on_machine for launch in self.launches)

    @property
    def recording(self) -> Recording | None:
        """The recording that it is built from exactly, if there is one."""
        return self.launches[0].recording if self.launches and self.launches[0].is_exact else None

    @property
    def position(self) -> tuple[str, int, int]:
        """Which of a kernel's builds it is: its target, its launch and its configuration."""
        return self.target, self.number, self.config

    @property
    def identity(self) -> object:
        """A key for equal builds. It needs both `==` and `repr`: `1 == True`, and `repr` omits strides."""
        recordings = tuple(launch.recording for launch in self.launches if launch.recording)
        sizes = tuple(launch.sizes for launch in self.launches if not launch.recording)
        return self, repr((self.arguments, self.options)), self.depends_on_machine, recordings, sizes

    def with_guesses(self, values: Mapping[str, ArgumentValue]) -> Specialization:
        """The same, with other guesses for some arguments or options."""
        return self.with_arguments(Argument(n, v, Origin.GUESSED, Evidence.RETRY) for n, v in values.items())

    def with_arguments(self, given: Iterable[Argument]) -> Specialization:
        """The same, with some arguments replaced. A name that is no parameter is taken for an option."""
        changes = {argument.name: argument for argument in given}
        arguments = tuple(changes.pop(argument.name, argument) for argument in self.arguments)
        options = [changes.pop(option.name, option) for option in self.options]
        return replace(self, arguments=arguments, options=(*options, *changes.values()))


@immutable
class Variant:
    """A launch under other flags, which is compiled only to check the branches that it takes."""

    specialization: Specialization
    is_producible: bool
    """Whether some call of the host code is known to give this combination."""
    is_plain: bool
    """Whether that call enables no optional feature, so that a missing tensor is the kernel's fault."""
