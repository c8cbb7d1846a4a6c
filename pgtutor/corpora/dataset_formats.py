"""The formats in which news data sets are published: stories, binary chunks and parallel lines."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from itertools import count, zip_longest
from pathlib import Path, PurePosixPath
from typing import IO, cast

from pgtutor import UserError
from pgtutor.corpora.columns import Rows, Wanted
from pgtutor.corpora.encodings import open_bytes, read_lines, read_one_article, suffix_of
from pgtutor.support.files import MAX_ARTICLE_BYTES, reading

_HIGHLIGHT = re.compile(r"^[^\S\n]*@highlight[^\S\n]*$", re.MULTILINE)
_BYTE_STRING = 2  # the wire type of every field on the way to a tf.Example's text
# The words that tell two parallel files apart.
_ARTICLES = ("source", "src", "article", "articles", "document", "documents", "input")
_SUMMARIES = ("target", "tgt", "title", "summary", "summaries", "abstract", "highlights")
_SUFFIXES = ("", ".txt", ".tagged", *(f".{word}" for word in _ARTICLES + _SUMMARIES))


def read_story(path: Path, wanted: Wanted) -> Rows:
    """A `.story` file of Hermann et al., raw or tokenized."""
    with open_bytes(path) as stream:
        yield _story(stream, str(path), path.name, wanted)


def read_archive(path: Path, wanted: Wanted) -> Rows:
    """The `.story` files in a tar or zip archive. Nothing is unpacked."""
    is_empty = True
    try:
        with reading(path):
            for name, stream in _stories_in_archive(path):
                with stream:
                    yield _story(stream, f"{path}, {name}", PurePosixPath(name).name, wanted)
                is_empty = False
    except (tarfile.TarError, zipfile.BadZipFile, RuntimeError) as error:
        raise UserError(f"{path} is not a readable archive: {error}") from error
    if is_empty:
        raise UserError(f"{path} holds no .story files. Unpack it, and give the folder.")


def _stories_in_archive(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    def is_story(name: str) -> bool:
        return name.lower().endswith(".story") and not PurePosixPath(name).name.startswith(".")

    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            for name in filter(is_story, zipped.namelist()):
                yield name, zipped.open(name)
    else:
        with tarfile.open(path) as tar:
            for member in tar:
                if member.isfile() and is_story(member.name):
                    yield member.name, cast(IO[bytes], tar.extractfile(member))


def _story(stream: IO[bytes], place: str, file_name: str, wanted: Wanted) -> tuple[str, dict]:
    article, *highlights = _HIGHLIGHT.split(read_one_article(stream, place))
    if len(wanted) > 1 and not (highlights and highlights[-1].strip()):
        raise UserError(
            f"{place} is not a whole story: it must end in '@highlight' and a sentence."
        )
    texts = article.strip(), "\n".join(" ".join(highlight.split()) for highlight in highlights)
    row = {names[0]: text for names, text in zip(wanted, texts, strict=False)}
    return place, row | {"id": re.sub(r"(?i)\.story(\.gz)?$", "", file_name)}


def read_bin(path: Path, wanted: Wanted) -> Rows:
    """A `.bin` chunk of See et al.: records of an 8-byte length and a `tf.Example`.

    That is a protocol buffer of nested byte strings, which is easier to read than to depend on.
    """
    with open_bytes(path) as stream:
        for number in count(1):
            prefix = stream.read(8)
            if not prefix:
                return
            place, length = f"{path}, record {number}", int.from_bytes(prefix, "little")
            try:
                if length > 2 * MAX_ARTICLE_BYTES:
                    raise ValueError(f"it claims a length of {length:,} bytes")
                record = stream.read(length)
                if len(prefix) < 8 or len(record) < length:
                    raise ValueError("the file ends within it")
                yield place, dict(_features(record))
            except ValueError as error:
                raise UserError(f"{place} is not a tf.Example: {error}.") from error


def _features(record: bytes) -> Iterator[tuple[str, str]]:
    """Example > Features > (name, Feature) > BytesList > text."""
    for entry in _field(b"".join(_field(record, 1)), 1):
        byte_list = b"".join(_field(b"".join(_field(entry, 2)), 1))
        yield b"".join(_field(entry, 1)).decode(), b"\n".join(_field(byte_list, 1)).decode()


def _field(message: bytes, number: int) -> Iterator[bytes]:
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        length, at = _varint(message, at)
        if tag % 8 != _BYTE_STRING or at + length > len(message):
            raise ValueError("a field is damaged")
        if tag // 8 == number:
            yield message[at : at + length]
        at += length


def _varint(message: bytes, at: int) -> tuple[int, int]:
    """Seven bits a byte, lowest first. The eighth says that more follow."""
    value = 0
    for place, byte in enumerate(message[at : at + 5]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    raise ValueError("a length is damaged")


def summaries_beside(articles: Path) -> Path | None:
    """The parallel file with these articles' summaries, if there is one."""
    return _partner(articles, _ARTICLES, _SUMMARIES)


def articles_beside(summaries: Path) -> Path | None:
    """The parallel file with these summaries' articles, if there is one."""
    return _partner(summaries, _SUMMARIES, _ARTICLES)


def read_parallel(path: Path, wanted: Wanted) -> Rows:
    """Two files with a story a line, whose names differ in one word: a.source and a.target."""
    partner = summaries_beside(path) if len(wanted) > 1 else path
    if not partner:
        raise UserError(f"{path} has no file of summaries beside it, ending in .target or .tgt.")
    for number, texts in enumerate(zip_longest(read_lines(path), read_lines(partner)), 1):
        if None not in texts:
            row = {names[0]: text for names, text in zip(wanted, texts, strict=False)}
            yield f"{path}, line {number}", row
        elif any(texts):
            short, long = (partner, path) if texts[1] is None else (path, partner)
            raise UserError(f"{long} has a line {number}, but {short} ends before it.")


def _partner(path: Path, kind: tuple[str, ...], other_kind: tuple[str, ...]) -> Path | None:
    """The file whose name has a word of `other_kind` where this one has a word of `kind`."""
    if suffix_of(path) not in _SUFFIXES:
        return None
    name = re.sub(r"(?i)(\.tagged)?(\.gz)?$", "", path.name)
    words = [word for word in re.finditer("[A-Za-z]+", name) if word[0].lower() in kind]
    names = (
        f"{name[: word.start()]}{other}{name[word.end() :]}{end}"
        for word in reversed(words)
        for other in other_kind
        for end in ("", ".gz", ".tagged", ".tagged.gz")
    )
    return next(filter(Path.is_file, map(path.with_name, names)), None)
