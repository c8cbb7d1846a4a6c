"""How kernels are compiled, and how their tasks are shared among torch's number of threads."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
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
    """Turn `function(task, inputs, outputs)` into a call that runs that many tasks in parallel.

    `inputs` and `outputs` are tuples of tensors, which the function sees as arrays: it reads the
    first and writes into the second. No two tasks may write to the same place.
    """
    # Numba's disk cache does not notice edits to helpers in other files, but does notice a name.
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    one_task = numba.njit(function, cache=True, **_OPTIONS)

    def launch(tasks: int, inputs: tuple, outputs: tuple) -> None:
        threads = torch.get_num_threads()
        if threads > 1:
            numba.set_num_threads(min(threads, _numba_config.NUMBA_NUM_THREADS))
        if torch.get_num_threads() != threads:  # Starting Numba resets OpenMP's count.
            torch.set_num_threads(threads)
        loop = _all_tasks if threads > 1 else _one_by_one
        arrays = _arrays(inputs), _arrays(outputs)
        _loop_for(loop, *map(numba.typeof, arrays))(one_task, tasks, *arrays)

    return launch


@cache
def _loop_for(loop: Any, inputs_type: Any, outputs_type: Any) -> Any:
    """The loop, compiled to call its kernel through a pointer.

    A kernel compiled into the loop is optimised again on its way to the disk cache, and the first
    run on a machine would round differently from all later ones.
    """
    arguments = numba.int64, inputs_type, outputs_type
    pointer = numba.types.FunctionType(numba.void(*arguments))
    return loop.compile(numba.void(pointer, *arguments))


@numba.njit(parallel=True, cache=True)
def _all_tasks(one_task: Any, tasks: int, inputs: Any, outputs: Any) -> None:
    for task in numba.prange(tasks):
        one_task(numba.int64(task), inputs, outputs)


@numba.njit(nogil=True, cache=True)
def _one_by_one(one_task: Any, tasks: int, inputs: Any, outputs: Any) -> None:
    """Several Python threads may run this at once, which is not true of Numba's own threads."""
    for task in range(tasks):
        one_task(numba.int64(task), inputs, outputs)


def _arrays(values: tuple) -> tuple:
    return tuple(v.detach().numpy() if isinstance(v, torch.Tensor) else v for v in values)
