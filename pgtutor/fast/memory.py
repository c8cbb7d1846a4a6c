"""Getting memory cheaply: faulting fresh pages in is slow."""

import ctypes
import math
import os
import platform
from functools import cache

import numpy as np
import torch

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4

# Torch's bfloat16 products keep a prepared routine for each of their last 1,024 shapes. Nearly
# every batch has new shapes, so a run would fill gigabytes with them. Torch reads these once.
os.environ.setdefault("LRU_CACHE_CAPACITY", "1")
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")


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
    start = -spare.ctypes.data % 64 // 4  # It then starts at a cache line.
    return torch.from_numpy(spare[start : start + math.prod(shape)].reshape(shape))
