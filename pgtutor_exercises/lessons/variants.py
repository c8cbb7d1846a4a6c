"""Exercises of lesson 12: the hard switch, scheduled sampling and the selector."""

from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from pgtutor.batches import Batch
from pgtutor.classroom.exercise import Draw, Exercise, Function
from pgtutor.extensions.selector import phrases, taken_words
from pgtutor.mechanisms.variants import hard_switch, sampled_inputs
from pgtutor.model import ModelOutput, PointerGenerator
from pgtutor.text import PAD, START
from pgtutor_exercises.trials import Found, Inputs, gradients, outputs, trial_of


def relaxed_gate(switch: Tensor, uniform: Tensor, temperature: float) -> Tensor:
    """The Gumbel-sigmoid gate, with its noise made from `uniform`."""
    return ((switch + uniform.logit()) / temperature).sigmoid()


def mixed_inputs(inputs: Tensor, predictions: Tensor, use_own: Tensor) -> Tensor:
    """The inputs, with the previous step's prediction wherever `use_own` is True."""
    return torch.where(use_own, F.pad(predictions[:, :-1], (1, 0), value=START), inputs)


def _temperature(draw: Draw) -> float:
    return draw.one_of(0.7, 0.3, 2.0)


def _check_hard_switch(function: Function) -> str | None:
    switch = torch.ones(80, 50)
    if abs(float((function(switch, 0.5, True) > 0).float().mean()) - 0.731) > 0.03:
        return "with noise, the gate must lean to generating with probability sigmoid(switch)."
    if not all(function(switch, heat, False).allclose(switch / heat) for heat in (0.5, 0.2)):
        return "without noise, the logit is divided by the temperature."
    if function(switch, 0, False).sigmoid().min() < 1:
        return "at temperature 0, p_gen must be exactly 0 or 1."
    return None


def _check_sampling_rate(function: Function) -> str | None:
    steps = torch.arange(50).expand(80, -1)
    mixed = function(steps, steps + 101, 0.2)
    if not ((mixed % 100 == steps).all() and (mixed[:, 0] == 0).all()):
        return "step t may be fed only its own input, or the prediction of step t - 1."
    shares = {
        rate: (function(steps, steps + 101, rate) > 100).float().mean() for rate in (0.2, 0.7)
    }
    if any(abs(float(share) - rate) > 0.05 for rate, share in shares.items()):
        return "the share of inputs that are the model's own must be `rate`."
    return None


def _article_and_summary(draw: Draw) -> tuple[Tensor, Tensor]:
    """Make summaries that start with a bigram of their article, and end with a reversed one."""
    source = draw.ids("batch src")
    middle = draw.ids("batch tgt")
    start = draw.one_of(3, draw["src"] - 2, 0, 3)  # also the article's last pair, and its first
    return source, torch.cat([source[:, start : start + 2], middle, source[:, 4:6].flip(1)], dim=1)


def _starts_of_pairs(source: Tensor, targets: Tensor) -> Tensor:
    pairs = phrases(source, 2)[:, :-1, None] == phrases(targets, 2)[:, None]
    return F.pad(pairs.any(dim=-1), (0, 1))


def _shared_words(source: Tensor, targets: Tensor) -> Tensor:
    return (source[:, :, None] == targets[:, None]).any(dim=-1)


class SamplingModel(PointerGenerator):
    """Scheduled sampling in two passes: predict, and then train on a mix with the predictions."""

    rate = 0.15

    def forward(self, batch: Batch) -> ModelOutput:
        if self.training:
            batch = replace(batch, inputs=self.mix(batch))
        return super().forward(batch)

    def mix(self, batch: Batch) -> Tensor:
        return sampled_inputs(batch.inputs, self.predictions(batch), self.rate)

    @torch.no_grad()
    def predictions(self, batch: Batch) -> Tensor:
        encoded, start = self.encode(batch.source)
        inputs, states = self.run_decoder(batch.inputs, start)
        attention, _ = self.attend_in_turn(encoded, self.to_queries(states), batch.targets != PAD)
        return self.word_distribution(encoded, inputs, states, attention)[0].argmax(-1)


class _AlwaysSampling(SamplingModel):
    def forward(self, batch: Batch) -> ModelOutput:
        return PointerGenerator.forward(self, replace(batch, inputs=self.mix(batch)))


class _Unshifted(SamplingModel):
    def mix(self, batch: Batch) -> Tensor:
        return self.predictions(batch) if self.rate == 1 else super().mix(batch)


def _at_rate(rate: float, measure: Any, training: bool = True, **settings: Any) -> Inputs:
    def at_rate(model: Any, batch: Batch) -> Found:
        model.rate = rate
        found = measure(model.train(training), batch)
        return found | {"the model is left in its mode": model.training == training}

    return trial_of(at_rate, f"a padded batch, with self.rate = {rate}", **settings)


def _share_of_own_words(model: Any, batch: Batch) -> Found:
    many, fed = Batch(*(rows.repeat(200, 1) for rows in vars(batch).values())), []
    run_decoder = model.run_decoder

    def noting(words: Tensor, start: Any) -> Any:
        fed.append(words)
        return run_decoder(words, start)

    model.run_decoder = noting
    with_gradients = []
    model.decoder.register_forward_hook(lambda *_: with_gradients.append(torch.is_grad_enabled()))
    model(many)
    mixed, model.rate = fed[-1], 1.0
    model(many)
    differs = (fed[-1] != many.inputs) & (many.targets != PAD)
    sampled = (mixed != many.inputs) & differs
    partly_sampled = sampled.any(dim=1) & (sampled != differs).any(dim=1)
    in_part = partly_sampled.any() or differs.sum(dim=1).max() < 2
    near_rate = (sampled.sum() - 0.3 * differs.sum()).abs() <= 0.12 * differs.sum()
    return {
        "about that share of inputs is the model's own": bool(near_rate),
        "the first pass runs without gradients": not with_gradients[0],
        "each step has a draw of its own": bool(in_part),
    }


_IN_TRAINING = outputs("log_likelihood", training=True)
EXERCISES = (
    Exercise.in_stages(
        SamplingModel,
        {
            "evaluation mode": _at_rate(1, outputs("log_likelihood"), training=False),
            "a rate of 0": _at_rate(0, _IN_TRAINING),
            "a rate of 1": _at_rate(1, _IN_TRAINING),
            "coverage and heads": _at_rate(1, _IN_TRAINING, coverage=True, heads=2),
            "the gradients": _at_rate(1, gradients),
            "a rate in between": _at_rate(0.3, _share_of_own_words),
        },
        {
            "inputs are sampled in evaluation too. Ask `self.training`.": _AlwaysSampling,
            "step t is fed its own prediction. It must get the one made at step t - 1.": _Unshifted,
        },
    ),
    Exercise(
        relaxed_gate,
        lambda draw: (
            draw.normal("batch tgt"),
            0.01 + 0.98 * draw.uniform("batch tgt"),
            _temperature(draw),
        ),
        {
            "the noise must be divided by the temperature too.": (
                lambda switch, u, temperature: (switch / temperature + u.logit()).sigmoid()
            ),
            "the noise is uniform. Turn it into logistic noise with log(u) - log(1 - u).": (
                lambda switch, u, temperature: ((switch + u) / temperature).sigmoid()
            ),
            "multiplying by the temperature softens the gate as it cools. Divide.": (
                lambda switch, u, temperature: relaxed_gate(switch, u, 1 / temperature)
            ),
        },
        gradients=True,
        loopless=True,
    ),
    Exercise(
        mixed_inputs,
        lambda draw: (
            F.pad(draw.ids("batch tgt")[:, 1:], (1, 0), value=START),
            draw.ids("batch tgt") + 20,
            draw.uniform("batch tgt") < 0.5,
        ),
        {
            "step t was fed its own prediction. It must get the one made at step t - 1.": (
                lambda inputs, predictions, use_own: torch.where(use_own, predictions, inputs)
            ),
            "`use_own` is True where the model's word goes in.": (
                lambda inputs, predictions, use_own: mixed_inputs(inputs, predictions, ~use_own)
            ),
        },
        loopless=True,
    ),
    Exercise(
        hard_switch,
        lambda draw: (draw.normal("batch tgt"), _temperature(draw), draw.one_of(True, False)),
        statistics=_check_hard_switch,
    ),
    Exercise(
        sampled_inputs,
        lambda draw: (draw.ids("batch tgt"), draw.ids("batch tgt"), draw.one_of(0.5, 0.1)),
        statistics=_check_sampling_rate,
    ),
    Exercise(
        taken_words,
        _article_and_summary,
        {
            "a word counts only as part of a pair that the summary has too.": _shared_words,
            "only the first word of each pair is marked. Mark the second too.": _starts_of_pairs,
        },
        loopless=True,
    ),
)
