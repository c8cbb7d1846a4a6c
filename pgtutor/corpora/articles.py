"""Articles to summarise: text files with one each, and tables or folders with many."""

import re
from pathlib import Path
from typing import IO

from pgtutor import UserError
from pgtutor.corpora.columns import Columns
from pgtutor.corpora.corpus import Story
from pgtutor.corpora.encodings import decode, open_bytes, suffix_of
from pgtutor.corpora.local import READERS, LocalCorpus
from pgtutor.support.files import MAX_ARTICLE_BYTES
from pgtutor.text.tokenizer import has_tokens


def holds_many(path: Path) -> bool:
    return path.is_dir() or suffix_of(path) in READERS.keys() - {".story"}


def read_articles(path: Path, column: str | None = None) -> list[Story]:
    """A folder gives its .txt files if it has any, and else its tables."""
    if texts := sorted(path.glob("[!.]*.[tT][xX][tT]")):
        return [story for text in texts for story in read_articles(text)]
    if path.exists() and (holds_many(path) or suffix_of(path) == ".story" or column):
        return list(LocalCorpus(path, columns=Columns(column, summaries=False)).all_stories())
    with open_bytes(path) as stream:
        return [read_article(stream, str(path))]


def read_article(stream: IO[bytes], name: str) -> Story:
    content = stream.read(MAX_ARTICLE_BYTES + 1)
    if len(content) > MAX_ARTICLE_BYTES:
        raise UserError(f"{name} is over the limit of 1 MB for one article.")
    if not has_tokens(text := decode(content, name)):
        raise UserError(f"{name} is empty: there is no article to summarise.")
    return Story(name, re.sub(r"(?<=\w-)\n(?=\w)", "", text), "")  # Wrapping breaks at hyphens.
