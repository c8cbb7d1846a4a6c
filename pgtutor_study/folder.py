"""The files of a study. Only runs/ holds articles' text, so the rest can be published."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from pgtutor import UserError
from pgtutor.support.files import read_stored, replacing, write_json

FORMAT_VERSION = 1
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Design:
    """The settings and data that all jobs of a study share, as stored in study.json."""

    preset: str
    settings: dict[str, Any]  # overrides of the preset
    data: str
    fingerprints: dict[str, str]
    sample: int | None


class StudyFolder:
    """The paths in a study's folder, and the reading and writing of its design and scores."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.design_file = self.path / "study.json"
        self.scores_folder = self.path / "scores"

    def run(self, model: str) -> Path:
        return self.path / "runs" / model

    def base(self, model: str) -> Path:
        """The folder of a base phase's half-precision copy, kept while other models need it."""
        return self.path / "bases" / model

    def lock(self, name: str) -> FileLock:
        return FileLock(self.run(f".{name}.lock"))

    def write_design(self, design: Design) -> None:
        write_json(self.design_file, {"format_version": FORMAT_VERSION, **asdict(design)})

    def design(self) -> Design:
        if not self.design_file.exists():
            raise UserError(f"{self.path} holds no study: it has no study.json.")
        stored = read_stored(self.design_file, FORMAT_VERSION)
        try:
            return Design(**stored)
        except TypeError as error:
            raise UserError(f"{self.design_file} is damaged ({error}).") from error

    def has(self, job: str) -> bool:
        return (self.scores_folder / f"{job}.json").exists()

    def write_scores(self, job: str, scores: dict[str, Any], per_article: Arrays) -> None:
        halves: dict[str, Any] = {name: a.astype(np.float16) for name, a in per_article.items()}
        with replacing(self.scores_folder / f"{job}.npz") as partial, partial.open("wb") as file:
            np.savez_compressed(file, **halves)
        write_json(self.scores_folder / f"{job}.json", scores)  # Last: it marks the job as done.

    def scores(self, job: str) -> dict[str, Any]:
        return read_stored(self.scores_folder / f"{job}.json")
