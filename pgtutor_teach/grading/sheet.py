"""Take what a person entered in marks.csv into the ledger, and bring its rows up to date.

A row's key is `k-OWNER-ANSWER`: hashes of the student and question, and of the answer that was on
the marking page. If the row shows the mark for an earlier answer, that one's hash follows a dot.
"""

import re
from dataclasses import dataclass
from math import inf
from pathlib import Path

from pgtutor import UserError
from pgtutor.classroom.assignments import Written
from pgtutor.support.progress import log
from pgtutor_teach.files import number_in, rows_of, write_rows
from pgtutor_teach.grading.grader import Result
from pgtutor_teach.grading.history import Record
from pgtutor_teach.grading.ledger import Ledger, digest

COLUMNS = ("student", "question", "out of", "mark", "comment", "key")
KEY = re.compile(r"(k-\w{12})-(\w{6})(?:\.(\w+))?")


@dataclass(frozen=True)
class WrittenMark:
    """What a person decided about one version of one answer."""

    owner: str
    answer: str
    mark: float | None = None
    comment: str = ""


class MarkSheet:
    """marks.csv. Opening it records its edits, so they are safe before anything is rewritten."""

    def __init__(self, ledger: Ledger, questions: list[Written]) -> None:
        self.path, self.questions = ledger.folder / "marks.csv", questions
        self.marks = [WrittenMark(**fact) for fact in ledger.all("mark")]
        self.rows = read_rows(self.path, questions)
        known = {(mark.owner, mark.answer): mark for mark in self.marks}
        for row in self.rows.values():
            owner, answer, earlier = key_of(row)
            entered = WrittenMark(owner, answer, number_in(row["mark"]), row["comment"])
            shown = known.get((owner, earlier or answer), WrittenMark(owner, answer))
            if earlier and (owner, earlier) not in known:
                # Only the row knows of this mark, and it does not say who saw the present answer.
                entered = WrittenMark(owner, earlier, entered.mark, entered.comment)
            elif earlier and _is_only_resaved(entered, shown):
                continue
            if entered != known.get((owner, entered.answer), WrittenMark(owner, entered.answer)):
                if entered.mark is None and shown.mark is not None:
                    log.warning(f"The mark of {shown.mark:g} for {row['student']} was erased.")
                ledger.add("mark", **vars(entered))
                self.marks.append(entered)

    def entry(self, record: Record, question: Written) -> tuple[WrittenMark, bool]:
        """Return the decision about the answer, and whether it was made for an earlier answer."""
        owners = [f"k-{digest(name, question.name)}" for name in record.names]
        answer = answer_hash(record.result, question.name)
        marks = [mark for mark in self.marks if mark.owner in owners]
        present = [mark for mark in marks if mark.answer == answer]
        if present:
            return present[-1], False
        if marks:
            return marks[-1], True
        listed = [owner for owner in owners if owner in self.rows]
        return WrittenMark((listed or owners)[0], answer), False

    def update(self, records: list[Record], anonymous: bool) -> None:
        """Give each answer its row. Added columns stay, and an unchanged file is not rewritten."""
        rows = dict(self.rows)
        named = {r.alias if anonymous else r.student: r for r in records if r.result.readable}
        for question in self.questions:
            for name, record in sorted(named.items()):
                if question.edition > record.result.edition:
                    continue
                mark, is_earlier = self.entry(record, question)
                key = f"{mark.owner}-{answer_hash(record.result, question.name)}"
                if is_earlier:
                    key += f".{mark.answer}"
                row = rows.get(mark.owner, {})
                if row.get("key") != key:
                    points = "" if mark.mark is None else f"{mark.mark:g}"
                    cells = name, question.name, f"{question.points:g}", points, mark.comment, key
                    row = row | dict(zip(COLUMNS, cells, strict=True))
                if (row["student"] == record.alias) != anonymous:
                    row = row | {"student": name}
                rows[mark.owner] = row
        if rows == self.rows:
            return
        table = list(rows.values())
        if anonymous:  # The order of the names would give them away.
            order = {question.name: n for n, question in enumerate(self.questions)}
            table.sort(key=lambda row: (order.get(row["question"], inf), row["student"]))
        write_rows(self.path, table)
        self.rows = rows


def answer_hash(result: Result, question: str) -> str:
    """Return a hash of a written answer's text and attached images."""
    text = result.written.get(question.lower(), "")
    images = result.shown.get(question.lower(), {}).get("attachments")
    return digest(text, images)[:6] if images else digest(text)[:6]


def key_of(row: dict[str, str]) -> tuple[str, str, str]:
    """Return the three parts of a row's key, or empty strings if it is damaged."""
    key = KEY.fullmatch(row["key"].strip())
    return (key[1], key[2], key[3] or "") if key else ("", "", "")


def read_rows(path: Path, questions: list[Written]) -> dict[str, dict[str, str]]:
    """Return the checked rows of marks.csv, by owner."""
    rows: dict[str, dict[str, str]] = {}
    points = {question.name: question.points for question in questions}
    for place, row in rows_of(path, COLUMNS):
        owner = key_of(row)[0]
        if not owner:
            raise UserError(f"{place} has lost its key.")
        if owner in rows:
            raise UserError(f"{place} repeats an earlier row's key.")
        number_in(row["mark"], points.get(row["question"], inf), place)
        rows[owner] = row
    return rows


def _is_only_resaved(entered: WrittenMark, shown: WrittenMark) -> bool:
    """A spreadsheet may change spaces and signs, and lose letters that its encoding lacks."""
    before, after = (re.findall(r"\w", each.comment) for each in (shown, entered))
    same_ascii = list(filter(str.isascii, before)) == list(filter(str.isascii, after))
    return entered.mark == shown.mark and same_ascii and set(after) <= set(before)
