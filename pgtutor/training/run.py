"""From a request to a running loop: work out the config, check it against the folder, and start."""

import copy
import math
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from pgtutor import UserError
from pgtutor.config import Config
from pgtutor.corpora import Corpus
from pgtutor.corpora.cache import build_vocabulary
from pgtutor.extensions.model import build_model
from pgtutor.fast.memory import reuse_freed_memory
from pgtutor.mechanisms import Mechanisms
from pgtutor.model import PointerGenerator
from pgtutor.support.files import sole_use_of
from pgtutor.support.progress import log
from pgtutor.training.data import TrainingData
from pgtutor.training.distributed import barrier, rank, world_size
from pgtutor.training.loop import TrainingLoop, Watcher
from pgtutor.training.phases import phases_of
from pgtutor.training.presets import default_preset, fine_tuning_config, new_run_config
from pgtutor.training.run_folder import ReadOnlyRunFolder, RunConfig, RunFolder

TIMED_STEPS = 10


@dataclass(frozen=True)
class Request:
    """The arguments of `pgtutor.train` that decide what is trained."""

    corpus: Corpus
    preset: str | None
    settings: dict[str, Any]
    init: RunFolder | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        if self.minutes is None:
            return
        if "steps" in self.settings or (self.init and "late_steps" in self.settings):
            raise UserError("--minutes and a number of steps both set the length: give one.")
        if not 0 < self.minutes < math.inf:
            raise UserError(f"--minutes must be above zero, not {self.minutes}.")

    def run_config(self, steps: int | None = None) -> RunConfig:
        """The run that is asked for. `steps` is the number that `minutes` was found to allow."""
        settings = self.settings | ({"steps": steps} if steps else {})
        if self.init:
            start = self.init.read_config()
            name = self.preset or start.preset
            config = fine_tuning_config(name, start, settings)
            steps_so_far = start.earlier_steps + start.config.training.steps
            init = {"name": self.init.path.resolve().name, "steps": steps_so_far}
            init["checksum"] = self.init.model_checksum()
        else:
            name = self.preset or default_preset(self.corpus)
            config, init = new_run_config(name, settings), None
        data = {"name": self.corpus.name, "fingerprint": self.corpus.fingerprint("train")}
        return RunConfig(config, name, data, init, self.minutes)


def run(
    request: Request,
    out: Path,
    mechanisms: Mechanisms,
    model_class: type[PointerGenerator] | None,
    device: torch.device,
    save_every: int,
    log_every: int | None,
    watch: Watcher | None = None,
) -> None:
    for flag, value in (("--save-every", save_every), ("--log-every", log_every)):
        if value is not None and value < 1:
            raise UserError(f"{flag} must be at least 1, not {value}.")
    if request.minutes and world_size() > 1:
        raise UserError("--minutes times a single process. With several, give --steps.")
    writes, run_config = rank() == 0, request.run_config()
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
            run_config = _same_run(request, folder)
        config = run_config.config
        kept = folder if resuming else request.init
        size = config.model.vocab_size, config.model.min_count
        vocabulary = kept.read_vocabulary() if kept else build_vocabulary(request.corpus, *size)
        data = TrainingData(request.corpus, vocabulary, config, run_config.earlier_steps)
        if config.training.oversample and not data.oversampled:
            none = f"No training row of {request.corpus.name} has {config.training.oversample}"
            if "oversample" in request.settings:
                raise UserError(f"{none}. Check the column's name and the value.")
            if not request.init:  # A starting model's setting was meant for that model's own data.
                log.warning(f"{none}, so all rows come equally often.")

        torch.manual_seed(config.training.seed)
        model = build_model(config.model, vocabulary, mechanisms, model_class)
        if request.init:
            request.init.start_model(model)
        model.to(device)
        reuse_freed_memory()
        if not resuming:
            if request.minutes:
                run_config = request.run_config(_steps_in(request, model, data, config))
            folder.write_config(run_config, vocabulary)
        if writes:
            barrier()

        training = run_config.config.training
        weights = sum(weight.numel() for weight in model.parameters())
        log.info(
            f"Preset {run_config.preset}: {weights:,} parameters, {data.articles:,} articles, "
            f"{training.steps:,} steps ({training.late_steps:,} of them late), on {device}"
            + (f" and {world_size() - 1} more processes." if world_size() > 1 else ".")
        )
        log_every = log_every or min(max(training.steps // 50, 1), 50)
        loop = TrainingLoop(data, folder, save_every, log_every, watch)
        loop.run(model, phases_of(run_config.config))
        barrier()


def _same_run(request: Request, folder: RunFolder) -> RunConfig:
    """The folder's stored config. It is an error if the request asks for another run."""
    stored = folder.read_config()
    timed = request.minutes is not None and request.minutes == stored.minutes
    asked = request.run_config(stored.config.training.steps if timed else None)

    def facts(run: RunConfig) -> dict[str, Any]:
        origin = {"data": run.data["fingerprint"], "init": run.init and run.init["checksum"]}
        return run.config.settings() | origin | {"minutes": request.minutes and run.minutes}

    was, now = facts(stored), facts(asked)
    changes = [
        f"{key} differs" if key in ("data", "init") else f"{key} was {was[key]}, is {now[key]}"
        for key in was
        if was[key] != now[key]
    ]
    if changes:
        raise UserError(
            f"{folder.path} holds another run ({'; '.join(changes)}). Repeat its command to "
            f"resume it, or choose a new --out, with --init {folder.path} to build on it."
        )
    return stored


def _refuse_others_files(folder: RunFolder) -> None:
    if folder.model_file.exists() and not folder.checkpoint_file.exists():
        raise UserError(
            f"{folder.path} holds a model that cannot be resumed: it has no "
            f"{folder.checkpoint_file.name}. Choose a new --out, with --init to build on it."
        )
    later_files = folder.checkpoint_file, folder.metrics_file
    if not folder.config_file.exists() and any(file.exists() for file in later_files):
        raise UserError(
            f"{folder.path} holds a run's files but no config.json. Choose a new --out."
        )


def _steps_in(request: Request, model: PointerGenerator, data: TrainingData, config: Config) -> int:
    """How many steps fit the minutes, from timing a copy of the model on steps of each phase."""
    model, seconds = copy.deepcopy(model), 0.0
    samples = [int((n + 0.5) / TIMED_STEPS * config.training.steps) for n in range(TIMED_STEPS)]
    for phase in phases_of(config):
        seconds += phase.seconds_for(model, data, [step for step in samples if step in phase.steps])
    steps = int(60 * (request.minutes or 0) / (seconds / TIMED_STEPS))
    return max(steps, request.settings.get("late_steps", 0), 1)
