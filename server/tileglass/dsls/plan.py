"""How to build one kernel, and whose fault it is if that fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tileglass.base.immutable import immutable
from tileglass.base.spans import Span
from tileglass.base.wording import some_of
from tileglass.ir.evaluator.protocol import LaunchFacts
from tileglass.launches.arguments import Argument, Origin
from tileglass.launches.chain import MOST_BUILDS, fits_target
from tileglass.launches.launch import Launch, Specialization, Variant
from tileglass.launches.results import Build, Cost, Failure, LatentFailure, Phase, Status
from tileglass.launches.targets import TARGETS
from tileglass.project.slicing.slices import Slice

Proof = Callable[[Sequence[Failure]], bool]
"""Given how each of the retries failed, in order, whether that shows the failure to be the kernel's."""


@immutable
class Blame:
    """The judgement on a failed build. With no `doubt`, the failure is the kernel's."""

    doubt: str | None = None
    """What of ours may have caused the failure, in words for the user."""
    retries: Sequence[Specialization] = ()
    """Other guesses, any of which may cure it."""
    proof: Proof | None = None
    """Set if the failure may turn out to be the kernel's after all, should no retry cure it."""
    is_about_version: bool = False
    """Whether the doubt holds only for tileglass's own compiler, and not for one that the user chose."""
    is_about_target: bool = False
    """Whether the doubt holds only for the default target, and not for one that the user named."""

    @staticmethod
    def of_missing(name: str, why: str, retries: Sequence[Specialization] = ()) -> Blame:
        """The failure may come of a global that the slice lacks, or only assumes."""
        return Blame(f"`{name}` could not be worked out: {why}", retries)

    @staticmethod
    def of_guesses(
        names: Sequence[str],
        pin: str,
        retries: Sequence[Specialization],
        proof: Proof | None = None,
    ) -> Blame:
        """The failure may come of some guessed arguments, which `pin` would settle."""
        listed = some_of([f"`{name}`" for name in names], 4)
        advice = f"; to settle it, put the right values in a comment above the kernel: `# tileglass: {pin}`"
        return Blame(f"it may rest on the guess for {listed}{advice if pin else ''}", retries, proof)


@immutable
class Framework:
    """A library that generates kernels for a DSL, and that has to take part in building them."""

    driver: str
    """The name of the worker module that drives both the library and the DSL's compiler."""
    folder: str
    """The folder, among an interpreter's packages, of the library's code that a build depends on."""
    how_to_get: str
    """The advice for a user whose interpreter lacks it."""


class Plan:
    """How to build one kernel: its slice, and a full set of arguments for each of its distinct launches.

    A DSL's plan sets `slice` and `launches`, defines `complete` and `blame`, and ends its constructor with
    `complete_launches`. The other methods have defaults that suit a DSL with no tuner.
    """

    slice: Slice
    launches: Sequence[tuple[Launch, ...]]
    """The kernel's launches, in groups that share a build."""
    pin_problems: Sequence[tuple[Span, str]] = ()
    """The place and the fault of each of the kernel's pins that cannot be read."""
    constants: Sequence[str] = ()
    """The parameters that only a launch marks as compile-time."""
    is_tuned = False
    """Whether a tuner chooses among configurations of the kernel."""
    can_be_cut_off = False
    """Whether its driver can compile the kernel up to a line, which is how a crash is traced to one."""
    framework: Framework | None = None
    """The library that generated the kernel, if any did."""
    most_builds: int | None = MOST_BUILDS
    """How many distinct launches are built for one target; None for all."""

    def complete(self, launch: Launch) -> tuple[Sequence[Argument], Sequence[Argument]]:
        """A launch's arguments and options, with a guess for each that it leaves open."""
        raise NotImplementedError

    def complete_launches(self) -> None:
        """Does all the guessing now, so that making the builds needs nothing of the project."""
        self._completed: dict[int, tuple[Sequence[Argument], Sequence[Argument]]] = {}
        # A recording holds for one GPU only, and "" stands for every other.
        targets = [""]
        if any(group[0].recording for group in self.launches):
            targets = [*TARGETS, ""]
        for target in targets:
            for number in fits_target(self.launches, target)[: self.most_builds]:
                if number not in self._completed:
                    first = self.launches[number][0]
                    completed = (first.arguments, first.options) if first.is_exact else self.complete(first)
                    self._completed[number] = completed

    def launches_left_out(self, target: str) -> int:
        """How many of a target's distinct launches are past the limit on builds."""
        count = len(fits_target(self.launches, target))
        return count - min(count, self.most_builds or count)

    def targets(self, wanted: Sequence[str]) -> Sequence[str]:
        """The targets to build for, given those of the settings."""
        return wanted

    def specializations(self, target: str) -> list[Specialization]:
        """The builds to make for one target: one for each distinct launch, in its first configuration."""
        found = []
        for number in fits_target(self.launches, target)[: self.most_builds]:
            arguments, options = map(tuple, self._completed[number])
            found.append(Specialization(arguments, options, target, 0, number, (), self.launches[number]))
        return found

    def recorded_result(self, specialization: Specialization) -> Build | None:
        """The result of a build that a run has already settled, as by the refusal of its launch."""
        recording = specialization.recording
        if recording is None or recording.refusal is None:
            return None
        failure = Failure(recording.refusal, phase=Phase.LAUNCH)
        if recording.has_assumed_sizes:
            doubt = "its sizes may come from what a kernel would have computed"
            reason = f"{failure.message}; {doubt}"
            return Build(specialization, Status.UNDETERMINED, reason=reason, failure=failure, doubt=doubt)
        return Build(specialization, Status.ERROR, reason=failure.message, failure=failure)

    def obstacle(self, specialization: Specialization) -> str | None:
        """Why a build cannot be started; None if it can."""
        if specialization.recording and specialization.recording.compilation:
            return specialization.recording.compilation.obstacle
        is_pinned = any(launch.origin is Origin.PINNED for launch in specialization.launches)
        if self.pin_problems and not is_pinned:
            return f"its pin cannot be read: {self.pin_problems[0][1]}"
        return None

    def blame(self, build: Build) -> Blame:
        """Judges whose fault a failed build is."""
        raise NotImplementedError

    def assumed_globals(self, build: Build) -> tuple[str, ...]:
        """The globals that a build read, whose values may be others when the whole file is run."""
        return ()

    def guesses_behind(self, specialization: Specialization, cost: Cost) -> Sequence[str]:
        """The names of the guesses that may decide how much of something a build takes."""
        return specialization.guessed

    def open_integers(self, specialization: Specialization) -> list[str]:
        """The guessed compile-time integers for which the evaluator may choose values of its own."""
        return []

    def launch_facts(self, build: Build) -> list[LaunchFacts]:
        """What the evaluator may take as known of each launch of a build that has IR for it."""
        return []

    def pin(self, specialization: Specialization) -> str:
        """What follows `# tileglass:` in a comment that asks for this build."""
        return ""

    def script(self, build: Build) -> str | None:
        """Python that stands alone and repeats a build, for a bug report."""
        return None

    def configurations(self, first: Build) -> list[Specialization]:
        """All that the tuner tries for the launch of a build, in order. Only a build can tell how many."""
        return [first.specialization]

    def config_span(self, build: Build) -> Span | None:
        """Where a build's configuration is written, if that is in the kernel's own file."""
        return None

    def tuner_skips(self, build: Build) -> bool:
        """Whether a tuner passes over a configuration that ends like this."""
        return False

    def smaller(self, specialization: Specialization) -> Specialization | None:
        """The same with smaller guessed sizes, which compile faster; None if it has no large ones."""
        return None

    def variants(self, built: Sequence[Specialization]) -> list[Variant]:
        """The other combinations of flags to compile, beside some builds that work. It reads the project."""
        return []

    def latent_failure(self, variant: Variant, build: Build) -> LatentFailure | None:
        """What to tell the user of a variant's failure; None if it says nothing about the kernel."""
        return None

    def distinct_sizes(self, specialization: Specialization) -> Specialization | None:
        """A variant whose open sizes all differ, which shows up swapped axes that equal sizes hide."""
        return None

    def unequal_sizes_failure(self, failure: Failure, variant: Specialization) -> Failure | None:
        """What to tell the user of that variant's failure; None if it is not about the sizes."""
        return None
