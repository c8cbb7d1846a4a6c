"""Which rows of a split are scored: each article once, and none that has nothing to score."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pgtutor import UserError
from pgtutor.corpora.corpus import SPLITS, Corpus, Story, content_hash
from pgtutor.support.progress import log

# Published splits repeat a few articles, and their published scores count every row.
MOST_REPEATS = 0.005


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
