"""Make an assignment's notebooks: the handout for students, and the worked solutions."""

import re
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from pgtutor import UserError, resources
from pgtutor.classroom.assignments import Bug, Code, Written
from pgtutor.classroom.assignments.gradescope import autograder
from pgtutor.classroom.assignments.source import ANSWER, SOLUTION, Assignment
from pgtutor.classroom.serialization import serialize
from pgtutor.support.files import reading, write_bytes

PLACEHOLDER = "*Write your answer here, and keep the line above.*"
DOCUMENTS = {"project": "project.md", "template": "template.py"}  # handed out as they are
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_RULES = (
    "{stamp} **{total:g} points, {hidden:g} of them in hidden tests.**\n\n"
    "| Question | Visible tests | Hidden tests | Marked by a person |\n|---|---|---|---|\n{rows}\n"
    "\nHidden tests use other sizes, and the edge cases that a question names. Hand in "
    "this one file. The grader finds your functions by name, so do not rename them. "
    "It does not run your experiments, so quote their numbers in your written answers."
)


def assign(
    source: str | Path, out: Path, seed: int = 0, solutions: bool = False, gradescope: bool = False
) -> list[Path]:
    """Write the handout into the folder `out`, and return the paths of the files written.

    `source` is a shipped assignment's name or a source's path. `seed` picks the class's variant.
    `solutions` adds the worked notebook, and `gradescope` the autograder. An existing file with
    other content is never replaced.
    """
    if document := DOCUMENTS.get(str(source)):
        if solutions or gradescope:
            raise UserError(f"'{source}' is a document: it has no solutions and no autograder.")
        files = {out / document: (resources.ASSIGNMENTS / document).read_bytes()}
    else:
        assignment = Assignment(source, seed)
        files = {out / f"{assignment.name}.ipynb": _bytes(assignment, False)}
        if solutions:
            files[out / f"{assignment.name}-solutions.ipynb"] = _bytes(assignment, True)
        if gradescope:
            files[out / f"{assignment.name}-autograder.zip"] = autograder(assignment)
    for path, content in files.items():
        with reading(path):
            if path.exists() and path.read_bytes() != content:
                raise UserError(f"{path} exists, and differs. Move it, or choose another --out.")
    for path, content in files.items():
        write_bytes(path, content)
    return list(files)


def notebook(assignment: Assignment, worked: bool = False) -> NotebookNode:
    """Build the handout, or the solutions if `worked`. No outputs or metadata are copied."""
    cells = []
    for number, cell in enumerate(assignment.cells):
        own = [question for question in assignment.coded if assignment.cell_of(question) is cell]
        if cell.cell_type == "code":
            cells.append(new_code_cell(_code(assignment, cell.source, own, worked)))
        else:
            cells.append(new_markdown_cell(_text(assignment, cell.source, worked)))
        if number == 0:
            cells += [new_markdown_cell(_rules(assignment)), _tests(assignment)]
        cells += [new_code_cell(f'check({q.name}, TESTS["{q.name}"])') for q in own if q.visible]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number:02}"
    return new_notebook(cells=cells, metadata={"kernelspec": _KERNEL})


def _code(assignment: Assignment, source: str, questions: list[Code], worked: bool) -> str:
    if worked:
        return re.sub(r"(?m)^ *# (BEGIN|END) SOLUTION\n?", "", source).strip()
    for question in questions:
        if isinstance(question, Bug):
            source = source.replace(*question.bugs[assignment.planted(question)])
    return SOLUTION.sub(
        lambda found: f"{found[1]}raise NotImplementedError" if found[1] else "# Your code here.",
        source,
    )


def _text(assignment: Assignment, source: str, worked: bool) -> str:
    if not (answer := ANSWER.match(source)):
        return source
    if not worked:
        return f"**Answer: {answer[1]}**\n\n{PLACEHOLDER}"
    rubrics = [q.rubric for q in assignment.written if q.name == answer[1]]
    return "\n\n".join([source, *(f"*Rubric.* {rubric}" for rubric in rubrics)])


def _rules(assignment: Assignment) -> str:
    rows = [
        f"| {q.name} | | | {q.points:g} |"
        if isinstance(q, Written)
        else f"| `{q.name}` | {q.visible:g} | {q.hidden:g} | |"
        for q in assignment.questions
    ]
    total = sum(question.points for question in assignment.questions)
    hidden = sum(question.hidden for question in assignment.coded)
    return _RULES.format(stamp=assignment.stamp, total=total, hidden=hidden, rows="\n".join(rows))


def _tests(assignment: Assignment) -> NotebookNode:
    source = (
        "# Run this cell. It holds the visible tests.\n"
        "from pgtutor.classroom import check\n"
        "from pgtutor.classroom.packing import unpack\n\n"
        f'TESTS = unpack("{serialize(assignment.visible)}")'
    )
    return new_code_cell(source, metadata={"jupyter": {"source_hidden": True}})


def _bytes(assignment: Assignment, worked: bool) -> bytes:
    return (nbformat.writes(notebook(assignment, worked)) + "\n").encode()
