"""Data-parallel training (DDP) under `torchrun`: each process takes a share of every batch.

Only rank 0 writes. Every rank reads the run folder, so the machines must share a file system.
"""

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

from pgtutor.batches import Batch
from pgtutor.config import TrainingConfig
from pgtutor.model import PointerGenerator
from pgtutor.support.devices import choose_device
from pgtutor.support.progress import log
from pgtutor.text import PAD
from pgtutor.trainer import LossFunction

TIMEOUT = timedelta(hours=2)  # The other ranks wait while rank 0 encodes the corpus.


def world_size() -> int:
    """How many processes train together."""
    return int(os.environ.get("WORLD_SIZE", 1)) if "TORCHELASTIC_RUN_ID" in os.environ else 1


def rank() -> int:
    """This process's number among them, from 0."""
    return int(os.environ["RANK"]) if world_size() > 1 else 0


def barrier() -> None:
    """Wait until every process has come this far."""
    if world_size() > 1:
        dist.barrier()


@contextmanager
def process_group(device: torch.device) -> Iterator[torch.device]:
    """Join the other processes, if there are any, and yield this process's device."""
    if world_size() == 1:
        yield device
        return
    if device.type == "cuda":
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=TIMEOUT)
    level = log.level
    log.setLevel(logging.ERROR if rank() else level)
    yield device
    log.setLevel(level)
    dist.destroy_process_group()  # Not after an error, when it could wait for a dead process.


def shard(rows: NDArray[Any], device: torch.device) -> NDArray[Any]:
    """This process's share of a batch's rows. It also moves the process's random state on."""
    if not 1 < world_size() <= len(rows):  # If all take all of a tiny batch, the mean is the same.
        return rows
    shards = np.array_split(rows, world_size())
    if device.type == "cpu":
        # Skipping the earlier rows' draws gives pointer dropout the mask of a single process.
        torch.rand(sum(map(len, shards[: rank()])))
    else:
        torch.manual_seed(torch.initial_seed() + (rank() << 32))
    return shards[rank()]


def shared(loss_function: LossFunction, model: PointerGenerator) -> LossFunction:
    """The same loss. Under DDP, its values and gradients are those of the whole batch."""
    if world_size() == 1:
        return loss_function
    return nn.parallel.DistributedDataParallel(_Loss(loss_function, model))


class _Loss(nn.Module):
    def __init__(self, loss_function: LossFunction, model: PointerGenerator) -> None:
        super().__init__()
        self.loss_function = loss_function
        self.weights = nn.ParameterList(model.parameters())  # DDP averages their gradients.

    def forward(
        self, model: PointerGenerator, batch: Batch, config: TrainingConfig
    ) -> dict[str, Tensor]:
        """The loss is a mean over tokens, so a process is weighted by its share of the tokens."""
        tokens = (batch.targets != PAD).sum()
        all_tokens = tokens.clone()
        dist.all_reduce(all_tokens)
        metrics, share = self.loss_function(model, batch, config), tokens / all_tokens
        means = torch.stack(list(metrics.values())).detach() * share
        dist.all_reduce(means)
        # DDP waits for a gradient from every weight, and these two are not always used.
        local = (metrics["loss"] + 0 * (model.w_c + model.v).sum()) * share * world_size()
        metrics = dict(zip(metrics, means, strict=True))
        # The value is the whole batch's, and the gradient is this process's.
        return metrics | {"loss": metrics["loss"] + (local - local.detach())}
