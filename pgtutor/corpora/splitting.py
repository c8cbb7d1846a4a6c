"""Which rows to train and score on. Splits follow the rows' content, however a file was saved."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pgtutor import UserError
from pgtutor.corpora.corpus import SPLITS, Corpus, Story, content_hash
from pgtutor.support.progress import log

HELD_OUT = 0.05  # for validation, and as much again for test
MOST_HELD_OUT = 10_000
SEEDED = "/seeded "  # in the fingerprint of a split that we made
# Published splits repeat a few articles, and their published scores count every row.
MOST_REPEATS = 0.005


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
        first_test, first_train = self._bounds
        key = content_hash(story.article)
        if key < first_test:
            return "validation"
        return "test" if key < first_train else "train"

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
    """The corpus as it is, or split by us if it has no training split."""
    whole = None if corpus.has_own("train") else corpus.unsplit()
    if not whole:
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
    """The split to score if none is named: test, unless the corpus has just one other."""
    splits = [split for split in SPLITS if corpus.has_own(split)]
    if len(splits) == 1 and splits != ["test"]:
        log.warning(f"{corpus.name} has only a {splits[0]} split: scoring that.")
        return splits[0]
    return "test"


def choose_stories(
    corpus: Corpus,
    split: str,
    sample: int | None,
    keep: Callable[[list[Story], list[int]], list[int]] | None = None,
) -> tuple[list[Story], list[int]]:
    """The whole split, and which of its rows to score. `keep` may narrow those down."""
    if split not in SPLITS:
        raise UserError(f"There is no split '{split}'. Choose from: {', '.join(SPLITS)}.")
    if sample is not None and sample < 1:
        raise UserError(f"--sample must be at least 1, not {sample}.")
    stories = list(corpus.stories(split))
    usable = [index for index, story in enumerate(stories) if _can_be_scored(story)]
    if not usable:
        raise UserError(f"The {split} split of {corpus.name} has no row with article and summary.")
    if len(usable) < len(stories):
        log.warning(f"Skipped {len(stories) - len(usable)} rows with a blank article or summary.")
    usable = _merge_repeats(stories, usable)
    # Never a prefix: the test split starts with CNN's stories, which score 10 points lower.
    shuffled = np.random.default_rng(0).permutation(usable).tolist()
    if keep:
        shuffled = keep(stories, shuffled)
    if sample is not None and sample > len(shuffled):
        log.warning(f"The split has only {len(shuffled):,} articles: scoring them all.")
    return stories, sorted(shuffled[:sample])


def _can_be_scored(story: Story) -> bool:
    """A placeholder such as "-" is no reference: every summary would get 0 against it."""
    return not story.blank and any(map(str.isalnum, "".join(story.references)))


def _merge_repeats(stories: list[Story], rows: list[int]) -> list[int]:
    """Return each article's first row, and give it the references of the others as alternatives."""
    groups: dict[int, list[int]] = {}
    for row in rows:
        groups.setdefault(content_hash(stories[row].article), []).append(row)
    repeats = len(rows) - len(groups)
    if repeats <= MOST_REPEATS * len(rows):
        return rows
    log.warning(
        f"{repeats:,} of the {len(rows):,} rows repeat an earlier row's article. Each article is "
        "scored once, in its first row, with all its references as alternatives."
    )
    for group in groups.values():
        first, *others = dict.fromkeys(text for row in group for text in stories[row].references)
        stories[group[0]] = replace(stories[group[0]], summary=first, alternatives=tuple(others))
    return [group[0] for group in groups.values()]
