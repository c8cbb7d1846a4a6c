"""Training curves that a notebook redraws while the run goes on."""

from time import monotonic
from typing import Any

from pgtutor.show import charts
from pgtutor.show.style import Picture

History = list[dict[str, Any]]
SECONDS_BETWEEN_DRAWINGS = 10


class LiveCurves:
    """A `watch` callback for `pgtutor.train` that plots the run beside a `reference` history."""

    def __init__(self, reference: History, label: str = "yours") -> None:
        self.reference, self.label = reference, label
        self._shown: Any = None
        self._due = 0.0

    def __call__(self, history: History) -> None:
        if monotonic() >= self._due:
            self.finish(history)

    def finish(self, history: History) -> None:
        """Redraw the curves at once. Call it after training, to show the last steps."""
        from IPython.display import display

        if self._shown is None:
            self._shown = display(self.picture(history), display_id=True)
        else:
            self._shown.update(self.picture(history))
        self._due = monotonic() + SECONDS_BETWEEN_DRAWINGS

    def picture(self, history: History) -> Picture:
        runs = {self.label: history, "the shipped coverage model": self.reference}
        panels = {
            title: {
                name: ([line["step"] for line in lines], [line[key] for line in lines])
                for name, lines in runs.items()
            }
            for title, key in (("Training loss, without penalties", "nll"), ("Mean p_gen", "p_gen"))
        }
        last = history[-1]
        alt = f"Loss and p_gen over training. At step {last['step']} the loss is {last['nll']:.2f}."
        return charts.lines(panels, "step", alt, xscale="log")
