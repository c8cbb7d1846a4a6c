"""Run one job of the study: train its model if necessary, score it, and store the scores."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pgtutor import api
from pgtutor.corpora import Corpus
from pgtutor.decoding import AS_IN_PAPERS
from pgtutor.summarizer import Summarizer
from pgtutor.support.devices import machine, using_threads
from pgtutor.support.progress import log
from pgtutor.training.leakage import Leakage
from pgtutor.training.presets import new_run_config
from pgtutor.training.run_folder import RunFolder
from pgtutor_study.folder import StudyFolder
from pgtutor_study.measures import SAMPLE, measure_heads, measure_model
from pgtutor_study.plan import BASELINE, HEAD_DIVERGENCE, JOBS, RECIPES, root_run_of


@dataclass(frozen=True)
class Worker:
    """Runs jobs. Several may share a folder: file locks keep them from doing the same work."""

    folder: StudyFolder
    corpus: Corpus
    vert: bool
    device: str | None
    threads: int | None

    def run(self, name: str) -> None:
        job, limit = JOBS[name], self.folder.design().sample
        with self.folder.lock(f"job-{name}"), using_threads(self.threads):
            if self.folder.has(name):
                return
            log.info(f"Job {name}")
            in_grid = job.split == "test" and name != HEAD_DIVERGENCE
            sample = limit if in_grid else min(limit or SAMPLE, SAMPLE)
            model = self._model(job.model)
            leakage = Leakage(model.folder, self.corpus)
            held_out = partial(leakage.held_out, self.corpus, job.split)
            stories, chosen = api.choose_stories(self.corpus, job.split, sample, held_out)
            stories = [stories[index] for index in chosen]
            if name == HEAD_DIVERGENCE:
                scores, arrays = measure_heads(model, self._model(BASELINE), stories)
            else:
                where: dict[str, Any] = {"split": job.split, "sample": len(stories)}
                where["out"] = self.folder.run(job.model) / job.split
                # Aids to decoding, or a higher minimum, would hide the effects that are studied.
                shortest = min(model.config.decoding.min_length, AS_IN_PAPERS["min_length"])
                where["min_length"] = self.folder.design().settings.get("min_length", shortest)
                evaluation = api.evaluate(self.corpus, model, **AS_IN_PAPERS | where)
                scores, arrays = measure_model(model, evaluation, stories, self.vert and in_grid)
            scores["machine"] = machine(model.model.v.device)
            self.folder.write_scores(name, scores, arrays)
        self._keep_base_while_needed(root_run_of(job.model))

    def _model(self, name: str) -> Summarizer:
        recipe, design, out = RECIPES[name], self.folder.design(), self.folder.run(name)
        options: dict[str, Any] = {"preset": design.preset, **design.settings}
        parent = recipe.base or recipe.after
        if parent:  # The other settings come with that model.
            steps = new_run_config(design.preset, design.settings).training.late_steps
            halves = {"first": steps // 2, "second": steps - steps // 2}
            start = self._base(parent) if recipe.base else self._model(parent).folder.path
            options = {"init": start, "steps": halves.get(recipe.half or "", steps)}
        with self.folder.lock(f"model-{name}"):
            api.train(out, self.corpus, device=self.device, **options | recipe.settings)
        return api.load(out, device=self.device)

    def _base(self, name: str) -> Path:
        """Return a base phase's half-precision copy, so late phases start alike on any machine."""
        kept, trained = self.folder.base(name), RunFolder(self.folder.run(name)).base
        with self.folder.lock(f"base-{name}"):
            if not RunFolder(kept).config_file.exists():
                if not trained.config_file.exists():
                    self._model(name)
                shutil.rmtree(kept, ignore_errors=True)
                api.load(trained.path).export(kept)
        return kept

    def _keep_base_while_needed(self, root: str) -> None:
        family = [name for name, job in JOBS.items() if root_run_of(job.model) == root]
        branches = [name for name in family if JOBS[name].model != root]
        if all(map(self.folder.has, branches)):
            shutil.rmtree(self.folder.base(root), ignore_errors=True)
        else:
            self._base(root)
