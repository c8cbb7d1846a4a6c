"""Which rows to train and score on. Splits follow the rows' content, however a file was saved."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pgtutor import UserError
from pgtutor.corpora.corpus import SPLITS, Corpus, Story, content_hash
from pgtutor.support.progress import log

HELD_OUT = 0.05  # for validation, and as much again for test
MOST_HELD_OUT = 10_000
SEEDED = "/seeded "  # in the fingerprint of a split that we made


@dataclass(frozen=True)
class SeenRows:
    """The content hashes of the articles that a run trained on, and of those it validated on."""

    train: NDArray[np.int64]  # sorted, like the next
    validation: NDArray[np.int64]

    def split_of(self, story: Story) -> str:
        key = content_hash(story.article)
        for split, hashes in vars(self).items():
            if hashes.searchsorted(key, "right") > hashes.searchsorted(key):
                return split
        return "test"


class SeededSplits(Corpus):
    """Splits by a hash of each article, so duplicates stay together and order is ignored."""

    def __init__(self, whole: Corpus, seen: SeenRows | None = None) -> None:
        """With `seen`, they are that run's splits, and every row that is new to it is test."""
        self.whole, self.name = whole, whole.name
        self._split_of = seen.split_of if seen else self._split_by_hash

    def stories(self, split: str) -> Iterator[Story]:
        return (story for story in self.whole.stories(split) if self._split_of(story) == split)

    def fingerprint(self, split: str) -> str:
        return f"{self.whole.fingerprint(split)}{SEEDED}{split}"

    def _split_by_hash(self, story: Story) -> str:
        key, (first_test, first_train) = content_hash(story.article), self._bounds
        return "validation" if key < first_test else "test" if key < first_train else "train"

    @cached_property
    def _bounds(self) -> tuple[int, int]:
        articles = (story.article for story in self.whole.stories("train") if not story.blank)
        hashes = np.unique(np.fromiter(map(content_hash, articles), dtype=np.int64))
        if len(hashes) < len(SPLITS):
            raise UserError(
                f"{self.name} has {len(hashes)} different usable articles. Splitting it into "
                "train, validation and test needs at least three."
            )
        size = min(max(round(HELD_OUT * len(hashes)), 1), MOST_HELD_OUT)
        return int(hashes[size]), int(hashes[2 * size])


def splits_to_train(corpus: Corpus) -> Corpus:
    if corpus.has_own("train") or not (whole := corpus.unsplit()):
        return corpus
    log.warning(
        f"{corpus.name} has no splits: holding out a seeded {HELD_OUT:.0%} of its articles "
        "for validation, and as many for test."
    )
    return SeededSplits(whole)


def splits_to_score(corpus: Corpus, seen: SeenRows | None, seeded_asked: bool) -> Corpus:
    """`seen` is given for a model whose training held out a test split of its own making."""
    whole = corpus.unsplit()
    if seen and whole and {"train", "test"} <= set(map(seen.split_of, whole.stories("test"))):
        log.warning(
            f"The model was trained on rows of {corpus.name}: using that training's splits, in "
            "which test has the rows that it never saw."
        )
        return SeededSplits(whole, seen)
    if seeded_asked and not whole:
        raise UserError(f"{corpus.name} has splits of its own: leave out --seeded-splits.")
    return SeededSplits(whole) if seeded_asked and whole else corpus


def default_split(corpus: Corpus) -> str:
    own = [split for split in SPLITS if corpus.has_own(split)]
    if len(own) == 1 and own != ["test"]:
        log.warning(f"{corpus.name} has only a {own[0]} split: scoring that.")
        return own[0]
    return "test"
