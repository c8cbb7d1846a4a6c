"""Write data/results/recipe/: the `quick` preset with one ingredient changed at a time.

    python tools/compare_recipes.py [NAME ...]

Each trial is a short run that is scored on validation articles. It takes one thread, so two can
run side by side. A name that has a result is passed over.
"""

import argparse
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


def trial(name: str) -> None:
    """Train or resume the trial, and record its scores and its last validation loss."""
    title, settings = TRIALS[name]
    model = pgtutor.train(resources.ROOT / "runs" / "recipe" / name, DATA, **CONTROL | settings)
    scores = pgtutor.evaluate(DATA, model, split="validation", sample=SAMPLE, block_trigrams=False)
    about = {"title": title, "settings": CONTROL | settings}
    record(
        f"recipe/{name}", scores.report | about | {"nll": model.history[-1]["validation"]["nll"]}
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in parse_with_names(argparse.ArgumentParser(description=__doc__), TRIALS).names:
        if not (resources.RESULTS / "recipe" / f"{name}.json").exists():
            trial(name)
