"""Run a lesson's stage of the model class with the package's loop, search and stored weights."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn

from pgtutor.batches import Batch
from pgtutor.model import ModelOutput, PointerGenerator, State


def completed(stage: Any) -> Any:
    """A subclass of `stage`, from lesson 03 on, that also has what later lessons add to its API."""
    if issubclass(stage, PointerGenerator):
        return stage
    takes_coverage = len(inspect.signature(stage.step).parameters) == 5

    class Completed(stage):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            if not takes_coverage:  # Every stored model has one, if only of zeros.
                self.w_c = nn.Parameter(torch.zeros_like(self.v))

        def forward(self, batch: Batch) -> ModelOutput:
            own = super().forward(batch)
            attention = own.attention if own.attention.dim() == 4 else own.attention[:, None]
            coverage, used = getattr(own, "coverage", None), getattr(own, "p_gen_used", own.p_gen)
            return ModelOutput(
                own.encoded, own.log_likelihood, attention, coverage, own.p_gen, used
            )

        def step(
            self, encoded: Any, previous: Tensor, state: State, coverage: Tensor
        ) -> tuple[Tensor, Tensor, State, Tensor]:
            """A stage has no beam axis, so each hypothesis becomes a row of the batch."""
            shape = previous.shape
            rows = (part.repeat_interleave(shape[1], dim=0) for part in vars(encoded).values())
            given = [type(encoded)(*rows), previous.reshape(-1, 1), state]
            if takes_coverage:
                *found, after = super().step(*given, coverage.flatten(0, 1)[:, None])
                coverage = after.reshape(coverage.shape)
            else:
                found = super().step(*given)
            return found[0].reshape(*shape, -1), found[1].reshape(shape), found[2], coverage

    Completed.__name__ = stage.__name__
    return Completed
