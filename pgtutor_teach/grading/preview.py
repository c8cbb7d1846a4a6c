"""The last cell of a handout: show a student what the grader will find in the saved notebook.

Students lack the extra `teach`, so nothing that this module imports may need its libraries.
"""

import os
import sys
import threading
from contextlib import closing, suppress
from json import dumps
from pathlib import Path
from textwrap import shorten
from time import time

from IPython.core.getipython import get_ipython

from pgtutor import UserError
from pgtutor.classroom.cases import Case
from pgtutor.classroom.packing import unpack
from pgtutor.support.files import reading
from pgtutor_teach.assignments.outline import Outline
from pgtutor_teach.grading.code import Attempt, CodeMarker, Task
from pgtutor_teach.grading.notebooks import Cell, read_cells
from pgtutor_teach.grading.sandbox import Limits, Sandbox
from pgtutor_teach.grading.versions import StudentCode
from pgtutor_teach.grading.written import written_answers


def preview(tests: dict[str, list[Case]], packed_outline: str, path: str = "") -> None:
    """Print what the grader finds in this notebook, or the one at `path`. It runs visible tests."""
    outline = Outline(**unpack(packed_outline))
    try:
        where, cells = _notebook_cells(outline, path)
    except UserError as error:
        print(error)
        return
    code = StudentCode(cells, outline)
    tasks = [Task(name, cases, 1) for name, cases in tests.items()]
    # It is the student's own code, so it needs no confinement.
    with closing(Sandbox(Limits(), threading.Event())) as sandbox:
        attempts = CodeMarker(tasks, code, sandbox).mark()
    print(f"{where}\n\nFunctions")
    for name in outline.functions:
        if name in attempts:
            print(f"  {name}: {_describe(attempts[name])}")
        elif code.versions(name):
            print(f"  {name}: changed. It has hidden tests only.")
        else:
            print(f"  {name}: NOT CHANGED: the bug is still there.")
    print("\nWritten answers")
    answers = written_answers(cells, outline)
    for name in outline.written:
        words = answers[name.lower()].text.split()
        found = f"found: {shorten(' '.join(words), 60)}" if words else "BLANK."
        print(f"  {name}: {answers[name.lower()].reason or found}")


def _describe(attempt: Attempt) -> str:
    if attempt.passes_visible:
        return f"its visible tests pass. {attempt.reason}".strip()
    if not attempt.version and not attempt.reason:
        return "NOT ATTEMPTED."
    return f"NOT PASSING. {attempt.reason or attempt.mark.feedback.splitlines()[0]}"


def _notebook_cells(outline: Outline, path: str) -> tuple[str, list[Cell]]:
    if not path and "google.colab" in sys.modules:  # Colab keeps no file beside the kernel.
        from google.colab import _message

        notebook = _message.blocking_request("get_ipynb", timeout_sec=60)["ipynb"]
        where = "This is what the grader finds in the notebook as it is now."
        return where, read_cells(dumps(notebook).encode(), "")
    file = Path(path) if path else _saved_file(outline)
    with reading(file):
        content, seconds = file.read_bytes(), max(time() - file.stat().st_mtime, 0)
    age = f"{seconds:.0f} seconds" if seconds < 120 else f"{seconds / 60:.0f} minutes"
    where = f"This is what the grader finds in {file.name}, as it was saved {age} ago."
    return where, read_cells(content, file.name)


def _saved_file(outline: Outline) -> Path:
    """JupyterLab and VS Code name the file. Otherwise take this handout's latest saved copy."""
    variables = getattr(get_ipython(), "user_ns", {})
    named = variables.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
    latest = sorted(Path().glob("*.ipynb"), key=lambda file: -file.stat().st_mtime)
    for file in [Path(named), *latest]:
        with suppress(OSError):
            if outline.stamp.encode() in file.read_bytes():
                return file
    raise UserError(
        f"No saved copy of this notebook is in {Path.cwd()}. Save it there, or add "
        'path="where/it/is.ipynb" to the call in this cell.'
    )
