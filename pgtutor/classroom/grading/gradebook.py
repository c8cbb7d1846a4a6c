"""Read Canvas's gradebook export or Moodle's grading worksheet, and write it back with totals."""

import csv
import io
import re
from codecs import BOM_UTF8
from dataclasses import dataclass

from pgtutor import UserError
from pgtutor.classroom.grading.names import CANVAS, MOODLE
from pgtutor.corpora.encodings import decode

_CANVAS_ASSIGNMENT = re.compile(r"(.*) \(\d+\)")
_MOODLE_IDENTIFIER = re.compile(r"\D+(\d+)")  # "Participant 123", in the site's language
_MOODLE_LATE = re.compile(r"(?:(\d+) days?)? ?(\d+ (?:hour|min|sec)[\w ]*?)? late")


@dataclass(frozen=True)
class Entry:
    """One student's row."""

    row: int
    user: str
    student: str  # the name that the LMS would give to this student's files
    days_late: int | None = None  # None if the gradebook does not say
    locked: str = ""  # why the mark must not be changed


class Gradebook:
    def __init__(self, content: bytes, name: str, assignment: str, column: str | None) -> None:
        if content.startswith(b"PK"):
            raise UserError(f"{name} is a workbook or a zip. Give the CSV that the LMS exported.")
        self.name, self._has_bom, text = name, content.startswith(BOM_UTF8), decode(content, name)
        self._delimiter = max(",;\t", key=text.partition("\n")[0].count)
        self._line_end = "\r\n" if b"\r\n" in content else "\n"
        try:
            self.rows = list(csv.reader(io.StringIO(text), delimiter=self._delimiter, strict=True))
        except csv.Error as error:
            raise UserError(f"{name} is not valid CSV: {error}.") from error
        self.header = [cell.strip() for cell in self.rows[0]] if self.rows else []
        self._filled = {n: row for n, row in enumerate(self.rows) if n and "".join(row).strip()}
        if self.header[:2] == ["Student", "ID"] or self.header[1:3] == ["FirstName", "ID"]:
            self.lms, read = CANVAS, self._read_canvas
        elif self._filled and _MOODLE_IDENTIFIER.fullmatch(next(iter(self._filled.values()))[0]):
            self.lms, read = MOODLE, self._read_moodle
        else:
            raise UserError(
                f"{name} is neither Canvas's gradebook export nor Moodle's grading worksheet. "
                "Give the file as the LMS exported it, with its header in the first row."
            )
        for number, row in self._filled.items():
            if len(row) != len(self.header):
                raise UserError(
                    f"{name}, row {number + 1} has {len(row)} cells, and the header has "
                    f"{len(self.header)}. Export the file again."
                )
        self.entries, self._maximum = read(assignment, column)
        if len({entry.user for entry in self.entries}) < len(self.entries):
            raise UserError(f"{name} lists a student twice. Export the file again.")
        if not re.fullmatch(r"\d+([.,]\d\d?)?", self._maximum) or not self.out_of:
            raise UserError(
                f"In {name}, '{self.header[self.column]}' is out of '{self._maximum}'. "
                "Give the assignment a number of points in the LMS, and export the file again."
            )

    @property
    def out_of(self) -> float:
        return float(self._maximum.replace(",", "."))

    def mark_of(self, entry: Entry) -> str:
        return self.rows[entry.row][self.column].strip()

    def filled_in(self, marks: dict[Entry, float]) -> bytes:
        """Return the file with these marks, in UTF-8 as both importers expect."""
        rows, point = [list(row) for row in self.rows], "," if "," in self._maximum else "."
        for entry, mark in marks.items():
            rows[entry.row][self.column] = f"{mark:.2f}".replace(".", point)
        table = io.StringIO()
        # Of these delimiters, Canvas and every version of Moodle read the comma.
        delimiter = self._delimiter if self.lms == CANVAS and self._delimiter == ";" else ","
        csv.writer(table, delimiter=delimiter, lineterminator=self._line_end).writerows(rows)
        return table.getvalue().encode("utf-8-sig" if self._has_bom else "utf-8")

    def _read_canvas(self, assignment: str, column: str | None) -> tuple[list[Entry], str]:
        titles = {
            n: found[1] for n, h in enumerate(self.header) if (found := _CANVAS_ASSIGNMENT.match(h))
        }
        wanted = column or assignment
        exact = [n for n in titles if _words(wanted) in (_words(titles[n]), _words(self.header[n]))]
        fitting = exact or [n for n in titles if _words(wanted) in _words(titles[n])]
        if len(fitting) != 1:
            raise UserError(
                f"{len(fitting)} columns of {self.name} fit '{wanted}'. Choose one with --column: "
                f"{'; '.join(self.header[n] for n in fitting or titles) or 'it has no assignment'}."
            )
        self.column, entries, maximum, ids = fitting[0], [], "", self.header.index("ID")
        for number, row in self._filled.items():
            if "Points Possible" in row[0]:
                maximum = row[self.column].strip()
            elif user := row[ids].strip():
                if not user.isdecimal():
                    raise UserError(
                        f"{self.name}, row {number + 1}: the ID '{user}' is not as Canvas wrote "
                        "it. Export the file again."
                    )
                student = re.sub(r"\W", "", "".join(row[:ids]).lower())
                excused = row[self.column].strip().upper() == "EX"
                locked = "Excused in Canvas." if excused else ""
                entries.append(Entry(number, user, f"{student}_{user}", locked=locked))
        return entries, maximum

    def _read_moodle(self, assignment: str, column: str | None) -> tuple[list[Entry], str]:
        if (column := column or "Grade") not in self.header[:-1]:
            raise UserError(
                f"{self.name} has no column '{column}'. Name the column of grades with --column: "
                f"{'; '.join(self.header)}."
            )
        self.column, entries, maximum = self.header.index(column), [], ""
        for number, row in self._filled.items():
            if not (identifier := _MOODLE_IDENTIFIER.fullmatch(row[0].strip())):
                raise UserError(f"{self.name}, row {number + 1} has lost its identifier.")
            cells = dict(zip(self.header, row, strict=True))
            student = f"{cells.get('Full name', 'Participant')}_{identifier[1]}"
            locked = "Locked in Moodle." if cells.get("Grade can be changed") == "No" else ""
            late = _days_late(cells.get("Status", ""))
            entries.append(Entry(number, identifier[1], student, late, locked))
            maximum = row[self.column + 1].strip()  # Its header depends on the language.
        return entries, maximum


def _days_late(status: str) -> int | None:
    """Count the days begun in a status such as "Submitted for grading - 1 day 2 hours late"."""
    if late := _MOODLE_LATE.search(status):
        return int(late[1] or 0) + bool(late[2])
    return 0 if status.startswith(("Submitted for grading", "Draft")) else None


def _words(title: str) -> str:
    """Spell a title so that "week1" is found in "Week 1: decoding", but not in "Week 10"."""
    return " ".join(["", *re.findall(r"[^\W\d_]+|\d+", title.lower()), ""])
