"""Checking a set-up, and estimating how long each preset would train on it."""

import os
import platform
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from itertools import groupby

import numpy as np
import torch

from pgtutor import UserError, api, resources
from pgtutor.batches import Batch, Example
from pgtutor.config import Config
from pgtutor.corpora import open_corpus
from pgtutor.corpora.batches import BatchOrder
from pgtutor.extensions.model import build_model
from pgtutor.fast.memory import reuse_freed_memory
from pgtutor.support.devices import choose_device, machine
from pgtutor.support.files import make_folder
from pgtutor.text import Vocabulary
from pgtutor.training.data import TrainingData
from pgtutor.training.phases import phases_of
from pgtutor.training.presets import PRESETS

SUMMARY_TOKENS, NEWSWIRE_TOKENS = 55, 85  # typical of a summary, and of a whole newswire report


def findings(device: torch.device) -> Iterator[tuple[bool, str]]:
    """Whether each part of the set-up works, and a line about it."""
    checks: dict[str, Callable[[], str]] = {
        "Machine": lambda: f"{machine(device)}, Python {platform.python_version()}",
        "NVIDIA card": lambda: _card(device),
        "JupyterLab": _jupyterlab,
        "Lessons": _lessons,
        "Shipped models": _models,
        "Cache": _cache,
        "CNN/DailyMail": _data,
    }
    if not shutil.which("nvidia-smi"):
        del checks["NVIDIA card"]
    for preset in PRESETS:
        checks[f"Preset {preset}"] = partial(_duration, preset, device)
    for name, check in checks.items():
        try:
            yield True, f"{name}: {check()}"
        except Exception as error:  # Whatever is broken, the other checks should still be made.
            yield False, f"{name}: {error}"


def _card(device: torch.device) -> str:
    """For a machine with NVIDIA's driver. An unused card is no problem: the course needs none."""
    if device.type == "cuda":
        return "in use"
    if not torch.backends.cuda.is_built():
        return (
            "not used, because this torch was built without CUDA, as PyPI's is for Windows. "
            "docs/researchers/gpu.md says how to install one with CUDA."
        )
    try:
        choose_device("cuda")
    except UserError as error:
        return f"not used. {error}"
    return "it works, but another device was chosen"


def _jupyterlab() -> str:
    try:
        return version("jupyterlab")
    except PackageNotFoundError:
        return "not installed. Only `pgtutor lab` needs it: pip install jupyterlab"


def _lessons() -> str:
    lessons = resources.lessons()
    if not lessons:
        raise UserError(f"there are none in {resources.NOTEBOOKS}. Install pgtutor again.")
    return f"{len(lessons)} in {resources.NOTEBOOKS}"


def _models() -> str:
    names = [api.load(name).name for name in resources.shipped_models()]
    api.load().summarize(resources.sample_article("ferry-rescue"))
    return ", ".join(names)


def _cache() -> str:
    folder = resources.cache_folder()
    try:
        make_folder(folder)
    except UserError as error:
        raise UserError(f"cannot write to {folder}. Set PGTUTOR_CACHE to another.") from error
    return f"{folder}, with {shutil.disk_usage(folder).free / 1e9:.0f} GB free"


def _data() -> str:
    folder = os.environ.get("PGTUTOR_CNNDM")
    if not folder:
        return "no local copy is named in PGTUTOR_CNNDM. It is downloaded when you ask for it."
    next(open_corpus("cnn_dailymail").stories("train"), None)
    return folder


def _duration(preset: str, device: torch.device) -> str:
    if preset == "gpu" and device.type != "cuda":
        return "needs a CUDA card"
    longest = NEWSWIRE_TOKENS if preset == "toy" else PRESETS[preset].model.max_source
    amount, unit = training_seconds(PRESETS[preset], longest, device) / 60, "minutes"
    if amount > 120:
        amount, unit = amount / 60, "hours"
    if unit == "hours" and amount > 48:
        amount, unit = amount / 24, "days"
    decimals = 1 if amount < 10 else 0
    return f"about {amount:.{decimals}f} {unit} of training"


def training_seconds(config: Config, longest: int, device: torch.device) -> float:
    """From real steps on random words, at each length of article that the run goes through."""
    words = {f"w{rank}": 10**7 // rank for rank in range(1, config.model.vocab_size - 3)}
    vocabulary = Vocabulary(words, sum(words.values()))
    data, total = _RandomWords(vocabulary, longest), 0.0
    reuse_freed_memory()
    with torch.random.fork_rng(devices=[]):
        model = build_model(config.model, vocabulary).to(device)
        for phase in phases_of(config):
            for _, steps in groupby(phase.steps, phase.max_source):
                first, *others = steps
                total += (1 + len(others)) * phase.seconds_for(model, data, [first])
    return total


class _RandomWords(TrainingData):
    """Stands in for a corpus, with words that are drawn by their frequencies."""

    def __init__(self, vocabulary: Vocabulary, longest: int) -> None:
        self.priors, self.longest, self.earlier_steps = vocabulary.priors(), longest, 0

    def order(self, batch_size: int, seed: tuple[int, int]) -> BatchOrder:
        return BatchOrder(np.zeros(batch_size, dtype=int), batch_size, seed)

    def batch(self, places: np.ndarray, max_source: int, device: torch.device) -> Batch:
        src = min(max_source, self.longest)
        shape = len(places), src + SUMMARY_TOKENS
        rows = np.random.default_rng(places).choice(len(self.priors), shape, p=self.priors)
        return Batch.of([Example(row[:src], row[src:]) for row in rows]).to(device)
