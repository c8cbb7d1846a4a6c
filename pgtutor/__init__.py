"""pgtutor: build a pointer-generator news summariser step by step.

>>> import pgtutor
>>> print(pgtutor.load().summarize(article))  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pgtutor.api import compare, evaluate, load, train

__version__ = "0.1.0"
__all__ = ["UserError", "compare", "evaluate", "load", "train"]


class UserError(Exception):
    """Bad input or options. The command line prints the message and exits with status 2."""


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `pgtutor --help` does not wait for torch.
    if name in __all__:
        return getattr(import_module("pgtutor.api"), name)
    raise AttributeError(f"module 'pgtutor' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
