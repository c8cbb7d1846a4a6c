"""Exercises of lesson 09: novelty, repetition, faithfulness and significance."""

from collections.abc import Callable
from statistics import fmean

import torch
from torch import Tensor

from pgtutor.classroom.exercise import Draw, Exercise
from pgtutor.metrics.overlap import Sentences, ngrams


def novel_share(summary: list[str], article: list[str], n: int) -> float:
    """The share of the summary's distinct n-grams that the article lacks."""
    grams = set(ngrams(summary, n))
    return len(grams - set(ngrams(article, n))) / len(grams)


def duplicate_share(summary: list[str], n: int) -> float:
    """The share of the summary's n-grams that repeat an earlier one."""
    grams = ngrams(summary, n)
    return 1 - len(set(grams)) / len(grams)


def faithfulness(summary: Sentences, article: Sentences) -> float:
    """How well the article supports the summary's sentences, from 0 to 100."""
    return fmean(_sentence_scores(summary, article))


def signed_rank_sum(differences: Tensor) -> Tensor:
    """Wilcoxon's statistic: the sum of the ranks of the positive differences."""
    differences = differences[differences != 0]
    return (differences.abs().argsort().argsort() + 1)[differences > 0].sum()


def _every_occurrence(summary: list[str], article: list[str], n: int) -> float:
    grams = ngrams(summary, n)
    return sum(gram not in ngrams(article, n) for gram in grams) / len(grams)


def _first_ones_too(summary: list[str], n: int) -> float:
    grams = ngrams(summary, n)
    return sum(grams.count(gram) > 1 for gram in grams) / len(grams)


def _in_order(words: list[str], sentence: list[str]) -> bool:
    rest = iter(sentence)
    return all(word in rest for word in words)


def _sentence_scores(
    summary: Sentences,
    article: Sentences,
    within: Callable[[list[str], list[str]], bool] = _in_order,
    count: Callable[[list], list] = list,
) -> list[float]:
    known, scores = {gram for sentence in article for gram in ngrams(sentence, 3)}, []
    for words in summary:
        supported = any(within(words, sentence) for sentence in article)
        shares = [gram in known for gram in count(ngrams(words, 3))] or [supported]
        scores.append(50 * supported + 50 * fmean(shares))
    return scores


def _scored_with(**changes: Callable) -> Callable[[Sentences, Sentences], float]:
    return lambda summary, article: fmean(_sentence_scores(summary, article, **changes))


def _summary_and_article(draw: Draw) -> tuple[Sentences, Sentences]:
    """Each case has a whole sentence and two kinds of trouble. No trigram spans two sentences."""
    first, second = "the old ferry was towed to port", "all sailings are off until monday"
    kinds = [
        ["the ferry was towed", "ferry was towed until monday"],
        ["towed was the old ferry", "sailings are are off", "the sailings are off"],
        ["was towed", "towed was"],
        ["was towed to was towed to port", "old ferry to port"],
    ][draw.trial % 4]
    if draw.trial % 2:
        kinds.append("old ferry was off until monday")  # trigrams from two sentences
    summary = [sentence.split() for sentence in (second, *kinds)]
    draw.rng.shuffle(summary)
    return summary, [first.split(), ["then", *draw.words(5)], second.split()]


EXERCISES = (
    Exercise(
        faithfulness,
        _summary_and_article,
        {
            "the words' order does not count yet. Seek each word after the one before.": (
                _scored_with(within=lambda words, source: set(words) <= set(source))
            ),
            "a sentence with words left out is supported too. They need not stand side by side.": (
                _scored_with(
                    within=lambda words, source: tuple(words) in ngrams(source, len(words))
                )
            ),
            "one sentence of the article must have all the words, not the article as a whole.": (
                lambda summary, article: faithfulness(summary, [sum(article, [])])
            ),
            "a trigram that stands twice in the sentence counts twice. Use a list.": (
                _scored_with(count=set)
            ),
            "this runs from 0 to 1. It should run to 100.": lambda *a: faithfulness(*a) / 100,
            "this is the sum over the sentences. Take their mean.": (
                lambda *a: sum(_sentence_scores(*a))
            ),
        },
    ),
    Exercise(
        novel_share,
        lambda draw: (draw.words(16), draw.words(9), 1 + draw.trial % 2),
        {
            "a repeated n-gram counted each time. Count distinct ones.": _every_occurrence,
            "this is the share that was copied.": lambda *a: 1 - novel_share(*a),
            "this is in percent. Return a share between 0 and 1.": lambda *a: 100 * novel_share(*a),
        },
    ),
    Exercise(
        duplicate_share,
        lambda draw: (draw.words(25), 1 + draw.trial % 2),
        {
            "an n-gram's first occurrence is no duplicate, only later ones.": _first_ones_too,
            "this is the share that is distinct.": lambda *a: 1 - duplicate_share(*a),
        },
    ),
    Exercise(
        signed_rank_sum,
        lambda draw: (torch.cat([draw.normal("ext"), torch.zeros(2)]),),
        {
            "ranks start at 1, not at 0.": lambda d: signed_rank_sum(d) - (d > 0).sum(),
            "the zeros were ranked too. Drop them first: a tie says nothing.": (
                lambda d: (d.abs().argsort().argsort() + 1)[d > 0].sum()
            ),
            "the differences were ranked with their signs. Rank their sizes.": (
                lambda d: (d[d != 0].argsort().argsort() + 1)[d[d != 0] > 0].sum()
            ),
            "one argsort gives the order, not the ranks. Take the argsort of that.": (
                lambda d: (d[d != 0].abs().argsort() + 1)[d[d != 0] > 0].sum()
            ),
        },
    ),
)
