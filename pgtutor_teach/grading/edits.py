"""Keep what the instructor changed in the files that every run writes anew."""

from itertools import count
from pathlib import Path

from pgtutor import UserError
from pgtutor.support.files import is_replaceable, write_bytes, write_output
from pgtutor.support.progress import log
from pgtutor_teach.grading.ledger import Fact, Ledger
from pgtutor_teach.grading.overrides import EXTENSION, LATE, Overrides
from pgtutor_teach.grading.sheet import number_in, rows_of

Table = dict[str, dict[str, str]]  # the cells of grades.csv, by student and column


def publish(path: Path, content: bytes) -> None:
    """Write one of our files. If a person has changed it, their version is kept beside it."""
    if not is_replaceable(path):
        for number in count(1):
            suffix = f"-edited-{number}" if number > 1 else "-edited"
            copy = path.with_stem(path.stem + suffix)
            if not copy.exists():
                break
        write_bytes(copy, path.read_bytes())
        write_bytes(path, b"")  # An empty file may be replaced.
        log.warning(f"{path.name} was edited, and is written anew. Your version is {copy}.")
    if not path.exists() or path.read_bytes() != content:
        write_output(path, content)


def read_table(path: Path) -> Table:
    """Return the cells of a grades.csv."""
    return {row["student"]: row for _, row in rows_of(path, ("student", "total"))}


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
