"""Sharing work in pure Python among processes, since threads would only take turns at it."""

import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, TypeVar

from pgtutor import UserError

MOST_WORKERS = 8  # One process reads for all of them, and cannot feed more.
FEWEST_TASKS = 5  # For fewer, starting the workers takes longer than it saves.
Result = TypeVar("Result")


def in_workers(
    function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], workers: int
) -> Iterator[Result]:
    """`function(*task)` for each task, in order. Only a few tasks are in memory at a time."""
    tasks, workers = iter(tasks), min(workers, MOST_WORKERS)
    first = list(islice(tasks, FEWEST_TASKS if workers > 1 else 0))
    if len(first) < FEWEST_TASKS:
        yield from (function(*task) for task in chain(first, tasks))
        return

    waiting: deque[Future[Result]] = deque()
    with worker_pool(workers, "--threads") as pool:
        try:
            for task in chain(first, tasks):
                waiting.append(pool.submit(function, *task))
                if len(waiting) > 2 * workers:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(kill_workers=bool(waiting))


@contextmanager
def worker_pool(workers: int, flag: str) -> Iterator[Any]:
    """An executor whose processes end with this one. `flag` is the option that sets `workers`."""
    # Unlike the standard library's workers, loky's do not run the user's script again.
    from loky import ProcessPoolExecutor

    # loky replaces a worker whose memory has grown. No task is lost, so that needs no warning.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", module="loky")
    try:
        with ProcessPoolExecutor(workers, initializer=_follow, initargs=(os.getpid(),)) as pool:
            yield pool
    except BrokenExecutor as error:
        raise UserError(
            "A worker process was stopped, perhaps for lack of memory. Run this again, with "
            f"{flag} 1 if it happens twice."
        ) from error


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent process, and end with it even if it is killed."""
    import psutil

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            # `wait` would not return for a killed parent until its own parent has collected it.
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
