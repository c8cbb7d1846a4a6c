"""The two phases of a run. The base phase learns to summarise; the late one adds the penalties."""

from dataclasses import dataclass, replace

import torch

from pgtutor.config import Config, ModelConfig, TrainingConfig
from pgtutor.model import PointerGenerator

# Short articles are cheap, and attention finds its words sooner in them.
CURRICULUM = ((0.3, 4), (0.6, 2))  # up to this share of the phase, divide max_source by this
FINAL_TEMPERATURE = 0.3


@dataclass(frozen=True)
class Phase:
    name: str
    steps: range  # which of the run's steps, counted from 0
    model: ModelConfig
    training: TrainingConfig

    def new_optimizer(self, model: PointerGenerator) -> torch.optim.Optimizer:
        weights, fused = model.parameters(), model.v.is_cpu
        if self.training.optimizer == "adagrad":
            return torch.optim.Adagrad(weights, initial_accumulator_value=0.1, fused=fused or None)
        return torch.optim.AdamW(weights, fused=fused or model.v.is_cuda or None)

    def learning_rate(self, step: int) -> float:
        """Constant, or a short rise and then a straight fall towards zero."""
        if self.training.schedule == "constant":
            return self.training.learning_rate
        done, total = step - self.steps.start, len(self.steps)
        warm_up = min(100, total // 10) + 1
        return self.training.learning_rate * min((done + 1) / warm_up, 1 - done / total)

    def share_done(self, step: int) -> float:
        return (step - self.steps.start) / len(self.steps)

    def temperature(self, step: int) -> float:
        """Of a hard switch: it falls from 1."""
        return FINAL_TEMPERATURE ** self.share_done(step)

    def max_source(self, step: int) -> int:
        share = self.share_done(step)
        stages = CURRICULUM if self.training.curriculum else ()
        divisor = next((divisor for until, divisor in stages if share < until), 1)
        return max(self.model.max_source // divisor, 1)


def phases_of(config: Config) -> list[Phase]:
    whole, phases = config.training, []
    switch = whole.steps - whole.late_steps
    if switch:
        base = config.base_phase()
        phases.append(Phase("base", range(switch), base.model, base.training))
    if whole.late_steps:
        size, rate = whole.late_batch_size, whole.late_learning_rate
        training = replace(whole, batch_size=size, learning_rate=rate, curriculum=False)
        phases.append(Phase("late", range(switch, whole.steps), config.model, training))
    return phases
