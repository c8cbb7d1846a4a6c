"""Write grades.csv, mistakes.csv, written.html and feedback from the records and marks.csv."""

import re
from collections import Counter
from html import escape
from pathlib import Path

from pgtutor.classroom.assignments import Bug
from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.grading.records import Record, digest
from pgtutor.classroom.grading.sheet import MarkSheet
from pgtutor.support.files import write_csv, write_text

GRADED, AWAITING, REVIEW = "graded", "awaiting marks", "review"


class Grade:
    """One student's automatic marks and written marks, with their total and status."""

    def __init__(self, record: Record, assignment: Assignment, sheet: MarkSheet) -> None:
        result = record.result
        self.record, self.review = record, list(result.review)
        self.points: dict[str, float | None] = dict.fromkeys(q.name for q in assignment.questions)
        self.comments = dict.fromkeys(self.points, "Not graded.")
        for name in self.points.keys() & result.marks.keys():
            mark = result.marks[name]
            self.points[name], self.comments[name] = mark.points, mark.feedback
        readable = bool(result.marks or result.written)
        for question in assignment.written:
            name = question.name
            self.points[name], self.comments[name], stale = sheet.entry(record, question)
            if stale:
                self.review.append(f"The answer '{name}' changed after it was marked.")
            blank = result.written.get(name.lower()) == "" == result.written.get("")
            if self.points[name] is None and readable:
                self.points[name] = 0 if blank else None
                self.comments[name] = "Not attempted." if blank else "Not marked yet."
        if readable and any(q.name not in result.marks for q in assignment.coded):
            self.review.append("It was graded before the assignment changed.")
        known = [points for points in self.points.values() if points is not None]
        self.total = sum(known) if readable else None  # Ungraded work must not look like a zero.
        complete = len(known) == len(self.points)
        self.status = REVIEW if self.review else GRADED if complete else AWAITING

    def row(self) -> list[object]:
        record, note = self.record, " ".join([*self.review, self.record.note]).strip()
        return [record.student, self.total, self.status, *self.points.values(), note, record.file]


def write_reports(
    out: Path, assignment: Assignment, records: list[Record], sheet: MarkSheet
) -> list[Grade]:
    sheet.extend(records)
    grades = [Grade(record, assignment, sheet) for record in records]
    header = ["student", "total", "status", *(q.name for q in assignment.questions), "note", "file"]
    write_csv(out / "grades.csv", header, (grade.row() for grade in grades))
    marks = [pair for record in records for pair in record.result.marks.items()]
    counts = Counter((name, mark.mistake) for name, mark in marks if mark.mistake)
    rows = ([name, students, mistake] for (name, mistake), students in counts.most_common())
    write_csv(out / "mistakes.csv", ["question", "students", "mistake"], rows)
    write_text(out / "written.html", _written_page(assignment, records))
    for grade in grades:
        write_text(out / "feedback" / _file_name(grade.record.student), feedback(grade, assignment))
    return grades


def feedback(grade: Grade, assignment: Assignment) -> str:
    most = sum(question.points for question in assignment.questions)
    total = "not graded" if grade.total is None else f"{grade.total:g} of {most:g}"
    parts = [f"{assignment.name}, {grade.record.student}: {total} ({grade.status})", *grade.review]
    for question in assignment.questions if grade.total is not None else ():
        points = grade.points[question.name]
        earned = "-" if points is None else f"{points:g}"
        heading = f"{question.name}: {earned} of {question.points:g}"
        parts.append(f"{heading}\n{grade.comments[question.name]}".strip())
    return "\n\n".join(parts) + "\n"


def _file_name(student: str) -> str:
    """Return a file name that is valid everywhere, and unique even if case is ignored."""
    readable = re.sub(r"[^\w-]+", "_", student)[:50]
    return f"{readable}-{digest(student)[:6]}.txt"


def _written_page(assignment: Assignment, records: list[Record]) -> str:
    def block(title: str, text: str) -> str:
        return f'<h3>{escape(title)}</h3><p style="white-space:pre-wrap">{escape(text)}</p>'

    parts = [
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>Written answers</title>'
        '<body style="max-width:50em;margin:auto;font-family:sans-serif">'
        f"<h1>Written answers: {escape(assignment.name)}</h1>"
        "<p>Enter the marks in marks.csv, and run the same command again.</p>"
    ]
    bugs = [question for question in assignment.coded if isinstance(question, Bug)]
    parts += [block(f"The bug in {bug.name}", assignment.planted(bug)) for bug in bugs]
    for question in assignment.written:
        parts.append(f"<h2>{escape(question.name)} ({question.points:g} points)</h2>")
        parts.append(block("Rubric", question.rubric))
        parts.append(block("Model answer", assignment.model_answer(question)) + "<hr>")
        for record in records:
            text = record.result.written.get(question.name.lower(), "(not found)")
            parts.append(block(record.student, text or "(blank)"))
    strays = [block(r.student, r.result.written[""]) for r in records if r.result.written.get("")]
    if strays:
        parts += ["<h2>Text outside any answer</h2>", *strays]
    return "".join(parts) + "</body></html>\n"
