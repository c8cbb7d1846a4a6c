"""The loss: likelihood, plus coverage and pointing penalties, as a mean over real target steps."""

from torch import Tensor

from pgtutor.config import TrainingConfig
from pgtutor.corpora.batches import Batch
from pgtutor.model import PointerGenerator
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

    real = batch.targets != PAD
    measures = {"loss": loss, **parts, "p_gen": reading.p_gen, "p_gen_used": reading.p_gen_used}
    return {name: value.where(real, 0).sum() / real.sum() for name, value in measures.items()}
