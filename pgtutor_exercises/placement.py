"""Find a tensor that an answer makes without `device=`, which would crash it on a GPU.

The answer runs on the CPU, while we follow the tensors that would have stayed there. Torch's
`meta` device could not do this: it has no values, so `.item()` and boolean masks fail on it.
"""

import inspect
import linecache
from collections.abc import Iterator
from dataclasses import is_dataclass
from types import FrameType
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from pgtutor.classroom.cases import NOT_THE_LEARNERS, Case, run_case
from pgtutor.classroom.exercise import Function

# These accept a CPU tensor after their first argument, and leave the result where the first is.
_CROSS_DEVICE = {"__getitem__", "__setitem__", "copy_", "expand_as", "view_as", "reshape_as"}


def missing_device(function: Function, cases: list[Case]) -> str | None:
    """Say where `function` makes a tensor that would be on the wrong device, if it does."""
    for case in cases:
        with _Tracker() as tracker:
            outcome = run_case(function, case)
        for tensor in _tensors_in(outcome.value):
            if tensor.dim() and tracker.origin(tensor):
                tracker.faults.append(tracker.origin(tensor))
        if tracker.faults:
            return (
                "Its values are right, but it would crash on a GPU: it makes a tensor on the CPU, "
                "wherever its arguments are. Give that tensor the `device=` of an argument, as in "
                f"`device=x.device`.\nIt was made by: {tracker.faults[0]}"
            )
    return None


class _Tracker(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.on_cpu: dict[int, tuple[Tensor, str]] = {}  # Holding a tensor keeps its id unique.
        self.faults: list[str] = []

    def origin(self, tensor: Tensor) -> str:
        """The code that left this tensor on the CPU, or "" if it follows the arguments."""
        return self.on_cpu[id(tensor)][1] if id(tensor) in self.on_cpu else ""

    def __torch_function__(self, call: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result, name = call(*args, **kwargs), call.__name__
        given = [*args, *kwargs.values()]
        tensors = list(_tensors_in(given))
        has_device = any(isinstance(value, torch.device) for value in given)
        if has_device or (name in ("to", "type_as") and len(tensors) == 2):
            # On the CPU a move returns the very same tensor, which we have to tell apart.
            return result.clone() if isinstance(result, Tensor) and self.origin(result) else result

        if name == "cpu":
            result, origin = result.clone(), _learners_line(name)
        elif not tensors or name == "tensor":
            origin = _learners_line(name)
        elif name in _CROSS_DEVICE:
            origin = self.origin(tensors[0])
            if origin and name == "__getitem__":  # A CPU tensor takes only CPU indices.
                origin = self._combined_origin(tensors)
        else:
            origin = self._combined_origin(tensors)
        if origin:
            self.on_cpu |= {id(tensor): (tensor, origin) for tensor in _tensors_in(result)}
        return result

    def _combined_origin(self, tensors: list[Tensor]) -> str:
        left_behind = [tensor for tensor in tensors if self.origin(tensor)]
        if len(left_behind) == len(tensors):
            return self.origin(tensors[0])
        # A single number on the CPU can be combined with a tensor anywhere.
        self.faults += [self.origin(tensor) for tensor in left_behind if tensor.dim()]
        return ""


def _learners_line(name: str) -> str:
    """The line that called torch, if it is the learner's and was given a tensor to follow."""
    frames = list(_callers())
    if not frames or not any(map(_was_given_a_tensor, frames)):
        return ""  # A constructor's tensors, for example, move with their model.
    line = linecache.getline(frames[0].f_code.co_filename, frames[0].f_lineno).strip()
    return line or f"torch.{name}"


def _callers() -> Iterator[FrameType]:
    """The learner's frames that led straight to this call, the innermost first."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    while frame and not frame.f_code.co_filename.startswith(NOT_THE_LEARNERS):
        yield frame
        frame = frame.f_back


def _was_given_a_tensor(frame: FrameType) -> bool:
    arguments = inspect.getargvalues(frame)
    return bool(list(_tensors_in([arguments.locals.get(name) for name in arguments.args])))


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _tensors_in(part)
    elif is_dataclass(value) and not isinstance(value, type):
        yield from _tensors_in(list(getattr(value, "__dict__", {}).values()))
