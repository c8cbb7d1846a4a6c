"""Files of rows under a header: CSV, TSV and workbooks."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from pgtutor import UserError
from pgtutor.corpora.columns import Rows, Wanted, missing_column, plain_name
from pgtutor.corpora.encodings import open_text
from pgtutor.support.progress import warn_once

TITLE_ROWS = 30  # The header is looked for this far down.
_DELIMITERS = ",;\t|"


def read_csv(path: Path, wanted: Wanted) -> Rows:
    """The header is the first line with the wanted names, and shows which delimiter is in use."""
    csv.field_size_limit(2**31 - 1)  # An article's own limit is checked later, by name.
    with open_text(path) as text:
        top = list(islice(text, TITLE_ROWS))
    readings = [
        (
            number,
            delimiter,
            next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []),
        )
        for number, line in enumerate(top)
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True)
    ]
    above, delimiter, _ = readings[_header_among([cells for *_, cells in readings], wanted, path)]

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
    if not (filled := [cells for cells in rows if not _is_blank(cells)]):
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
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise UserError(f"{place}: two columns are named '{twice}'. Rename one.")
    return [name or f"column {number}" for number, name in enumerate(names, 1)]


def _is_blank(cells: Sequence[Any]) -> bool:
    return all(cell is None or not str(cell).strip(" \t\xa0\x1a") for cell in cells)


def _parses(rows: Rows) -> bool:
    try:
        return all(rows)
    except UserError:
        return False
