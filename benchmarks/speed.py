"""Time training steps, decoding and scoring on real batches, beside what they could be compared to.

    python benchmarks/speed.py [--data SOURCE] [--opennmt PYTHON]

It prints JSON, which docs/researchers/speed.md explains. Run it on an idle machine.
"""

import argparse
import json
import logging
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import torch
from measuring import in_own_process, matrix_gflops, peak_gb, timed
from rouge_score.rouge_scorer import RougeScorer
from step_by_step import step_by_step_loss

import pgtutor
from pgtutor.batches import Batch
from pgtutor.config import ModelConfig
from pgtutor.corpora import open_corpus
from pgtutor.corpora.cache import build_vocabulary
from pgtutor.fast.memory import reuse_freed_memory
from pgtutor.metrics.rouge import ROUGES, _stems, rouge
from pgtutor.model import PointerGenerator
from pgtutor.support.devices import machine
from pgtutor.text import END, PAD, Vocabulary, sentences_of
from pgtutor.training.data import TrainingData
from pgtutor.training.phases import Phase
from pgtutor.training.presets import PRESETS

logging.getLogger("pgtutor").setLevel(logging.ERROR)
DECODER = "coverage"  # It decodes whole articles, as the papers' models do.
STEPS = {"paper": 4, "laptop": 8, "quick": 8}
CPU = torch.device("cpu")
BATCHED, ONE_AT_A_TIME, SCORED = 500, 20, 2000


def set_up(
    source: str, preset: str, coverage: bool = False
) -> tuple[PointerGenerator, TrainingData, Phase, Vocabulary]:
    """A new model of the preset, and a phase that trains it on whole articles."""
    config = PRESETS[preset].updated(coverage=coverage, curriculum=False)
    corpus = open_corpus(source)
    vocabulary = build_vocabulary(corpus, config.model.vocab_size, config.model.min_count)
    phase = Phase("timed", range(config.training.steps), config.model, config.training)
    torch.manual_seed(0)
    model = PointerGenerator(config.model, vocabulary)
    return model, TrainingData(corpus, vocabulary, config), phase, vocabulary


def model_flops(config: ModelConfig, vocab: int, batch: Batch) -> int:
    """The model's matrix products on real tokens, with the backward pass as twice the forward."""
    src, tgt = (batch.source != PAD).sum(dim=1), (batch.targets != PAD).sum(dim=1)
    embedding, hidden, width = config.embedding_size, config.hidden_size, config.attention_size
    features = embedding if config.tie_output else hidden
    lstm, heads = (embedding + hidden) * 4 * hidden, (2 * hidden) ** 2 * (config.heads > 1)
    per_word = 2 * lstm + 2 * hidden * width + heads
    per_step = lstm + hidden * width + heads + 3 * hidden * features + features * vocab
    per_pair = width + 2 * hidden  # the product with v, and the context
    return 3 * 2 * int((src * per_word + tgt * per_step + src * tgt * per_pair).sum())


def training_steps(source: str, preset: str, coverage: bool) -> dict[str, float]:
    """Whole steps as `pgtutor train` takes them: loading, both passes, clipping and the update."""
    reuse_freed_memory()
    model, data, phase, _ = set_up(source, preset, coverage)
    steps = list(range(1, STEPS[preset] + 1))
    phase.seconds_for(model, data, steps)  # The first time through, memory is still growing.
    seconds = phase.seconds_for(model, data, steps)
    flops = sum(model_flops(model.config, model.vocab, phase.batch(data, n, CPU)) for n in steps)
    return {"seconds": seconds / len(steps), "peak_gb": peak_gb(), "gflops": flops / seconds / 1e9}


def loop_steps(source: str, preset: str) -> dict[str, float]:
    """The same model and batches, trained a decoder step at a time."""
    model, data, phase, _ = set_up(source, preset)
    optimizer = phase.new_optimizer(model)

    def step(n: int) -> Any:
        optimizer.zero_grad()
        step_by_step_loss(model, phase.batch(data, n, CPU)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), phase.training.clip_norm)
        return optimizer.step()

    step(0)
    seconds, _ = timed(lambda: [step(n + 1) for n in range(STEPS[preset])])
    return {"seconds": seconds / STEPS[preset], "peak_gb": peak_gb()}


def opennmt_steps(source: str, python: str) -> dict[str, float]:
    """The same batches, written out as text. Unknown words keep their places and identities."""
    _, data, phase, vocabulary = set_up(source, "paper")

    def lines(rows: torch.Tensor) -> list[str]:
        real = ([i for i in row if i not in (PAD, END)] for row in rows.tolist())
        words = vocabulary.words
        return [" ".join(words[i] if i < len(words) else f"rare{i}" for i in row) for row in real]

    batches = [phase.batch(data, n, CPU) for n in range(STEPS["paper"] + 1)]
    files = {
        "train.src": [line for batch in batches for line in lines(batch.source)],
        "train.tgt": [line for batch in batches for line in lines(batch.targets)],
        "vocab.txt": [f"{word}\t{count}" for word, count in vocabulary.counts.items()],
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_text("\n".join(content) + "\n", encoding="utf-8")
        script = Path(__file__).with_name("opennmt_step.py")
        command = [python, script, folder, torch.get_num_threads(), STEPS["paper"]]
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"OpenNMT-py failed:\n{result.stderr[-2000:]}")
    return json.loads(result.stdout.splitlines()[-1])


def batching(source: str) -> dict[str, float]:
    """Decoding in batches, and one article at a time."""
    model, stories = pgtutor.load(DECODER), list(open_corpus(source).stories("test"))
    articles = [story.article for story in stories[:: max(len(stories) // BATCHED, 1)]]
    model.draft(articles[:2])
    together, _ = timed(lambda: model.draft(articles))
    few = articles[:: len(articles) // ONE_AT_A_TIME or 1]
    alone, _ = timed(lambda: [model.draft([article]) for article in few])
    return {"batched_ms": 1000 * together / len(articles), "single_ms": 1000 * alone / len(few)}


def scoring(source: str) -> dict[str, float]:
    """Lead-3 against the references, from the same text and with an empty cache of stems."""
    leads = pgtutor.evaluate(source, "lead3", sample=SCORED).articles
    references = {story.id: story.summary for story in open_corpus(source).stories("test")}
    pairs = [(sentences_of(row["summary"]), sentences_of(references[row["id"]])) for row in leads]
    texts = [["\n".join(map(" ".join, side)) for side in pair] for pair in pairs]
    _stems.cache_clear()
    scorer, found, expected, ours, plain = RougeScorer(ROUGES, use_stemmer=True), [], [], 0.0, 0.0
    for pair, (lead, reference) in zip(pairs, texts, strict=True):  # in turns, against drift
        seconds, scores = timed(partial(rouge, *pair))
        plain_seconds, plain_scores = timed(partial(scorer.score, reference, lead))
        ours, plain = ours + seconds, plain + plain_seconds
        found.append(scores)
        expected.append(plain_scores)
    identical = found == [{name: 100 * row[name].fmeasure for name in ROUGES} for row in expected]
    return {
        "ours_ms": 1000 * ours / len(pairs),
        "plain_ms": 1000 * plain / len(pairs),
        "identical": identical,
    }


def measure(source: str, opennmt: str | None) -> dict[str, Any]:
    steps = {}
    for preset in STEPS:
        steps[preset] = in_own_process(training_steps, source, preset, False)
        steps[f"{preset}, coverage"] = in_own_process(training_steps, source, preset, True)
    steps["paper, step-by-step loop"] = in_own_process(loop_steps, source, "paper")
    if opennmt:
        steps["OpenNMT-py"] = in_own_process(opennmt_steps, source, opennmt)
    return {
        "machine": machine(),
        "data": open_corpus(source).name,
        "matrix_gflops": matrix_gflops(),
        "steps": steps,
        "decoding": in_own_process(batching, source),
        "scoring": in_own_process(scoring, source),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="cnn_dailymail", metavar="SOURCE")
    parser.add_argument("--opennmt", metavar="PYTHON", help="a Python that has OpenNMT-py 3.5.1")
    options = parser.parse_args()
    print(json.dumps(measure(options.data, options.opennmt), indent=2))
