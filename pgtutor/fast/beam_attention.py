"""Attention and context for one step of a beam. Nothing here has a gradient.

tanh(k + q + w_c c) = 1 - 2 / (1 + exp(2k) exp(2q) exp(2 w_c c)). The first factor is computed once
for an article and the second once for a step. At most positions the coverage c is so small that
four terms of its series give the third, which leaves one division in place of a tanh.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numba import float32 as f32
from torch import Tensor

from pgtutor.fast.arithmetic import (
    TILE_COLUMNS,
    TILE_ROWS,
    exp,
    exp_of_twice,
    multiply_tile,
    softmax,
    tanh,
)
from pgtutor.fast.launch import kernel

_KEY_LIMIT = 20.0  # Within it, tanh has reached 1 or -1 before `exp` stops following a query.
_SERIES_LIMIT = 0.06  # Within it, the series is within 6e-7 of exp.


def factor_keys(keys: Tensor) -> bool:
    """Replace each key k by exp(2k). Return False, and change nothing, if one is too large."""
    lowest, highest = keys.aminmax()
    fits = bool(-_KEY_LIMIT < lowest <= highest < _KEY_LIMIT)
    if fits:
        keys.mul_(2).exp_()
    return fits


def attend(
    keys: Tensor,  # [batch, src, hidden]
    factored: bool,  # what `factor_keys` returned for them
    queries: Tensor,  # [batch, tgt, hidden]
    v: Tensor,  # [hidden]
    w_c: Tensor | None,  # [hidden]  None without coverage
    heads: int,
    source_mask: Tensor,  # [batch, src]
    coverage: Tensor,  # [batch, tgt, src]  each query's own
) -> Tensor:  # [batch, heads, tgt, src]
    """The attention of each hypothesis at one step."""
    batch, tgt, src = coverage.shape
    attention = torch.empty(batch, heads, tgt, src)
    w_c = torch.zeros_like(v) if w_c is None else w_c
    by_head = (x.unflatten(-1, (heads, -1)).contiguous() for x in (keys, queries, v, w_c))
    little = _SERIES_LIMIT / (2 * w_c.abs().max())
    inputs = *by_head, coverage.contiguous(), source_mask.sum(dim=1), factored, little.item()
    _attend(batch, inputs, (attention,))
    return attention


@kernel
def _attend(b: int, inputs: Any, outputs: Any) -> None:
    keys, queries, v, w_c, coverage, lengths, factored, little_coverage = inputs
    attention, n = outputs[0][b], lengths[b]
    heads, tgt, _ = attention.shape
    factors = np.empty_like(queries[b])
    exp_of_twice(queries[b].ravel(), factors.ravel())
    # The sums are written out here, since passing slices to a helper costs as much as they do.
    for i in range(n):
        for t in range(tgt):
            c = coverage[b, t, i]
            first, second, third = f32(2) * c, f32(2) * c * c, f32(4 / 3) * c * c * c
            for h in range(heads):
                total = f32(0)
                if not factored:
                    for u in range(v.shape[1]):
                        inside = keys[b, i, h, u] + queries[b, t, h, u] + w_c[h, u] * c
                        total += v[h, u] * tanh(inside)
                elif c > little_coverage:
                    for u in range(v.shape[1]):
                        rest = exp(f32(2) * queries[b, t, h, u] + w_c[h, u] * first)
                        total += v[h, u] / (f32(1) + keys[b, i, h, u] * rest)
                else:
                    for u in range(v.shape[1]):
                        w = w_c[h, u]
                        rest = factors[t, h, u] * (f32(1) + w * (first + w * (second + w * third)))
                        total += v[h, u] / (f32(1) + keys[b, i, h, u] * rest)
                # The 1 of 1 - 2 / (...) would cancel in the softmax.
                attention[h, t, i] = f32(-2) * total if factored else total
    for head in range(heads):
        for t in range(tgt):
            softmax(attention[head, t, :n])
            attention[head, t, n:] = 0


def context_vectors(
    attention: Tensor,  # [batch, heads, tgt, src]
    panels: Tensor,  # each head's values, from `cut_into_panels`
    size: int,  # of a head's values
) -> Tensor:  # [batch, heads, tgt, hidden]
    """`attention @ values`. With so few rows, BLAS takes twice as long."""
    batch, heads, tgt, _ = attention.shape
    rows = F.pad(attention, (0, 0, 0, -tgt % TILE_ROWS)).flatten(0, 1)
    context = torch.empty(*rows.shape[:2], panels.size(2) * TILE_COLUMNS)
    _multiply(len(rows), (rows, panels.flatten(0, 1)), (context,))
    return context[:, :tgt, :size].unflatten(0, (batch, heads))


@kernel
def _multiply(task: int, inputs: Any, outputs: Any) -> None:
    left, panels = inputs[0][task], inputs[1][task]
    for panel in range(len(panels)):
        for row in range(0, len(left), TILE_ROWS):
            multiply_tile(left, panels, outputs[0][task], row, panel)
