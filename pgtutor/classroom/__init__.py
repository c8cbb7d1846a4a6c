"""What the lessons call besides the model: checks, live training and the recorded results."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that a kernel which grades one function does not wait for all of them.
_HOMES = {
    **dict.fromkeys(["WrongAnswer", "check", "examine"], "checking"),
    **dict.fromkeys(
        ["NEWSWIRE", "bundle", "score_live", "set_up", "train_live", "try_out"], "live"
    ),
    **dict.fromkeys(["ours", "per_article", "real_news", "recorded"], "results"),
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
