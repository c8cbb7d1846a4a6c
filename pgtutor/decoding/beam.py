"""Beam search over many articles at once. A hypothesis is judged by its mean log-probability."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pgtutor.config import DecodingConfig
from pgtutor.model import PointerGenerator
from pgtutor.text import END, PAD, START, UNK

BANNED = -1.0  # in place of a probability, so that it loses even to one that underflowed to 0
_BLOCK = 64


@dataclass(frozen=True)
class Hypothesis:
    ids: list[int]  # extended ids, then END unless it ran into max_length
    log_probs: list[float]
    p_gen: list[float]

    @property
    def score(self) -> float:
        return sum(self.log_probs) / len(self.log_probs)

    @property
    def words(self) -> list[int]:
        return self.ids[:-1] if self.ids[-1] == END else self.ids


@torch.no_grad()
def beam_search(
    model: PointerGenerator,
    source: Tensor,  # [batch, src]  extended ids
    rules: DecodingConfig,
) -> list[Hypothesis]:
    """The best summary of each article. Tensors here are [batch, beam, ...]."""
    encoded, state = model.encode(source)
    articles = list(range(len(source)))  # those still being written
    finished: list[list[Hypothesis]] = [[] for _ in articles]
    # The search starts from one hypothesis and widens at the first step.
    ids = source.new_full((len(source), 1, 1), START)
    notes = torch.zeros(len(source), 1, 0, 2, device=source.device)  # log p and p_gen of each word
    coverage = torch.zeros_like(encoded.mask[:, None], dtype=encoded.keys.dtype)

    for length in range(1, rules.max_length + 1):
        p_word, p_gen, state, coverage = model.step(encoded, ids[..., -1], state, coverage)
        _apply_rules(p_word, ids, encoded.source, model.vocab, rules)

        # Each hypothesis has one way to end, so twice the beam always holds a beam that goes on.
        p_best, best_words = _top(p_word, rules.beam + 1)
        log_p = p_best.clamp(min=1e-37).log().masked_fill(p_best == BANNED, -torch.inf)
        totals = (notes[..., 0].sum(dim=-1, keepdim=True) + log_p).flatten(1)
        totals, picks = totals.topk(min(2 * rules.beam, totals.size(1)))
        rows, parents = (
            torch.arange(len(articles), device=ids.device)[:, None],
            picks // log_p.size(-1),
        )
        words, log_p = best_words.flatten(1)[rows, picks], log_p.flatten(1)[rows, picks]
        leaders = ids[:, 0], notes[:, 0]
        ids = torch.cat([ids[rows, parents], words[..., None]], dim=2)
        note = torch.stack([log_p, p_gen[rows, parents]], dim=-1)
        notes = torch.cat([notes[rows, parents], note[:, :, None]], dim=2)

        goes_on = (words != END) & (totals > -torch.inf)
        in_beam = (goes_on.cumsum(dim=1) - goes_on.long() < rules.beam) & (totals > -torch.inf)
        ends = in_beam if length == rules.max_length else in_beam & ~goes_on
        for row, pick in ends.nonzero().tolist():
            finished[articles[row]].append(_hypothesis(ids[row, pick], notes[row, pick]))
        for row in (~in_beam.any(dim=1)).nonzero().flatten().tolist():
            if not finished[articles[row]]:  # The rules left no word at all: keep what there is.
                finished[articles[row]].append(_hypothesis(leaders[0][row], leaders[1][row]))

        leading = (totals.where(goes_on, -torch.inf).amax(dim=1) / length).tolist()
        kept = [
            r for r, a in enumerate(articles) if _worth_going_on(leading[r], finished[a], rules)
        ]
        if not kept:
            break
        if len(kept) < len(articles):
            kept = _filling_gaps(kept)
            articles, rows, encoded = [articles[r] for r in kept], rows[kept], encoded.keep(kept)
        survivors = (~goes_on[kept]).long().argsort(dim=1, stable=True)[:, : rules.beam]
        ids, notes, parents = ids[rows, survivors], notes[rows, survivors], parents[rows, survivors]
        notes[..., -1, 0].masked_fill_(~goes_on[rows, survivors], -torch.inf)  # empty places
        flat_parents = (rows * coverage.size(1) + parents).flatten()
        coverage, state = (
            coverage[rows, parents],
            (state[0][:, flat_parents], state[1][:, flat_parents]),
        )

    return [max(hypotheses, key=lambda hypothesis: hypothesis.score) for hypotheses in finished]


def _worth_going_on(leading: float, finished: list[Hypothesis], rules: DecodingConfig) -> bool:
    """A full beam of endings is not enough while an open hypothesis scores better than them all."""
    if len(finished) < rules.beam:
        return leading > -torch.inf
    return leading > max(hypothesis.score for hypothesis in finished)


def _filling_gaps(rows: list[int]) -> list[int]:
    """The same rows, in the order that leaves most of them where they are."""
    last = iter(reversed(rows))
    return [place if place in rows else next(last) for place in range(len(rows))]


def _apply_rules(
    p_word: Tensor,  # [batch, beam, ext]
    ids: Tensor,  # [batch, beam, tgt]  START, then the words so far
    source: Tensor,  # [batch, src]
    vocab: int,
    rules: DecodingConfig,
) -> None:
    """Ban, in place, every word that may not come next."""
    too_short = ids.size(2) - 1 < max(rules.min_length, 1)
    p_word[..., [PAD, START, *[END] * too_short, *[UNK] * (not rules.unk)]] = BANNED
    extension = torch.arange(vocab, p_word.size(-1), device=ids.device)
    others_words = extension > source.amax(dim=1)[:, None, None]
    p_word[..., vocab:].masked_fill_(others_words, BANNED)
    if rules.block_trigrams and ids.size(2) > 3:
        same_pair = (ids[..., :-2] == ids[..., -2:-1]) & (ids[..., 1:-1] == ids[..., -1:])
        p_word.scatter_(2, ids[..., 2:].where(same_pair, PAD), BANNED)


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


def _hypothesis(ids: Tensor, notes: Tensor) -> Hypothesis:
    return Hypothesis(ids[1:].tolist(), *notes.T.tolist())
