"""Decoding several batches at once, with one thread each.

Threads that share a batch stand idle whenever Python runs between two kernels. A thread with a
batch of its own fills those gaps, at the price of holding that batch in memory.
"""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import torch

MOST_STREAMS = 4  # With more threads than this, they share one batch, to spare memory.
Item = TypeVar("Item")
Result = TypeVar("Result")


def stream_count(items: int, batch_size: int) -> int:
    """How many batches to decode at once."""
    threads = torch.get_num_threads()
    return threads if threads <= MOST_STREAMS and items > batch_size else 1


def even_batches(items: list[Item], size: int, streams: int) -> list[list[Item]]:
    """Batches of at most `size`. If several are needed, each stream gets equally many."""
    count = 1 if len(items) <= size else -(-len(items) // (size * streams)) * streams
    ends = (len(items) * number // count for number in range(count + 1))
    return [items[start:end] for start, end in pairwise(ends) if start < end]


def in_streams(
    function: Callable[..., Result], tasks: Sequence[tuple], streams: int
) -> Generator[Result, None, None]:
    """`function(*task)` for each task, in order."""
    if streams == 1:
        yield from (function(*task) for task in tasks)
        return
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(streams, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield from pool.map(lambda task: function(*task), tasks)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # Threads that start later take the count that was set last.
