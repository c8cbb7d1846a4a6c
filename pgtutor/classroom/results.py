"""The scores on real news that come with the course, and the papers' beside them."""

import json
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgtutor import UserError, resources
from pgtutor.show.tables import Table
from pgtutor.study import published
from pgtutor.study.evidence import TRAINING_P_GEN, Evidence
from pgtutor.study.folder import StudyFolder

_STUDY = StudyFolder(resources.RESULTS / "study")
_IDEAS_COMMAND = "tools/compare_ideas.py"
_OURS: dict[str, Callable[[dict[str, Any]], float]] = {
    "ROUGE-1": lambda scores: scores["rouge1"],
    "ROUGE-2": lambda scores: scores["rouge2"],
    "ROUGE-L": lambda scores: scores["rougeLsum"],
    "novel 1-grams %": lambda scores: scores["novel_ngrams"]["1"],
    "novel 2-grams %": lambda scores: scores["novel_ngrams"]["2"],
    "duplicate 3-grams %": lambda scores: scores["duplicate_ngrams"]["3"],
    "from lead-3 %": lambda scores: scores["from_lead3"],
    "UNK %": lambda scores: scores["unk"],
    "tokens": lambda scores: scores["length"],
    "test p_gen": lambda scores: scores["p_gen"],
    "parameters": lambda scores: scores["parameters"],
    "VERT": lambda scores: scores["vert"],
}
_POINT_LESS: dict[str, tuple[Mapping[str, tuple[float, ...]], int]] = {
    "ROUGE-1": (published.SCORES, 0),
    "ROUGE-2": (published.SCORES, 1),
    "ROUGE-L": (published.SCORES, 2),
    "novel 1-grams %": (published.NOVELTY, 0),
    "novel 2-grams %": (published.NOVELTY, 1),
    "duplicate 3-grams %": (published.DUPLICATES, 2),
    "training p_gen": (published.P_GEN, 0),
    "test p_gen": (published.P_GEN, 1),
}


def recorded(name: str) -> dict[str, Any]:
    """The scores of a job of the study, or the content of a file such as "shipped/see2017"."""
    if _STUDY.has(name):
        return _STUDY.scores(name)
    path = resources.RESULTS / f"{name}.json"
    if not path.exists():
        raise UserError(f"No result is called '{name}'. They are the JSON files in {path.parent}.")
    return json.loads(path.read_bytes())


def per_article(job: str, measure: str) -> NDArray[np.float64]:
    """Such as "rouge1" or "novel_ngrams/2", in the same order of articles for every job."""
    return _STUDY.per_article(job, measure)


def ours(job: str, measure: str) -> float:
    if measure == TRAINING_P_GEN:
        return fmean(Evidence(_STUDY).values(job, measure))
    if measure not in _OURS:
        raise UserError(f"There is no measure '{measure}'. Choose from: {', '.join(_OURS)}.")
    return _OURS[measure](recorded(job))


def point_less(job: str, measure: str) -> float | None:
    table, place = _POINT_LESS.get(measure, ({}, 0))
    return table[job][place] if job in table else None


def see(job: str, measure: str) -> float | None:
    return published.SEE.get(job, {}).get(measure)


def real_news(jobs: Mapping[str, str], measures: list[str], paper: str | None = None) -> Table:
    """A row for each labelled job, then the same rows from "See et al." or "Point-less"."""
    rows: dict[str, dict[str, float | None]] = {
        label: {measure: ours(job, measure) for measure in measures} for label, job in jobs.items()
    }
    if paper:
        theirs = {"See et al.": see, "Point-less": point_less}[paper]
        rows = {f"Ours, {label}": row for label, row in rows.items()} | {
            f"{paper}, {label}": {measure: theirs(job, measure) for measure in measures}
            for label, job in jobs.items()
        }
    first = next(iter(jobs.values()))
    machines = "; ".join(sorted({recorded(job)["machine"] for job in jobs.values()}))
    about, trained = recorded(first), "Trained on 103k of the 287k training articles"
    if _STUDY.has(first):
        method = f"`pgtutor study`. {trained} ({machines})"
    else:  # These name the machine that scored them, which need not be the one that trained them.
        method = f"`{_IDEAS_COMMAND}` ({machines}). {trained}"
    return Table(
        rows, f"Ours: {about['n']:,} {about['split']} articles of CNN/DailyMail, by {method}."
    )
