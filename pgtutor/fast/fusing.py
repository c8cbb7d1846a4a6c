"""Compiling small functions into fused GPU kernels, once each, and doing without if that fails.

`torch.compile` compiles a function again whenever a call differs from the earlier ones in any of
many details, and gives up after eight times. `fused` makes all calls look alike.
"""

import os
from collections.abc import Callable
from functools import cache, wraps
from importlib.util import find_spec
from types import FunctionType
from typing import Any

import torch
from torch import Tensor

from pgtutor.support.devices import first_line, is_out_of_memory
from pgtutor.support.progress import warn_once

Function = Callable[..., Any]
Axes = tuple[int, ...]
_compiler_failed = False


def may_compile(tensor: Tensor) -> bool:
    allowed = os.environ.get("PGTUTOR_COMPILE") != "0"
    return tensor.is_cuda and allowed and _has_triton(tensor.device)


@cache
def _has_triton(device: torch.device) -> bool:
    return find_spec("triton") is not None and torch.cuda.get_device_capability(device) >= (7, 0)


def fused(*varying: Axes) -> Callable[[Function], Function]:
    """A decorator: the function is compiled when its tensors are on a card that allows it.

    Each argument is a tensor or None, and `varying` names its axes whose size changes from batch
    to batch. The compiled function has no gradient, so training calls it from an autograd Function.
    """

    def decorate(function: Function) -> Function:
        @wraps(function)
        def call(*arguments: Any) -> Any:
            global _compiler_failed
            pairs = list(zip(arguments, varying, strict=True))
            if _compiler_failed or not may_compile(arguments[0]) or not _suits_compiler(pairs):
                return function(*arguments)
            try:
                return _call_compiled(function, pairs)
            except Exception as error:  # Triton needs a C compiler, for instance.
                if is_out_of_memory(error):
                    raise
                cause = first_line(getattr(error, "inner_exception", error))
            result = function(*arguments)  # If this fails too, the compiler was not to blame.
            _compiler_failed = True
            warn_once(f"Compiling for the GPU failed ({cause}), so slower, uncompiled code runs.")
            return result

        return call

    return decorate


def standard_layout(tensor: Tensor) -> Tensor:
    """The same values, laid out as in a new tensor. They are copied only if they have to be."""
    if tensor.storage_offset() or not tensor.is_contiguous():
        tensor = tensor.clone(memory_format=torch.contiguous_format)
    return tensor.view(-1).view(tensor.shape)  # Axes of size 1 may have had any stride.


def _suits_compiler(pairs: list[tuple[Any, Axes]]) -> bool:
    present = [(tensor, axes) for tensor, axes in pairs if tensor is not None]
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor, _ in present):
        return False
    # A size of 1 would need a kernel of its own, and one article or one word is little work.
    return all(tensor.size(axis) > 1 for tensor, axes in present for axis in axes)


def _call_compiled(function: Function, pairs: list[tuple[Any, Axes]]) -> Any:
    arguments, kind = [], []
    for tensor, axes in pairs:
        if tensor is not None:
            tensor = standard_layout(tensor).detach()  # It is then no view, and needs no gradient.
            for axis in axes:  # Two marked axes are not assumed equal when they happen to be.
                torch._dynamo.maybe_mark_dynamic(tensor, axis)
            fixed = tuple(None if axis in axes else size for axis, size in enumerate(tensor.shape))
            kind.append((tensor.device, tensor.dtype, fixed))
        arguments.append(tensor)
    # These modes differ among training, its backward pass and validation.
    no_autocast = torch.autocast(arguments[0].device.type, torch.bfloat16, False, False)
    with torch.cuda.device_of(arguments[0]), torch.no_grad(), no_autocast:
        return _compiled(function, tuple(kind))(*arguments)


@cache
def _compiled(function: Function, kind: tuple) -> Function:
    """Torch counts its eight times for each piece of code, so each `kind` of call gets a copy.

    The kernels are then made for one model's widths, and any number of models can have their own.
    """
    copy = FunctionType(function.__code__.replace(), function.__globals__)
    return torch.compile(copy, dynamic=False, fullgraph=True)
