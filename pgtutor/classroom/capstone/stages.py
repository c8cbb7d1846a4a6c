"""Run a stage of lesson 13 on the definitions in a `whole-model` handout."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from pgtutor.classroom.exercise import AXIS_SIZES, Draw


def run_stage(number: int, case: int, definitions: Callable[[], list[Any]]) -> dict[str, Any]:
    """Run all of a stage's probes on a notebook's definitions, and return what they found."""
    from pgtutor_exercises.capstone.stages import STAGES, missing_names

    try:
        file = SimpleNamespace(**{defined.__name__: defined for defined in definitions()})
    except NameError as error:
        raise NotImplementedError(str(error)) from None
    if missing_names(file, number):
        raise NotImplementedError
    seed, trial = divmod(case, len(AXIS_SIZES))
    return {
        f"{name} ({title})": value
        for title, probe in STAGES[number - 1].parts.items()
        for name, value in probe(file, Draw(trial, seed)).items()
        # The matrices' gradients would make a handout huge, and the biases' show the same faults.
        if not (name.startswith("the gradient") and value.dim() > 1)
    }
