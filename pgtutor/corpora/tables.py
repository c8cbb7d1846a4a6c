"""Read the rows of a file with named columns: CSV, TSV, a workbook, Parquet, Arrow or JSON."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from pgtutor import UserError
from pgtutor.corpora.columns import Rows, Wanted, missing_column, plain_name
from pgtutor.corpora.encodings import open_text, suffix_of
from pgtutor.support.progress import warn_once

TITLE_ROWS = 30  # The header is looked for this far down.
_DELIMITERS = ",;\t|"
_PARQUET_BATCH = 256  # rows


def read_csv(path: Path, wanted: Wanted) -> Rows:
    """The header is the first line with the wanted names, and shows which delimiter is in use."""
    csv.field_size_limit(2**31 - 1)  # An article's own limit is checked later, by name.
    with open_text(path) as text:
        top = list(islice(text, TITLE_ROWS))
    readings, headers = [], []  # every line at the top, split at every delimiter
    for number, line in enumerate(top):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            readings.append((number, delimiter))
            headers.append(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
    above, delimiter = readings[_header_among(headers, wanted, path)]

    def rows(quoting: Any) -> Rows:
        with open_text(path) as text:
            options = {"delimiter": delimiter, "quoting": quoting, "skipinitialspace": True}
            cells = csv.reader(islice(text, above, None), strict=True, **options)
            yield from _under_header(cells, str(path), above, ragged=False)

    # Spreadsheets quote the cells of a TSV, and most programs do not.
    unquoted = delimiter == "\t" and not _parses(rows(csv.QUOTE_MINIMAL))
    unquoted = unquoted and _parses(rows(csv.QUOTE_NONE))
    yield from rows(csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL)


def read_workbook(path: Path, wanted: Wanted) -> Rows:
    """The rows of the one sheet of an `.xlsx` file that has the wanted columns."""
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    def cells_of(sheet: Any) -> Iterator[list[Any]]:
        sheet.reset_dimensions()  # Some programs store wrong ones.
        for row in sheet.iter_rows(values_only=True):
            yield [unescape(cell) if isinstance(cell, str) else cell for cell in row]

    try:
        with path.open("rb") as stream:
            sheets = load_workbook(stream, read_only=True, data_only=True).worksheets
            tops = [list(islice(cells_of(sheet), TITLE_ROWS)) for sheet in sheets]
            usable = [n for n, top in enumerate(tops) if any(_has(row, wanted) for row in top)]
            if len(usable) > 1:
                titles = ", ".join(sheets[n].title for n in usable)
                raise UserError(
                    f"{path} has stories on several sheets ({titles}). Give each a file."
                )
            chosen = usable[0] if usable else 0
            above = _header_among(tops[chosen], wanted, path)
            rows = islice(cells_of(sheets[chosen]), above, None)
            yield from _under_header(rows, str(path), above, ragged=True)
    except UserError:
        raise
    except Exception as error:  # The zip and XML layers each have exceptions of their own.
        raise UserError(f"{path} is not a readable workbook: {error}") from error


def _has(cells: Sequence[Any], wanted: Wanted) -> bool:
    names = set(map(plain_name, cells))
    return all(names.intersection(group) for group in wanted)


def _header_among(rows: Sequence[Sequence[Any]], wanted: Wanted, path: Path) -> int:
    for number, cells in enumerate(rows):
        if _has(cells, wanted):
            return number
    filled = [cells for cells in rows if not _is_blank(cells)]
    if not filled:
        raise UserError(f"{path} is empty.")
    likeliest = max(filled, key=lambda cells: sum(_has(cells, [group]) for group in wanted))
    lacking = next(group for group in wanted if not _has(likeliest, [group]))
    raise missing_column(str(path), lacking, likeliest)


def _under_header(rows: Iterable[Sequence[Any]], name: str, above: int, ragged: bool) -> Rows:
    """`ragged` rows may be shorter or longer than the header, as in a workbook."""
    number, header, repeats = above, list[str](), 0
    if above:
        warn_once(f"{name}: skipped {above} rows above the header.")
    try:
        for number, cells in enumerate(rows, above + 1):
            place, names = f"{name}, row {number}", [plain_name(cell or "") for cell in cells]
            if not header:
                header = _distinct(names, place)
                heading = names
            elif names == heading:
                repeats += 1
            elif not _is_blank(cells):
                extra, lacking = cells[len(header) :], heading[len(cells) :]
                if not ragged and (any(lacking) or not _is_blank(extra)):
                    raise UserError(
                        f"{place} has {len(cells)} cells but the header has {len(header)}. Text "
                        "that holds the delimiter or a line break needs quotes."
                    )
                yield place, dict(zip(header, [*cells, *[None] * len(lacking)], strict=False))
    except csv.Error as error:
        raise UserError(f"{name}, row {number + 1} is not valid CSV: {error}.") from error
    if repeats:
        warn_once(f"{name}: skipped {repeats} repeats of the header.")


def _distinct(names: list[str], place: str) -> list[str]:
    for name in names:
        if name and names.count(name) > 1:
            raise UserError(f"{place}: two columns are named '{name}'. Rename one.")
    return [name or f"column {number}" for number, name in enumerate(names, 1)]


def _is_blank(cells: Sequence[Any]) -> bool:
    return all(cell is None or not str(cell).strip(" \t\xa0\x1a") for cell in cells)


def _parses(rows: Rows) -> bool:
    try:
        return all(rows)
    except UserError:
        return False


def read_arrow(path: Path, wanted: Wanted) -> Rows:
    """Stream a Parquet file, or an Arrow file that `datasets` saved."""
    import pyarrow
    import pyarrow.parquet

    kind = path.suffix.lower().removeprefix(".")
    try:
        with path.open("rb") as stream:
            if kind == "parquet":
                parquet = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
                batches = parquet.iter_batches(_PARQUET_BATCH)
            else:
                batches = pyarrow.ipc.open_stream(stream)
            rows = (row for batch in batches for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"{path}, row {number}", row
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{path} is not a readable {kind} file: {error}") from error


def read_json(path: Path, wanted: Wanted, strings_under: str | None = None) -> Rows:
    """JSON Lines, or a table in JSON. Either may have the other's suffix.

    With `strings_under`, a record may be a bare string, which becomes that column.
    """
    with open_text(path) as text:
        top = list(islice(filter(str.strip, text), 2))
    indented = [line.strip() for line in top[:1]] == ["{"]
    may_be_whole = indented or (len(top) == 1 and suffix_of(path) == ".json")
    if not may_be_whole and all(line.lstrip("\ufeff \t").startswith(("{", '"')) for line in top):
        yield from read_json_lines(path, strings_under)
        return
    with open_text(path) as text:
        whole = _parse_json(text.read(), path, 0)
    for number, row in enumerate(_records(whole, wanted), 1):
        yield _object(row, f"{path}, record {number}", strings_under)


def read_json_lines(path: Path, strings_under: str | None = None) -> Rows:
    """A JSON object a line. Blank lines are skipped."""
    with open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            line = line.lstrip("\ufeff").strip()  # Joined files have a mark each.
            if line:
                row = _parse_json(line, path, number - 1)
                yield _object(row, f"{path}, line {number}", strings_under)


def _parse_json(text: str, path: Path, lines_before: int) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            raise json.JSONDecodeError("an object has the same key twice", text, 0)
        return found

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        line, cause = lines_before + getattr(error, "lineno", 1), getattr(error, "msg", error)
        raise UserError(f"{path}, line {line} is not valid JSON: {cause}.") from error


def _object(row: Any, place: str, strings_under: str | None) -> tuple[str, dict[str, Any]]:
    if strings_under and isinstance(row, str):
        return place, {strings_under: row}
    if not isinstance(row, dict):
        raise UserError(f"{place} must be a JSON object, not {type(row).__name__}.")
    return place, row


def _records(whole: Any, wanted: Wanted) -> Iterator[Any]:
    """A list of records, the one such list in an object, or pandas' {column: {row: value}}."""
    if not isinstance(whole, dict):
        return iter(whole if isinstance(whole, list) else [whole])
    if whole and all(isinstance(column, dict) for column in whole.values()):
        rows = dict.fromkeys(row for column in whole.values() for row in column)
        return ({name: column.get(row) for name, column in whole.items()} for row in rows)
    lists = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    is_a_story = any(plain_name(name) in wanted[0] for name in whole)
    return iter(lists[0] if len(lists) == 1 and not is_a_story else [whole])
