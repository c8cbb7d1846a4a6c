"""Notes and progress bars: plain text on standard error, never widgets.

`logging.getLogger("pgtutor").setLevel(logging.WARNING)` silences both, warnings aside.
"""

import logging
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from tqdm import tqdm


class _TqdmHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)


log = logging.getLogger("pgtutor")
log.addHandler(_TqdmHandler())
log.propagate = False
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


@cache
def warn_once(message: str) -> None:
    """For what is found while reading a file, which one command may read several times."""
    log.warning(message)


def progress(items: Iterable[Any] | None = None, delay: float = 1, **options: Any) -> tqdm:
    """A bar that appears once the work has taken `delay` seconds."""
    return tqdm(
        items,
        disable=not log.isEnabledFor(logging.INFO),
        mininterval=0.5 if sys.stderr.isatty() else 10,  # Keeps log files short.
        delay=delay,
        leave=False,
        smoothing=0.05,
        **options,
    )
