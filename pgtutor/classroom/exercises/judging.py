"""Exercises of lesson 09: novelty, repetition and significance."""

import torch
from torch import Tensor

from pgtutor.classroom.exercise import Exercise
from pgtutor.metrics.overlap import ngrams


def novel_share(summary: list[str], article: list[str], n: int) -> float:
    own = set(ngrams(summary, n))
    return len(own - set(ngrams(article, n))) / len(own)


def duplicate_share(summary: list[str], n: int) -> float:
    own = ngrams(summary, n)
    return 1 - len(set(own)) / len(own)


def signed_rank_sum(differences: Tensor) -> Tensor:
    differences = differences[differences != 0]
    return (differences.abs().argsort().argsort() + 1)[differences > 0].sum()


def _every_occurrence(summary: list[str], article: list[str], n: int) -> float:
    own = ngrams(summary, n)
    return sum(gram not in ngrams(article, n) for gram in own) / len(own)


def _first_ones_too(summary: list[str], n: int) -> float:
    own = ngrams(summary, n)
    return sum(own.count(gram) > 1 for gram in own) / len(own)


EXERCISES = (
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
