"""A corpus in a file, or in a folder of files named after their splits."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pgtutor.corpora.corpus import Corpus, Story
from pgtutor.corpora.tables import READERS
from pgtutor.errors import UserError
from pgtutor.files import MAX_ARTICLE_BYTES, reading

ARTICLE_COLUMNS = ("article", "text", "document")
SUMMARY_COLUMNS = ("highlights", "summary", "abstract")
_SPLIT_WORDS = {"train": "train", "test": "test"} | dict.fromkeys(
    ["validation", "valid", "val", "dev"], "validation"
)


class LocalCorpus(Corpus):
    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or path.resolve().name
        with reading(path):
            found = sorted(path.iterdir()) if path.is_dir() else [path]
        self.files = [file for file in found if file.suffix.lower() in READERS]
        if path.is_dir():
            self.files = [file for file in self.files if not file.name.startswith(".")]
        if not self.files:
            raise UserError(f"{path} holds no data that can be read: {', '.join(READERS)} files.")

    def has_own(self, split: str) -> bool:
        return any(_split_of(file) == split for file in self.files)

    def stories(self, split: str) -> Iterator[Story]:
        rows = (row for file in self._files_of(split) for row in READERS[file.suffix.lower()](file))
        for number, (place, row) in enumerate(rows, 1):
            row = {name.strip().lower(): value for name, value in row.items()}
            article = _text(row, ARTICLE_COLUMNS, place)
            if len(article.encode(errors="replace")) > MAX_ARTICLE_BYTES:
                raise UserError(f"{place}: the article is over the limit of 1 MB.")
            given_id = row.get("id")
            story_id = str(number if given_id in (None, "") else given_id)
            yield Story(story_id, article, _text(row, SUMMARY_COLUMNS, place))

    def fingerprint(self, split: str) -> str:
        digest = hashlib.sha256()
        for file in self._files_of(split):
            with reading(file), file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        return digest.hexdigest()[:32]

    def _files_of(self, split: str) -> list[Path]:
        if len(self.files) == 1 and _split_of(self.files[0]) is None:
            return self.files
        if not self.has_own(split):
            names = ", ".join(file.name for file in self.files[:6])
            raise UserError(
                f"{self.path} has no {split} split: no '{split}' in the name of {names}."
            )
        return [file for file in self.files if _split_of(file) == split]


def _split_of(file: Path) -> str | None:
    words = re.split(r"[^a-z]+", file.stem.lower())
    return next((_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS), None)


def _text(row: dict[str, Any], columns: tuple[str, ...], place: str) -> str:
    column = next((name for name in columns if name in row), None)
    if column is None:
        raise UserError(f"{place} has no column named {' or '.join(columns)}. It has {list(row)}.")
    value = row[column]
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    if not isinstance(value, str | None):
        raise UserError(f"{place}: '{column}' must be text, not {type(value).__name__}.")
    return value or ""
