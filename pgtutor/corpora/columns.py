"""Finding the article and the summary among the columns of a row."""

import ast
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any

from pgtutor import UserError
from pgtutor.corpora.corpus import Story
from pgtutor.corpora.marks import without_marks
from pgtutor.support.files import MAX_ARTICLE_BYTES
from pgtutor.text.layout import BULLET, continues, rejoin_words

Rows = Iterator[tuple[str, dict[str, Any]]]  # each row, after its place for messages
Wanted = Sequence[Sequence[str]]  # a table needs one name of each of these groups
SUMMARY_LISTS = ("sentences", "alternatives")
_SUMMARY_NAMES = ("highlights", "summary", "abstract")
_NUMBERED_SUMMARY = re.compile(rf"({'|'.join(_SUMMARY_NAMES)})[ ._-]?(\d+|alt\w*)")
_SPREADSHEET_ERROR = re.compile(r"#(NAME\?|VALUE!|REF!|N/A|DIV/0!|NUM!)")
_ENDS_A_SENTENCE = re.compile(r"([.!?][\"'’”)]*| '')$")
_PRINTED_LIST = re.compile(r"""\[\s*(["']).*["']\s*\]""", re.DOTALL)


@dataclass(frozen=True)
class Columns:
    """Which columns to read. None means the usual names, and `summaries=False` only articles."""

    article: str | None = None
    summary: str | tuple[str, ...] | None = None
    summaries: bool = True
    summary_list: str | None = field(default=None, repr=False)  # one of SUMMARY_LISTS

    def __post_init__(self) -> None:
        if self.summary_list not in (None, *SUMMARY_LISTS):
            raise UserError(
                f"summary_list is {' or '.join(SUMMARY_LISTS)}, not {self.summary_list}."
            )
        if self.article is not None and not isinstance(self.article, str):
            raise UserError(f"article_column is one column's name, not {self.article!r}.")
        if self.article == "" or self.summary in ("", ()):
            raise UserError("A column's name cannot be empty.")

    @property
    def fingerprint(self) -> str:
        """Stored runs hold a hash of this, so it must stay as it is for the options they had."""
        named = "" if repr(self) == repr(Columns()) else repr(self)
        return f"{named}alternatives" if self.summary_list == "alternatives" else named

    @property
    def wanted(self) -> Wanted:
        """The names that the article's column may have, and then those of each summary's."""
        named = [self.summary] if isinstance(self.summary, str) else self.summary or []
        named = list(dict.fromkeys(map(plain_name, named)))
        # A column that is named for one of the two is never taken for the other as well.
        if self.article is None:
            article = [name for name in ("article", "text", "document") if name not in named]
        elif plain_name(self.article) in named:
            raise UserError(f"The column '{self.article}' cannot be both article and summary.")
        else:
            article = [plain_name(self.article)]
        if not self.summaries:
            return [article]
        if named:
            return [article, *([name] for name in named)]
        return [article, [name for name in _SUMMARY_NAMES if name not in article]]

    def stories(self, rows: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[Story]:
        wanted, texts = self.wanted, set(chain(*self.wanted))
        for number, (place, row) in enumerate(rows, 1):
            article = without_marks("\n".join(_cell(row, wanted[0], place)[0]))
            if len(article.encode()) > MAX_ARTICLE_BYTES:
                raise UserError(f"{place}: the article is over the limit of 1 MB.")
            summary, *others = self._references(row, wanted[1:], place) if self.summaries else [""]
            cells = {plain_name(name): value for name, value in row.items()}
            labels = {name: value for name, value in cells.items() if name not in texts}
            if self.summaries and self.summary is None:
                _refuse_numbered_summaries(labels, place)
            given = labels.get("id")
            story_id = "" if given is None else str(given).strip()
            yield Story(story_id or str(number), article, summary, labels, tuple(others))

    def _references(self, row: dict[str, Any], columns: Wanted, place: str) -> list[str]:
        texts: list[str] = []
        for names in columns:
            items, is_list = _cell(row, names, place)
            if is_list and self.summary_list is None and all(map(_is_one_tagged_sentence, items)):
                items = ["\n".join(items)]
            texts += map(without_marks, items if is_list else map(_unwrapped, items))
        texts = [text for text in texts if text.strip()]
        if len(texts) > 1 and self.summary_list is None:
            raise UserError(
                f"{place} has {len(texts)} summaries. If each is a reference, give --summary-list "
                "alternatives. If they are the sentences of one, give --summary-list sentences."
            )
        if texts and self.summary_list == "alternatives":
            return texts
        return ["\n".join(texts)]


def _is_one_tagged_sentence(text: str) -> bool:
    """The arXiv and PubMed data sets list a summary's sentences, each between <S> and </S>."""
    return text.lstrip().startswith("<S>") and text.count("<S>") == 1


def _refuse_numbered_summaries(labels: dict[str, Any], place: str) -> None:
    """A column `summary2` beside `summary` is likely to be a further reference."""
    for name in filter(_NUMBERED_SUMMARY.fullmatch, labels):
        raise UserError(
            f"{place} has a further summary in '{name}'. Name each column that counts with a "
            "--summary-column of its own."
        )


def plain_name(name: object) -> str:
    """A column's name without its capitals and outer spaces."""
    return str(name).strip().strip("\ufeff").lower()


class MissingColumn(UserError):
    """A table lacks a column that was asked for."""


def missing_column(place: str, names: Sequence[str], found: Iterable[object]) -> MissingColumn:
    """The error for a table that has the columns `found`, and none of `names`."""
    some = [str(name)[:40] for name in found][:12]
    return MissingColumn(
        f"{place} has no column named {' or '.join(names)}. It has {some}. "
        "Name yours with --article-column and --summary-column."
    )


def texts_in(value: Any) -> list[str] | None:
    """The texts of a cell, or None if it holds anything else. A list of tokens is one text."""
    if isinstance(value, str):
        return [value]
    if not isinstance(value, list):
        return None
    if value and all(isinstance(item, list) for item in value):  # sentences, each tokenized
        inner = list(map(texts_in, value))
        return None if None in inner else ["\n".join(texts or []) for texts in inner]
    if not all(isinstance(item, str) for item in value):
        return None
    are_tokens = len(value) > 1 and all(len(item.split()) <= 1 for item in value)
    return [" ".join(value)] if are_tokens else value


def _cell(row: dict[str, Any], names: Sequence[str], place: str) -> tuple[list[str], bool]:
    """The text or texts in the row's column of one of these names, and whether it held a list."""
    columns = [name for name in row if plain_name(name) in names]
    if not columns:
        raise missing_column(place, names, row)
    if len(columns) > 1:
        raise UserError(
            f"{place} has both '{columns[0]}' and '{columns[1]}'. Say which to use, with "
            "--article-column or --summary-column."
        )
    value = row[columns[0]]
    if value is None or (isinstance(value, float) and math.isnan(value)):
        value = ""
    if isinstance(value, str) and _SPREADSHEET_ERROR.fullmatch(value):
        raise UserError(f"{place}: '{columns[0]}' is {value}. A spreadsheet took it for a formula.")
    if isinstance(value, str) and _PRINTED_LIST.fullmatch(value):
        value = _parsed_list(value)
    texts = texts_in(value)
    if texts is None:
        raise UserError(f"{place}: '{columns[0]}' must be text, not {type(value).__name__}.")
    return [text.encode(errors="replace").decode() for text in texts], isinstance(value, list)


def _parsed_list(cell: str) -> Any:
    """A list that pandas or `datasets` printed into a CSV's cell, or else the cell as it is."""
    try:  # NumPy prints no commas between the items.
        return ast.literal_eval(re.sub(r"""(?<=["'])\n (?=["'])""", ", ", cell))
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        return cell


def _unwrapped(summary: str) -> str:
    """A line break ends a sentence, unless it is there because the next word did not fit."""
    lines = [line.strip() for line in summary.splitlines() if line.strip()]
    width = max(map(len, lines), default=0)
    if not 40 <= width <= 100 or summary.islower():
        return summary
    full = [
        not _ENDS_A_SENTENCE.search(line) and len(line) + len(after.split()[0]) >= width
        for line, after in pairwise(lines)
    ]
    goes_on = list(map(continues, lines, lines[1:]))
    if not any(map(min, full, goes_on)):
        return summary
    has_stops = bool(_ENDS_A_SENTENCE.search(lines[-1]))  # If not, a capital may open a sentence.
    sentences = [lines[0]]
    for line, is_full, is_continued in zip(lines[1:], full, goes_on, strict=True):
        if is_full and (is_continued or has_stops) and not BULLET.match(line):
            sentences[-1] = rejoin_words(f"{sentences[-1]}\n{line}", summary).replace("\n", " ")
        else:
            sentences.append(line)
    return "\n".join(sentences)
