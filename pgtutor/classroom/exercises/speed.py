"""Exercises of lesson 10: the arithmetic behind the fast kernels."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.classroom.exercise import Exercise


def tanh_from_tables(exp_keys: Tensor, exp_queries: Tensor) -> Tensor:
    return 1 - 2 / (1 + exp_keys[:, None] * exp_queries[:, :, None])


def query_gradient(keys: Tensor, query: Tensor, v: Tensor, d_scores: Tensor) -> Tensor:
    return d_scores @ (1 - torch.tanh(keys + query) ** 2) * v


def logits_gradient(logits: Tensor, targets: Tensor) -> Tensor:
    return logits.softmax(dim=-1) - F.one_hot(targets, logits.size(-1))


EXERCISES = (
    Exercise(
        tanh_from_tables,
        lambda draw: (draw.normal("batch src hidden").exp(), draw.normal("batch tgt hidden").exp()),
        {
            "the tables were added. A sum in the exponent is a product of exponentials.": (
                lambda keys, queries: 1 - 2 / (1 + keys[:, None] + queries[:, :, None])
            ),
        },
    ),
    Exercise(
        query_gradient,
        lambda draw: tuple(map(draw.normal, ("src hidden", "hidden", "hidden", "src"))),
        {
            "v is missing: each score is v . tanh(...), so v scales the gradient.": (
                lambda keys, query, v, d: query_gradient(keys, query, torch.ones_like(v), d)
            ),
            "the derivative of tanh is 1 - tanh ** 2, with the square.": (
                lambda keys, query, v, d: d @ (1 - torch.tanh(keys + query)) * v
            ),
        },
    ),
    Exercise(
        logits_gradient,
        lambda draw: (draw.normal("tgt vocab"), draw.ids("tgt", below="vocab")),
        {
            "this is the gradient of log p. The loss is its negative.": (
                lambda *arguments: -logits_gradient(*arguments)
            ),
            "the target's own term is missing: take 1 away at its place.": (
                lambda logits, targets: logits.softmax(dim=-1)
            ),
        },
    ),
)
