"""Read overrides.csv, in which the instructor overrules the grader. The file is never rewritten."""

import difflib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from math import inf
from pathlib import Path
from unicodedata import normalize

from pgtutor import UserError
from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.grading.records import FORMAT_VERSION, Record, digest
from pgtutor.classroom.grading.sheet import number_in, rows_of
from pgtutor.support.files import read_stored, write_csv, write_json
from pgtutor.support.progress import log

COLUMNS = ("student", "what", "value", "reason")
TOTAL, ACCEPT, FILE, LATE, EXTENSION = "total", "accept", "file", "days late", "days of extension"


@dataclass(frozen=True)
class Override:
    value: str
    reason: str
    place: str  # the file and row, for messages
    number: float = 0


class Overrides:
    def __init__(self, folder: Path, assignment: Assignment, students: Collection[str]) -> None:
        path, self._seen = folder / "overrides.csv", folder / "overrides-seen.json"
        if not path.exists():
            write_csv(path, COLUMNS, [])
        limits = {question.name: question.points for question in assignment.questions}
        limits = {TOTAL: sum(limits.values()), LATE: inf, EXTENSION: inf} | limits
        kinds = {what.lower(): what for what in [ACCEPT, FILE, *limits]}
        self.of: dict[str, dict[str, Override]] = defaultdict(dict)
        for place, row in rows_of(path, COLUMNS):
            student, what, value, reason = (row[column].strip() for column in COLUMNS)
            if what.lower() not in kinds:
                raise UserError(f"{place}: '{what}' is none of: {', '.join(kinds.values())}.")
            what = kinds[what.lower()]
            student = _student(student, students, what, place)
            if what in self.of[student]:
                raise UserError(f"{place} repeats {self.of[student][what].place}. Keep only one.")
            if not reason or (not value and what != ACCEPT):
                raise UserError(f"{place} needs a {'value' if reason else 'reason'}.")
            if value and what == ACCEPT:
                raise UserError(
                    f"{place}: '{ACCEPT}' takes no value. To set a mark, use '{TOTAL}'."
                )
            number = number_in(value, limits[what], place, "value") if what in limits else 0
            self.of[student][what] = Override(value, reason, place, number or 0)

    def outdated(self, records: list[Record]) -> dict[str, list[str]]:
        """Return, by student, the overrides that were entered for other work than the present."""
        seen = read_stored(self._seen, FORMAT_VERSION) if self._seen.exists() else {}
        now, found = {}, defaultdict(list)
        for record in records:
            for what, override in self.of[record.student].items():
                # A doubt that came up later was not among those that the instructor accepted.
                doubts = sorted(record.result.doubts) if what == ACCEPT else []
                row = digest(record.student, what, override.value, override.reason)
                basis = digest(record.content, doubts)
                now[row] = seen.get(row, basis)
                if now[row] != basis and what not in (FILE, EXTENSION):
                    found[record.student].append(what)
        if now != seen:
            write_json(self._seen, {"format_version": FORMAT_VERSION, **now})
        return found


def _student(name: str, students: Collection[str], what: str, place: str) -> str:
    for spelling in (name, name.removeprefix("'")):  # grades.csv escapes names like formulas.
        # An accent is one character when it is typed, and may be two in a file's name on macOS.
        for form in (spelling, normalize("NFC", spelling), normalize("NFD", spelling)):
            if form in students:
                return form
    close = "".join(f" Is it '{s}'?" for s in difflib.get_close_matches(name, list(students), 1))
    message = f"{place}: there is no student '{name}' in grades.csv.{close}"
    if what != EXTENSION:
        raise UserError(message)
    log.warning(message)  # They may not have handed anything in yet.
    return name
