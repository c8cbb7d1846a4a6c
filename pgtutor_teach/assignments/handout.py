"""Make an assignment's notebooks: the handout for students, and the worked solutions."""

import re
from dataclasses import asdict
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from pgtutor import UserError, resources
from pgtutor.classroom.assignments import Bug, Code, Written
from pgtutor.classroom.packing import pack
from pgtutor.resources import INSTALL
from pgtutor.support.files import reading, write_bytes
from pgtutor.support.progress import log
from pgtutor_teach.assignments.gradescope import autograder
from pgtutor_teach.assignments.outline import ANSWER, PLACEHOLDER, Outline
from pgtutor_teach.assignments.source import SOLUTION, Assignment

DOCUMENTS = {"project": "project.md", "template": "template.py"}  # handed out as they are
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_RULES = (
    "{stamp} **{total:g} points, {hidden:g} of them in hidden tests.**\n\n"
    "| Question | Points in visible tests | In hidden tests | Marked by a person |\n"
    "|---|---|---|---|\n{rows}\n"
    "\nHidden tests use other sizes, and the edge cases that a question names. Hand in "
    "this one file. The grader finds your functions by name, so do not rename them. "
    "What passes its `check` keeps those marks, whatever later cells do. Your experiments are not "
    "repeated, so quote their numbers in your written answers, and keep their outputs."
)
_BEFORE_HANDING_IN = (
    "## Before you hand in\n\n**Save the notebook**, and then run the cell below. It reads the "
    "saved file as the grader will, and lists the functions and written answers that it finds. "
    "It runs only the visible tests, so a pass here does not promise the hidden points."
)
_ANSWER_FILES = ("*-solutions.ipynb", "*-autograder.zip")
_OVERRIDES = ("total", "accept", "file", "members", "overwrite", "closed")
_FOLDED = {"jupyter": {"source_hidden": True}}


def assign(
    source: str | Path,
    out: str | Path,
    seed: int = 0,
    solutions: bool = False,
    gradescope: bool = False,
) -> list[Path]:
    """Write the handout into the folder `out`, and return the paths of the files written.

    `source` is a shipped assignment's name or a source's path. `seed` picks the class's variant.
    `solutions` adds the worked notebook, and `gradescope` the autograder. Both go into a folder
    beside `out`, whose name ends in "-private". A file with other content is never replaced.
    """
    out = Path(out)
    document = DOCUMENTS.get(str(source))
    if document:
        if solutions or gradescope:
            raise UserError(f"'{source}' is a document: it has no solutions and no autograder.")
        files = {out / document: (resources.ASSIGNMENTS / document).read_bytes()}
    else:
        assignment = Assignment(source, seed)
        if assignment.guesses:  # A wrong guess would hand out an answer, or drop a task.
            raise UserError(
                f"{' '.join(assignment.guesses)} Tag each such cell `answer` or `prompt` to say "
                "which it is."
            )
        _check_names(assignment)
        files = {out / f"{assignment.name}.ipynb": _bytes(assignment, False)}
        private = _private_folder(out)
        if solutions:
            files[private / f"{assignment.name}-solutions.ipynb"] = _bytes(assignment, True)
        if gradescope:
            files[private / f"{assignment.name}-autograder.zip"] = autograder(assignment)
        _keep_answers_apart(assignment, list(files))
    for path, content in files.items():
        with reading(path):
            if path.exists() and path.read_bytes() != content:
                raise UserError(f"{path} exists, and differs. Move it, or choose another --out.")
    for path, content in files.items():
        write_bytes(path, content)
    if not document:
        _warn_of_answers(out, assignment)
    return list(files)


def outline_of(assignment: Assignment) -> Outline:
    """Return the outline of the assignment's blank handout."""
    cells = _questions(assignment, worked=False)
    texts = [cell.source for cell in cells if cell.cell_type == "markdown"]
    return Outline(
        assignment.name,
        assignment.seed,
        assignment.edition,
        [question.name for question in assignment.coded],
        [question.name for question in assignment.written],
        [*texts, _BEFORE_HANDING_IN],
        [INSTALL, *(cell.source for cell in cells if cell.cell_type == "code")],
    )


def notebook(assignment: Assignment, worked: bool = False) -> NotebookNode:
    """Build the handout, or the solutions if `worked`. No outputs or metadata are copied."""
    title, *questions = _questions(assignment, worked)
    outline = outline_of(assignment)
    start = [title, new_markdown_cell(_rules(assignment, outline.stamp)), new_code_cell(INSTALL)]
    end = [new_markdown_cell(_BEFORE_HANDING_IN), _preview(outline)]
    cells = [*start, _tests(assignment), *questions, *end]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number:02}"
    return new_notebook(cells=cells, metadata={"kernelspec": _KERNEL})


def _check_names(assignment: Assignment) -> None:
    """Answers and overrides are matched in any case, so such names would be marked wrongly."""
    taken = set(_OVERRIDES)
    for question in assignment.questions:
        if question.name.lower() in taken:
            raise UserError(
                f"Rename the question '{question.name}'. Names must differ by more than capitals "
                f"from each other, and from these words of overrides.csv: {', '.join(_OVERRIDES)}."
            )
        taken.add(question.name.lower())


def _private_folder(out: Path) -> Path:
    if out.name in ("", ".."):
        out = out.resolve()
    return out.parent / f"{out.name}-private"


def _keep_answers_apart(assignment: Assignment, paths: list[Path]) -> None:
    """Refuse to put a handout beside answers, or answers beside a handout."""
    handout, *answers = paths
    for pattern in _ANSWER_FILES:
        for earlier in handout.parent.glob(pattern):
            if earlier != handout:
                raise UserError(
                    f"{earlier} holds answers, so no handout is put beside it. Move it, or choose "
                    "another --out."
                )
    for path in answers:
        earlier = path.with_name(handout.name)
        if earlier.exists() and not earlier.samefile(assignment.path):
            raise UserError(
                f"{earlier} is a handout, so no answers are put beside it. Move it, or choose "
                "another --out."
            )


def _warn_of_answers(out: Path, assignment: Assignment) -> None:
    found = [path for pattern in _ANSWER_FILES for path in out.rglob(pattern)]
    if assignment.path.resolve().is_relative_to(out.resolve()):
        found.append(assignment.path)
    if found:
        log.warning(
            f"{out} holds answers, in {', '.join(sorted(path.name for path in found))}. "
            f"Give students only {assignment.name}.ipynb, and not that folder."
        )


def _questions(assignment: Assignment, worked: bool) -> list[NotebookNode]:
    cells = []
    for cell in assignment.cells:
        asked = [question for question in assignment.coded if assignment.cell_of(question) is cell]
        if cell.cell_type == "code":
            cells.append(new_code_cell(_code(assignment, cell.source, asked, worked)))
        else:
            cells.append(new_markdown_cell(_text(assignment, cell.source, worked)))
        cells += [new_code_cell(f'check({q.name}, TESTS["{q.name}"])') for q in asked if q.visible]
    return cells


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
    answer = ANSWER.match(source)
    if not answer:
        return source
    if not worked:
        return f"**Answer: {answer[1]}**\n\n{PLACEHOLDER}"
    rubrics = [q.rubric for q in assignment.written if q.name == answer[1]]
    return "\n\n".join([source, *(f"*Rubric.* {rubric}" for rubric in rubrics)])


def _rules(assignment: Assignment, stamp: str) -> str:
    rows = [
        f"| {q.name} | | | {q.points:g} |"
        if isinstance(q, Written)
        else f"| `{q.name}` | {q.visible:g} | {q.hidden:g} | |"
        for q in assignment.questions
    ]
    total = sum(question.points for question in assignment.questions)
    hidden = sum(question.hidden for question in assignment.coded)
    return _RULES.format(stamp=stamp, total=total, hidden=hidden, rows="\n".join(rows))


def _tests(assignment: Assignment) -> NotebookNode:
    source = (
        "# Run this cell. It holds the visible tests.\n"
        "from pgtutor.classroom import check\n"
        "from pgtutor.classroom.packing import unpack\n\n"
        f'TESTS = unpack("{pack(assignment.visible)}")'
    )
    return new_code_cell(source, metadata=_FOLDED)


def _preview(outline: Outline) -> NotebookNode:
    source = (
        "# Run this cell. It shows what the grader will find.\n"
        "from pgtutor.classroom import preview\n\n"
        f'preview(TESTS, "{pack(asdict(outline))}")'
    )
    return new_code_cell(source, metadata=_FOLDED)


def _bytes(assignment: Assignment, worked: bool) -> bytes:
    return (nbformat.writes(notebook(assignment, worked)) + "\n").encode()
