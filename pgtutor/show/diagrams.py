"""Diagrams of the model."""

from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from pgtutor.show.palette import COPIED, GENERATED, GREEN, GREY, INK
from pgtutor.show.style import picture

_HALF_WIDTH, _HALF_HEIGHT = 1.05, 0.5
# name: (x, y, colour, what it does, where it is built)
_PARTS = {
    "Encoder": (0.0, 3.0, GREY, "reads the article", "lesson 02"),
    "Decoder": (0.0, 0.0, GREY, "reads the summary so far", "lesson 02"),
    "Coverage": (2.7, 3.0, GREEN, "remembers where it looked", "lesson 05"),
    "Attention": (2.7, 1.5, GREEN, "chooses where to look", "lessons 02, 06"),
    "Pointer": (5.4, 3.0, COPIED, "offers the article's words", "lesson 03"),
    "Generator": (5.4, 0.0, GENERATED, "offers vocabulary words", "lesson 02"),
    "Switch": (8.1, 1.5, GREY, "mixes the two by p_gen", "lessons 03, 07, 08"),
    "Beam search": (8.1, -0.2, GREY, "picks the next word", "lesson 04"),
}
_FLOWS = (
    ("Encoder", "Attention"),
    ("Decoder", "Attention"),
    ("Decoder", "Generator"),
    ("Attention", "Coverage"),
    ("Attention", "Pointer"),
    ("Attention", "Generator"),
    ("Pointer", "Switch"),
    ("Generator", "Switch"),
    ("Switch", "Beam search"),
)


@picture
def overview() -> tuple[Figure, str]:
    """The parts of the model, each with the lesson that builds it."""
    figure = Figure(figsize=(10, 4.7))
    axes = figure.add_subplot(xlim=(-1.3, 9.4), ylim=(-1.45, 3.7), aspect="equal")
    axes.axis("off")
    boxes = {}
    for name, (x, y, colour, job, lessons) in _PARTS.items():
        corner, size = (x - _HALF_WIDTH, y - _HALF_HEIGHT), (2 * _HALF_WIDTH, 2 * _HALF_HEIGHT)
        box = FancyBboxPatch(corner, *size, "round,pad=0.03", fc=(colour, 0.25), ec=colour)
        boxes[name] = axes.add_patch(box)
        axes.text(x, y + 0.27, name, ha="center", va="center", weight="bold", size=11)
        axes.text(x, y - 0.01, job, ha="center", va="center", size=9)
        axes.text(x, y - 0.29, lessons, ha="center", va="center", size=8.5, style="italic")
    for start, end in _FLOWS:
        head = "<|-|>" if end == "Coverage" else "-|>"
        arrow = {"arrowstyle": head, "color": INK, "patchA": boxes[start], "patchB": boxes[end]}
        axes.annotate("", _PARTS[end][:2], _PARTS[start][:2], arrowprops=arrow)
    axes.plot([8.1, 8.1, 0, 0], [-0.75, -1.05, -1.05, -0.8], color=INK, linewidth=1)
    axes.annotate("", (0, -0.53), (0, -0.9), arrowprops={"arrowstyle": "-|>", "color": INK})
    axes.text(4.05, -1.25, "the chosen word is the decoder's next input", ha="center", va="center")
    return figure, (
        "Encoder and decoder feed attention, which coverage remembers. Attention feeds a pointer "
        "and a generator, a switch mixes the two, and beam search picks the next word."
    )
