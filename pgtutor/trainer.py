"""The loss and the training loop. Equation numbers are those of See et al. (2017)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from pgtutor.batches import Batch
from pgtutor.config import TrainingConfig
from pgtutor.model import PointerGenerator
from pgtutor.muon import Muon, suits_muon
from pgtutor.text import PAD

LossFunction = Callable[[PointerGenerator, Batch, TrainingConfig], dict[str, Tensor]]


def compute_loss(
    model: PointerGenerator, batch: Batch, config: TrainingConfig
) -> dict[str, Tensor]:
    """The `loss`, its unweighted parts and `p_gen`, each as a mean over the batch's target tokens.

    To add a loss, put it in the model output's `extra_losses` under a name NAME, as [batch, tgt],
    and add the setting NAME_weight to `TrainingConfig`.
    """
    mechanisms, output = model.mechanisms, model(batch)
    attention = mechanisms.pointer_head(output.attention)
    parts = {"nll": -output.log_likelihood}  # equation 6: the negative log-likelihood
    loss = parts["nll"]  # [batch, tgt]

    if output.coverage is not None:
        parts["coverage"] = mechanisms.coverage_loss(attention, output.coverage)  # equation 12
        loss = loss + config.coverage_weight * parts["coverage"]  # equation 13

    if config.pointing_loss == "naive":  # The two pointing losses are from "Point-less".
        parts["pointing"] = mechanisms.naive_pointing_loss(output.p_gen_used)
    elif config.pointing_loss == "word-prior":
        prior_loss = mechanisms.word_prior_loss
        if not config.stop_gradient:
            prior_loss = mechanisms.unstopped_word_prior_loss
        priors = model.priors[model.replace_oov(batch.source)]
        parts["pointing"] = prior_loss(output.p_gen_used, attention, priors)
    if "pointing" in parts:
        loss = loss + config.pointing_weight * parts["pointing"]

    for name, extra_loss in output.extra_losses.items():
        parts[name] = extra_loss
        loss = loss + getattr(config, f"{name}_weight") * extra_loss

    # Equation 7 is the mean over one summary's steps. We take it over all steps of the batch.
    mask = batch.targets != PAD
    metrics = {"loss": loss, **parts, "p_gen": output.p_gen, "p_gen_used": output.p_gen_used}
    return {name: value.where(mask, 0).sum() / mask.sum() for name, value in metrics.items()}


def fit(
    model: PointerGenerator,
    optimizer: Optimizer,
    batches: Iterable[Batch],
    config: TrainingConfig,
    first_step: int = 0,
    loss_function: LossFunction = compute_loss,
) -> Iterator[dict[str, Tensor]]:
    """Train for `config.steps` steps, or until `batches` runs out, and yield each step's metrics.

    `pgtutor train` calls this twice: without coverage, and then with it. Nothing happens until
    you iterate, and between steps you can log, validate and save::

        for step, metrics in enumerate(fit(model, make_optimizer(model, config), batches, config)):
            if step % config.validate_every == 0:
                print(step, metrics["loss"], validate(model, validation_batches, config))
    """
    for step, batch in zip(range(first_step, config.steps), batches, strict=False):
        model.train()
        optimizer.zero_grad()
        with precision(model, config):
            metrics = loss_function(model, batch, config)
        metrics["loss"].backward()
        metrics["norm"] = torch.nn.utils.clip_grad_norm_(model.parameters(), config.clip_norm)
        for group in optimizer.param_groups:
            group["lr"] = learning_rate(step, config) * group.get("rate_factor", 1)
        with precision(model, config):  # Muon has matrix products too.
            optimizer.step()
        metrics = {name: value.detach() for name, value in metrics.items()}  # frees the graph
        yield metrics


@torch.no_grad()
def validate(
    model: PointerGenerator,
    batches: Sequence[Batch],
    config: TrainingConfig,
    loss_function: LossFunction = compute_loss,
) -> dict[str, float]:
    """The metrics of `loss_function` without dropout, as means over all tokens of `batches`."""
    model.eval()
    tokens = [int((batch.targets != PAD).sum()) for batch in batches]
    results = [loss_function(model, batch, config) for batch in batches]
    return {name: fmean([float(row[name]) for row in results], tokens) for name in results[0]}


def make_optimizer(model: PointerGenerator, config: TrainingConfig, **options: Any) -> Optimizer:
    """Adagrad, as in both papers, AdamW or Muon. `fit` sets the learning rate at every step."""
    embedding, matrices, others = [], [], []
    for name, weight in model.named_parameters():
        if name == "embedding.weight" and config.embedding_rate_factor != 1:
            embedding.append(weight)
        elif config.optimizer == "muon" and suits_muon(weight, model.vocab):
            matrices.append(weight)
        else:
            others.append(weight)
    groups: list[dict[str, Any]] = [
        {"params": others},
        {"params": embedding, "rate_factor": config.embedding_rate_factor},
        {"params": matrices, "muon": True},
    ]
    groups = [group for group in groups if group["params"]]
    if config.optimizer == "adagrad":
        return torch.optim.Adagrad(groups, initial_accumulator_value=0.1, **options)
    if config.optimizer == "adamw":
        return torch.optim.AdamW(groups, **options)
    return Muon(groups, **options)


def learning_rate(step: int, config: TrainingConfig) -> float:
    """Constant, as in both papers, or a short warm-up and then a linear decay to zero."""
    if config.schedule == "constant":
        return config.learning_rate
    warm_up = min(100, config.steps // 10) + 1
    return config.learning_rate * min((step + 1) / warm_up, 1 - step / config.steps)


def precision(model: PointerGenerator, config: TrainingConfig) -> AbstractContextManager[Any]:
    """Mixed precision: products in bfloat16, if the config allows it and the processor has it."""
    if config.bfloat16 and model.v.is_cpu and model.v.dtype == torch.float32 and has_bfloat16():
        return torch.autocast("cpu", torch.bfloat16)
    return nullcontext()


def has_bfloat16() -> bool:
    """Whether the processor has instructions for it. Without them it is slower than float32."""
    return torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
