"""The core's loss, computed by the fast path where that may be used."""

from torch import Tensor

from pgtutor.batches import Batch
from pgtutor.config import TrainingConfig
from pgtutor.fast.dispatch import accelerate
from pgtutor.model import PointerGenerator
from pgtutor.trainer import compute_loss


def objective(model: PointerGenerator, batch: Batch, config: TrainingConfig) -> dict[str, Tensor]:
    return compute_loss(accelerate(model), batch, config)
