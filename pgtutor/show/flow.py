"""Draw box-and-arrow diagrams. Text between dollar signs is typeset as mathematics."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from pgtutor.show.palette import GREY, INK, RED

INCHES_PER_UNIT = 0.95
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": True}


class Box(NamedTuple):
    """A labelled box, placed by its centre."""

    x: float
    y: float
    text: str  # its first line is its title
    colour: str = GREY
    width: float = 2.0


def flow(boxes: Mapping[str, Box], arrows: str, below: float = 0) -> tuple[Figure, Axes]:
    """Draw `boxes` and `arrows`, such as "a>b b<>c c!a": one-way, two-way, and dashed red."""
    heights = {name: 0.22 + 0.26 * len(box.text.splitlines()) for name, box in boxes.items()}
    xs = [box.x + side * (box.width / 2 + 0.15) for box in boxes.values() for side in (-1, 1)]
    ys = [box.y + side * (heights[n] / 2 + 0.15) for n, box in boxes.items() for side in (-1, 1)]
    xlim, ylim = (min(xs), max(xs)), (min(ys) - below, max(ys))
    figure = Figure(
        figsize=(INCHES_PER_UNIT * (xlim[1] - xlim[0]), INCHES_PER_UNIT * (ylim[1] - ylim[0]))
    )
    axes = figure.add_axes((0, 0, 1, 1), xlim=xlim, ylim=ylim)
    figure.set_layout_engine("none")
    axes.axis("off")
    patches = {name: _draw(axes, box, heights[name]) for name, box in boxes.items()}
    for arrow in arrows.split():
        sign = next(sign for sign in ("<>", ">", "!") if sign in arrow)
        start, end = arrow.split(sign)
        style: dict[str, Any] = {"arrowstyle": "<|-|>" if sign == "<>" else "-|>", "color": INK}
        if sign == "!":
            style |= {"color": RED, "linestyle": "--", "connectionstyle": "arc3,rad=-0.3"}
        style |= {"patchA": patches[start], "patchB": patches[end]}
        axes.annotate("", boxes[end][:2], boxes[start][:2], arrowprops=style)
    return figure, axes


def arrow_between(axes: Axes, start: Sequence[float], end: Sequence[float]) -> None:
    """Draw an arrow between two points, where one between two boxes' centres would slant."""
    head = {"arrowstyle": "-|>", "color": INK, "shrinkA": 0}
    axes.annotate("", (end[0], end[1]), (start[0], start[1]), arrowprops=head)


def loop_back(
    axes: Axes, start: Sequence[float], end: Sequence[float], y: float, text: str
) -> None:
    """Draw an arrow that goes down from `start`, along the height `y`, and up to `end`."""
    axes.plot([start[0], start[0], end[0]], [start[1], y, y], color=INK, linewidth=1)
    arrow_between(axes, (end[0], y), end)
    note(axes, (start[0] + end[0]) / 2, y - 0.18, text)


def note(axes: Axes, x: float, y: float, text: str, colour: str = INK) -> None:
    """Write a small caption, centred on a point."""
    axes.text(x, y, text, size=9, color=colour, **_CENTRED)


def _draw(axes: Axes, box: Box, height: float) -> FancyBboxPatch:
    corner = box.x - box.width / 2, box.y - height / 2
    patch = FancyBboxPatch(
        corner, box.width, height, "round,pad=0.03", fc=(box.colour, 0.25), ec=box.colour
    )
    axes.add_patch(patch)
    for number, line in enumerate(box.text.splitlines()):
        style: dict[str, Any] = {"size": 9.5} if number else {"size": 10.5, "weight": "bold"}
        axes.text(box.x, box.y + height / 2 - 0.24 - 0.26 * number, line, **style, **_CENTRED)
    return patch
