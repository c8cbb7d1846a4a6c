"""Rebuild the files that the instructor reads from the records, marks.csv and overrides.csv."""

import re
from collections import Counter
from pathlib import Path

from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.grading import export
from pgtutor.classroom.grading.gradebook import Entry, Gradebook
from pgtutor.classroom.grading.grades import MISSING, Grade, Lateness
from pgtutor.classroom.grading.marking_page import marking_page
from pgtutor.classroom.grading.names import CANVAS
from pgtutor.classroom.grading.overrides import Overrides
from pgtutor.classroom.grading.records import Policy, Record, digest
from pgtutor.classroom.grading.sheet import MarkSheet
from pgtutor.support.files import write_bytes, write_csv, write_text
from pgtutor.support.progress import log


def write_reports(
    out: Path,
    assignment: Assignment,
    records: list[Record],
    overrides: Overrides,
    policy: Policy,
    gradebook: Gradebook | None,
    clutter: list[str],
) -> list[Grade]:
    sheet = MarkSheet(out / "marks.csv", assignment.written)  # It may have been edited meanwhile.
    sheet.extend(records, policy.anonymous)
    entries = export.match(gradebook, records) if gradebook else {}
    absent = [Record(name, "") for name in entries.keys() - {r.student for r in records}]
    everybody = sorted(records + absent, key=lambda record: record.student)
    editions = Counter(record.result.edition for record in records if record.result.readable)
    usual = max(editions, key=lambda e: (editions[e], e), default=assignment.edition)
    outdated, grades = overrides.outdated(everybody), []
    for record in everybody:
        late = Lateness(policy.late_penalty, _days_late(record, entries.get(record.student)))
        own = overrides.of[record.student], outdated.get(record.student, [])
        grades.append(Grade(record, assignment, usual, sheet, *own, late))

    names = [q.name for q in assignment.questions_of(max(editions, default=usual))]
    header = ["student", "total", "status", *names, "note", "file"]
    _write_grades(out, header, [_row(grade, names) for grade in grades])
    marks = [pair for record in records for pair in record.result.marks.items()]
    counts = Counter((name, mark.mistake) for name, mark in marks if mark.mistake)
    rows = ([name, students, mistake] for (name, mistake), students in counts.most_common())
    write_csv(out / "mistakes.csv", ["question", "students", "mistake"], rows)
    files = [[f, r.student, fate] for r in records for f, fate in (r.fates or {r.file: ""}).items()]
    files += [[file, "", "Ignored: a system's file or a checkpoint."] for file in clutter]
    write_csv(out / "files.csv", ["file", "student", "what became of it"], files)
    write_text(out / "written.html", marking_page(assignment, grades, policy.anonymous))
    _write_feedback(out / "feedback", [grade for grade in grades if grade.status != MISSING])
    export.write_feedback_zip(out, grades)
    if gradebook:
        export.write_gradebook(out, gradebook, entries, grades)
    return grades


def _write_grades(out: Path, header: list[str], rows: list[list[object]]) -> None:
    """An instructor may have typed marks into the old file, and must not lose them unawares."""
    path, written = out / "grades.csv", out / "results" / "grades-as-written.csv"
    if path.exists() and written.exists() and path.read_bytes() != written.read_bytes():
        write_bytes(out / "grades-edited.csv", path.read_bytes())
        log.warning(
            "grades.csv was edited, but it is rebuilt on every run. Your version is now "
            "grades-edited.csv. To change a mark, add a row to overrides.csv."
        )
    for file in (path, written):
        write_csv(file, header, rows)


def _days_late(record: Record, entry: Entry | None) -> int | None:
    """Canvas says only whether work is late. Moodle says by how much, in its worksheet."""
    if not (origin := record.origin):
        return 0
    if origin.lms == CANVAS:
        return None if origin.late else 0
    return entry.days_late if entry else None


def _row(grade: Grade, names: list[str]) -> list[object]:
    record, note = grade.record, " ".join([*grade.review, grade.record.note, *grade.notes]).strip()
    points = map(grade.points.get, names)
    return [record.student, grade.total, grade.status, *points, note, record.file]


def _write_feedback(folder: Path, grades: list[Grade]) -> None:
    texts = {folder / _file_name(grade.record.student): grade.feedback() for grade in grades}
    for path, text in texts.items():
        write_text(path, text)
    for path in set(folder.glob(f"*-{'[0-9a-f]' * 6}.txt")) - texts.keys():
        path.unlink()  # It was written under a name that the student no longer has.


def _file_name(student: str) -> str:
    """Return a file name that is valid everywhere, and unique even if case is ignored."""
    readable = re.sub(r"[^\w-]+", "_", student)[:50]
    return f"{readable}-{digest(student)[:6]}.txt"
