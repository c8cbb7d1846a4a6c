"""Train the model of a preset on CNN/DailyMail, time it, and ship it.

    python tools/train_shipped.py pointer-generator|afternoon [--threads N]

It writes data/models/NAME/ and data/results/shipped/NAME-training.json.
"""

import argparse
import sys
from time import monotonic

import torch

import pgtutor
from pgtutor import resources
from pgtutor.support.devices import machine
from pgtutor.support.files import write_json


def main(name: str, threads: int) -> None:
    run, shipped = resources.ROOT / "runs" / name, resources.MODELS / name
    if there := [str(folder) for folder in (run, shipped) if folder.exists()]:
        sys.exit(f"This times a run from its first step. Move {' and '.join(there)} away first.")
    torch.set_num_threads(threads)
    started = monotonic()
    model = pgtutor.train(run, "cnn_dailymail", preset=name)
    timing = {"minutes": (monotonic() - started) / 60, "machine": machine()}
    model.export(shipped)
    write_json(resources.RESULTS / "shipped" / f"{name}-training.json", timing)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["pointer-generator", "afternoon"])
    parser.add_argument("--threads", type=int, default=2)
    main(**vars(parser.parse_args()))
