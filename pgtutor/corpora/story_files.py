"""The `.story` files of Hermann et al., raw or tokenized, one by one or in an archive."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from pgtutor import UserError
from pgtutor.corpora.columns import Rows, Wanted
from pgtutor.corpora.encodings import decode, open_bytes
from pgtutor.support.files import MAX_ARTICLE_BYTES, reading

_HIGHLIGHT = re.compile(r"^[^\S\n]*@highlight[^\S\n]*$", re.MULTILINE)


def read_story(path: Path, wanted: Wanted) -> Rows:
    with open_bytes(path) as stream:
        yield _story(stream, str(path), path.name, wanted)


def read_archive(path: Path, wanted: Wanted) -> Rows:
    """Read where it lies: nothing is unpacked."""
    count = 0
    try:
        with reading(path):
            for name, stream in _members(path):
                with stream:
                    yield _story(stream, f"{path}, {name}", PurePosixPath(name).name, wanted)
                count += 1
    except (tarfile.TarError, zipfile.BadZipFile, RuntimeError) as error:
        raise UserError(f"{path} is not a readable archive: {error}") from error
    if not count:
        raise UserError(f"{path} holds no .story files. Unpack it, and give the folder.")


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    def is_story(name: str) -> bool:
        return name.lower().endswith(".story") and not PurePosixPath(name).name.startswith(".")

    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            yield from ((name, zipped.open(name)) for name in filter(is_story, zipped.namelist()))
        return
    with tarfile.open(path) as tar:
        for member in tar:
            if member.isfile() and is_story(member.name) and (stream := tar.extractfile(member)):
                yield member.name, stream


def _story(stream: IO[bytes], place: str, file_name: str, wanted: Wanted) -> tuple[str, dict]:
    content = stream.read(MAX_ARTICLE_BYTES + 1)
    if len(content) > MAX_ARTICLE_BYTES:
        raise UserError(f"{place} is over the limit of 1 MB.")
    article, *highlights = _HIGHLIGHT.split(decode(content, place))
    if len(wanted) > 1 and not (highlights and highlights[-1].strip()):
        raise UserError(
            f"{place} is not a whole story: it must end in '@highlight' and a sentence."
        )
    texts = article.strip(), "\n".join(" ".join(highlight.split()) for highlight in highlights)
    row = {names[0]: text for names, text in zip(wanted, texts, strict=False)}
    return place, row | {"id": re.sub(r"(?i)\.story(\.gz)?$", "", file_name)}
