"""What an exercise is: a reference, random inputs for it, and the usual wrong answers."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

Function = Callable[..., Any]
# Within a trial no two axes have the same size, so that swapped axes cannot pass. The last trial
# has one article and one step, as the start of decoding does.
AXIS_SIZES = (
    {"batch": 3, "src": 7, "tgt": 5, "heads": 2, "hidden": 12, "vocab": 11, "ext": 14},
    {"batch": 2, "src": 9, "tgt": 4, "heads": 3, "hidden": 15, "vocab": 8, "ext": 13},
    {"batch": 4, "src": 10, "tgt": 7, "heads": 3, "hidden": 6, "vocab": 9, "ext": 12},
    {"batch": 1, "src": 6, "tgt": 1, "heads": 2, "hidden": 8, "vocab": 7, "ext": 9},
)
_WORDS = [*["the"] * 3, "a", "crew", "ferry", "rafts", "found", "reached", "skipper", "fire", "sea"]


class Draw:
    """Random inputs for one trial. Shapes are given by their axes' names, as in "batch tgt src"."""

    def __init__(self, trial: int, seed: int = 0) -> None:
        self.trial, self.sizes = trial, AXIS_SIZES[trial % len(AXIS_SIZES)]
        self.rng = self.dice = random.Random(1000 * seed + trial)  # Older sources say `dice`.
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
        """No special ids. Each row of three or more repeats a word and has the highest id."""
        ids = torch.randint(4, self[below], self.shape(axes), generator=self._generator)
        if ids.size(-1) >= 3:
            ids[..., 2], ids[..., 1] = ids[..., 0], self[below] - 1
        return ids

    def mask(self, axes: str) -> Tensor:
        """False on padding, of which the first row has none and each later row more."""
        rows, length = self.shape(axes)
        return torch.arange(length) < (length - 2 * torch.arange(rows)).clamp(min=1)[:, None]

    def flags(self, axis: str) -> Tensor:
        """True and False in turn."""
        return (torch.arange(self[axis]) + self.trial) % 2 == 0

    def words(self, count: int) -> list[str]:
        """From so few words that many repeat."""
        return self.rng.choices(_WORDS, k=count)


@dataclass(frozen=True)
class Exercise:
    reference: Function
    inputs: Callable[[Draw], tuple[Any, ...]]
    # What to tell a learner whose function behaves like this wrong one.
    mistakes: Mapping[str, Any] = field(default_factory=dict)
    gradients: bool = False  # whether training needs the reference's gradients too
    constants: tuple[str, ...] = ()  # arguments that are never trained, so need no gradient
    tolerance: float = 1e-4
    # For a random function, in place of comparing values: what is wrong with it, or None.
    statistics: Callable[[Function], str | None] | None = None

    @property
    def name(self) -> str:
        return self.reference.__name__
