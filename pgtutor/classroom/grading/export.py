"""Write what goes back into the LMS: gradebook.csv and feedback.zip."""

import io
import re
import zipfile
from collections import Counter
from pathlib import Path, PurePosixPath

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook

from pgtutor.classroom.grading.gradebook import Entry, Gradebook
from pgtutor.classroom.grading.grades import GRADED, MISSING, Grade
from pgtutor.classroom.grading.names import CANVAS
from pgtutor.classroom.grading.records import Record
from pgtutor.support.files import write_bytes, write_csv
from pgtutor.support.progress import log

_CAN_BE_WRITTEN = (".ipynb", ".zip", ".py", ".txt")  # see `_in_the_form_of`


def match(gradebook: Gradebook, records: list[Record]) -> dict[str, Entry]:
    """Return each student's row, found by their number. The rest handed nothing in."""
    users = {
        r.student: r.origin.user for r in records if r.origin and r.origin.lms == gradebook.lms
    }
    counts = Counter(users.values())
    students = {user: student for student, user in users.items() if counts[user] == 1}
    return {students.get(entry.user, entry.student): entry for entry in gradebook.entries}


def write_gradebook(
    out: Path, gradebook: Gradebook, entries: dict[str, Entry], grades: list[Grade]
) -> None:
    marks, left_out, scaled = {}, [], set()
    for grade in grades:
        if not (entry := entries.get(grade.record.student)):
            why = f"{grade.record.file} matches no student in the gradebook."
        elif entry.locked:
            why = entry.locked
        elif grade.status == GRADED and grade.total is not None:
            marks[entry] = grade.total * gradebook.out_of / grade.out_of
            scaled |= {grade.out_of} - {gradebook.out_of}
            continue
        else:
            why = "Handed nothing in." if grade.status == MISSING else f"Status: {grade.status}."
            if old := gradebook.mark_of(entry):  # In Canvas, a blank would erase it.
                why += f" The mark of {old} that the LMS has is kept."
        left_out.append([grade.record.student, why])
    write_bytes(out / "gradebook.csv", gradebook.filled_in(marks))
    write_csv(out / "left-out.csv", ["student", "why"], left_out)
    for out_of in scaled:
        log.warning(
            f"Totals out of {out_of:g} are scaled to the LMS's {gradebook.out_of:g} points."
        )
    title = gradebook.header[gradebook.column]
    log.info(f"gradebook.csv has {len(marks)} marks in '{title}'.")
    if left_out:
        log.warning(f"left-out.csv lists the {len(left_out)} that it does not have, and why.")


def write_feedback_zip(out: Path, grades: list[Grade]) -> None:
    """Pack the feedback of all final grades, under names that the LMS's bulk upload matches."""
    files = {}
    for grade in grades:
        if grade.status != GRADED or not (origin := grade.record.origin):
            continue
        if origin.lms != CANVAS:
            # Moodle splits the name at underscores, and skips one that starts with . or ~.
            name = re.sub(r"[_.~]", " ", origin.student.rpartition("_")[0]).strip()
            files[f"{name}_{origin.user}_assignfeedback_file_feedback.txt"] = (
                grade.feedback().encode()
            )
        elif (suffix := PurePosixPath(grade.record.file).suffix.lower()) in _CAN_BE_WRITTEN:
            name = f"{origin.student}_{origin.upload}_feedback{suffix}"
            files[name] = _in_the_form_of(suffix, grade.feedback())
        else:
            log.warning(f"Send the feedback on {grade.record.file} by hand: feedback.zip has none.")
    if any(grade.record.origin for grade in grades):
        write_bytes(out / "feedback.zip", _zipped(files))


def _in_the_form_of(suffix: str, text: str) -> bytes:
    """Canvas renames feedback after the student's upload, so it must open as that kind of file."""
    if suffix == ".ipynb":
        cell = new_markdown_cell(
            "\n".join(f"    {line}" for line in text.splitlines()), id="feedback"
        )
        return nbformat.writes(new_notebook(cells=[cell])).encode()
    return _zipped({"feedback.txt": text.encode()}) if suffix == ".zip" else text.encode()


def _zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
