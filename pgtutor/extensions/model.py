"""The core's model with a selector and a hard switch, and the choice of a class for a config."""

from torch import Tensor

from pgtutor import UserError
from pgtutor.batches import Batch
from pgtutor.config import ModelConfig
from pgtutor.extensions.selector import Selector, selection_loss
from pgtutor.mechanisms import TUNED, Mechanisms
from pgtutor.model import ModelOutput, PointerGenerator
from pgtutor.text import Vocabulary


class ExtendedModel(PointerGenerator):
    """A `PointerGenerator` that obeys the settings `selector` and `hard_switch`."""

    temperature = 0.0  # of the hard switch's Gumbel gate. Only training sets it above 0.

    def reset_parameters(self) -> None:
        if self.config.selector:  # Made here, so that it is initialised with the other layers.
            self.selector = Selector(2 * self.config.hidden_size)
        super().reset_parameters()

    def forward(self, batch: Batch) -> ModelOutput:
        output = super().forward(batch)
        if self.config.selector:
            logits = self.selector(output.encoded.values, batch.source).to(self.v.dtype)
            output.extra_losses["selection"] = selection_loss(logits, batch)
        return output

    def switch_logits(self, context: Tensor, states: Tensor, inputs: Tensor) -> Tensor:
        logits = super().switch_logits(context, states, inputs)
        if self.config.hard_switch:
            return self.mechanisms.hard_switch(logits, self.temperature, self.training)
        return logits


def build_model(
    config: ModelConfig,
    vocabulary: Vocabulary,
    mechanisms: Mechanisms = TUNED,
    model_class: type[PointerGenerator] | None = None,
) -> PointerGenerator:
    """A new model on the CPU: the core's own, unless the config or the caller needs another."""
    base = ExtendedModel if config.selector or config.hard_switch else PointerGenerator
    # A class written from nothing will do too, if the config needs none of the extensions.
    from_nothing = base is PointerGenerator and hasattr(model_class, "step")
    if model_class and not from_nothing and base not in getattr(model_class, "__mro__", ()):
        raise UserError(f"model_class must be a subclass of {base.__module__}.{base.__name__}.")
    return (model_class or base)(config, vocabulary, mechanisms)
