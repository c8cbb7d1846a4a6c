"""General charts. `panels` is {title: data}, and `alt` replaces the figure's own alt text."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from pgtutor.show import descriptions
from pgtutor.show.palette import BLUE, COPIED, GENERATED, GREEN, GREY, INK, PURPLE, RED
from pgtutor.show.style import picture

# A series differs from its neighbours in more than its colour. Seven colours and six of each
# pattern come round together only after 42 series.
_COLOURS = (BLUE, RED, GREEN, GREY, PURPLE, COPIED, GENERATED)
_DASHES = ("-", "--", "-.", ":", (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1)))
_MARKERS = "os^DvP"
_HATCHES = ("", "///", "...", "xxx", "|||", "ooo")
_MAX_NUMBERED_CELLS = 130  # cells of a heatmap that still have room for their values


@picture
def heatmaps(
    panels: Mapping[str, Any],
    rows: Sequence[str] | Mapping[str, Sequence[str]],
    columns: Sequence[str],
    alt: str = "",
    labels: tuple[str, str] = ("article", "summary"),
    scale: str = "attention",
    peak: float = 1,
) -> tuple[Figure, str]:
    """Draw one matrix per panel, coloured from 0 to `peak` on a colour bar called `scale`.

    `rows` and `columns` are tick labels, and `labels` names the x and y axes. `rows` may be
    {title: labels}, if the panels' rows differ.
    """
    matrices = {title: _array(matrix) for title, matrix in panels.items()}
    count, height = len(matrices), max(map(len, matrices.values()))
    numbered, wide = height * len(columns) <= _MAX_NUMBERED_CELLS, len(columns) * count > 24
    if wide:
        size = 10.0, 1.3 + count * (0.35 + height * (0.3 if numbered else 0.135))
    else:
        size = min(2.2 + count * (0.4 + 0.55 * len(columns)), 10), 1.5 + 0.36 * height
    figure, font = Figure(figsize=size), 9 if numbered else 7.5
    shape = (count, 1) if wide else (1, count)
    grid = figure.subplots(*shape, squeeze=False).ravel()
    for axes, (title, matrix) in zip(grid, matrices.items(), strict=True):
        image = axes.imshow(matrix, cmap="Greens", vmin=0, vmax=peak, aspect="auto")
        axes.set(title=title, xticks=[], yticks=[])
        if not wide or axes is grid[-1]:
            rotation, side = (35, "right") if numbered else (90, "center")
            axes.set_xticks(range(len(columns)), columns, fontsize=font, rotation=rotation, ha=side)
            axes.set_xlabel(labels[0])
        if wide or axes is grid[0] or isinstance(rows, Mapping):
            own = rows[title] if isinstance(rows, Mapping) else rows
            axes.set_yticks(range(len(own)), own, fontsize=font)
            axes.set_ylabel(labels[1])
        for (row, column), value in np.ndenumerate(matrix if numbered else np.empty((0, 0))):
            colour = "white" if value > 0.6 * peak else INK
            text = f"{round(value, 2) + 0:g}"
            axes.text(column, row, text, ha="center", va="center", color=colour, size=9)
    figure.colorbar(image, ax=list(grid), label=scale, fraction=0.03, pad=0.015)
    return figure, alt or " ".join(
        descriptions.of_heatmap(
            title, own, rows[title] if isinstance(rows, Mapping) else rows, columns
        )
        for title, own in matrices.items()
    )


@picture
def bars(
    panels: Mapping[str, Mapping[str, Any]], alt: str = "", digits: int = 1, unit: str = ""
) -> tuple[Figure, str]:
    """Draw bars. A panel is {label: value} or {series: {label: value}}. None draws no bar."""
    nested = {
        title: panel if isinstance(next(iter(panel.values())), Mapping) else {"": panel}
        for title, panel in panels.items()
    }
    first = next(iter(nested.values()))
    labels = list(next(iter(first.values())))
    height = 1.1 + len(labels) * (0.14 + 0.2 * len(first))
    figure = Figure(figsize=(min(4 + 2.6 * len(panels), 10), height))
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, panel) in zip(grid, nested.items(), strict=True):
        thickness = 0.8 / len(panel)
        for n, (series, values) in enumerate(panel.items()):
            known = {i: values[k] for i, k in enumerate(labels) if values.get(k) is not None}
            places = [i - 0.4 + thickness * (n + 0.5) for i in known]
            style: dict[str, Any] = {"color": _nth(_COLOURS, n), "hatch": _nth(_HATCHES, n)}
            drawn = axes.barh(
                places, _array(list(known.values())), thickness, label=series, ec="white", **style
            )
            axes.bar_label(drawn, fmt=f"%.{digits}f", padding=3, size=9)
        axes.set(title=title, xlabel=unit, ylim=(len(labels) - 0.5, -0.5))
        axes.set_yticks(range(len(labels)), labels)
        axes.margins(x=0.18)
    _legend(figure, grid[0])
    return figure, alt or " ".join(descriptions.of_bars(*own, digits) for own in nested.items())


@picture
def lines(
    panels: Mapping[str, Mapping[str, tuple[Any, Any]]],
    xlabel: str,
    alt: str = "",
    marks: Mapping[str, float] | None = None,
    joined: bool = True,
    **settings: Any,
) -> tuple[Figure, str]:
    """Draw lines, or points if not `joined`. A panel is {series: (xs, ys)}.

    `marks` is {label: x}, for vertical lines. `settings` are passed to `Axes.set`.
    """
    figure = Figure(figsize=(min(3.5 + 3 * len(panels), 10), 3.5))
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, panel) in zip(grid, panels.items(), strict=True):
        for n, (series, (xs, ys)) in enumerate(panel.items()):
            marker = _nth(_MARKERS, n) if len(xs) <= 15 or not joined else ""
            dashes = _nth(_DASHES, n) if joined else ""
            style = {"color": _nth(_COLOURS, n), "ls": dashes, "ms": 4}
            axes.plot(_array(xs), _array(ys), marker=marker, label=series, **style)
        axes.set(title=title, xlabel=xlabel, **settings)
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":  # Its default labels need mathtext, which is off.
                axis.set_major_formatter("{x:,g}")
                axis.set_minor_formatter("")
        _draw_marks(axes, marks)
    _legend(figure, grid[0])
    return figure, alt or " ".join(descriptions.of_lines(*own) for own in panels.items())


@picture
def histogram(
    title: str,
    series: Mapping[str, Any],
    xlabel: str,
    alt: str = "",
    bins: Any = 40,
    marks: Mapping[str, float] | None = None,
) -> tuple[Figure, str]:
    """Overlay a histogram for each of {name: values}. `marks` adds vertical lines: {label: x}."""
    figure = Figure(figsize=(7, 3.3))
    axes = figure.add_subplot(title=title, xlabel=xlabel, ylabel="share, %")
    for n, (name, values) in enumerate(series.items()):
        weights = np.full(len(values), 100 / len(values))
        colour = _nth(_COLOURS, n)
        style: dict[str, Any] = {"fc": (colour, 0.25), "ec": colour, "ls": _nth(_DASHES, n)}
        axes.hist(_array(values), bins, weights=weights, histtype="stepfilled", label=name, **style)
    _draw_marks(axes, marks)
    _legend(figure, axes)
    arrays = {name: _array(values) for name, values in series.items()}
    return figure, alt or descriptions.of_histogram(title, arrays)


@picture
def cells(
    title: str,
    rows: Mapping[str, Sequence[Any]],
    marked: Collection[tuple[int, int]],
    alt: str = "",
) -> tuple[Figure, str]:
    """Draw {label: items} as rows of boxes, highlighting each (row, column) in `marked`."""
    texts = [[str(item) for item in row] for row in rows.values()]
    columns = range(max(map(len, texts)))
    widths = [max(len(row[c]) for row in texts if c < len(row)) + 2.5 for c in columns]
    edges = np.cumsum([0, *widths])
    width = 0.085 * (max(edges[-1], len(title)) + max(map(len, rows))) + 0.6
    figure = Figure(figsize=(min(width, 11), 0.5 + 0.4 * len(rows)))
    axes = figure.add_subplot(title=title, xlim=(0, edges[-1]), ylim=(len(rows) - 0.5, -0.5))
    for r, row in enumerate(texts):
        for c, text in enumerate(row):
            on = (r, c) in marked
            style: dict[str, Any] = {"fc": (COPIED, 0.4), "ec": INK} if on else {"fc": (GREY, 0.12)}
            axes.add_patch(Rectangle((edges[c] + 0.2, r - 0.4), widths[c] - 0.4, 0.8, **style))
            middle, weight = edges[c] + widths[c] / 2, "bold" if on else "normal"
            axes.text(middle, r, text, ha="center", va="center", size=9, weight=weight)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure, alt or descriptions.of_cells(title, rows, marked)


def _nth(styles: Sequence[Any], series: int) -> Any:
    return styles[series % len(styles)]


def _array(values: Any) -> np.ndarray:
    return np.array(values.tolist() if hasattr(values, "tolist") else list(values), dtype=float)


def _draw_marks(axes: Axes, marks: Mapping[str, float] | None) -> None:
    for label, x in (marks or {}).items():
        axes.axvline(x, color=GREY, linewidth=0.8)
        top = "data", "axes fraction"
        axes.annotate(label, (x, 1), (3, -2), top, "offset points", va="top", size=8.5)


def _legend(figure: Figure, axes: Axes) -> None:
    handles, names = axes.get_legend_handles_labels()
    if len(names) > 1:
        figure.legend(handles, names, loc="outside lower center", ncols=min(len(names), 4))
