"""Read and extend marks.csv, in which the instructor marks the written answers."""

from pathlib import Path

from pgtutor import UserError
from pgtutor.classroom.assignments import Written
from pgtutor.classroom.grading.records import Record, digest
from pgtutor.corpora.tables import read_csv
from pgtutor.support.files import write_csv

COLUMNS = ("student", "question", "out of", "mark", "comment", "key")


class MarkSheet:
    """Rows are matched by a hash of student, question and answer, as spreadsheets alter names."""

    def __init__(self, path: Path, questions: list[Written]) -> None:
        self.path, self.questions = path, questions
        self.rows: dict[str, dict[str, str]] = {}
        points = {question.name: question.points for question in questions}
        for place, row in read_csv(path, [["student"], ["mark"]]) if path.exists() else ():
            if not any(row.values()):
                continue
            if not set(COLUMNS) <= row.keys() or not row["key"].startswith("k-"):
                raise UserError(f"{place} has lost its key, or one of the columns {COLUMNS}.")
            if (owner := row["key"].rpartition("-")[0]) in self.rows:
                raise UserError(f"{place} repeats an earlier row's key.")
            limit = points.get(row["question"], float("inf"))
            try:
                fits = 0 <= (_number(row["mark"]) or 0) <= limit
            except ValueError:
                fits = False
            if not fits:
                raise UserError(
                    f"{place}: the mark '{row['mark']}' is not a number from 0 to {limit:g}."
                )
            self.rows[owner] = row

    def entry(self, record: Record, question: Written) -> tuple[float | None, str, bool]:
        """Return the mark, the comment, and whether the answer has changed since it was marked."""
        owner, key = _keys(record, question)
        row = self.rows.get(owner, {})
        mark = _number(row.get("mark", ""))
        return mark, row.get("comment", ""), mark is not None and row["key"] != key

    def extend(self, records: list[Record]) -> None:
        """Add a row for each new answer, keeping all marks. An unchanged file is not rewritten."""
        rows = dict(self.rows)
        for question in self.questions:
            for record in records:
                owner, key = _keys(record, question)
                cells = record.student, question.name, f"{question.points:g}", "", "", key
                row = rows.setdefault(owner, dict(zip(COLUMNS, cells, strict=True)))
                if not row["mark"].strip():
                    rows[owner] = row | {"key": key}
        if rows != self.rows:
            columns = list(dict.fromkeys(column for row in rows.values() for column in row))
            table = ([row.get(column, "") for column in columns] for row in rows.values())
            write_csv(self.path, columns, table)
            self.rows = rows


def _keys(record: Record, question: Written) -> tuple[str, str]:
    owner = f"k-{digest(record.student, question.name)}"
    return owner, f"{owner}-{digest(record.result.written.get(question.name.lower(), ''))[:6]}"


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if cell.strip() else None
