"""Choosing the sentences that the decoder is shown, from the selector's score for each word."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from pgtutor.extensions.selector import Selector
from pgtutor.model import PointerGenerator
from pgtutor.text import split_sentences

MOST_SHARED = 0.1  # of a sentence's trigrams. With more, it repeats one that is already chosen.
SHORTNESS_COST = 2  # words worth nothing, added to each sentence so that a fragment does not win


@torch.no_grad()
def word_chances(model: PointerGenerator, source: Tensor) -> Tensor:  # [batch, src]
    """For each position, the selector's probability that a summary uses its word."""
    assert isinstance(model.selector, Selector)
    encoded, _ = model.encode(source, decoding=False)
    return model.selector(encoded.values, source).sigmoid()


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
