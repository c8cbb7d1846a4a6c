"""The model with Numba kernels in place of its costly parts, for float32 on a CPU."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pgtutor.fast import FastModel, output, recurrence
from pgtutor.fast import attention as kernels
from pgtutor.fast.arithmetic import cut_into_panels
from pgtutor.mechanisms.copying import LOG_ZERO
from pgtutor.model import Encoded, State
from pgtutor.text import PAD


@dataclass(frozen=True)
class _Encoded(Encoded):
    output_panels: Tensor | None  # the output layer's weight, laid out once for all decoding steps


class CpuModel(FastModel):
    def encode(self, source: Tensor, decoding: bool = True) -> tuple[Encoded, State]:
        encoded, start = super().encode(source)
        keys = encoded.keys.mT.contiguous().mT  # the same values, in the order that kernels read
        panels = cut_into_panels(self.output_weight.detach().T) if decoding else None
        return _Encoded(source, encoded.mask, keys, encoded.values, panels), start

    def run_encoder(self, source: Tensor, mask: Tensor) -> Tensor:
        layers = [self.left_to_right, self.right_to_left]
        return recurrence.lstm(self.embedding, layers, self.replace_oov(source))

    def run_decoder(self, words: Tensor, start: State) -> tuple[Tensor, Tensor]:
        words = self.replace_oov(words)
        return self.embedding(words), recurrence.lstm(self.embedding, [self.decoder], words, start)

    def attend_in_turn(
        self, encoded: Encoded, queries: Tensor, target_mask: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        weights = self.attention_parameters
        return kernels.attend_in_turn(encoded.keys, queries, *weights, encoded.mask, target_mask)

    def attend(self, encoded: Encoded, queries: Tensor, coverage: Tensor | None) -> Tensor:
        assert coverage is not None  # Only `step` calls this.
        weights = self.attention_parameters
        return kernels.attend(encoded.keys, queries, *weights, encoded.mask, coverage)

    def log_p_vocab(self, states: Tensor, context: Tensor, targets: Tensor) -> Tensor:
        known = (targets != PAD) & (targets < self.vocab)
        layer = self.features(states[known], context[known]), self.output_weight, self.output_bias
        log_p = output.TargetLogProbability.apply(*layer, targets[known])
        return log_p.new_full(targets.shape, LOG_ZERO).masked_scatter(known, log_p)

    def word_distribution(
        self, encoded: Encoded, inputs: Tensor, states: Tensor, attention: Tensor
    ) -> tuple[Tensor, Tensor]:
        assert isinstance(encoded, _Encoded) and encoded.output_panels is not None
        context, p_gen, ext = (
            self.context(encoded, attention),
            torch.ones(states.shape[:2]),
            self.vocab,
        )
        if self.config.pointer:
            p_gen = self.switch_logits(context, states, inputs).sigmoid()
            ext = self.extended_size(encoded)
        layer = self.features(states, context), encoded.output_panels, self.output_bias
        source = encoded.source.clamp(max=ext - 1)  # Without a pointer, OOV ids have no column.
        return output.final_distribution(*layer, p_gen, attention[:, 0], source, ext), p_gen
