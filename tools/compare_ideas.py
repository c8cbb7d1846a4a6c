"""Write data/results/ideas/: ideas for a better summariser, each tried on validation articles.

    python tools/compare_ideas.py train [NAME ...]
    python tools/compare_ideas.py decode [NAME ...] --model MODEL

Each takes one thread, so two can run side by side. A name that has a result is passed over.
"""

import argparse
from collections.abc import Callable
from functools import partial
from time import process_time
from typing import Any

import safetensors.torch
import torch
from recording import parse_with_names, record
from torch import Tensor

import pgtutor
from pgtutor import resources
from pgtutor.batches import Batch, Example
from pgtutor.beam_search import Hypothesis
from pgtutor.decoding import AS_IN_PAPERS
from pgtutor.model import PointerGenerator
from pgtutor.summarizer import Summarizer
from pgtutor.text import PAD
from pgtutor.training.run_folder import RunFolder

DATA, SAMPLE, FOLDER = "cnn_dailymail", 2000, resources.RESULTS / "ideas"
NO_PENALTIES: dict[str, Any] = {"splice_penalty": 0.0, "start_penalty": 0.0}
# Every training trial is decoded by these.
TRIAL_RULES: dict[str, Any] = NO_PENALTIES | {"min_length": 55, "select": 70, "splice_penalty": 2.5}
CONTROL: dict[str, Any] = {"preset": "laptop", "selector": True, "steps": 600}
CONTROL |= {"oversample": "outlet=dailymail", "oversample_times": 3}
# Changes to the control. Where a step costs more or less, the steps make up for it.
TRAINING: dict[str, dict[str, Any]] = {
    "control": {},
    "second-seed": {"seed": 1},
    "no-selector": {"selector": False, "steps": 630},
    "no-favour": {"oversample": ""},
    "no-curriculum": {"curriculum": False, "steps": 470},
    "longer-coverage": {"steps": 660, "late_steps": 330},
    "coverage-from-start": {"coverage_from_start": True, "steps": 550},
    "wider": {"hidden_size": 256, "steps": 330},
    "wider-same-steps": {"hidden_size": 256},  # Unlike the rest, this takes longer.
    "vocabulary-20000": {"vocab_size": 20_000, "steps": 420},
    "afternoon": {"preset": "afternoon", "steps": 3_600},
    "afternoon-longer": {"preset": "afternoon", "steps": 10_000, "late_steps": 1_200},
}

Judge = Callable[[PointerGenerator, Tensor, list[Hypothesis]], list[float]]


def with_length_penalty(
    model: PointerGenerator, source: Tensor, endings: list[Hypothesis], alpha: float
) -> list[float]:
    """Wu et al. (2016). A higher `alpha` favours longer summaries."""
    return [sum(one.log_probs) / ((5 + len(one.ids)) / 6) ** alpha for one in endings]


def with_coverage_penalty(
    model: PointerGenerator, source: Tensor, endings: list[Hypothesis], beta: float
) -> list[float]:
    """Gehrmann et al. (2018) penalise the attention that a position gets beyond 1."""
    batch = Batch.of([Example(source[source != PAD].tolist(), one.ids) for one in endings])
    pointed = model(batch).attention[:, 0] * (batch.targets != PAD)[..., None]
    excess = (pointed.sum(dim=1) - 1).clamp(min=0).sum(dim=1).tolist()
    return [
        one.score - beta * over / len(one.ids) for one, over in zip(endings, excess, strict=True)
    ]


# Changes to the model's own rules. The first six add one idea at a time. The rest vary them.
DECODING: dict[str, dict[str, Any]] = {
    "as-in-papers": AS_IN_PAPERS,
    "longer": NO_PENALTIES | {"block_trigrams": False, "select": 0},
    "blocked": NO_PENALTIES | {"select": 0},
    "selected": NO_PENALTIES,
    "splices-charged": {"start_penalty": 0.0},
    "all-rules": {},
    "selected-sentences": {"method": "selected-sentences"},
    "key-sentences": {"method": "key-sentences"},
    "select-60": {"select": 60},
    "min-length-60": {"min_length": 60, "select": 60},
    "length-penalty": {"judge": partial(with_length_penalty, alpha=2.0)},
    "coverage-penalty": {"judge": partial(with_coverage_penalty, beta=5.0)},
    "unblocked": {"block_trigrams": False},
    "unblocked-shorter": {"block_trigrams": False, "min_length": 35},
    "unblocked-no-penalties": NO_PENALTIES | {"block_trigrams": False},
}


class Reranking(Summarizer):
    """A model whose finished summaries are judged by another score than beam search's own."""

    def __init__(self, model: Summarizer, judge: Judge) -> None:
        super().__init__(model.folder.path, model.model.v.device)
        self.judge = judge

    @torch.no_grad()
    def rerank(self, source: Tensor, finished: list[Hypothesis]) -> Hypothesis:
        return finished[torch.tensor(self.judge(self.model, source, finished)).argmax()]


def score(model: Summarizer, judge: Judge | None = None, **rules: Any) -> dict[str, Any]:
    """Score the model with these decoding `rules`, and with `judge` if there is one."""
    model = Reranking(model, judge) if judge else model
    evaluation = pgtutor.evaluate(DATA, model, split="validation", sample=SAMPLE, **rules)
    return evaluation.report


def try_training(name: str) -> None:
    """The control is also scored with the mean of its weights over the late phase."""
    folder, snapshots, clock = RunFolder(FOLDER / "runs" / name), [], []

    def watch(history: list[dict[str, Any]]) -> None:
        clock.append(process_time())  # From the first line on, which leaves out the encoding.
        if name == "control" and history[-1]["phase"] == "late":
            snapshots.append(safetensors.torch.load(folder.checkpoint_file.read_bytes()))

    settings = CONTROL | TRAINING[name]
    model = pgtutor.train(folder.path, DATA, watch=watch, save_every=20, log_every=20, **settings)
    about = {"minutes": (clock[-1] - clock[0]) / 60, "settings": model.config.settings()}
    last = {"validation": model.history[-1]["validation"]}
    rules: dict[str, Any] = TRIAL_RULES | ({} if model.config.model.selector else {"select": 0})
    record(f"ideas/train/{name}", score(model, **rules) | about | last)
    if snapshots:
        for key, weight in model.model.state_dict().items():
            weight.copy_(torch.stack([each[f"model/{key}"] for each in snapshots]).mean(dim=0))
        record("ideas/train/averaged-weights", score(model, **rules) | about)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("train", "decode"))
    parser.add_argument("--model", help="one with a selector, to decode with")
    kind = parser.parse_known_args()[0].kind
    options = parse_with_names(parser, TRAINING if kind == "train" else DECODING)
    torch.set_num_threads(1)
    for name in options.names:
        if (FOLDER / kind / f"{name}.json").exists():
            continue
        if kind == "train":
            try_training(name)
        else:
            record(f"ideas/decode/{name}", score(pgtutor.load(options.model), **DECODING[name]))
