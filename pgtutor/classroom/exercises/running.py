"""Exercises of lesson 11: planning and reading a training run."""

from typing import Any

from pgtutor.classroom.exercise import Draw, Exercise

History = list[dict[str, Any]]


def epochs(steps: int, late_steps: int, batch: int, late_batch: int, articles: int) -> float:
    return ((steps - late_steps) * batch + late_steps * late_batch) / articles


def learning_rate(step: int, steps: int, warm_up: int, peak: float) -> float:
    return peak * min((step + 1) / warm_up, 1 - step / steps)


def best_step(history: History) -> int:
    return _lowest([line for line in history if line["phase"] == history[-1]["phase"]])


def _lowest(history: History) -> int:
    validated = [line for line in history if "validation" in line]
    return min(validated, key=lambda line: line["validation"]["loss"])["step"]


def _history(draw: Draw) -> tuple[History]:
    """Make a training history in which penalties raise the loss of the late phase."""
    late = draw.rng.sample([3.3, 3.4], 2)
    losses = [None, 3.1, None, *late, None, 3.5]
    lines: History = []
    for n, loss in enumerate(losses, 1):
        line = {"step": 100 * n, "phase": "base" if n < 4 else "late"}
        lines.append(line | {"validation": {"loss": loss}} if loss else line)
    return (lines,)


EXERCISES = (
    Exercise(
        epochs,
        lambda draw: (draw.rng.randrange(3000, 5000), 800, 32, 16, 50_000),
        {
            "the late steps counted twice: `steps` is the total of both phases.": (
                lambda steps, late, *rest: epochs(steps + late, late, *rest)
            ),
            "the late phase has a batch size of its own.": (
                lambda steps, late, batch, late_batch, articles: steps * batch / articles
            ),
        },
    ),
    Exercise(
        learning_rate,
        lambda draw: ((0, 30, 500, 999)[draw.trial % 4], 1000, 100, 0.5),
        {
            "step 0 has a rate of zero, and is wasted. The rise is (step + 1) / warm_up.": (
                lambda step, steps, warm_up, peak: peak * min(step / warm_up, 1 - step / steps)
            ),
        },
    ),
    Exercise(
        best_step,
        _history,
        {
            "the phases have different losses, so compare within the last phase only.": _lowest,
            "this is the last step, which need not be the best.": lambda lines: lines[-1]["step"],
        },
    ),
)
