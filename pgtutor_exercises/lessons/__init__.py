"""The exercises that `check` knows. Each module here lists one lesson's in its EXERCISES."""

from importlib import import_module
from pkgutil import iter_modules

from pgtutor import UserError
from pgtutor.classroom.exercise import Exercise, Function, snake_case

_LESSONS = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
EXERCISES = {exercise.name: exercise for lesson in _LESSONS for exercise in lesson.EXERCISES}


def exercise_for(function: Function, name: str | None = None) -> Exercise:
    """Find the exercise named within `name` or the function's name. The longest match wins."""
    if not callable(function):
        raise UserError(
            f"Pass the function itself, as in check(my_function), not {type(function).__name__}."
        )
    name = name or getattr(function, "__name__", "")
    if not (found := [known for known in EXERCISES if f"_{known}_" in f"_{snake_case(name)}_"]):
        raise UserError(
            f"The name '{name}' holds no exercise's name. Rename the function, or give one of "
            f"these as the second argument: {', '.join(EXERCISES)}."
        )
    return EXERCISES[max(found, key=len)]
