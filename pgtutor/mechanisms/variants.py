"""Beyond the papers: what Point-less leaves as future work, and its loss with one part removed."""

import torch
from torch import Tensor


def hard_switch(
    switch: Tensor,  # [batch, tgt]  the logit of p_gen
    temperature: float,
    noisy: bool,
) -> Tensor:  # [batch, tgt]
    """A Gumbel-softmax over the two ways of writing. At temperature 0, p_gen is 0 or 1.

    Training needs a temperature above 0: a hard choice can leave the target no probability.
    """
    if noisy:  # The difference of two Gumbel draws is one logistic draw.
        switch = switch + torch.rand_like(switch).logit(eps=1e-6)
    if temperature == 0:
        return torch.where(switch > 0, torch.inf, -torch.inf)
    return switch / temperature


def sampled_inputs(
    inputs: Tensor,  # [batch, tgt]  START, then the targets one step late
    predictions: Tensor,  # [batch, tgt]  the model's likeliest word at each step
    rate: float,
) -> Tensor:  # [batch, tgt]
    """Scheduled sampling: now and then the decoder is fed its own last word, as it is in use."""
    predicted = torch.cat([inputs[:, :1], predictions[:, :-1]], dim=1)
    return torch.where(torch.rand(inputs.shape, device=inputs.device) < rate, predicted, inputs)


def unstopped_word_prior_loss(
    p_gen: Tensor,  # [batch, tgt]
    attention: Tensor,  # [batch, tgt, src]
    priors: Tensor,  # [batch, src]
) -> Tensor:  # [batch, tgt]
    """The word-prior loss with its gradient let through to attention."""
    return (1 - p_gen) * -(priors[:, None, :] * (1 - attention).clamp(min=1e-6).log()).sum(dim=-1)
