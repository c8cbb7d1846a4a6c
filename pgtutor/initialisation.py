"""The random weights that a model starts from."""

import math
from typing import Any

import torch
from torch import nn

from pgtutor.text import END, UNK


@torch.no_grad()
def initialise(model: Any) -> None:
    """Follow See et al.'s code if `initialisation` is "paper". Our larger weights learn sooner.

    `model` is a `PointerGenerator`, or any lesson's version of that class.
    """
    paper = model.config.initialisation == "paper"
    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            if layer.bias is not None:
                layer.bias.zero_()
        elif isinstance(layer, nn.LSTM):
            input_weight, state_weight, input_bias, state_bias = layer.parameters()
            bound = 0.02 if paper else layer.hidden_size**-0.5
            input_weight.uniform_(-bound, bound)
            state_weight.uniform_(-bound, bound)
            state_bias.zero_()
            input_bias.zero_().chunk(4)[1].fill_(1)  # The forget gate starts open.
    nn.init.xavier_uniform_(model.v.view(model.config.heads, -1))
    small = [model.embedding.weight, model.output_weight]
    if paper:
        small += [model.start_hidden.weight, model.start_cell.weight]
    else:  # The first prediction is then the words' frequencies, which saves learning them.
        model.output_bias.copy_(model.priors.clamp(min=1e-7).log())
        model.output_bias[[UNK, END]] = math.log(0.02)  # Each is about 1 target in 50.
    for weight in small:
        weight.normal_(std=1e-4 if paper else 0.1)
