"""Tuned equivalents of the model's costly parts, for float32 on a CPU. The mathematics is the same.

Importing this package costs nothing: Numba is loaded when one of the functions is first used.
"""

from importlib import import_module
from typing import Any

import torch
from torch import Tensor

_HOMES = {
    "lstm": "recurrence",
    "lay_out_keys": "attention",
    "attend": "attention",
    "attend_in_turn": "attention",
    "target_log_probability": "output",
    "lay_out_output": "output",
    "final_distribution": "output",
}


def handles(weight: Tensor) -> bool:
    """Whether the kernels can serve a model with this weight."""
    return weight.is_cpu and weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
