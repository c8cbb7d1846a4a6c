"""Summaries that some other system wrote, matched to the articles of a split."""

import re
from pathlib import Path
from typing import Any

from pgtutor import UserError
from pgtutor.corpora.columns import plain_name, texts_in
from pgtutor.corpora.corpus import Story
from pgtutor.corpora.encodings import read_lines, suffix_of
from pgtutor.corpora.marks import refuse_marks, without_special_tokens
from pgtutor.corpora.tables import read_json

KEYS = ("summary", "summary_text", "generated_summary", "generated_text", "prediction", "pred")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_FAIRSEQ = re.compile(r"([HD])-(\d+)\t\S+(?:\t(.*))?")


def read_predictions(path: Path, split: list[Story], chosen: list[int]) -> list[str]:
    """The summary of each chosen row: by `id` where every line has one, else by position."""
    rows = _rows(path, len(split))
    for place, row in rows:
        row["summary"] = without_special_tokens(row["summary"])
        if ("id" in row) != ("id" in rows[0][1]):
            raise UserError(f'{place}: either every line has an "id" or none has.')
    articles = [story.article for story in split]
    refuse_marks([row["summary"] for _, row in rows], articles, f"The summaries in {path}")

    if not (rows and "id" in rows[0][1]):
        if len(rows) != len(split):
            raise UserError(
                f"{path} has {len(rows):,} summaries but the split has {len(split):,} articles. "
                'Give one for each, in order, or give each line an "id".'
            )
        _refuse_another_order([row for _, row in rows], split, path)
        return [rows[index][1]["summary"] for index in chosen]

    known = {story.id for story in split}
    if len(known) < len(split):
        raise UserError("The split's ids are not unique: give the summaries in order, without ids.")
    by_number = {_without_decimals(story_id): story_id for story_id in known}
    if len(by_number) < len(known):  # The split itself tells 1.0 from 1.
        by_number = {}
    summaries: dict[str, str] = {}
    for place, row in rows:
        given = str(row["id"]).strip()
        story_id = by_number.get(_without_decimals(given), given)
        if story_id not in known or story_id in summaries:
            problem = "came before" if story_id in summaries else "is not in the split"
            raise UserError(f"{place}: the id '{given}' {problem}.")
        summaries[story_id] = row["summary"]
    missing = [split[index].id for index in chosen if split[index].id not in summaries]
    if missing:
        raise UserError(
            f"{path} has no summary for {len(missing):,} of the {len(chosen):,} articles to score, "
            f"'{missing[0]}' among them."
        )
    return [summaries[split[index].id] for index in chosen]


def _without_decimals(story_id: str) -> str:
    """pandas and spreadsheets turn 1 into 1.0. Ids such as 01, 1.5 and 1.50 stay as they are."""
    whole = _WHOLE_NUMBER.fullmatch(story_id)
    return whole[1] if whole else story_id


def _refuse_another_order(rows: list[dict[str, Any]], split: list[Story], path: Path) -> None:
    """A column that both files have, such as `paper_id`, can show that the rows are shuffled."""
    for name in sorted(rows[0].keys() & split[0].labels.keys()):
        theirs = [_without_decimals(str(row.get(name))) for row in rows]
        ours = [_without_decimals(str(story.labels.get(name))) for story in split]
        if theirs != ours and sorted(theirs) == sorted(ours):
            raise UserError(
                f"By their '{name}', the summaries in {path} are in another order than the "
                'articles. Sort them alike, or give each line and each row an "id".'
            )


def _rows(path: Path, expected: int) -> list[tuple[str, dict[str, Any]]]:
    """JSON, fairseq's output, or a summary a line. There an empty line is an empty summary."""
    if suffix_of(path) in (".csv", ".tsv", ".xlsx", ".parquet"):
        raise UserError(f"{path} is a table. Predictions are JSON, or a summary a line.")
    lines = list(read_lines(path))
    if suffix_of(path) in (".json", ".jsonl") or re.match(r'\[?\s*\{"|\["|\[$', "".join(lines[:1])):
        rows = read_json(path, [KEYS], strings_under=KEYS[0])
        return [(place, _with_summary(row, place)) for place, row in rows]
    hypotheses = list(filter(None, map(_FAIRSEQ.fullmatch, lines)))
    if hypotheses:
        # The detokenized D- line wins over the H- line, and the best of several comes first.
        best: dict[int, str] = {}
        for line in sorted(hypotheses, key=lambda line: line[1] != "D"):
            best.setdefault(int(line[2]), line[3] or "")
        if sorted(best) != list(range(len(best))):
            raise UserError(
                f"{path} is fairseq's output, but has gaps in the numbers of its H- lines."
            )
        return [(f"{path}, H-{n}", {"summary": best[n]}) for n in sorted(best)]
    while len(lines) > expected and not lines[-1]:
        lines.pop()
    return [(f"{path}, line {n}", {"summary": line}) for n, line in enumerate(lines, 1)]


def _with_summary(row: dict[str, Any], place: str) -> dict[str, Any]:
    keys = [key for key in row if plain_name(key) in KEYS]
    if len(keys) > 1:
        raise UserError(f"{place} has both '{keys[0]}' and '{keys[1]}'. Keep the one to score.")
    texts = texts_in(row[keys[0]]) if keys else None
    if texts is None:
        raise UserError(f'{place} needs a "summary" that is text.')
    return {plain_name(key): row[key] for key in row} | {"summary": "\n".join(texts)}
