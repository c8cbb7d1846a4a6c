"""The same model, with the few changes that a GPU wants. `model.py` need not know of them."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.config import ModelConfig
from pgtutor.corpora.batches import Batch
from pgtutor.fast import cuda
from pgtutor.mechanisms import TUNED, Mechanisms
from pgtutor.mechanisms.copying import LOG_ZERO
from pgtutor.model import Encoded, PointerGenerator, Reading
from pgtutor.text import PAD, Vocabulary


def model_for(
    device: torch.device,
    config: ModelConfig,
    vocabulary: Vocabulary,
    mechanisms: Mechanisms = TUNED,
) -> PointerGenerator:
    """Its weights are still on the CPU, so that a seed gives the same start on any device."""
    if device.type != "cuda":
        return PointerGenerator(config, vocabulary, mechanisms)
    model = AcceleratedModel(config, vocabulary, mechanisms)
    model.bfloat16_training = torch.cuda.get_device_capability(device) >= (8, 0)
    return model


class AcceleratedModel(PointerGenerator):
    """No shape depends on a tensor's values, so the host never has to wait for the device."""

    bfloat16_training = False

    @property
    def tuned(self) -> bool:
        return False  # Those kernels are for a CPU.

    def forward(self, batch: Batch) -> Reading:
        if not (self.bfloat16_training and self.training):
            return super().forward(batch)
        with torch.autocast(self.v.device.type, torch.bfloat16, cache_enabled=False):
            return super().forward(batch)

    def _next_word(
        self, encoded: Encoded, inputs: Tensor, states: Tensor, coverage: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        next_word = PointerGenerator._next_word
        if self.mechanisms.tuned and cuda.may_compile(self.v):
            next_word = cuda.compiled(next_word)
        return next_word(self, encoded, inputs, states, coverage)

    def _extended_size(self, source: Tensor) -> int:
        return self.vocab + source.size(1)  # room for an article of nothing but unknown words

    def _attend_in_turn(
        self, encoded: Encoded, queries: Tensor, real: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        if not self.mechanisms.tuned:
            return super()._attend_in_turn(encoded, queries, real)
        weights = self.v, self._coverage_weight(), self.config.heads
        return cuda.attend_in_turn(
            encoded.keys, queries, *weights, encoded.mask, self.config.max_source
        )

    def _log_p_vocab(self, states: Tensor, context: Tensor, targets: Tensor) -> Tensor:
        logits = F.linear(self._features(states, context), self.output_weight, self.output_bias)
        chosen = cuda.compiled(_log_probability) if cuda.may_compile(logits) else _log_probability
        found = chosen(logits, self._known(targets), self.v.dtype)
        return found.where((targets != PAD) & (targets < self.vocab), LOG_ZERO)


def _log_probability(logits: Tensor, targets: Tensor, dtype: torch.dtype) -> Tensor:
    return logits.log_softmax(dim=-1, dtype=dtype).gather(-1, targets[..., None])[..., 0]
