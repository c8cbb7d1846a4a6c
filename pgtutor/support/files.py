"""Read files with clear error messages, and write them atomically."""

import csv
import io
import json
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pgtutor import UserError

MAX_ARTICLE_BYTES = 1_000_000


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which atomically replaces `path` afterwards."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8", errors="replace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_json_lines(path: Path, rows: Iterable[Any]) -> None:
    write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Turn errors from reading `path` into a UserError that names the file."""
    try:
        yield
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8 and try again.") from error
    except (EOFError, zlib.error) as error:
        raise UserError(f"{path} is cut short or damaged: {error}.") from error
    except OSError as error:
        raise UserError(f"Cannot read {str(path)[:200]}: {error.strerror or error}.") from error


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a CSV for Excel: UTF-8 with a byte-order mark, and formula-like text escaped."""

    def cell(value: Any) -> Any:
        if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
            return f"'{value}"
        return f"{value:g}" if isinstance(value, float) else value

    table = io.StringIO()
    csv.writer(table).writerows([cell(value) for value in row] for row in (header, *rows))
    write_bytes(path, table.getvalue().encode("utf-8-sig", errors="replace"))


def make_folder(folder: Path) -> None:
    """Create the folder and try writing in it, so that a failure comes before any long work."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error


@contextmanager
def sole_use_of(folder: Path, activity: str) -> Iterator[None]:
    """Lock `folder`, or raise a UserError if another process holds the lock."""
    from filelock import FileLock, Timeout

    make_folder(folder)
    try:
        held = FileLock(folder / ".lock", blocking=False).acquire()
    except Timeout as error:
        raise UserError(f"Another process is {activity} in {folder}.") from error
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error
    with held:
        yield


def read_stored(path: Path, version: int | None = None, advice: str = "") -> dict[str, Any]:
    """Read a JSON object and remove its `format_version`, refusing one newer than `version`."""
    with reading(path):
        content = path.read_bytes()
    try:
        stored = dict(json.loads(content))
        found = stored.pop("format_version", 0)
        newer = version is not None and found > version
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error}). {advice}".strip()) from error
    if newer:
        raise UserError(
            f"{path.parent} was written by a newer pgtutor: it has format {found}, and this one "
            f"reads up to {version}. Update pgtutor."
        )
    return stored
