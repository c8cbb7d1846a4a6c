"""The order in which training meets its examples."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# Handouts of the assignment `heads` that students already hold import these two from here.
from pgtutor.batches import Batch, Example  # noqa: F401

POOL_BATCHES = 50  # Articles are sorted by length within pools of this many batches.


class BatchOrder:
    """Which examples make each step's batch. It depends on the seed and step alone, so a resumed
    run needs no stored position. Every epoch meets every example once."""

    def __init__(self, lengths: NDArray[np.integer], batch_size: int, seed: Sequence[int]) -> None:
        self.lengths, self.batch_size, self.seed = lengths, batch_size, seed
        self.per_epoch = math.ceil(len(lengths) / batch_size)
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
