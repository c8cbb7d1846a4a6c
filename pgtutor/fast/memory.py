"""Getting memory cheaply: faulting fresh pages in is slow."""

import ctypes
import math
import platform
from functools import cache

import numpy as np
import torch

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@cache
def reuse_freed_memory() -> None:
    """Otherwise glibc hands large blocks back at once, and every step faults them in anew."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)


def large_empty(*shape: int) -> torch.Tensor:
    """torch.empty through NumPy, which asks the system for huge pages where it has them."""
    spare = np.empty(math.prod(shape) + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4  # BLAS may round differently at another alignment.
    return torch.from_numpy(spare[start : start + math.prod(shape)].reshape(shape))
