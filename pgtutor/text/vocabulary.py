"""The fixed vocabulary, its word priors, and its extension by one article's unknown words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

PAD, UNK, START, END = range(4)
SPECIAL_WORDS = ("<pad>", "<unk>", "<s>", "</s>")  # The tokenizer splits "<", so no text has them.


@dataclass(frozen=True)
class Vocabulary:
    """The words that a model knows, each with its id."""

    counts: dict[str, int]  # how often each word stands in the training set, commonest first
    total: int  # tokens in the training set, those of words left out included

    @classmethod
    def commonest(cls, counts: Mapping[str, int], size: int, min_count: int = 1) -> "Vocabulary":
        """At most `size` entries, the four special ones among them."""
        frequent = (entry for entry in counts.items() if entry[1] >= min_count)
        ranked = sorted(frequent, key=lambda entry: (-entry[1], entry[0]))
        return cls(dict(ranked[: size - len(SPECIAL_WORDS)]), sum(counts.values()))

    @cached_property
    def words(self) -> list[str]:
        return [*SPECIAL_WORDS, *self.counts]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return word in self.ids

    def encode(self, tokens: Iterable[str]) -> list[int]:
        return [self.ids.get(token, UNK) for token in tokens]

    def priors(self) -> list[float]:
        """Each entry's share of the training tokens. UNK's is zero: rare words are free to copy."""
        return [self.counts.get(word, 0) / self.total for word in self.words]


class ExtendedVocabulary:
    """The vocabulary plus one article's unknown words, numbered from the vocabulary's size up.

    Cut the article before building this: a word that the encoder never reads cannot be copied.
    """

    def __init__(self, vocabulary: Vocabulary, source: list[str]) -> None:
        self.vocabulary = vocabulary
        self.extra_words = [word for word in dict.fromkeys(source) if word not in vocabulary.ids]
        self._extra_ids = {word: i for i, word in enumerate(self.extra_words, len(vocabulary))}

    def __len__(self) -> int:
        return len(self.vocabulary) + len(self.extra_words)

    def encode(self, tokens: Iterable[str]) -> list[int]:
        known, extra = self.vocabulary.ids, self._extra_ids
        return [known[token] if token in known else extra.get(token, UNK) for token in tokens]

    def decode(self, ids: Iterable[int]) -> list[str]:
        known = self.vocabulary.words
        return [known[i] if i < len(known) else self.extra_words[i - len(known)] for i in ids]
