"""The three kinds of question that an assignment lists in its `questions` cell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pgtutor.classroom.exercise import Draw, Exercise, Function

Inputs = Callable[[Draw], tuple[Any, ...]]


class Code:
    """A question that asks for the function `solution`. `inputs` makes its arguments from a Draw.

    The `visible` points need all visible tests to pass. The `hidden` points are earned test by
    test. `options` are an Exercise's `mistakes`, `gradients`, `constants` and `tolerance`.
    A question added after a source was handed out names the `edition` that first has it, so that
    older handouts are graded without it.
    """

    def __init__(
        self,
        solution: Function,
        inputs: Inputs,
        visible: float,
        hidden: float,
        *,
        edition: int = 1,
        **options: Any,
    ) -> None:
        self.edition = edition
        self.exercise = Exercise(solution, inputs, **options)
        self.name, self.visible, self.hidden = solution.__name__, visible, hidden
        self.points = visible + hidden


class Bug(Code):
    """A question that asks to fix a bug planted in `solution`, for all `hidden` points or none.

    `bugs` is {description: (text in the solution, its replacement)}. The class seed picks one.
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
    """A question answered in the cell that starts with "**Answer: NAME**", and marked by hand."""

    name: str
    points: float
    rubric: str
    edition: int = 1
