"""The long exercise of lesson 01: from text to padded batches."""

from collections import Counter
from functools import partial
from typing import Any

from torch import Tensor

from pgtutor.batches import padded
from pgtutor.classroom.exercise import Draw, Exercise
from pgtutor.text import END, UNK, tokenize
from pgtutor.text.vocabulary import SPECIAL_WORDS

Prepared = tuple[list[str], Tensor, Tensor]


def prepare(articles: list[str], summaries: list[str], size: int, max_source: int) -> Prepared:
    return _prepare(articles, summaries, size, max_source)


def _prepare(
    articles: list[str], summaries: list[str], size: int, max_source: int, slip: str = ""
) -> Prepared:
    """The answer, or the answer with one of the slips that people make."""
    split = str.split if slip == "spaces" else tokenize
    sources, targets = [split(text) for text in articles], [split(text) for text in summaries]
    cut = [tokens[:max_source] for tokens in sources]
    counted = {"articles only": sources, "cut first": cut + targets}.get(slip, sources + targets)
    counts = Counter(token for tokens in counted for token in tokens)
    room = size if slip == "too many" else size - len(SPECIAL_WORDS)
    words = [*SPECIAL_WORDS, *(word for word, _ in counts.most_common(room))]

    def encode(tokens: list[str]) -> list[int]:
        return [words.index(token) if token in words else UNK for token in tokens]

    end = [] if slip == "no END" else [END]
    return words, padded([*map(encode, cut)]), padded([encode(tokens) + end for tokens in targets])


def _texts(draw: Draw, count: int, size: int = 50, max_source: int = 50) -> tuple[Any, ...]:
    def text(length: int) -> str:
        return f"{' '.join(draw.words(length)).capitalize()}."

    articles = [text(draw["src"] + 2 * row) for row in draw.rng.sample(range(count), count)]
    summaries = [f"Orla {text(2 + row)}" for row in range(count)]
    return articles, summaries, size + draw.trial % 2, max_source + draw.trial % 3


EXERCISES = (
    Exercise(
        prepare,
        partial(_texts, count=3, size=9, max_source=5),
        {
            "the texts were split at spaces. Use `tokenize`.": partial(_prepare, slip="spaces"),
            "the summaries' words were not counted.": partial(_prepare, slip="articles only"),
            "each summary needs END after its last word.": partial(_prepare, slip="no END"),
            "the four special entries count towards `size`.": partial(_prepare, slip="too many"),
            "the articles were cut before their words were counted. Count the whole texts.": (
                partial(_prepare, slip="cut first")
            ),
        },
        stages={
            "one article and its summary": partial(_texts, count=1),
            "a vocabulary that leaves words out": partial(_texts, count=1, size=7),
            "padding": partial(_texts, count=3),
            "cutting long articles": partial(_texts, count=3, size=9, max_source=5),
        },
    ),
)
