"""Read the sheets that an instructor edits, and write files without losing those edits."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import count
from math import inf, isfinite
from pathlib import Path

from pgtutor import UserError
from pgtutor.corpora.columns import MissingColumn
from pgtutor.corpora.tables import read_csv
from pgtutor.support.files import is_replaceable, write_bytes, write_csv, write_output
from pgtutor.support.progress import log

Table = dict[str, dict[str, str]]  # the cells of grades.csv, by student and column


def rows_of(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the place and the cells of each row of a sheet, if it exists, as they were typed."""
    advice = f"Its header must have the columns {', '.join(columns)}."
    try:
        rows = list(read_csv(path, [[column] for column in columns])) if path.exists() else []
    except MissingColumn as error:  # Its own message is about files of articles.
        raise UserError(f"{path} has lost a column. {advice}") from error
    for place, row in rows:
        # We put an apostrophe before text that a spreadsheet would take for a formula.
        yield place, {title: re.sub(r"^'(?=\s*[-=+@])", "", row[title] or "") for title in row}


def write_rows(path: Path, rows: list[dict[str, str]]) -> None:
    """Write a sheet with every column that any of its rows has."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    write_csv(path, columns, ([row.get(column, "") for column in columns] for row in rows))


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


def zipped(files: dict[str, bytes]) -> bytes:
    """Return a zip with no dates, so that the same files give the same bytes. Scripts can run."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            mode = 0o100755 if content.startswith(b"#!") else 0o100644
            entry.external_attr = mode << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
