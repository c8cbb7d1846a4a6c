"""The Matplotlib style that all figures share, and their conversion to PNG, PDF and SVG."""

import io
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

from pgtutor import UserError
from pgtutor.show.palette import INK
from pgtutor.support.files import write_output

P = ParamSpec("P")
_STYLE: Any = {
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,  # A "$" in an article is a dollar sign.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.facecolor": "white",  # also under a dark theme
    "pdf.fonttype": 42,  # TrueType. Many journals refuse the default, Type 3.
}


class Picture:
    """A finished figure with its alt text. A notebook shows it, and `save` writes it to a file."""

    def __init__(self, figure: Figure, alt: str) -> None:
        drawn, buffer = io.BytesIO(), io.BytesIO()
        figure.savefig(drawn, format="png", dpi=130)
        # A palette makes the file a third of the size, and notebooks store every figure.
        image = Image.open(drawn).convert("RGB")
        image = image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        image.save(buffer, "png")
        self.png, self.alt, self.width = buffer.getvalue(), alt, round(90 * figure.get_figwidth())
        self._figure = figure

    def save(self, path: str | Path) -> None:
        """Write a .pdf, .svg or .png file. Only an untouched file of pgtutor's is ever replaced."""
        path = Path(path).expanduser()
        suffix = path.suffix.lower()
        if suffix == ".png":
            content = self.png
        elif suffix in (".pdf", ".svg"):
            drawn = io.BytesIO()
            with matplotlib.rc_context(_STYLE):
                self._figure.savefig(drawn, format=suffix.removeprefix("."))
            content = drawn.getvalue()
        else:
            raise UserError(f"Cannot save a figure as {path}: end its name in .pdf, .svg or .png.")
        write_output(path, content)

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        return self.png, {"alt": self.alt, "width": self.width}

    def __repr__(self) -> str:
        return f"<Picture: {self.alt}>"


def picture(draw: Callable[P, tuple[Figure, str]]) -> Callable[P, Picture]:
    """Decorate a function that returns (figure, alt text), to style it and return a Picture."""

    @wraps(draw)
    def styled(*arguments: P.args, **options: P.kwargs) -> Picture:
        with matplotlib.rc_context(_STYLE):
            return Picture(*draw(*arguments, **options))

    return styled
