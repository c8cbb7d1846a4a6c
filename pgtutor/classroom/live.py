"""Running a lesson's own functions: in a model that trains while you watch, and in shipped ones."""

import atexit
import logging
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from pgtutor import UserError, api, resources
from pgtutor.classroom.checking import UNTRIED, examine
from pgtutor.classroom.exercise import Function
from pgtutor.classroom.exercises import exercise_for
from pgtutor.corpora import Newswire
from pgtutor.mechanisms import PLAIN, Mechanisms
from pgtutor.summarizer import Summarizer
from pgtutor.support.progress import log
from pgtutor.text import tokenize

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
    """One thread, which stays quick on a busy machine; a fixed seed; warnings only."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    torch.set_printoptions(precision=2, sci_mode=False, linewidth=100)
    log.setLevel(logging.WARNING)


def bundle(*functions: Function) -> Mechanisms:
    """The plain mechanisms, with each function in place of the one that it is named after."""
    return replace(PLAIN.replace(**{exercise_for(f).name: f for f in functions}), plain=True)


def scratch_folder() -> Path:
    """A new folder that is deleted when Python ends."""
    folder = Path(tempfile.mkdtemp(prefix="pgtutor-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def train_live(
    *functions: Function, init: str | Summarizer | None = None, **settings: Any
) -> Summarizer:
    """Train on NEWSWIRE through these functions: a base phase, or a late phase on top of `init`."""
    for function in functions:
        if examine(function).status == UNTRIED:
            raise UserError(f"{function.__name__} is not written yet, so nothing can train on it.")
    start = init.folder.path if isinstance(init, Summarizer) else init
    if start is None:
        settings = SETTINGS | {"late_steps": 0} | settings
    options: dict[str, Any] = {"init": start, "mechanisms": bundle(*functions), "device": "cpu"}
    return api.train(scratch_folder(), NEWSWIRE, **options, **settings)


def score_live(model: Summarizer, **decoding: Any) -> dict[str, float]:
    """On NEWSWIRE's validation reports, without waiting for the tuned kernels to compile."""
    plain = model.with_mechanisms(replace(model.model.mechanisms, plain=True))
    return score_on_newswire(plain, NEWSWIRE, **decoding)


def score_on_newswire(model: Summarizer, corpus: Newswire, **options: Any) -> dict[str, float]:
    """A name or figure is a word of the reference that is outside the vocabulary."""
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
        "UNK %": scores["unk"],
        "p_gen": scores["p_gen"],
    }


def try_out(
    function: Function, model: str = "coverage", article: str = "ferry-rescue", **decoding: Any
) -> None:
    """Print a shipped model's summary with `function` in place of ours, be it right or wrong."""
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
