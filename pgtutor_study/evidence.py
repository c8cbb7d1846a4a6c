"""Test whether a difference is significant, and larger than the gap between two seeds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from pgtutor.classroom.results import TRAINING_P_GEN, per_article, training_p_gen
from pgtutor.metrics.rouge import ROUGE_TITLES
from pgtutor.metrics.significance import ALPHA, wilcoxon_p
from pgtutor_study.folder import StudyFolder

HOLDS, FAILS, CLOSE, NOT_RUN = "holds", "does not hold", "too close to call", "not run yet"
_NAMES = ROUGE_TITLES | {
    "novel_ngrams/1": "novel 1-grams",
    "novel_ngrams/2": "novel 2-grams",
    "duplicate_ngrams/3": "duplicate 3-grams",
    "p_gen": "test p_gen",
    "p_gen_by_kind/common": "p_gen on common words",
}
# Equivalence margins: a change smaller than this is too small to matter.
MARGINS = dict.fromkeys(ROUGE_TITLES, 0.5) | {"p_gen": 0.05, "length": 2.0}


class NotRun(Exception):
    """Raised when a claim needs a job that has no scores yet."""


@dataclass(frozen=True)
class Check:
    """One part of a claim, with what our scores show and the verdict on it."""

    statement: str
    found: str
    verdict: str


def verdict_of(checks: list[Check]) -> str:
    """Return a claim's verdict, which is the worst among its checks."""
    return min((check.verdict for check in checks), key=(FAILS, CLOSE, HOLDS).index)


def judge(statement: str, expected: str, differences: NDArray[Any], seed_gap: float = 0) -> Check:
    """Check that a measure "rises" or "falls", as `expected`, from its paired `differences`."""
    differences = differences[~np.isnan(differences)]
    change = float(differences.mean()) if len(differences) else 0
    p = wilcoxon_p(differences)
    found = f"{change:+.3g}, p < 0.001" if p < 0.001 else f"{change:+.3g}, p = {p:.2g}"
    if seed_gap:
        found += f", seed gap {seed_gap:.2g}"
    if p >= ALPHA or abs(change) <= seed_gap:
        return Check(statement, found, CLOSE)
    happened = "rises" if change > 0 else "falls"
    return Check(statement, found, HOLDS if happened == expected else FAILS)


def judge_no_change(
    statement: str, expected: str, differences: NDArray[Any], margin: float
) -> Check:
    """Check that a mean "is unchanged" or "does not rise", within an equivalence margin.

    Finding no significant change would not show that, since a small sample never finds one. So
    the whole confidence interval must lie within the margin.
    """
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return Check(statement, "too few articles", CLOSE)
    change = float(differences.mean())
    reach = stats.t.ppf(1 - ALPHA / 2, len(differences) - 1) * stats.sem(differences)
    size = abs(change) if expected == "is unchanged" else change
    verdict = CLOSE
    if size + reach < margin:
        verdict = HOLDS
    elif size - reach > margin:
        verdict = FAILS
    return Check(statement, f"{change:+.3g} ± {reach:.2g}, margin {margin:g}", verdict)


class Evidence:
    """A study's scores, and the comparisons of two models that the claims are made of."""

    def __init__(self, folder: StudyFolder) -> None:
        self.folder = folder

    def scores(self, job: str) -> dict[str, Any]:
        if not self.folder.has(job):
            raise NotRun(job)
        return self.folder.scores(job)

    def values(self, job: str, measure: str) -> NDArray[np.float64]:
        """Return a value per article. For training p_gen, return the late phase's second half."""
        scores = self.scores(job)
        if measure == TRAINING_P_GEN:
            return np.array(training_p_gen(scores))
        return per_article(job, measure, self.folder.scores_folder)

    def seed_gap(self, job: str, measure: str) -> float:
        """Return the gap between the two seeds of the baseline with this job's coverage setting."""
        baseline = "1h-coverage" if job.endswith("coverage") else "1h"
        return abs(float(np.nanmean(self.change(baseline, f"{baseline}-seed1", measure))))

    def change(self, before: str, after: str, measure: str) -> NDArray[np.float64]:
        old, new = self.values(before, measure), self.values(after, measure)
        return new - (old.mean() if measure == TRAINING_P_GEN else old)

    def expect(self, before: str, after: str, measure: str, expected: str) -> Check:
        statement = f"From `{before}` to `{after}`, {_NAMES.get(measure, measure)} {expected}"
        if expected not in ("rises", "falls"):
            changes = self.change(before, after, measure)
            return judge_no_change(statement, expected, changes, MARGINS[measure])
        gap = max(self.seed_gap(job, measure) for job in (before, after))
        return judge(statement, expected, self.change(before, after, measure), gap)
