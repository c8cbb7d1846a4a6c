"""The fast path: subclasses of the model and a batched beam that compute the core's values sooner.

`dispatch.py` decides whether they may be used.
"""

import torch
from torch import Tensor

from pgtutor.extensions.model import ExtendedModel


class FastModel(ExtendedModel):
    tolerance = 1e-4  # how far it may be from the plain code, as a share of a tensor's norm

    @property
    def attention_parameters(self) -> tuple[Tensor, Tensor | None, int]:
        """v, w_c and the number of heads, as the kernels take them. No coverage means no w_c."""
        w_c = self.w_c if self.config.coverage_in_score else torch.zeros_like(self.w_c)
        return self.v, w_c if self.config.coverage else None, self.config.heads
