"""JSON Lines, and the shapes in which JSON holds a table. Either may have the other's suffix."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pgtutor import UserError
from pgtutor.corpora.columns import Rows, Wanted, plain_name
from pgtutor.corpora.encodings import open_text, suffix_of


def read_json(path: Path, wanted: Wanted, strings_under: str | None = None) -> Rows:
    """With `strings_under`, a record may be a bare string, which becomes that column."""
    with open_text(path) as text:
        top = list(islice(filter(str.strip, text), 2))
    indented = [line.strip() for line in top[:1]] == ["{"]
    may_be_whole = indented or (len(top) == 1 and suffix_of(path) == ".json")
    if not may_be_whole and all(line.lstrip("\ufeff \t").startswith(("{", '"')) for line in top):
        yield from read_json_lines(path, strings_under)
        return
    with open_text(path) as text:
        whole = _parsed(text.read(), path, 0)
    for number, row in enumerate(_records(whole, wanted), 1):
        yield _object(row, f"{path}, record {number}", strings_under)


def read_json_lines(path: Path, strings_under: str | None = None) -> Rows:
    with open_text(path) as lines:
        for number, line in enumerate(lines, 1):
            if line := line.lstrip("\ufeff").strip():  # Joined files have a mark each.
                row = _parsed(line, path, number - 1)
                yield _object(row, f"{path}, line {number}", strings_under)


def _parsed(text: str, path: Path, lines_before: int) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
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
