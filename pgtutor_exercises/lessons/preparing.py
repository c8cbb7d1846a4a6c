"""The long exercise of lesson 01: from text to padded batches."""

from collections import Counter
from functools import partial
from typing import Any

import torch.nn.functional as F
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
    if slip == "in pairs":
        counted = [tokens for pair in zip(sources, targets, strict=True) for tokens in pair]
    counts = Counter(token for tokens in counted for token in tokens)
    room = size if slip == "too many" else size - len(SPECIAL_WORDS)
    words = [*SPECIAL_WORDS, *(word for word, _ in counts.most_common(room))]

    def encode(tokens: list[str]) -> list[int]:
        return [words.index(token) if token in words else UNK for token in tokens]

    end = [] if slip == "no END" else [END]
    source, rows = padded([*map(encode, cut)]), [*map(encode, targets)]
    if slip == "to max_source":
        source = F.pad(source, (0, max_source - source.size(1)))
    if slip == "END last":
        return words, source, F.pad(padded(rows), (0, 1), value=END)
    return words, source, padded([row + end for row in rows])


def _texts(draw: Draw, count: int, size: int = 50, max_source: int = 50) -> tuple[Any, ...]:
    def text(length: int) -> str:
        # After a single letter, the full stop would be read as part of an initial.
        return f"{' '.join([*draw.words(length - 1), 'sea']).capitalize()}."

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
            "END stands after the padding. Add it to each summary first.": (
                partial(_prepare, slip="END last")
            ),
            "the rows are padded to `max_source`. Pad them to the longest row.": (
                partial(_prepare, slip="to max_source")
            ),
            "ties are in another order. Count all the articles first, and then the summaries.": (
                partial(_prepare, slip="in pairs")
            ),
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
