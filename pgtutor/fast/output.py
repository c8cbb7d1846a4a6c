"""The output layer, which is most of a step's arithmetic."""

from typing import Any

import torch
import torch.nn.functional as F
from numba import float32 as f32
from torch import Tensor

from pgtutor.fast.arithmetic import TILE_COLUMNS, exponentiate, largest, tile_product
from pgtutor.fast.launch import kernel
from pgtutor.fast.memory import large_empty

CHUNK_WORDS = 1024  # A chunk's logits are still in the cache when they are exponentiated.
TILE_ROWS = 6  # as many as the registers hold
ROWS_A_TASK = 2 * TILE_ROWS
_BLOCK = 256
multiply_tile = tile_product(TILE_ROWS)


class TargetLogProbability(torch.autograd.Function):
    """log softmax(features @ weight.T + bias) at the targets, a chunk of the vocabulary at a time.

    `features` is [tgt, hidden] and `targets` is [tgt], for the real steps of the whole batch. Each
    chunk keeps exp(logit - its own peak). The backward pass scales the features and not that table,
    so it is matrix products alone.
    """

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor
    ) -> Tensor:
        tables, biases = [], bias.split(CHUNK_WORDS)
        peaks, totals = torch.empty(2, len(biases), len(features))
        for chunk, words in enumerate(weight.split(CHUNK_WORDS)):
            tables.append(torch.mm(features, words.T, out=large_empty(len(features), len(words))))
            _exponentiate(
                len(features), (biases[chunk],), (tables[-1], peaks[chunk], totals[chunk])
            )
        log_total = (peaks + totals.log()).logsumexp(dim=0)
        ctx.save_for_backward(features, weight, targets, (peaks - log_total).exp(), *tables)
        return (features * weight[targets]).sum(dim=1) + bias[targets] - log_total

    @staticmethod
    def backward(ctx: Any, d_result: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, targets, shares, *tables = ctx.saved_tensors
        scales = -shares * d_result
        scales.masked_fill_(scales.abs() < 1e-20, 0)  # Denormals slow a matrix product down.
        d_features = d_result[:, None] * weight[targets]
        d_weight, d_bias = torch.empty_like(weight), torch.empty(len(weight))
        for chunk, (table, scale) in enumerate(zip(tables, scales, strict=True)):
            words = slice(chunk * CHUNK_WORDS, (chunk + 1) * CHUNK_WORDS)
            d_features.addcmul_(table @ weight[words], scale[:, None])
            torch.mm(table.T, features * scale[:, None], out=d_weight[words])
            torch.mm(scale[None], table, out=d_bias[None, words])
        d_weight.index_add_(0, targets, d_result[:, None] * features)
        return d_features, d_weight, d_bias.index_add_(0, targets, d_result), None


@kernel
def _exponentiate(row: int, inputs: Any, outputs: Any) -> None:
    (bias,), (table, peaks, totals) = inputs, outputs
    logits = table[row]
    for word in range(len(logits)):
        logits[word] += bias[word]
    peaks[row], totals[row] = exponentiate(logits)


def final_distribution(
    features: Tensor,  # [batch, tgt, hidden]
    panels: Tensor,  # the output layer's weight, from `cut_into_panels`
    bias: Tensor,  # [vocab]
    p_gen: Tensor,  # [batch, tgt]
    attention: Tensor,  # [batch, tgt, src]
    source: Tensor,  # [batch, src]
    ext: int,
) -> Tensor:  # [batch, tgt, ext]
    """p(w) for decoding, a few rows at a time so that they stay in cache. It has no gradient."""
    rows = p_gen.numel()
    features = F.pad(features.flatten(0, 1), (0, 0, 0, -rows % TILE_ROWS))
    p_final = large_empty(len(features), max(ext, len(panels) * TILE_COLUMNS))
    inputs = features, panels, bias, p_gen.contiguous(), attention.contiguous(), source.contiguous()
    _mix(-(-rows // ROWS_A_TASK), inputs, (p_final,))
    return p_final[:rows, :ext].unflatten(0, p_gen.shape)


@kernel
def _mix(task: int, inputs: Any, outputs: Any) -> None:
    features, panels, bias, p_gen, attention, source = inputs
    first, last = task * ROWS_A_TASK, min((task + 1) * ROWS_A_TASK, p_gen.size)
    for panel in range(len(panels)):
        for row in range(first, last, TILE_ROWS):
            multiply_tile(features, panels, outputs[0], row, panel)
    for row in range(first, last):
        p, (b, t) = outputs[0][row], divmod(row, p_gen.shape[1])
        for word in range(len(bias)):
            p[word] += bias[word]
        scale = p_gen[b, t] / exponentiate(p[: len(bias)])[1]
        for word in range(len(bias)):
            p[word] *= scale
        p[len(bias) :] = 0
        for i in range(source.shape[1]):
            p[source[b, i]] += (f32(1) - p_gen[b, t]) * attention[b, t, i]


def best_words(p_word: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`p_word.topk(k)` in one pass, which looks inside a block only if its peak is high enough."""
    rows, k = p_word.flatten(0, 1), min(k, p_word.size(-1))
    whole = rows.as_strided([(len(rows) - 1) * rows.stride(0) + rows.size(1)], [1])
    p_best, words = torch.full((len(rows), k), -torch.inf), torch.zeros(len(rows), k).long()
    _keep_best(len(rows), (whole, rows.stride(0), rows.size(1)), (p_best, words))
    return p_best.view(*p_word.shape[:2], k), words.view(*p_word.shape[:2], k)


@kernel
def _keep_best(row: int, inputs: Any, outputs: Any) -> None:
    (whole, stride, ext), best, words = inputs, outputs[0][row], outputs[1][row]
    for start in range(0, ext, _BLOCK):
        block = whole[row * stride + start : row * stride + min(start + _BLOCK, ext)]
        peak = block[0]
        for i in range(len(block)):
            peak = largest(peak, block[i])
        for i in range(len(block) if peak > best[-1] else 0):
            place = len(best)
            while place > 0 and block[i] > best[place - 1]:
                place -= 1
                if place + 1 < len(best):
                    best[place + 1], words[place + 1] = best[place], words[place]
                best[place], words[place] = block[i], start + i
