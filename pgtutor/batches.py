"""An article and its summary as ids, and padded batches of those."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pgtutor.text import END, PAD, START, UNK, ExtendedVocabulary, Vocabulary

Ids = Sequence[int] | NDArray[np.integer]


@dataclass(frozen=True)
class Example:
    """One article and its summary."""

    source: Ids  # the article, in the ids of its own `ExtendedVocabulary`
    target: Ids  # the summary in the same ids, then END unless it was truncated

    @classmethod
    def encode(
        cls,
        source: list[str],
        target: list[str],
        vocabulary: Vocabulary,
        max_source: int,
        max_target: int,
    ) -> "Example":
        source = source[:max_source]
        extended = ExtendedVocabulary(vocabulary, source)
        return cls(extended.encode(source), [*extended.encode(target), END][:max_target])

    def cut(self, max_source: int, vocab: int) -> "Example":
        """Truncate the article. A target word that can then no longer be copied becomes UNK."""
        source, target = np.asarray(self.source[:max_source]), np.asarray(self.target)
        # OOV words are numbered in order of appearance, so the lost ones have the highest ids.
        return Example(source, np.where(target > max(source.max(), vocab - 1), UNK, target))


@dataclass(frozen=True)
class Batch:
    """Several examples, padded to the same lengths."""

    source: Tensor  # [batch, src]  extended ids
    inputs: Tensor  # [batch, tgt]  what the decoder is fed: START, then the targets one step late
    targets: Tensor  # [batch, tgt]  extended ids

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Batch":
        targets = padded([example.target for example in examples])
        inputs = targets.roll(1, dims=1)
        inputs[:, 0] = START
        inputs[targets == PAD] = PAD
        return cls(padded([example.source for example in examples]), inputs, targets)

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.source.to(device), self.inputs.to(device), self.targets.to(device))


def padded(rows: Sequence[Ids]) -> Tensor:
    """Stack rows of ids into one tensor, filling the shorter ones with PAD."""
    table = np.full((len(rows), max(map(len, rows))), PAD, dtype=np.int64)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return torch.from_numpy(table)
