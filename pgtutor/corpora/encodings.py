"""From a file's bytes to text, however it was saved: gzip, UTF-8, UTF-16 or Windows-1252."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from pgtutor import UserError
from pgtutor.support.files import reading
from pgtutor.support.progress import warn_once

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, with which it begins
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CHUNK = 1 << 20


def suffix_of(path: Path) -> str:
    """In lower case, and looking through a last ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with reading(path), opener(path, "rb") as stream:
        yield cast(IO[bytes], stream)


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Every kind of line end comes out as a newline."""
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, _encoding(stream, path))


def decode(content: bytes, name: str) -> str:
    with reading(name):
        stream = io.BytesIO(content)
        return io.TextIOWrapper(stream, _encoding(stream, name)).read()


def _encoding(stream: IO[bytes], name: Path | str) -> str:
    """The whole stream is looked at: one accent near the end of a file can decide."""
    start = stream.read(4)
    stream.seek(0)
    if marked := next((code for mark, code in _MARKS.items() if start.startswith(mark)), None):
        return marked
    if unmarked := re.fullmatch(rb"([\t-~]\0){2}|(\0[\t-~]){2}", start):
        return "utf-16-le" if unmarked[1] else "utf-16-be"

    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    lines, bad_line, has_utf8 = 1, None, False
    while True:
        text = decoder.decode(chunk := stream.read(_CHUNK), final=not chunk)
        if "\0" in text or start == b"%PDF":
            raise UserError(f"{name} is not a text file. Save it as plain text, and try again.")
        if not text.isascii():
            has_utf8 = has_utf8 or bool(re.search("[^\0-\x7f\udc80-\udcff]", text))
            if bad_line is None and (bad := re.search("[\udc80-\udcff]", text)):
                bad_line = lines + text.count("\n", 0, bad.start())
        lines += text.count("\n")
        if not chunk:
            break
    stream.seek(0)
    if bad_line is None:
        return "utf-8-sig"
    if has_utf8:
        raise UserError(f"{name}, line {bad_line} is not UTF-8, though the rest is. Save it again.")
    warn_once(f"{name} is not UTF-8: reading it as Windows-1252.")
    return "cp1252"
