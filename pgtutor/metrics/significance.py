"""Whether two systems really differ, judged on the same articles."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from pgtutor import UserError
from pgtutor.metrics.evaluation import Evaluation

ALPHA = 0.01
# Each is a key of an evaluation's rows, or a path of two keys.
COMPARED = (
    "rouge1",
    "rouge2",
    "rougeLsum",
    "novel_ngrams/2",
    "duplicate_ngrams/3",
    "length",
    "p_gen",
)


def column(rows: Sequence[dict[str, Any]], measure: str) -> NDArray[np.float64]:
    """One measure of every article, NaN where it has none."""
    outer, _, inner = measure.partition("/")
    return np.array([row[outer][inner] if inner else row.get(outer) for row in rows], dtype=float)


def wilcoxon_p(differences: ArrayLike) -> float:
    """The two-sided signed-rank test. Pairs that tie or lack a value say nothing."""
    values = np.asarray(differences, dtype=float)
    values = values[~np.isnan(values) & (values != 0)]
    return float(stats.wilcoxon(values).pvalue) if len(values) else 1.0


@dataclass(frozen=True)
class Difference:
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
            random = np.random.default_rng(0)
            low, high = stats.bootstrap(
                (paired,), np.mean, rng=random, **options
            ).confidence_interval
        return cls(
            float(first.mean()), float(second.mean()), mean, (float(low), float(high)), p, p < ALPHA
        )


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    n: int
    measures: dict[str, Difference]

    @classmethod
    def of(cls, first: Evaluation, second: Evaluation) -> "Comparison":
        same_rows = [[(row["id"], row["lead3"]) for row in e.articles] for e in (first, second)]
        if same_rows[0] != same_rows[1]:
            described = (
                f"{e['n']:,} {e['split']} articles of {e['data']}" for e in (first, second)
            )
            raise UserError(
                f"The evaluations are of different articles: {' and '.join(described)}. "
                "Evaluate both with the same --data, --split and --sample."
            )
        measures = {}
        for name in COMPARED:
            a, b = column(first.articles, name), column(second.articles, name)
            if (both := ~np.isnan(a + b)).any():
                measures[name] = Difference.of(a[both], b[both])
        return cls(first["system"], second["system"], first["n"], measures)

    def __repr__(self) -> str:
        lines = [
            f"From {self.first} to {self.second}, on {self.n:,} articles\n",
            f"{'':<19}{'first':>8}{'second':>8}{'change':>8}{'99% interval':>19}{'Wilcoxon p':>12}",
        ]
        for name, d in self.measures.items():
            interval = f"{d.interval[0]:+.2f} to {d.interval[1]:+.2f}"
            numbers = f"{d.first:8.2f}{d.second:8.2f}{d.difference:+8.2f}{interval:>19}{d.p:12.2g}"
            lines.append(f"{name:<19}{numbers}{'  significant' * d.significant}")
        return "\n".join(lines)
