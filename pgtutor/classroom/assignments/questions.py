"""The three kinds of question that a source's `questions` cell lists."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pgtutor.classroom.exercise import Draw, Exercise, Function

Inputs = Callable[[Draw], tuple[Any, ...]]


class Code:
    """A function to write. `visible` points are all or nothing; `hidden` ones come test by test.

    `options` are those of an Exercise: `mistakes`, `gradients`, `constants` and `tolerance`.
    """

    def __init__(
        self, solution: Function, inputs: Inputs, visible: float, hidden: float, **options: Any
    ) -> None:
        self.exercise = Exercise(solution, inputs, **options)
        self.name, self.visible, self.hidden = solution.__name__, visible, hidden
        self.points = visible + hidden


class Bug(Code):
    """A function to mend, for all its points or none. The class seed picks one of `bugs`.

    Each is {what is wrong: (a piece of the solution's text, what stands there in the handout)}.
    """

    def __init__(
        self,
        solution: Function,
        inputs: Inputs,
        hidden: float,
        bugs: Mapping[str, tuple[str, str]],
        **options: Any,
    ) -> None:
        super().__init__(solution, inputs, 0, hidden, **options)
        self.bugs = bugs


@dataclass(frozen=True)
class Written:
    """Answered in the text cell that starts with "**Answer: NAME**", and marked by a person."""

    name: str
    points: float
    rubric: str
