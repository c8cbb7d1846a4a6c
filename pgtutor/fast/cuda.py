"""Additive attention for a GPU: it keeps no [batch, tgt, src, hidden], and never reads a value.

It is ordinary torch, so it also runs, and is tested, on a CPU. On a card each small function
becomes one fused kernel, and the step-by-step loop of coverage is replayed as a CUDA graph.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.fast.fusing import fused, standard_layout
from pgtutor.fast.graphs import replayed

STEPS_A_PIECE = 8  # It bounds the memory. The last piece is padded, so that one kernel does all.
GRAPH_STEPS = 25  # A graph has fixed shapes, so summaries are padded to a multiple of this.

# Below, every tensor has the axes [batch, heads, tgt, src, hidden], with size 1 where it lacks one.
# Only batch and src vary. These are their places in g, in v, and in the arguments of `_tanh`.
_G, _V, _INSIDE = (0, 3), (), ((0, 3), (0,), (0, 3), ())


def _tanh(keys: Tensor, queries: Tensor, coverage: Tensor | None, w_c: Tensor | None) -> Tensor:
    total = keys + queries
    return (total if coverage is None or w_c is None else total + coverage * w_c).tanh()


@fused(_V, *_INSIDE)
def _scores(v: Tensor, *inside: Any) -> Tensor:
    return (_tanh(*inside) * v).sum(dim=4, keepdim=True)


# One function a gradient: had they shared the tanh, a compiler might have stored it.
@fused(_G, *_INSIDE)
def _d_v(g: Tensor, *inside: Any) -> Tensor:
    return (g * _tanh(*inside)).sum(dim=(0, 2, 3), keepdim=True)


@fused(_G, _V, *_INSIDE)
def _d_keys(g: Tensor, v: Tensor, *inside: Any) -> Tensor:
    return (g * v * (1 - _tanh(*inside) ** 2)).sum(dim=2, keepdim=True)


@fused(_G, _V, *_INSIDE)
def _d_queries(g: Tensor, v: Tensor, *inside: Any) -> Tensor:
    return (g * v * (1 - _tanh(*inside) ** 2)).sum(dim=3, keepdim=True)


@fused(_G, _V, *_INSIDE)
def _d_coverage(g: Tensor, v: Tensor, *inside: Any) -> Tensor:
    return (g * v * (1 - _tanh(*inside) ** 2) * inside[3]).sum(dim=(1, 4), keepdim=True)


@fused(_G, _V, *_INSIDE)
def _d_w_c(g: Tensor, v: Tensor, *inside: Any) -> Tensor:
    return (g * v * (1 - _tanh(*inside) ** 2) * inside[2]).sum(dim=(0, 2, 3), keepdim=True)


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, v: Tensor, *inside: Any) -> Tensor:
        ctx.save_for_backward(v, *inside)
        return _scores(v, *inside)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        g, (v, *inside) = standard_layout(gradients[0]), ctx.saved_tensors
        parts = zip((_d_keys, _d_queries, _d_coverage, _d_w_c), inside, strict=True)
        return _d_v(g, *inside), *(x if x is None else d(g, v, *inside) for d, x in parts)


def attend_in_turn(
    keys: Tensor,  # [batch, src, hidden]
    queries: Tensor,  # [batch, tgt, hidden]
    v: Tensor,  # [hidden]
    w_c: Tensor | None,  # [hidden]  None without coverage
    heads: int,
    source_mask: Tensor,  # [batch, src]
    max_source: int,
) -> tuple[Tensor, Tensor | None]:  # [batch, heads, tgt, src] and [batch, tgt, src]
    src, tgt = keys.size(1), queries.size(1)
    more_src = 0 if w_c is None else max(max_source - src, 0)
    more_tgt = -tgt % (STEPS_A_PIECE if w_c is None else GRAPH_STEPS)

    def by_head(vectors: Tensor, padding: int) -> Tensor:
        padded = F.pad(vectors.to(v.dtype), (0, 0, 0, padding))
        return padded.unflatten(-1, (heads, -1)).transpose(1, 2).contiguous()

    keys, queries = by_head(keys, more_src)[:, :, None], by_head(queries, more_tgt)[:, :, :, None]
    padding = ~F.pad(source_mask, (0, more_src))[:, None, None, :, None]
    v = v.view(1, heads, 1, 1, -1)
    if w_c is None:
        pieces = [_Scores.apply(v, keys, q, None, None) for q in _pieces(queries, STEPS_A_PIECE)]
        return _softmax(torch.cat(pieces, dim=2)[:, :, :tgt], padding)[..., 0], None
    attention, coverage = replayed(_with_coverage, v, keys, queries, w_c.view_as(v), padding)
    return attention[:, :, :tgt, :src, 0], coverage[:, 0, :tgt, :src, 0]


@fused((0, 1), (0,), (), (0, 1), (0, 2), ())
def attend(
    keys: Tensor,  # [batch, src, hidden]
    queries: Tensor,  # [batch, tgt, hidden]  tgt is the beam
    v: Tensor,  # [heads, hidden / heads]
    source_mask: Tensor,  # [batch, src]
    coverage: Tensor | None,  # [batch, tgt, src]
    w_c: Tensor | None,  # [hidden]
) -> Tensor:  # [batch, heads, tgt, src]
    """One step of decoding. The heads are split last, which saves copying the keys."""
    coverage = None if coverage is None else coverage[..., None]
    tanh = _tanh(keys[:, None], queries[:, :, None], coverage, w_c)
    scores = (tanh.unflatten(-1, v.shape) * v).sum(dim=-1).permute(0, 3, 1, 2)
    return _softmax(scores, ~source_mask[:, None, None])


def _pieces(queries: Tensor, steps: int) -> list[Tensor]:
    """Each is copied here once, or else every kernel that reads it would need a copy."""
    return [standard_layout(piece) for piece in queries.split(steps, dim=2)]


def _softmax(scores: Tensor, padding: Tensor) -> Tensor:
    return scores.masked_fill(padding, -torch.inf).softmax(dim=3)


def _with_coverage(
    v: Tensor, keys: Tensor, queries: Tensor, w_c: Tensor, padding: Tensor
) -> tuple[Tensor, Tensor]:
    attentions, coverages = [], [torch.zeros_like(padding, dtype=v.dtype)]
    for query in _pieces(queries, 1):
        attentions.append(_softmax(_Scores.apply(v, keys, query, coverages[-1], w_c), padding))
        coverages.append(coverages[-1] + attentions[-1][:, :1])
    return torch.cat(attentions, dim=2), torch.cat(coverages[:-1], dim=2)
