"""Two files with a story a line, whose names differ in one word: test.source and test.target."""

import re
from itertools import zip_longest
from pathlib import Path

from pgtutor import UserError
from pgtutor.corpora.columns import Rows, Wanted
from pgtutor.corpora.encodings import read_lines, suffix_of

_ARTICLES = ("source", "src", "article", "articles", "document", "documents", "input")
_SUMMARIES = ("target", "tgt", "title", "summary", "summaries", "abstract", "highlights")
_SUFFIXES = ("", ".txt", ".tagged", *(f".{word}" for word in _ARTICLES + _SUMMARIES))


def summaries_beside(articles: Path) -> Path | None:
    return _partner(articles, _ARTICLES, _SUMMARIES)


def articles_beside(summaries: Path) -> Path | None:
    return _partner(summaries, _SUMMARIES, _ARTICLES)


def read_parallel(path: Path, wanted: Wanted) -> Rows:
    if not (partner := summaries_beside(path) if len(wanted) > 1 else path):
        raise UserError(f"{path} has no file of summaries beside it, ending in .target or .tgt.")
    for number, texts in enumerate(zip_longest(read_lines(path), read_lines(partner)), 1):
        if None not in texts:
            row = {names[0]: text for names, text in zip(wanted, texts, strict=False)}
            yield f"{path}, line {number}", row
        elif any(texts):
            short, long = (partner, path) if texts[1] is None else (path, partner)
            raise UserError(f"{long} has a line {number}, but {short} ends before it.")


def _partner(path: Path, own: tuple[str, ...], others: tuple[str, ...]) -> Path | None:
    """The file whose name has one of the `others` words where this one has one of its `own`."""
    if suffix_of(path) not in _SUFFIXES:
        return None
    name = re.sub(r"(?i)(\.tagged)?(\.gz)?$", "", path.name)
    words = [word for word in re.finditer("[A-Za-z]+", name) if word[0].lower() in own]
    names = (
        f"{name[: word.start()]}{other}{name[word.end() :]}{end}"
        for word in reversed(words)
        for other in others
        for end in ("", ".gz", ".tagged", ".tagged.gz")
    )
    return next(filter(Path.is_file, map(path.with_name, names)), None)
