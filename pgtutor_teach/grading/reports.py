"""Derive the grades from the ledger, and write every file that the instructor reads."""

import re
from collections import Counter
from pathlib import Path

from pgtutor.support.files import csv_bytes, is_replaceable
from pgtutor.support.progress import log
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.files import publish, read_table
from pgtutor_teach.grading import export
from pgtutor_teach.grading.choice import GRADED_FILE
from pgtutor_teach.grading.gradebook import Gradebook
from pgtutor_teach.grading.grades import MISSING, PENDING, Grade
from pgtutor_teach.grading.history import Record
from pgtutor_teach.grading.ledger import Fact, Ledger, Policy, digest
from pgtutor_teach.grading.marking_page import marking_page
from pgtutor_teach.grading.overrides import CLOSED, Overrides, view_of
from pgtutor_teach.grading.roster import still_open, students_in, warn_of_unnamed_groups
from pgtutor_teach.grading.sheet import MarkSheet


def write_reports(
    ledger: Ledger,
    assignment: Assignment,
    overrides: Overrides,
    policy: Policy,
    gradebook: Gradebook | None,
    clutter: list[str],
) -> list[Grade]:
    """Write the tables, the marking page and the feedback, and return the grades."""
    out = ledger.folder
    students = students_in(ledger, gradebook, overrides)
    warn_of_unnamed_groups(students)
    records = list({each.work.student: each.work for each in students if each.work.file}.values())
    sheet = MarkSheet(ledger, assignment.written)
    editions = Counter(record.result.edition for record in records if record.result.readable)
    usual = max(editions, key=lambda e: (editions[e], e), default=assignment.edition)

    entered = export.marks_entered_in_lms(ledger)
    views: dict[str, Fact] = {}
    for student in students:
        lms_mark = entered.get(gradebook.cell(student.entry)) if gradebook and student.entry else ""
        for name in student.names:
            if lms_mark or name not in views:
                views[name] = view_of(student.work, lms_mark or "")
        if student.entry:
            views[student.entry.student]["open until"] = student.entry.open_until.isoformat()
    overrides.record(views, is_last_chance=True)

    waiting_for = still_open(students, overrides, policy.late_penalty > 0)
    if waiting_for:
        log.warning(
            f"The feedback has only marks, since these can still hand in: {', '.join(waiting_for)}."
            f" When one no longer can, add a '{CLOSED}' for them to overrides.csv, or change the "
            "reason of the one that is there."
        )
    grades = []
    for student in students:
        decided = overrides.of(student.names)
        grade = Grade(student, assignment, usual, sheet, decided, policy.late_penalty)
        grade.withheld = bool(waiting_for)
        if gradebook and student.entry and not student.entry.locked:
            export.keep_lms_mark(grade, gradebook, views[student.entry.student]["lms"])
        grades.append(grade)

    # The page comes first, so that no row of marks.csv stands for an answer that it lacks.
    page = marking_page(assignment, grades, policy.anonymous)
    publish(out / "written.html", page.encode(errors="replace"))
    sheet.update(records, policy.anonymous)
    names = [q.name for q in assignment.questions_of(max(editions, default=usual))]
    header = ["student", "total", "status", *names, "note", "file"]
    publish(out / "grades.csv", csv_bytes(header, [_row(grade, names) for grade in grades]))
    ledger.add_if_changed("table", cells=read_table(out / "grades.csv"), views=views)
    _write_lists(out, records, clutter)
    _write_feedback(out / "feedback", grades)
    export.write_feedback_zip(out, grades)
    if gradebook:
        export.write_gradebook(ledger, gradebook, grades)
    return grades


def _row(grade: Grade, names: list[str]) -> list[object]:
    notes = [*grade.review, grade.record.note, *grade.notes]
    if grade.status == PENDING:
        notes = ["Not graded yet. Grade the download that has this file again."]
    if grade.kept:
        notes.append(export.KEPT.format(grade.kept))
    if grade.student.in_group:
        notes.append(f"It is the work of the group {grade.work.student}.")
    points = [grade.points.get(name) for name in names]
    note = " ".join(filter(None, notes))
    return [grade.record.student, grade.total, grade.status, *points, note, grade.record.file]


def _write_lists(out: Path, records: list[Record], clutter: list[str]) -> None:
    marks = [pair for record in records for pair in record.result.marks.items()]
    counts = Counter((name, mark.mistake) for name, mark in marks if mark.mistake)
    rows = [[name, students, mistake] for (name, mistake), students in counts.most_common()]
    publish(out / "mistakes.csv", csv_bytes(["question", "students", "mistake"], rows))
    files = []
    for record in records:
        for file, outcome in record.outcomes.items():
            is_waiting = record.pending and outcome == GRADED_FILE
            files.append([file, record.student, "Not graded yet." if is_waiting else outcome])
    files += [[file, "", "Ignored: a system's file or a checkpoint."] for file in clutter]
    publish(out / "files.csv", csv_bytes(["file", "student", "what became of it"], files))


def _write_feedback(folder: Path, grades: list[Grade]) -> None:
    written = set()
    for grade in grades:
        if grade.status not in (MISSING, PENDING):
            path = folder / _file_name(grade.record.student)
            publish(path, grade.feedback().encode(errors="replace"))
            written.add(path)
    for path in set(folder.glob("*.txt")) - written:
        if is_replaceable(path):
            path.unlink()  # It is ours, and its name or its work no longer counts.


def _file_name(student: str) -> str:
    """Return a file name that is valid everywhere, and unique even if case is ignored."""
    readable = re.sub(r"[^\w-]+", "_", student)[:50]
    return f"{readable}-{digest(student)[:6]}.txt"
