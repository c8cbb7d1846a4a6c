"""N-gram measures, in percent: novelty, repetition, and overlap with a passage."""

from collections.abc import Sequence
from itertools import chain, filterfalse

from pgtutor.text.sentences import QUOTES, STOPS, article_sentences

Sentences = list[list[str]]
SIZES = (1, 2, 3, 4)
UNITS = (*(f"{n}-grams" for n in SIZES), "sentences")  # column titles, in the order of the results


def novelty(summary: Sentences, article: list[str]) -> dict[str, float | None]:
    """Return the percent of distinct n-grams, and of sentences, that the article lacks."""
    tokens = list(chain.from_iterable(summary))
    shares = {}
    for n in SIZES:
        written = set(ngrams(tokens, n))
        shares[str(n)] = _percent(len(written.difference(ngrams(article, n))), len(written))
    known, sentences = set(_strip_stops(article_sentences(article))), _strip_stops(summary)
    novel = sum(sentence not in known for sentence in sentences)
    return shares | {"sentences": _percent(novel, len(sentences))}


def duplication(summary: Sentences) -> dict[str, float | None]:
    """Return the percent of n-grams, and of sentences, that repeat an earlier one."""
    tokens = list(chain.from_iterable(summary))
    units = {str(n): ngrams(tokens, n) for n in SIZES} | {"sentences": _strip_stops(summary)}
    return {name: _percent(len(u) - len(set(u)), len(u)) for name, u in units.items()}


def trigram_overlap(summary: Sentences, passage: Sentences) -> float | None:
    """Return the percent of the summary's distinct trigrams that `passage` also has."""
    in_summary = set(ngrams(list(chain(*summary)), 3))
    in_passage = set(ngrams(list(chain(*passage)), 3))
    return _percent(len(in_summary & in_passage), len(in_summary))


def ngrams(tokens: Sequence[str], n: int) -> list[tuple[str, ...]]:
    """Return every run of `n` neighbouring tokens, in order."""
    return list(zip(*(tokens[start:] for start in range(n)), strict=False))


def _strip_stops(sentences: Sentences) -> list[tuple[str, ...]]:
    """Drop stops and quotation marks, which the splitter may attach to either sentence."""
    marks = STOPS | QUOTES
    bare = (tuple(filterfalse(marks.__contains__, sentence)) for sentence in sentences)
    return [sentence for sentence in bare if sentence]


def _percent(part: int, whole: int) -> float | None:
    """Return None if there is nothing to count, so that short summaries do not lower a mean."""
    return 100 * part / whole if whole else None
