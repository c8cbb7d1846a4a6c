"""Muon (Jordan et al. 2024): momentum in which every direction of a matrix moves equally far.

A weight matrix's gradient is dominated by a few directions, so the others learn slowly. Muon sets
all singular values of the update to about 1. Torch's own version works in bfloat16 only, which is
slow on most processors, and leaves the embedding and the biases to a second optimizer.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
ADAM_SIZE = 0.2  # the usual root mean square of Adam's update, so that one rate suits both


class Muon(torch.optim.AdamW):
    """Muon for the groups of weights that have "muon": True, and AdamW for the others."""

    def __init__(self, groups: list[dict[str, Any]], **options: Any) -> None:
        super().__init__(groups, betas=(MOMENTUM, 0.95), weight_decay=0.05, **options)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update the weights from their gradients."""
        groups = self.param_groups
        for group in groups:
            if group.get("muon"):
                for weight in group["params"]:
                    self._update_matrix(weight, group["lr"], group["weight_decay"])
        self.param_groups = [group for group in groups if not group.get("muon")]
        try:
            return super().step(closure)
        finally:
            self.param_groups = groups

    def _update_matrix(self, weight: Tensor, rate: float, decay: float) -> None:
        if weight.grad is None:
            return
        state = self.state[weight]
        if not state:  # AdamW expects a `step` in every state that it loads.
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
        direction = weight.grad.lerp(state["momentum"], MOMENTUM)  # Nesterov's look ahead
        weight.mul_(1 - rate * decay)
        weight.sub_(orthogonalised(direction), alpha=rate * ADAM_SIZE * max(weight.shape) ** 0.5)


def suits_muon(weight: Tensor, vocab: int) -> bool:
    """Whether this is the matrix of a layer, and not a vector or a table with a row a word."""
    return weight.dim() == 2 and min(weight.shape) > 1 and len(weight) != vocab


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values near 1, by five steps of Newton-Schulz iteration."""
    if matrix.size(0) > matrix.size(1):  # The products below are then of the smaller size.
        return orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):  # Each takes every singular value s to 3.4445 s - 4.775 s^3 + 2.0315 s^5.
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x
