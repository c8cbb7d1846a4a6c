"""Who takes a step: one process, or several under `torchrun`, each with part of the batch."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import NDArray
from torch import Tensor, nn

from pgtutor.config import TrainingConfig
from pgtutor.corpora.batches import Batch
from pgtutor.model import PointerGenerator
from pgtutor.support.devices import choose_device
from pgtutor.support.progress import log
from pgtutor.text import PAD
from pgtutor.training.objective import objective

PATIENCE = timedelta(hours=2)  # The others wait while the first process encodes the corpus.


class Solo:
    rank, size = 0, 1

    def __init__(self, device: torch.device | None = None) -> None:
        self.device = device or torch.device("cpu")

    def share(self, rows: NDArray[Any]) -> NDArray[Any]:
        """This process's part of a batch."""
        return rows

    def start(self, model: PointerGenerator) -> None:
        """Call once the model has the weights to go on from."""

    def backward(
        self, model: PointerGenerator, batch: Batch, config: TrainingConfig
    ) -> dict[str, Tensor]:
        """Leave the whole batch's gradient in the model, and return its measures."""
        measures = objective(model, batch, config)
        measures["loss"].backward()
        return {name: value.detach() for name, value in measures.items()}

    def wait(self) -> None:
        """Until every process has come this far."""


ALONE = Solo()


class Team(Solo):
    """Only the first process writes. All read the run folder, so machines must share it."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.rank, self.size = device, dist.get_rank(), dist.get_world_size()

    def share(self, rows: NDArray[Any]) -> NDArray[Any]:
        if len(rows) < self.size:  # If all take all of it, the mean is the same.
            return rows
        parts = np.array_split(rows, self.size)
        if self.device.type == "cpu":
            # Skipping the earlier rows' draws gives pointer dropout the mask of a single process.
            torch.rand(sum(map(len, parts[: self.rank])))
        else:
            torch.manual_seed(torch.initial_seed() + (self.rank << 32))
        return parts[self.rank]

    def start(self, model: PointerGenerator) -> None:
        self.parallel = nn.parallel.DistributedDataParallel(_Objective(model))

    def backward(
        self, model: PointerGenerator, batch: Batch, config: TrainingConfig
    ) -> dict[str, Tensor]:
        """The loss is a mean over tokens, so a process weighs as much as its share of them."""
        own = (batch.targets != PAD).sum()
        dist.all_reduce(everybodys := own.clone())
        measures, weight = self.parallel(batch, config), own / everybodys
        (measures["loss"] * weight * self.size).backward()  # DDP divides by the size again.
        dist.all_reduce(means := torch.stack(list(measures.values())).detach() * weight)
        return dict(zip(measures, means, strict=True))

    def wait(self) -> None:
        dist.barrier()


class _Objective(nn.Module):
    def __init__(self, model: PointerGenerator) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch, config: TrainingConfig) -> dict[str, Tensor]:
        measures = objective(self.model, batch, config)
        # DDP waits for a gradient from every weight, and these two are not always used.
        return measures | {"loss": measures["loss"] + 0 * (self.model.w_c + self.model.v).sum()}


@contextmanager
def joining(device: torch.device) -> Iterator[Solo]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield Solo(device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(device := choose_device(f"cuda:{os.environ['LOCAL_RANK']}"))
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    team, level = Team(device), log.level
    log.setLevel(logging.ERROR if team.rank else level)
    yield team
    log.setLevel(level)
    dist.destroy_process_group()  # Not after an error, when it could wait for a dead process.
