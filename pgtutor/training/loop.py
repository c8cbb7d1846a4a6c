"""What happens between the steps of the core's loop: logging, validation and checkpoints."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from pgtutor import UserError
from pgtutor.batches import Batch
from pgtutor.config import TrainingConfig
from pgtutor.model import PointerGenerator
from pgtutor.support.progress import log, progress, warn_once
from pgtutor.trainer import LossFunction, compute_loss, validate
from pgtutor.training import distributed
from pgtutor.training.data import TrainingData
from pgtutor.training.phases import Phase
from pgtutor.training.run_folder import RunFolder, TrainState

OVERFITTING = 0.1  # A validation loss that ends this far above its best is worth a warning.
Watcher = Callable[[list[dict[str, Any]]], None]


@dataclass
class TrainingLoop:
    """Runs the phases, and keeps the run folder up to date."""

    data: TrainingData
    folder: RunFolder
    save_every: int
    log_every: int
    watch: Watcher | None = None
    loss_function: LossFunction = compute_loss
    objective: LossFunction = compute_loss  # Its loss on validation chooses the checkpoint.
    state: TrainState = field(default_factory=TrainState)
    # Reading a number makes a GPU's host wait, so metrics stay here until something is written.
    unread: list[dict[str, Tensor]] = field(default_factory=list)

    def run(self, model: PointerGenerator, phases: list[Phase], validate_first: bool) -> None:
        """Train from the folder's checkpoint, or from the start, to the last step."""
        optimizer, total = phases[0].new_optimizer(model), phases[-1].steps.stop
        if self.folder.checkpoint_file.exists():
            self.state = self.folder.load_checkpoint(model, optimizer)
            if self.state.step == total:
                self._write_metrics()
                log.info(f"{self.folder.path} is finished.")
                return
            log.info(f"Resuming at step {self.state.step}.")
        else:
            if validate_first:
                self.state.start_loss = self._measure(model, phases[0])["loss"]
                log.info(f"Before fine-tuning: validation loss {self.state.start_loss:.3f}")
            self.folder.save_checkpoint(model, optimizer, self.state)
        self._write_metrics()
        state, loss_function = self.state, distributed.shared(self.loss_function, model)

        bar = progress(total=total, initial=state.step, unit=" steps", delay=0)
        with bar, _stop_requests() as stop:
            for phase in (phase for phase in phases if state.step < phase.steps.stop):
                if 0 < state.step == phase.steps.start and state.best_loss is not None:
                    optimizer = self._start_late_phase(model, phase)
                for metrics in phase.train(model, optimizer, self.data, state.step, loss_function):
                    self.unread.append(metrics)
                    state.step += 1
                    self._after_step(model, optimizer, phase, stop.is_set())
                    if state.history:
                        bar.set_description(
                            f"{phase.name}, loss {state.history[-1]['loss']:.2f}", False
                        )
                    bar.update()
        for warning in _warnings_about(state, phases[-1]):
            log.warning(warning)

    def _start_late_phase(self, model: PointerGenerator, phase: Phase) -> Optimizer:
        """It starts from the best model of the base phase, with a new optimizer."""
        distributed.barrier()
        self.folder.read_model(model)
        self.folder.keep_base(model, self.state.history)
        optimizer, self.state.best_loss = phase.new_optimizer(model), None
        self.folder.save_checkpoint(model, optimizer, self.state)
        return optimizer

    def _after_step(
        self, model: PointerGenerator, optimizer: Optimizer, phase: Phase, stopping: bool
    ) -> None:
        state, taken = self.state, self.state.step - phase.steps.start
        validating = taken == len(phase.steps) or taken % phase.training.validate_every == 0
        logging = validating or state.step % self.log_every == 0
        if logging:
            self._log(phase)
            if validating:
                self._validate(model, phase)
            self._write_metrics()
        if validating or stopping or state.step % self.save_every == 0:
            self._read_metrics()
            if phase.steps.start == 0 and state.best_loss is None:
                self.folder.write_model(model)  # Until one is validated, the latest is the best.
            self.folder.save_checkpoint(model, optimizer, state)
        if logging and self.watch:
            self.watch(state.history)
        if stopping:
            log.warning(f"Saved at step {state.step}. The same command resumes from there.")
            raise KeyboardInterrupt

    def _write_metrics(self) -> None:
        """Windows cannot replace a file that is open elsewhere. The checkpoint has these too."""
        try:
            self.folder.write_metrics(self.state.history)
        except UserError as error:
            if not isinstance(error.__cause__, PermissionError):
                raise
            warn_once(
                f"{error} Close any program that has it open. Training goes on, and the file is "
                "brought up to date at the next chance, or when you repeat the command."
            )

    def _read_metrics(self) -> None:
        for step, metrics in enumerate(self.unread, self.state.step - len(self.unread) + 1):
            numbers = {name: value.item() for name, value in metrics.items()}
            if not math.isfinite(numbers.pop("norm") + numbers["loss"]):
                saved = "No model had been saved yet."
                if self.folder.model_file.exists():
                    saved = "The model that was saved before it can be used."
                raise UserError(
                    f"The loss or its gradient is not finite at step {step}. {saved} Check any "
                    "code that you changed, or start anew with a lower learning rate."
                )
            self.state.unlogged.append(numbers)
        self.unread.clear()

    def _log(self, phase: Phase) -> None:
        """Add a line to the history, with the means of the metrics since the line before."""
        self._read_metrics()
        rows = self.state.unlogged
        means = {name: round(fmean(row[name] for row in rows), 5) for name in rows[0]}
        self.state.history.append({"step": self.state.step, "phase": phase.name} | means)
        rows.clear()

    def _measure(self, model: PointerGenerator, phase: Phase) -> dict[str, float]:
        """Our measures on the validation articles, with the run's objective laid over them."""
        model.config = phase.model
        batches = [batch.to(model.v.device) for batch in self.data.validation]
        measures = validate(model, batches, phase.training)
        if self.objective is not compute_loss:
            # An objective that samples gets the same draws each time. Every step seeds itself.
            torch.manual_seed(0)
            measures |= validate(model, batches, phase.training, self._detached_objective)
        return measures

    @torch.enable_grad()  # An objective may use autograd itself, as a gradient penalty does.
    def _detached_objective(
        self, model: PointerGenerator, batch: Batch, config: TrainingConfig
    ) -> dict[str, Tensor]:
        metrics = self.objective(model, batch, config)
        return {name: value.detach() for name, value in metrics.items()}

    def _validate(self, model: PointerGenerator, phase: Phase) -> None:
        """Validate, and keep the model if it is the best of its phase."""
        state, result = self.state, self._measure(model, phase)
        state.history[-1]["validation"] = {name: round(x, 5) for name, x in result.items()}
        best = state.best_loss is None or result["loss"] < state.best_loss
        if best:
            state.best_loss = result["loss"]
            self.folder.write_model(model)
        log.info(
            f"Step {state.step} ({phase.name}): validation loss {result['loss']:.3f}, "
            f"p_gen {result['p_gen']:.2f}{', the best so far' if best else ''}"
        )


def _warnings_about(state: TrainState, phase: Phase) -> Iterator[str]:
    """What the validation losses of the run's last phase say against its model."""
    lines = (line for line in state.history if line["phase"] == phase.name and "validation" in line)
    losses = {line["step"]: line["validation"]["loss"] for line in lines}
    best, last = min(losses, key=losses.__getitem__), losses[state.step]
    if state.start_loss is not None and losses[best] >= state.start_loss:
        yield (
            f"Fine-tuning made the model worse: its validation loss was {state.start_loss:.2f} at "
            f"the start, and {losses[best]:.2f} at best. Use the starting model, or try a lower "
            "late_learning_rate."
        )
    elif last > losses[best] + OVERFITTING:
        yield (
            f"The model overfits: its validation loss was {losses[best]:.2f} at step {best}, and "
            f"rose to {last:.2f}. The model of step {best} was kept. More steps will not help, but "
            "more data would."
        )


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Ctrl-C and a scheduler's SIGTERM let the step finish. A second one stops at once."""
    stop = threading.Event()

    def request(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    in_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    before = {number: signal.signal(number, request) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
