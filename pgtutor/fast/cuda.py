"""Additive attention for a GPU: it keeps no [batch, tgt, src, hidden], and never reads a value.

It is ordinary torch, so it also runs, and is tested, on a CPU. On a card each small function
becomes one fused kernel, and the step-by-step loop of coverage is replayed as a CUDA graph.
"""

import os
from collections.abc import Callable
from functools import cache, wraps
from importlib.util import find_spec
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

STEPS_A_PIECE = 8  # bounds the memory where nothing is compiled
GRAPH_STEPS = 25  # A graph has fixed shapes, so summaries are padded to a multiple of this.
Function = Callable[..., Any]


def may_compile(tensor: Tensor) -> bool:
    return tensor.is_cuda and os.environ.get("PGTUTOR_COMPILE") != "0" and _has_triton()


@cache
def _has_triton() -> bool:
    return find_spec("triton") is not None and torch.cuda.get_device_capability() >= (7, 0)


@cache
def compiled(function: Function) -> Function:
    return torch.compile(function, dynamic=True)


def fused(function: Function) -> Function:
    """A decorator: the function is compiled when its tensors are on a card that allows it."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        tensor = next(filter(torch.is_tensor, arguments))
        return (compiled(function) if may_compile(tensor) else function)(*arguments)

    return call


# Below, every tensor has the axes [batch, heads, tgt, src, hidden], with size 1 where it lacks one.
def _tanh(keys: Tensor, queries: Tensor, coverage: Tensor | None, w_c: Tensor | None) -> Tensor:
    total = keys + queries
    return (total if coverage is None or w_c is None else total + coverage * w_c).tanh()


@fused
def _scores(v: Tensor, *inside: Any) -> Tensor:
    return (_tanh(*inside) * v).sum(dim=4, keepdim=True)


# One function a gradient: had they shared the tanh, a compiler might have stored it.
@fused
def _d_v(g: Tensor, *inside: Any) -> Tensor:
    return (g * _tanh(*inside)).sum(dim=(0, 2, 3), keepdim=True)


@fused
def _d_keys(g: Tensor, v: Tensor, *inside: Any) -> Tensor:
    return (g * v * (1 - _tanh(*inside) ** 2)).sum(dim=2, keepdim=True)


@fused
def _d_queries(g: Tensor, v: Tensor, *inside: Any) -> Tensor:
    return (g * v * (1 - _tanh(*inside) ** 2)).sum(dim=3, keepdim=True)


@fused
def _d_coverage(g: Tensor, v: Tensor, *inside: Any) -> Tensor:
    return (g * v * (1 - _tanh(*inside) ** 2) * inside[3]).sum(dim=(1, 4), keepdim=True)


@fused
def _d_w_c(g: Tensor, v: Tensor, *inside: Any) -> Tensor:
    return (g * v * (1 - _tanh(*inside) ** 2) * inside[2]).sum(dim=(0, 2, 3), keepdim=True)


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, v: Tensor, *inside: Any) -> Tensor:
        ctx.save_for_backward(v, *inside)
        return _scores(v, *inside)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (g,), (v, *inside) = gradients, ctx.saved_tensors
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
    more_src, more_tgt = (0, 0) if w_c is None else (max(max_source - src, 0), -tgt % GRAPH_STEPS)

    def by_head(vectors: Tensor, padding: int) -> Tensor:
        padded = F.pad(vectors.to(v.dtype), (0, 0, 0, padding))
        return padded.unflatten(-1, (heads, -1)).transpose(1, 2).contiguous()

    keys, queries = by_head(keys, more_src)[:, :, None], by_head(queries, more_tgt)[:, :, :, None]
    padding = ~F.pad(source_mask, (0, more_src))[:, None, None, :, None]
    v = v.view(1, heads, 1, 1, -1)
    if w_c is None:
        pieces = [
            _Scores.apply(v, keys, q, None, None) for q in queries.split(STEPS_A_PIECE, dim=2)
        ]
        return _softmax(torch.cat(pieces, dim=2), padding)[..., 0], None
    given = v, keys, queries, w_c.view_as(v), padding
    attention, coverage = _replayed(given)(*given)
    return attention[:, :, :tgt, :src, 0], coverage[:, 0, :tgt, :src, 0]


def _softmax(scores: Tensor, padding: Tensor) -> Tensor:
    return scores.masked_fill(padding, -torch.inf).softmax(dim=3)


def _with_coverage(
    v: Tensor, keys: Tensor, queries: Tensor, w_c: Tensor, padding: Tensor
) -> tuple[Tensor, Tensor]:
    attentions, coverages = [], [torch.zeros_like(padding, dtype=v.dtype)]
    for query in queries.split(1, dim=2):
        attentions.append(_softmax(_Scores.apply(v, keys, query, coverages[-1], w_c), padding))
        coverages.append(coverages[-1] + attentions[-1][:, :1])
    return torch.cat(attentions, dim=2), torch.cat(coverages[:-1], dim=2)


_GRAPHS: dict[tuple, Any] = {}


def _replayed(given: tuple[Tensor, ...]) -> Function:
    """In training, the loop's thousands of launches are recorded once for each shape."""
    if not (may_compile(given[0]) and torch.is_grad_enabled()):
        return _with_coverage
    key = tuple((x.shape, x.device, x.requires_grad) for x in given)
    if key not in _GRAPHS:
        samples = tuple(x.detach().clone().requires_grad_(x.requires_grad) for x in given)
        with torch.autocast("cuda", enabled=False, cache_enabled=False):
            _GRAPHS[key] = torch.cuda.make_graphed_callables(_with_coverage, samples)
    return _GRAPHS[key]
