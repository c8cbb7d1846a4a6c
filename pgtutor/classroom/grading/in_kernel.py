"""The part of the grader that runs in a student's kernel. It never sees the expected outputs."""

import os
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import torch

from pgtutor.classroom.cases import Outcome, run_case
from pgtutor.classroom.serialization import deserialize, serialize


def answer(request: str, reply: str) -> None:
    """Run the student's code on the test cases in the file `request`, and write to `reply`."""
    name, program, cases = deserialize(Path(request).read_text(encoding="ascii"))
    os.environ["PGTUTOR_NO_TRAINING"] = "Nothing is trained during grading."
    namespace: dict[str, Any] = {"__name__": "__main__"}
    failure = Outcome(error="NameError", message=f"{name} is not a function.")
    with Path(os.devnull).open("w") as void, redirect_stdout(void), redirect_stderr(void):
        for statement in program:
            try:
                exec(statement, namespace)
            except Exception as error:  # The function may work without this statement.
                failure = Outcome(error=type(error).__name__, message=str(error)[:500])
        torch.manual_seed(0)
        function = namespace.get(name)
        outcomes = [run_case(function, case) if callable(function) else failure for case in cases]
    Path(reply).write_text(serialize(outcomes), encoding="ascii")
