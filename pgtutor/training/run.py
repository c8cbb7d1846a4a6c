"""From a request to a running loop: work out the config, check it against the folder, and start."""

import copy
import math
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from pgtutor import UserError
from pgtutor.accelerated import model_for
from pgtutor.config import Config
from pgtutor.corpora import Corpus
from pgtutor.corpora.cache import build_vocabulary
from pgtutor.fast.memory import reuse_freed_memory
from pgtutor.mechanisms import Mechanisms
from pgtutor.model import PointerGenerator
from pgtutor.support.devices import clock
from pgtutor.support.files import sole_use_of
from pgtutor.support.progress import log
from pgtutor.training.data import TrainingData
from pgtutor.training.loop import Watcher, run_phases, train_step
from pgtutor.training.phases import phases_of
from pgtutor.training.presets import (
    added_phase_config,
    default_preset,
    new_run_config,
    preset_named,
)
from pgtutor.training.run_folder import Description, ReadOnlyRunFolder, RunFolder
from pgtutor.training.team import Solo

TIMED_STEPS = 10


@dataclass(frozen=True)
class Request:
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

    def describe(self, steps: int | None = None) -> Description:
        """The run that this asks for. `steps` is what its minutes came to."""
        settings = self.settings | ({"steps": steps} if steps else {})
        if self.init:
            start = self.init.read_description()
            name = self.preset or start.preset
            inherited = preset_named(name) if name != start.preset else start.config
            config = added_phase_config(name, start.config, inherited, settings)
            steps_so_far = start.earlier_steps + start.config.training.steps
            init = {"name": self.init.path.resolve().name, "steps": steps_so_far}
            init["checksum"] = self.init.model_checksum()
        else:
            name = self.preset or default_preset(self.corpus)
            config, init = new_run_config(name, settings), None
        data = {"name": self.corpus.name, "fingerprint": self.corpus.fingerprint("train")}
        return Description(config, name, data, init, self.minutes)


def run(
    request: Request,
    out: Path,
    mechanisms: Mechanisms,
    team: Solo,
    save_every: int,
    log_every: int | None,
    watch: Watcher | None = None,
) -> None:
    for flag, value in (("--save-every", save_every), ("--log-every", log_every)):
        if value is not None and value < 1:
            raise UserError(f"{flag} must be at least 1, not {value}.")
    if request.minutes and team.size > 1:
        raise UserError("--minutes times a single process. With several, give --steps.")
    writes, description = team.rank == 0, request.describe()
    folder = RunFolder(out) if writes else ReadOnlyRunFolder(out)
    if writes:
        _refuse_others_files(folder)
    else:
        team.wait()  # until the first process has set the folder up
        if not folder.config_file.exists():
            raise UserError(f"This machine cannot see {out}. Put --out on a shared file system.")
    with (
        sole_use_of(out, "training") if writes else nullcontext(),
        torch.random.fork_rng(devices=[]),
    ):
        resuming = folder.config_file.exists()
        if resuming:
            description = _same_run(request, folder)
        config = description.config
        kept = folder if resuming else request.init
        size = config.model.vocab_size, config.model.min_count
        vocabulary = kept.read_vocabulary() if kept else build_vocabulary(request.corpus, *size)
        data = TrainingData(request.corpus, vocabulary, config, description.earlier_steps)
        if config.training.favour and not data.favoured:
            none = f"No training row of {request.corpus.name} has {config.training.favour}"
            if "favour" in request.settings:
                raise UserError(f"{none}. Check the column's name and the value.")
            if not request.init:  # A starting model's favour was about that model's own data.
                log.warning(f"{none}, so all rows come equally often.")

        torch.manual_seed(config.training.seed)
        model = model_for(team.device, config.model, vocabulary, mechanisms)
        if request.init:
            request.init.start_model(model)
        model.to(team.device)
        reuse_freed_memory()
        if not resuming:
            if request.minutes:
                description = request.describe(_steps_in(request, model, data, config))
            folder.write_description(description, vocabulary)
        if writes:
            team.wait()

        training = description.config.training
        weights = sum(weight.numel() for weight in model.parameters())
        log.info(
            f"Preset {description.preset}: {weights:,} parameters, {data.articles:,} articles, "
            f"{training.steps:,} steps ({training.late_steps:,} of them late), on {team.device}"
            + (f" and {team.size - 1} more processes." if team.size > 1 else ".")
        )
        log_every = log_every or min(max(training.steps // 50, 1), 50)
        phases = phases_of(description.config)
        run_phases(model, data, phases, folder, team, save_every, log_every, watch)
        team.wait()


def _same_run(request: Request, folder: RunFolder) -> Description:
    """The stored description, provided that the request asks for just that run."""
    stored = folder.read_description()
    timed = request.minutes is not None and request.minutes == stored.minutes
    asked = request.describe(stored.config.training.steps if timed else None)

    def facts(run: Description) -> dict[str, Any]:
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
    if folder.model_file.exists() and not folder.resume_file.exists():
        raise UserError(
            f"{folder.path} holds a model that cannot be resumed: it has no "
            f"{folder.resume_file.name}. Choose a new --out, with --init to build on that model."
        )
    later_files = folder.resume_file, folder.metrics_file
    if not folder.config_file.exists() and any(file.exists() for file in later_files):
        raise UserError(
            f"{folder.path} holds a run's files but no config.json. Choose a new --out."
        )


def _steps_in(request: Request, model: PointerGenerator, data: TrainingData, config: Config) -> int:
    """How many steps fit the minutes, from steps spread over the run on a copy of the model."""
    model, phases = copy.deepcopy(model), phases_of(config)
    optimizer = phases[0].new_optimizer(model)
    for phase in phases:  # The first steps load the kernels and find their memory.
        train_step(model, optimizer, data, phase, phase.steps[-1])
    started = clock(model.v.device)
    for sample in range(TIMED_STEPS):
        step = int((sample + 0.5) / TIMED_STEPS * config.training.steps)
        train_step(model, optimizer, data, next(p for p in phases if step in p.steps), step)
    seconds_a_step = (clock(model.v.device) - started) / TIMED_STEPS
    steps = int(60 * (request.minutes or 0) / seconds_a_step)
    return max(steps, request.settings.get("late_steps", 0), 1)
