"""The part of the grader that runs beside a student's code. It is given inputs, never answers."""

import os
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import torch

from pgtutor.classroom.packing import pack, unpack
from pgtutor.classroom.trials import Outcome, attempt


def answer(request: str, reply: str) -> None:
    """Run the program that the file `request` holds, and write its function's outcomes."""
    name, program, trials = unpack(Path(request).read_text(encoding="ascii"))
    os.environ["PGTUTOR_NO_TRAINING"] = "Nothing is trained during grading."
    space: dict[str, Any] = {"__name__": "__main__"}
    failure = Outcome(error="NameError", message=f"{name} is not a function.")
    with Path(os.devnull).open("w") as void, redirect_stdout(void), redirect_stderr(void):
        for statement in program:
            try:
                exec(statement, space)
            except Exception as error:  # It may not matter to the function. If it does, that fails.
                failure = Outcome(error=type(error).__name__, message=str(error)[:500])
        torch.manual_seed(0)
        function = space.get(name)
        outcomes = [attempt(function, trial) if callable(function) else failure for trial in trials]
    Path(reply).write_text(pack(outcomes), encoding="ascii")
