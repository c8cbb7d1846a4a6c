"""Test whether two systems differ, with paired tests on the same articles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from tabulate import tabulate

from pgtutor import UserError
from pgtutor.metrics.evaluation import Evaluation
from pgtutor.metrics.rouge import ROUGES

Rows = list[dict[str, Any]]
ALPHA = 0.01
COMPARED = (*ROUGES, "faithfulness", "novel_ngrams/2", "duplicate_ngrams/3", "length", "p_gen")


def lookup(scores: dict[str, Any], measure: str) -> Any:
    """Return a measure such as "rouge1", or a nested one such as "novel_ngrams/2", or None."""
    outer, _, inner = measure.partition("/")
    return scores[outer][inner] if inner else scores.get(outer)


def column(rows: Sequence[dict[str, Any]], measure: str) -> NDArray[np.float64]:
    """Return one measure of every article, with NaN where an article has none."""
    return np.array([lookup(row, measure) for row in rows], dtype=float)


def wilcoxon_p(differences: ArrayLike) -> float:
    """Return the p-value of the two-sided signed-rank test, ignoring ties and missing values."""
    values = np.asarray(differences, dtype=float)
    values = values[~np.isnan(values) & (values != 0)]
    return float(stats.wilcoxon(values).pvalue) if len(values) else 1.0


@dataclass(frozen=True)
class Difference:
    """The means of one measure for two systems, and how sure their difference is."""

    first: float
    second: float
    difference: float
    interval: tuple[float, float]  # 99%, by bootstrap over articles
    p: float
    significant: bool

    @classmethod
    def of(cls, first: NDArray[np.float64], second: NDArray[np.float64]) -> "Difference":
        paired, p = second - first, wilcoxon_p(second - first)
        low = high = mean = float(paired.mean())
        if np.ptp(paired) > 0:
            options = {"confidence_level": 1 - ALPHA, "method": "percentile", "batch": 200}
            result = stats.bootstrap((paired,), np.mean, rng=np.random.default_rng(0), **options)
            low, high = map(float, result.confidence_interval)
        return cls(float(first.mean()), float(second.mean()), mean, (low, high), p, p < ALPHA)


@dataclass(frozen=True)
class Comparison:
    """The result of `pgtutor.compare`: a Difference for each measure."""

    first: str
    second: str
    n: int
    measures: dict[str, Difference]

    @classmethod
    def of(cls, first: Evaluation, second: Evaluation) -> "Comparison":
        first_rows, second_rows = _paired_rows(first, second)
        if not first_rows:
            raise UserError(
                f"The evaluations are of different articles: {first.scope} and {second.scope}. "
                + _advice(first.report, second.report)
            )
        measures = {}
        for name in COMPARED:
            a, b = column(first_rows, name), column(second_rows, name)
            both = ~np.isnan(a + b)
            if both.any():
                measures[name] = Difference.of(a[both], b[both])
        return cls(first["system"], second["system"], len(first_rows), measures)

    def __repr__(self) -> str:
        rows = []
        for name, d in self.measures.items():
            interval = "{:+.2f} to {:+.2f}".format(*d.interval)
            verdict = "significant" if d.significant else ""
            rows.append([name, d.first, d.second, d.difference, interval, d.p, verdict])
        header = "", "first", "second", "change", "99% interval", "Wilcoxon p", ""
        formats = "", ".2f", ".2f", "+.2f", "", ".2g"
        table = tabulate(rows, header, "plain", formats, numalign="right")
        return f"From {self.first} to {self.second}, on {self.n:,} articles\n\n{table}"


def _paired_rows(first: Evaluation, second: Evaluation) -> tuple[Rows, Rows]:
    """The rows of each, if they are of the same articles and references. Otherwise none."""
    ours, theirs = first.articles, second.articles
    if any(each.report.get("training_rows_left_out") for each in (first, second)):
        # A row that one model was trained on is left out for the other too.
        shared = {row["id"] for row in ours} & {row["id"] for row in theirs}
        ours = [row for row in ours if row["id"] in shared]
        theirs = [row for row in theirs if row["id"] in shared]
    if len(ours) == len(theirs) and all(map(_is_same_row, ours, theirs)):
        return ours, theirs
    return [], []


def _is_same_row(first: dict[str, Any], second: dict[str, Any]) -> bool:
    # Lead-3's scores also show whether the scorer has changed. Older evaluations have no hash.
    identity = "row_hash" if "row_hash" in first and "row_hash" in second else "id"
    return bool(first[identity] == second[identity] and first["lead3"] == second["lead3"])


def _advice(first: dict[str, Any], second: dict[str, Any]) -> str:
    """Name the options in which two evaluations of different rows differ."""
    if first["data"] != second["data"]:
        return "Evaluate both with the same --data."
    if first.get("seeded_splits", False) != second.get("seeded_splits", False):
        return "Only one is of the rows that training holds out: give the other --seeded-splits."
    for key, flag in (("split", "--split"), ("summary_list", "--summary-list"), ("n", "--sample")):
        if first.get(key) != second.get(key):
            known = key != "n" or "seeded_splits" in first  # The first release did not record it.
            return f"Evaluate both with the same {flag}{'' if known else ' and --seeded-splits'}."
    return "The rows or their references differ. Evaluate both again, on the same file and columns."
