"""load, train, evaluate and compare: what the lessons and the command line both call."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from pgtutor import UserError, resources
from pgtutor.config import Config, known_settings
from pgtutor.corpora import BUILT_IN, Corpus, Story, open_corpus
from pgtutor.corpora.predictions import read_predictions
from pgtutor.corpora.splitting import (
    SeededSplits,
    choose_stories,
    default_split,
    splits_to_score,
    splits_to_train,
)
from pgtutor.corpora.suitability import refuse_misread, refuse_other_scripts, tally
from pgtutor.mechanisms import Mechanisms
from pgtutor.metrics.switch import switch_measures
from pgtutor.model import PointerGenerator
from pgtutor.summarizer import Draft, Summarizer
from pgtutor.support.devices import choose_device, naming_memory, using_threads
from pgtutor.support.progress import log, progress
from pgtutor.support.workers import in_workers
from pgtutor.trainer import LossFunction
from pgtutor.training.distributed import process_group
from pgtutor.training.leakage import Leakage
from pgtutor.training.loop import Watcher
from pgtutor.training.own_code import Files, choose_code
from pgtutor.training.request import Request
from pgtutor.training.run import run
from pgtutor.training.run_folder import RunFolder

if TYPE_CHECKING:
    from pgtutor.metrics.evaluation import Evaluation
    from pgtutor.metrics.significance import Comparison

SCORED_A_TASK = 400
CHECKED_ROWS = 200  # enough to show, before training, that a file is being misread


def load(
    model: str | Path | None = None,
    *,
    device: str | None = "cpu",
    code: Files = (),
    model_class: type[PointerGenerator] | str | None = None,
    mechanisms: Mechanisms | Mapping[str, Any] | None = None,
    loss_function: LossFunction | str | None = None,
) -> Summarizer:
    """Load a shipped model by name, or a run folder.

    The default is for readers: it copies the key sentences that `afternoon`'s selector finds.
    A run that was trained with its own class or mechanisms needs them again. Give `code`, the
    Python files that define them, or give the parts themselves, as to `train`.
    """
    folder = resources.model_folder(model)
    record = RunFolder(folder).read_config().code
    chosen = choose_code(folder, record, code, model_class, mechanisms, loss_function)
    summarizer = Summarizer(folder, choose_device(device), chosen)
    is_default = model is None and model_class is None and mechanisms is None
    return summarizer.with_decoding(method="key-sentences") if is_default else summarizer


def train(
    out: str | Path,
    data: str | Path | Corpus = "newswire",
    *,
    preset: str | None = None,
    init: str | Path | None = None,
    minutes: float | None = None,
    code: Files = (),
    mechanisms: Mechanisms | Mapping[str, Any] | None = None,
    model_class: type[PointerGenerator] | str | None = None,
    loss_function: LossFunction | str | None = None,
    device: str | None = None,
    threads: int | None = None,
    save_every: int = 200,
    log_every: int | None = None,
    watch: Watcher | None = None,
    article_column: str | None = None,
    summary_column: str | Sequence[str] | None = None,
    summary_list: str | None = None,
    **settings: Any,
) -> Summarizer:
    """Run a preset's recipe in the folder `out`, or resume it there, and return its best model.

    The model is on the device that trained it, and `model.to("cpu")` gives a copy on the CPU.
    `settings` are fields of `pgtutor.config`, such as `steps`, `heads` or `pointing_loss`.
    `model_class` is a subclass of `PointerGenerator` to train in its place, and `loss_function`
    takes the place of `trainer.compute_loss`, in training and in choosing the checkpoint. These
    and the `mechanisms` may be names in the Python files `code`. The run records them, and needs
    them again to resume or to be an `init`. Settings of their own go in `extra={"name": value}`.
    `watch` is called with the lines of metrics.jsonl whenever there is a new one.
    """
    if reason := os.environ.get("PGTUTOR_NO_TRAINING"):  # The grader sets it.
        raise UserError(reason)
    settings = known_settings(settings, Config().settings())
    start = None if init is None else RunFolder(resources.model_folder(init))
    corpus = splits_to_train(open_corpus(data, article_column, summary_column, summary_list))
    folder = RunFolder(Path(out))
    resuming = folder.config_file.exists()
    earlier = start if start and not resuming else folder
    record = earlier.read_config().code if resuming or start else None
    chosen = choose_code(
        earlier.path, record, code, model_class, mechanisms, loss_function, training=True
    )
    request = Request(corpus, preset, settings, start, minutes, chosen.record())
    if code and not request.code and not record:
        raise UserError(
            "Nothing of --code would be used. Name a part of it with --class, "
            "--loss-function or --mechanism."
        )
    if corpus.name not in BUILT_IN and not resuming:
        usable = (story for story in corpus.stories("train") if not story.blank)
        refuse_misread(list(islice(usable, CHECKED_ROWS)), corpus.name)
    advice = "lower batch_size and late_batch_size with --set, in a new --out"
    with (
        using_threads(threads),
        naming_memory(advice),
        process_group(choose_device(device)) as place,
    ):
        run(request, folder.path, chosen, place, save_every, log_every, watch)
    return Summarizer(folder.path, place, chosen)


def evaluate(
    data: str | Path | Corpus,
    model: str | Path | Summarizer | None = None,
    *,
    code: Files = (),
    model_class: type[PointerGenerator] | str | None = None,
    predictions: str | Path | None = None,
    split: str | None = None,
    sample: int | None = None,
    out: str | Path | None = None,
    device: str | None = None,
    threads: int | None = None,
    article_column: str | None = None,
    summary_column: str | Sequence[str] | None = None,
    summary_list: str | None = None,
    seeded_splits: bool = False,
    include_training_rows: bool = False,
    **decoding: Any,
) -> "Evaluation":
    """Score a model, "lead3" or a file of predictions on a split, with lead-3 beside it.

    The split is "test", or the only one that there is. Data without splits is scored whole, unless
    the model was trained on it or `seeded_splits` is set: then on the part that training holds out.
    Rows that the model was trained on are left out, unless `include_training_rows` is set or
    `split` is "train". A model that is already loaded runs where it is, unless `device` is given.
    `summary_list` says whether a row's several summaries are "sentences" or "alternatives". They
    come from a list in one column, or from several columns that `summary_column` lists.
    `code` and `model_class` are passed to `load`, for a run that has code of its own.
    """
    # rouge-score takes a second to import, which `summarize` should not pay.
    from pgtutor.metrics.evaluation import Evaluation, mean_scores

    if predictions is not None and model is not None:
        raise UserError("Give --model or --predictions, not both.")
    is_loaded = isinstance(model, Summarizer)
    if (code or model_class) and (is_loaded or predictions is not None or model == "lead3"):
        raise UserError("--code and --class are for loading a run, and none is loaded here.")
    summarizer = None
    if predictions is None and model != "lead3":
        if not isinstance(model, Summarizer):
            model = load(model, device=device, code=code, model_class=model_class)
        summarizer = model if device is None else model.to(device)
        rules = asdict(summarizer.decoding(**decoding))
    elif decoding:
        raise UserError(f"Only a model decodes, so {', '.join(decoding)} would do nothing here.")
    if out is not None:
        Evaluation.claim(Path(out), predictions)

    corpus = open_corpus(data, article_column, summary_column, summary_list)
    leakage = Leakage(summarizer.folder, corpus) if summarizer else None
    every_row = include_training_rows and split is None
    seen = leakage.own_splits if leakage and not every_row else None
    corpus = splits_to_score(corpus, seen, seeded_splits)
    wants_training_rows = include_training_rows or split == "train"
    split = default_split(corpus) if split is None else split
    keep = partial(leakage.held_out, corpus, split) if leakage and not wants_training_rows else None
    stories, chosen = choose_stories(corpus, split, sample, keep)
    scored = [stories[index] for index in chosen]
    refuse_misread(scored, corpus.name)
    refuse_other_scripts(scored, corpus.name)

    about: dict[str, Any] = {"system": "lead3"}
    summaries: list[str] | list[None] = [None] * len(chosen)
    extras: list[dict[str, Any]] = [{}] * len(chosen)
    drafts: list[Draft] = []
    if predictions is not None:
        about = {"system": Path(predictions).name}
        summaries = read_predictions(Path(predictions), stories, chosen)
    elif summarizer:
        about = {"system": summarizer.name, "decoding": rules}
        with using_threads(threads), naming_memory("use a smaller --beam, or --device cpu"):
            drafts = summarizer.draft([story.article for story in scored], **decoding)
        summaries = [" ".join(draft.tokens).replace("<unk>", "UNK") for draft in drafts]
        if rules["method"] == "decoder":
            extras = [switch_measures(d.tokens, d.p_gen, summarizer.vocabulary) for d in drafts]
        else:
            about["system"] += f" ({rules['method']})"

    with using_threads(threads):
        rows = _score(list(zip(scored, summaries, strict=True)))
    rows = [row | extra for row, extra in zip(rows, extras, strict=True)]
    about |= {"data": corpus.name, "split": split, "n": len(rows)}
    about |= {"seeded_splits": isinstance(corpus, SeededSplits)}
    about |= {"summary_list": summary_list} if summary_list == "alternatives" else {}
    if leakage:
        about["training_rows"] = sum(map(leakage.trained_on, scored)) if leakage.known else None
        about["training_rows_left_out"] = leakage.left_out
        warnings = tally("article", [d.warning for d in drafts], [story.id for story in scored])
        if warnings:
            about["warnings"] = warnings
            log.warning(" ".join(warnings))
    evaluation = Evaluation(about | mean_scores(rows), rows)
    if out is not None:
        evaluation.save(Path(out))
    return evaluation


def _score(pairs: list[tuple[Story, str | None]]) -> list[dict[str, Any]]:
    """Each story's scores for its summary, computed by as many processes as torch has threads."""
    from pgtutor.metrics.evaluation import score_stories

    tasks = ((pairs[at : at + SCORED_A_TASK],) for at in range(0, len(pairs), SCORED_A_TASK))
    rows = chain.from_iterable(in_workers(score_stories, tasks, torch.get_num_threads()))
    return list(progress(rows, total=len(pairs), desc="Scoring"))


def compare(first: "str | Path | Evaluation", second: "str | Path | Evaluation") -> "Comparison":
    """How the second evaluation differs from the first, article by article."""
    from pgtutor.metrics.evaluation import Evaluation
    from pgtutor.metrics.significance import Comparison

    return Comparison.of(
        *(e if isinstance(e, Evaluation) else Evaluation.read(e) for e in (first, second))
    )
