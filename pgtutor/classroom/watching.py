"""Training curves that a notebook redraws while the run goes on."""

from time import monotonic
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display

from pgtutor.show import charts
from pgtutor.show.style import Picture

History = list[dict[str, Any]]
SECONDS_BETWEEN_DRAWINGS = 4
MOST_CURVES = 4  # in one picture


class LiveCurves:
    """A `watch` callback for `pgtutor.train` that plots the run beside a `reference` history."""

    def __init__(self, reference: History, label: str = "yours", steps: int = 0) -> None:
        self.reference, self.label, self.steps = reference, label, steps
        self._clock = Clock()
        self._shown: Any = None
        self._due = 0.0

    def __call__(self, history: History) -> None:
        if monotonic() >= self._due:
            self.finish(history)

    def finish(self, history: History) -> None:
        """Redraw the curves at once. Call it after training, to show the last steps."""
        self._shown = _show(self.picture(history), self._shown)
        self._due = monotonic() + SECONDS_BETWEEN_DRAWINGS

    def picture(self, history: History) -> Picture:
        runs = {self.label: history, "the shipped coverage model": self.reference}
        last = history[-1]
        left = self._clock.time_left(last["step"], self.steps)
        loss = f"Training loss{left or ', without penalties'}"
        panels = {
            title: {
                name: ([line["step"] for line in lines], [line[key] for line in lines])
                for name, lines in runs.items()
            }
            for title, key in ((loss, "nll"), ("Mean p_gen", "p_gen"))
        }
        alt = f"Loss and p_gen over training. At step {last['step']} the loss is {last['nll']:.2f}."
        return charts.lines(panels, "step", alt, xscale="log")


class GrowingCurve:
    """The loss of a run of `steps`, redrawn as it grows. The runs of one cell share a picture."""

    _latest: "GrowingCurve | None" = None

    def __init__(self, steps: int, label: str = "your run", loss: str = "Training loss") -> None:
        shell: Any = get_ipython()
        self.cell = shell.execution_count if hasattr(shell, "kernel") else None  # in a notebook
        earlier, GrowingCurve._latest = GrowingCurve._latest, self
        self.series: dict[str, tuple[list[int], list[float]]] = {}
        self._shown: Any = None
        if earlier and self.cell is not None and earlier.cell == self.cell and not earlier.full:
            self.series, self._shown = earlier.series, earlier._shown
        self.steps, self.loss = steps, loss
        self.label = f"{label} ({len(self.series) + 1})" if label in self.series else label
        self.series[self.label] = [], []
        self._clock, self._due = Clock(), 0.0

    @property
    def full(self) -> bool:
        return len(self.series) == MOST_CURVES

    @property
    def losses(self) -> list[float]:
        """This run's losses so far."""
        return self.series[self.label][1]

    def follow(self, history: History) -> None:
        """A `watch` callback for `pgtutor.train`. It also draws what came before a resumption."""
        earlier = history[:-1]
        self.series[self.label] = [x["step"] for x in earlier], [x["nll"] for x in earlier]
        self.add(history[-1]["step"], history[-1]["nll"])

    def add(self, step: int, loss: float) -> None:
        """Add a point. The picture is redrawn every few seconds, and at the last step."""
        steps, losses = self.series[self.label]
        steps.append(step)
        losses.append(loss)
        left = self._clock.time_left(step, self.steps)
        if self.cell is not None and (monotonic() >= self._due or step >= self.steps):
            title = f"{self.loss} at step {step:,} of {self.steps:,}{left}"
            alt = f"{title}. The curves are: {'; '.join(self.series)}."
            drawn = charts.lines({title: self.series}, "step", alt, ylabel="nats a token")
            self._shown = _show(drawn, self._shown)
            self._due = monotonic() + SECONDS_BETWEEN_DRAWINGS


class Clock:
    """Estimates the time left from the steps since its first call, so a run may be resumed."""

    first: tuple[int, float] | None = None

    def time_left(self, step: int, steps: int) -> str:
        """Words to end a title with, or nothing if the time is unknown or the run is over."""
        self.first = first_step, started = self.first or (step, monotonic())
        if not first_step < step < steps:
            return ""
        seconds = (monotonic() - started) / (step - first_step) * (steps - step)
        amount = f"{seconds:.0f} seconds" if seconds < 120 else f"{seconds / 60:.0f} minutes"
        return f": about {amount} left"


def _show(picture: Picture, shown: Any) -> Any:
    """Display the picture, in the place of an earlier one if there is one. Return its handle."""
    if shown is None:
        return display(picture, display_id=True)
    shown.update(picture)
    return shown
