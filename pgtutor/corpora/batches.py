"""Examples as ids, padded batches of them, and the order in which training meets them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pgtutor.text import END, PAD, START, UNK, ExtendedVocabulary, Vocabulary

Ids = Sequence[int] | NDArray[np.integer]
POOL_BATCHES = 50  # Articles are sorted by length within pools of this many batches.


@dataclass(frozen=True)
class Example:
    source: Ids  # extended ids
    target: Ids  # extended ids, then END unless the summary was cut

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
        """The same example with a shorter article: words that fell off can no longer be copied."""
        source, target = np.asarray(self.source[:max_source]), np.asarray(self.target)
        # Unknown words are numbered in order of appearance, so the lost ones are the highest.
        return Example(source, np.where(target > max(source.max(), vocab - 1), UNK, target))


@dataclass(frozen=True)
class Batch:
    source: Tensor  # [batch, src]  extended ids
    inputs: Tensor  # [batch, tgt]  START, then the targets one step late
    targets: Tensor  # [batch, tgt]  extended ids

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Batch":
        targets = padded([example.target for example in examples])
        inputs = targets.roll(1, dims=1)
        inputs[:, 0] = START
        inputs[targets == PAD] = PAD
        return cls(padded([example.source for example in examples]), inputs, targets)

    def to(self, device: torch.device) -> "Batch":
        tensors = (getattr(self, field.name) for field in fields(self))
        if device.type == "cuda":  # From pinned memory, the copy does not hold the host up.
            return Batch(*(x.pin_memory().to(device, non_blocking=True) for x in tensors))
        return Batch(*(tensor.to(device) for tensor in tensors))


def padded(rows: Sequence[Ids]) -> Tensor:
    table = np.full((len(rows), max(map(len, rows))), PAD, dtype=np.int64)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return torch.from_numpy(table)


class BatchOrder:
    """Which examples make each step's batch. It depends on the seed and step alone, so a resumed
    run needs no stored position. Every epoch meets every example once."""

    def __init__(self, lengths: NDArray[np.integer], batch_size: int, seed: Sequence[int]) -> None:
        self.lengths, self.batch_size, self.seed = lengths, batch_size, seed
        self.per_epoch = -(-len(lengths) // batch_size)
        self._epoch = -1

    def __getitem__(self, step: int) -> NDArray[np.int64]:
        epoch, position = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            self._shuffle(epoch)
        start = self._batches[position] * self.batch_size
        return self._examples[start : start + self.batch_size]

    def _shuffle(self, epoch: int) -> None:
        random = np.random.default_rng([*self.seed, epoch])
        self._examples = random.permutation(len(self.lengths))
        size = POOL_BATCHES * self.batch_size
        for start in range(0, len(self.lengths), size):
            pool = self._examples[start : start + size]
            pool[:] = pool[np.argsort(self.lengths[pool], kind="stable")]
        self._batches = random.permutation(self.per_epoch)
        self._epoch = epoch
