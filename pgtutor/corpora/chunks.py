"""The tokens of a run of rows, as one file. Workers import this, so it must not import torch."""

import io
import json
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgtutor.corpora.corpus import Story, content_hash
from pgtutor.text import END, UNK, Vocabulary, article_tokens, summary_tokens
from pgtutor.text.layout import paragraphs
from pgtutor.text.tokenizer import lowered_pieces, split_at_spaces

PAIR = np.dtype([("article", "<i8"), ("summary", "<i8"), ("length", "<i8")])
MOST_KEPT = 500_000  # entries of a numbering, so that memory stays bounded


class _Numbering(dict[str, bytes]):
    """Gives words their numbers, as int32. What stands between two spaces is looked up whole."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = defaultdict(count().__next__)

    def __missing__(self, unspaced: str) -> bytes:
        return self.setdefault(unspaced, self.of_tokens(lowered_pieces.__wrapped__(unspaced)))

    def of_tokens(self, tokens: Iterable[str]) -> bytes:
        return array("i", map(self.numbers.__getitem__, tokens)).tobytes()

    def of_article(self, article: str) -> bytes:
        """The numbers of `article_tokens(article)`, found faster if it is one paragraph."""
        found = paragraphs(article)
        if len(found) > 1:
            return self.of_tokens(article_tokens(article))
        return b"".join(map(self.__getitem__, split_at_spaces(found[0])))

    def compact(self, packed: bytes) -> tuple[list[str], NDArray[np.unsignedinteger]]:
        """The words that these numbers stand for, in order of appearance, and new numbers."""
        ids, words = np.frombuffer(packed, np.int32), np.array(list(self.numbers), dtype=object)
        first = np.full(len(words), len(ids))
        np.minimum.at(first, ids, np.arange(len(ids)))
        used = ids[np.sort(first[first < len(ids)])]
        renumbered = np.zeros(len(words), np.min_scalar_type(len(used)))
        renumbered[used] = np.arange(len(used))
        return words[used].tolist(), renumbered[ids]


_kept_numbering = cache(_Numbering)  # Most of a chunk's words have been met in earlier ones.


def tokenize_chunk(stories: list[Story], columns: list[str]) -> bytes:
    """The content of a chunk's file. It numbers its own words, so it needs no vocabulary."""
    if len(_kept_numbering()) > MOST_KEPT:
        _kept_numbering.cache_clear()
    numbering = _kept_numbering()
    texts, references, pairs = [b""], [], []  # The empty text makes `ends` start at 0.
    for story in stories:
        if story.blank:
            continue
        summaries = list(map(summary_tokens, story.references))
        texts += numbering.of_article(story.article), *map(numbering.of_tokens, summaries)
        references.append(len(summaries))
        article = content_hash(story.article)
        for text, tokens in zip(story.references, summaries, strict=True):
            pairs.append((article, content_hash(text), len(tokens)))
    about = {"blank": len(stories) - len(references), "columns": columns}
    words, ids = numbering.compact(b"".join(texts))
    content = io.BytesIO()
    np.savez(
        content,
        about=json.dumps(about).encode(),
        words=json.dumps(words).encode(),
        ids=ids,
        ends=np.cumsum(list(map(len, texts))) // np.int32().itemsize,
        references=references,
        pairs=np.array(pairs, PAIR),
    )
    return content.getvalue()


class Chunk:
    """A file that `tokenize_chunk` made. Each part is read only when it is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def about(self) -> dict[str, Any]:
        """How many of its rows were `blank`, and which other `columns` they had."""
        return json.loads(self._read("about").item())

    def pairs(self) -> NDArray[np.void]:
        return self._read("pairs")

    def counts(self) -> dict[str, int]:
        return dict(zip(self._words(), np.bincount(self._read("ids")).tolist(), strict=True))

    def examples(
        self, vocabulary: Vocabulary, max_source: int, max_target: int
    ) -> Iterator[tuple[NDArray[np.int32], NDArray[np.int32]]]:
        """What `Example.encode` gives for each usable row, with each of its references in turn."""
        extended = np.array([vocabulary.ids.get(word, -1) for word in self._words()], "<i4")
        is_oov, ids = extended < 0, self._read("ids").astype(np.intp)
        extended[is_oov] = UNK
        texts = (ids[start:end] for start, end in pairwise(self._read("ends").tolist()))
        for references in self._read("references").tolist():
            source = next(texts)[:max_source]
            oov = list(dict.fromkeys(source[is_oov[source]].tolist()))
            extended[oov] = np.arange(len(oov)) + len(vocabulary)  # for this article only
            for _ in range(references):
                target = np.append(extended[next(texts)], np.array(END, "<i4"))
                yield extended[source], target[:max_target]
            extended[oov] = UNK

    def _words(self) -> list[str]:
        return json.loads(self._read("words").item())

    def _read(self, part: str) -> NDArray[Any]:
        with np.load(self.path) as parts:
            return parts[part]
