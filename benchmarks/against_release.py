"""Time training and batched decoding beside an earlier commit's, in turns, with peak memory.

    python benchmarks/against_release.py [--commit 19bf798] [--rounds 3] [--data SOURCE]

Run it on a Linux machine that is doing nothing else. It prints JSON, with medians over the rounds.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from measuring import ROOT, checked_out, peak_gb, timed

import pgtutor
from pgtutor.corpora import open_corpus
from pgtutor.support.devices import machine

STEPS, ARTICLES = 30, 500  # the steps of each phase, and the articles to decode
WORK = [
    ("train", "laptop"),
    ("train", "afternoon"),
    ("decode", "coverage"),
    ("decode", "afternoon"),
]


def train(source: str, preset: str) -> float:
    """From the end of the first step to the end of the last, so without reading the data."""
    clock: list[float] = []
    options: dict[str, Any] = {"steps": 2 * STEPS, "late_steps": STEPS, "validation_size": 64}
    options |= {"log_every": 1, "watch": lambda _: clock.append(perf_counter())}
    with tempfile.TemporaryDirectory() as out:
        pgtutor.train(out, source, preset=preset, device="cpu", **options)
    return clock[-1] - clock[0]


def decode(source: str, name: str) -> float:
    """Loading the kernels and checking them are included."""
    articles = [story.article for story in open_corpus(source).stories("validation")][:ARTICLES]
    return timed(lambda: pgtutor.load(name).draft(articles))[0]


def measure(package: Path, *work: str) -> list[float]:
    command = [sys.executable, __file__, "--one", *work]
    return json.loads(
        subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(package)})
    )


def compare(commit: str, source: str, rounds: int) -> dict[str, Any]:
    results: dict[str, Any] = {"machine": machine(), "commit": commit, "rounds": rounds}
    with checked_out(commit) as earlier:
        packages = earlier, ROOT
        for package in packages:  # A first run compiles the kernels, which takes memory too.
            measure(package, "train", "newswire", "toy")
            measure(package, "decode", "newswire", "newswire-base")
        for kind, name in WORK:
            turns = [[measure(p, kind, source, name) for p in packages] for _ in range(rounds)]
            results[f"{kind} {name}"] = {
                f"{figure} {when}": round(median(turn[side][place] for turn in turns), 3)
                for place, figure in enumerate(("seconds", "peak GB"))
                for side, when in enumerate(("then", "now"))
            }
    return results


if __name__ == "__main__":
    logging.getLogger("pgtutor").setLevel(logging.ERROR)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="19bf798")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--data", default="cnn_dailymail", metavar="SOURCE")
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        kind, source, name = options.one
        print([{"train": train, "decode": decode}[kind](source, name), peak_gb()])
    else:
        print(json.dumps(compare(options.commit, options.data, options.rounds), indent=2))
