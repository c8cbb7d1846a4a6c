"""Make the ledger of a grading folder of format 1 or 2, which kept one file for each student."""

from dataclasses import asdict, replace
from pathlib import Path

from pgtutor import UserError
from pgtutor.support.files import read_stored, write_bytes, write_json_lines, write_output
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.files import number_in, read_table, rows_of
from pgtutor_teach.grading.gradebook import Gradebook
from pgtutor_teach.grading.grader import Result
from pgtutor_teach.grading.history import Record, Submission
from pgtutor_teach.grading.ledger import Fact, digest
from pgtutor_teach.grading.names import origin_of
from pgtutor_teach.grading.overrides import COLUMNS, Override, view_of
from pgtutor_teach.grading.sheet import answer_hash, key_of, read_rows

_OUTPUTS = "grades.csv written.html mistakes.csv files.csv gradebook.csv feedback.zip left-out.csv"


def upgrade(out: Path, assignment: Assignment, column: str | None) -> None:
    """Write ledger.jsonl in one step, if `out` has results but no ledger. Nothing is deleted."""
    if (out / "ledger.jsonl").exists() or not (out / "results").is_dir():
        return
    entries: list[Fact] = []
    gradebook = None
    export, filled = out / "results" / "lms-export.csv", out / "gradebook.csv"
    if export.exists():
        gradebook = Gradebook(export.read_bytes(), str(export), assignment, column)
        entries.append({"kind": "gradebook", **gradebook.as_stored()})
        if filled.exists():
            written = Gradebook(filled.read_bytes(), str(filled), assignment, column)
            marks = written.marks().items() - gradebook.marks().items()
            entries.append({"kind": "exported", "marks": dict(marks)})

    views, answers = {}, {}
    for path in sorted((out / "results").glob("*.json")):
        submission, result = _read(path)
        if gradebook:
            submission = replace(submission, worksheet=gradebook.worksheet_of(submission.origin))
        entries.append({"kind": "submission", **asdict(submission)})
        about = {"key": submission.key, "content": submission.content, "fingerprint": ""}
        entries.append({"kind": "result", **about, "result": result.as_stored()})
        record = Record(submission.student, submission.file, result=result)
        record = replace(record, content=submission.content, upload=submission.upload)
        views[submission.student] = view_of(record)
        for question in assignment.written:  # An answer's hash now covers its images too.
            owner = f"k-{digest(submission.formerly or submission.student, question.name)}"
            text = result.written.get(question.name.lower(), "")
            answers[owner, digest(text)[:6]] = answer_hash(result, question.name)
    entries += _marks(out, assignment, answers) + _overrides(out)

    as_written = out / "results" / "grades-as-written.csv"
    cells = read_table(as_written)
    views = {name: view_of(Record(name)) for name in cells} | views
    entries.append({"kind": "table", "cells": cells, "views": views})

    # Nothing says which of these files a person has edited, so a copy of each is kept.
    outputs = [out / name for name in _OUTPUTS.split()]
    for path in outputs + list((out / "feedback").glob("*-??????.txt")):
        if path.exists():
            content = path.read_bytes()
            write_bytes(out / "before-upgrade" / path.relative_to(out), content)
            if path.name != "grades.csv" or not cells or content == as_written.read_bytes():
                path.unlink()
                write_output(path, content)
    write_json_lines(out / "ledger.jsonl", entries)


def _read(path: Path) -> tuple[Submission, Result]:
    advice = "Delete it, and that student is graded again."
    stored = read_stored(path, 2, advice)
    try:
        origin = origin_of(stored["file"])
        downloads = stored.get("downloads") or [""]
        outcomes = stored.get("fates") or {stored["file"]: "Graded."}
        submission = Submission(
            student=stored["student"],
            file=stored["file"],
            content=stored.get("content", digest(stored["file"])),
            signature=downloads[-1],
            download="the download that was graded before the upgrade",
            outcomes={file: said for file, said in outcomes.items() if "Replaced" not in said},
            review=stored.get("review", []),
            upload=origin.upload if origin else 0,
            times=[0, path.stat().st_mtime],
            replaces=downloads[:-1],
            formerly=stored.get("formerly", ""),
        )
        if submission.signature and not submission.origin:
            submission = replace(submission, upload=0)
        return submission, Result.from_stored(stored["result"])
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged. {advice}") from error


def _marks(out: Path, assignment: Assignment, answers: dict[tuple[str, str], str]) -> list[Fact]:
    entries = []
    for row in read_rows(out / "marks.csv", assignment.written).values():
        owner, answer, stale = key_of(row)
        mark, comment = number_in(row["mark"]), row["comment"]
        about = {"kind": "mark", "owner": owner, "mark": mark, "comment": comment}
        if stale:  # The key has a hash of the row as it was when the answer changed.
            entries.append(about | {"answer": stale})
        spellings = (comment.strip(), f"'{comment}".strip())
        unconfirmed = stale in [digest(mark, spelling)[:4] for spelling in spellings]
        if (mark is not None or comment) and not unconfirmed:
            entries.append(about | {"answer": answers.get((owner, answer), answer)})
    return entries


def _overrides(out: Path) -> list[Fact]:
    path = out / "overrides-seen.json"
    seen = read_stored(path) if path.exists() else {}
    entries = []
    for _, row in rows_of(out / "overrides.csv", COLUMNS):
        student, what, value, reason = (row[column].strip() for column in COLUMNS)
        for spelling in {what, what.lower()}:
            override = Override(student, spelling, value, reason)
            if override.row in seen:
                view = dict.fromkeys(("work", "reasons"), seen[override.row])
                about = {"row": override.row, "seen": view, "entered": override.entered}
                cells = [student, what, value, reason]
                entries.append({"kind": "override", "cells": cells, **about})
    return entries
