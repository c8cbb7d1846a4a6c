"""Summaries that some other system wrote, matched to the articles of a split."""

import re
from pathlib import Path
from typing import Any

from pgtutor import UserError
from pgtutor.corpora.columns import plain_name, texts_in
from pgtutor.corpora.corpus import Story
from pgtutor.corpora.encodings import read_lines, suffix_of
from pgtutor.corpora.json_files import read_json
from pgtutor.corpora.marks import marks_left_in, without_special_tokens

KEYS = ("summary", "summary_text", "generated_summary", "generated_text", "prediction", "pred")
_FAIRSEQ = re.compile(r"([HD])-(\d+)\t\S+(?:\t(.*))?")


def read_predictions(path: Path, split: list[Story], chosen: list[int]) -> list[str]:
    """The summary of each chosen row: by `id` where every line has one, else by position."""
    rows = _rows(path, len(split))
    for place, row in rows:
        row["summary"] = without_special_tokens(row["summary"])
        if ("id" in row) != ("id" in rows[0][1]):
            raise UserError(f'{place}: either every line has an "id" or none has.')
    if marks := marks_left_in([row["summary"] for _, row in rows]):
        raise UserError(
            f"The summaries in {path} hold {' and '.join(marks)}, which would be scored as words. "
            "Join their subwords, remove special tokens, and use line breaks between sentences."
        )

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
    """JSON, fairseq's output, or a summary a line. There an empty line is an empty summary."""
    if suffix_of(path) in (".csv", ".tsv", ".xlsx", ".parquet"):
        raise UserError(f"{path} is a table. Predictions are JSON, or a summary a line.")
    lines = list(read_lines(path))
    if suffix_of(path) in (".json", ".jsonl") or re.match(r'\[?\s*\{"|\["|\[$', "".join(lines[:1])):
        rows = read_json(path, [KEYS], strings_under=KEYS[0])
        return [(place, _with_summary(row, place)) for place, row in rows]
    if found := list(filter(None, map(_FAIRSEQ.fullmatch, lines))):
        # The detokenized D- line wins over the H- line, and the best of several comes first.
        best = {
            int(line[2]): line[3] or "" for kind in "HD" for line in found[::-1] if line[1] == kind
        }
        if sorted(best) != list(range(len(best))):
            raise UserError(
                f"{path} is fairseq's output, but has gaps in the numbers of its H- lines."
            )
        return [(f"{path}, H-{n}", {"summary": best[n]}) for n in sorted(best)]
    while len(lines) > expected and not lines[-1]:
        lines.pop()
    return [(f"{path}, line {n}", {"summary": line}) for n, line in enumerate(lines, 1)]


def _with_summary(row: dict[str, Any], place: str) -> dict[str, Any]:
    if len(keys := [key for key in row if plain_name(key) in KEYS]) > 1:
        raise UserError(f"{place} has both '{keys[0]}' and '{keys[1]}'. Keep the one to score.")
    value = row[keys[0]] if keys else None
    if (texts := [value] if isinstance(value, str) else texts_in(value)) is None:
        raise UserError(f'{place} needs a "summary" that is text.')
    return row | {"summary": "\n".join(texts)}
