"""Store each student's result as soon as it is ready, so that grading can be resumed."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path

from pgtutor import UserError
from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.grading.grader import Mark, Result
from pgtutor.support.files import read_stored, write_json

FORMAT_VERSION = 1


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Record:
    student: str
    file: str
    note: str
    fingerprint: str  # a hash of the submission, the assignment and the limits
    result: Result


class Records:
    def __init__(self, folder: Path, assignment: Assignment) -> None:
        self.folder = folder / "results"
        about = folder / "grading.json"
        wanted = {"assignment": assignment.name, "seed": assignment.seed}
        if not about.exists():
            if (folder / "grades.csv").exists():
                raise UserError(f"{folder} holds somebody else's grades.csv. Choose a new --out.")
            write_json(about, {"format_version": FORMAT_VERSION, **wanted})
        if (stored := read_stored(about, FORMAT_VERSION)) != wanted:
            raise UserError(
                f"{folder} holds the grades of {stored.get('assignment')} with seed "
                f"{stored.get('seed')}. Choose a new --out."
            )

    def all(self) -> dict[str, Record]:
        records = map(_read, self.folder.glob("*.json"))
        return {record.student: record for record in sorted(records, key=lambda r: r.student)}

    def write(self, record: Record) -> None:
        path = self.folder / f"{digest(record.student)}.json"
        write_json(path, {"format_version": FORMAT_VERSION, **asdict(record)})


def _read(path: Path) -> Record:
    advice = "Delete it, and that student is graded again."
    stored = read_stored(path, FORMAT_VERSION, advice)
    try:
        result = stored.pop("result")
        marks = {name: Mark(**mark) for name, mark in result.pop("marks").items()}
        return Record(**stored, result=Result(marks, **result))
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged. {advice}") from error
