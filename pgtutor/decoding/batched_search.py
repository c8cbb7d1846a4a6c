"""The core's beam search for many articles at once, with its hypotheses held in tensors."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import torch
from torch import Tensor

from pgtutor.beam_search import TINY, Hypothesis, Penalty, banned_words, follow_parents
from pgtutor.config import DecodingConfig
from pgtutor.model import Encoded
from pgtutor.text import END, PAD, START

BANNED = -1.0  # stands in for a probability, so that it loses even to one that underflowed to 0
_BLOCK = 64


class Decoder(Protocol):
    """What the search needs of a model. `PointerGenerator` has the shapes."""

    vocab: int

    def eval(self) -> Any: ...

    def encode(self, source: Tensor) -> tuple[Encoded, Any]: ...

    def step(
        self, encoded: Encoded, previous: Tensor, state: Any, coverage: Tensor
    ) -> tuple[Tensor, Tensor, Any, Tensor]: ...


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

    def extended(self, p_best: Tensor, words: Tensor, p_gen: Tensor, beam: int) -> "_Beams":
        """The best 2 x beam continuations. At most half of them end, so a whole beam goes on."""
        log_p = p_best.clamp(min=TINY).log().masked_fill(p_best == BANNED, -torch.inf)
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


@torch.no_grad()
def batched_beam_search(
    model: Decoder,
    source: Tensor,  # [batch, src]  extended ids
    config: DecodingConfig,
    penalty: Penalty | None = None,
) -> list[list[Hypothesis]]:
    """For each article, what `pgtutor.beam_search.beam_search` returns for it."""
    model.eval()
    encoded, state = model.encode(source.clone())  # `_keep_rows` writes to it.
    coverage = torch.zeros_like(encoded.mask[:, None], dtype=encoded.keys.dtype)
    beams, top = _Beams.start(source), getattr(model, "best_words", _top)
    results: list[list[Hypothesis]] = [[] for _ in source]
    finished = list(results)  # of the articles that are still being written, row by row

    for length in range(1, config.max_length + 1):
        p_word, p_gen, state, coverage = model.step(encoded, beams.ids[..., -1], state, coverage)
        if penalty:
            penalty(p_word, beams.ids, encoded.source)
        _ban_words(p_word, beams.ids, encoded.source, model.vocab, config)
        p_best, words = top(p_word, config.beam + 1)
        candidates = beams.extended(p_best, words, p_gen, config.beam)
        for row, place in _endings(candidates, config.beam, length == config.max_length):
            finished[row].append(candidates.hypothesis(row, place))
        for row in candidates.totals[:, 0].isinf().nonzero().flatten().tolist():
            if not finished[row]:  # Every word was banned: keep what there is.
                finished[row].append(beams.hypothesis(row, 0))

        beams = candidates.open_ones(config.beam)
        leading = (beams.totals[:, 0] / length).tolist()
        kept = [
            row for row in range(len(finished)) if _goes_on(leading[row], finished[row], config)
        ]
        if not kept:
            break
        kept = _filling_gaps(kept)
        rows = torch.tensor(kept, device=source.device)
        if len(kept) < len(finished):
            finished, encoded = [finished[row] for row in kept], _keep_rows(encoded, kept)
            beams = beams.take(rows)
        # Each survivor takes over its parent's decoder state and coverage.
        parents = (rows[:, None] * coverage.size(1) + beams.parents).flatten()
        state = follow_parents(state, parents, p_gen.numel())
        coverage = coverage[rows[:, None], beams.parents]

    for hypotheses in results:
        hypotheses.sort(key=lambda hypothesis: hypothesis.score, reverse=True)
    return results


def _ban_words(
    p_word: Tensor, ids: Tensor, source: Tensor, vocab: int, config: DecodingConfig
) -> None:
    """Ban what the core bans, and the OOV ids that belong only to other articles."""
    unblocked = replace(config, block_trigrams=False)
    p_word[..., banned_words([PAD] * (ids.size(2) - 1), unblocked)] = BANNED
    oov = torch.arange(vocab, p_word.size(-1), device=ids.device)
    p_word[..., vocab:].masked_fill_(oov > source.amax(dim=1)[:, None, None], BANNED)
    if config.block_trigrams and ids.size(2) > 3:
        same_pair = (ids[..., :-2] == ids[..., -2:-1]) & (ids[..., 1:-1] == ids[..., -1:])
        p_word.scatter_(2, ids[..., 2:].where(same_pair, PAD), BANNED)


def _keep_rows(encoded: Encoded, rows: list[int]) -> Encoded:
    """Only these articles. They are moved in place, which is cheap if few change position."""
    moved = [place for place, row in enumerate(rows) if place != row]
    tensors = {  # A subclass of Encoded may have more fields with a row for each article.
        name: value
        for name, value in vars(encoded).items()
        if isinstance(value, Tensor) and value.shape[:1] == encoded.source.shape[:1]
    }
    for tensor in tensors.values():
        tensor[moved] = tensor[[rows[place] for place in moved]]
    return replace(encoded, **{name: tensor[: len(rows)] for name, tensor in tensors.items()})


def _endings(candidates: _Beams, beam: int, out_of_room: bool) -> list[list[int]]:
    """The row and place of each candidate that is finished, and good enough to be in the beam."""
    possible = candidates.totals > -torch.inf
    is_open = possible & (candidates.ids[..., -1] != END)
    in_beam = possible & (is_open.cumsum(dim=1) - is_open.long() < beam)
    return (in_beam if out_of_room else in_beam & ~is_open).nonzero().tolist()


def _goes_on(leading: float, finished: list[Hypothesis], config: DecodingConfig) -> bool:
    """The core's rule for going on. `leading` is the best unfinished hypothesis's score."""
    if len(finished) < config.beam:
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
