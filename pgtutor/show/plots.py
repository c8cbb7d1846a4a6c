"""Plots of summaries and scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pgtutor.decoding.trace import Trace
from pgtutor.show.palette import BLUE, COPIED, GENERATED, GREY, INK
from pgtutor.show.style import picture


@picture
def attention_map(trace: Trace, steps: int = 30) -> tuple[Figure, str]:
    """Plot the attention of a summary's first `steps` words, over the most attended passage."""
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
    """Plot the ROUGE of {name: scores}, highlighting the names that start with `ours`."""
    figure = Figure(figsize=(9, 1 + 0.42 * len(systems)))
    measures = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeLsum": "ROUGE-L"}
    colours = [BLUE if name.startswith(ours) else GREY for name in systems]
    grid = figure.subplots(1, 3, sharey=True)
    limit = max(48, 1.15 * max(scores["rouge1"] for scores in systems.values()))  # room for labels
    for axes, (key, title) in zip(grid, measures.items(), strict=True):
        bars = axes.barh(list(systems), [scores[key] for scores in systems.values()], color=colours)
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.set(title=title, xlabel="F1, of 100")
        axes.set(xlim=(0, limit), ylim=(len(systems) - 0.4, -0.6))
    listed = "; ".join(f"{name}, {scores['rouge1']:.1f}" for name, scores in systems.items())
    return figure, f"Bars of three ROUGE scores. ROUGE-1: {listed}."


@picture
def mixture(
    words: Sequence[str], p_vocab: Sequence[float], p_copy: Sequence[float], p_gen: float
) -> tuple[Figure, str]:
    """Plot the generator's and the pointer's distributions over `words`, and their mixture."""
    generated, copied = np.array(p_vocab), np.array(p_copy)
    figure = Figure(figsize=(9.5, 1.1 + 0.3 * len(words)))
    generator, pointer, both = figure.subplots(1, 3, sharex=True, sharey=True)
    generator.bar_label(generator.barh(words, generated, color=GENERATED), fmt="%.2f", padding=3)
    style: dict[str, Any] = {"color": COPIED, "hatch": "///", "ec": "white"}
    pointer.bar_label(pointer.barh(words, copied, **style), fmt="%.2f", padding=3)
    total = p_gen * generated + (1 - p_gen) * copied
    both.barh(words, p_gen * generated, color=GENERATED)
    stacked = both.barh(words, (1 - p_gen) * copied, left=p_gen * generated, **style)
    both.bar_label(stacked, [f"{p:.2f}" for p in total], padding=3)
    titles = "Generator", "Pointer", f"{p_gen:.2f} × generator + {1 - p_gen:.2f} × pointer"
    for axes, title in zip((generator, pointer, both), titles, strict=True):
        axes.set(title=title, xlabel="probability", xlim=(0, 1.15), ylim=(len(words) - 0.4, -0.6))
    return figure, (
        f"Three bar charts: generator, pointer, and their mixture at p_gen {p_gen:.2f}, in which "
        f"'{words[total.argmax()]}' leads with {total.max():.2f}."
    )


@picture
def beam_tree(beams: Sequence[Sequence[tuple[Sequence[str], float]]]) -> tuple[Figure, str]:
    """Draw a beam search. `beams` lists each step's (words, log-probability), best first."""
    figure = Figure(figsize=(min(2 + 1.4 * len(beams), 11), 1 + 0.7 * max(map(len, beams))))
    axes = figure.add_subplot(xlabel="step", ylabel="place in the beam")
    leader = list(beams[-1][0][0])
    for step, beam in enumerate(beams, 1):
        parents = [list(words) for words, _ in beams[step - 2]] if step > 1 else []
        for place, (words, total) in enumerate(beam, 1):
            leads = list(words) == leader[: len(words)]
            if parents:
                heights = [parents.index(list(words[:-1])) + 1, place]
                colour, thickness = (BLUE, 2.5) if leads else (GREY, 1)
                axes.plot([step - 0.75, step - 0.25], heights, color=colour, lw=thickness)
            fill, edge = ("#d6e9f5", INK) if leads else ("#f2f2f2", GREY)
            box = {"boxstyle": "round", "fc": fill, "ec": edge}
            text = f"{words[-1]}\n{total:.2f}"
            axes.text(step, place, text, ha="center", va="center", size=8.5, bbox=box)
    width = max(map(len, beams))
    axes.set(xlim=(0.4, len(beams) + 0.6), ylim=(width + 0.6, 0.4), yticks=range(1, width + 1))
    axes.set(title="The beam, with total log-probabilities", xticks=range(1, len(beams) + 1))
    return figure, f"A tree of hypotheses. The leading path is: {' '.join(leader)}."
