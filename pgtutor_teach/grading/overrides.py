"""Read overrides.csv, in which the instructor overrules the grader, and record each new row."""

import difflib
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from math import inf
from unicodedata import normalize

from pgtutor import UserError
from pgtutor.support.files import is_replaceable, write_csv
from pgtutor.support.progress import log
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.files import Table, number_in, read_table, rows_of, write_rows
from pgtutor_teach.grading.history import BEHIND, Record
from pgtutor_teach.grading.ledger import Fact, Ledger, digest

COLUMNS = ("student", "what", "value", "reason")
TOTAL, ACCEPT, FILE, LATE, EXTENSION = "total", "accept", "file", "days late", "days of extension"
MEMBERS, OVERWRITE, CLOSED = "members", "overwrite", "closed"
_WITHOUT_VALUE = (ACCEPT, OVERWRITE, CLOSED)
_FOR_ANY_WORK = (FILE, EXTENSION, MEMBERS, OVERWRITE, CLOSED)


@dataclass
class Override:
    """One row of overrides.csv."""

    student: str
    what: str
    value: str
    reason: str
    place: str = ""  # the file and row, for messages
    cells: dict[str, str] = field(default_factory=dict)  # as typed, with any added columns
    number: float = 0
    seen: Fact = field(default_factory=dict)  # what the instructor saw, in the form of `view_of`
    entered: float = 0  # when a run first read it, in seconds since 1970

    @property
    def row(self) -> str:
        """A hash of the row. An edited row is a new decision."""
        return digest(self.student, self.what, self.value, self.reason)

    def is_outdated(self, record: Record) -> bool:
        """Whether it was entered for other work than the record's."""
        if self.what in _FOR_ANY_WORK or not self.seen:
            return False
        now = view_of(record)
        if self.what == LATE and self.seen.get("upload", record.upload) != record.upload:
            return True
        # A reason for review that came up later was not among those that were accepted.
        part = "reasons" if self.what == ACCEPT else "work"
        return bool(self.seen[part] != now[part])


def view_of(record: Record, lms_mark: str = "") -> Fact:
    """Describe what a row of grades.csv stands for."""
    reasons = sorted(record.result.question_review)
    if BEHIND in record.review:
        reasons.append(BEHIND)
    return {
        "work": digest(record.content, []),
        "reasons": digest(record.content, reasons),
        "upload": record.upload,
        "handed in": bool(record.file),
        "lms": lms_mark,
    }


class Overrides:
    """overrides.csv. Its rows are in force, and the ledger knows what each was entered for."""

    def __init__(self, ledger: Ledger, assignment: Assignment, students: Collection[str]) -> None:
        self.ledger, self.students = ledger, students
        self.path = ledger.folder / "overrides.csv"
        self._now = time.time()  # Rows that are read together count as entered together.
        self.limits = {question.name: question.points for question in assignment.questions}
        self.limits |= {TOTAL: sum(self.limits.values()), LATE: inf, EXTENSION: inf}
        self._recorded: dict[str, Fact] = {}
        for kind, fact in ledger.entries:
            if kind == "override":
                self._recorded[fact["row"]] = fact
            elif kind == "withdrawn":
                self._recorded.pop(fact["row"], None)
        if not self.path.exists():
            write_csv(self.path, COLUMNS, [fact["cells"] for fact in self._recorded.values()])
        self.rows: dict[tuple[str, str], Override] = {}  # by `student` and `what`
        for place, row in rows_of(self.path, COLUMNS):
            override = self._parse(place, row)
            first = self.rows.setdefault((override.student, override.what), override)
            if first is not override:
                raise UserError(f"{place} repeats {first.place}. Keep only one.")

    def of(self, names: list[str]) -> dict[str, Override]:
        """Return the overrides under any of a student's names. A later name's wins."""
        return {
            row.what: row for name in names for row in self.rows.values() if row.student == name
        }

    def record(self, views: dict[str, Fact], is_last_chance: bool = False) -> None:
        """Tie each new row to the work that `views` shows, and note which rows were deleted."""
        for row in sorted(self._recorded.keys() - {each.row for each in self.rows.values()}):
            self.ledger.add("withdrawn", row=row)
            del self._recorded[row]
        for override in self.rows.values():
            view = views.get(override.student, {})
            if override.what == LATE and view and not view["handed in"]:
                continue  # It can only be meant for work that is about to be graded.
            if override.what == OVERWRITE and not (is_last_chance or view.get("lms")):
                continue  # It can only be meant for a mark in the export that is given now.
            if override.row not in self._recorded and (view or is_last_chance):
                self._record(override, view)

    def enter(self, place: str, cells: list[str], view: Fact) -> None:
        """Add a row for a mark that was typed elsewhere. It takes the place of an older row."""
        override = self._parse(place, dict(zip(COLUMNS, cells, strict=True)))
        key = override.student, override.what
        if key in self.rows:
            older = self.rows[key]
            if older.number == override.number:
                return
            if older.row not in self._recorded:
                raise UserError(f"{place} and {older.place} set different marks. Undo one of them.")
            override.cells = self.rows.pop(key).cells | override.cells
        self.rows[key] = override
        self._record(override, view)
        write_rows(self.path, [each.cells for each in self.rows.values()])

    def _record(self, override: Override, view: Fact) -> None:
        override.seen = view
        cells = [override.student, override.what, override.value, override.reason]
        fact = {"row": override.row, "cells": cells, "seen": view, "entered": override.entered}
        self.ledger.add("override", **fact)
        self._recorded[override.row] = fact

    def _parse(self, place: str, row: dict[str, str]) -> Override:
        student, what, value, reason = (row[column].strip() for column in COLUMNS)
        kinds = {kind.lower(): kind for kind in [*self.limits, *_WITHOUT_VALUE, FILE, MEMBERS]}
        if what.lower() not in kinds:
            raise UserError(f"{place}: '{what}' is none of: {', '.join(kinds.values())}.")
        what = kinds[what.lower()]
        if not reason:
            raise UserError(f"{place} needs a reason.")
        if not value and what not in _WITHOUT_VALUE:
            raise UserError(f"{place} needs a value.")
        if value and what in _WITHOUT_VALUE:
            raise UserError(f"{place}: '{what}' takes no value. To set a mark, use '{TOTAL}'.")
        student = _student(student, self.students, what, place)
        override = Override(student, what, value, reason, place, row, entered=self._now)
        if what in self.limits:
            override.number = number_in(value, self.limits[what], place, "value") or 0
        if override.row in self._recorded:
            override.seen = self._recorded[override.row]["seen"]
            override.entered = self._recorded[override.row]["entered"]
        return override


def _student(name: str, students: Collection[str], what: str, place: str) -> str:
    # An accent is one character when it is typed, and may be two in a file's name on macOS.
    for form in (name, normalize("NFC", name), normalize("NFD", name)):
        if form in students:
            return form
    message = f"{place}: there is no student '{name}' in grades.csv."
    close = difflib.get_close_matches(name, list(students), 1)
    if close:
        message += f" Is it '{close[0]}'?"
    if what not in (EXTENSION, CLOSED):
        raise UserError(message)
    log.warning(message)  # They may not have handed anything in yet.
    return name


def take_in_decisions(ledger: Ledger, overrides: Overrides) -> None:
    """Turn marks typed into grades.csv into overrides, and tie new ones to the work last shown."""
    tables = ledger.all("table")
    path = ledger.folder / "grades.csv"
    if tables and not is_replaceable(path):
        try:
            edited = read_table(path)
        except UserError:
            edited = {}  # It is no table of grades any more, and `publish` keeps it.
        # A spreadsheet that stayed open during a run saves an older table, which is no edit.
        base = min(reversed(tables), key=lambda table: len(_changes(table, edited)))
        for student, column, cell in _changes(base, edited):
            if cell and column in overrides.limits.keys() - {LATE, EXTENSION}:
                cells = [student, column, cell, "Changed by the instructor."]
                overrides.enter(f"{path}, the row of {student}", cells, base["views"][student])
    overrides.record(tables[-1]["views"] if tables else {})


def _changes(table: Fact, edited: Table) -> list[tuple[str, str, str]]:
    changes = []
    for student, row in table["cells"].items():
        for column, before in row.items():
            cell = edited.get(student, {}).get(column, before).strip()
            if _value(cell) != _value(before):
                changes.append((student, column, cell))
    return changes


def _value(cell: str) -> float | str | None:
    """A spreadsheet may save 6.5 as 6,50."""
    try:
        return number_in(cell)
    except UserError:
        return cell.strip()
