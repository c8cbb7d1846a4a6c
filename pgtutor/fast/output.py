"""The output layer, which is most of a step's arithmetic."""

from typing import Any

import torch
from numba import float32 as f32
from torch import Tensor

from pgtutor.fast.arithmetic import exponentiate
from pgtutor.fast.launch import kernel
from pgtutor.fast.memory import large_empty

CHUNK_WORDS = 1024  # A chunk's logits are still in the cache when they are exponentiated.


def target_log_probability(
    features: Tensor,  # [tgt, hidden]  the real steps of the whole batch
    weight: Tensor,  # [vocab, hidden]
    bias: Tensor,  # [vocab]
    targets: Tensor,  # [tgt]
) -> Tensor:  # [tgt]
    """log softmax(features @ weight.T + bias) at the targets, a chunk of the vocabulary at a time.

    Each chunk keeps exp(logit - its own peak). The backward pass scales the features and not that
    table, so it is matrix products alone.
    """
    return _TargetLogProbability.apply(features, weight, bias, targets)


class _TargetLogProbability(torch.autograd.Function):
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
def _exponentiate(row: int, given: Any, wanted: Any) -> None:
    (bias,), (table, peaks, totals) = given, wanted
    logits = table[row]
    for word in range(len(logits)):
        logits[word] += bias[word]
    peaks[row], totals[row] = exponentiate(logits)


def final_distribution(
    features: Tensor,  # [batch, tgt, hidden]
    weight: Tensor,  # [vocab, hidden]
    bias: Tensor,  # [vocab]
    p_gen: Tensor,  # [batch, tgt]
    attention: Tensor,  # [batch, tgt, src]
    source: Tensor,  # [batch, src]
    ext: int,
) -> Tensor:  # [batch, tgt, ext]
    """p(w) for decoding, built in the place where the logits were written. It has no gradient."""
    p_final = torch.empty(*p_gen.shape, ext)
    torch.mm(
        features.detach().flatten(0, 1),
        weight.detach().T,
        out=p_final.view(-1, ext)[:, : len(bias)],
    )
    given = bias, p_gen.contiguous(), attention.contiguous(), source.contiguous()
    _mix(p_gen.numel(), given, (p_final,))
    return p_final


@kernel
def _mix(task: int, given: Any, wanted: Any) -> None:
    bias, p_gen, attention, source = given
    b, t = divmod(task, p_gen.shape[1])
    p = wanted[0][b, t]
    for word in range(len(bias)):
        p[word] += bias[word]
    scale = p_gen[b, t] / exponentiate(p[: len(bias)])[1]
    for word in range(len(bias)):
        p[word] *= scale
    p[len(bias) :] = 0
    for i in range(source.shape[1]):
        p[source[b, i]] += (f32(1) - p_gen[b, t]) * attention[b, t, i]
