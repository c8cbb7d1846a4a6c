"""Scheduled sampling in two passes: the second is fed some of the words that the first predicts."""

from dataclasses import replace

import torch
from torch import Tensor

from pgtutor.batches import Batch
from pgtutor.model import PointerGenerator
from pgtutor.text import PAD, UNK


def with_sampled_inputs(model: PointerGenerator, batch: Batch, rate: float) -> Batch:
    """The batch with a share `rate` of the decoder's inputs replaced by the model's predictions."""
    mixed = model.mechanisms.sampled_inputs(batch.inputs, predictions(model.eval(), batch), rate)
    return replace(batch, inputs=mixed.where(batch.inputs != PAD, PAD))


@torch.no_grad()
def predictions(model: PointerGenerator, batch: Batch) -> Tensor:  # [batch, tgt]
    """The likeliest word at each step of teacher forcing."""
    encoded, start = model.encode(batch.source)
    inputs, states = model.run_decoder(batch.inputs, start)
    attention, _ = model.attend_in_turn(encoded, model.to_queries(states), batch.targets != PAD)
    p_word, _ = model.word_distribution(encoded, inputs, states, attention)
    return p_word[..., UNK:].argmax(dim=-1) + UNK  # never PAD
