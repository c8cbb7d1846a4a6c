"""Pointing losses (Point-less): penalise the model for copying, so that it generates more."""

from torch import Tensor


def naive_pointing_loss(
    p_gen: Tensor,  # [batch, tgt]
) -> Tensor:  # [batch, tgt]
    """naive_t = 1 - p_gen: every copied word gets the same penalty."""
    return 1 - p_gen


def word_prior_loss(
    p_gen: Tensor,  # [batch, tgt]
    attention: Tensor,  # [batch, tgt, src]
    priors: Tensor,  # [batch, src]  how common each word of the article is
) -> Tensor:  # [batch, tgt]
    """prior_t = (1 - p_gen) * stop_gradient(- sum_i prior(w_i) log(1 - a_ti))"""
    commonness = -(priors[:, None, :] * (1 - attention).clamp(min=1e-6).log()).sum(dim=-1)
    # Without the stop the model would dodge this loss by looking away from common words.
    return (1 - p_gen) * commonness.detach()
