"""The pointer-generator: the weights, and the order in which the mechanisms use them."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pgtutor import fast
from pgtutor.config import ModelConfig
from pgtutor.corpora.batches import Batch
from pgtutor.mechanisms import TUNED, Mechanisms
from pgtutor.mechanisms.copying import LOG_ZERO
from pgtutor.selector import Selector
from pgtutor.text import END, PAD, START, UNK, Vocabulary

State = tuple[Tensor, Tensor]  # an LSTM's hidden and cell vectors, each [1, batch, hidden]


@dataclass(frozen=True)
class Encoded:
    """All that the decoder needs of the articles, computed once."""

    source: Tensor  # [batch, src]  extended ids
    mask: Tensor  # [batch, src]  False on padding
    keys: Tensor  # [batch, src, hidden]  W_h h_i + b
    values: Tensor  # [batch, src, hidden]  what attention averages
    output: Tensor  # the output layer's weight, as the path in use wants it for p(w)

    def keep(self, rows: list[int]) -> "Encoded":
        """These rows alone, moved in place: cheap when few of them change their position."""
        moved = [place for place, row in enumerate(rows) if place != row]
        tensors = self.source.clone(), self.mask, self.keys, self.values
        for tensor in tensors:
            tensor[moved] = tensor[[rows[place] for place in moved]]
        source, mask, keys, values = (tensor[: len(rows)] for tensor in tensors)
        return Encoded(source, mask, keys, values, self.output)


@dataclass(frozen=True)
class Reading:
    """What the model did at each step while it was fed a given summary."""

    log_likelihood: Tensor  # [batch, tgt]  log p(y_t)
    attention: Tensor  # [batch, heads, tgt, src]
    coverage: Tensor | None  # [batch, tgt, src]  None in a model without coverage
    p_gen: Tensor  # [batch, tgt]  as the switch set it
    p_gen_used: Tensor  # [batch, tgt]  after pointer dropout
    selection: Tensor | None = None  # [batch, src]  the selector's logits, if there is one


class PointerGenerator(nn.Module):
    priors: Tensor  # [vocab]

    def __init__(
        self, config: ModelConfig, vocabulary: Vocabulary, mechanisms: Mechanisms = TUNED
    ) -> None:
        super().__init__()
        self.config, self.mechanisms, self.vocab = config, mechanisms, len(vocabulary)
        embedding, hidden, width = config.embedding_size, config.hidden_size, config.attention_size
        self.register_buffer("priors", torch.tensor(vocabulary.priors()), persistent=False)
        self.full_stop = vocabulary.ids.get(".", START)

        self.embedding = nn.Embedding(self.vocab, embedding)
        self.left_to_right = nn.LSTM(embedding, hidden, batch_first=True)
        self.right_to_left = nn.LSTM(embedding, hidden, batch_first=True)
        self.start_hidden = nn.Linear(2 * hidden, hidden)
        self.start_cell = nn.Linear(2 * hidden, hidden)
        self.decoder = nn.LSTM(embedding, hidden, batch_first=True)

        self.to_keys = nn.Linear(2 * hidden, width)  # W_h and b
        self.to_queries = nn.Linear(hidden, width, bias=False)  # W_s
        self.v = nn.Parameter(torch.empty(width))
        self.w_c = nn.Parameter(torch.zeros(width))  # At zero, adding coverage changes nothing.
        several = config.heads > 1
        self.to_values = nn.Linear(2 * hidden, 2 * hidden) if several else nn.Identity()
        self.join_heads = nn.Linear(2 * hidden, 2 * hidden) if several else nn.Identity()

        features = embedding if config.tie_output else hidden
        self.to_features = nn.Linear(3 * hidden, features)  # V and b
        untied = None if config.tie_output else nn.Parameter(torch.empty(self.vocab, features))
        self.untied_output = untied  # V'
        self.output_bias = nn.Parameter(torch.zeros(self.vocab))  # b'
        self.switch = nn.Linear(3 * hidden + embedding, 1) if config.pointer else None
        self.selector = Selector(2 * hidden) if config.selector else None
        self.temperature = 0.0  # of a hard switch; only training raises it
        self._initialise()

    def encode(self, source: Tensor, decoding: bool = True) -> tuple[Encoded, State]:
        """Read the articles, and give the decoder its first state."""
        mask = source != PAD
        words, lengths = self._known(source), mask.sum(dim=1)
        if self.tuned:
            states = fast.lstm(self.embedding, [self.left_to_right, self.right_to_left], words)
        else:
            # Reversing each row within its length keeps padding last without the cost of packing.
            vectors = self.embedding(words)
            forwards, _ = _recur(self.left_to_right, vectors)
            backwards, _ = _recur(self.right_to_left, _reverse(vectors, lengths))
            states = torch.cat([forwards, _reverse(backwards, lengths)], dim=-1)

        final = _final_states(states, lengths)[None]
        start = self.start_hidden(final).relu(), self.start_cell(final).relu()
        keys, output = self.to_keys(states), self.output_weight
        if self.tuned:
            keys = fast.lay_out_keys(keys)
            output = fast.lay_out_output(output) if decoding else output
        return Encoded(source, mask, keys, self.to_values(states), output), start

    def forward(self, batch: Batch) -> Reading:
        """Teacher forcing: how likely each target is, given the ones before it."""
        use, config = self.mechanisms, self.config
        encoded, start = self.encode(batch.source, decoding=False)
        inputs, states, attention, coverage, context = self._follow(encoded, start, batch)
        selection = None if self.selector is None else self.selector(encoded.values, batch.source)
        if self.switch is None:
            log_p_vocab = self._log_p_vocab(states, context, self._known(batch.targets))
            p_gen = torch.ones_like(log_p_vocab)
            return Reading(log_p_vocab, attention, coverage, p_gen, p_gen, selection)

        targets = batch.targets
        switch = used = self._switch(self.switch, context, states, inputs)
        if self.training and config.pointer_dropout:
            dropped = use.draw_dropped(targets, config.pointer_dropout)
            used = use.drop_pointer(switch, dropped)
            targets = use.reachable_targets(targets, dropped, self.vocab)
        p_copy = use.target_copy_probability(use.pointer_head(attention), batch.source, targets)
        log_p_vocab = self._log_p_vocab(states, context, targets)
        log_likelihood = use.target_log_likelihood(log_p_vocab, p_copy, used)
        p_gen, p_gen_used = switch.sigmoid(), used.sigmoid()
        return Reading(log_likelihood, attention, coverage, p_gen, p_gen_used, selection)

    def step(
        self,
        encoded: Encoded,
        previous: Tensor,  # [batch, tgt]  here tgt counts an article's hypotheses, side by side
        state: State,
        coverage: Tensor,  # [batch, tgt, src]
    ) -> tuple[Tensor, Tensor, State, Tensor]:
        """One step of decoding: p(w) as [batch, tgt, ext], p_gen, the next state and coverage."""
        inputs = self.embedding(self._known(previous))
        hidden, cell = torch.lstm_cell(
            inputs.flatten(0, 1), [s[0] for s in state], *self.decoder.parameters()
        )
        states, state = hidden.view(*previous.shape, -1), (hidden[None], cell[None])
        p_word, p_gen, coverage = self._next_word(encoded, inputs, states, coverage)
        return p_word, p_gen, state, coverage

    @torch.no_grad()
    def predictions(self, batch: Batch) -> Tensor:  # [batch, tgt]
        """The likeliest word at each step of teacher forcing."""
        encoded, start = self.encode(batch.source)
        inputs, states, attention, _, context = self._follow(encoded, start, batch)
        pointed = self.mechanisms.pointer_head(attention)
        p_word, _ = self._distribution(encoded, inputs, states, pointed, context)
        return p_word[..., UNK:].argmax(dim=-1) + UNK  # never PAD

    @property
    def tuned(self) -> bool:
        return self.mechanisms.tuned and fast.handles(self.v)

    @property
    def output_weight(self) -> Tensor:
        return self.embedding.weight if self.untied_output is None else self.untied_output

    def _follow(
        self, encoded: Encoded, start: State, batch: Batch
    ) -> tuple[Tensor, Tensor, Tensor, Tensor | None, Tensor]:
        """x_t, s_t, a_t, c_t and h*_t. No context is fed back, so one LSTM call gives every s_t."""
        words, real = self._known(batch.inputs), batch.targets != PAD
        inputs = self.embedding(words)
        if self.tuned:
            states = fast.lstm(self.embedding, [self.decoder], words, start)
        else:
            states, _ = _recur(self.decoder, inputs, start)
        attention, coverage = self._attend_in_turn(encoded, self.to_queries(states), real)
        return inputs, states, attention, coverage, self._context(encoded, attention)

    def _next_word(
        self, encoded: Encoded, inputs: Tensor, states: Tensor, coverage: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        use, attention = self.mechanisms, self._attend(encoded, self.to_queries(states), coverage)
        context, pointed = self._context(encoded, attention), use.pointer_head(attention)
        p_word, p_gen = self._distribution(encoded, inputs, states, pointed, context)
        return p_word, p_gen, use.next_coverage(coverage, pointed)

    def _distribution(
        self, encoded: Encoded, inputs: Tensor, states: Tensor, pointed: Tensor, context: Tensor
    ) -> tuple[Tensor, Tensor]:
        """p(w) as [batch, tgt, ext], and p_gen."""
        use, source = self.mechanisms, encoded.source
        output = self._features(states, context), encoded.output, self.output_bias
        p_gen, ext = torch.ones_like(pointed[..., 0]), self.vocab
        if self.switch is not None:
            p_gen = self._switch(self.switch, context, states, inputs).sigmoid()
            ext = self._extended_size(source)
        if self.tuned:
            source = source.clamp(max=ext - 1)  # Without a pointer, nothing lies past the end.
            return fast.final_distribution(*output, p_gen, pointed, source, ext), p_gen
        p_vocab = F.linear(*output).softmax(dim=-1)
        if self.switch is None:
            return p_vocab, p_gen
        p_copy = use.copy_distribution(pointed, source, ext)
        return use.final_distribution(p_vocab, p_copy, p_gen), p_gen

    def _attend_in_turn(
        self,
        encoded: Encoded,
        queries: Tensor,  # [batch, tgt, hidden]
        real: Tensor,  # [batch, tgt]
    ) -> tuple[Tensor, Tensor | None]:
        """Attention and coverage for a whole summary. Only coverage has to go step by step."""
        use = self.mechanisms
        if self.tuned:
            weights = self.v, self._coverage_weight(), self.config.heads
            return fast.attend_in_turn(encoded.keys, queries, *weights, encoded.mask, real)
        if not self.config.coverage:
            return self._attend(encoded, queries, None), None
        attentions, coverages = [], [torch.zeros_like(encoded.mask[:, None], dtype=self.v.dtype)]
        for query in queries.split(1, dim=1):
            attentions.append(self._attend(encoded, query, coverages[-1]))
            coverages.append(use.next_coverage(coverages[-1], use.pointer_head(attentions[-1])))
        return torch.cat(attentions, dim=2), torch.cat(coverages[:-1], dim=1)

    def _attend(self, encoded: Encoded, queries: Tensor, coverage: Tensor | None) -> Tensor:
        """Each head's attention, [batch, heads, tgt, src], given the coverage at each query."""
        use, heads, w_c = self.mechanisms, self.config.heads, self._coverage_weight()
        if self.tuned:
            return fast.attend(encoded.keys, queries, self.v, w_c, heads, encoded.mask, coverage)
        keys, queries = use.split_heads(encoded.keys, heads), use.split_heads(queries, heads)
        attention = []
        for head, v in enumerate(self.v.chunk(heads)):
            if w_c is None:
                scores = use.attention_scores(keys[:, head], queries[:, head], v)
            else:
                own_w_c = w_c.chunk(heads)[head]
                scores = use.coverage_scores(keys[:, head], queries[:, head], v, coverage, own_w_c)
            attention.append(use.attention_weights(scores.to(v.dtype), encoded.mask))
        return torch.stack(attention, dim=1)

    def _coverage_weight(self) -> Tensor | None:
        if not self.config.coverage:
            return None
        return self.w_c if self.config.coverage_in_score else torch.zeros_like(self.w_c)

    def _context(self, encoded: Encoded, attention: Tensor) -> Tensor:  # [batch, tgt, hidden]
        use = self.mechanisms
        values = use.split_heads(encoded.values, self.config.heads).unbind(dim=1)
        contexts = list(map(use.context_vectors, attention.unbind(dim=1), values))
        return self.join_heads(use.merge_heads(torch.stack(contexts, dim=1)))

    def _switch(self, layer: nn.Linear, context: Tensor, states: Tensor, inputs: Tensor) -> Tensor:
        use, weights, bias = self.mechanisms, layer.weight[0], layer.bias[0]
        # The mixture needs full precision, under autocast too.
        logits = use.switch_logits(context, states, inputs, weights, bias).to(self.v.dtype)
        if self.config.hard_switch:
            return use.hard_switch(logits, self.temperature, self.training)
        return logits

    def _features(self, states: Tensor, context: Tensor) -> Tensor:
        """V [s_t, h*_t] + b"""
        features = self.to_features(torch.cat([states, context], dim=-1))
        return F.dropout(features, self.config.dropout, self.training)

    def _log_p_vocab(self, states: Tensor, context: Tensor, targets: Tensor) -> Tensor:
        """log p_vocab(y_t), [batch, tgt]. The costly output layer sees only steps that need it."""
        needed = (targets != PAD) & (targets < self.vocab)
        features = self._features(states[needed], context[needed])
        output = self.output_weight, self.output_bias
        if self.tuned:
            found = fast.target_log_probability(features, *output, targets[needed])
        else:
            logits = F.linear(features, *output).to(self.v.dtype)
            found = -F.cross_entropy(logits, targets[needed], reduction="none")
        return found.new_full(targets.shape, LOG_ZERO).masked_scatter(needed, found)

    def _extended_size(self, source: Tensor) -> int:
        return max(int(source.max()) + 1, self.vocab)

    def _known(self, ids: Tensor) -> Tensor:
        """Words outside the vocabulary have no embedding: they enter as UNK."""
        return ids.masked_fill(ids >= self.vocab, UNK)

    @torch.no_grad()
    def _initialise(self) -> None:
        paper = self.config.initialisation == "paper"
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
                if layer.bias is not None:
                    layer.bias.zero_()
            elif isinstance(layer, nn.LSTM):
                input_weight, state_weight, input_bias, state_bias = layer.parameters()
                bound = 0.02 if paper else layer.hidden_size**-0.5
                input_weight.uniform_(-bound, bound)
                state_weight.uniform_(-bound, bound)
                state_bias.zero_()
                input_bias.zero_().chunk(4)[1].fill_(1)  # The forget gate starts open.
        nn.init.xavier_uniform_(self.v.view(self.config.heads, -1))
        small = [self.embedding.weight, self.output_weight]
        if paper:
            small += [self.start_hidden.weight, self.start_cell.weight]
        else:
            # The first guess is then the words' frequencies, which saves learning them.
            self.output_bias.copy_(self.priors.clamp(min=1e-7).log())
            self.output_bias[[UNK, END]] = math.log(0.02)
        for weight in small:
            weight.normal_(std=1e-4 if paper else 0.1)


def _recur(lstm: nn.LSTM, inputs: Tensor, state: State | None = None) -> tuple[Tensor, State]:
    """An LSTM in full precision even under autocast: many CPUs have no other."""
    with torch.autocast("cuda" if inputs.is_cuda else "cpu", enabled=False):
        return lstm(inputs, state and tuple(vector.to(inputs.dtype) for vector in state))


def _reverse(vectors: Tensor, lengths: Tensor) -> Tensor:  # [batch, src, hidden]
    """Each row backwards, its padding left at the end."""
    positions = torch.arange(vectors.size(1), device=vectors.device)
    mirrored = torch.where(
        positions < lengths[:, None], lengths[:, None] - 1 - positions, positions
    )
    return vectors.gather(1, mirrored[..., None].expand_as(vectors))


def _final_states(states: Tensor, lengths: Tensor) -> Tensor:  # [batch, hidden]
    """Where each direction stopped: at the last word going right, at the first going left."""
    ends = torch.stack([lengths - 1, torch.zeros_like(lengths)], dim=1)
    positions = ends.repeat_interleave(states.size(-1) // 2, dim=1)
    return states.gather(1, positions[:, None])[:, 0]
