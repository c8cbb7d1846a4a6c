"""The part of the grader that runs in a student's kernel. It never sees the expected outputs."""

import os
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import torch
from IPython.core.compilerop import CachingCompiler
from IPython.core.getipython import get_ipython

from pgtutor.classroom.cases import run_case
from pgtutor.classroom.serialization import deserialize, serialize


def answer(request: str, reply: str) -> None:
    """Run the student's code on the test cases in the file `request`, and write to `reply`."""
    expression, program, stand_ins, cases = deserialize(Path(request).read_text(encoding="ascii"))
    os.environ["PGTUTOR_NO_TRAINING"] = "Nothing is trained during grading."
    void = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    with void, redirect_stdout(void), redirect_stderr(void):
        namespace, failed = _execute([*program, f"_answer = {expression}"])
        namespace |= {name: _execute(solution)[0][name] for name, solution in stand_ins.items()}
        torch.manual_seed(0)
        function = namespace.get("_answer")
        outcomes = [run_case(function, case) for case in cases] if callable(function) else []
    Path(reply).write_text(serialize([outcomes, failed]), encoding="ascii")


def _execute(program: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Return the names that the statements define, and the errors of those that failed."""
    namespace, failed = {"__name__": "__main__", "get_ipython": get_ipython}, []
    compiler: Any = CachingCompiler()  # It keeps the source, which torch.jit.script reads.
    for number, statement in enumerate(program):
        try:
            name = compiler.cache(statement, number)
            exec(compiler(compiler.ast_parse(statement, name), name, "exec"), namespace)
        except Exception as error:  # The function may work without this statement.
            failed.append(f"{type(error).__name__}: {error}"[:500])
    return namespace, failed
