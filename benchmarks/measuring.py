"""What the benchmarks share: a clock, peak memory, fresh processes and the machine's own limit."""

import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import psutil
import torch
import torch.nn.functional as F

from pgtutor.trainer import has_bfloat16


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = perf_counter()
    result = work()
    return perf_counter() - started, result


def peak_gb() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would count the parent process's peak too.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e9
    import resource  # Windows has no such module.

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that peak memory, and any cache, belong to this measurement alone."""
    print(f"Measuring {function.__name__} {arguments}", file=sys.stderr)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def matrix_gflops(size: int = 2048, repeats: int = 5) -> dict[str, float]:
    """The rate of large matrix products, by each way that this processor has of computing them."""
    a, b = torch.randn(2, size, size)
    products = {"float32": partial(F.linear, a, b)}
    if torch.backends.mkldnn.is_available():
        products["float32, oneDNN"] = partial(F.linear, a.to_mkldnn(), b.to_mkldnn())
    if has_bfloat16():
        products["bfloat16"] = partial(F.linear, a.bfloat16(), b.bfloat16())
    return {
        name: 2 * size**3 / median(timed(product)[0] for _ in range(repeats)) / 1e9
        for name, product in products.items()
    }
