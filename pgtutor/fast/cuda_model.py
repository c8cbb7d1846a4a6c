"""The model for a GPU. No shape depends on a tensor's values, so the host never waits for it."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.batches import Batch
from pgtutor.fast import FastModel, cuda
from pgtutor.mechanisms.copying import LOG_ZERO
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
        return cuda.attend_in_turn(encoded.keys, queries, *self.attention_parameters, encoded.mask)

    def log_p_vocab(self, states: Tensor, context: Tensor, targets: Tensor) -> Tensor:
        logits = F.linear(self.features(states, context), self.output_weight, self.output_bias)
        log_p = _log_probability(logits.flatten(0, 1), self.replace_oov(targets).reshape(-1, 1))
        log_p = log_p.view_as(targets)
        return log_p.where((targets != PAD) & (targets < self.vocab), LOG_ZERO)

    def attend(self, encoded: Encoded, queries: Tensor, coverage: Tensor | None) -> Tensor:
        weights = self.attention_parameters
        return cuda.attend(encoded.keys, queries, *weights, encoded.mask, coverage)

    def extended_size(self, encoded: Encoded) -> int:
        """Room for an article of nothing but OOV words, since counting them would read a value."""
        return self.vocab + encoded.source.size(1)

    def _autocast(self, enabled: bool) -> torch.autocast:
        device = "cuda" if self.v.is_cuda else "cpu"
        return torch.autocast(device, torch.bfloat16, enabled, cache_enabled=False)


def _log_probability(logits: Tensor, targets: Tensor) -> Tensor:
    """From [rows, vocab] and [rows, 1] to the log-probability of each row's target."""
    if logits.requires_grad:
        return _LogProbability.apply(logits, targets)
    pieces = zip(logits.split(ROWS_A_PIECE), targets.split(ROWS_A_PIECE), strict=True)
    return torch.cat([x.log_softmax(1, torch.float32).gather(1, ids) for x, ids in pieces])


class _LogProbability(torch.autograd.Function):
    """It keeps only the logits, where `log_softmax` would keep a float32 tensor of their size."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor) -> Tensor:
        log_total = logits.float().logsumexp(dim=1, keepdim=True)
        ctx.save_for_backward(logits, log_total, targets)
        return logits.gather(1, targets) - log_total

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        logits, log_total, targets = ctx.saved_tensors
        is_target = torch.arange(logits.size(1), device=logits.device) == targets
        # In place, so that there is only one float32 tensor of this size.
        p_vocab = (logits - log_total).exp_()
        d_logits = p_vocab.neg_().add_(is_target).mul_(gradients[0])
        return d_logits.to(logits.dtype), None
