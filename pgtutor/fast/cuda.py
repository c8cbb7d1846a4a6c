"""Additive attention for a GPU: it keeps no [batch, tgt, src, hidden].

It is ordinary torch, so it also serves a CPU when a mask has gaps, and is tested there.
"""

from typing import Any

import torch
from torch import Tensor

STEPS_A_PIECE = 8  # Scoring only this many decoder steps at once bounds the memory.


def attend_in_turn(
    keys: Tensor,  # [batch, src, hidden]
    queries: Tensor,  # [batch, tgt, hidden]
    v: Tensor,  # [hidden]
    w_c: Tensor | None,  # [hidden]  None without coverage
    heads: int,
    source_mask: Tensor,  # [batch, src]
) -> tuple[Tensor, Tensor | None]:  # [batch, heads, tgt, src] and [batch, tgt, src]
    """The attention of every step of teacher forcing, and the coverage before each step."""
    if w_c is None:
        pieces = queries.split(STEPS_A_PIECE, dim=1)
        attentions = [_attend(keys, piece, v, None, heads, source_mask, None) for piece in pieces]
        return torch.cat(attentions, dim=2), None

    coverage = torch.zeros_like(source_mask[:, None], dtype=v.dtype)  # [batch, 1, src]
    attentions, coverages = [], []
    for query in queries.split(1, dim=1):
        attention = _attend(keys, query, v, w_c, heads, source_mask, coverage)
        attentions.append(attention)
        coverages.append(coverage)
        coverage = coverage + attention[:, 0]  # The first head is the pointer's.
    return torch.cat(attentions, dim=2), torch.cat(coverages, dim=1)


def _attend(
    keys: Tensor,  # [batch, src, hidden]
    queries: Tensor,  # [batch, tgt, hidden]
    v: Tensor,  # [hidden]
    w_c: Tensor | None,  # [hidden]  None without coverage
    heads: int,
    source_mask: Tensor,  # [batch, src]
    coverage: Tensor | None,  # [batch, tgt, src]
) -> Tensor:  # [batch, heads, tgt, src]
    """The attention of queries whose coverage is already known."""
    scores = _Scores.apply(keys, queries, v, w_c, coverage, heads)
    return scores.masked_fill(~source_mask[:, None, None], -torch.inf).softmax(dim=-1)


def _tanh(keys: Tensor, queries: Tensor, w_c: Tensor | None, coverage: Tensor | None) -> Tensor:
    total = keys[:, None] + queries[:, :, None]  # [batch, tgt, src, hidden]
    if w_c is not None and coverage is not None:
        total.addcmul_(coverage[..., None], w_c)
    return total.tanh_()


class _Scores(torch.autograd.Function):
    """Each head's scores. The backward pass computes the tanh again, so that it is not kept."""

    @staticmethod
    def forward(
        ctx: Any,
        keys: Tensor,
        queries: Tensor,
        v: Tensor,
        w_c: Tensor | None,
        coverage: Tensor | None,
        heads: int,
    ) -> Tensor:
        ctx.save_for_backward(keys, queries, v, w_c, coverage)
        terms = _tanh(keys, queries, w_c, coverage).mul_(v)
        return terms.unflatten(-1, (heads, -1)).sum(dim=-1).permute(0, 3, 1, 2).contiguous()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        keys, queries, v, w_c, coverage = ctx.saved_tensors
        d_scores = gradients[0].permute(0, 2, 3, 1)[..., None]  # [batch, tgt, src, heads, 1]
        heads = d_scores.size(3)
        tanh = _tanh(keys, queries, w_c, coverage).unflatten(-1, (heads, -1))
        d_v = (d_scores * tanh).sum(dim=(0, 1, 2)).flatten()
        d_total = (d_scores * (1 - tanh**2)).flatten(-2) * v  # [batch, tgt, src, hidden]
        d_w_c = d_coverage = None
        if w_c is not None and coverage is not None:
            d_w_c = (d_total * coverage[..., None]).sum(dim=(0, 1, 2))
            d_coverage = (d_total * w_c).sum(dim=-1)
        return d_total.sum(dim=1), d_total.sum(dim=2), d_v, d_w_c, d_coverage, None
