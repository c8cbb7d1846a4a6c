"""The instructor's tools: `assign`, `grade` and `write_slides`. They need the extra `teach`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pgtutor_teach.assignments.handout import assign
    from pgtutor_teach.grading.run import grade
    from pgtutor_teach.slides import write_slides

__all__ = ["assign", "grade", "write_slides"]
_MODULE_OF = {"assign": "assignments.handout", "grade": "grading.run", "write_slides": "slides"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, because a student's `preview` imports this package without the extra.
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
