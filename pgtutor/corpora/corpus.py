"""What every source of articles offers."""

import hashlib
import re
import string
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from pgtutor.text.tokenizer import has_tokens

SPLITS = ("train", "validation", "test")
_SPLIT_WORDS = {"train": "train", "training": "train", "test": "test"}
_SPLIT_WORDS |= dict.fromkeys(["validation", "valid", "val", "dev"], "validation")
_SIGNS = (string.punctuation + string.whitespace).encode()


def split_named(name: str) -> str | None:
    """The split that is a word of a file's or a folder's name."""
    words = re.findall("[a-z]+", name.lower())
    return next((_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS), None)


def content_hash(text: str) -> int:
    """A hash of a text's letters and digits, which no way of saving or wrapping it changes."""
    content = unicodedata.normalize("NFC", text.lower()).encode(errors="replace")
    letters = re.sub(r"\W", "", content.translate(None, _SIGNS).decode())  # translate is faster
    return int.from_bytes(hashlib.sha256(letters.encode()).digest()[:7], "big")


@dataclass(frozen=True)
class Story:
    """An article with its reference summary."""

    id: str
    article: str
    summary: str  # a sentence a line, where the source marks them
    # The other columns. They stay out of the repr, which stored fingerprints of newswire hash.
    labels: Mapping[str, object] = field(default_factory=dict, compare=False, repr=False)
    alternatives: tuple[str, ...] = field(default=(), repr=False)  # further reference summaries

    @property
    def references(self) -> tuple[str, ...]:
        return self.summary, *filter(has_tokens, self.alternatives)

    @property
    def blank(self) -> bool:
        return not (has_tokens(self.article) and has_tokens(self.summary))


class Corpus(ABC):
    """A source of stories, in the splits train, validation and test."""

    name: str  # what runs and evaluations record as their data

    @abstractmethod
    def stories(self, split: str) -> Iterator[Story]:
        """Every row of a split in its own order, blank ones included."""

    @abstractmethod
    def fingerprint(self, split: str) -> str:
        """A string that changes whenever the split's content does."""

    def size(self, split: str) -> int | None:
        """The number of rows, for a progress bar. None if they would have to be read to know it."""
        return None

    def has_own(self, split: str) -> bool:
        """Whether this split has rows that no other split shares."""
        return True

    def unsplit(self) -> "Corpus | None":
        """All its rows as one, for us to split. None if it comes with splits of its own."""
        return None if any(map(self.has_own, SPLITS)) else self


class FirstRows(Corpus):
    """A corpus with its training split cut short, for a quick run. The other splits stay whole."""

    def __init__(self, whole: Corpus, rows: int) -> None:
        self.whole, self.rows, self.name = whole, rows, whole.name

    def stories(self, split: str) -> Iterator[Story]:
        return islice(self.whole.stories(split), self.rows if split == "train" else None)

    def fingerprint(self, split: str) -> str:
        fingerprint = self.whole.fingerprint(split)
        return f"{fingerprint}/first {self.rows}" if split == "train" else fingerprint

    def size(self, split: str) -> int | None:
        size = self.whole.size(split)
        return min(size, self.rows) if size and split == "train" else size

    def has_own(self, split: str) -> bool:
        return self.whole.has_own(split)
