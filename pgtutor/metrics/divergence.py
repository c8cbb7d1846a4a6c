"""Measure how much attention heads differ on the same text."""

import torch
from torch import Tensor


def head_divergence(
    attention: Tensor,  # [batch, heads, tgt, src]  heads of several models may be stacked
    real: Tensor,  # [batch, tgt]
) -> Tensor:  # [batch, heads, heads]
    """Return KL(row head || column head) in nats, averaged over each summary's unpadded steps."""
    log_attention = attention.clamp(min=1e-12).log()
    weighted = attention * real[:, None, :, None] / real.sum(dim=1)[:, None, None, None]
    cross = torch.einsum("bjts,bkts->bjk", weighted, log_attention)
    return cross.diagonal(dim1=1, dim2=2)[..., None] - cross
