"""Read files with clear error messages, and write them atomically and never over a user's work."""

import csv
import hashlib
import io
import json
import os
import secrets
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pgtutor import UserError

MAX_ARTICLE_BYTES = 1_000_000
WRITTEN = ".pgtutor-written"  # the hash and name of each output that we wrote in its folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which atomically replaces `path` afterwards."""
    # Each writer has a name of its own, so that two can write at once.
    partial = path.parent / f".{path.name[:50]}.{secrets.token_hex(4)}.partial"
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
    """Replace the file atomically. For a place that a user chose, see `write_output`."""
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Replace the file atomically with UTF-8 text."""
    write_bytes(path, text.encode("utf-8", errors="replace"))


def write_json(path: Path, value: Any) -> None:
    """Replace the file atomically with indented JSON."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_json_lines(path: Path, rows: Iterable[Any]) -> None:
    """Replace the file atomically with one line of JSON a row."""
    write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def claim_output(path: Path) -> None:
    """Raise a UserError unless `write_output` can write `path`. Call it before any long work."""
    if not is_replaceable(path):
        raise UserError(
            f"{path} exists, and pgtutor has no record of writing it as it is now, so it may hold "
            "your work. Move or delete it, or choose another place to write."
        )
    make_folder(path.parent)


def write_output(path: Path, content: str | bytes) -> None:
    """Write to a place that a user chose. Only our own untouched output is ever replaced."""
    if isinstance(content, str):
        content = content.encode("utf-8", errors="replace")
    claim_output(path)
    with replacing(path) as partial:
        partial.write_bytes(content)
        # The record comes first, so that a kill never leaves a file of ours without one.
        with path.with_name(WRITTEN).open("ab") as record:
            record.write(_record_of(path, content))


def is_replaceable(path: Path) -> bool:
    """Whether `path` is missing, empty, or just as `write_output` left it."""
    if not os.path.lexists(path):
        return True
    with reading(path):
        if not path.is_file():
            return False
        if path.stat().st_size == 0:
            return True
        record = path.with_name(WRITTEN)
        return record.is_file() and _record_of(path, path.read_bytes()) in record.read_bytes()


def _record_of(path: Path, content: bytes) -> bytes:
    return os.fsencode(f"{hashlib.sha256(content).hexdigest()}  {path.name}\n")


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
    """Write the table that `csv_bytes` returns."""
    write_bytes(path, csv_bytes(header, rows))


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """Return a CSV for Excel: UTF-8 with a byte-order mark, and formula-like text escaped."""

    def cell(value: Any) -> Any:
        if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
            return f"'{value}"
        return f"{value:g}" if isinstance(value, float) else value

    table = io.StringIO()
    csv.writer(table).writerows([cell(value) for value in row] for row in (header, *rows))
    return table.getvalue().encode("utf-8-sig", errors="replace")


def make_folder(folder: Path) -> None:
    """Create the folder and try writing in it, so that a failure comes before any long work."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error


@contextmanager
def sole_use_of(folder: Path, activity: str, wait: float = 0) -> Iterator[None]:
    """Lock `folder`, or raise a UserError if another process holds the lock for `wait` seconds."""
    from filelock import FileLock, Timeout

    make_folder(folder)
    try:
        held = FileLock(folder / ".lock", timeout=wait).acquire()
    except Timeout as error:
        raise UserError(f"Another process is {activity} in {folder}.") from error
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error
    with held:
        for partial in folder.glob(".*.????????.partial"):  # left by a process that was killed
            partial.unlink(missing_ok=True)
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
