"""Additive attention with heads and coverage, fused: it never holds [batch, tgt, src, hidden].

The backward pass computes each tanh again, which is cheaper than fetching it from memory. Keys are
stored with src last, so the innermost loops are as long as the article, however narrow a head is.
"""

from typing import Any

import numpy as np
import torch
from numba import float32 as f32
from torch import Tensor

from pgtutor import UserError
from pgtutor.fast.arithmetic import copy, exp, exp_of_twice, softmax, tanh
from pgtutor.fast.launch import helper, kernel

# Without coverage, tanh(k + q) = 1 - 2 / (1 + exp(2k) exp(2q)) takes one exp a key and one a query
# in place of a tanh a pair. It is used where neither factor can overflow.
_FACTOR_LIMIT = 20.0


def attend_in_turn(
    keys: Tensor,  # [batch, src, hidden]
    queries: Tensor,  # [batch, tgt, hidden]
    v: Tensor,  # [hidden]
    w_c: Tensor | None,  # [hidden]  None without coverage
    heads: int,
    source_mask: Tensor,  # [batch, src]
    target_mask: Tensor,  # [batch, tgt]
) -> tuple[Tensor, Tensor | None]:  # [batch, heads, tgt, src] and [batch, tgt, src]
    """Attention at every real step and the coverage that it met. Both are zero on padding."""
    lengths = source_mask.sum(dim=1), target_mask.sum(dim=1)
    attention, coverage = _Attention.apply(*_inputs(keys, queries, v, w_c), *lengths, heads)
    return attention, None if w_c is None else coverage


def _inputs(keys: Tensor, queries: Tensor, v: Tensor, w_c: Tensor | None) -> tuple[Tensor, ...]:
    w_c = v.new_empty(0) if w_c is None else w_c
    return keys.mT.contiguous(), queries.contiguous(), v.contiguous(), w_c.contiguous()


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[Tensor, Tensor]:
        *inputs, heads = arguments
        (batch, _, src), tgt, covered = inputs[0].shape, inputs[1].size(1), len(inputs[3]) > 0
        attention = torch.zeros(batch, heads, tgt, src)
        coverage = torch.zeros(batch, tgt, src if covered else 0)
        _forward(batch, tuple(inputs), (attention, coverage))
        ctx.save_for_backward(*inputs, attention, coverage)
        return attention, coverage

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():  # Only create_graph=True leaves it on.
            raise UserError(
                "Fused attention has no second derivatives. Use pgtutor.mechanisms.PLAIN."
            )
        keys, queries, v, w_c, *_ = saved = ctx.saved_tensors
        d_keys, d_queries = torch.empty_like(keys), torch.zeros_like(queries)
        d_v, d_w_c = torch.zeros(len(keys), len(v)), torch.zeros(len(keys), len(w_c))
        inputs = *saved, *(gradient.contiguous() for gradient in d_outputs)
        _backward(len(keys), inputs, (d_keys, d_queries, d_v, d_w_c))
        return d_keys, d_queries, d_v.sum(dim=0), d_w_c.sum(dim=0), None, None, None


@helper
def _can_factor(keys: Any, queries: Any) -> bool:
    beyond = 0
    for values in (keys.ravel(), queries.ravel()):
        for i in range(len(values)):
            beyond += not abs(values[i]) < f32(_FACTOR_LIMIT)
    return beyond == 0


@helper
def _softmax_backward(attention: Any, d_attention: Any) -> None:
    """Turn the gradient of the weights into that of the scores, in place."""
    mean = f32(0)
    for i in range(len(d_attention)):
        mean += attention[i] * d_attention[i]
    for i in range(len(d_attention)):
        d_score = attention[i] * (d_attention[i] - mean)
        d_attention[i] = f32(0) if abs(d_score) < f32(1e-25) else d_score  # no denormals


@helper
def _add_scores(scores: Any, key: Any, query: Any, v: Any, coverage: Any, w_c: Any) -> None:
    for i in range(len(scores)):
        scores[i] += v * tanh(key[i] + query + w_c * coverage[i])


@helper
def _score_gradients(
    d_scores: Any,
    key: Any,
    query: Any,
    v: Any,
    coverage: Any,
    w_c: Any,
    d_key: Any,
    d_coverage: Any,
) -> Any:
    """One unit of one step: adds to d_key and d_coverage; returns d_query, d_v and d_w_c."""
    d_query = d_v = d_w_c = f32(0)
    for i in range(len(d_scores)):
        squashed = tanh(key[i] + query + w_c * coverage[i])
        d_inside = d_scores[i] * (v - v * squashed * squashed)
        d_key[i] += d_inside
        d_coverage[i] += d_inside * w_c
        d_query += d_inside
        d_v += d_scores[i] * squashed
        d_w_c += d_inside * coverage[i]
    return d_query, d_v, d_w_c


@kernel
def _forward(b: int, inputs: Any, outputs: Any) -> None:
    keys, queries, v, w_c, source_lengths, target_lengths = inputs
    attention, coverage = outputs
    n, steps, heads = source_lengths[b], target_lengths[b], attention.shape[1]
    per_head, covered, spare = len(v) // heads, len(w_c) > 0, np.zeros(n, np.float32)

    factored = not covered and _can_factor(keys[b], queries[b])
    if factored:
        for unit in range(len(v)):
            exp_of_twice(keys[b, unit], spare)
            for t in range(steps):
                scores, query = attention[b, unit // per_head, t], exp(f32(2) * queries[b, t, unit])
                weight = f32(-2) * v[unit]  # The 1 of 1 - 2 / (...) would cancel in the softmax.
                for i in range(n):
                    scores[i] += weight / (f32(1) + spare[i] * query)

    for t in range(steps):
        met = coverage[b, t] if covered else spare
        for unit in range(0 if factored else len(v)):
            scores, weight = attention[b, unit // per_head, t, :n], w_c[unit] if covered else f32(0)
            _add_scores(scores, keys[b, unit], queries[b, t, unit], v[unit], met, weight)
        for head in range(heads):
            softmax(attention[b, head, t, :n])
        if covered and t + 1 < steps:
            after, pointed = coverage[b, t + 1], attention[b, 0, t]
            for i in range(n):
                after[i] = met[i] + pointed[i]


@kernel
def _backward(b: int, inputs: Any, outputs: Any) -> None:
    keys, queries, v, w_c, source_lengths, target_lengths, attention, coverage = inputs[:8]
    d_attention, d_coverage = inputs[8:]
    d_keys, d_queries, d_v, d_w_c = outputs
    n, steps, heads = source_lengths[b], target_lengths[b], attention.shape[1]
    per_head, covered, spare = len(v) // heads, len(w_c) > 0, np.zeros(n, np.float32)
    d_scores = np.empty((heads, steps, n), np.float32)
    d_later = np.zeros(n, np.float32)  # the gradient of the coverage of all later steps
    d_keys[b].ravel()[:] = 0

    factored = not covered and _can_factor(keys[b], queries[b])
    for t in range(steps - 1, -1, -1):
        for head in range(heads):
            d_step = d_scores[head, t]
            copy(d_attention[b, head, t, :n], d_step)
            for i in range(n if covered and head == 0 else 0):
                d_step[i] += d_later[i]
                d_later[i] += d_coverage[b, t, i]
            _softmax_backward(attention[b, head, t], d_step)
        met = coverage[b, t] if covered else spare
        for unit in range(0 if factored else len(v)):
            d_step, weight = d_scores[unit // per_head, t], w_c[unit] if covered else f32(0)
            inside = keys[b, unit], queries[b, t, unit], v[unit], met, weight
            sums = _score_gradients(d_step, *inside, d_keys[b, unit], d_later)
            d_queries[b, t, unit] = sums[0]
            d_v[b, unit] += sums[1]
            if covered:
                d_w_c[b, unit] += sums[2]

    if factored:
        for unit in range(len(v)):
            exp_of_twice(keys[b, unit], spare)
            d_key, weight = d_keys[b, unit], f32(4) * v[unit]
            for t in range(steps):
                d_step, query = d_scores[unit // per_head, t], exp(f32(2) * queries[b, t, unit])
                d_query = d_unit = f32(0)
                for i in range(n):
                    half = f32(1) / (f32(1) + spare[i] * query)  # (1 - tanh) / 2
                    weighted = d_step[i] * half
                    d_inside = weighted - weighted * half
                    d_key[i] += weight * d_inside
                    d_query += d_inside
                    d_unit += weighted
                d_queries[b, t, unit] = weight * d_query
                d_v[b, unit] -= f32(2) * d_unit  # The 1 is lost in d_step, which sums to zero.
