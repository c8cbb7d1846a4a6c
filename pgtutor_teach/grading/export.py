"""Write what goes back into the LMS, gradebook.csv and feedback.zip, and list what does not."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook

from pgtutor.support.files import csv_bytes
from pgtutor.support.progress import log
from pgtutor_teach.files import publish, zipped
from pgtutor_teach.grading.gradebook import Gradebook
from pgtutor_teach.grading.grades import GRADED, MISSING, PENDING, Grade
from pgtutor_teach.grading.ledger import Ledger
from pgtutor_teach.grading.names import CANVAS
from pgtutor_teach.grading.overrides import OVERWRITE, TOTAL

KEPT = (
    "The LMS has the mark {}, which a person entered there, so it is kept. To choose, add an "
    f"'{OVERWRITE}' or a '{TOTAL}' to overrides.csv, or change the reason of the one that is there."
)
_CAN_BE_WRITTEN = (".ipynb", ".zip", ".py", ".txt")  # see `_in_the_form_of`


def marks_entered_in_lms(ledger: Ledger) -> dict[str, str]:
    """Return the gradebook's cells in which a person, and not our file, put the present mark."""
    ours: dict[str, list[str]] = defaultdict(list)  # our marks that the LMS may have, in order
    theirs: dict[str, str] = {}
    seen = set()
    for kind, fact in ledger.entries:
        if kind == "exported":
            for cell, mark in fact["marks"].items():
                ours[cell].append(mark)
                if theirs.get(cell) == mark:
                    del theirs[cell]
        elif kind == "gradebook":
            for cell, mark in fact["marks"].items():
                if mark not in ours[cell]:
                    theirs[cell] = mark
                elif fact["content"] not in seen:  # An old export cannot undo a person's mark.
                    ours[cell] = ours[cell][ours[cell].index(mark) :]
                    theirs.pop(cell, None)
            seen.add(fact["content"])
    return theirs


def keep_lms_mark(grade: Grade, gradebook: Gradebook, mark: str) -> None:
    """Hold back a final mark that differs from a person's, unless it was chosen over that one."""
    if not mark or grade.status != GRADED or mark == f"{_scaled(grade, gradebook):.2f}":
        return
    choices = [grade.overrides[what] for what in (TOTAL, OVERWRITE) if what in grade.overrides]
    if not any(choice.seen.get("lms") == mark for choice in choices):
        grade.kept = mark


def write_gradebook(ledger: Ledger, gradebook: Gradebook, grades: list[Grade]) -> None:
    """Write gradebook.csv with the final marks, and left-out.csv with everybody else."""
    marks, left_out, scaled = {}, [], set()
    for grade in grades:
        entry = grade.student.entry
        if not entry:
            why = f"{grade.record.file} matches no student in the gradebook."
        elif entry.locked:
            why = entry.locked
        elif grade.kept:
            why = f"Our total is {grade.total:g} of {grade.out_of:g}. {KEPT.format(grade.kept)}"
        elif grade.status == GRADED:
            marks[entry] = _scaled(grade, gradebook)
            if grade.out_of != gradebook.out_of:
                scaled.add(grade.out_of)
            continue
        else:
            reasons = {MISSING: "Handed nothing in.", PENDING: "Not graded yet."}
            why = reasons.get(grade.status, f"Status: {grade.status}.")
            if entry.mark:
                why += f" The mark of {entry.mark} that the LMS has is kept."
        left_out.append([grade.record.student, why])
    exported = {gradebook.cell(entry): f"{mark:.2f}" for entry, mark in marks.items()}
    if exported:
        ledger.add_if_changed("exported", marks=exported)
    publish(ledger.folder / "gradebook.csv", gradebook.filled_in(marks))
    publish(ledger.folder / "left-out.csv", csv_bytes(["student", "why"], left_out))
    for out_of in scaled:
        log.warning(
            f"Totals out of {out_of:g} are scaled to the LMS's {gradebook.out_of:g} points."
        )
    log.info(f"gradebook.csv has {len(marks)} marks in '{gradebook.title}'.")
    if left_out:
        log.warning(f"left-out.csv lists the {len(left_out)} that it does not have, and why.")


def write_feedback_zip(out: Path, grades: list[Grade]) -> None:
    """Pack the feedback of all final grades, under names that the LMS's bulk upload matches."""
    files: dict[str, bytes] = {}
    by_hand: dict[str, list[str]] = defaultdict(list)  # the students, by the cause
    groups = defaultdict(list)
    for grade in grades:
        groups[grade.work.student].append(grade)
    is_moodle = any(grade.work.origin and grade.work.origin.lms != CANVAS for grade in grades)
    for grade in grades:
        origin, entry = grade.work.origin, grade.student.entry
        if grade.status != GRADED or grade.kept:
            continue
        if origin and origin.lms == CANVAS:
            # Canvas gives a comment to the whole group, so it must be true of every member.
            members = groups[grade.work.student]
            texts = {member.feedback(origin.student) for member in members}
            suffix = PurePosixPath(grade.work.file).suffix.lower()
            if len(texts) > 1 or any(member.kept for member in members):
                by_hand["the marks in their group differ"].append(grade.record.student)
            elif suffix not in _CAN_BE_WRITTEN:
                by_hand["Canvas cannot show it as their kind of file"].append(grade.record.student)
            else:
                name = f"{origin.student}_{origin.upload}_feedback{suffix}"
                files[name] = _in_the_form_of(suffix, texts.pop())
        elif is_moodle and entry:  # Only the worksheet tells a participant's number from a group's.
            # Moodle splits the name at underscores, and skips one that starts with . or ~.
            name = re.sub(r"[_.~/\\]", " ", entry.student.rpartition("_")[0]).strip()
            name = f"{name}_{entry.user}_assignfeedback_file_feedback.txt"
            files[name] = grade.feedback().encode()
        elif origin:
            by_hand["no worksheet given as --gradebook lists them"].append(grade.record.student)
        elif entry:
            by_hand["Canvas attaches it only to an upload"].append(grade.record.student)
    for cause, students in by_hand.items():
        log.warning(
            f"feedback.zip has no feedback for {', '.join(students)}, since {cause}. "
            "Send their files from feedback/ by hand."
        )
    if any(grade.work.origin for grade in grades):
        publish(out / "feedback.zip", zipped(files))


def _scaled(grade: Grade, gradebook: Gradebook) -> float:
    return (grade.total or 0) * gradebook.out_of / grade.out_of


def _in_the_form_of(suffix: str, text: str) -> bytes:
    """Canvas renames feedback after the student's upload, so it must open as that kind of file."""
    if suffix == ".ipynb":
        indented = "\n".join(f"    {line}" for line in text.splitlines())
        cell = new_markdown_cell(indented, id="feedback")
        return nbformat.writes(new_notebook(cells=[cell])).encode()
    return zipped({"feedback.txt": text.encode()}) if suffix == ".zip" else text.encode()
