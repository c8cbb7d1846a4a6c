"""Summaries that some other system wrote, matched to the articles of a split."""

from pathlib import Path
from typing import Any

from pgtutor import UserError
from pgtutor.corpora.columns import untagged
from pgtutor.corpora.corpus import Story
from pgtutor.corpora.encodings import open_text, suffix_of
from pgtutor.corpora.json_files import read_json


def read_predictions(path: Path, split: list[Story], chosen: list[int]) -> list[str]:
    """The summary of each chosen row: by `id` where every line has one, else by position."""
    rows = _rows(path, len(split))
    for place, row in rows:
        if not isinstance(row.get("summary"), str):
            raise UserError(f'{place} needs a "summary" that is text.')
        if ("id" in row) != ("id" in rows[0][1]):
            raise UserError(f'{place}: either every line has an "id" or none has.')

    if not (rows and "id" in rows[0][1]):
        if len(rows) != len(split):
            raise UserError(
                f"{path} has {len(rows):,} summaries but the split has {len(split):,} articles. "
                'Give one for each, in order, or give each line an "id".'
            )
        return [rows[index][1]["summary"] for index in chosen]

    known = {story.id for story in split}
    if len(known) < len(split):
        raise UserError("The split's ids are not unique: give the summaries in order, without ids.")
    summaries: dict[str, str] = {}
    for place, row in rows:
        story_id = str(row["id"])
        if story_id not in known or story_id in summaries:
            problem = "came before" if story_id in summaries else "is not in the split"
            raise UserError(f"{place}: the id '{story_id}' {problem}.")
        summaries[story_id] = row["summary"]
    if missing := [split[index].id for index in chosen if split[index].id not in summaries]:
        raise UserError(
            f"{path} has no summary for {len(missing):,} of the {len(chosen):,} articles to score, "
            f"'{missing[0]}' among them."
        )
    return [summaries[split[index].id] for index in chosen]


def _rows(path: Path, expected: int) -> list[tuple[str, dict[str, Any]]]:
    """JSON, or text with a summary a line. There an empty line is an empty summary."""
    if suffix_of(path) in (".csv", ".tsv", ".xlsx", ".parquet"):
        raise UserError(f"{path} is a table. Predictions are JSON Lines, or a summary a line.")
    with open_text(path) as text:
        lines = list(text)
    if suffix_of(path) in (".json", ".jsonl") or "".join(lines[:1]).startswith('{"'):
        return list(read_json(path, [["summary"]]))
    while len(lines) > expected and not lines[-1].strip():
        lines.pop()
    return [(f"{path}, line {n}", {"summary": untagged(line)}) for n, line in enumerate(lines, 1)]
