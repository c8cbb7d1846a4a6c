"""Plots of summaries and scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pgtutor.decoding.trace import Trace
from pgtutor.show.palette import BLUE, COPIED, GENERATED, GREY
from pgtutor.show.style import picture


@picture
def attention_map(trace: Trace, steps: int = 30) -> tuple[Figure, str]:
    """The first `steps` words of a summary against the part of the article they looked at."""
    attention = trace.attention[0, :steps]
    tokens, copied = trace.tokens[:steps], np.array(trace.copied[:steps])
    columns = min(55, len(trace.source))
    start = int(np.convolve(attention.sum(axis=0), np.ones(columns), "valid").argmax())

    figure = Figure(figsize=(10, 1.9 + 0.17 * len(tokens)))
    grid, origin = figure.subplots(1, 2, width_ratios=[8, 1], sharey=True)
    window = slice(start, start + columns)
    image = grid.imshow(attention[:, window], cmap="Greens", vmin=0, vmax=1, aspect="auto")
    grid.set_xticks(range(columns), trace.source[window], rotation=90, fontsize=8)
    grid.set_yticks(range(len(tokens)), tokens, fontsize=8)
    grid.set(xlabel=f"article, tokens {start + 1} to {start + columns}", ylabel="summary")
    grid.set_title("Where the model looked for each word")
    figure.colorbar(image, ax=grid, label="attention", fraction=0.03, pad=0.01)
    origin.barh(range(len(tokens)), copied, color=COPIED, label="copied")
    origin.barh(range(len(tokens)), 1 - copied, left=copied, color=GENERATED, label="generated")
    origin.set(xlim=(0, 1), xlabel="share of its\nprobability")
    origin.legend(loc="lower left", bbox_to_anchor=(-0.1, 1), fontsize=8, handlelength=1)
    return figure, "A heatmap of attention, with the article's words across and the summary's down."


@picture
def rouge_bars(systems: Mapping[str, Mapping[str, Any]], ours: str) -> tuple[Figure, str]:
    """The three ROUGE scores of each system. Those whose names start with `ours` stand out."""
    figure = Figure(figsize=(9, 1 + 0.42 * len(systems)))
    measures = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeLsum": "ROUGE-L"}
    colours = [BLUE if name.startswith(ours) else GREY for name in systems]
    for axes, (key, title) in zip(
        figure.subplots(1, 3, sharey=True), measures.items(), strict=True
    ):
        bars = axes.barh(list(systems), [scores[key] for scores in systems.values()], color=colours)
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.set(title=title, xlim=(0, 48), ylim=(len(systems) - 0.4, -0.6), xlabel="F1, of 100")
    listed = "; ".join(f"{name}, {scores['rouge1']:.1f}" for name, scores in systems.items())
    return figure, f"Bars of three ROUGE scores. ROUGE-1: {listed}."
