"""Read Canvas's gradebook export or Moodle's grading worksheet, and write it back with totals."""

import base64
import csv
import io
import re
import unicodedata
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from pgtutor import UserError
from pgtutor.corpora.encodings import decode
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading.names import CANVAS, MOODLE, Origin

# Canvas's importer needs these columns first, and in this order.
_CANVAS_NAMES = ["Student", "LastName", "FirstName"]
_CANVAS_HEADER = [*_CANVAS_NAMES, "ID", "SIS User ID", "SIS Login ID", "Section"]
_MOODLE_HEADER = [
    "Identifier", "Full name", "Status", "Group", "Grade", "Maximum grade", "Grade can be changed",
    "Last modified (submission)", "Last modified (grade)", "Feedback comments",
]  # fmt: skip
_SPELLINGS = {title.lower(): title for title in _CANVAS_HEADER + _MOODLE_HEADER}
_CANVAS_ASSIGNMENT = re.compile(r"(.*) \(\d+\)", re.DOTALL)
_MOODLE_IDENTIFIER = re.compile(r"\D+(\d+)")  # "Participant 123", in the site's language
_MOODLE_LATE = re.compile(r"(?:(\d+) days?)? ?(\d+ (?:hour|min|sec)[\w ]*?)? late")
_MOODLE_EXTENSION = re.compile(r"Extension granted until:? (.*?)(?: -|$)")
_MOODLE_TIMES = ("%A, %d %B %Y, %I:%M %p", "%A, %d %B %Y, %H:%M", "%A, %B %d, %Y, %I:%M %p")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?(E[+-]?\d\d?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    """One student's row."""

    row: int
    user: str
    student: str  # the name that the LMS would give to this student's files
    mark: str  # as the LMS has it, with two decimals if it is a number
    locked: str = ""  # why the mark must not be changed
    is_test_student: bool = False
    # Only Moodle's worksheet has the rest.
    days_late: int | None = None
    modified: str = ""  # when the work was last changed, in ISO form
    group: str = ""
    open_until: datetime = datetime.min
    is_reopened: bool = False  # Its time and status are then those of an attempt with no work yet.


class Gradebook:
    """The LMS's table, and the column in it that is this assignment's."""

    def __init__(self, content: bytes, name: str, assignment: Assignment, column: str | None):
        if content.startswith(b"PK"):
            raise UserError(f"{name} is a workbook or a zip. Give the CSV that the LMS exported.")
        self.content, self.name = content, name
        self._encoding = "utf-8-sig" if content.startswith(BOM_UTF8) else "utf-8"
        text = re.sub(r'(?i)\A"?sep=.*\n', "", decode(content, name))
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        self._line_end = "\r\n" if b"\r\n" in content else "\n"
        try:
            rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, strict=True))
        except csv.Error as error:
            raise UserError(f"{name} is not valid CSV: {error}.") from error
        titles = [cell.strip() for cell in rows[0]] if rows else []
        self.header = [_SPELLINGS.get(title.lower(), title) for title in titles]
        self.rows = {n: row for n, row in enumerate(rows) if n and "".join(row).strip()}
        first_cells = [row[0].strip() for row in self.rows.values()]
        if "ID" in self.header and set(_CANVAS_NAMES) & set(self.header):
            self.lms, read = CANVAS, self._read_canvas
        elif "Identifier" in self.header or any(map(_MOODLE_IDENTIFIER.fullmatch, first_cells[:1])):
            self.lms, read = MOODLE, self._read_moodle
        else:
            raise UserError(
                f"{name} is neither Canvas's gradebook export nor Moodle's grading worksheet. "
                "Give the file as the LMS exported it, with its header in the first row."
            )
        for number, row in self.rows.items():
            if len(row) != len(self.header):
                raise UserError(
                    f"{name}, row {number + 1} has {len(row)} cells, and the header has "
                    f"{len(self.header)}. Export the file again."
                )
        self.entries: list[Entry] = []
        self._maximum = ""
        read(assignment, column)
        if len({entry.user for entry in self.entries}) < len(self.entries):
            raise UserError(f"{name} lists a student twice. Export the file again.")
        self.title = self.header[self.column]
        self.out_of = float(_number(self._maximum) or 0)
        if self.out_of <= 0 or re.fullmatch(r"\d+[.,]\d{3}", self._maximum):  # 1,000 is ambiguous.
            raise UserError(
                f"In {name}, '{self.title}' is out of '{self._maximum}'. "
                "Give the assignment a number of points in the LMS, and export the file again."
            )

    def cell(self, entry: Entry) -> str:
        """Return a name for the student's cell, which stays the same in later exports."""
        number = self.title.rpartition(" ")[2] if self.lms == CANVAS else ""
        return f"{self.lms}{number}/{entry.user}"

    def marks(self) -> dict[str, str]:
        """Return the marks that the LMS has, by cell."""
        return {self.cell(entry): entry.mark for entry in self.entries if entry.mark}

    def as_stored(self) -> dict[str, Any]:
        """Return its form in the ledger."""
        content = base64.b64encode(self.content).decode()
        return {"content": content, "title": self.title, "marks": self.marks()}

    def worksheet_of(self, origin: Origin | None) -> dict[str, list[Any]]:
        """Return when Moodle says that this work was modified, and how late, by participant."""
        entries = self.entries_of(origin) if origin and self.lms == MOODLE else []
        return {e.user: [e.modified, e.days_late] for e in entries if not e.is_reopened}

    def entries_of(self, origin: Origin) -> list[Entry]:
        """Return the row of the student whose file this is, or the rows of a Moodle group."""
        if origin.lms != self.lms:
            return []
        numbered = [entry for entry in self.entries if entry.user == origin.user]
        if self.lms == CANVAS:
            return numbered
        name = "".join(words(origin.name))
        members = [e for e in self.entries if e.group and "".join(words(e.group)) == name]
        if members:
            # Two groups' names may differ only in what a file's name leaves out.
            return members if len({entry.group for entry in members}) == 1 else []
        # A group's number, or one from another assignment, may also be some participant's.
        return [entry for entry in numbered if self._has_name(entry, origin.name)]

    def _has_name(self, entry: Entry, name: str) -> bool:
        row = self.rows[entry.row]
        if "Identifier" in self.header:
            identifier = row[self.header.index("Identifier")]
            full_name = entry.student.rpartition("_")[0]
        else:
            identifier, full_name = row[:2]
        if words(name) == words(identifier)[:-1]:  # In blind marking, everybody is "Participant".
            return True
        if "Group" in self.header:  # Older versions of Moodle write "Group-Full name".
            return "".join(words(name)).endswith("".join(words(full_name)))
        return bool(set(words(name)) & set(words(full_name)))

    def filled_in(self, marks: dict[Entry, float]) -> bytes:
        """Return a file that sets these marks, and leaves alone whatever else the LMS has now."""
        point = "," if "," in self._maximum else "."
        cells = {entry.row: f"{mark:.2f}".replace(".", point) for entry, mark in marks.items()}
        maximum = f"{self.out_of:.2f}".replace(".", point)
        if self.lms == CANVAS:
            # Canvas takes every cell that it is given, and a blank erases a mark.
            titles = [title for title in _CANVAS_HEADER if title in self.header]
            if "SIS Login ID" not in titles:
                titles = [title for title in titles if title != "SIS User ID"]
            titles = list(dict.fromkeys([*titles, "Section"]))
            table = [[*titles, self.title]]
            table.append(["    Points Possible", *[""] * (len(titles) - 1), maximum])
            for entry in sorted(marks, key=lambda entry: entry.row):
                row = dict(zip(self.header, self.rows[entry.row], strict=True)) | {"ID": entry.user}
                table.append([*(row.get(title, "") for title in titles), cells[entry.row]])
        else:
            # Moodle passes over a blank grade, and any row that was changed after the download.
            table = [self.header]
            for entry in self.entries:
                values = list(self.rows[entry.row])
                values[self.column] = cells.get(entry.row, entry.mark.replace(".", point))
                if "Maximum grade" in self.header:
                    values[self.header.index("Maximum grade")] = maximum
                table.append(values)
        # Every version of Moodle reads commas. Canvas writes semicolons beside decimal commas.
        delimiter = ";" if self.lms == CANVAS and point == "," else ","
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, lineterminator=self._line_end).writerows(table)
        return text.getvalue().encode(self._encoding)

    def _read_canvas(self, assignment: Assignment, column: str | None) -> None:
        self.column = self._canvas_column(assignment, column)
        for number, row in self.rows.items():
            cells = dict(zip(self.header, row, strict=True))
            name = " ".join(cells.get(title, "") for title in _CANVAS_NAMES)
            if "points possible" in name.lower():
                self._maximum = row[self.column].strip()
            elif cells["ID"].strip():
                user = _number(cells["ID"])
                # 1.23E+05 has lost its last digits.
                if user is None or user % 1 or int(user.as_tuple().exponent) > 0:
                    raise UserError(
                        f"{self.name}, row {number + 1}: the ID '{cells['ID']}' is not as Canvas "
                        "wrote it. Export the file again."
                    )
                mark = _mark(row[self.column])
                entry = Entry(
                    row=number,
                    user=str(int(user)),
                    student=re.sub(r"\W", "", name.lower()) + f"_{int(user)}",
                    mark=mark,
                    locked="Excused in Canvas." if mark.upper() == "EX" else "",
                    is_test_student=sorted(words(name)) == ["student", "test"],
                )
                self.entries.append(entry)

    def _canvas_column(self, assignment: Assignment, column: str | None) -> int:
        matches = enumerate(map(_CANVAS_ASSIGNMENT.fullmatch, self.header))
        titles = {n: words(found[1]) for n, found in matches if found}
        wanted = words(column or assignment.name)
        fitting = [n for n in titles if wanted in (titles[n], words(self.header[n]))]
        if not fitting:
            # With spaces around it, "week1" is found in "Week 1: peaks", but not in "Week 10".
            fitting = [n for n in titles if f" {' '.join(wanted)} " in f" {' '.join(titles[n])} "]
            if column is None:
                fitting = [n for n in fitting if _describes(titles[n], assignment)]
        if len(fitting) != 1:
            raise UserError(
                f"{len(fitting)} columns of {self.name} clearly fit '{column or assignment.name}'. "
                "Choose one with --column: "
                f"{'; '.join(self.header[n] for n in fitting or titles) or 'it has no assignment'}."
            )
        return fitting[0]

    def _read_moodle(self, assignment: Assignment, column: str | None) -> None:
        lowered = [title.lower() for title in self.header]
        column = column or "Grade"
        if column.lower() not in lowered:
            raise UserError(
                f"{self.name} has no column '{column}'. Name the column of grades with --column: "
                f"{'; '.join(self.header)}."
            )
        self.column = lowered.index(column.lower())
        for number, row in self.rows.items():
            cells = {title: cell.strip() for title, cell in zip(self.header, row, strict=True)}
            if "Identifier" not in cells:  # In another language, only a column's place tells.
                cells |= {"Identifier": row[0].strip(), "Group": row[self.column - 1]}
            identifier = _MOODLE_IDENTIFIER.fullmatch(cells["Identifier"])
            if not identifier:
                raise UserError(f"{self.name}, row {number + 1} has lost its identifier.")
            status = cells.get("Status", "")
            modified = _time(cells.get("Last modified (submission)", ""))
            entry = Entry(
                row=number,
                user=identifier[1],
                student=f"{cells.get('Full name', 'Participant')}_{identifier[1]}",
                mark=_mark(row[self.column]),
                locked="Locked in Moodle." if cells.get("Grade can be changed") == "No" else "",
                days_late=_days_late(status),
                modified=modified.isoformat() if modified else "",
                group=cells.get("Group", ""),
                open_until=_open_until(status),
                is_reopened=status.startswith("Reopened"),
            )
            self.entries.append(entry)
            beside = "".join(row[self.column + 1 : self.column + 2]).strip()
            self._maximum = cells.get("Maximum grade", beside)


def words(text: str) -> list[str]:
    """Return the words and numbers of a name, in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"[^\W\d_]+|\d+", plain)


def _describes(title: list[str], assignment: Assignment) -> bool:
    """Whether the title says nothing that the assignment does not, as "Week 1 quiz" would."""
    heading = assignment.cells[0].source.partition("\n")[0]
    questions = " ".join(question.name for question in assignment.questions)
    known = words(f"{assignment.name} {heading} {questions} assignment homework hw")
    if not re.search(r"\d", assignment.name):
        title = [word for word in title if not word.isdecimal()]
    return all(word in known or word.removesuffix("s") in known for word in title)


def _number(cell: str) -> Decimal | None:
    return Decimal(cell.strip().replace(",", ".")) if _NUMBER.fullmatch(cell.strip()) else None


def _mark(cell: str) -> str:
    number = _number(cell)
    return cell.strip() if number is None else f"{number:.2f}"


def _time(text: str) -> datetime | None:
    for form in _MOODLE_TIMES:
        with suppress(ValueError):
            return datetime.strptime(text, form)
    return None


def _open_until(status: str) -> datetime:
    extension = _MOODLE_EXTENSION.search(status)
    if extension:
        return _time(extension[1].strip()) or datetime.max
    return datetime.max if status.startswith("Reopened") else datetime.min


def _days_late(status: str) -> int | None:
    """Count the days begun in a status such as "Submitted for grading - 1 day 2 hours late"."""
    late = _MOODLE_LATE.search(status)
    if late:
        return int(late[1] or 0) + (1 if late[2] else 0)
    return 0 if status.startswith(("Submitted for grading", "Draft")) else None
