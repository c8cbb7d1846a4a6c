"""The model for a GPU. No shape depends on a tensor's values, so the host never waits for it."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.batches import Batch
from pgtutor.fast import FastModel, cuda
from pgtutor.fast.fusing import fused
from pgtutor.mechanisms.copying import LOG_ZERO, copy_distribution, final_distribution
from pgtutor.model import Encoded, ModelOutput, State
from pgtutor.text import PAD

ROWS_A_PIECE = 1024  # bounds the memory of the softmax in validation


class CudaModel(FastModel):
    """It can train in bfloat16. The LSTMs, attention and the mixture then stay in float32."""

    bfloat16_training = False
    tolerance = 2e-2  # cuDNN rounds the products of an LSTM to 10 bits.

    def forward(self, batch: Batch) -> ModelOutput:
        # Autocast asks the current card whether it has bfloat16.
        with torch.cuda.device_of(self.v), self._autocast(self.bfloat16_training and self.training):
            return super().forward(batch)

    def run_encoder(self, source: Tensor, mask: Tensor) -> Tensor:
        with self._autocast(False):
            return super().run_encoder(source, mask)

    def run_decoder(self, words: Tensor, start: State) -> tuple[Tensor, Tensor]:
        with self._autocast(False):
            return super().run_decoder(words, (start[0].float(), start[1].float()))

    def switch_logits(self, context: Tensor, states: Tensor, inputs: Tensor) -> Tensor:
        with self._autocast(False):
            return super().switch_logits(context.float(), states, inputs)

    def attend_in_turn(
        self, encoded: Encoded, queries: Tensor, target_mask: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        weights, longest = self.attention_parameters, self.config.max_source
        return cuda.attend_in_turn(encoded.keys, queries, *weights, encoded.mask, longest)

    def log_p_vocab(self, states: Tensor, context: Tensor, targets: Tensor) -> Tensor:
        logits = F.linear(self.features(states, context), self.output_weight, self.output_bias)
        log_p = _log_probability(logits.flatten(0, 1), self.replace_oov(targets).reshape(-1, 1))
        log_p = log_p.view_as(targets)
        return log_p.where((targets != PAD) & (targets < self.vocab), LOG_ZERO)

    def attend(self, encoded: Encoded, queries: Tensor, coverage: Tensor | None) -> Tensor:
        v, w_c, heads = self.attention_parameters
        coverage = None if w_c is None else coverage
        return cuda.attend(encoded.keys, queries, v.view(heads, -1), encoded.mask, coverage, w_c)

    def word_distribution(
        self, encoded: Encoded, inputs: Tensor, states: Tensor, attention: Tensor
    ) -> tuple[Tensor, Tensor]:
        if not self.config.pointer:
            return super().word_distribution(encoded, inputs, states, attention)
        context = self.context(encoded, attention)
        logits = F.linear(self.features(states, context), self.output_weight, self.output_bias)
        p_gen = self.switch_logits(context, states, inputs).sigmoid()
        pointer_attention = self.mechanisms.pointer_head(attention)
        source = encoded.source[:, None].expand_as(pointer_attention)
        # With a row for each hypothesis, one kernel serves every width of beam.
        rows = (x.flatten(0, 1) for x in (logits, pointer_attention, source, p_gen))
        return _mixture(*rows).unflatten(0, p_gen.shape), p_gen

    def _autocast(self, enabled: bool) -> torch.autocast:
        device = "cuda" if self.v.is_cuda else "cpu"
        return torch.autocast(device, torch.bfloat16, enabled, cache_enabled=False)


@fused((0,), (0, 1), (0, 1), (0,))
def _mixture(logits: Tensor, attention: Tensor, source: Tensor, p_gen: Tensor) -> Tensor:
    ext = logits.size(1) + source.size(1)  # room for an article of nothing but OOV words
    p_copy = copy_distribution(attention[:, None], source, ext)[:, 0]
    return final_distribution(logits.softmax(dim=-1), p_copy, p_gen)


def _log_probability(logits: Tensor, targets: Tensor) -> Tensor:
    """From [rows, vocab] and [rows, 1] to the log-probability of each row's target."""
    if logits.requires_grad:
        return _LogProbability.apply(logits, targets)
    # Validation is rare and in float32, so a kernel of its own would not repay compiling.
    pieces = zip(logits.split(ROWS_A_PIECE), targets.split(ROWS_A_PIECE), strict=True)
    return torch.cat([x.log_softmax(1, torch.float32).gather(1, ids) for x, ids in pieces])


@fused((0,))
def _log_total(logits: Tensor) -> Tensor:
    return logits.float().logsumexp(dim=1, keepdim=True)


@fused((0,), (0,), (0,), (0,))
def _d_logits(g: Tensor, logits: Tensor, log_total: Tensor, targets: Tensor) -> Tensor:
    is_target = torch.arange(logits.size(1), device=logits.device) == targets
    # In place, so that the uncompiled code holds one float32 tensor of this size.
    return (logits - log_total).exp_().neg_().add_(is_target).mul_(g).to(logits.dtype)


class _LogProbability(torch.autograd.Function):
    """Torch would compile a backward pass of its own where a failure could not be caught."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor) -> Tensor:
        log_total = _log_total(logits)
        ctx.save_for_backward(logits, log_total, targets)
        return logits.gather(1, targets) - log_total

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return _d_logits(gradients[0], *ctx.saved_tensors), None
