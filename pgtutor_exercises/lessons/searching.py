"""Lesson 04's whole beam search, on a tiny random model, and lesson 05's coverage within it."""

import math
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import torch
from torch import Tensor

from pgtutor.classroom.exercise import Draw, Exercise, Trial
from pgtutor.model import PointerGenerator
from pgtutor.text import END, PAD, START
from pgtutor_exercises.lessons.beam import best_continuations, blocked_words
from pgtutor_exercises.trials import Found, random_batch, random_model

State = tuple[Tensor, ...]  # each [1, beam, hidden]
Step = Callable[[Tensor, State], tuple[Tensor, State]]
CASES = 16  # in each stage. A slip in a search shows only on some models.
MOST_STEPS = 1000  # of one random model, for the answer, the reference and every slip together


def apply_rules(log_p: Tensor, hypotheses: list[Any], min_length: int, block: bool) -> None:
    log_p[:, [PAD, START]] = -math.inf
    for row, words in enumerate(hypotheses):
        log_p[row, END] -= math.inf if len(words) < min_length else 0
        log_p[row, [int(word) for word in blocked_words(words) if block]] = -math.inf


def beam_search(
    step: Step, state: State, width: int, min_length: int, max_length: int, block: bool
) -> list[int]:
    return _search(step, state, width, min_length, max_length, block)


def _search(
    step: Step,
    state: State,
    width: int,
    min_length: int,
    max_length: int,
    block: bool,
    slip: str = "",
) -> list[int]:
    """The search, or the search with one of the slips that people make."""
    hypotheses: list[list[int]] = [[]]
    device = state[0].device
    totals, last = torch.zeros(1, device=device), torch.tensor([START], device=device)
    finished = []
    if slip == "copies":
        hypotheses, totals, last = [[]] * width, torch.zeros(width), last.repeat(width)
        state = tuple(part.repeat(1, width, 1) for part in state)
    for length in range(1, max_length + 1):
        log_p, state = step(last, state)
        apply_rules(log_p, hypotheses, min_length, block)
        totals, parents, last = best_continuations(totals, log_p, width)
        hypotheses = [[*hypotheses[p], int(word)] for p, word in zip(parents, last, strict=True)]
        ended = (last == END) | (length == max_length)
        scores = totals if slip == "total" else totals / length
        finished += [(float(scores[row]), hypotheses[row]) for row in ended.nonzero()]
        if len(finished) >= (1 if slip == "first ending" else width):
            break
        totals = totals if slip == "goes on" else totals.masked_fill(ended, -math.inf)
        in_place = torch.arange(width) % len(log_p)
        moved = {"no reordering": 0, "two parts": 2}.get(slip, len(state))
        state = tuple(part[:, parents if n < moved else in_place] for n, part in enumerate(state))
    return [word for word in max(finished)[1] if word != END or slip == "keeps END"]


def _problem(
    draw: Draw, width: int, ending: float, parts: int = 0, block: bool = False
) -> tuple[Any, ...]:
    """A random model whose state has `parts` tensors that matter. `ending` favours END."""
    table, embedding = 1.5 * draw.normal("ext ext"), draw.normal("ext hidden")
    output = draw.normal("hidden ext") / draw["hidden"] ** 0.5
    table[:, END] += ending

    calls = count()

    def step(last: Tensor, state: State) -> tuple[Tensor, State]:
        if next(calls) > MOST_STEPS:
            raise RuntimeError("The search does not stop. A hypothesis ends at `max_length` too.")
        state = tuple((p.roll(1 + n, -1) + embedding[last]).tanh() for n, p in enumerate(state))
        logits = table[last] + sum(2 * part[0] @ output for part in state[:parts])
        return logits.log_softmax(dim=-1), state

    state = tuple(draw.normal("hidden")[None, None] for _ in range(max(parts, 2)))
    width += draw.trial % 2 if width > 1 else 0
    return step, state, width, draw.one_of(0, 3, 2), draw.one_of(9, 6, 14, 11), block


def _anything(draw: Draw) -> tuple[Any, ...]:
    return _problem(draw, 3, -1.0, draw.one_of(0, 0, 2), block=draw.one_of(True, False, True))


def for_search(net: Any, source: Tensor, slip: str = "") -> tuple[Step, State]:
    encoded, first_state = net.encode(source)
    outside = [torch.zeros(1, 1, source.size(1), device=source.device)]

    def step(last: Tensor, state: State) -> tuple[Tensor, State]:
        coverage = outside[-1 if slip == "not reordered" else 0] if slip else state[2]
        p_word, _, own, coverage = net.step(encoded, last[None], state[:2], coverage)
        outside.append(coverage)
        return p_word[0].log(), (*own, coverage)

    return step, (*first_state, outside[0])


def _three_steps(draw: Draw) -> tuple[Trial]:
    source = random_batch(draw, padding=False).source

    def run(answer: Any) -> Found:
        net = random_model(PointerGenerator, draw, coverage=True)
        net.w_c.data *= 8
        step, state = answer(net, source)
        found, last = {}, torch.tensor([START])
        for number, parents in enumerate(([0, 0, 0], [2, 0, 0], [1, 2, 1]), 1):
            found[f"log_p at step {number}"], state = step(last, state)
            state, last = tuple(part[:, parents] for part in state), source[0, number : number + 3]
        return found

    return (Trial("a tiny model with coverage, and three hypotheses that change places", run),)


EXERCISES = (
    Exercise(
        for_search,
        _three_steps,
        {
            "coverage is zero at every step.": partial(for_search, slip="zeros"),
            "coverage is kept outside the state, so it does not follow its hypothesis.": (
                partial(for_search, slip="not reordered")
            ),
        },
    ),
    Exercise(
        beam_search,
        _anything,
        {
            "END is still in the result. Return the words before it.": (
                partial(_search, slip="keeps END")
            ),
            "the states stay where they were. Each survivor must take over its parent's.": (
                partial(_search, slip="no reordering")
            ),
            "only two parts of the state follow their parents. It may have any number.": (
                partial(_search, slip="two parts")
            ),
            "finished summaries are ranked by their total. Divide it by their length.": (
                partial(_search, slip="total")
            ),
            "the first hypothesis that ends is returned. Go on until `width` have ended, and then "
            "choose the best.": partial(_search, slip="first ending"),
            "the beam starts as `width` copies of the empty hypothesis. Start with one.": (
                partial(_search, slip="copies")
            ),
            "a hypothesis that has ended is extended further. Take it out of the beam.": (
                partial(_search, slip="goes on")
            ),
        },
        stages={
            "greedy search up to max_length": partial(_problem, width=1, ending=-50),
            "stopping at END, after min_length": partial(_problem, width=1, ending=3),
            "a wider beam": partial(_problem, width=2, ending=-50),
            "states that follow their parents": partial(_problem, width=3, ending=-50, parts=2),
            "a state of three tensors": partial(_problem, width=3, ending=-50, parts=3),
            "choosing among finished summaries": partial(_problem, width=3, ending=1.0),
            "trigram blocking": _anything,
        },
        cases=CASES,
    ),
)
