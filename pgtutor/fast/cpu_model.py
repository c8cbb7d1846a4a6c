"""The model with Numba kernels in place of its costly parts, for float32 on a CPU."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pgtutor.fast import FastModel, beam_attention, output, recurrence
from pgtutor.fast import attention as kernels
from pgtutor.fast.arithmetic import cut_into_panels
from pgtutor.mechanisms.copying import LOG_ZERO
from pgtutor.model import Encoded, State
from pgtutor.text import PAD


@dataclass(frozen=True)
class _ForDecoding(Encoded):
    """Laid out once for all steps: `keys` may be factored, and `values` are each head's panels."""

    factored: bool
    output_panels: Tensor


class CpuModel(FastModel):
    def encode(self, source: Tensor, decoding: bool = True) -> tuple[Encoded, State]:
        encoded, start = super().encode(source)
        if not decoding:
            return encoded, start
        keys, heads = encoded.keys.detach(), self.config.heads
        values = cut_into_panels(self.mechanisms.split_heads(encoded.values.detach(), heads))
        rest = beam_attention.factor_keys(keys), cut_into_panels(self.output_weight.detach().T)
        return _ForDecoding(source, encoded.mask, keys, values, *rest), start

    def step(
        self, encoded: Encoded, previous: Tensor, state: State, coverage: Tensor
    ) -> tuple[Tensor, Tensor, State, Tensor]:
        """The core's step with a single LSTM cell: nn.LSTM lays its weights out at every call."""
        inputs, weights = self.embedding(self.replace_oov(previous)), self.decoder.all_weights[0]
        hidden, cell = torch.lstm_cell(inputs.flatten(0, 1), [own[0] for own in state], *weights)
        states = hidden.view(*previous.shape, -1)
        attention = self.attend(encoded, self.to_queries(states), coverage)
        p_word, p_gen = self.word_distribution(encoded, inputs, states, attention)
        return p_word, p_gen, (hidden[None], cell[None]), coverage + attention[:, 0]

    def run_encoder(self, source: Tensor, mask: Tensor) -> Tensor:
        layers = [self.left_to_right, self.right_to_left]
        return recurrence.lstm(self.embedding, layers, self.replace_oov(source))

    def run_decoder(self, words: Tensor, start: State) -> tuple[Tensor, Tensor]:
        words = self.replace_oov(words)
        return self.embedding(words), recurrence.lstm(self.embedding, [self.decoder], words, start)

    def attend_in_turn(
        self, encoded: Encoded, queries: Tensor, target_mask: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        keys, weights = encoded.keys, self.attention_parameters
        if isinstance(encoded, _ForDecoding) and encoded.factored:  # Scheduled sampling does this.
            keys = keys.log() / 2
        return kernels.attend_in_turn(keys, queries, *weights, encoded.mask, target_mask)

    def attend(self, encoded: Encoded, queries: Tensor, coverage: Tensor | None) -> Tensor:
        assert isinstance(encoded, _ForDecoding) and coverage is not None  # Only `step` calls this.
        keys, factored, weights = encoded.keys, encoded.factored, self.attention_parameters
        return beam_attention.attend(keys, factored, queries, *weights, encoded.mask, coverage)

    def log_p_vocab(self, states: Tensor, context: Tensor, targets: Tensor) -> Tensor:
        known = (targets != PAD) & (targets < self.vocab)
        layer = self.features(states[known], context[known]), self.output_weight, self.output_bias
        log_p = output.TargetLogProbability.apply(*layer, targets[known])
        return log_p.new_full(targets.shape, LOG_ZERO).masked_scatter(known, log_p)

    def word_distribution(
        self, encoded: Encoded, inputs: Tensor, states: Tensor, attention: Tensor
    ) -> tuple[Tensor, Tensor]:
        assert isinstance(encoded, _ForDecoding)
        size = 2 * self.config.hidden_size // self.config.heads
        context = beam_attention.context_vectors(attention, encoded.values, size)
        context = self.join_heads(self.mechanisms.merge_heads(context))
        p_gen, ext = torch.ones(states.shape[:2]), self.vocab
        if self.config.pointer:
            p_gen = self.switch_logits(context, states, inputs).sigmoid()
            ext = self.extended_size(encoded)
        layer = self.features(states, context), encoded.output_panels, self.output_bias
        source = encoded.source.clamp(max=ext - 1)  # Without a pointer, OOV ids have no column.
        return output.final_distribution(*layer, p_gen, attention[:, 0], source, ext), p_gen

    best_words = staticmethod(output.best_words)
