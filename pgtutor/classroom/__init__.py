"""What the lessons call besides the model: checks, live training and the recorded results."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the grader's kernel does not load what only lessons need.
_NAMES = {
    "pgtutor_exercises.checking": ["WrongAnswer", "check", "examine"],
    "pgtutor_exercises.capstone.checking": [
        "check_file",
        "import_file",
        "with_shipped_weights",
        "your_file_or_ours",
    ],
    "pgtutor_teach.grading.preview": ["preview"],
    "pgtutor.classroom.live": [
        "NEWSWIRE",
        "bundle",
        "load_as",
        "score_live",
        "set_up",
        "train_live",
        "try_out",
    ],
    "pgtutor.classroom.learner": ["progress", "yours_or"],
    "pgtutor.classroom.results": ["comparison", "ours", "per_article", "real_news", "recorded"],
    "pgtutor.classroom.runs": ["folder_for", "train_and_keep"],
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
