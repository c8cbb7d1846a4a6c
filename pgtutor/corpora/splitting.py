"""Splits for a corpus that comes without any."""

import hashlib
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from pgtutor.corpora.corpus import SPLITS, Corpus, Story
from pgtutor.errors import UserError

HELD_OUT = 0.05  # for validation, and as much again for test
MOST_HELD_OUT = 10_000


class SeededSplits(Corpus):
    """A hash of the article decides, so the rows' order does not, and copies stay together."""

    def __init__(self, whole: Corpus) -> None:
        self.whole, self.name = whole, whole.name

    def stories(self, split: str) -> Iterator[Story]:
        first_test, first_train = self._bounds
        for story in self.whole.stories(split):
            lot = _lot(story)
            own = "validation" if lot < first_test else "test" if lot < first_train else "train"
            if own == split:
                yield story

    def fingerprint(self, split: str) -> str:
        return f"{self.whole.fingerprint(split)}/seeded {split}"

    @cached_property
    def _bounds(self) -> tuple[int, int]:
        usable = (story for story in self.whole.stories("train") if not story.blank)
        lots = np.unique(np.fromiter(map(_lot, usable), dtype=np.int64))
        if len(lots) < len(SPLITS):
            raise UserError(
                f"{self.name} has {len(lots)} different usable articles. Splitting it into train, "
                "validation and test needs at least three."
            )
        size = min(max(round(HELD_OUT * len(lots)), 1), MOST_HELD_OUT)
        return int(lots[size]), int(lots[2 * size])


def has_no_splits(corpus: Corpus) -> bool:
    return not any(map(corpus.has_own, SPLITS))


def _lot(story: Story) -> int:
    letters = "".join(filter(str.isalnum, story.article.lower()))
    return int.from_bytes(hashlib.sha256(letters.encode()).digest()[:7], "big")
