"""Articles to summarise: text files with one each, and tables or folders with many."""

import os
from pathlib import Path
from typing import IO

from pgtutor import UserError
from pgtutor.corpora.columns import Columns
from pgtutor.corpora.corpus import Story
from pgtutor.corpora.encodings import decode, open_bytes, suffix_of
from pgtutor.corpora.local import READERS, LocalCorpus
from pgtutor.corpora.marks import without_marks
from pgtutor.support.files import MAX_ARTICLE_BYTES, reading
from pgtutor.text.tokenizer import has_tokens


def holds_many(path: Path) -> bool:
    return path.is_dir() or suffix_of(path) in READERS.keys() - {".story"}


def read_articles(path: Path, column: str | None = None) -> list[Story]:
    """A folder gives its .txt files if it has any, and else its tables."""
    if len(str(path).split()) > 6 and not os.path.exists(path):  # noqa: PTH110
        raise UserError(
            f"'{str(path)[:40]}...' is no file, and looks like the article itself. Save it in a "
            "file, or send it to standard input."
        )
    with reading(path):
        texts, exists = sorted(path.glob("[!.]*.[tT][xX][tT]")), path.exists()
    if texts:
        return [story for text in texts for story in read_articles(text)]
    if exists and (holds_many(path) or suffix_of(path) == ".story" or column):
        return list(LocalCorpus(path, columns=Columns(column, summaries=False)).all_stories())
    with open_bytes(path) as stream:
        return [read_article(stream, str(path))]


def read_article(stream: IO[bytes], name: str) -> Story:
    content = stream.read(MAX_ARTICLE_BYTES + 1)
    if len(content) > MAX_ARTICLE_BYTES:
        raise UserError(f"{name} is over the limit of 1 MB for one article.")
    if not has_tokens(text := decode(content, name)):
        raise UserError(f"{name} is empty: there is no article to summarise.")
    return Story(name, without_marks(text), "")
