"""Choose which of a student's files to grade, and say what became of each of the others."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pgtutor import UserError
from pgtutor_teach.assignments.outline import STAMP, Outline
from pgtutor_teach.grading.notebooks import Cell, read_cells
from pgtutor_teach.grading.uploads import Upload
from pgtutor_teach.grading.versions import StudentCode

GRADED_FILE = "Graded."


@dataclass(frozen=True)
class Document:
    """One of a student's files, read into cells if it can be."""

    upload: str  # the file that was handed in
    file: str  # the same, or a file within it if it is a zip
    digest: str = ""
    cells: list[Cell] = field(default_factory=list)
    problem: str = ""  # why it cannot be graded


@dataclass(frozen=True)
class Choice:
    """The file to grade, and any reasons to review that choice."""

    document: Document
    outcomes: dict[str, str]  # what became of each file
    review: list[str]
    contents: list[tuple[str, str]]  # each file's name and digest


def choose(uploads: list[Upload], outline: Outline, wanted: str = "") -> Choice:
    """Take the file that fits the assignment best, or the one whose name ends in `wanted`."""
    documents = [document for upload in uploads for document in _documents(upload)]
    fits = {each.file: _fit(each, outline) if len(documents) > 1 else () for each in documents}
    named = [each for each in documents if wanted and each.file.endswith(wanted)]
    chosen = max(named or documents, key=lambda each: fits[each.file])
    rivals = [
        each.file
        for each in named or documents
        if fits[each.file] == fits[chosen.file]
        and each.digest != chosen.digest
        and not each.problem
    ]
    review = [f"It has no file called {wanted}."] if wanted and not named else []
    if rivals:
        review.append(f"Several files fit: {chosen.file} was graded, and not {', '.join(rivals)}.")
    outcomes = {}
    for each in documents:
        if each.digest == chosen.digest:
            why = "It is a copy of the graded file."
        elif each.file in rivals:
            why = "It fits as well."
        else:
            why = "Another file fits better."
        outcomes[each.file] = f"Not graded. {each.problem or why}"
    if not chosen.problem:
        outcomes[chosen.file] = GRADED_FILE
    return Choice(chosen, outcomes, review, sorted((each.file, each.digest) for each in documents))


def _documents(upload: Upload) -> Iterator[Document]:
    try:
        members = upload.members()
    except UserError as error:
        members = [replace(upload, problem=str(error))]
    for member in members:
        digest = ""
        try:
            content = member.read()
            digest = hashlib.sha256(content).hexdigest()[:12]
            yield Document(upload.file, member.file, digest, read_cells(content, member.file))
        except UserError as error:
            yield Document(upload.file, member.file, digest, problem=str(error))


def _fit(document: Document, outline: Outline) -> tuple[bool, ...]:
    """Return the signs that this is the file to grade, the strongest first."""
    code = StudentCode(document.cells, outline)
    stamps = {stamp[1] for cell in document.cells for stamp in STAMP.finditer(cell.source)}
    has_work = any(name in code.bound and code.versions(name) for name in outline.functions)
    is_notebook = document.file.lower().endswith(".ipynb")
    return has_work, outline.name in stamps, is_notebook, not document.problem
