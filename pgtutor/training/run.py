"""Starting or resuming a run: its folder, its data and its model."""

import copy
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import torch

from pgtutor import UserError
from pgtutor.config import Config
from pgtutor.corpora.cache import build_vocabulary, content_digest
from pgtutor.decoding.agreement import check_before_training
from pgtutor.extensions.model import build_model
from pgtutor.fast.memory import reuse_freed_memory
from pgtutor.model import PointerGenerator
from pgtutor.support.files import sole_use_of
from pgtutor.support.progress import log
from pgtutor.text import Vocabulary
from pgtutor.trainer import LossFunction, compute_loss
from pgtutor.training.data import TrainingData
from pgtutor.training.distributed import barrier, rank, world_size
from pgtutor.training.loop import TrainingLoop, Watcher
from pgtutor.training.own_code import Code
from pgtutor.training.own_data import with_new_words, with_rows_for_new_words
from pgtutor.training.phases import phases_of
from pgtutor.training.request import Request
from pgtutor.training.run_folder import ReadOnlyRunFolder, RunConfig, RunFolder

TIMED_STEPS = 10


def run(
    request: Request,
    out: Path,
    code: Code,
    device: torch.device,
    save_every: int,
    log_every: int | None,
    watch: Watcher | None = None,
) -> None:
    """Train what `request` asks for in the folder `out`, or resume it there."""
    for flag, value in (("--save-every", save_every), ("--log-every", log_every)):
        if value is not None and value < 1:
            raise UserError(f"{flag} must be at least 1, not {value}.")
    if request.minutes and world_size() > 1:
        raise UserError("--minutes times a single process. With several, give --steps.")
    request.run_config({})  # Bad settings are refused before any folder is made.
    writes = rank() == 0
    folder = RunFolder(out) if writes else ReadOnlyRunFolder(out)
    if writes:
        _refuse_others_files(folder)
    else:
        barrier()  # until the first process has set the folder up
        if not folder.config_file.exists():
            raise UserError(f"This machine cannot see {out}. Put --out on a shared file system.")
    with (
        sole_use_of(out, "training") if writes else nullcontext(),
        torch.random.fork_rng(devices=[]),
    ):
        resuming = folder.config_file.exists()
        if resuming:
            run_config, vocabulary = request.stored_config(folder), folder.read_vocabulary()
        else:
            request = request.for_its_data()
            run_config = request.run_config(request.defaults_from_data())
            vocabulary = _new_vocabulary(request, run_config.config)
        config = run_config.config
        phase_configs = [phase.model for phase in phases_of(config)]
        check_before_training(phase_configs, vocabulary, code.mechanisms, code.model_class)
        data = TrainingData(request.corpus, vocabulary, config, run_config.earlier_steps)
        _check_oversampling(request, config, data)

        torch.manual_seed(config.training.seed)
        model = build_model(config.model, vocabulary, code.mechanisms, code.model_class)
        if request.init:  # A layer that the starting model lacks keeps its new weights.
            weights = with_rows_for_new_words(request.init.read_weights(), vocabulary)
            request.init.read_model(model, model.state_dict() | weights)
        model.to(device)
        reuse_freed_memory()
        overrides = _precision_for_own_code(model, data, config, code) if request.code else {}
        if not folder.rows_file.exists() or not resuming:  # The first release wrote none.
            folder.write_rows(data.seen_rows(request.init.read_rows() if request.init else None))
        if not resuming:
            if request.minutes:
                timed = config.updated(**overrides)
                steps = _steps_in(request, model, data, timed, code.loss_function)
                run_config = request.run_config(run_config.from_data, steps)
            content = {"content": content_digest(request.corpus, "train")}
            folder.write_config(replace(run_config, data=run_config.data | content), vocabulary)
        if writes:
            barrier()

        _announce(run_config, model, data)
        log_every = log_every or min(max(run_config.config.training.steps // 50, 1), 50)
        # A run without a record has so far been validated by our loss, and its best must compare.
        objective = compute_loss if run_config.code is None else code.loss_function
        loop = TrainingLoop(
            data, folder, save_every, log_every, watch, code.loss_function, objective
        )
        fine_tuning = bool(run_config.init and run_config.from_data)
        phases = phases_of(run_config.config.updated(**overrides))
        loop.run(model, phases, validate_first=fine_tuning)
        barrier()


def _new_vocabulary(request: Request, config: Config) -> Vocabulary:
    if not request.init:
        return build_vocabulary(request.corpus, config.model.vocab_size, config.model.min_count)
    start = request.init.read_vocabulary()
    vocabulary = with_new_words(start, request.corpus, config)
    new = vocabulary.words[len(start) :]
    if new:
        log.info(f"{len(new):,} new words join the vocabulary, such as {', '.join(new[:5])}.")
    return vocabulary


def _check_oversampling(request: Request, config: Config, data: TrainingData) -> None:
    if config.training.oversample and not data.oversampled:
        none = f"No training row of {request.corpus.name} has {config.training.oversample}"
        if "oversample" in request.settings:
            raise UserError(f"{none}. Check the column's name and the value.")
        if not request.init:  # A starting model's setting was meant for that model's own data.
            log.warning(f"{none}, so all rows come equally often.")


def _precision_for_own_code(
    model: PointerGenerator, data: TrainingData, config: Config, code: Code
) -> dict[str, bool]:
    """The setting that turns bfloat16 off, if a trial shows that a user's code needs float32."""
    if not config.training.bfloat16:
        return {}
    trial = copy.deepcopy(model, {id(model.mechanisms): model.mechanisms})
    for phase in phases_of(config):
        optimizer = phase.new_optimizer(trial)
        try:
            next(phase.train(trial, optimizer, data, phase.steps.start, code.loss_function))
        except (RuntimeError, TypeError) as error:
            if not any(word in str(error).lower() for word in ("bfloat16", "dtype", "scalar type")):
                raise
            log.warning(f"Your code fails in bfloat16 ({error}), so float32 is used.")
            return {"bfloat16": False}
    return {}


def _announce(run_config: RunConfig, model: PointerGenerator, data: TrainingData) -> None:
    training, decoding = run_config.config.training, run_config.config.decoding
    weights = sum(weight.numel() for weight in model.parameters())
    log.info(
        f"Preset {run_config.preset}: {weights:,} parameters, {data.articles:,} articles, "
        f"{training.steps:,} steps ({training.late_steps:,} of them late), on {model.v.device}"
        + (f" and {world_size() - 1} more processes." if world_size() > 1 else ".")
    )
    if run_config.from_data:
        log.info(f"Its summaries will have {decoding.min_length} to {decoding.max_length} tokens.")


def _refuse_others_files(folder: RunFolder) -> None:
    if folder.model_file.exists() and not folder.checkpoint_file.exists():
        raise UserError(
            f"{folder.path} holds a model that cannot be resumed: it has no "
            f"{folder.checkpoint_file.name}. Choose a new --out, with --init to build on it."
        )
    if folder.config_file.exists():
        return
    in_the_way = folder.existing_files() + folder.base.existing_files()
    if folder.read_rows():  # A run that was killed before its config.json has written these two.
        in_the_way = [f for f in in_the_way if f not in (folder.rows_file, folder.vocabulary_file)]
    if in_the_way:
        raise UserError(
            f"{folder.path} holds a run's files but no config.json, and training would replace "
            f"{in_the_way[0]}. Choose a new --out."
        )


def _steps_in(
    request: Request,
    model: PointerGenerator,
    data: TrainingData,
    config: Config,
    loss_function: LossFunction,
) -> int:
    """How many steps fit the minutes, from timing a copy of the model on steps of each phase."""
    model, seconds = copy.deepcopy(model), 0.0
    samples = [int((n + 0.5) / TIMED_STEPS * config.training.steps) for n in range(TIMED_STEPS)]
    for phase in phases_of(config):
        timed = [step for step in samples if step in phase.steps]
        seconds += phase.seconds_for(model, data, timed, loss_function)
    steps = int(60 * (request.minutes or 0) / (seconds / TIMED_STEPS))
    return max(steps, request.settings.get("late_steps", 0), 1)
