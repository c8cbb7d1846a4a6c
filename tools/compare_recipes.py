"""Write data/results/recipe/: the `quick` preset with one ingredient changed at a time, and the
default run of ten minutes with three seeds.

    python tools/compare_recipes.py [NAME ...] [--threads N]

Each trial is a short run that is scored on validation articles. With one thread, two can
run side by side. A name that has a result is passed over.
"""

import argparse
from time import monotonic
from typing import Any

import torch
from recording import parse_with_names, record

import pgtutor
from pgtutor import resources

DATA, SAMPLE = "cnn_dailymail", 1500
CONTROL: dict[str, Any] = {"preset": "quick", "hidden_size": 128, "steps": 700}
# Each trial's title in the manual, and how it differs from the control.
TRIALS: dict[str, tuple[str, dict[str, Any]]] = {
    "control": ("**Control**", {}),
    "second-seed": ("Control, with another seed", {"seed": 1}),
    "adamw": ("AdamW in place of Muon", {"optimizer": "adamw"}),
    "one-rate": ("The embedding at the others' rate", {"embedding_rate_factor": 1.0}),
    "two-decays": ("The rate falls in both phases", {"schedule": "linear"}),
    "dropout": ("Dropout of 0.1", {"dropout": 0.1}),
    "float32": ("float32 throughout", {"bfloat16": False}),
    "no-curriculum": ("No short articles first", {"curriculum": False}),
    "400-tokens": ("400 tokens of each article", {"max_source": 400}),
    "coverage-weight-1": ("A coverage weight of 1", {"coverage_weight": 1.0}),
    "no-reward": ("No reward for copying", {"pointing_loss": "none"}),
    "laptop": ("The `laptop` recipe", {"preset": "laptop"}),
}
TEN_MINUTES = {f"ten-minutes-{seed}": {"minutes": 10, "seed": seed} for seed in range(3)}


def trial(name: str, title: str, settings: dict[str, Any]) -> None:
    """Train or resume the run, and record its scores and its last validation loss."""
    started = monotonic()
    model = pgtutor.train(resources.ROOT / "runs" / "recipe" / name, DATA, **settings)
    about = {"title": title, "settings": settings, "steps": model.config.training.steps}
    about |= {"minutes": (monotonic() - started) / 60}
    about |= {"nll": model.history[-1]["validation"]["nll"]}
    scores = pgtutor.evaluate(DATA, model, split="validation", sample=SAMPLE, block_trigrams=False)
    record(f"recipe/{name}", scores.report | about)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    options = parse_with_names(parser, [*TRIALS, *TEN_MINUTES])
    torch.set_num_threads(options.threads)
    for name in options.names:
        if (resources.RESULTS / "recipe" / f"{name}.json").exists():
            continue
        if name in TRIALS:
            title, changes = TRIALS[name]
            trial(name, title, CONTROL | changes)
        else:
            trial(name, f"Seed {TEN_MINUTES[name]['seed']}", TEN_MINUTES[name])
