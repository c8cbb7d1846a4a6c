"""CUDA graphs: a function's many kernel launches are recorded once, and replayed as one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from pgtutor.fast import fusing
from pgtutor.fast.fusing import Function
from pgtutor.support.devices import first_line, is_out_of_memory
from pgtutor.support.progress import warn_once

_graphs: dict[tuple, "_Graph"] = {}
_capture_failed = False


def replayed(function: Function, *inputs: Tensor) -> tuple[Tensor, ...]:
    """`function(*inputs)`. In training on a card, it is recorded once for each shape."""
    global _capture_failed
    training = torch.is_grad_enabled() and any(x.requires_grad for x in inputs)
    if _capture_failed or not training or not fusing.may_compile(inputs[0]):
        return function(*inputs)
    key = function, *((x.shape, x.dtype, x.device, x.requires_grad) for x in inputs)
    if key not in _graphs:
        try:
            _graphs[key] = _Graph(function, inputs)
        except Exception as error:
            if is_out_of_memory(error):
                raise
            _capture_failed, cause = True, first_line(error)
            warn_once(f"Recording a CUDA graph failed ({cause}), so training is slower.")
            return function(*inputs)
    return _Replay.apply(_graphs[key], *inputs)


class _Graph:
    """A recording. Each replay overwrites the outputs and saved activations of the one before."""

    def __init__(self, function: Function, inputs: Sequence[Tensor]) -> None:
        samples = tuple(x.detach().clone().requires_grad_(x.requires_grad) for x in inputs)
        no_autocast = torch.autocast(inputs[0].device.type, enabled=False, cache_enabled=False)
        with _recording_on(inputs[0].device), no_autocast:
            self.graphed: Any = torch.cuda.make_graphed_callables(function, samples)
        self.owner: object = None  # the call whose activations the graph holds

    def forward(self, owner: object, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        self.owner = owner
        self.inputs = [x.detach().requires_grad_(x.requires_grad) for x in inputs]
        with torch.cuda.device_of(inputs[0]), torch.enable_grad():
            self.outputs = self.graphed(*self.inputs)
        return tuple(output.detach().clone() for output in self.outputs)

    def backward(self, gradients: Sequence[Tensor]) -> list[Tensor | None]:
        self.owner = None  # The backward pass reuses the activations' memory.
        wanted = [x for x in self.inputs if x.requires_grad]
        with torch.cuda.device_of(wanted[0]):
            found = iter(torch.autograd.grad(self.outputs, wanted, gradients))
        return [next(found).clone() if x.requires_grad else None for x in self.inputs]


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: _Graph, *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.graph, ctx.call = graph, object()
        ctx.save_for_backward(*inputs)
        return graph.forward(ctx.call, inputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        if ctx.graph.owner is not ctx.call:  # A loss of your own may run the model twice.
            ctx.graph.forward(ctx.call, ctx.saved_tensors)
        return None, *ctx.graph.backward(gradients)


@contextmanager
def _recording_on(device: torch.device) -> Iterator[None]:
    """Torch records on one stream, which it makes on whichever card is current the first time."""
    before = torch.cuda.graph.default_capture_stream
    # A failed capture does not leave its stream, so the present one is restored here.
    with torch.cuda.device(device), torch.cuda.stream(torch.cuda.current_stream(device)):
        torch.cuda.graph.default_capture_stream = torch.cuda.Stream(device)
        generator = torch.cuda.default_generators[torch.cuda.current_device()]
        random_state = generator.clone_state()
        try:
            yield
        except Exception:
            # It also leaves the generator marked as capturing, which would make dropout raise.
            generator.graphsafe_set_state(random_state)
            raise
        finally:
            torch.cuda.graph.default_capture_stream = before
