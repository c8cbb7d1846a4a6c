"""Show on `newswire` what the pointer, coverage and the pointing losses each do.

    python benchmarks/newswire_effects.py [--seeds 0 1 2] [--threads N] [--json]

Every model has the `toy` preset's steps and decoding settings, and is scored on the same articles.
"""

import argparse
import json
import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

from tabulate import tabulate

import pgtutor
from pgtutor.classroom.live import score_on_newswire
from pgtutor.corpora import Newswire
from pgtutor.summarizer import Summarizer
from pgtutor.training.presets import PRESETS

ARTICLES = 300
LATE_PHASES: dict[str, dict[str, Any]] = {
    "pointer": {"coverage": False},
    "coverage": {},
    "naive loss": {"pointing_loss": "naive"},
    "word-prior loss": {"pointing_loss": "word-prior"},
}


def measure(model: Summarizer, threads: int | None) -> dict[str, float]:
    scores = score_on_newswire(model, Newswire(), sample=ARTICLES, threads=threads)
    return {
        "names_kept": scores["names kept %"],
        "duplicate_3grams": scores["duplicate 3-grams %"],
        "p_gen": scores["p_gen"],
        "rouge1": scores["ROUGE-1"],
    }


def effects(seed: int, folder: Path, threads: int | None = None) -> dict[str, dict[str, float]]:
    """Train and score each model. Those with a pointer share one base phase, to save time."""

    def train(name: str, **settings: Any) -> Summarizer:
        return pgtutor.train(folder / name, seed=seed, threads=threads, device="cpu", **settings)

    toy = PRESETS["toy"].training
    results = {"no pointer": measure(train("no pointer", pointer=False), threads)}
    train("base", steps=toy.steps - toy.late_steps, late_steps=0)
    for name, settings in LATE_PHASES.items():
        results[name] = measure(train(name, init=folder / "base", **settings), threads)
        print(f"Seed {seed}, {name}: {results[name]}", file=sys.stderr)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--threads", type=int)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    logging.getLogger("pgtutor").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        runs = [effects(seed, Path(scratch, str(seed)), options.threads) for seed in options.seeds]
    if options.json:
        print(json.dumps(dict(zip(options.seeds, runs, strict=True)), indent=2))
        return
    digits = {"names_kept": 0, "duplicate_3grams": 1, "p_gen": 2, "rouge1": 1}
    rows = []
    for name in runs[0]:
        cells = (" / ".join(f"{run[name][key]:.{n}f}" for run in runs) for key, n in digits.items())
        rows.append([name, *cells])
    print(tabulate(rows, ["model", *digits], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
