"""How kernels are compiled, and how their tasks are shared among torch's number of threads."""

import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import torch

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning.
_OPTIONS: Any = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
_SOURCE_DIGEST = zlib.crc32(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
)
_numba_config: Any = numba.config

if sys.platform == "darwin" and _numba_config.THREADING_LAYER == "default":
    _numba_config.THREADING_LAYER = "workqueue"  # A second OpenMP beside torch's can abort there.


def helper(function: Callable[..., Any]) -> Any:
    """A function that kernels call."""
    return numba.njit(function, forceinline=True, **_OPTIONS)


def kernel(function: Callable[[int, Any, Any], None]) -> Callable[[int, tuple, tuple], None]:
    """Turn `function(task, given, wanted)` into a call that runs that many tasks in parallel.

    `given` and `wanted` are tuples of tensors, which the function sees as arrays: it reads the
    first and writes into the second. No two tasks may write to the same place.
    """
    # Numba's disk cache cannot recognise a closure, and does not notice edits to helpers in other
    # files. So each kernel gets a copy of `_all_tasks`, named after itself and this package's code.
    scope = {"__name__": __name__, "numba": numba, "one_task": numba.njit(function, **_OPTIONS)}
    all_tasks = FunctionType(_all_tasks.__code__, scope)
    all_tasks.__qualname__ = f"{function.__module__}.{function.__name__}_{_SOURCE_DIGEST}"
    compiled = numba.njit(all_tasks, parallel=True, cache=True)

    def launch(tasks: int, given: tuple, wanted: tuple) -> None:
        threads = torch.get_num_threads()
        numba.set_num_threads(min(threads, _numba_config.NUMBA_NUM_THREADS))
        if torch.get_num_threads() != threads:  # Starting Numba resets OpenMP's count.
            torch.set_num_threads(threads)
        compiled(tasks, _arrays(given), _arrays(wanted))

    return launch


def _all_tasks(tasks: int, given: Any, wanted: Any) -> None:
    for task in numba.prange(tasks):
        one_task(numba.int64(task), given, wanted)  # type: ignore[name-defined]  # noqa: F821


def _arrays(values: tuple) -> tuple:
    return tuple(v.detach().numpy() if isinstance(v, torch.Tensor) else v for v in values)
