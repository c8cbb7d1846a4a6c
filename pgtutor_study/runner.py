"""Start or resume a study, and share its jobs among processes."""

import logging
import signal
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from fnmatch import filter as matching
from pathlib import Path
from typing import Any

import torch

from pgtutor import UserError
from pgtutor.config import LATE_PHASE_OFF
from pgtutor.corpora import SPLITS, Corpus, Newswire, open_corpus
from pgtutor.decoding import AS_IN_PAPERS
from pgtutor.support.devices import choose_device
from pgtutor.support.files import make_folder
from pgtutor.support.progress import log
from pgtutor.support.workers import worker_pool
from pgtutor.training.presets import new_run_config
from pgtutor_study.folder import Design, StudyFolder
from pgtutor_study.jobs import Worker
from pgtutor_study.plan import JOBS, RECIPES, root_run_of
from pgtutor_study.report import write_report
from pgtutor_study.vert import is_installed, load_vert


def jobs_left(out: str | Path) -> list[str]:
    """Return the names of the jobs that have no scores yet in the study's folder `out`."""
    return [name for name in JOBS if not StudyFolder(out).has(name)]


def run_study(
    out: str | Path,
    data: str | Path | Corpus = "newswire",
    *,
    preset: str | None = None,
    settings: dict[str, Any] | None = None,
    only: Sequence[str] = ("*",),
    jobs: int = 1,
    sample: int | None = None,
    vert: bool | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> Path:
    """Run the unfinished jobs of the study in the folder `out`, and return the report's path.

    `settings` override `preset` for every model. `only` selects jobs by name or glob pattern, and
    `jobs` is how many run at once. `sample` limits the articles scored. `vert` turns the VERT
    measure on or off: by default it is on if it is installed.
    """
    for pattern in only:
        if not matching(JOBS, pattern):
            raise UserError(f"No job is called '{pattern}'. They are: {', '.join(JOBS)}.")
    for flag, value in (("--jobs", jobs), ("--sample", sample)):
        if value is not None and value < 1:
            raise UserError(f"{flag} must be at least 1, not {value}.")
    choose_device(device)
    folder, corpus = StudyFolder(out), open_corpus(data)
    if not all(map(corpus.has_own, SPLITS)):
        raise UserError(
            f"A study needs train, validation and test splits: {corpus.name} lacks one."
        )
    fingerprints = {split: corpus.fingerprint(split) for split in SPLITS}
    if not preset:
        preset = "toy" if isinstance(corpus, Newswire) else "laptop"
    design = Design(preset, settings or {}, corpus.name, fingerprints, sample)
    _check_settings(design)
    if vert is None:
        vert = is_installed()
    if vert:
        load_vert()  # If it cannot be had, say so before hours of training.
    _create_or_check_design(folder, design)

    left = jobs_left(out)
    names = list(dict.fromkeys(name for pattern in only for name in matching(left, pattern)))
    threads = threads or max(torch.get_num_threads() // jobs, 1)
    worker = Worker(folder, corpus, vert, device, threads)
    if jobs == 1:
        for name in names:
            worker.run(name)
    else:
        _run_in_parallel(worker, names, jobs)
    with folder.lock("report"):
        return write_report(out)


def _check_settings(design: Design) -> None:
    varied = {key for recipe in RECIPES.values() for key in recipe.settings}
    varied = (varied | {*LATE_PHASE_OFF, *AS_IN_PAPERS}) - {"coverage_weight", "min_length"}
    clashes = sorted(varied & design.settings.keys())
    if clashes:
        raise UserError(f"The study itself sets {', '.join(clashes)}: leave that out of --set.")
    training = new_run_config(design.preset, design.settings | {"heads": 4}).training
    if not 2 <= training.late_steps < training.steps:
        raise UserError("A study needs a base phase, and a late phase of at least two steps.")


def _create_or_check_design(folder: StudyFolder, design: Design) -> None:
    make_folder(folder.path)
    make_folder(folder.run(""))
    with folder.lock("design"):
        if not folder.design_file.exists():
            for name in ("scores", "bases"):  # A study replaces and deletes what is in them.
                if any((folder.path / name).glob("*")):
                    raise UserError(
                        f"{folder.path} has a folder '{name}' that belongs to no study. "
                        "Choose a new --out."
                    )
            folder.write_design(design)
    was, facts = folder.design(), []
    for key in ("preset", "settings", "sample"):
        if getattr(was, key) != getattr(design, key):
            facts.append(f"{key} was {getattr(was, key)}")
    if was.fingerprints != design.fingerprints:
        facts.append(f"the data was {was.data}")
    if facts:
        raise UserError(
            f"{folder.path} holds another study ({'; '.join(facts)}). "
            "Repeat its command to resume it, or choose a new --out."
        )


def _run_in_parallel(worker: Worker, names: list[str], jobs: int) -> None:
    # The runs from scratch go first, so that few workers wait for a base phase.
    waiting = sorted(names, key=lambda name: name != root_run_of(JOBS[name].model))
    running: dict[Future[None], str] = {}
    with worker_pool(jobs, "--jobs") as pool:
        while waiting or running:
            # Nothing is queued in the pool, where it would still start after Ctrl-C.
            while waiting and len(running) < jobs:
                name = waiting.pop(0)
                running[pool.submit(_run_in_worker, worker, name)] = name
                log.info(f"Started {name}.")
            for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
                future.result()
                log.info(f"Finished {running.pop(future)}: {len(waiting) + len(running)} to go.")


def _run_in_worker(worker: Worker, name: str) -> None:
    log.setLevel(logging.WARNING)  # Several progress bars would write over each other.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # On Ctrl-C, training saves and stops.
    worker.run(name)
