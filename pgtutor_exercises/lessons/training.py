"""The long exercises on training: lesson 02's step, lesson 08's objective and lesson 11's loop."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from pgtutor import trainer
from pgtutor.batches import Batch
from pgtutor.classroom.exercise import Draw, Exercise, Trial
from pgtutor.config import TrainingConfig
from pgtutor.mechanisms.variants import unstopped_word_prior_loss
from pgtutor.model import PointerGenerator
from pgtutor.text import PAD
from pgtutor_exercises.lessons.running import learning_rate
from pgtutor_exercises.trials import Found, Inputs, gradients_of, random_batch, random_model


def training_step(model: Any, optimizer: Any, batch: Batch, slip: str = "") -> float:
    real = (batch.targets != PAD) | (slip == "padding")
    loss = -model(batch).log_likelihood[real].mean()
    if slip != "no zero_grad":
        optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), torch.inf if slip == "no clipping" else 2)
    optimizer.step()
    return loss.item()


def _steps(count: int, scale: float, padding: bool = False) -> Inputs:
    """`scale` multiplies the loss, which decides whether the gradient needs clipping."""

    def inputs(draw: Draw) -> tuple[Trial]:
        batch = random_batch(draw, padding=padding, oov=False)

        def run(answer: Any) -> Found:
            model = random_model(PointerGenerator, draw, pointer=False)
            model.register_forward_hook(
                lambda _, __, out: replace(out, log_likelihood=scale * out.log_likelihood)
            )
            optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
            losses = {
                f"the loss of step {n + 1}": answer(model, optimizer, batch) for n in range(count)
            }
            return losses | {"output_bias after training": model.output_bias.detach()}

        return (Trial(f"a tiny model, and a batch of shape {list(batch.targets.shape)}", run),)

    return inputs


def compute_loss(model: Any, batch: Batch, config: TrainingConfig) -> dict[str, Tensor]:
    return trainer.compute_loss(model, batch, config)


def _seeing(**fields: Callable[[Any], Tensor]) -> Callable[..., dict[str, Tensor]]:
    """The objective, computed from an output in which these fields are mixed up."""

    def wrong(model: Any, batch: Batch, config: TrainingConfig) -> dict[str, Tensor]:
        model.register_forward_hook(
            lambda _, __, out: replace(out, **{name: own(out) for name, own in fields.items()})
        )
        return compute_loss(model, batch, config)

    return wrong


def _ignoring(**settings: Any) -> Callable[..., dict[str, Tensor]]:
    def wrong(model: Any, batch: Batch, config: TrainingConfig) -> dict[str, Tensor]:
        return compute_loss(model, batch, replace(config, **settings))

    return wrong


def _unstopped(model: Any, batch: Batch, config: TrainingConfig) -> dict[str, Tensor]:
    model.mechanisms = model.mechanisms.replace(word_prior_loss=unstopped_word_prior_loss)
    return compute_loss(model, batch, config)


def _mean_of_means(model: Any, batch: Batch, config: TrainingConfig) -> dict[str, Tensor]:
    rows = zip(*(tensor.split(1) for tensor in vars(batch).values()), strict=True)
    each = [compute_loss(model, Batch(*row), config) for row in rows]
    return {name: torch.stack([own[name] for own in each]).mean() for name in each[0]}


def _objective(pointing: Any = "none", padding: bool = True, **settings: Any) -> Inputs:
    def inputs(draw: Draw) -> tuple[Trial]:
        batch, weight = random_batch(draw, padding=padding), draw.one_of(0.8, 3.0, 2.0)
        config = TrainingConfig(coverage_weight=draw.one_of(3.0, 0.5))
        if pointing != "none":
            config = replace(config, pointing_weight=weight, pointing_loss=pointing)

        def run(answer: Any) -> Found:
            model = random_model(PointerGenerator, draw, **settings).train()
            metrics = answer(model, batch, config)
            found = {name: metrics[name] for name in ("nll", "p_gen", "loss") if name in metrics}
            return found | gradients_of(metrics["loss"], model)

        about = f"a tiny model with {settings or 'no coverage'}, and pointing_loss = {pointing!r}"
        return (Trial(about, run),)

    return inputs


def train_phase(
    model: Any,
    loss_of: Callable[[Any, Any], Tensor],
    batches: list[Any],
    validation: list[Any],
    peak: float,
    every: int,
    report: Callable[[int, float], None],
    slip: str = "",
) -> float:
    optimizer, best, kept = torch.optim.AdamW(model.parameters()), torch.inf, {}
    for step, batch in enumerate(batches):
        model.train(slip != "stays in eval" or step < every)
        rate = learning_rate(step + (slip == "from 1"), len(batches), len(batches) // 10 + 1, peak)
        optimizer.param_groups[0]["lr"] = peak if slip == "constant" else rate
        if slip != "no zero_grad":
            optimizer.zero_grad()
        loss = loss_of(model, batch)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), torch.inf if slip == "no clipping" else 2)
        optimizer.step()
        report(step + 1, loss.item())
        if (step + 1) % every == 0 or step + 1 == len(batches):
            with torch.no_grad():
                model.train(slip == "no eval")
                measured = fmean(loss_of(model, own).item() for own in validation)
            if measured < best:
                weights = model.state_dict()
                best, kept = measured, weights if slip == "no copy" else copy.deepcopy(weights)
    model.load_state_dict(kept)
    return best


def _phase(
    steps: int, every: int = 100, scale: float = 0.02, modes: bool = False, goal: float = 3.0
) -> Inputs:
    """A line is fitted to 3s. If validation wants a lower `goal`, it overfits on the way there."""

    def inputs(draw: Draw) -> tuple[Trial]:
        count = steps + (draw.trial if steps > 1 else 0)
        batches = [(draw.uniform("tgt hidden"), 3.0) for _ in range(count)]
        validation = [(draw.uniform("tgt hidden"), goal) for _ in range(3)]
        peak = draw.one_of(0.4, 0.5, 0.3) / draw["hidden"]

        def loss_of(model: nn.Module, batch: Any) -> Tensor:
            shift = 0.5 if modes and model.training else 0  # It stands in for dropout.
            return scale * (model(batch[0]) + shift - batch[1]).square().mean()

        def run(answer: Any) -> Found:
            model, reports = nn.Linear(draw["hidden"], 1, bias=False), []
            nn.init.zeros_(model.weight)
            best = answer(
                model, loss_of, batches, validation, peak, every, lambda *own: reports.append(own)
            )
            return {
                "the steps given to report": [step for step, _ in reports],
                "the losses given to report": torch.tensor([float(own) for _, own in reports])
                / scale,
                "the best validation loss": float(best) / scale if best is not None else None,
                "the weights at the end": model.weight.detach(),
            }

        return (
            Trial(f"a linear model, {count} batches, peak = {peak:.3f} and every = {every}", run),
        )

    return inputs


_ADDING_UP = "the gradients of earlier steps are still there. Call `optimizer.zero_grad()`."
_NO_CLIPPING = "the gradient is not clipped. Do that between `backward` and the optimizer's step."
EXERCISES = (
    Exercise.in_stages(
        training_step,
        {
            "one step": _steps(1, scale=0.1),
            "several steps": _steps(3, scale=0.1),
            "a padded batch": _steps(1, scale=0.1, padding=True),
            "a large gradient": _steps(2, scale=10, padding=True),
        },
        {
            "padding counts in the mean.": partial(training_step, slip="padding"),
            _ADDING_UP: partial(training_step, slip="no zero_grad"),
            _NO_CLIPPING: partial(training_step, slip="no clipping"),
        },
    ),
    Exercise.in_stages(
        compute_loss,
        {
            "the likelihood of one summary": _objective(padding=False),
            "a padded batch": _objective(),
            "the coverage loss": _objective(coverage=True),
            "the naive loss": _objective("naive", coverage=True),
            "the word-prior loss": _objective("word-prior"),
            "several heads": _objective("word-prior", coverage=True, heads=2),
            "pointer dropout": _objective("naive", pointer_dropout=1.0),
            "pointer dropout and the word prior": _objective("word-prior", pointer_dropout=1.0),
        },
        {
            "this is a mean of each summary's mean. Take one mean over all real steps.": (
                _mean_of_means
            ),
            "`config.coverage_weight` is not used.": _ignoring(coverage_weight=1.0),
            "the word-prior loss sends a gradient to attention. Use the version with the stop.": (
                _unstopped
            ),
            "the heads are averaged. Only the pointer's head pays.": (
                _seeing(attention=lambda out: out.attention.mean(dim=1, keepdim=True))
            ),
            "a dropped summary pays for pointing, though it cannot point. Use `p_gen_used`.": (
                _seeing(p_gen_used=lambda out: out.p_gen)
            ),
        },
    ),
    Exercise.in_stages(
        train_phase,
        {
            "one step": _phase(1),
            "many steps on the schedule": _phase(12),
            "large gradients": _phase(12, scale=5),
            "training mode and evaluation mode": _phase(12, every=5, modes=True),
            "keeping the best checkpoint": _phase(21, every=3, goal=0.7),
        },
        {
            _ADDING_UP: partial(train_phase, slip="no zero_grad"),
            _NO_CLIPPING: partial(train_phase, slip="no clipping"),
            "the learning rate stays at its peak.": partial(train_phase, slip="constant"),
            "`learning_rate` counts the steps from 0.": partial(train_phase, slip="from 1"),
            "validation runs in training mode.": partial(train_phase, slip="no eval"),
            "after a validation the model stays in evaluation mode.": (
                partial(train_phase, slip="stays in eval")
            ),
            "the last weights are kept. `state_dict()` gives the live tensors, so keep a copy of "
            "the best, and load it at the end.": partial(train_phase, slip="no copy"),
        },
    ),
)
