"""Time the stock class beside a subclass of it, and beside any other checkout of the project.

    python benchmarks/side_by_side.py [--data SOURCE] [--against CHECKOUT]

It prints JSON. Each measurement has a process of its own. They take turns, so that a drift in the
machine's speed reaches all of them. Run it on a machine that is doing nothing else.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from torch import Tensor

import pgtutor
from pgtutor.corpora import open_corpus
from pgtutor.model import PointerGenerator
from pgtutor.support.devices import machine

ROUNDS, WARM_UP, STEPS, ARTICLES = 3, 6, 20, 1024


class Nonlinear(PointerGenerator):
    """A subclass that overrides one method."""

    def features(self, states: Tensor, context: Tensor) -> Tensor:
        return super().features(states, context).tanh()


def measure(data: str, kind: str) -> dict[str, float]:
    """Time `laptop`'s steps, in float32 on whole articles with coverage, and then decoding."""
    times = []
    settings: dict[str, Any] = {"steps": WARM_UP + STEPS + 1, "log_every": 1, "validation_size": 2}
    settings |= {"late_steps": settings["steps"], "late_batch_size": 32, "device": "cpu"}
    settings["model_class"] = Nonlinear if kind == "subclass" else None
    with TemporaryDirectory() as out:
        pgtutor.train(
            out, data, preset="laptop", watch=lambda _: times.append(perf_counter()), **settings
        )
    # The last step also validates and saves, so it is left out.
    durations = [end - start for start, end in pairwise(times[WARM_UP - 1 : -1])]
    found = {"seconds a step": median(durations)}
    if kind == "stock":
        stories = islice(open_corpus(data).stories("validation"), ARTICLES)
        articles, model = [story.article for story in stories], pgtutor.load("coverage")
        model.draft(articles[:2])
        started = perf_counter()
        model.draft(articles)
        found["ms an article"] = 1000 * (perf_counter() - started) / ARTICLES
    return found


def main(data: str, against: Path | None) -> None:
    here = Path(__file__).parents[1]
    systems = {"stock": (here, "stock"), "subclass": (here, "subclass")}
    if against:
        systems["other checkout"] = against, "stock"
    rounds: dict[str, list[dict[str, float]]] = {name: [] for name in systems}
    for _ in range(ROUNDS):
        for name, (checkout, kind) in systems.items():
            command = [sys.executable, __file__, "--data", data, "--only", kind]
            output = subprocess.check_output(
                command, env=os.environ | {"PYTHONPATH": str(checkout)}
            )
            rounds[name].append(json.loads(output))
    medians = {
        name: {unit: median(row[unit] for row in rows) for unit in rows[0]}
        for name, rows in rounds.items()
    }
    print(json.dumps({"machine": machine(), **medians}, indent=2))


if __name__ == "__main__":
    logging.getLogger("pgtutor").setLevel(logging.ERROR)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="cnn_dailymail", metavar="SOURCE")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--only", choices=["stock", "subclass"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        print(json.dumps(measure(options.data, options.only)))
    else:
        main(options.data, options.against)
