"""Articles to summarise: text files with one each, and tables or folders with many."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from pgtutor import UserError
from pgtutor.corpora.columns import Columns
from pgtutor.corpora.corpus import Story
from pgtutor.corpora.dataset_formats import summaries_beside
from pgtutor.corpora.encodings import open_bytes, read_one_article, suffix_of
from pgtutor.corpora.local import READERS, LocalCorpus
from pgtutor.corpora.marks import without_marks
from pgtutor.support.files import reading
from pgtutor.support.progress import log
from pgtutor.text.pages import refuse_markup
from pgtutor.text.tokenizer import has_tokens


def holds_many(path: Path) -> bool:
    """Whether the path is a folder or a table, rather than one article."""
    return path.is_dir() or suffix_of(path) in READERS.keys() - {".story"}


def read_articles(path: Path, column: str | None = None) -> list[Story]:
    """The articles of a file or a folder. A folder's files that give none are named."""
    if len(str(path).split()) > 6 and not os.path.exists(path):  # noqa: PTH110
        raise UserError(
            f"'{str(path)[:40]}...' is no file, and looks like the article itself. Save it in a "
            "file, or send it to standard input."
        )
    with reading(path):
        is_folder, exists = path.is_dir(), path.exists()
    if is_folder:
        return _read_folder(path, column)
    if exists and (holds_many(path) or suffix_of(path) == ".story" or column):
        return list(_table(path, column).all_stories())
    with open_bytes(path) as stream:
        return [read_article(stream, str(path))]


def _read_folder(folder: Path, column: str | None) -> list[Story]:
    """Its text files if it has any, and else its tables, whose rows keep their own ids."""
    with reading(folder):
        files = list(_files_in(folder))
    if any(suffix_of(path) == ".txt" for path in files) or not any(map(_is_table, files)):
        return [story for file in files for story in _read_or_name(file, column)]
    corpus = _table(folder, column)
    read = {*corpus.files, *map(summaries_beside, corpus.files)}
    for file in files:
        if file not in read:
            log.warning(f"Not summarised: {file} is not one of the tables of {folder}.")
    return list(corpus.all_stories())


def _read_or_name(file: Path, column: str | None) -> list[Story]:
    try:
        stories = read_articles(file, column if _is_table(file) else None)
    except UserError as error:
        log.warning(f"Not summarised: {error}")
        return []
    return named_after(file, stories) if _is_table(file) else stories


def named_after(table: Path, stories: list[Story]) -> list[Story]:
    """The rows with their file's name in their ids, since two tables may both have a row 1."""
    return [replace(story, id=f"{table}:{story.id}") for story in stories]


def _table(path: Path, column: str | None) -> LocalCorpus:
    return LocalCorpus(path, columns=Columns(column, summaries=False))


def _is_table(file: Path) -> bool:
    return suffix_of(file) in READERS


def _files_in(folder: Path) -> Iterator[Path]:
    """Its files and those of its folders, except hidden ones."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files_in(path)
        else:
            yield path


def read_article(stream: IO[bytes], name: str) -> Story:
    """The one article of a text file or of standard input."""
    text = read_one_article(stream, name)
    if not has_tokens(text):
        raise UserError(f"{name} is empty: there is no article to summarise.")
    refuse_markup(text, name)
    return Story(name, without_marks(text), "")
