"""Alt text made from a chart's own data, so that it stays true when a learner's numbers differ."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

MOST_ROWS = 12


def of_heatmap(title: str, matrix: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> str:
    pairs = zip(rows[:MOST_ROWS], matrix, strict=False)
    peaks = [f"{name} at {columns[row.argmax()]}" for name, row in pairs if name and row.any()]
    return f"{title}, a heatmap." + f" The rows peak as follows: {'; '.join(peaks)}." * bool(peaks)


def of_bars(title: str, panel: Mapping[str, Mapping[str, Any]], digits: int) -> str:
    bars = [
        f"{series} {label} {value:.{digits}f}".strip()
        for series, values in panel.items()
        for label, value in values.items()
        if value is not None
    ]
    return f"{title}, as bars: {'; '.join(bars)}."


def of_lines(title: str, panel: Mapping[str, tuple[Any, Any]]) -> str:
    ends = [f"{name} from {ys[0]:.3g} to {ys[-1]:.3g}".strip() for name, (_, ys) in panel.items()]
    return f"{title}, as lines: {'; '.join(ends)}."


def of_histogram(title: str, series: Mapping[str, np.ndarray]) -> str:
    quartiles = {name: np.percentile(values, [25, 75]) for name, values in series.items()}
    middles = [f"{name} from {a:.3g} to {b:.3g}".strip() for name, (a, b) in quartiles.items()]
    return f"{title}, a histogram. The middle half of the values: {'; '.join(middles)}."


def of_cells(
    title: str, rows: Mapping[str, Sequence[Any]], marked: Collection[tuple[int, int]]
) -> str:
    lines = [
        f"{label}: "
        + ", ".join(f"{x}{' (marked)' * ((r, c) in marked)}" for c, x in enumerate(row))
        for r, (label, row) in enumerate(rows.items())
    ]
    return f"{title}. {'. '.join(lines)}."
