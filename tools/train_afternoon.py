"""Train the `afternoon` model on two threads, time it, and ship it. Run nothing else meanwhile.

    python tools/train_afternoon.py

It writes data/models/afternoon/ and data/results/shipped/afternoon-training.json.
"""

import sys
from time import monotonic

import torch

import pgtutor
from pgtutor import resources
from pgtutor.support.devices import machine
from pgtutor.support.files import write_json

NAME = "afternoon"


def main() -> None:
    run, shipped = resources.ROOT / "runs" / NAME, resources.MODELS / NAME
    if there := [str(folder) for folder in (run, shipped) if folder.exists()]:
        sys.exit(f"This times a run from its first step. Move {' and '.join(there)} away first.")
    torch.set_num_threads(2)
    started = monotonic()
    model = pgtutor.train(run, "cnn_dailymail", preset=NAME)
    timing = {"minutes": (monotonic() - started) / 60, "machine": machine()}
    model.export(shipped)
    write_json(resources.RESULTS / "shipped" / f"{NAME}-training.json", timing)


if __name__ == "__main__":
    main()
