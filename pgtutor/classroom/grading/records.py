"""Store each student's result as soon as it is ready, so that grading can be resumed."""

import hashlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pgtutor import UserError
from pgtutor.classroom.assignments.source import Assignment
from pgtutor.classroom.grading.code import Mark
from pgtutor.classroom.grading.grader import Result
from pgtutor.classroom.grading.names import Origin, origin_of
from pgtutor.support.files import read_stored, write_json

FORMAT_VERSION = 2


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Record:
    student: str
    file: str  # empty for a student in the gradebook who handed nothing in
    note: str = ""
    fingerprint: str = ""  # a hash of the graded file, the assignment and the limits
    result: Result = field(default_factory=Result)
    # Format 1 has none of the fields below.
    content: str = ""  # a hash of the graded file alone
    fates: dict[str, str] = field(default_factory=dict)  # what became of each file
    review: list[str] = field(default_factory=list)  # doubts about the choice of file
    downloads: list[str] = field(default_factory=list)  # a hash of the files in each, in order
    formerly: str = ""  # the name under which marks.csv first knew this student

    @property
    def origin(self) -> Origin | None:
        origin = origin_of(self.file)
        return origin if origin and origin.student == self.student else None

    @property
    def alias(self) -> str:
        """The code that stands for the name in anonymous marking."""
        return f"s-{digest('alias', self.student)[:6]}"


@dataclass(frozen=True)
class Policy:
    """The choices that a grading remembers, so that a later run cannot drop one by accident."""

    late_penalty: float = 0  # percent of the assignment's points, for each day begun
    anonymous: bool = False
    column: str | None = None  # of the gradebook


class Records:
    def __init__(self, folder: Path, assignment: Assignment) -> None:
        self.folder, self._about = folder / "results", folder / "grading.json"
        self._whose: dict[str, Any] = {"assignment": assignment.name, "seed": assignment.seed}
        if not self._about.exists() and (folder / "grades.csv").exists():
            raise UserError(f"{folder} holds somebody else's grades.csv. Choose a new --out.")
        stored = read_stored(self._about, FORMAT_VERSION) if self._about.exists() else self._whose
        if {key: stored.get(key) for key in self._whose} != self._whose:
            raise UserError(
                f"{folder} holds the grades of {stored.get('assignment')} with seed "
                f"{stored.get('seed')}. To carry on there, give that source and --seed "
                f"{stored.get('seed')}. For another assignment, choose a new --out."
            )
        self._policy: dict[str, Any] = stored.get("policy", {})

    def policy(self, **changes: Any) -> Policy:
        """Return the remembered choices, with those of `changes` that are not None."""
        return Policy(**self._policy | {k: v for k, v in changes.items() if v is not None})

    def remember(self, policy: Policy) -> None:
        about = {"format_version": FORMAT_VERSION, **self._whose, "policy": asdict(policy)}
        write_json(self._about, about)

    def all(self) -> dict[str, Record]:
        records = map(_read, self.folder.glob("*.json"))
        return {record.student: record for record in sorted(records, key=lambda r: r.student)}

    def write(self, record: Record) -> None:
        write_json(self._path(record), {"format_version": FORMAT_VERSION, **asdict(record)})

    def remove(self, record: Record) -> None:
        self._path(record).unlink(missing_ok=True)

    def _path(self, record: Record) -> Path:
        return self.folder / f"{digest(record.student)}.json"


def _read(path: Path) -> Record:
    advice = "Delete it, and that student is graded again."
    stored = read_stored(path, FORMAT_VERSION, advice)
    try:
        result = stored.pop("result")
        marks = {name: Mark(**mark) for name, mark in result.pop("marks").items()}
        return Record(**stored, result=Result(marks, **result))
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged. {advice}") from error
