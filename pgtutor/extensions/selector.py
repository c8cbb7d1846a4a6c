"""Content selection: a head on the encoder that predicts which words a summary will use.

The decoder is then shown only the best sentences. The idea is from Gehrmann et al. (2018).
"""

from collections.abc import Sequence
from itertools import accumulate, islice, pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pgtutor.batches import Batch, padded
from pgtutor.model import PointerGenerator
from pgtutor.text import PAD, ExtendedVocabulary, Vocabulary, split_sentences
from pgtutor.text.written import Sentence

LONGEST_PHRASE = 3
FEATURES = 2 * LONGEST_PHRASE + 2
WIDTH = 64
_BASE = 2**20  # A phrase's ids are the digits of one number, so phrases compare as numbers do.
MOST_SHARED = 0.1  # of a sentence's trigrams. With more, it repeats one that is already chosen.
SHORTNESS_COST = 2  # words worth nothing, added to each sentence so that a fragment does not win
WINDOWS_AT_ONCE, LATER_WINDOWS = 32, 0.4


class Selector(nn.Module):
    """Scores each word of an article by how likely a summary is to use it."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.from_states, self.from_features = nn.Linear(hidden, WIDTH), nn.Linear(FEATURES, WIDTH)
        self.to_logits = nn.Linear(WIDTH, 1)

    def forward(
        self,
        states: Tensor,  # [batch, src, hidden]
        source: Tensor,  # [batch, src]  extended ids
    ) -> Tensor:  # [batch, src]  logits
        features = word_features(source).to(states.dtype)
        hidden = (self.from_states(states) + self.from_features(features)).relu()
        return self.to_logits(hidden)[..., 0]


def selection_loss(logits: Tensor, batch: Batch) -> Tensor:  # [batch, 1]
    """Each article's mean binary cross-entropy. Its shape lets it be added to each step's loss."""
    labels, mask = taken_words(batch.source, batch.targets), batch.source != PAD
    losses = F.binary_cross_entropy_with_logits(logits, labels.to(logits.dtype), reduction="none")
    return losses.where(mask, 0).sum(dim=1, keepdim=True) / mask.sum(dim=1, keepdim=True)


def word_features(source: Tensor) -> Tensor:  # [batch, src, hidden]
    """Counts that the encoder cannot make, since all OOV words look alike to it.

    For the word, pair and triple that start at a position: how often the article has it, and
    whether this is the first time. Then the position itself.
    """
    position = torch.arange(source.size(1), device=source.device).expand_as(source)
    features = [position / 200 - 1, position.log1p() - 4.5]  # each about 0 in mid-article
    for length in range(1, LONGEST_PHRASE + 1):
        numbers = phrases(source, length)
        ranked, places = numbers.sort(dim=1, stable=True)
        first = torch.searchsorted(ranked, numbers)
        past = torch.searchsorted(ranked, numbers, right=True)
        features += [(past - first).log(), (places.gather(1, first) == position).float()]
    return torch.stack(features, dim=-1)


def taken_words(
    source: Tensor,  # [batch, src]
    targets: Tensor,  # [batch, tgt]
) -> Tensor:  # [batch, src]
    """The selector's labels: True on both words of each pair that the reference has too.

    Single words would not do, since any "the" would count.
    """
    shared = (phrases(source, 2)[:, :, None] == phrases(targets, 2)[:, None]).any(dim=-1)
    starts_pair = shared[:, :-1] & (source[:, 1:] != PAD)
    return F.pad(starts_pair, (0, 1)) | F.pad(starts_pair, (1, 0))


def phrases(ids: Tensor, length: int) -> Tensor:  # [batch, src]  or tgt in place of src
    """One number for the `length` words that start at each position."""
    windows = F.pad(ids, (0, length - 1), value=PAD).unfold(1, length, 1)
    return (windows * _BASE ** torch.arange(length, device=ids.device)).sum(dim=-1)


@torch.no_grad()
def word_chances(model: PointerGenerator, source: Tensor) -> Tensor:  # [batch, src]
    """For each position, the selector's probability that a summary uses its word."""
    assert isinstance(model.selector, Selector)
    encoded, _ = model.encode(source)
    return model.selector(encoded.values, source).sigmoid()


def expected_words(
    model: PointerGenerator, vocabulary: Vocabulary, sentences: list[Sentence]
) -> list[float]:
    """For each sentence, how many of its words the selector expects in a summary.

    It was trained on the openings of articles, so it reads a long one in windows of that length.
    """
    windows: list[list[str]] = [[]]
    for sentence in sentences:
        if len(windows[-1]) + len(sentence.words) > model.config.max_source:
            windows.append([])
        windows[-1] += [word.lower() for word in sentence.words]
    chances: list[float] = []
    for first in range(0, len(windows), WINDOWS_AT_ONCE):
        batch = windows[first : first + WINDOWS_AT_ONCE]
        source = padded([ExtendedVocabulary(vocabulary, tokens).encode(tokens) for tokens in batch])
        source = source.to(model.v.device)
        chances += word_chances(model, source)[source != PAD].tolist()
    # It takes every window for an opening, and a summary uses far fewer of the later words.
    chances[len(windows[0]) :] = [LATER_WINDOWS * chance for chance in chances[len(windows[0]) :]]
    remaining = iter(chances)
    return [sum(islice(remaining, len(sentence.words))) for sentence in sentences]


def best_sentences(tokens: list[str], chances: Sequence[float], wanted: int) -> list[int]:
    """The positions of the best sentences, in the article's order, until they hold `wanted`."""
    ends = accumulate(map(len, split_sentences(tokens)), initial=0)
    sentences = [range(start, end) for start, end in pairwise(ends)]

    def worth(sentence: range) -> float:
        return sum(chances[i] for i in sentence) / (len(sentence) + SHORTNESS_COST)

    chosen: list[int] = []
    seen: set[tuple[str, ...]] = set()
    for sentence in sorted(sentences, key=worth, reverse=True):
        trigrams = {tuple(tokens[i : i + 3]) for i in sentence[:-2]}
        if len(chosen) < wanted and len(trigrams & seen) <= MOST_SHARED * len(trigrams):
            chosen += sentence
            seen |= trigrams
    return sorted(chosen)
