"""The report's figures."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pgtutor.show.palette import BLUE, GREEN, GREY, RED
from pgtutor.show.style import picture

Scores = dict[str, Any]
# KL(row || column) among four heads, then to the one-head model (read off the paper's Figure 2).
PUBLISHED_KL = (
    (0, 2.55, 2.59, 2.61, 0.93),
    (2.42, 0, 1.93, 2.07, 1.65),
    (2.41, 2.11, 0, 2.21, 1.72),
    (2.59, 2.14, 2.28, 0, 1.67),
)


@picture
def divergence(ours: list[list[float]]) -> tuple[Figure, str]:
    """Plot our matrix of KL divergences between attention heads beside the paper's."""
    figure = Figure(figsize=(9, 3.3))
    heads = ["1 (pointer)", "2", "3", "4"]
    matrices = {"Ours": np.array(ours)[:4], "Point-less": np.array(PUBLISHED_KL)}
    peak = max(matrix.max() for matrix in matrices.values())
    for axes, (title, matrix) in zip(figure.subplots(1, 2), matrices.items(), strict=True):
        axes.imshow(matrix, cmap="Blues", vmin=0, vmax=peak, aspect="auto")
        for (row, column), value in np.ndenumerate(matrix):
            colour = "white" if value > 0.6 * peak else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
        axes.set_xticks(range(5), [*heads, "one-head\nmodel"])
        axes.set_yticks(range(4), heads)
        axes.set(title=f"{title}: KL(row || column), nats", ylabel="head")
    return figure, "Two matrices of KL divergence between attention heads: ours and the paper's."


@picture
def trade_off(baseline: Scores, sweeps: dict[str, list[Scores]]) -> tuple[Figure, str]:
    """Plot ROUGE-L against novelty. `sweeps` is {loss: its runs' scores, by rising weight}."""

    def xy(scores: Scores) -> tuple[float, float]:
        return scores["novel_ngrams"]["2"] or 0, scores["rougeLsum"]

    figure = Figure(figsize=(7, 4.2))
    axes = figure.add_subplot(xlabel="novel 2-grams, %", ylabel="ROUGE-L")
    axes.plot(*xy(baseline), "D", color=GREY, label="no pointing loss", zorder=3)
    styles = (BLUE, "o", (3, 6), "left"), (RED, "s", (-2, -14), "right")
    for (loss, runs), (colour, marker, shift, side) in zip(sweeps.items(), styles, strict=False):
        line = zip(*map(xy, [baseline, *runs]), strict=True)
        axes.plot(*line, marker=marker, color=colour, label=f"{loss} loss")
        for run in runs:
            weight = f"{run['settings']['pointing_weight']:g}"
            axes.annotate(weight, xy(run), shift, textcoords="offset points", color=colour, ha=side)
    axes.set_title("What novelty costs, with each point's weight")
    axes.margins(0.08)
    axes.legend()
    return figure, "ROUGE-L against novel 2-grams as the weight of each pointing loss grows."


@picture
def curves(runs: dict[str, Scores]) -> tuple[Figure, str]:
    """Plot validation loss and p_gen over the steps. `runs` is {name: its scores}."""
    figure = Figure(figsize=(9, 3.4))
    likelihood, switch = figure.subplots(1, 2)
    styles = zip((BLUE, RED, GREEN, GREY), ("-", "--", "-.", ":"), strict=True)
    for (name, scores), (colour, dashes) in zip(runs.items(), styles, strict=False):
        lines = [line for line in scores["curve"] if "validation" in line]
        steps = [line["step"] for line in lines]
        for axes, measure in ((likelihood, "nll"), (switch, "p_gen")):
            values = [line["validation"][measure] for line in lines]
            axes.plot(steps, values, dashes, color=colour, marker=".", label=name)
    likelihood.set(title="Validation loss without penalties", xlabel="step", ylabel="nats a token")
    switch.set(title="Validation p_gen", xlabel="step", ylim=(0, 1.05))
    likelihood.legend()
    return figure, "Validation loss and p_gen over the steps of the whole runs."
