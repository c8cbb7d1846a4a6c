"""The pointer-generator of See et al. (2017), with what "Point-less" (Boutkan et al. 2019) adds.

See et al.'s equations 1 to 3 and 8 to 12 are functions in `mechanisms/`, which also explains the
shape comments. 4 and 5 are here, and 6, 7 and 13 are in `trainer.py`.
"""

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pgtutor.batches import Batch
from pgtutor.config import ModelConfig
from pgtutor.initialisation import initialise
from pgtutor.mechanisms import TUNED, Mechanisms
from pgtutor.mechanisms.copying import LOG_ZERO
from pgtutor.mechanisms.fused import fused_attention
from pgtutor.mechanisms.spot_check import SpotCheck
from pgtutor.text import PAD, UNK, Vocabulary

State = tuple[Tensor, Tensor]  # an LSTM's hidden and cell vectors, each [1, batch, hidden]


@dataclass(frozen=True)
class Encoded:
    """All that the decoder needs to know of a batch of articles."""

    source: Tensor  # [batch, src]  extended ids
    mask: Tensor  # [batch, src]  False on padding
    keys: Tensor  # [batch, src, hidden]  W_h h_i + b_attn
    values: Tensor  # [batch, src, hidden]  h_i, projected if there are several heads


@dataclass(frozen=True)
class ModelOutput:
    """What the model computed at each step of teacher forcing."""

    encoded: Encoded
    log_likelihood: Tensor  # [batch, tgt]  log P(w*_t), where w*_t is the reference's word
    attention: Tensor  # [batch, heads, tgt, src]
    coverage: Tensor | None  # [batch, tgt, src]  None in a model without coverage
    p_gen: Tensor  # [batch, tgt]
    p_gen_used: Tensor  # [batch, tgt]  p_gen after pointer dropout
    extra_losses: dict[str, Tensor] = field(default_factory=dict)  # see `trainer.compute_loss`


class PointerGenerator(nn.Module):
    """Training calls `forward`, and beam search calls `step`. The two must compute the same."""

    priors: Tensor  # [vocab]  each word's share of the training tokens

    def __init__(
        self, config: ModelConfig, vocabulary: Vocabulary, mechanisms: Mechanisms = TUNED
    ) -> None:
        super().__init__()
        self.config, self.mechanisms, self.spot_check = config, mechanisms, SpotCheck()
        self.vocab = len(vocabulary)  # the size of the `vocab` axis
        embedding, hidden, width = config.embedding_size, config.hidden_size, config.attention_size
        self.register_buffer("priors", torch.tensor(vocabulary.priors()), persistent=False)

        self.embedding = nn.Embedding(self.vocab, embedding)
        self.left_to_right = nn.LSTM(embedding, hidden, batch_first=True)
        self.right_to_left = nn.LSTM(embedding, hidden, batch_first=True)
        self.start_hidden = nn.Linear(2 * hidden, hidden)
        self.start_cell = nn.Linear(2 * hidden, hidden)
        self.decoder = nn.LSTM(embedding, hidden, batch_first=True)

        self.to_keys = nn.Linear(2 * hidden, width)  # W_h and b_attn
        self.to_queries = nn.Linear(hidden, width, bias=False)  # W_s
        self.v = nn.Parameter(torch.empty(width))
        self.w_c = nn.Parameter(torch.zeros(width))  # At zero, adding coverage changes nothing.
        multi_head = config.heads > 1
        self.to_values = nn.Linear(2 * hidden, 2 * hidden) if multi_head else nn.Identity()
        self.join_heads = nn.Linear(2 * hidden, 2 * hidden) if multi_head else nn.Identity()

        features = embedding if config.tie_output else hidden
        self.to_features = nn.Linear(3 * hidden, features)  # V and b
        untied = None if config.tie_output else nn.Parameter(torch.empty(self.vocab, features))
        self.untied_output = untied  # V'
        self.output_bias = nn.Parameter(torch.zeros(self.vocab))  # b'
        self.switch = nn.Linear(3 * hidden + embedding, 1) if config.pointer else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weights that training starts from."""
        initialise(self)

    @property
    def output_weight(self) -> Tensor:
        """V'. With weight tying, it is the embedding matrix."""
        return self.embedding.weight if self.untied_output is None else self.untied_output

    @property
    def coverage_weights(self) -> Tensor | None:
        """w_c as the attention score uses it, or None in a model without coverage."""
        if not self.config.coverage:
            return None
        return self.w_c if self.config.coverage_in_score else torch.zeros_like(self.w_c)

    def forward(self, batch: Batch) -> ModelOutput:
        """Teacher forcing: score each word of the reference, given the words before it."""
        mechanisms, targets = self.mechanisms, batch.targets
        encoded, start = self.encode(batch.source)
        inputs, states = self.run_decoder(batch.inputs, start)
        attention, coverage = self.attend_in_turn(encoded, self.to_queries(states), targets != PAD)
        context = self.context(encoded, attention)

        if self.config.pointer:  # equation 9, for the reference's word alone
            switch = switch_used = self.switch_logits(context, states, inputs)
            if self.training and self.config.pointer_dropout:
                dropped = mechanisms.draw_dropped(targets, self.config.pointer_dropout)
                switch_used = mechanisms.drop_pointer(switch, dropped)
                targets = mechanisms.reachable_targets(targets, dropped, self.vocab)
            pointer_attention = mechanisms.pointer_head(attention)
            p_copy = mechanisms.target_copy_probability(pointer_attention, batch.source, targets)
            log_p_vocab = self.log_p_vocab(states, context, targets)
            log_p = mechanisms.target_log_likelihood(log_p_vocab, p_copy, switch_used)
            p_gen, p_gen_used = switch.sigmoid(), switch_used.sigmoid()
        else:  # equation 5: P(w) = P_vocab(w)
            log_p = self.log_p_vocab(states, context, self.replace_oov(targets))
            p_gen = p_gen_used = torch.ones_like(log_p)
        return ModelOutput(encoded, log_p, attention, coverage, p_gen, p_gen_used)

    def step(
        self, encoded: Encoded, previous: Tensor, state: State, coverage: Tensor
    ) -> tuple[Tensor, Tensor, State, Tensor]:
        """From the last words, [batch, beam], to P(w), p_gen, and the next state and coverage."""
        inputs = self.embedding(self.replace_oov(previous))
        states, state = self.decoder(inputs.flatten(0, 1)[:, None], state)
        states = states.view(*previous.shape, -1)
        attention = self.attend(encoded, self.to_queries(states), coverage)
        p_word, p_gen = self.word_distribution(encoded, inputs, states, attention)
        pointer_attention = self.mechanisms.pointer_head(attention)
        return p_word, p_gen, state, self.mechanisms.next_coverage(coverage, pointer_attention)

    def encode(self, source: Tensor) -> tuple[Encoded, State]:
        """Encode the articles, and make the decoder's first state."""
        mask = source != PAD
        states = self.run_encoder(source, mask)
        forwards, backwards = states.chunk(2, dim=-1)
        rows, last = torch.arange(len(source), device=source.device), mask.sum(dim=1) - 1
        final = torch.cat([forwards[rows, last], backwards[:, 0]], dim=-1)
        start = self.start_hidden(final[None]).relu(), self.start_cell(final[None]).relu()
        return Encoded(source, mask, self.to_keys(states), self.to_values(states)), start

    def run_encoder(self, source: Tensor, mask: Tensor) -> Tensor:  # [batch, src, hidden]
        """The states h_i of the bidirectional LSTM."""
        vectors = self.embedding(self.replace_oov(source))
        # These positions reverse each article within its own length, so that padding stays last.
        mirror = mask.sum(dim=1, keepdim=True) - mask.cumsum(dim=1)  # [batch, src]
        rows = torch.arange(len(source), device=source.device)[:, None]
        forwards, _ = self.left_to_right(vectors)
        backwards, _ = self.right_to_left(vectors[rows, mirror])
        return torch.cat([forwards, backwards[rows, mirror]], dim=-1)

    def run_decoder(self, words: Tensor, start: State) -> tuple[Tensor, Tensor]:
        """Every input x_t and state s_t. Unlike See et al.'s code, we feed no context back."""
        inputs = self.embedding(self.replace_oov(words))  # [batch, tgt, hidden]
        return inputs, self.decoder(inputs, start)[0]

    def attend_in_turn(
        self, encoded: Encoded, queries: Tensor, target_mask: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """Attention and coverage at all steps: fused, if that gives what the plain code would."""
        is_ours = not overrides(self, "attend") and not overrides(self, "attend_plainly")
        if is_ours and self.spot_check.allows(self, encoded, queries, target_mask):
            return self.attend_fused(encoded, queries, target_mask)
        return self.attend_plainly(encoded, queries)

    def attend_fused(
        self, encoded: Encoded, queries: Tensor, target_mask: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """The same as `attend_plainly`, several times as fast."""
        weights, masks = (self.v, self.coverage_weights), (encoded.mask, target_mask)
        return fused_attention(encoded.keys, queries, *weights, *masks, self.config.heads)

    def attend_plainly(self, encoded: Encoded, queries: Tensor) -> tuple[Tensor, Tensor | None]:
        """The attention at every step, and the coverage before it."""
        if not self.config.coverage:
            return self.attend(encoded, queries, None), None
        coverage = torch.zeros_like(encoded.mask[:, None], dtype=self.v.dtype)  # [batch, 1, src]
        attentions, coverages = [], []
        for query in queries.split(1, dim=1):  # Each step depends on the attention before it.
            coverages.append(coverage)
            attentions.append(self.attend(encoded, query, coverage))
            pointer_attention = self.mechanisms.pointer_head(attentions[-1])
            coverage = self.mechanisms.next_coverage(coverage, pointer_attention)  # equation 10
        return torch.cat(attentions, dim=2), torch.cat(coverages, dim=1)

    def attend(self, encoded: Encoded, queries: Tensor, coverage: Tensor | None) -> Tensor:
        """Each head's attention, [batch, heads, tgt, src], for the queries W_s s_t."""
        mechanisms, heads = self.mechanisms, self.config.heads
        keys, queries = (mechanisms.split_heads(x, heads) for x in (encoded.keys, queries))
        w_c, attention = self.coverage_weights, []
        for head, v in enumerate(self.v.chunk(heads)):
            key, query = keys[:, head], queries[:, head]
            if w_c is not None:  # equation 11
                scores = mechanisms.coverage_scores(key, query, v, coverage, w_c.chunk(heads)[head])
            else:  # equation 1
                scores = mechanisms.attention_scores(key, query, v)
            attention.append(mechanisms.attention_weights(scores, encoded.mask))  # equation 2
        return torch.stack(attention, dim=1)

    def context(self, encoded: Encoded, attention: Tensor) -> Tensor:  # [batch, tgt, hidden]
        """Equation 3: the context vector h*_t, with one slice from each head."""
        values = self.mechanisms.split_heads(encoded.values, self.config.heads).unbind(dim=1)
        contexts = list(map(self.mechanisms.context_vectors, attention.unbind(dim=1), values))
        return self.join_heads(self.mechanisms.merge_heads(torch.stack(contexts, dim=1)))

    def switch_logits(self, context: Tensor, states: Tensor, inputs: Tensor) -> Tensor:
        """Equation 8, before the sigmoid that gives p_gen."""
        assert self.switch is not None
        weights, bias = self.switch.weight[0], self.switch.bias[0]
        return self.mechanisms.switch_logits(context, states, inputs, weights, bias)

    def features(self, states: Tensor, context: Tensor) -> Tensor:
        """The inner layer of equation 4: V [s_t, h*_t] + b."""
        features = self.to_features(torch.cat([states, context], dim=-1))
        return F.dropout(features, self.config.dropout, self.training)

    def log_p_vocab(self, states: Tensor, context: Tensor, targets: Tensor) -> Tensor:
        """Equation 4 for training: log P_vocab of each target, or LOG_ZERO for an OOV word."""
        known = (targets != PAD) & (targets < self.vocab)  # The costly layer skips the others.
        features = self.features(states[known], context[known])
        logits = F.linear(features, self.output_weight, self.output_bias)
        log_p = -F.cross_entropy(logits, targets[known], reduction="none")
        return log_p.new_full(targets.shape, LOG_ZERO).masked_scatter(known, log_p)

    def word_distribution(
        self, encoded: Encoded, inputs: Tensor, states: Tensor, attention: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Equations 4, 5 and 9 for decoding: P(w) as [batch, tgt, ext], and p_gen."""
        mechanisms, context = self.mechanisms, self.context(encoded, attention)
        logits = F.linear(self.features(states, context), self.output_weight, self.output_bias)
        p_vocab = logits.softmax(dim=-1)
        if not self.config.pointer:
            return p_vocab, torch.ones_like(p_vocab[..., 0])
        p_gen = self.switch_logits(context, states, inputs).sigmoid()
        pointer_attention, ext = mechanisms.pointer_head(attention), self.extended_size(encoded)
        p_copy = mechanisms.copy_distribution(pointer_attention, encoded.source, ext)
        return mechanisms.final_distribution(p_vocab, p_copy, p_gen), p_gen

    def extended_size(self, encoded: Encoded) -> int:
        """The size of the `ext` axis for these articles."""
        return max(int(encoded.source.max()) + 1, self.vocab)

    def replace_oov(self, ids: Tensor) -> Tensor:
        """Out-of-vocabulary (OOV) words have no embedding, so they enter the LSTMs as UNK."""
        return ids.masked_fill(ids >= self.vocab, UNK)


def overrides(model: nn.Module, name: str) -> bool:
    """Whether the model's method of this name is anything but `PointerGenerator`'s own."""
    method = getattr(model, name, None)
    return getattr(method, "__func__", None) is not getattr(PointerGenerator, name)
