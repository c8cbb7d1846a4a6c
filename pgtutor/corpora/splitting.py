"""Which splits to train and score on, and seeded ones for a corpus that comes without any."""

import hashlib
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from pgtutor import UserError
from pgtutor.corpora.corpus import SPLITS, Corpus, Story
from pgtutor.support.progress import log

HELD_OUT = 0.05  # for validation, and as much again for test
MOST_HELD_OUT = 10_000


class SeededSplits(Corpus):
    """Splits by a hash of each article, so duplicates stay together and order is ignored."""

    def __init__(self, whole: Corpus) -> None:
        self.whole, self.name = whole, whole.name

    def stories(self, split: str) -> Iterator[Story]:
        first_test, first_train = self._bounds
        for story in self.whole.stories(split):
            key = _hash(story)
            own = "validation" if key < first_test else "test" if key < first_train else "train"
            if own == split:
                yield story

    def fingerprint(self, split: str) -> str:
        return f"{self.whole.fingerprint(split)}/seeded {split}"

    @cached_property
    def _bounds(self) -> tuple[int, int]:
        usable = (story for story in self.whole.stories("train") if not story.blank)
        hashes = np.unique(np.fromiter(map(_hash, usable), dtype=np.int64))
        if len(hashes) < len(SPLITS):
            raise UserError(
                f"{self.name} has {len(hashes)} different usable articles. Splitting it into train, "
                "validation and test needs at least three."
            )
        size = min(max(round(HELD_OUT * len(hashes)), 1), MOST_HELD_OUT)
        return int(hashes[size]), int(hashes[2 * size])


def has_no_splits(corpus: Corpus) -> bool:
    return not any(map(corpus.has_own, SPLITS))


def splits_to_train(corpus: Corpus) -> Corpus:
    if not has_no_splits(corpus):
        return corpus
    log.warning(
        f"{corpus.name} has no splits: holding out a seeded {HELD_OUT:.0%} of its articles "
        "for validation, and as many for test."
    )
    return SeededSplits(corpus)


def splits_to_score(corpus: Corpus, trained_on: str | None, seeded_asked: bool) -> Corpus:
    """`trained_on` is the fingerprint of the model's training data, if a model is being scored."""
    if not has_no_splits(corpus):
        if seeded_asked:
            raise UserError(f"{corpus.name} has splits of its own: leave out --seeded-splits.")
        return corpus
    seeded = SeededSplits(corpus)
    if trained_on and trained_on == seeded.fingerprint("train"):
        log.warning(f"The model was trained on {corpus.name}: using that training's seeded splits.")
        return seeded
    return seeded if seeded_asked else corpus


def default_split(corpus: Corpus) -> str:
    own = [split for split in SPLITS if corpus.has_own(split)]
    if len(own) == 1 and own != ["test"]:
        log.warning(f"{corpus.name} has only a {own[0]} split: scoring that.")
        return own[0]
    return "test"


def _hash(story: Story) -> int:
    letters = "".join(filter(str.isalnum, story.article.lower()))
    return int.from_bytes(hashlib.sha256(letters.encode()).digest()[:7], "big")
