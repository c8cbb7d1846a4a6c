"""Read the CNN/DailyMail scores that ship with the course, and compare them with the papers'."""

import json
from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgtutor import UserError, resources
from pgtutor.classroom.comparisons import COMPARISONS, JOB_OF
from pgtutor.metrics.rouge import ROUGE_TITLES
from pgtutor.show.tables import Table
from pgtutor_study import published
from pgtutor_study.evidence import TRAINING_P_GEN, Evidence
from pgtutor_study.folder import StudyFolder

_STUDY = StudyFolder(resources.RESULTS / "study")
# Each measure's title, and its key in stored scores.
_MEASURES = {title: key for key, title in ROUGE_TITLES.items()} | {
    "novel 1-grams %": "novel_ngrams/1",
    "novel 2-grams %": "novel_ngrams/2",
    "duplicate 3-grams %": "duplicate_ngrams/3",
    "from lead-3 %": "from_lead3",
    "UNK %": "unk",
    "tokens": "length",
    "test p_gen": "p_gen",
    "parameters": "parameters",
    "VERT": "vert",
}


def recorded(name: str) -> dict[str, Any]:
    """Return the stored scores of a study's model or job, or of a file like "shipped/see2017"."""
    name = JOB_OF.get(name, name)
    if _STUDY.has(name):
        return _STUDY.scores(name)
    path = resources.RESULTS / f"{name}.json"
    if not path.exists():
        raise UserError(f"No result is called '{name}'. They are the JSON files in {path.parent}.")
    return json.loads(path.read_bytes())


def comparison(name: str) -> dict[str, str]:
    """Return the runs of one of the lessons' comparisons, as {label: job}."""
    if name not in COMPARISONS:
        raise UserError(f"There is no comparison '{name}'. Choose from: {', '.join(COMPARISONS)}.")
    return dict(COMPARISONS[name])


def per_article(job: str, measure: str) -> NDArray[np.float64]:
    """Return a job's `measure`, such as "rouge1", for each article. All jobs share one order."""
    return _STUDY.per_article(JOB_OF.get(job, job), measure)


def ours(job: str, measure: str) -> float:
    """Return one recorded figure of `job`. `measure` is a title, such as "ROUGE-1"."""
    if measure == TRAINING_P_GEN:
        return fmean(Evidence(_STUDY).values(JOB_OF.get(job, job), measure))
    if measure not in _MEASURES:
        raise UserError(f"There is no measure '{measure}'. Choose from: {', '.join(_MEASURES)}.")
    outer, _, inner = _MEASURES[measure].partition("/")
    if (value := recorded(job).get(outer)) is None:
        raise UserError(f"'{measure}' was not recorded for {job}.")
    return value[inner] if inner else value


def real_news(jobs: Mapping[str, str], measures: list[str], paper: str | None = None) -> Table:
    """Tabulate `measures` (titles, as for `ours`) for `jobs`, given as {row label: job}.

    `paper` may be "See et al." or "Point-less", to add that paper's figures for the same models.
    """
    jobs = {label: JOB_OF.get(job, job) for label, job in jobs.items()}
    rows: dict[str, dict[str, float | None]] = {
        label: {measure: ours(job, measure) for measure in measures} for label, job in jobs.items()
    }
    if paper:
        theirs = {"See et al.": published.see, "Point-less": published.point_less}[paper]
        rows = {f"Ours, {label}": row for label, row in rows.items()} | {
            f"{paper}, {label}": {measure: theirs(job).get(measure) for measure in measures}
            for label, job in jobs.items()
        }
    first = next(iter(jobs.values()))
    machines = "; ".join(sorted({recorded(job)["machine"] for job in jobs.values()}))
    about, trained = recorded(first), "Trained on 103k of the 287k training articles"
    if _STUDY.has(first):
        method = f"`pgtutor study`. {trained} ({machines})"
    else:  # These name the machine that scored them, which need not be the one that trained them.
        method = f"`tools/compare_ideas.py` ({machines}). {trained}"
    note = f"Ours: {about['n']:,} {about['split']} articles of CNN/DailyMail, by {method}."
    return Table(rows, note)
