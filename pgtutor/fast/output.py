"""The output layer in decoding, which is most of a step's arithmetic, and the best words."""

from typing import Any

import torch
import torch.nn.functional as F
from numba import float32 as f32
from torch import Tensor

from pgtutor.fast.arithmetic import TILE_COLUMNS, exponentiate, largest, tile_product
from pgtutor.fast.launch import kernel
from pgtutor.fast.memory import large_empty

TILE_ROWS = 6  # as many as the registers hold
ROWS_A_TASK = 2 * TILE_ROWS
_BLOCK = 256
multiply_tile = tile_product(TILE_ROWS)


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
