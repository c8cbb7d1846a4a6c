"""The same model trained the usual way: a decoder step at a time, through the whole of p(w)."""

import torch
from torch import Tensor

from pgtutor.batches import Batch
from pgtutor.model import PointerGenerator
from pgtutor.text import PAD


def step_by_step_loss(model: PointerGenerator, batch: Batch) -> Tensor:
    """The likelihood loss."""
    encoded, state = model.encode(batch.source)
    coverage = torch.zeros_like(encoded.mask[:, None], dtype=torch.float32)
    p_targets = []
    for previous, target in zip(batch.inputs.split(1, 1), batch.targets.split(1, 1), strict=True):
        p_word, _, state, coverage = model.step(encoded, previous, state, coverage)
        p_targets.append(p_word[:, 0].gather(1, target))
    return -torch.cat(p_targets, dim=1)[batch.targets != PAD].log().mean()
