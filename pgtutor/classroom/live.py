"""Train and run models that use a learner's functions in place of the package's own."""

import logging
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from pgtutor import UserError, api, resources
from pgtutor.classroom.exercise import Function
from pgtutor.classroom.runs import scratch_folder as scratch_folder
from pgtutor.classroom.runs import train_and_keep
from pgtutor.classroom.stages import completed
from pgtutor.corpora import Newswire
from pgtutor.mechanisms import PLAIN, Mechanisms
from pgtutor.summarizer import Summarizer
from pgtutor.support.progress import log
from pgtutor.text import tokenize
from pgtutor.training.presets import PRESETS
from pgtutor_exercises.checking import UNTRIED, examine
from pgtutor_exercises.lessons import exercise_for

# The `toy` preset, cut down so that plain functions train it in seconds on one core.
NEWSWIRE = Newswire(train_size=4000, held_out_size=100, most_people=3)
SETTINGS: dict[str, Any] = {
    "attention_size": 32,
    "batch_size": 16,
    "late_batch_size": 16,
    "learning_rate": 2e-2,
    "validate_every": 1000,
    "max_length": 70,
}


def set_up() -> None:
    """Prepare a notebook: use one thread, fix the random seed, and log only warnings."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    torch.set_printoptions(precision=2, sci_mode=False, linewidth=100)
    log.setLevel(logging.WARNING)


def bundle(*functions: Function, others: Mechanisms = PLAIN) -> Mechanisms:
    """Return the plain mechanisms, with each function replacing the one that it is named after."""
    return replace(others.replace(**{exercise_for(f).name: f for f in functions}), plain=True)


def load_as(model_class: type, model: str, *functions: Function) -> Summarizer:
    """Load a shipped model's weights into a lesson's class, which then calls these `functions`."""
    return api.load(model, model_class=completed(model_class)).with_mechanisms(bundle(*functions))


def train_live(
    *functions: Function, init: str | Summarizer | None = None, label: str = "", **settings: Any
) -> Summarizer:
    """Train a tiny model on NEWSWIRE with the learner's `functions`, and return it.

    Without `init` this trains a base phase. With a model or its name as `init`, it trains a late
    phase from that model, and keeps that model's code where none is given. `settings` are those of
    `pgtutor.train`, and `model_class` may be any lesson's class. In a notebook, the loss is drawn
    as it goes, under the name `label`.
    The run is kept under runs/. The same call resumes it, until its code or settings change.
    """
    for function in functions:
        if examine(function).status == UNTRIED:
            raise UserError(f"{function.__name__} is not written yet, so nothing can train on it.")
    start = init.folder.path if isinstance(init, Summarizer) else init
    if start is None:
        settings = SETTINGS | {"late_steps": 0} | settings
    options: dict[str, Any] = {"init": start, "mechanisms": bundle(*functions), "device": "cpu"}
    if settings.get("model_class"):
        settings["model_class"] = completed(settings["model_class"])
    if isinstance(init, Summarizer):
        settings.setdefault("model_class", init.code.model_class)
        settings.setdefault("loss_function", init.code.loss_function)
        options["mechanisms"] = bundle(*functions, others=init.code.mechanisms)
    code = [*functions, settings.get("model_class"), settings.get("loss_function")]
    names = [getattr(part, "__name__", "") for part in code]
    if yours := [name for name in names if name.startswith(("my_", "My"))]:
        print(f"Training with your {', '.join(yours)}.")
    if "watch" not in settings and "IPython" in sys.modules:
        from pgtutor.classroom.watching import GrowingCurve

        curve = GrowingCurve(_steps(start, settings), label or "your run")
        options["watch"] = curve.follow
    settings.setdefault("save_every", 50)
    return train_and_keep(label or "your run", NEWSWIRE, **options, **settings)


def _steps(start: str | Path | None, settings: dict[str, Any]) -> int:
    toy = PRESETS["toy"].training
    late_steps = settings.get("late_steps", toy.late_steps)
    return settings.get("steps", toy.steps if start is None else late_steps)


def score_live(model: Summarizer, **decoding: Any) -> dict[str, float]:
    """Score `model` on NEWSWIRE's validation split, with these `decoding` settings."""
    # The plain mechanisms avoid waiting for the fast kernels to compile.
    plain = model.with_mechanisms(replace(model.model.mechanisms, plain=True))
    return score_on_newswire(plain, NEWSWIRE, **decoding)


def score_on_newswire(model: Summarizer, corpus: Newswire, **options: Any) -> dict[str, float]:
    """Return the main scores. "Names" are the reference's words outside the vocabulary."""
    scores = api.evaluate(corpus, model, split="validation", **options)
    references = {story.id: story.summary for story in corpus.stories("validation")}
    kept = [
        word in row["summary"].split()
        for row in scores.articles
        for word in tokenize(references[row["id"]])
        if word not in model.vocabulary
    ]
    return {
        "ROUGE-1": scores["rouge1"],
        "names kept %": 100 * fmean(kept),
        "duplicate 3-grams %": scores["duplicate_ngrams"]["3"],
        "novel 2-grams %": scores["novel_ngrams"]["2"],
        "UNK %": scores["unk"],
        "p_gen": scores["p_gen"],
    }


def try_out(
    function: Function, model: str = "coverage", article: str = "ferry-rescue", **decoding: Any
) -> None:
    """Print the shipped `model`'s summary of a sample `article`, using `function` for ours."""
    finding = examine(function)
    if finding.status == UNTRIED:
        print(finding)
        return
    text, shipped = resources.sample_article(article), api.load(model)
    ours = shipped.summarize(text, **decoding)
    yours = shipped.with_mechanisms(bundle(function)).summarize(text, **decoding)
    if yours.tokens == ours.tokens:
        print(f"With {finding.name}, the model writes just what it does with ours:\n\n{yours}")
    else:
        print(f"With ours:\n{ours}\n\nWith {finding.name}:\n{yours}")
