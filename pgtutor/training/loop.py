"""The training loop: step, log, validate, save."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from pgtutor import UserError
from pgtutor.corpora.batches import Batch
from pgtutor.model import PointerGenerator
from pgtutor.support.progress import log, progress
from pgtutor.text import PAD
from pgtutor.training.data import TrainingData
from pgtutor.training.objective import objective
from pgtutor.training.phases import Phase
from pgtutor.training.run_folder import Progress, RunFolder
from pgtutor.training.team import ALONE, Solo

Watcher = Callable[[list[dict[str, Any]]], None]


def train_step(
    model: PointerGenerator,
    optimizer: torch.optim.Optimizer,
    data: TrainingData,
    phase: Phase,
    step: int,
    team: Solo = ALONE,
) -> dict[str, Tensor]:
    # Dropout depends on the step alone, so resuming needs no stored random state.
    torch.manual_seed(phase.training.seed * 2_654_435_761 + data.earlier_steps + step + 1)
    model.config, model.temperature = phase.model, phase.temperature(step)
    batch = data.batch(phase, step, team).to(model.v.device)
    if rate := phase.training.scheduled_sampling * phase.share_done(step):
        mixed = model.mechanisms.sampled_inputs(batch.inputs, model.eval().predictions(batch), rate)
        batch = replace(batch, inputs=mixed.where(batch.inputs != PAD, PAD))
    optimizer.zero_grad()
    measures = team.backward(model.train(), batch, phase.training)
    norm = torch.nn.utils.clip_grad_norm_(model.parameters(), phase.training.clip_norm)
    for group in optimizer.param_groups:
        group["lr"] = phase.learning_rate(step)
    optimizer.step()
    return measures | {"norm": norm}


@torch.no_grad()
def validate(model: PointerGenerator, batches: list[Batch], phase: Phase) -> dict[str, float]:
    """The phase's own loss and its parts, per token."""
    model.eval()
    tokens = [int((batch.targets != PAD).sum()) for batch in batches]
    results = [objective(model, batch.to(model.v.device), phase.training) for batch in batches]
    return {name: fmean([float(row[name]) for row in results], tokens) for name in results[0]}


def run_phases(
    model: PointerGenerator,
    data: TrainingData,
    phases: list[Phase],
    folder: RunFolder,
    team: Solo,
    save_every: int,
    log_every: int,
    watch: Watcher | None = None,
) -> None:
    """Train from wherever `folder` stands to the last step."""
    optimizer, state = phases[0].new_optimizer(model), Progress()
    if folder.resume_file.exists():
        state = folder.read_resume(model, optimizer)
        if state.step == phases[-1].steps.stop:
            log.info(f"{folder.path} is finished.")
            return
        log.info(f"Resuming at step {state.step}.")
    else:
        folder.write_resume(model, optimizer, state)
    folder.write_metrics(state.history)
    team.start(model)
    unread: list[dict[str, Tensor]] = []

    bar = progress(total=phases[-1].steps.stop, initial=state.step, unit=" steps", delay=0)
    with bar, _stop_requests() as stop:
        for phase in phases:
            if 0 < state.step == phase.steps.start and state.best_loss is not None:
                # A new phase starts from the best of the last one, with a fresh optimizer.
                team.wait()
                folder.read_model(model)
                folder.keep_base(model)
                optimizer, state.best_loss = phase.new_optimizer(model), None
                folder.write_resume(model, optimizer, state)
            while state.step in phase.steps:
                unread.append(train_step(model, optimizer, data, phase, state.step, team))
                state.step += 1
                bar.update()

                taken, last = state.step - phase.steps.start, state.step == phase.steps.stop
                validating = last or taken % phase.training.validate_every == 0
                logging, stopping = validating or state.step % log_every == 0, stop.is_set()
                saving = validating or stopping or state.step % save_every == 0
                if logging or saving:
                    _read_measures(unread, state)
                    bar.set_description(
                        f"{phase.name}, loss {state.unlogged[-1]['loss']:.2f}", False
                    )
                if logging:
                    _log_line(state, phase)
                    if validating:
                        _keep_if_best(model, data, phase, state, folder)
                    folder.write_metrics(state.history)
                if saving:
                    if len(phases[0].steps) > state.step and state.best_loss is None:
                        folder.write_model(model)  # Until one is validated, the latest is the best.
                    folder.write_resume(model, optimizer, state)
                if logging and watch:
                    watch(state.history)
                if stopping:
                    log.warning(f"Saved at step {state.step}. The same command resumes from there.")
                    raise KeyboardInterrupt


def _read_measures(unread: list[dict[str, Tensor]], state: Progress) -> None:
    """Reading a number makes a GPU's host wait, so it is put off until something is written."""
    for step, measures in enumerate(unread, state.step - len(unread) + 1):
        numbers = {name: value.item() for name, value in measures.items()}
        if not math.isfinite(numbers.pop("norm") + numbers["loss"]):
            raise UserError(
                f"The loss or its gradient is not finite at step {step}; the last checkpoint is "
                "whole. Start anew with a lower learning_rate, or check any mechanism you replaced."
            )
        state.unlogged.append(numbers)
    unread.clear()


def _log_line(state: Progress, phase: Phase) -> None:
    means = {name: fmean(row[name] for row in state.unlogged) for name in state.unlogged[0]}
    state.history.append({"step": state.step, "phase": phase.name} | _rounded(means))
    state.unlogged.clear()


def _keep_if_best(
    model: PointerGenerator, data: TrainingData, phase: Phase, state: Progress, folder: RunFolder
) -> None:
    result = validate(model, data.validation, phase)
    state.history[-1]["validation"] = _rounded(result)
    best = state.best_loss is None or result["loss"] < state.best_loss
    if best:
        state.best_loss = result["loss"]
        folder.write_model(model)
    log.info(
        f"Step {state.step} ({phase.name}): validation loss {result['loss']:.3f}, "
        f"p_gen {result['p_gen']:.2f}{', the best so far' if best else ''}"
    )


def _rounded(measures: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 5) for name, value in measures.items()}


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
