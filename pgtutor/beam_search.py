"""Beam search for one article. Hypotheses are ranked by their mean log-probability."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from pgtutor import UserError
from pgtutor.config import DecodingConfig
from pgtutor.model import PointerGenerator
from pgtutor.text import END, PAD, START, UNK

# An optional function that lowers P(w), in place. It is given P(w) as [batch, beam, ext], the
# hypotheses with START before them as [batch, beam, tgt], and the articles as [batch, src].
Penalty = Callable[[Tensor, Tensor, Tensor], None]
TINY = 1e-37  # A probability that underflowed to 0 counts as this, so its word is still possible.


@dataclass(frozen=True)
class Hypothesis:
    """A summary, finished or not."""

    ids: list[int]  # extended ids. A finished one ends in END, unless it reached max_length.
    log_probs: list[float]  # of each id, after any penalty
    p_gen: list[float]

    @property
    def score(self) -> float:
        """Length normalisation: a sum of log-probabilities would favour short summaries."""
        return sum(self.log_probs) / len(self.log_probs)

    @property
    def words(self) -> list[int]:
        return self.ids[:-1] if self.ids[-1] == END else self.ids

    def extend(self, word: int, log_prob: float, p_gen: float) -> "Hypothesis":
        return Hypothesis([*self.ids, word], [*self.log_probs, log_prob], [*self.p_gen, p_gen])


@torch.no_grad()
def beam_search(
    model: PointerGenerator,
    source: Tensor,  # [1, src]  one article in extended ids, without padding
    config: DecodingConfig,
    penalty: Penalty | None = None,
) -> list[Hypothesis]:
    """Every summary that the search finished, the best one first."""
    model.eval()  # no dropout
    encoded, state = model.encode(source)
    coverage = torch.zeros_like(encoded.mask[:, None], dtype=encoded.keys.dtype)
    beam, finished = [Hypothesis([], [], [])], []

    for length in range(1, config.max_length + 1):
        written = source.new_tensor([[[START, *hypothesis.ids] for hypothesis in beam]])
        p_word, p_gen, state, coverage = model.step(encoded, written[..., -1], state, coverage)
        if penalty:
            penalty(p_word, written, source)
        log_p = p_word[0].clamp(min=TINY).log()  # [beam, ext]
        for row, hypothesis in enumerate(beam):
            log_p[row, banned_words(hypothesis.ids, config)] = -torch.inf

        # At most `beam` candidates end here, so the best 2 x beam include `beam` that go on.
        so_far = log_p.new_tensor([sum(hypothesis.log_probs) for hypothesis in beam])
        totals = (so_far[:, None] + log_p).flatten()
        best = totals.topk(min(2 * config.beam, int((totals != -torch.inf).sum())))
        survivors, parents = [], []
        for index in best.indices.tolist():
            parent, word = divmod(index, log_p.size(1))
            longer = beam[parent].extend(word, float(log_p[parent, word]), float(p_gen[0, parent]))
            if word == END or length == config.max_length:
                finished.append(longer)
            if word != END:
                survivors.append(longer)
                parents.append(parent)
            if len(survivors) == config.beam:
                break

        # See et al. stop at `beam` endings. We go on while an unfinished hypothesis is the best.
        enough = len(finished) >= config.beam
        if not survivors or (enough and survivors[0].score <= max(h.score for h in finished)):
            break
        # Each survivor takes over its parent's decoder state and coverage.
        state = follow_parents(state, parents, len(beam))
        beam, coverage = survivors, coverage[:, parents]

    # Nothing is finished only if every word was banned. The best unfinished one then has to do.
    return sorted(finished or beam[:1], key=lambda hypothesis: hypothesis.score, reverse=True)


def follow_parents(state: Any, parents: list[int] | Tensor, hypotheses: int) -> Any:
    """The decoder state of each of `parents`, out of a state for this many `hypotheses`.

    A state is any nesting of tuples, lists and dicts. Each tensor in it has the hypotheses on
    axis 1, as an LSTM's [layers, batch, hidden] does. None and plain numbers are shared by all.
    """
    if state is None or isinstance(state, int | float):
        return state
    if isinstance(state, dict):
        return {key: follow_parents(part, parents, hypotheses) for key, part in state.items()}
    if isinstance(state, tuple | list):
        parts = [follow_parents(part, parents, hypotheses) for part in state]
        rebuild = getattr(state, "_make", type(state))  # A named tuple has `_make`.
        return rebuild(parts)
    if not isinstance(state, Tensor):
        raise UserError(
            f"The state that step returns holds a {type(state).__name__}, which beam search cannot "
            "reorder. Use tensors, in tuples, lists or dicts."
        )
    if state.dim() < 2 or state.size(1) != hypotheses:
        raise UserError(
            f"The state that step returns holds a tensor of shape {list(state.shape)}. Its axis 1 "
            f"must be the hypotheses, of which there are {hypotheses}. If they are on axis 0, "
            "return tensor[None]."
        )
    return state[:, parents]


def banned_words(ids: list[int], config: DecodingConfig) -> list[int]:
    """The words that may not follow the summary `ids`."""
    banned = [PAD, START]
    if len(ids) < max(config.min_length, 1):
        banned.append(END)
    if not config.unk:
        banned.append(UNK)
    if config.block_trigrams:  # Ban each word that has followed the last two words before.
        banned += [ids[i + 2] for i in range(len(ids) - 2) if ids[i : i + 2] == ids[-2:]]
    return banned
