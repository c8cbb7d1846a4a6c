"""Pointer dropout (Point-less): in training, turn the pointer off for some whole summaries."""

import torch
from torch import Tensor

from pgtutor.text import UNK


def draw_dropped(
    targets: Tensor,  # [batch, tgt]
    rate: float,
) -> Tensor:  # [batch]  True where the pointer is off
    """Choose the summaries to write without the pointer: one draw a summary, not one a word."""
    return torch.rand(len(targets), device=targets.device) < rate


def drop_pointer(
    switch: Tensor,  # [batch, tgt]  the logit of p_gen
    dropped: Tensor,  # [batch]
) -> Tensor:  # [batch, tgt]
    """p_gen = 1 throughout a dropped summary, which is a logit of infinity."""
    return switch.masked_fill(dropped[:, None], torch.inf)


def reachable_targets(
    targets: Tensor,  # [batch, tgt]  extended ids
    dropped: Tensor,  # [batch]
    vocab: int,
) -> Tensor:  # [batch, tgt]
    """Without the pointer an OOV word has probability 0, so its target becomes UNK."""
    return targets.masked_fill(dropped[:, None] & (targets >= vocab), UNK)
