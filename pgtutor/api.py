"""load, train, evaluate and compare: what the lessons and the command line both call."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pgtutor import resources
from pgtutor.corpora import SPLITS, Corpus, Story, open_corpus
from pgtutor.corpora.predictions import read_predictions
from pgtutor.devices import choose_device, using_threads
from pgtutor.errors import UserError
from pgtutor.mechanisms import TUNED, Mechanisms
from pgtutor.metrics.switch import switch_measures
from pgtutor.progress import log, progress
from pgtutor.summarizer import Summarizer
from pgtutor.training.loop import Watcher
from pgtutor.training.run import Request, run
from pgtutor.training.run_folder import RunFolder

if TYPE_CHECKING:
    from pgtutor.metrics.evaluation import Evaluation
    from pgtutor.metrics.significance import Comparison


def load(model: str | Path | None = None, *, device: str | None = "cpu") -> Summarizer:
    """A shipped model by name, or a run folder. The default is the best shipped model."""
    return Summarizer(resources.model_folder(model), choose_device(device))


def train(
    out: str | Path,
    data: str | Path | Corpus = "newswire",
    *,
    preset: str | None = None,
    init: str | Path | None = None,
    minutes: float | None = None,
    mechanisms: Mechanisms = TUNED,
    device: str | None = None,
    threads: int | None = None,
    save_every: int = 200,
    log_every: int | None = None,
    watch: Watcher | None = None,
    **settings: Any,
) -> Summarizer:
    """Run a preset's recipe in the folder `out`, or resume it there, and return its best model.

    `settings` are fields of `pgtutor.config`, such as `steps`, `heads` or `pointing_loss`.
    `watch` is called with the lines of metrics.jsonl whenever there is a new one.
    """
    start = None if init is None else RunFolder(resources.model_folder(init))
    request = Request(open_corpus(data), preset, settings, start, minutes)
    with using_threads(threads):
        run(request, Path(out), mechanisms, choose_device(device), save_every, log_every, watch)
    return load(Path(out)).with_mechanisms(mechanisms)


def evaluate(
    data: str | Path | Corpus,
    model: str | Path | Summarizer | None = None,
    *,
    predictions: str | Path | None = None,
    split: str = "test",
    sample: int | None = None,
    out: str | Path | None = None,
    device: str | None = None,
    threads: int | None = None,
    **decoding: Any,
) -> "Evaluation":
    """Score a model, "lead3" or a file of predictions on a split, with lead-3 beside it."""
    # rouge-score takes a second to import, which `summarize` should not pay.
    from pgtutor.metrics.evaluation import Evaluation, mean_scores, score_story

    if predictions is not None and model is not None:
        raise UserError("Give --model or --predictions, not both.")
    summarizer = None
    if predictions is None and model != "lead3":
        summarizer = model if isinstance(model, Summarizer) else load(model, device=device)
        decoding = asdict(summarizer.config.decoding.updated(**decoding))
    elif decoding:
        raise UserError(f"Only a model decodes, so {', '.join(decoding)} would do nothing here.")
    if out is not None:
        Evaluation.claim(Path(out), predictions)

    corpus = open_corpus(data)
    stories, chosen = choose_stories(corpus, split, sample)
    about: dict[str, Any] = {"system": "lead3"}
    summaries: list[str] | list[None] = [None] * len(chosen)
    extras: list[dict[str, Any]] = [{}] * len(chosen)
    if predictions is not None:
        about = {"system": Path(predictions).name}
        summaries = read_predictions(Path(predictions), stories, chosen)
    elif summarizer:
        about = {"system": summarizer.name, "decoding": decoding}
        with using_threads(threads):
            drafts = summarizer.draft([stories[index].article for index in chosen], **decoding)
        summaries = [" ".join(draft.tokens).replace("<unk>", "UNK") for draft in drafts]
        extras = [switch_measures(d.tokens, d.p_gen, summarizer.vocabulary) for d in drafts]

    work = progress(zip(chosen, summaries, extras, strict=True), total=len(chosen), desc="Scoring")
    rows = [score_story(stories[index], summary) | extra for index, summary, extra in work]
    about |= {"data": corpus.name, "split": split, "n": len(rows)}
    evaluation = Evaluation(about | mean_scores(rows), rows)
    if out is not None:
        evaluation.save(Path(out))
    return evaluation


def compare(first: "str | Path | Evaluation", second: "str | Path | Evaluation") -> "Comparison":
    """How the second evaluation differs from the first, article by article."""
    from pgtutor.metrics.evaluation import Evaluation
    from pgtutor.metrics.significance import Comparison

    return Comparison.of(
        *(e if isinstance(e, Evaluation) else Evaluation.read(e) for e in (first, second))
    )


def choose_stories(corpus: Corpus, split: str, sample: int | None) -> tuple[list[Story], list[int]]:
    """The whole split, and which of its rows to score."""
    if split not in SPLITS:
        raise UserError(f"There is no split '{split}'. Choose from: {', '.join(SPLITS)}.")
    if sample is not None and sample < 1:
        raise UserError(f"--sample must be at least 1, not {sample}.")
    stories = list(corpus.stories(split))
    usable = [index for index, story in enumerate(stories) if not story.blank]
    if not usable:
        raise UserError(f"The {split} split of {corpus.name} has no row with article and summary.")
    if len(usable) < len(stories):
        log.warning(f"Skipped {len(stories) - len(usable)} rows with a blank article or summary.")
    if sample is not None and sample > len(usable):
        log.warning(f"The split has only {len(usable):,} articles: scoring them all.")
    # Never a prefix: the test split starts with CNN's stories, which score 10 points lower.
    return stories, sorted(np.random.default_rng(0).permutation(usable)[:sample].tolist())
