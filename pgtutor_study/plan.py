"""Which models the study trains, what each starts from, and where each is scored."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

EXTENSIONS = ("", "dropout", "naive", "prior")
LOSSES = {"naive": "naive", "prior": "word-prior"}
# The papers' printed weights come first. The grid's own, 0.8 and 200, complete each sweep.
SWEEPS = {"naive": (0.05, 0.4, 1.6), "prior": (0.2, 60.0, 400.0)}
HEAD_DIVERGENCE = "head-divergence"
_PRIOR: dict[str, Any] = {"pointing_loss": "word-prior"}


@dataclass(frozen=True)
class Recipe:
    """How to train one model. With neither `base` nor `after`, it is trained from scratch."""

    settings: dict[str, Any] = field(default_factory=dict)
    base: str | None = None  # Train only a late phase, from the named run's base phase.
    after: str | None = None  # Train only a late phase, from the named run's final weights.
    half: str | None = None  # "first" or "second": that half of the late phase's steps


@dataclass(frozen=True)
class Job:
    """A model, and the split that it is scored on."""

    model: str
    split: str


def grid_name(heads: int, extension: str = "", coverage: bool = True) -> str:
    """The name of one of the grid's models, such as "4h-naive-coverage"."""
    return "-".join(filter(None, [f"{heads}h", extension, "coverage" if coverage else ""]))


def _grid() -> dict[str, Recipe]:
    recipes = {}
    for heads, extension, coverage in product((1, 4), EXTENSIONS, (True, False)):
        name = grid_name(heads, extension, coverage)
        root = grid_name(heads, "dropout" if extension == "dropout" else "")
        if name == root:
            pointer_dropout = 0.2 if extension == "dropout" else 0.0
            recipes[name] = Recipe({"heads": heads, "pointer_dropout": pointer_dropout})
        else:
            late = {"coverage": coverage, "pointing_loss": LOSSES.get(extension, "none")}
            recipes[name] = Recipe(late, base=root)
    return recipes | {"no-pointer": Recipe({"pointer": False, "coverage": False})}


def _small_runs() -> dict[str, Recipe]:
    late_phases: dict[str, dict[str, Any]] = {
        f"{name}-{weight:g}": {"pointing_loss": LOSSES[name], "pointing_weight": weight}
        for name, weights in SWEEPS.items()
        for weight in weights
    }
    late_phases |= {
        "prior-unstopped": _PRIOR | {"stop_gradient": False},
        "coverage-score-only": {"coverage_weight": 0.0},
        "coverage-loss-only": {"coverage_in_score": False},
        "hard-switch": {"hard_switch": True},
        "scheduled-sampling": {"scheduled_sampling": 0.3},
    }
    return {name: Recipe(settings, base=BASELINE) for name, settings in late_phases.items()} | {
        "coverage-before-prior": Recipe(_PRIOR, after="coverage-half", half="second"),
        "coverage-after-prior": Recipe(_PRIOR, after="prior-half", half="second"),
        "coverage-from-start": Recipe({"coverage_from_start": True}),
    }


BASELINE = grid_name(1)
GRID, SMALL_RUNS = _grid(), _small_runs()
SECOND_SEED = {
    "1h-coverage-seed1": Recipe({"seed": 1}),
    "1h-seed1": Recipe({"coverage": False}, base="1h-coverage-seed1"),
}
_FIRST_HALVES = {
    "coverage-half": Recipe(base=BASELINE, half="first"),
    "prior-half": Recipe(_PRIOR | {"coverage": False}, base=BASELINE, half="first"),
}
RECIPES = GRID | SECOND_SEED | SMALL_RUNS | _FIRST_HALVES
# The small runs are compared with these models of the grid, which are scored the same way.
_BASELINES = ("1h", BASELINE, "1h-naive-coverage", "1h-prior-coverage")
JOBS = {
    **{name: Job(name, "test") for name in GRID | SECOND_SEED},
    HEAD_DIVERGENCE: Job(grid_name(4), "test"),
    **{f"small-{name}": Job(name, "validation") for name in (*_BASELINES, *SMALL_RUNS)},
}


def root_run_of(model: str) -> str:
    """Return the from-scratch run whose base phase this model starts from."""
    parent = RECIPES[model].base or RECIPES[model].after
    return root_run_of(parent) if parent else model
