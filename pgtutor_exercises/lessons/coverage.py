"""Exercises of lesson 05: coverage."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.classroom.exercise import Draw, Exercise
from pgtutor.mechanisms.attention import attention_scores
from pgtutor.mechanisms.coverage import coverage_loss, coverage_scores, next_coverage
from pgtutor_exercises.lessons.attention import keys_queries_v


def coverage_vectors(attention: Tensor) -> Tensor:
    """For each step, the sum of the attention of the steps before it."""
    return F.pad(attention.cumsum(dim=1), (0, 0, 1, -1))


def _attention_and_coverage(draw: Draw) -> tuple[Tensor, Tensor]:
    return draw.distribution("batch tgt src"), 1.5 * draw.uniform("batch tgt src") ** 3


EXERCISES = (
    Exercise(
        coverage_vectors,
        lambda draw: (draw.distribution("batch tgt src"),),
        {
            "coverage includes the current step. It sums the steps before t, so c_0 is zero.": (
                lambda attention: attention.cumsum(dim=1)
            ),
            "this is the previous step's attention alone. Coverage sums all earlier steps.": (
                lambda attention: F.pad(attention, (0, 0, 1, -1))
            ),
            "the sum runs along the article. It must run down the steps, which is axis 1.": (
                lambda attention: attention.cumsum(dim=2) - attention
            ),
        },
        gradients=True,
        loopless=True,
    ),
    Exercise(
        next_coverage,
        lambda draw: _attention_and_coverage(draw)[::-1],
        {"earlier steps are forgotten. Add to the coverage.": lambda c, a: a + 0 * c},
        gradients=True,
    ),
    Exercise(
        coverage_scores,
        lambda draw: (*keys_queries_v(draw), draw.uniform("batch tgt src"), draw.normal("hidden")),
        {
            "the coverage term stands outside the tanh. It joins the key and the query inside.": (
                lambda k, q, v, c, w_c: attention_scores(k, q, v) + c * (w_c @ v)
            ),
            "w_c is not used: coverage is multiplied by it before it joins the sum.": (
                lambda k, q, v, c, w_c: coverage_scores(k, q, v, c, torch.ones_like(w_c))
            ),
            "coverage is not used.": lambda k, q, v, c, w_c: attention_scores(k, q, v),
        },
        gradients=True,
        loopless=True,
    ),
    Exercise(
        coverage_loss,
        _attention_and_coverage,
        {
            "this is the product. The loss takes the smaller of the two at each position.": (
                lambda attention, coverage: (attention * coverage).sum(dim=-1)
            ),
            "this is a mean over src, which would shrink with the article's length. Sum.": (
                lambda attention, coverage: attention.minimum(coverage).mean(dim=-1)
            ),
            "the sum runs over tgt. Each step has its own loss, summed over src.": (
                lambda attention, coverage: attention.minimum(coverage).sum(dim=1)
            ),
        },
        gradients=True,
    ),
)
