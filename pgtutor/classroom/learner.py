"""A learner's notebook: its set-up, the exercises passed, and the switch to their answers."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from pgtutor import UserError, resources
from pgtutor.classroom.exercise import Function
from pgtutor.resources import MANIFEST
from pgtutor.support.files import read_stored, write_json
from pgtutor.support.progress import log

if TYPE_CHECKING:
    from pgtutor.show.tables import Table

RECORD = Path(".pgtutor-progress.json")  # in the folder of the learner's lessons
FORMAT_VERSION = 1
_passing: dict[str, Function | None] = {}  # the answers whose latest check in this kernel passed


def set_up() -> None:
    """Prepare a notebook: use one thread, fix the random seed, and log only warnings."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    torch.set_printoptions(precision=2, sci_mode=False, linewidth=100)
    log.setLevel(logging.WARNING)


def remember(name: str, passed: bool, answer: Function | None = None) -> None:
    """Note the result of a check. In a folder made by `pgtutor lab`, a pass is also stored."""
    _passing.pop(name, None)
    if passed:
        _passing[name] = answer
        if Path(MANIFEST).exists():
            with suppress(UserError):  # A folder that cannot be written should not fail a check.
                write_json(RECORD, {"format_version": FORMAT_VERSION, "passed": passed_exercises()})


def passed_exercises() -> list[str]:
    """The names of the answers that have passed, in this kernel or in an earlier one."""
    stored = read_stored(RECORD, FORMAT_VERSION) if RECORD.exists() else {}
    return sorted({*stored.get("passed", []), *_passing})


def yours_or(ours: Function) -> Function:
    """Return the learner's `my_name` or `MyName` if it passed `check`, or else ours. Say which."""
    name = ours.__name__
    yours = _passing.get(f"My{name}" if isinstance(ours, type) else f"my_{name}")
    if yours:
        print(f"From here on, the lesson runs YOUR {yours.__name__}.")
    else:
        print(f"The lesson runs OUR {name}. When yours passes, run this cell again.")
    return yours or ours


def progress(lesson: int | None = None) -> "Table":
    """A table of the checked exercises that you have passed, in one lesson or in all."""
    from pgtutor.show.tables import Table

    passed, rows = set(passed_exercises()), {}
    for path in resources.lessons():
        text = path.read_text(encoding="utf-8")
        names = [*dict.fromkeys(re.findall(r'"check\(([mM]y\w+)\)', text))]
        names += [f"stage {n}" for n in re.findall(r'"check_file\(FILE, stage=(\d)', text)]
        if names and lesson in (None, int(path.name[:2])):
            left = [name for name in names if name not in passed]
            count = f"{len(names) - len(left)} of {len(names)}"
            rows[path.stem] = {"passed": count, "still to do": ", ".join(left)}
    if not rows:
        raise UserError(f"There is no lesson {lesson!r} with checked exercises.")
    return Table(rows, "" if lesson is None else "`progress()` shows all the lessons.")
