"""One reader a format. Each yields rows as dictionaries, with their place for error messages."""

import csv
import glob
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pgtutor.errors import UserError
from pgtutor.files import reading

Rows = Iterator[tuple[str, dict[str, Any]]]


def read_json_lines(path: Path) -> Rows:
    with reading(path), path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            place = f"{path}, line {number}"
            try:
                row = json.loads(line)
            except json.JSONDecodeError as error:
                raise UserError(f"{place} is not valid JSON: {error.msg}.") from error
            if not isinstance(row, dict):
                raise UserError(f"{place} must be a JSON object, not {type(row).__name__}.")
            yield place, row


def read_csv(path: Path) -> Rows:
    csv.field_size_limit(2**31 - 1)  # An article's own limit is checked later, by name.
    with reading(path), path.open(encoding="utf-8-sig", newline="") as lines:
        rows = filter(None, csv.reader(lines, strict=True))
        number = 0
        try:
            header, number = next(rows, []), 1
            for number, cells in enumerate(rows, 2):
                place = f"{path}, row {number}"
                if len(cells) != len(header) and any(map(str.strip, cells)):
                    raise UserError(
                        f"{place} has {len(cells)} cells but the header has {len(header)}. "
                        "Cells are separated by commas, and text with a comma needs quotes."
                    )
                yield place, dict(zip(header, cells + [""] * len(header), strict=False))
        except csv.Error as error:
            raise UserError(f"{path}, row {number + 1} is not valid CSV: {error}.") from error


def read_parquet(path: Path) -> Rows:
    import datasets
    import pyarrow

    try:
        # Streamed, so that no second copy is written and memory does not follow the file's size.
        rows = datasets.IterableDataset.from_parquet(glob.escape(str(path.absolute())))
        for number, row in enumerate(rows, 1):
            yield f"{path}, row {number}", row
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{path} is not a readable parquet file: {error}") from error


READERS: dict[str, Callable[[Path], Rows]] = {
    ".parquet": read_parquet,
    ".jsonl": read_json_lines,
    ".csv": read_csv,
}
