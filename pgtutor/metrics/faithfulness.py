"""Faithfulness: whether a summary says only what its article says, judged by wording alone.

It suits models that copy. It punishes a true paraphrase, and it does not notice a dropped "not".
"""

from itertools import chain
from statistics import fmean

from pgtutor.metrics.overlap import Sentences, ngrams
from pgtutor.text import split_sentences
from pgtutor.text.sentences import article_sentences


def faithfulness(summary: Sentences, article: list[str]) -> float | None:
    """The mean of the sentences' scores, from 0 to 100, or None for a summary with no words.

    A sentence earns 50 if it is supported, and up to 50 for the share of its trigrams that the
    article has.
    """
    sources = _sources(article)
    trigrams = set(ngrams(list(chain(*sources)), 3))
    scores = []
    for words in filter(None, (_words(s) for line in summary for s in split_sentences(line))):
        supported = _is_supported(words, sources)
        known = [trigram in trigrams for trigram in ngrams(words, 3)] or [supported]
        scores.append(50 * supported + 50 * fmean(known))
    return fmean(scores) if scores else None


def unsupported_sentences(summary: Sentences, article: list[str]) -> list[int]:
    """The indices of the sentences that no single sentence of the article supports."""
    sources = _sources(article)
    return [i for i, sentence in enumerate(summary) if not _is_supported(_words(sentence), sources)]


def _is_supported(words: list[str], sources: Sentences) -> bool:
    """Whether one of the article's sentences has all these words, in this order."""
    # `in` uses up an iterator as far as the match, so each word is sought after the one before.
    return any(all(word in rest for word in words) for rest in map(iter, sources))


def _sources(article: list[str]) -> Sentences:
    return [_words(sentence) for sentence in article_sentences(article)]


def _words(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token.isalnum() or any(map(str.isalnum, token))]
