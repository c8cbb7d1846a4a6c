"""Checkpoints for a training loop that is written out in a lesson."""

import io
from collections.abc import Iterator
from typing import Any

import torch

from pgtutor import UserError
from pgtutor.classroom.runs import announce, folder_for
from pgtutor.classroom.watching import GrowingCurve
from pgtutor.support.files import write_bytes

SAVE_EVERY = 50


def resumable(
    steps: range,
    model: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    curve: GrowingCurve,
    *inputs: Any,
) -> Iterator[int]:
    """Yield the `steps` that are still to do, and keep a checkpoint between them.

    `inputs` are whatever else decides the result, such as the function that holds the loop. A run
    resumes only if they, the untrained model and torch's random state are all as they were.
    """
    settings = optimizer.state_dict(), type(optimizer), torch.get_rng_state()
    folder = folder_for(curve.label, steps, model, settings, inputs)
    file, done = folder / "checkpoint.pt", 0
    if file.exists():
        try:
            saved = torch.load(file, weights_only=True)
        except Exception as error:  # What torch raises depends on how the file is wrong.
            raise UserError(f"{file} is damaged. Delete it to train again.") from error
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        torch.set_rng_state(saved["random"])
        done = saved["done"]
    announce(curve.label, folder, done, is_finished=done == len(steps))
    if done and saved["history"]:
        curve.follow(saved["history"])

    for count, step in enumerate(steps[done:], done + 1):
        yield step
        if count % SAVE_EVERY == 0 or count == len(steps):
            points = zip(*curve.series[curve.label], strict=True)
            checkpoint = {
                "model": model.state_dict(),
                "optimizer": optimizer.state_dict(),
                "random": torch.get_rng_state(),
                "history": [{"step": at, "nll": float(loss)} for at, loss in points],
                "done": count,
            }
            buffer = io.BytesIO()
            torch.save(checkpoint, buffer)
            write_bytes(file, buffer.getvalue())
