"""The model for a GPU. No shape depends on a tensor's values, so the host never waits for it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.batches import Batch
from pgtutor.fast import FastModel, cuda
from pgtutor.mechanisms.copying import LOG_ZERO
from pgtutor.model import Encoded, ModelOutput, PointerGenerator, State
from pgtutor.text import PAD


class CudaModel(FastModel):
    """It can train in bfloat16. The LSTMs, attention and the mixture then stay in float32."""

    bfloat16_training = False
    tolerance = 2e-2  # cuDNN rounds the products of an LSTM to 10 bits.

    def forward(self, batch: Batch) -> ModelOutput:
        with self._autocast(self.bfloat16_training and self.training):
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
        log_p = _log_probability(logits, self.replace_oov(targets))
        return log_p.where((targets != PAD) & (targets < self.vocab), LOG_ZERO)

    def extended_size(self, encoded: Encoded) -> int:
        return self.vocab + encoded.source.size(1)  # room for an article of nothing but OOV words

    attend = cuda.fused(PointerGenerator.attend)
    word_distribution = cuda.fused(PointerGenerator.word_distribution)

    def _autocast(self, enabled: bool) -> torch.autocast:
        device = "cuda" if self.v.is_cuda else "cpu"
        return torch.autocast(device, torch.bfloat16, enabled, cache_enabled=False)


@cuda.fused
def _log_probability(logits: Tensor, targets: Tensor) -> Tensor:
    return logits.log_softmax(dim=-1, dtype=torch.float32).gather(-1, targets[..., None])[..., 0]
