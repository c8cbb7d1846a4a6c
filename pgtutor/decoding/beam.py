"""Beam search over many articles at once. A hypothesis is judged by its mean log-probability."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pgtutor.config import DecodingConfig
from pgtutor.decoding.rules import BANNED, ban_words, charge_splices, charge_starts
from pgtutor.model import PointerGenerator
from pgtutor.text import END, START

_BLOCK = 64


@dataclass(frozen=True)
class Hypothesis:
    ids: list[int]  # extended ids, then END unless it ran into max_length
    log_probs: list[float]  # less any penalties
    p_gen: list[float]

    @property
    def score(self) -> float:
        return sum(self.log_probs) / len(self.log_probs)

    @property
    def words(self) -> list[int]:
        return self.ids[:-1] if self.ids[-1] == END else self.ids


@dataclass(frozen=True)
class _Beams:
    """Each article's hypotheses, best first."""

    ids: Tensor  # [batch, beam, tgt]  START, then the words so far
    log_probs: Tensor  # [batch, beam, tgt]  of those words
    p_gen: Tensor  # [batch, beam, tgt]
    totals: Tensor  # [batch, beam]  the sum of log_probs; -inf marks an empty place
    parents: Tensor  # [batch, beam]  which hypothesis of the step before each one extends

    @classmethod
    def start(cls, source: Tensor) -> "_Beams":
        """One hypothesis an article. The beam widens at the first step."""
        ids = source.new_full((len(source), 1, 1), START)
        zeros = torch.zeros(ids.shape, device=ids.device)
        return cls(ids, zeros, zeros, zeros[..., 0], torch.zeros_like(ids[..., 0]))

    def extended(self, p_word: Tensor, p_gen: Tensor, beam: int) -> "_Beams":
        """The best 2 x beam continuations. At most half of them end, so a whole beam goes on."""
        p_best, words = _top(p_word, beam + 1)
        log_p = p_best.clamp(min=1e-37).log().masked_fill(p_best == BANNED, -torch.inf)
        totals = (self.totals[..., None] + log_p).flatten(1)
        totals, picks = totals.topk(min(2 * beam, totals.size(1)))
        rows = torch.arange(len(picks), device=picks.device)[:, None]
        parents, ranks = picks // log_p.size(-1), picks % log_p.size(-1)

        def grown(history: Tensor, newest: Tensor) -> Tensor:
            return torch.cat([history[rows, parents], newest[..., None]], dim=2)

        return _Beams(
            grown(self.ids, words[rows, parents, ranks]),
            grown(self.log_probs, log_p[rows, parents, ranks]),
            grown(self.p_gen, p_gen[rows, parents]),
            totals,
            parents,
        )

    def open_ones(self, beam: int) -> "_Beams":
        """The best hypotheses that have not ended."""
        totals = self.totals.masked_fill(self.ids[..., -1] == END, -torch.inf)
        picks = totals.argsort(dim=1, descending=True, stable=True)[:, :beam]
        rows = torch.arange(len(picks), device=picks.device)[:, None]
        return replace(self, totals=totals).take(rows, picks)

    def take(self, *index: Tensor) -> "_Beams":
        return _Beams(*(tensor[index] for tensor in vars(self).values()))

    def hypothesis(self, row: int, place: int) -> Hypothesis:
        histories = self.ids, self.log_probs, self.p_gen
        return Hypothesis(*(history[row, place, 1:].tolist() for history in histories))


def beam_search(
    model: PointerGenerator,
    source: Tensor,  # [batch, src]  extended ids
    rules: DecodingConfig,
) -> list[Hypothesis]:
    """The best summary of each article."""
    found = finished_hypotheses(model, source, rules)
    return [max(hypotheses, key=lambda hypothesis: hypothesis.score) for hypotheses in found]


@torch.no_grad()
def finished_hypotheses(
    model: PointerGenerator,
    source: Tensor,  # [batch, src]  extended ids
    rules: DecodingConfig,
) -> list[list[Hypothesis]]:
    """For each article, every summary that the search brought to an end."""
    encoded, state = model.encode(source)
    coverage = torch.zeros_like(encoded.mask[:, None], dtype=encoded.keys.dtype)
    beams = _Beams.start(source)
    results: list[list[Hypothesis]] = [[] for _ in source]
    finished = list(results)  # of the articles that are still being written, row by row

    for length in range(1, rules.max_length + 1):
        p_word, p_gen, state, coverage = model.step(encoded, beams.ids[..., -1], state, coverage)
        if rules.splice_penalty:
            charge_splices(p_word, beams.ids, encoded.source, model.full_stop, rules.splice_penalty)
        if rules.start_penalty:
            charge_starts(p_word, beams.ids, encoded.source, model.full_stop, rules.start_penalty)
        ban_words(p_word, beams.ids, encoded.source, model.vocab, rules)
        candidates = beams.extended(p_word, p_gen, rules.beam)
        for row, place in _endings(candidates, rules.beam, length == rules.max_length):
            finished[row].append(candidates.hypothesis(row, place))
        for row in candidates.totals[:, 0].isinf().nonzero().flatten().tolist():
            if not finished[row]:  # The rules left no word at all: keep what there is.
                finished[row].append(beams.hypothesis(row, 0))

        beams = candidates.open_ones(rules.beam)
        leading = (beams.totals[:, 0] / length).tolist()
        kept = [
            row for row, own in enumerate(finished) if _worth_going_on(leading[row], own, rules)
        ]
        if not kept:
            break
        rows = torch.tensor(kept := _filling_gaps(kept), device=source.device)
        if len(kept) < len(finished):
            finished, encoded = [finished[row] for row in kept], encoded.keep(kept)
            beams = beams.take(rows)
        # Each survivor takes over its parent's decoder state and coverage.
        parents = (rows[:, None] * coverage.size(1) + beams.parents).flatten()
        state = state[0][:, parents], state[1][:, parents]
        coverage = coverage[rows[:, None], beams.parents]

    return results


def _endings(candidates: _Beams, beam: int, out_of_room: bool) -> list[list[int]]:
    """The row and place of each candidate that is finished, and good enough to be in the beam."""
    possible = candidates.totals > -torch.inf
    is_open = possible & (candidates.ids[..., -1] != END)
    in_beam = possible & (is_open.cumsum(dim=1) - is_open.long() < beam)
    return (in_beam if out_of_room else in_beam & ~is_open).nonzero().tolist()


def _worth_going_on(leading: float, finished: list[Hypothesis], rules: DecodingConfig) -> bool:
    """A full beam of endings is not enough while an open hypothesis scores better than them all."""
    if len(finished) < rules.beam:
        return leading > -torch.inf
    return leading > max(hypothesis.score for hypothesis in finished)


def _filling_gaps(rows: list[int]) -> list[int]:
    """The same rows, in the order that leaves most of them where they are."""
    staying, last = set(rows), iter(reversed(rows))
    return [place if place in staying else next(last) for place in range(len(rows))]


def _top(p_word: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """A quicker torch.topk: the k best words lie in the k blocks with the best peaks."""
    ext = p_word.size(-1)
    if ext <= k * _BLOCK:
        p_best, words = p_word.topk(min(k, ext))
        return p_best, words
    whole = ext - ext % _BLOCK
    blocks = p_word[..., :whole].unflatten(-1, (-1, _BLOCK)).amax(dim=-1).topk(k).indices
    inside = (blocks[..., None] * _BLOCK + torch.arange(_BLOCK, device=blocks.device)).flatten(2)
    rest = torch.arange(whole, ext, device=blocks.device).expand(*blocks.shape[:2], -1)
    words = torch.cat([inside, rest], dim=-1)
    p_best, picks = p_word.gather(2, words).topk(k)
    return p_best, words.gather(2, picks)
