"""examples/pointer_generator.py computes what the core does, and runs as a program."""

import ast
import json
import subprocess
import sys

import pytest
import torch

import pgtutor
from pgtutor import resources
from pgtutor.batches import Batch, Example
from pgtutor.beam_search import beam_search
from pgtutor.classroom import import_file, with_shipped_weights
from pgtutor.config import DecodingConfig, TrainingConfig
from pgtutor.mechanisms import PLAIN
from pgtutor.text import article_tokens, summary_tokens
from pgtutor.trainer import compute_loss

example = import_file(resources.EXAMPLE)
NAMES = resources.sample_names()
SHIPPED = [
    "no-pointer",
    "pointer",
    "coverage",
    "four-heads",
    "pointer-dropout",
    "pointer-generator",
]


def samples(core, count):
    texts = [(resources.sample_article(n), resources.sample_reference(n)) for n in NAMES[:count]]
    return [
        Example.encode(article_tokens(a), summary_tokens(s), core.vocabulary, 150 - 9 * row, 50)
        for row, (a, s) in enumerate(texts)
    ]


def test_it_is_short_and_stands_alone():
    source = resources.EXAMPLE.read_text(encoding="utf-8")
    nodes = list(ast.walk(ast.parse(source)))
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [node.names[0].name for node in nodes if isinstance(node, ast.Import)]
    libraries = {name.split(".")[0] for name in names} - sys.stdlib_module_names
    assert libraries == {"torch", "datasets", "rouge_score", "tqdm"}
    assert len(source.splitlines()) < 475


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("blocked", [False, True])
def test_it_writes_what_the_core_does(name, blocked):
    settings = {"min_length": 20, "max_length": 50, "block_trigrams": blocked}
    core = pgtutor.load(name).with_mechanisms(PLAIN)
    model, vocabulary = with_shipped_weights(example, name, **settings)
    assert vocabulary.words == core.vocabulary.words
    for sample in samples(core, 2):
        source = torch.tensor([sample.source])
        best = beam_search(core.model, source, DecodingConfig(**settings))[0]
        assert example.beam_search(model, source) == best.words


@pytest.mark.parametrize(
    ("name", "pointing", "weights"),
    [
        *((name, "none", {}) for name in SHIPPED),
        ("naive-loss", "naive", {"naive_weight": 0.8}),
        ("four-heads", "word-prior", {"prior_weight": 200.0}),
    ],
)
def test_its_loss_and_gradients_are_the_cores(name, pointing, weights):
    shipped = pgtutor.load(name).with_mechanisms(PLAIN)
    core, batch = shipped.model.train(), Batch.of(samples(shipped, 3))
    options = {key: getattr(core.config, key) for key in ("coverage", "pointer_dropout", "dropout")}
    core.config = shipped.config.updated(dropout=0.0).model  # The two draw masks of other shapes.
    model, _ = with_shipped_weights(example, name, **options | weights | {"dropout": 0.0})
    config = TrainingConfig(pointing_loss=pointing, pointing_weight=sum(weights.values(), 0.0))
    torch.manual_seed(0)  # It drops the pointer of one summary of the three.
    expected = compute_loss(core, batch, config)["loss"]
    torch.manual_seed(0)
    found = example.compute_loss(
        model.train(), example.Batch(*vars(batch).values()), core.priors, True
    )
    torch.testing.assert_close(found, expected)
    (found + expected).backward()
    for key, weight in core.named_parameters():
        if weight.grad is not None:
            torch.testing.assert_close(
                model.get_parameter(key).grad, weight.grad, atol=1e-5, rtol=1e-3
            )


@pytest.fixture
def run(small_data, monkeypatch, tmp_path):
    """Call `main` on 200 reports, with one blank row among them."""
    folder = tmp_path / "data"
    folder.mkdir()
    for path in small_data.iterdir():
        rows = [{"id": "blank", "article": " ", "highlights": None}]
        rows += map(json.loads, path.read_text(encoding="utf-8").splitlines())
        (folder / path.name).write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")

    def call(out, *flags):
        tiny = "--hidden-size 8 --embedding-size 8 --attention-size 8 --steps 8 --late-steps 3"
        tiny += " --save-every 2 --min-length 3 --max-length 6 --sample 7 --pointer-dropout 0.3"
        line = ["", "--data", str(folder), "--out", str(tmp_path / out), *tiny.split(), *flags]
        monkeypatch.setattr(sys, "argv", line)
        example.main()
        return torch.load(tmp_path / out / "checkpoint.pt")["model"]

    return call


def test_a_stopped_run_resumes_exactly_and_the_package_scores_it(
    run, tmp_path, monkeypatch, capsys
):
    whole, train_step = run("whole"), example.train_step
    printed = capsys.readouterr().out
    predictions = tmp_path / "whole" / "predictions.jsonl"
    scores = pgtutor.evaluate(tmp_path / "data", predictions=predictions, sample=7)
    assert f"rouge1: {scores['rouge1']:.2f}" in printed and "step 8: validation loss" in printed

    def stopping(*given):
        if given[-1] == 5:
            raise KeyboardInterrupt
        return train_step(*given)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(example, "train_step", stopping)
        run("stopped")
    capsys.readouterr()
    torch.testing.assert_close(run("stopped", "--beam", "2"), whole, atol=0, rtol=0)
    assert "step 4:" not in capsys.readouterr().out
    with pytest.raises(SystemExit, match="trained with heads = 1"):
        run("stopped", "--heads", "2")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--steps 2", "cannot exceed --steps"),
        ("--heads 5", "--heads must divide"),
        ("--beam 0", "--beam must be at least 1"),
        ("--split dev", "--split must be"),
    ],
)
def test_bad_flags_are_named(run, capsys, flags, cause):
    with pytest.raises(SystemExit):
        run("bad", *flags.split())
    assert cause in capsys.readouterr().err


def test_it_runs_as_a_script():
    printed = subprocess.check_output([sys.executable, resources.EXAMPLE, "--help"], text=True)
    assert "--no-coverage" in printed
