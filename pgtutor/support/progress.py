"""Log messages and progress bars, as plain text on standard error.

`logging.getLogger("pgtutor").setLevel(logging.WARNING)` silences everything but warnings.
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
    """Log a warning only the first time, since one command may read a file several times."""
    log.warning(message)


def progress(items: Iterable[Any] | None = None, delay: float = 1, **options: Any) -> tqdm:
    """Return a progress bar that appears once the work has taken `delay` seconds."""
    return tqdm(
        items,
        disable=not log.isEnabledFor(logging.INFO),
        mininterval=0.5 if sys.stderr.isatty() else 10,  # Keeps log files short.
        delay=delay,
        leave=False,
        smoothing=0.05,
        **options,
    )
