"""The pointer: write a word by choosing it from the vocabulary or copying it from the article."""

import torch
import torch.nn.functional as F
from torch import Tensor

LOG_ZERO = -1e4  # Stands in for log 0: exp() of it is 0, but it keeps gradients finite.


def switch_logits(
    context: Tensor,  # [batch, tgt, hidden]  h*_t
    states: Tensor,  # [batch, tgt, hidden]  s_t
    inputs: Tensor,  # [batch, tgt, hidden]  x_t
    weights: Tensor,  # [hidden]  w_h, w_s and w_x end to end: as wide as all three
    bias: Tensor,  # []
) -> Tensor:  # [batch, tgt]
    """Equation 8, p_gen = sigmoid(w_h . h*_t + w_s . s_t + w_x . x_t + b_ptr), as a logit."""
    return torch.cat([context, states, inputs], dim=-1) @ weights + bias


def copy_distribution(
    attention: Tensor,  # [batch, tgt, src]
    source: Tensor,  # [batch, src]  extended ids
    ext: int,
) -> Tensor:  # [batch, tgt, ext]
    """From equation 9: p_copy(w) = the sum of a_ti over the positions i that hold w."""
    batch, tgt, _ = attention.shape
    ids = source[:, None, :].expand_as(attention)
    return attention.new_zeros(batch, tgt, ext).scatter_add(-1, ids, attention)


def final_distribution(
    p_vocab: Tensor,  # [batch, tgt, vocab]
    p_copy: Tensor,  # [batch, tgt, ext]
    p_gen: Tensor,  # [batch, tgt]
) -> Tensor:  # [batch, tgt, ext]
    """Equation 9: p(w) = p_gen p_vocab(w) + (1 - p_gen) p_copy(w)"""
    p_vocab = F.pad(p_vocab, (0, p_copy.size(-1) - p_vocab.size(-1)))
    return p_gen[..., None] * p_vocab + (1 - p_gen[..., None]) * p_copy


def target_copy_probability(
    attention: Tensor,  # [batch, tgt, src]
    source: Tensor,  # [batch, src]  extended ids
    targets: Tensor,  # [batch, tgt]  extended ids
) -> Tensor:  # [batch, tgt]
    """p_copy of the target word alone: training needs no other entry of the distribution."""
    return (attention * (source[:, None, :] == targets[:, :, None])).sum(dim=-1)


def target_log_likelihood(
    log_p_vocab: Tensor,  # [batch, tgt]  of the target; LOG_ZERO outside the vocabulary
    p_copy: Tensor,  # [batch, tgt]  of the target
    switch: Tensor,  # [batch, tgt]  the logit of p_gen
) -> Tensor:  # [batch, tgt]
    """Equation 9 for the target, in log space so that a p_gen of 0 or 1 cannot give log 0."""
    log_p_copy = torch.where(p_copy > 0, p_copy.clamp(min=1e-30).log(), LOG_ZERO)
    return torch.logaddexp(F.logsigmoid(switch) + log_p_vocab, F.logsigmoid(-switch) + log_p_copy)
