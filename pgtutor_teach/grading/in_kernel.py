"""The part of the grader that runs in a student's kernel. It never sees the expected outputs."""

import os
from functools import cache
from typing import Any, BinaryIO

import torch
from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from traitlets.config import Config

from pgtutor.classroom.cases import Case, Outcome, run_case
from pgtutor.classroom.packing import pack, unpack


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    """Send an empty line when ready, and then one line for each line that the grader sends."""
    os.environ["PGTUTOR_NO_TRAINING"] = "Nothing is trained during grading."
    replies.write(b"\n")
    replies.flush()
    for request in requests:
        try:
            reply = pack(_answer(*unpack(request.decode("ascii"))))
        except (SystemExit, KeyboardInterrupt):
            reply = pack(None)
        except Exception:  # Some values, such as a sparse tensor, cannot be serialised.
            reply = ""
        replies.write(f"{reply}\n".encode("ascii"))
        replies.flush()


def _answer(
    expression: str, program: list[str], stand_ins: dict[str, list[str]], cases: list[Case]
) -> tuple[list[Outcome], list[str]]:
    namespace, failed = _execute([*program, f"_answer = {expression}"])
    namespace |= {name: _execute(solution)[0][name] for name, solution in stand_ins.items()}
    torch.manual_seed(0)
    function = namespace.get("_answer")
    return [run_case(function, case) for case in cases] if callable(function) else [], failed


@cache
def _shell() -> InteractiveShell:
    """IPython is started only for code that uses a magic, such as %%writefile."""
    return InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))


def _execute(program: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Return the names that the statements define, and the errors of those that failed."""
    namespace = {"__name__": "__main__", "get_ipython": _shell, "display": display}
    failed = []
    compiler: Any = CachingCompiler()  # It keeps the source, which torch.jit.script reads.
    for number, statement in enumerate(program):
        try:
            name = compiler.cache(statement, number)
            exec(compiler(compiler.ast_parse(statement, name), name, "exec"), namespace)
        except Exception as error:  # The function may work without this statement.
            failed.append(f"{type(error).__name__}: {error}"[:500])
    return namespace, failed
