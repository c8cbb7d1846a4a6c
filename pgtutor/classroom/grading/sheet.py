"""Read and extend marks.csv, in which the instructor marks the written answers."""

from collections.abc import Iterator, Sequence
from math import inf, isfinite
from pathlib import Path

from pgtutor import UserError
from pgtutor.classroom.assignments import Written
from pgtutor.classroom.grading.records import Record, digest
from pgtutor.corpora.columns import MissingColumn
from pgtutor.corpora.tables import read_csv
from pgtutor.support.files import write_csv

COLUMNS = ("student", "question", "out of", "mark", "comment", "key")


class MarkSheet:
    """Rows are matched by a hash of student, question and answer, as spreadsheets alter names."""

    def __init__(self, path: Path, questions: list[Written]) -> None:
        self.path, self.questions = path, questions
        self.rows: dict[str, dict[str, str]] = {}
        points = {question.name: question.points for question in questions}
        for place, row in rows_of(path, COLUMNS) if path.exists() else ():
            if not row["key"].startswith("k-"):
                raise UserError(f"{place} has lost its key.")
            if (owner := row["key"].rpartition("-")[0]) in self.rows:
                raise UserError(f"{place} repeats an earlier row's key.")
            number_in(row["mark"], points.get(row["question"], inf), place)
            self.rows[owner] = row

    def entry(self, record: Record, question: Written) -> tuple[float | None, str, bool]:
        """Return the mark, the comment, and whether the answer has changed since it was marked."""
        owner, key = _keys(record, question)
        row = self.rows.get(owner, {})
        mark = number_in(row.get("mark", ""))
        return mark, row.get("comment", ""), mark is not None and row["key"] != key

    def extend(self, records: list[Record], anonymous: bool) -> None:
        """Add a row for each new answer, keeping all marks. An unchanged file is not rewritten."""
        rows = dict(self.rows)
        named = {r.alias if anonymous else r.student: r for r in records if r.result.readable}
        for question in self.questions:
            for name, record in sorted(named.items()):
                if question.edition > record.result.edition:
                    continue
                owner, key = _keys(record, question)
                cells = name, question.name, f"{question.points:g}", "", "", key
                row = rows.setdefault(owner, dict(zip(COLUMNS, cells, strict=True)))
                if row["key"] != key:
                    # A changed answer's key remembers the old mark, until a person edits the row.
                    stale = f"{key}.{digest(number_in(row['mark']), row['comment'].strip())[:4]}"
                    edited = row["key"].startswith(key) and row["key"] != stale
                    row = row | {"key": key if edited or not row["mark"].strip() else stale}
                if (row["student"] == record.alias) != anonymous:
                    row = row | {"student": name}
                rows[owner] = row
        if rows != self.rows:
            order = [question.name for question in self.questions]
            table = list(rows.values())
            if anonymous:  # The order of the names would give them away.
                table.sort(
                    key=lambda r: ([*order, r["question"]].index(r["question"]), r["student"])
                )
            columns = list(dict.fromkeys(column for row in table for column in row))
            write_csv(self.path, columns, ([row.get(c, "") for c in columns] for row in table))
            self.rows = rows


def rows_of(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the place and the cells of each row of a sheet that the instructor has edited."""
    advice = f"Its header must have the columns {', '.join(columns)}."
    try:
        rows = list(read_csv(path, [[column] for column in columns]))
    except MissingColumn as error:  # Its own message is about files of articles.
        raise UserError(f"{path} has lost a column. {advice}") from error
    for place, row in rows:
        yield place, {column: cell or "" for column, cell in row.items()}


def number_in(cell: str, limit: float = inf, place: str = "", what: str = "mark") -> float | None:
    """Return the number in a cell, with either decimal mark, or None if the cell is empty."""
    try:
        number = float(cell.replace(",", ".")) if cell.strip() else None
        if number is None or (isfinite(number) and 0 <= number <= limit):
            return number
    except ValueError:
        pass
    span = f"from 0 to {limit:g}" if isfinite(limit) else "of 0 or more"
    raise UserError(f"{place}: the {what} '{cell}' is not a number {span}.")


def _keys(record: Record, question: Written) -> tuple[str, str]:
    owner = f"k-{digest(record.formerly or record.student, question.name)}"
    return owner, f"{owner}-{digest(record.result.written.get(question.name.lower(), ''))[:6]}"
