"""From a file's bytes to text, however it was saved: gzip, Unicode or Windows-1252."""

import gzip
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, cast

from pgtutor import UserError
from pgtutor.support.files import MAX_ARTICLE_BYTES, reading
from pgtutor.support.progress import warn_once

# Offered other code pages as well, chardet takes short Windows-1252 texts for those.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
SAMPLE_BYTES = 32_000_000


def suffix_of(path: Path) -> str:
    """In lower case, and looking through a last ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, and decompress it if its name ends in ".gz"."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with reading(path), opener(path, "rb") as stream:
        yield cast(IO[bytes], stream)


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Every kind of line end comes out as a newline."""
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, _encoding(stream, path))


def read_lines(path: Path) -> Iterator[str]:
    """A file's lines, stripped. A stray carriage return is a space, unless all lines end in one."""
    with open_bytes(path) as stream:
        lines = io.TextIOWrapper(stream, _encoding(stream, path), newline="\n")
        first = lines.readline()
        only_returns = "\r" in first and "\n" not in first
        if only_returns:
            found: Iterable[str] = first.removesuffix("\r").split("\r")
        else:
            found = chain([first], lines) if first else []
        for line in found:
            yield " ".join(line.splitlines()).strip()


def read_one_article(stream: IO[bytes], name: str) -> str:
    """The text of a stream that holds a single article, and so must be small."""
    content = stream.read(MAX_ARTICLE_BYTES + 1)
    if len(content) > MAX_ARTICLE_BYTES:
        raise UserError(f"{name} is over the limit of 1 MB for one article.")
    return decode(content, name)


def decode(content: bytes, name: str) -> str:
    """Turn bytes into text. `name` says in a message where they came from."""
    with reading(name):
        stream = io.BytesIO(content)
        return io.TextIOWrapper(stream, _encoding(stream, name)).read()


def _encoding(stream: IO[bytes], name: Path | str) -> str:
    _unload_old_chardet()
    import chardet  # Data in parquet files should not pay for its models.

    sample = stream.read(SAMPLE_BYTES + 1)
    stream.seek(0)
    found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)["encoding"]
    if found is None:
        raise UserError(f"{name} is not a text file. Save it as plain text, and try again.")
    if found == "Windows-1252":
        warn_once(f"{name} is not UTF-8: reading it as Windows-1252. Check its accents.")
    return "utf-8" if found == "ascii" else found  # Accents may come after the sample.


def _unload_old_chardet() -> None:
    """Colab imports its chardet 5 before installing pgtutor puts a newer one on the disk."""
    if getattr(sys.modules.get("chardet"), "__version__", "").startswith("5."):
        for name in list(sys.modules):
            if name.partition(".")[0] == "chardet":
                del sys.modules[name]
