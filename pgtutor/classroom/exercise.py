"""An exercise consists of a reference function, random inputs, and common wrong answers."""

import random
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

Function = Callable[..., Any]
# In each test case the axes differ in size, so that swapped axes cannot pass. But the last case
# has one article and one step, as the start of decoding does.
AXIS_SIZES = (
    {"batch": 3, "src": 7, "tgt": 5, "heads": 2, "hidden": 12, "vocab": 11, "ext": 14},
    {"batch": 2, "src": 9, "tgt": 4, "heads": 3, "hidden": 15, "vocab": 8, "ext": 13},
    {"batch": 4, "src": 10, "tgt": 7, "heads": 3, "hidden": 6, "vocab": 9, "ext": 12},
    {"batch": 1, "src": 6, "tgt": 1, "heads": 2, "hidden": 8, "vocab": 7, "ext": 9},
)
_WORDS = [*["the"] * 3, "a", "crew", "ferry", "rafts", "found", "reached", "skipper", "fire", "sea"]


class Draw:
    """Makes the random inputs of test case number `trial`, the same for the same `seed`.

    Shapes are axis names, as in `draw.normal("batch tgt src")`. `draw["src"]` is an axis's size.
    """

    def __init__(self, trial: int, seed: int = 0) -> None:
        self.trial, self.sizes = trial, AXIS_SIZES[trial % len(AXIS_SIZES)]
        self.rng = random.Random(1000 * seed + trial)
        self._generator = torch.Generator().manual_seed(1000 * seed + trial)

    def __getitem__(self, axis: str) -> int:
        return self.sizes[axis]

    def shape(self, axes: str) -> list[int]:
        return [self[axis] for axis in axes.split()]

    def normal(self, axes: str) -> Tensor:
        return torch.randn(self.shape(axes), generator=self._generator)

    def uniform(self, axes: str) -> Tensor:
        return torch.rand(self.shape(axes), generator=self._generator)

    def distribution(self, axes: str) -> Tensor:
        return (1.5 * self.normal(axes)).softmax(dim=-1)

    def ids(self, axes: str, below: str = "ext") -> Tensor:
        """Word ids below the size `below`. Rows of 3 or more have a repeat and the highest id."""
        ids = torch.randint(4, self[below], self.shape(axes), generator=self._generator)
        if ids.size(-1) >= 3:
            ids[..., 2], ids[..., 1] = ids[..., 0], self[below] - 1
        return ids

    def mask(self, axes: str) -> Tensor:
        """A mask that is False on padding. The first row has none, and each later row more."""
        rows, length = self.shape(axes)
        return torch.arange(length) < (length - 2 * torch.arange(rows)).clamp(min=1)[:, None]

    def flags(self, axis: str) -> Tensor:
        """A vector of alternating True and False."""
        return (torch.arange(self[axis]) + self.trial) % 2 == 0

    def one_of(self, *values: Any) -> Any:
        """One of the values for each test case, in turn."""
        return values[self.trial % len(values)]

    def words(self, count: int) -> list[str]:
        """Random words, from a vocabulary so small that many repeat."""
        return self.rng.choices(_WORDS, k=count)


@dataclass(frozen=True)
class Trial:
    """The one input for an answer that is not simply called, such as a class."""

    about: str  # what the answer is given, for messages
    run: Callable[[Any], dict[str, Any]]  # uses the answer, and returns what it found, by name


@dataclass(frozen=True)
class Exercise:
    """A right answer, the inputs on which to compare others with it, and the rules they obey."""

    reference: Function
    inputs: Callable[[Draw], tuple[Any, ...]]
    # {message: wrong function}. A learner whose code behaves like one gets its message.
    mistakes: Mapping[str, Any] = field(default_factory=dict)
    gradients: bool = False  # whether gradients must match the reference's too
    constants: tuple[str, ...] = ()  # arguments that are never trained, so need no gradient
    tolerance: float = 1e-4
    loopless: bool = False  # whether the lesson asks for it "without a loop"
    by_hand: bool = False  # whether the lesson asks for it "without autograd"
    # Tests a random function, whose values cannot be compared. Returns a message if it is wrong.
    statistics: Callable[[Function], str | None] | None = None
    # For a long exercise, {title: inputs}. Each stage needs a little more of the answer to work.
    stages: Mapping[str, Callable[[Draw], tuple[Any, ...]]] = field(default_factory=dict)
    cases: int = len(AXIS_SIZES)  # how many inputs are tried, in each stage

    @classmethod
    def in_stages(
        cls, reference: Function, stages: Mapping[str, Any], mistakes: Mapping[str, Any]
    ) -> "Exercise":
        """A long exercise whose stages are trials. Whole models need a wider tolerance."""
        return cls(reference, [*stages.values()][-1], mistakes, tolerance=1e-3, stages=stages)

    @property
    def name(self) -> str:
        return snake_case(self.reference.__name__)


def snake_case(name: str) -> str:
    """Exercises go by one kind of name: the class MyCopyingModel is my_copying_model."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
