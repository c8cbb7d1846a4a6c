"""Say whose work each record is: one student's, or that of every member of a group."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from pgtutor import UserError
from pgtutor.support.progress import log
from pgtutor_teach.grading.gradebook import Entry, Gradebook, words
from pgtutor_teach.grading.history import Record, records_in
from pgtutor_teach.grading.ledger import Ledger
from pgtutor_teach.grading.names import CANVAS
from pgtutor_teach.grading.overrides import (
    CLOSED,
    EXTENSION,
    MEMBERS,
    TOTAL,
    Override,
    Overrides,
)


@dataclass
class Student:
    """One row of grades.csv."""

    name: str
    work: Record
    entry: Entry | None = None
    in_group: bool = False
    review: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """The names under which overrides apply. A member's own comes last, and so wins."""
        return [*self.work.names, self.entry.student] if self.entry else self.work.names

    @property
    def days_late(self) -> int | None:
        """Canvas says only whether work is late. Moodle says by how much, in its worksheet."""
        if not self.work.origin:
            return 0
        if self.work.origin.lms == CANVAS:
            return None if self.work.late else 0
        return self.work.days_late.get(self.entry.user) if self.entry else None


def students_in(ledger: Ledger, gradebook: Gradebook | None, overrides: Overrides) -> list[Student]:
    """Return everybody who handed something in, or whom the gradebook lists."""
    records = records_in(ledger)
    if not gradebook:
        return [Student(record.student, record) for record in records]
    records = records_in(ledger, _same_groups(records, gradebook, overrides))
    claims: dict[Entry, list[Student]] = defaultdict(list)
    students = []
    for record in records:
        named = _members(record, gradebook, overrides)
        matched = [entry for origin in record.origins for entry in gradebook.entries_of(origin)]
        entries = list(dict.fromkeys(matched + named))
        name = "".join(words(record.origin.name)) if record.origin else None
        in_group = bool(named) or any("".join(words(entry.group)) == name for entry in matched)
        for entry in entries:
            shown_as = entry.student if in_group else record.student
            claims[entry].append(Student(shown_as, record, entry, in_group))
        if not entries:
            students.append(Student(record.student, record))
    for entry in gradebook.entries:
        if entry in claims:
            student, *rivals = claims[entry]
            for rival in rivals:
                student.review.append(
                    f"{student.work.student} was graded, but {rival.work.student} is also their "
                    f"work. Correct the '{MEMBERS}', or set their '{TOTAL}'."
                )
            students.append(student)
        elif not entry.is_test_student:
            students.append(Student(entry.student, Record(entry.student), entry))
    counted = {student.work.student for student in students}
    students += [Student(each.student, each) for each in records if each.student not in counted]
    return sorted(students, key=lambda student: student.name)


def still_open(students: list[Student], overrides: Overrides, takes_late_work: bool) -> list[str]:
    """Return who can still hand in, and so must not learn an answer from anybody's feedback."""
    listed = {name for student in students for name in student.names}
    unlisted = [name for name, what in overrides.rows if what == EXTENSION and name not in listed]
    found = []
    for student in students + [Student(name, Record(name, names=[name])) for name in unlisted]:
        decided = overrides.of(student.names)
        until = student.entry.open_until if student.entry else datetime.min
        if EXTENSION in decided:
            # The deadline is not known, but it had passed when the extension was first read.
            entered = datetime.fromtimestamp(decided[EXTENSION].entered)
            until = max(until, entered + timedelta(days=min(decided[EXTENSION].number, 9999)))
        excused = student.entry and student.entry.locked
        may_be_late = takes_late_work and not (student.work.file or TOTAL in decided or excused)
        if not _is_closed(student, decided) and (may_be_late or until > datetime.now()):
            found.append(student.name)
    return found


def _is_closed(student: Student, decided: dict[str, Override]) -> bool:
    """A `closed` ends only the extensions that were known when it was entered."""
    if CLOSED not in decided:
        return False
    closed = decided[CLOSED]
    if EXTENSION in decided and decided[EXTENSION].entered > closed.entered:
        return False
    if not student.entry or student.entry.open_until <= datetime.now():
        return True
    seen = closed.seen.get("open until")
    return seen is not None and student.entry.open_until <= datetime.fromisoformat(seen)


def warn_of_unnamed_groups(students: list[Student]) -> None:
    """Canvas names a group's file after the group, with the number of only one member."""
    if all(student.work.file for student in students):
        return
    for student in students:
        origin = student.work.origin
        if not origin or origin.lms != CANVAS or not student.entry or student.in_group:
            continue
        if words(origin.student) != words(student.entry.student):
            log.warning(
                f"{student.name} is {student.entry.student} in the gradebook. If that file is a "
                f"group's, name its '{MEMBERS}' in overrides.csv."
            )


def _members(record: Record, gradebook: Gradebook, overrides: Overrides) -> list[Entry]:
    """Return the rows that a `members` override names, by their numbers."""
    listed = [entry.student for origin in record.origins for entry in gradebook.entries_of(origin)]
    override = overrides.of(listed + record.names).get(MEMBERS)
    if not override:
        return []
    entries = {entry.user: entry for entry in gradebook.entries}
    members = []
    for member in filter(str.strip, re.split(r"[;,]", override.value)):
        numbers = re.findall(r"\d+\b", member)
        if not numbers or not set(numbers) <= entries.keys():
            raise UserError(
                f"{override.place}: '{member.strip()}' is not in the gradebook. Give each member's "
                "name as it is in grades.csv, or their number, with semicolons between them."
            )
        members += [entries[number] for number in numbers]
    return members


def _same_groups(records: list[Record], book: Gradebook, overrides: Overrides) -> dict[str, str]:
    """A later download from Canvas may name a group's file with another member's number."""
    origins = {each.origin.user: each.origin for each in records if each.origin}
    same_as: dict[str, str] = {}
    for record in records:
        for member in _members(record, book, overrides):
            group, other = record.origin, origins.get(member.user)
            if group and other and group.lms == CANVAS and other.name == group.name:
                key = f"{CANVAS}/{group.user}"
                same_as.setdefault(f"{CANVAS}/{other.user}", same_as.get(key, key))
    return same_as
