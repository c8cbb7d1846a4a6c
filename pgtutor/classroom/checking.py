"""Judge a learner's function: its type, then its shape, its values and its gradients."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from pgtutor.classroom.exercise import TRIALS, Exercise, Function
from pgtutor.classroom.exercises import exercise_for
from pgtutor.classroom.trials import Outcome, Trial, attempt, close, close_entries, kind, trials_of

RIGHT, WRONG, UNTRIED = "right", "wrong", "not tried yet"


class WrongAnswer(AssertionError):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the checker's own frames, which would help nobody."""
        return [f"WrongAnswer: {self}"]


@dataclass(frozen=True)
class Finding:
    name: str
    status: str
    detail: str = ""
    mistake: str | None = None  # one of the exercise's known mistakes

    def __repr__(self) -> str:
        known = f"\nThe mistake: {self.mistake}" if self.mistake else ""
        return f"{self.name} is {self.status}. {self.detail}{known}"


def check(function: Function, exercise: str | Exercise | list[Trial] | None = None) -> None:
    """Print that `function` is right or not tried yet, or raise WrongAnswer.

    The exercise is found in the function's name: `my_coverage_loss` answers `coverage_loss`.
    An assignment gives its recorded trials instead.
    """
    finding = examine(function, exercise)
    if finding.status == WRONG:
        raise WrongAnswer(finding) from None
    print(finding)


def examine(
    function: Function, exercise: str | Exercise | list[Trial] | None = None, seed: int = 0
) -> Finding:
    """What `check` finds, returned and not raised."""
    if exercise is None or isinstance(exercise, str):
        exercise = exercise_for(function, exercise)
    name = getattr(function, "__name__", "The function")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        if isinstance(exercise, list):
            trials, statistics = exercise, None
        else:
            trials, statistics = trials_of(exercise, range(len(TRIALS)), seed), exercise.statistics
        finding = judge(name, trials, [attempt(function, trial) for trial in trials])
        if finding.status == RIGHT and statistics and (mistake := statistics(function)):
            return Finding(name, WRONG, "Its draws are not distributed as asked.", mistake)
    return finding


def judge(name: str, trials: list[Trial], outcomes: list[Outcome]) -> Finding:
    if outcomes[0].error == "NotImplementedError":
        return Finding(name, UNTRIED, "Put your code in place of the `raise`, and run again.")
    for trial, outcome in zip(trials, outcomes, strict=True):
        if found := fault(outcome, trial):
            detail = f"{found}\nIt was given: {_described(trial.arguments)}."
            return Finding(name, WRONG, detail, _known_mistake(trials, outcomes))
    passed = ["type", *["shape"] * isinstance(trial.expected.value, Tensor)]
    passed += ["statistics" if trial.tolerance is None else "values"]
    passed += ["gradients"] * bool(trial.trained)
    return Finding(name, RIGHT, f"Checked on {len(trials)} random inputs: {', '.join(passed)}.")


def fault(found: Outcome, trial: Trial) -> str | None:
    """The first thing that is wrong with an outcome."""
    if found.error:
        return f"It raised {found.error}: {found.message}"
    value, wanted = found.value, trial.expected.value
    if kind(value) != kind(wanted):
        hint = " Is a `return` missing?" if value is None else ""
        hint += " `.item()` gives one." * (isinstance(value, Tensor) and kind(wanted) == "a number")
        return f"It should return {kind(wanted)}, and returned {kind(value)}.{hint}"
    if isinstance(wanted, Tensor) and isinstance(value, Tensor) and value.shape != wanted.shape:
        return f"Its shape should be {_axes(wanted, trial)}, and is {_axes(value, trial)}."
    if found.changed:
        return "It changed one of its arguments. Others still need them: return a new value."
    if trial.tolerance is None:
        return None
    if not close(value, wanted, trial.tolerance):
        return _first_difference(value, wanted, trial.tolerance)
    for name, gradient in trial.expected.gradients.items():
        if not close(found.gradients.get(name), gradient, 10 * trial.tolerance):
            return f"Its values are right, but its gradient for `{name}` is not."
    return None


def _known_mistake(trials: list[Trial], outcomes: list[Outcome]) -> str | None:
    """The mistake that does just what the learner's function did, in every trial."""

    def alike(own: Outcome, known: Outcome, trial: Trial) -> bool:
        if own.error or known.error:
            return own.error == known.error
        if trial.tolerance is None:
            return getattr(own.value, "shape", None) == getattr(known.value, "shape", None)
        return own.changed == known.changed and close(own.value, known.value, 10 * trial.tolerance)

    def same_gradients(message: str) -> bool:
        return all(
            close(own.gradients, trial.mistakes[message].gradients, 10 * (trial.tolerance or 0))
            for own, trial in pairs
        )

    pairs = list(zip(outcomes, trials, strict=True))
    if all(outcome.error for outcome in outcomes):
        return None
    by_value = [
        message
        for message in trials[0].mistakes
        if all(alike(own, trial.mistakes[message], trial) for own, trial in pairs)
    ]
    # Wrong values can be had in ways that differ in gradient, as `scatter` does from a loop.
    values_right = all(alike(own, trial.expected, trial) for own, trial in pairs)
    return next(
        filter(same_gradients, by_value), None if values_right else min(by_value, default=None)
    )


def _first_difference(value: Any, wanted: Any, tolerance: float) -> str:
    if not isinstance(wanted, Tensor):
        return f"It should return {wanted!r}, and returned {repr(value)[:300]}."
    wrong = ~close_entries(value, wanted, tolerance)
    place = tuple(wrong.nonzero()[0].tolist())
    numbers = f"should be {wanted[place].item():.4g}, and is {value[place].item():.4g}."
    if not place:
        return f"Its value {numbers}"
    count = f"{int(wrong.sum())} of its {wrong.numel()} values are off."
    return f"{count} The one at {list(place)} {numbers}"


def _axes(tensor: Tensor, trial: Trial) -> str:
    names = {size: axis for axis, size in trial.sizes.items() if size > 1}
    return f"[{', '.join(f'{names[n]}={n}' if n in names else str(n) for n in tensor.shape)}]"


def _described(arguments: dict[str, Any]) -> str:
    return "; ".join(
        f"{name} of shape {list(value.shape)}"
        if isinstance(value, Tensor)
        else f"{name} = {value!r}"
        for name, value in arguments.items()
    )
