"""The rows that the shipped models were trained on. tools/record_shipped_rows.py stores them."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from pgtutor import resources
from pgtutor.corpora.corpus import Story, content_hash
from pgtutor.text import Vocabulary

OPENING_LETTERS = 400  # more than any byline has, and fewer than are left of an article that is cut
FEWEST_LETTERS = 60  # Unrelated stories can share a shorter text.
COUNTED_WORDS = 100
_NOT_A_LETTER = re.compile(r"-[lr][rsc]b-|[^a-z]")  # The Penn Treebank writes "(" as -LRB-.


@dataclass(frozen=True)
class ShippedRows:
    """One training split, for all the models that were trained on it."""

    fingerprint: str
    vocabularies: NDArray[np.int64]  # the `vocabulary_hash` of each of those models
    hashes: NDArray[np.int64]  # the `story_hashes` of all rows, sorted

    def __contains__(self, story: Story) -> bool:
        found = story_hashes(story)
        return bool(
            (self.hashes.searchsorted(found, "right") > self.hashes.searchsorted(found)).any()
        )


def story_hashes(story: Story) -> list[int]:
    """Hashes of the article's opening and of the summary, the same in raw and tokenized text."""
    hashes = []
    for text in (story.article, story.summary):
        start = unicodedata.normalize("NFKD", text.strip()[: 5 * OPENING_LETTERS]).lower()
        letters = _NOT_A_LETTER.sub("", start)[:OPENING_LETTERS]
        if len(letters) >= FEWEST_LETTERS:
            hashes.append(content_hash(letters))
    return hashes


def vocabulary_hash(vocabulary: Vocabulary) -> int:
    """A hash of the commonest words' counts, which identify the data that a model began with.

    Fine-tuning only appends words, so every model that descends from another has the same hash.
    """
    return content_hash(str(list(islice(vocabulary.counts.items(), COUNTED_WORDS))))


def shipped_rows_of(vocabulary: Vocabulary, fingerprint: str) -> list[ShippedRows]:
    """The recorded splits that this model, or one that it descends from, was trained on."""
    found = []
    for path in sorted(resources.SHIPPED_ROWS.glob("*.npz")):
        with np.load(path) as stored:
            recorded, vocabularies = str(stored["fingerprint"]), stored["vocabularies"]
            if recorded == fingerprint or vocabulary_hash(vocabulary) in vocabularies:
                found.append(ShippedRows(recorded, vocabularies, stored["hashes"]))
    return found
