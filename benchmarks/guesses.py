"""Scores the guesser against recorded launches, as a whole and with each of its heuristics taken away.

tileglass run --compile none -m pytest ...      # first record the package's own tests
uv run python -m benchmarks.guesses FOLDER ...  # the folders of its kernels
"""

import re
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

from tileglass.dsls.registry import new_project
from tileglass.dsls.triton.dsl import Triton
from tileglass.dsls.triton.language import is_jitted
from tileglass.dsls.triton.launch import guesses, plan
from tileglass.dsls.triton.launch.coverage import Coverage
from tileglass.dsls.triton.launch.usage import Use
from tileglass.launches.arguments import Array, Evidence, Pointer
from tileglass.launches.recordings import store
from tileglass.launches.recordings.source import Recorded, recorded_launches

_NOTHING = re.compile("(?!)")
_MEASURES = ("right dtypes", "right constexprs", "right kinds")


def _heuristics(usage):
    """For each heuristic that may bear on a kernel, a context in which the guesser lacks it."""
    patch, planner = mock.patch.object, plan.TritonPlan
    found = {
        f"a use as {use.name.lower().replace('_', ' ')}": patch(
            usage, "uses", {name: uses - {use} for name, uses in usage.uses.items()}
        )
        for use in Use
        if any(use in uses for uses in usage.uses.values())
    }
    return found | {
        "names of floats": patch(guesses, "_FLOAT_NAME", _NOTHING),
        "names of flags": patch(guesses, "_FLAG_NAME", _NOTHING),
        "names of pointers": patch(guesses, "_POINTER_NAME", _NOTHING),
        "fp16 beside a dot": patch(usage, "has_dot", False),
        "small blocks for tiles": patch(usage, "has_tiles", False),
        "small blocks for flat tiles": patch(usage, "has_flat_tiles", False),
        "constants compared with": patch(usage, "choices", {}),
        "static assertions": patch(usage, "assertions", []),
        "the branch with most code": patch(Coverage, "_of_kernel", lambda *_: 1),
        "distrust of the host's values": patch(planner, "_is_plausible", lambda *_: True),
    }


def _guessers(kernel, project):
    """A kernel's plan as if nothing were recorded, and a function that guesses its first build again."""
    unrecorded = mock.patch.object(plan, "recorded_launches", lambda *_: Recorded([], False))
    with unrecorded, mock.patch.object(guesses, "candidates", wraps=guesses.candidates) as spy:
        made = Triton().plan(kernel, project)
    passed = {call.args[0].arg: call.args[3] for call in spy.call_args_list}

    def guess():
        for name, parameter in made._parameters.items():
            compared = made._compared_with(name)
            made._candidates[name] = guesses.candidates(parameter, made._usage, compared, passed[name])
        return [each for each in made.complete(made.launches[0][0])[0] if not each.is_known]

    return made, guess


def _kind(value):
    """The sort of thing that a value is, such as a tensor, an integer or a flag."""
    if isinstance(value, Pointer | Array):
        return type(value).__name__
    name = getattr(value, "dtype", type(value).__name__)
    return re.sub(r"^[iu]\d+", "int", re.sub(r"^(fp|bf)\d+", "float", name))


def _score(guessed, constexprs, launches):
    """How some guesses fare against the recorded launch that they are nearest to."""
    scores = []
    for launch in launches:
        real = {a.name: a.value for a in launch.arguments if a.evidence is Evidence.RECORDING}
        score = Counter()
        for argument in (each for each in guessed if real.get(each.name) is not None):
            value, truth = argument.value, real[argument.name]
            score["right kinds"] += _kind(value) == _kind(truth)
            if argument.name in constexprs:
                score["constexprs"] += 1
                score["right constexprs"] += value == truth
            elif isinstance(truth, Pointer | Array):
                score["dtypes"] += 1
                score["right dtypes"] += _kind(value) == _kind(truth) and value.dtype == truth.dtype
        scores.append(score)
    return max(scores, key=lambda score: score["right dtypes"] + score["right constexprs"])


def _recorded_kernels(folders, project):
    for path in (path.resolve() for folder in folders for path in sorted(Path(folder).rglob("*.py"))):
        if store.path_for(path).exists() and (module := project.load(path)):
            for key in sorted(store.recorded_keys(module, project, "triton") & module.functions.keys()):
                launches = recorded_launches(module.functions[key], project, is_jitted).launches
                if exact := [launch for launch in launches if launch.is_exact]:
                    yield module.functions[key], exact


def main(folders):
    project, whole, gains = new_project(), Counter(), {}
    for kernel, launches in _recorded_kernels(folders, project):
        print(kernel.name, file=sys.stderr)
        made, guess = _guessers(kernel, project)
        score = _score(guess(), made._usage.constexprs, launches)
        if not score["dtypes"] + score["constexprs"]:
            continue
        right = [score[f"right {what}"] == score[what] for what in ("dtypes", "constexprs")]
        whole.update(score, builds=1, all_dtypes=right[0], all_constexprs=right[1], both=all(right))
        for name, without in _heuristics(made._usage).items():
            with without:
                less = _score(guess(), made._usage.constexprs, launches)
            gain = gains.setdefault(name, Counter())
            gain.update({what: score[what] - less[what] for what in _MEASURES}, kernels=less != score)
    print(", ".join(f"{what.replace('_', ' ')}: {count}" for what, count in sorted(whole.items())))
    print("| Heuristic | Kernels changed | Dtypes gained | Constexprs gained | Kinds gained |")
    print("|---|---|---|---|---|")
    for name, gain in gains.items():
        print(f"| {name} | {gain['kernels']:d} | {' | '.join(f'{gain[what]:+}' for what in _MEASURES)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
