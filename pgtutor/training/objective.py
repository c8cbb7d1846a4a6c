"""The loss: likelihood and its penalties, as a mean over real target steps, and the selector's."""

import torch.nn.functional as F
from torch import Tensor

from pgtutor.config import TrainingConfig
from pgtutor.corpora.batches import Batch
from pgtutor.model import PointerGenerator
from pgtutor.selector import taken_words
from pgtutor.text import PAD, UNK


def objective(model: PointerGenerator, batch: Batch, config: TrainingConfig) -> dict[str, Tensor]:
    """`loss`, its parts before weighting, and the mean `p_gen` before and after pointer dropout."""
    use, reading = model.mechanisms, model(batch)
    attention = use.pointer_head(reading.attention)
    parts = {"nll": -reading.log_likelihood}  # each [batch, tgt]
    loss = parts["nll"]

    if reading.coverage is not None:
        parts["coverage"] = use.coverage_loss(attention, reading.coverage)
        loss = loss + config.coverage_weight * parts["coverage"]

    if config.pointing_loss == "naive":
        parts["pointing"] = use.naive_pointing_loss(reading.p_gen_used)
    elif config.pointing_loss == "word-prior":
        priors = model.priors[batch.source.masked_fill(batch.source >= model.vocab, UNK)]
        prior_loss = use.word_prior_loss if config.stop_gradient else use.unstopped_word_prior_loss
        parts["pointing"] = prior_loss(reading.p_gen_used, attention, priors)
    if "pointing" in parts:
        loss = loss + config.pointing_weight * parts["pointing"]

    if reading.selection is not None:
        parts["selection"] = _selection_loss(reading.selection.to(loss.dtype), batch)
        loss = loss + config.selection_weight * parts["selection"]

    real = batch.targets != PAD
    measures = {"loss": loss, **parts, "p_gen": reading.p_gen, "p_gen_used": reading.p_gen_used}
    return {name: value.where(real, 0).sum() / real.sum() for name, value in measures.items()}


def _selection_loss(logits: Tensor, batch: Batch) -> Tensor:  # [batch, 1]
    """Each article's mean cross-entropy. Charged at each step, it can join the mean over steps."""
    labels, real = taken_words(batch.source, batch.targets), batch.source != PAD
    costs = F.binary_cross_entropy_with_logits(logits, labels.to(logits.dtype), reduction="none")
    return costs.where(real, 0).sum(dim=1, keepdim=True) / real.sum(dim=1, keepdim=True)
