"""Finding the article and the summary among the columns of a row."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

from pgtutor import UserError
from pgtutor.corpora.corpus import Story
from pgtutor.support.files import MAX_ARTICLE_BYTES

Rows = Iterator[tuple[str, dict[str, Any]]]  # each row, after its place for messages
Wanted = Sequence[Sequence[str]]  # a table needs one name of each of these groups
_SPREADSHEET_ERROR = re.compile(r"#(NAME\?|VALUE!|REF!|N/A|DIV/0!|NUM!)")
_ENDS_A_SENTENCE = re.compile(r"([.!?][\"'’”)]*| '')$")


@dataclass(frozen=True)
class Columns:
    """Which columns to read. None means the usual names, and `summaries=False` only articles."""

    article: str | None = None
    summary: str | None = None
    summaries: bool = True

    @property
    def wanted(self) -> Wanted:
        article = [plain_name(self.article)] if self.article else ["article", "text", "document"]
        summary = (
            [plain_name(self.summary)] if self.summary else ["highlights", "summary", "abstract"]
        )
        return [article, summary][: 1 + self.summaries]

    def stories(self, rows: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[Story]:
        wanted, texts = self.wanted, set(chain(*self.wanted))
        for number, (place, row) in enumerate(rows, 1):
            article, *summary = (_text(row, names, place) for names in wanted)
            if len(article.encode()) > MAX_ARTICLE_BYTES:
                raise UserError(f"{place}: the article is over the limit of 1 MB.")
            labels = {key: row[name] for name in row if (key := plain_name(name)) not in texts}
            given = labels.get("id")
            story_id = "" if given is None else str(given).strip()
            yield Story(story_id or str(number), article, _unwrapped("".join(summary)), labels)


def plain_name(name: object) -> str:
    return str(name).strip().strip("\ufeff").lower()


def missing_column(place: str, names: Sequence[str], found: Iterable[object]) -> UserError:
    some = [str(name)[:40] for name in found][:12]
    return UserError(
        f"{place} has no column named {' or '.join(names)}. It has {some}. "
        "Name yours with --article-column and --summary-column."
    )


def untagged(summary: str) -> str:
    """A sentence a line, from "<s> one </s> <s> two </s>" or the same with <t>."""
    if re.fullmatch(r"\s*<([st])>.*</\1>\s*", summary, re.DOTALL):
        return "\n".join(line.strip() for _, line in re.findall(r"(?s)<([st])>(.*?)</\1>", summary))
    return summary


def _text(row: dict[str, Any], names: Sequence[str], place: str) -> str:
    columns = [name for name in row if plain_name(name) in names]
    if not columns:
        raise missing_column(place, names, row)
    if len(columns) > 1:
        raise UserError(
            f"{place} has both '{columns[0]}' and '{columns[1]}'. Say which to use, with "
            "--article-column or --summary-column."
        )
    value = row[columns[0]]
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if not isinstance(value, str):
        raise UserError(f"{place}: '{columns[0]}' must be text, not {type(value).__name__}.")
    if _SPREADSHEET_ERROR.fullmatch(value):
        raise UserError(f"{place}: '{columns[0]}' is {value}. A spreadsheet took it for a formula.")
    return value if value.isascii() else value.encode(errors="replace").decode()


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
    goes_on = [after[0].islower() and after.split()[0].islower() for after in lines[1:]]
    if not any(map(min, full, goes_on)):
        return summary
    has_stops = bool(_ENDS_A_SENTENCE.search(lines[-1]))  # If not, a capital may open a sentence.
    gaps = (" " if a and (b or has_stops) else "\n" for a, b in zip(full, goes_on, strict=True))
    return lines[0] + "".join(gap + line for gap, line in zip(gaps, lines[1:], strict=True))
