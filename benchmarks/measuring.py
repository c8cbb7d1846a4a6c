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


def matrix_gflops(size: int = 2048, repeats: int = 5) -> float:
    """The rate of large float32 products, in the quicker of two layouts."""
    a, b, out = torch.randn(3, size, size)
    products = [partial(torch.mm, a, right, out=out) for right in (b, b.T)]
    seconds = min(median(timed(product)[0] for _ in range(repeats)) for product in products)
    return 2 * size**3 / seconds / 1e9
