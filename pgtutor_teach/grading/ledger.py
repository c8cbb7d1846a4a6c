"""The append-only record of a grading, from which every table is derived.

It knows nothing of what its entries mean. docs/contributors/formats.md lists their kinds.
"""

import hashlib
import json
import os
import threading
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pgtutor import UserError
from pgtutor.support.files import read_stored, reading, write_json
from pgtutor_teach.assignments.source import Assignment

FORMAT_VERSION = 3
Fact = dict[str, Any]


def digest(*parts: object) -> str:
    """Return a short hash of the parts."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


class Ledger:
    """ledger.jsonl, which has one entry a line. No entry is ever changed or removed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "ledger.jsonl"
        self.entries: list[tuple[str, Fact]] = []
        self._lock = threading.Lock()
        self._size = 0
        if not self.path.exists():
            return
        with reading(self.path):
            # What follows the last line break was cut off by a crash, and never counted.
            lines = self.path.read_bytes().split(b"\n")[:-1]
        for number, line in enumerate(lines, 1):
            try:
                fact = json.loads(line)
                self.entries.append((fact.pop("kind"), fact))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise UserError(
                    f"{self.path}, line {number} is damaged. Restore the file, or delete that line."
                ) from error
            self._size += len(line) + 1

    def all(self, kind: str) -> list[Fact]:
        """Return the entries of one kind, the oldest first."""
        return [fact for found, fact in self.entries if found == kind]

    def add_if_changed(self, kind: str, **fact: Any) -> None:
        """Append an entry, unless the newest of its kind says the same."""
        if self.all(kind)[-1:] != [fact]:
            self.add(kind, **fact)

    def add(self, kind: str, **fact: Any) -> None:
        """Append an entry, which is on the disk when this returns."""
        line = json.dumps({"kind": kind, **fact}).encode() + b"\n"
        with self._lock:
            try:
                with self.path.open("ab") as file:
                    file.truncate(self._size)
                    file.write(line)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise UserError(f"Cannot write {self.path}: {error.strerror}.") from error
            self._size += len(line)
            self.entries.append((kind, json.loads(json.dumps(fact))))


@dataclass(frozen=True)
class Policy:
    """The choices that a grading remembers, so that a later run cannot drop one by accident."""

    late_penalty: float = 0  # percent of the assignment's points, for each day begun
    anonymous: bool = False
    column: str | None = None  # of the gradebook


def read_policy(folder: Path, assignment: Assignment, **changes: Any) -> Policy:
    """Return the folder's remembered choices, with those of `changes` that are not None."""
    policy = Policy()
    path = folder / "grading.json"
    if path.exists():
        stored = read_stored(path, FORMAT_VERSION)
        if (stored.get("assignment"), stored.get("seed")) != (assignment.name, assignment.seed):
            raise UserError(
                f"{folder} holds the grades of {stored.get('assignment')} with seed "
                f"{stored.get('seed')}. To carry on there, give that source and --seed "
                f"{stored.get('seed')}. For another assignment, choose a new --out."
            )
        policy = Policy(**stored.get("policy", {}))
    elif (folder / "grades.csv").exists():
        raise UserError(f"{folder} holds somebody else's grades.csv. Choose a new --out.")
    return replace(policy, **{name: value for name, value in changes.items() if value is not None})


def write_policy(folder: Path, assignment: Assignment, policy: Policy) -> None:
    """Write grading.json."""
    about = {"assignment": assignment.name, "seed": assignment.seed, "policy": asdict(policy)}
    write_json(folder / "grading.json", {"format_version": FORMAT_VERSION, **about})
