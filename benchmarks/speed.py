"""Time training steps, decoding and scoring on real batches, beside what they could be compared to.

    python benchmarks/speed.py [--data SOURCE] [--opennmt PYTHON] [--json]
    python benchmarks/speed.py --preset gpu [--device cuda] [--processes N] [--steps N] [--json]

Run it on a Linux or macOS machine that is doing nothing else. docs/researchers/speed.md explains each figure.
"""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from measuring import in_own_process, matrix_gflops, peak_gb, timed
from rouge_score.rouge_scorer import RougeScorer
from step_by_step import step_by_step_loss
from throughput import throughput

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
STEPS = {"paper": 4, "laptop": 12}  # after one that warms up; the same batches in every variant
ROUNDS, CPU = 2, torch.device("cpu")
ONE_AT_A_TIME, SCORED = 40, 2000


def set_up(
    source: str, preset: str, coverage: bool = False, heads: int = 1
) -> tuple[PointerGenerator, TrainingData, Phase, Vocabulary]:
    config = PRESETS[preset].updated(coverage=coverage, heads=heads, curriculum=False)
    corpus = open_corpus(source)
    vocabulary = build_vocabulary(corpus, config.model.vocab_size, config.model.min_count)
    phase = Phase("timed", range(config.training.steps), config.model, config.training)
    torch.manual_seed(0)
    model = PointerGenerator(config.model, vocabulary)
    return model, TrainingData(corpus, vocabulary, config), phase, vocabulary


def stepper(model: PointerGenerator, data: TrainingData, phase: Phase) -> Callable[[int], Any]:
    """A function that takes one step of the run, as `pgtutor train` does."""
    fast, optimizer = phase.prepare(model), phase.new_optimizer(model)
    return lambda step: next(phase.train(fast, optimizer, data, step))


def prepare(source: str) -> None:
    """Fill the caches of data and kernels, whose cost a run pays once."""
    for preset in STEPS:
        model, data, phase, _ = set_up(source, preset)
        stepper(model, data, phase)(0)
    pgtutor.load(DECODER).summarize_many(["A ferry sank."] * 2)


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


def tuned_steps(source: str, preset: str, coverage: bool, heads: int) -> dict[str, float]:
    """Whole steps as `pgtutor train` takes them: loading, both passes, clipping and the update."""
    reuse_freed_memory()
    model, data, phase, _ = set_up(source, preset, coverage, heads)
    step = stepper(model, data, phase)
    steps = range(1, STEPS[preset] + 1)
    step(0)
    seconds, rates = 0.0, [matrix_gflops()]
    for _ in range(ROUNDS):  # A shared machine's speed drifts, so its limit is measured in between.
        seconds += timed(lambda: [step(n) for n in steps])[0] / ROUNDS
        rates.append(matrix_gflops())
    flops = sum(model_flops(model.config, model.vocab, data.batch(phase, n, CPU)) for n in steps)
    return {
        "seconds": seconds / len(steps),
        "peak_gb": peak_gb(),
        "gflops": flops / seconds / 1e9,
        "matrix_gflops": sum(rates) / len(rates),
        "parameters": sum(weight.numel() for weight in model.parameters()),
    }


def coverage_cost(source: str, preset: str) -> float:
    """Steps with and without coverage take turns, so that a drift in speed reaches both."""
    reuse_freed_memory()
    model, data, without, _ = set_up(source, preset)
    phases = without, replace(without, model=replace(without.model, coverage=True))
    steppers = [stepper(model, data, phase) for phase in phases]
    turns = [[timed(partial(step, n))[0] for step in steppers] for n in range(STEPS[preset] + 1)]
    plain, covered = map(sum, zip(*turns[1:], strict=True))
    return covered / plain


def loop_steps(source: str, preset: str) -> dict[str, float]:
    model, data, phase, _ = set_up(source, preset)
    optimizer = phase.new_optimizer(model)

    def step(n: int) -> Any:
        optimizer.zero_grad()
        step_by_step_loss(model, data.batch(phase, n, CPU)).backward()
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

    batches = [data.batch(phase, n, CPU) for n in range(STEPS["paper"] + 1)]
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


def decoding_and_scoring(source: str, sample: int | None) -> dict[str, Any]:
    """`pgtutor evaluate` from start to end, without the trigram blocking that the study omits."""
    seconds, scores = timed(
        lambda: pgtutor.evaluate(source, DECODER, sample=sample, block_trigrams=False)
    )
    return {
        "seconds": seconds,
        "peak_gb": peak_gb(),
        "matrix_gflops": matrix_gflops(),
        "scores": scores.report,
    }


def batching(source: str) -> dict[str, float]:
    model, stories = pgtutor.load(DECODER), list(open_corpus(source).stories("test"))
    articles = [story.article for story in stories[:: max(len(stories) // 500, 1)]]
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


def measure(source: str, opennmt: str | None, sample: int | None) -> dict[str, Any]:
    in_own_process(prepare, source)
    steps = {}
    for preset in STEPS:
        for heads in (1, 4):
            for coverage in (False, True):
                name = f"{preset}, {heads} head{'s' * (heads > 1)}{', coverage' * coverage}"
                steps[name] = in_own_process(tuned_steps, source, preset, coverage, heads)
        steps[f"{preset}, step-by-step loop"] = in_own_process(loop_steps, source, preset)
    if opennmt:
        steps["OpenNMT-py"] = in_own_process(opennmt_steps, source, opennmt)
    else:
        print("vs_opennmt needs --opennmt: see docs/researchers/speed.md.", file=sys.stderr)
    batched, scored = in_own_process(batching, source), in_own_process(scoring, source)

    def slower(name: str, than: str = "paper, 1 head") -> float | None:
        return steps[name]["seconds"] / steps[than]["seconds"] if name in steps else None

    def share(name: str) -> float:
        return steps[name]["gflops"] / steps[name]["matrix_gflops"]

    return {
        "machine": machine(),
        "data": open_corpus(source).name,
        "vs_opennmt": slower("OpenNMT-py"),
        "vs_loop": slower("paper, step-by-step loop"),
        "vs_loop_laptop": slower("laptop, step-by-step loop", "laptop, 1 head"),
        "coverage_cost": in_own_process(coverage_cost, source, "paper"),
        "coverage_cost_laptop": in_own_process(coverage_cost, source, "laptop"),
        "share_of_limit_paper": share("paper, 1 head"),
        "share_of_limit_laptop": share("laptop, 1 head"),
        "batched_vs_single": batched["single_ms"] / batched["batched_ms"],
        "scoring_vs_plain": scored["plain_ms"] / scored["ours_ms"],
        "steps": steps,
        "decoding": batched,
        "scoring": scored,
        "evaluation": in_own_process(decoding_and_scoring, source, sample),
    }


def describe(value: Any, indent: str = "") -> str:
    if isinstance(value, dict):
        return "".join(f"\n{indent}{key}:{describe(v, indent + '  ')}" for key, v in value.items())
    return f" {value:.2f}" if isinstance(value, float) else f" {value}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="cnn_dailymail", metavar="SOURCE")
    parser.add_argument("--opennmt", metavar="PYTHON", help="a Python that has OpenNMT-py 3.5.1")
    parser.add_argument("--sample", type=int, help="evaluate on this many articles, not on all")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--scoring-only", action="store_true", help="time ROUGE and nothing else")
    parser.add_argument("--decoding-only", action="store_true", help="time batched decoding alone")
    whole = parser.add_argument_group("the throughput of one preset, and nothing else").add_argument
    whole("--preset", choices=list(PRESETS))
    whole("--device", default="auto")
    whole("--processes", type=int, default=1)
    whole("--steps", type=int, default=200, help="of each phase")
    options = parser.parse_args()
    if not options.preset and (options.device != "auto" or options.processes > 1):
        parser.error("--device and --processes go with --preset.")
    try:
        if options.preset:
            given = options.data, options.preset, options.device, options.processes, options.steps
            results: dict[str, Any] = throughput(*given)
        elif options.scoring_only:
            results = scoring(options.data)
        elif options.decoding_only:
            results = batching(options.data)
        else:
            results = measure(options.data, options.opennmt, options.sample)
    except pgtutor.UserError as error:
        parser.error(str(error))
    print(json.dumps(results, indent=2) if options.json else describe(results).strip())


if __name__ == "__main__":
    main()
